//! What several training runs say together: statistics over seeds, and agreement between models.

mod correlation;
mod latents;
mod means;

pub use correlation::{RankCorrelation, rank_correlations};
pub use latents::{recurrence, sampled_total_correlation};
pub use means::{ALPHA, Contrast, Summary, holm};
