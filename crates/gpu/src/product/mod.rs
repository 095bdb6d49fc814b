//! The one matrix product: `C = A·B`, where each matrix is a [`View`] of an array.

mod kernel;
mod tile;
mod view;

pub(crate) use kernel::{Finish, Product};
pub(crate) use view::View;
