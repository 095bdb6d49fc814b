//! Generative adversarial networks. Each is a `Game`: networks that take turns to be updated.

mod broadcast;
pub(super) mod did;
mod game;
mod generator;
pub(super) mod infogan_cr;
mod layers;
mod spectral;
mod training;

#[cfg(test)]
mod tests;
