//! Networks, methods and the trainer for unbraid (internal).
