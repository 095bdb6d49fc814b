//! The crate through its public interface, in one binary to keep builds short.

mod advice;
mod any_input;
mod calibration;
mod degenerate;
mod directions;
mod document;
mod golden;
mod groups;
mod interventions;
mod maps;
mod options;
mod pitfalls;
mod properties;
mod real_data;
mod resemblance;
mod robust_charm;
mod seeds;
mod tables;
