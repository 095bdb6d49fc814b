//! What to audit, and by which standard.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use unbraid_core::{Failure, Matrix};

use crate::Factor;
use crate::definition::Definition;

type Formula = dyn Fn(&Matrix<f64>, &[Factor]) -> std::result::Result<f64, Failure> + Send + Sync;

/// A user-defined metric, on a scale from 0 to 1 where higher is better.
#[derive(Clone)]
pub struct CustomMetric {
    pub(super) key: String,
    pub(super) definition: Definition,
    pub(super) formula: Arc<Formula>,
}

impl CustomMetric {
    /// `formula` gets codes and their factors, on the thread that called [`audit`](crate::audit).
    /// NaN means that the score is undefined, and an error ends the audit.
    pub fn new(
        key: &str,
        definition: Definition,
        formula: impl Fn(&Matrix<f64>, &[Factor]) -> std::result::Result<f64, Failure>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            key: key.into(),
            definition,
            formula: Arc::new(formula),
        }
    }
}

impl fmt::Debug for CustomMetric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CustomMetric").field(&self.key).finish()
    }
}

/// Settings of [`audit`](crate::audit).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditOptions {
    /// Factors to build the cases on. See [`Factor::read_all`].
    pub like: Option<Vec<Factor>>,
    /// Keys, families, `default` or `all`. Empty means `default`.
    pub metrics: Vec<String>,
    /// Custom metrics to audit too.
    pub custom: Vec<CustomMetric>,
    /// Names of cases and of families. Empty means all.
    pub cases: Vec<String>,
    /// Rows of each table: by default 10,000, or those of `like` up to 100,000.
    pub rows: Option<usize>,
    /// The source of every random choice.
    pub seed: u64,
    /// One definition for every metric, in place of each one's own.
    pub definition: Option<Definition>,
    /// A disentangled code should score this or more; 0.85 by default.
    pub high: f64,
    /// Any other code should score this or less; 0.6 by default.
    pub low: f64,
    /// Whether DCI reads as many rows as [`score`](crate::score) gives it, and not 1,500.
    pub full: bool,
    /// A new folder in which to write the cases as tables, and the result.
    pub export: Option<PathBuf>,
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self {
            like: None,
            metrics: Vec::new(),
            custom: Vec::new(),
            cases: Vec::new(),
            rows: None,
            seed: 0,
            definition: None,
            high: 0.85,
            low: 0.6,
            full: false,
            export: None,
        }
    }
}
