//! The `unbraid` command, run as a user types it.

mod compare;
mod data;
mod external;
mod failures;
mod folders;
mod gap;
mod methods;
mod onnx;
mod published;
mod resume;
mod score;
mod scratch;
mod settings;
mod stored;
mod tables;
mod train;
mod using;
