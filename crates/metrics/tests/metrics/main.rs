//! The crate through its public interface, in one binary to keep builds short.

mod golden;
mod real_data;
mod tables;
