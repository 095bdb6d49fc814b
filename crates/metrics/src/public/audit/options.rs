//! What to audit, and by which standard.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Failure, Matrix, Result};

use crate::audit as inner;
use crate::public::Factor;

/// A meaning of "disentangled".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Definition {
    /// Each latent responds to one factor at most, and some latent to one.
    Modular,
    /// Each factor moves exactly one latent.
    Compact,
    /// Each latent responds to one factor at most, and no factor is lost.
    Informative,
}

impl Definition {
    pub(super) const ALL: [Self; 3] = [Self::Modular, Self::Compact, Self::Informative];

    pub(super) fn name(self) -> &'static str {
        ["modular", "compact", "informative"][self as usize]
    }

    pub(super) fn inner(self) -> inner::Definition {
        use inner::Definition::{Compact, Informative, Modular};
        [Modular, Compact, Informative][self as usize]
    }

    pub(super) fn of(inner: inner::Definition) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.inner() == inner)
    }
}

impl FromStr for Definition {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = (Self::ALL.into_iter()).find(|own| own.name().eq_ignore_ascii_case(name));
        let names = Self::ALL.into_iter().map(Self::name);
        found.ok_or_else(|| Error::Setting(unknown("definition", name, names)))
    }
}

type Formula = dyn Fn(&Matrix<f64>, &[Factor]) -> std::result::Result<f64, Failure> + Send + Sync;

/// A metric of the caller's, on a scale from 0 to 1 where higher is better.
#[derive(Clone)]
pub struct CustomMetric {
    pub(super) key: String,
    pub(super) definition: Definition,
    pub(super) formula: Arc<Formula>,
}

impl CustomMetric {
    /// `formula` gets codes and their factors, on the thread that called [`audit`](crate::public::audit).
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

/// Settings of [`audit`](crate::public::audit).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditOptions {
    /// Factors to build the cases on. See [`Factor::read_all`].
    pub like: Option<Vec<Factor>>,
    /// Keys, families, `default` or `all`. Empty means `default`.
    pub metrics: Vec<String>,
    /// More metrics.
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
    /// Any other should score this or less; 0.6 by default.
    pub low: f64,
    /// Whether DCI reads as many rows as [`score`](crate::public::score) gives it, and not 1,500.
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
