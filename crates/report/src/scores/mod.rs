//! Scores, as a page of their own and as sections of a run's page.

mod page;
mod record;
mod sections;

pub use page::score_page;
pub use record::{Finding, Score, ScoreReport, ScoreSheet};
pub(crate) use sections::sections;
