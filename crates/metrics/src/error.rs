//! What stops scoring altogether. A single undefined score is not an error.

/// Why no scores came back. Rows and columns count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The codes have no columns or fewer than two rows.
    #[error("the codes have {rows} rows and {latents} columns; scoring needs at least 2 and 1")]
    TooSmall {
        /// Rows of the codes.
        rows: usize,
        /// Columns of the codes.
        latents: usize,
    },

    /// A column beside the codes has another length.
    #[error(
        "the codes have {rows} rows of {latents} latents, but {what} has {found} rows{}",
        if found == latents { "; the codes look transposed: rows must be samples" } else { "" }
    )]
    RowCount {
        /// The column, in words.
        what: String,
        /// Its length.
        found: usize,
        /// Rows of the codes.
        rows: usize,
        /// Columns of the codes.
        latents: usize,
    },

    /// A code is NaN, infinite or beyond the range of `f32`.
    #[error(
        "the code in row {row}, column {column} (counting from 0) is {value:e}; \
         codes must be finite and within ±3.4e38"
    )]
    BadCode {
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// The code.
        value: f64,
    },

    /// A factor value is infinite or beyond the range of `f32`.
    #[error(
        "factor '{name}' is {value:e} in row {row} (counting from 0); \
         values must be missing, or finite and within ±3.4e38"
    )]
    BadFactor {
        /// The factor.
        name: String,
        /// The row.
        row: usize,
        /// The value.
        value: f64,
    },

    /// UDR cannot hold all the pairs of a model's latents.
    #[error("UDR cannot rank these models: {0}")]
    TooWide(String),

    /// A name is neither a metric nor a family.
    #[error("there is no metric '{name}'; did you mean '{nearest}'?")]
    UnknownMetric {
        /// The name as given.
        name: String,
        /// The most similar key or family.
        nearest: &'static str,
    },

    /// [`udr`](crate::udr) was given fewer than two models.
    #[error("UDR compares models with each other, so it needs at least 2; it was given {0}")]
    TooFewModels(usize),

    /// A model's mean KL divergences do not fit its codes.
    #[error(
        "model {model} (counting from 0) has {latents} latents; give one finite mean KL for each"
    )]
    BadKl {
        /// Its place among the models.
        model: usize,
        /// Columns of its codes.
        latents: usize,
    },

    /// [`Interventions::encode`](crate::Interventions::encode) failed, or gave unusable codes.
    #[error("could not encode interventions: {0}")]
    Interventions(Box<dyn std::error::Error + Send + Sync>),

    /// The watcher asked to stop.
    #[error("scoring was interrupted")]
    Interrupted,
}

impl From<Error> for unbraid_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => Self::Interrupted { saved: None },
            Error::UnknownMetric { .. } => Self::Setting(error.to_string()),
            Error::Interventions(cause) => match cause.downcast() {
                Ok(ours) => *ours,
                Err(cause) => Self::Data(Error::Interventions(cause).to_string()),
            },
            _ => Self::Data(error.to_string()),
        }
    }
}
