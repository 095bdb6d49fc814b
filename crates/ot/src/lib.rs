//! Entropic optimal transport, Gromov-Wasserstein, distortion and the Gromov-Monge gap
//! (Uscidda et al., 2025), in `f32` or `f64`.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! A [`Cloud`] holds the costs between the rows of a matrix. A solver holds settings, takes a
//! problem, and returns a record with the plan and its [`Convergence`]. Reaching a cap is reported
//! there, and is not an error. Gradients hold the plan fixed, and never differentiate iterations.
//!
//! ```
//! use ndarray::array;
//! use unbraid_ot::{Cloud, Cost, GapSolver, Pair};
//!
//! let x = array![[1.0, 0.0], [0.6, 0.8], [0.0, 1.0], [-1.0, 0.2]];
//! let y = array![[2.0, 0.1], [-1.0, 0.3], [0.1, 1.0], [0.5, 0.9]];
//! let (from, to) = (Cloud::new(x.view(), Cost::Cosine)?, Cloud::new(y.view(), Cost::Cosine)?);
//! let gap = GapSolver::default().solve(Pair::new(&from, &to)?)?;
//! let gradient = to.mixing(&gap.gradient_y()).dot(&y);
//! assert!(gap.gmg > 0.0 && gradient.dim() == y.dim());
//! # Ok::<(), unbraid_ot::Error>(())
//! ```

mod cloud;
mod distortion;
mod divergence;
mod error;
mod gap;
mod geometry;
mod gromov;
mod linalg;
mod low_rank;
mod momentum;
mod plan;
mod real;
mod sinkhorn;
mod unbalanced;

pub use cloud::{Cloud, Cost};
pub use distortion::Pair;
pub use divergence::{Divergence, squared_distances};
pub use error::{Error, Result};
pub use gap::{Gap, GapSolver};
pub use geometry::{Geometry, Stat};
pub use gromov::{Convergence, GromovWasserstein, Matching};
pub use plan::{TransportPlan, uniform};
pub use real::Real;
pub use sinkhorn::{Potentials, Problem, Relaxation, Sinkhorn, Transport};
