//! What connects burn to the GPU's kernels.

mod bridge;
mod constants;
mod op;

pub(crate) use bridge::{buffer, download, tensor};
pub(crate) use constants::{Constants, upload};
pub(crate) use op::{Operand, op, operand};
