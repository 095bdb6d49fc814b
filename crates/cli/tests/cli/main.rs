//! The `unbraid` command, run as a user types it.

mod data;
mod external;
mod failures;
mod gap;
mod methods;
mod resume;
mod score;
mod scratch;
mod settings;
mod stored;
mod train;
mod using;
