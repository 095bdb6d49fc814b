//! Disentanglement scores for unbraid (internal).
