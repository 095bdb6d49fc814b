//! A builder of ONNX graphs. Each method and network adds its own operations to one.

mod graph;
mod proto;

pub use graph::{Axis, BATCH, Graph, OnnxValue, Type, Value, beside};
pub use proto::Attribute;
