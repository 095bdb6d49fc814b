//! The methods. Each is declared by a [`MethodInfo`] in its own file or folder.

mod ada_gvae;
mod annealed_vae;
mod autoencoding;
mod beta_tcvae;
mod beta_vae;
mod bottleneck;
mod dip_vae;
mod factor_vae;
mod flow;
mod gan;
mod ica;
mod info;
mod qlae;
mod vae;
mod wae;

pub use ica::{ICA_STARTS, LinearStart, MOST_LATENTS, SOURCES, STABILITY};
pub use info::{DataKind, Family, MethodInfo, SettingHint};

/// Every method. Help and the configuration's keys follow from this list. The first is used by a
/// preset that names no method.
pub const METHODS: &[MethodInfo] = &[
    beta_tcvae::INFO,
    beta_vae::INFO,
    annealed_vae::INFO,
    factor_vae::INFO,
    dip_vae::INFO_I,
    dip_vae::INFO_II,
    ada_gvae::INFO,
    qlae::INFO,
    wae::INFO,
    ica::LINEAR,
    ica::NONLINEAR,
    flow::INFO,
    gan::did::INFO,
    gan::infogan_cr::INFO,
];

#[cfg(test)]
mod golden;
