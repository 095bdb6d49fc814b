//! Data sets and file readers for unbraid (internal).
