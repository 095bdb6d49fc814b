//! The public calls.

#![allow(missing_docs)]

mod audit;
mod gap;
pub mod loss;
pub mod score;

pub use audit::{
    Audit, AuditOptions, AuditedCase, AuditedFamily, AuditedMetric, CaseScore, Counterexample,
    CustomMetric, Definition, Property, audit,
};
pub use gap::{Embedding, Gap, GapOptions, GapSpread, gap};
pub use score::{
    Accuracy, Carrier, Codes, Factor, FactorKind, FactorSummary, Finding, Metric, ReadOptions,
    Score, ScoreOptions, Scores, Similarity, Split, Table, Verdict, metrics, score, udr,
};
