//! Equal-width bins, with NumPy's edges.

pub(crate) const LATENT_BINS: usize = 20;
pub(crate) const FACTOR_BINS: usize = 10;

/// The bin of each value, among `count` bins between the extremes.
pub(crate) fn bin(values: &[f64], count: usize) -> Vec<u8> {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let width = (high - low) / count as f64;
    let edges: Vec<f64> = (1..count).map(|i| i as f64 * width + low).collect();
    values
        .iter()
        .map(|&value| edges.partition_point(|&edge| edge <= value) as u8)
        .collect()
}
