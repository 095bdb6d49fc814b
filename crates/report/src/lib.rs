//! Figures and HTML reports for unbraid (internal).
