//! Studies over many runs: sweeps that train them, and comparisons of their scores.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.

mod compare;
mod outside;
mod sweep;

pub use compare::{
    CompareOptions, ComparedGroup, ComparedMetric, ComparedRun, ComparedState, Comparison,
    Conclusion, Difference, DifferenceTest, Estimate, NamedScores, RankCorrelation, RankedRun,
    Ranking, RunCounts, Spread, Standing, SummaryRow, TopScore, compare,
};
pub use outside::run_outside_job;
pub use sweep::{Engine, RunState, Sweep, SweepOptions, SweepRun, sweep};
