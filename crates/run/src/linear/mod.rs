//! The linear model of a table: its principal components, how many to keep, and how to rotate them.
//!
//! `ica` is this model, `nonlinear-ica` starts from it, and every table's report compares with PCA.

mod basis;
mod ica;
mod pca;
mod rotation;
mod rows;
mod size;
mod sources;
mod start;

pub(crate) use basis::warn_of_unordered_labels;
pub(crate) use ica::STABLE;
pub(crate) use pca::Pca;
pub(crate) use rows::{Folds, Rows};
pub(crate) use size::choose_size;
pub(crate) use start::initial_weights;
