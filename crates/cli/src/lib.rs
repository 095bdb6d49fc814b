//! The unbraid command.
