//! The regularisers as losses with gradients, for a model that is trained elsewhere.
//!
//! ```
//! use unbraid::{Codes, Context, Embedding, GapCost, loss};
//!
//! let (x, y) = ([1.0, 0.0, 0.0, 1.0], [1.0, 0.0, 1.0, 1.0]);
//! let map = Embedding::new(Codes::from_f64(&x, 2)?, Codes::from_f64(&y, 2)?);
//! let found = loss::distortion(&map, GapCost::Cosine, &Context::default())?;
//! assert!((found.value - 0.25).abs() < 1e-12);
//! // A step against the gradient turns the second point away from the first.
//! assert!(found.gradients[1].row(1)[0] > 0.0);
//! # Ok::<(), unbraid::Error>(())
//! ```

pub use unbraid_metrics::loss::{Loss, distortion, gap};
#[cfg(feature = "train")]
pub use unbraid_run::hfs;
