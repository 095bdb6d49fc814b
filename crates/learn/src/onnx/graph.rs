//! Builds an ONNX graph from expressions.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use prost::Message;
use serde::Serialize;
use unbraid_core::VERSION;

use super::proto::{self, Attribute};
use crate::engine::Array;

/// ONNX's numbers for the element types.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Type {
    F32 = 1,
    U8 = 2,
    I64 = 7,
    Text = 8,
    Bool = 9,
    F64 = 11,
}

/// The length of an axis, or the name of a free one.
pub type Axis = Result<usize, &'static str>;

/// The batch axis, whose length is free.
pub const BATCH: Axis = Err("batch");

/// An input or an output of a graph.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OnnxValue {
    /// Its name.
    pub name: String,
    /// Its element type, as NumPy calls it.
    pub dtype: &'static str,
    /// The length of each axis; `None` for a free one.
    pub shape: Vec<Option<usize>>,
}

/// A graph under construction. Operations on its [`Value`]s add nodes to it.
#[derive(Default)]
pub struct Graph {
    proto: RefCell<proto::Graph>,
    /// The inputs and the outputs.
    ends: RefCell<[Vec<OnnxValue>; 2]>,
    /// The name of each value.
    names: RefCell<Vec<String>>,
}

/// A tensor in a graph.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    /// The graph that it belongs to.
    pub graph: &'g Graph,
    id: usize,
    kind: Type,
}

impl Graph {
    /// Declares an input of the graph.
    pub fn input(&self, name: &str, kind: Type, shape: &[Axis]) -> Value<'_> {
        let info = self.declare(0, name, kind, shape);
        self.proto.borrow_mut().input.push(info);
        self.value(Some(name), kind)
    }

    /// Declares `value` as an output of the graph.
    pub fn output(&self, name: &str, value: Value, shape: &[Axis]) {
        let info = self.declare(1, name, value.kind, shape);
        self.proto.borrow_mut().output.push(info);
        self.node(
            "Identity",
            &[value],
            Vec::new(),
            self.value(Some(name), value.kind),
        );
    }

    /// A constant of a numeric type.
    pub fn numbers(
        &self,
        kind: Type,
        shape: &[usize],
        values: impl IntoIterator<Item = f64>,
    ) -> Value<'_> {
        let mut raw_data = Vec::new();
        for value in values {
            match kind {
                Type::F32 => raw_data.extend((value as f32).to_le_bytes()),
                Type::F64 => raw_data.extend(value.to_le_bytes()),
                Type::I64 => raw_data.extend((value as i64).to_le_bytes()),
                Type::U8 | Type::Bool | Type::Text => {
                    unreachable!("no arithmetic is done on these")
                }
            }
        }
        self.constant(kind, shape, raw_data, Vec::new())
    }

    /// A constant in `f32`.
    pub fn array(&self, array: &Array) -> Value<'_> {
        self.numbers(
            Type::F32,
            &array.shape,
            array.values.iter().map(|&x| x.into()),
        )
    }

    /// A constant vector of integers.
    pub fn indices(&self, values: impl IntoIterator<Item = i64>) -> Value<'_> {
        let values = Vec::from_iter(values.into_iter().map(|value| value as f64));
        self.numbers(Type::I64, &[values.len()], values)
    }

    /// A constant vector of strings.
    pub fn texts(&self, texts: Vec<String>) -> Value<'_> {
        self.constant(Type::Text, &[texts.len()], Vec::new(), texts)
    }

    /// Serialises the graph. Returns the file's bytes, its inputs and its outputs.
    pub fn finish(self, name: &str, metadata: &str) -> (Vec<u8>, [Vec<OnnxValue>; 2]) {
        let (mut graph, ends) = (self.proto.into_inner(), self.ends.into_inner());
        graph.name = name.into();
        // Only the comparison of text needs the later operator set, which older runtimes lack.
        let compares_text = ends[0].iter().any(|input| input.dtype == Type::Text.name());
        let (ir_version, version) = if compares_text { (9, 19) } else { (8, 17) };
        let model = proto::Model {
            ir_version,
            producer_name: "unbraid".into(),
            producer_version: VERSION.into(),
            graph: Some(graph),
            opset_import: vec![proto::OperatorSet {
                domain: String::new(),
                version,
            }],
            metadata_props: vec![proto::Property {
                key: "unbraid".into(),
                value: metadata.into(),
            }],
        };
        (model.encode_to_vec(), ends)
    }

    fn value(&self, name: Option<&str>, kind: Type) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        let id = names.len();
        names.push(name.map_or_else(|| format!("v{id}"), str::to_owned));
        Value {
            graph: self,
            id,
            kind,
        }
    }

    fn name(&self, value: &Value) -> String {
        self.names.borrow()[value.id].clone()
    }

    fn constant(
        &self,
        kind: Type,
        shape: &[usize],
        raw_data: Vec<u8>,
        string_data: Vec<String>,
    ) -> Value<'_> {
        let value = self.value(None, kind);
        self.proto.borrow_mut().initializer.push(proto::Tensor {
            dims: shape.iter().map(|&len| len as i64).collect(),
            data_type: kind as i32,
            string_data,
            name: self.name(&value),
            raw_data,
        });
        value
    }

    fn node(&self, operator: &str, inputs: &[Value], attribute: Vec<Attribute>, output: Value) {
        self.proto.borrow_mut().node.push(proto::Node {
            input: inputs.iter().map(|input| self.name(input)).collect(),
            output: vec![self.name(&output)],
            op_type: operator.into(),
            attribute,
        });
    }

    fn declare(&self, end: usize, name: &str, kind: Type, shape: &[Axis]) -> proto::ValueInfo {
        self.ends.borrow_mut()[end].push(OnnxValue {
            name: name.into(),
            dtype: kind.name(),
            shape: shape.iter().map(|axis| axis.ok()).collect(),
        });
        let dimension = |axis: &Axis| proto::Dimension {
            value: axis.ok().map(|len| len as i64),
            name: axis.err().map(str::to_owned),
        };
        let tensor = proto::TensorType {
            elem_type: kind as i32,
            shape: proto::Shape {
                dim: shape.iter().map(dimension).collect(),
            },
        };
        proto::ValueInfo {
            name: name.into(),
            kind: proto::ValueType { tensor },
        }
    }
}

impl Type {
    /// NumPy's name for the type.
    fn name(self) -> &'static str {
        match self {
            Self::F32 => "float32",
            Self::U8 => "uint8",
            Self::I64 => "int64",
            Self::Text => "str",
            Self::Bool => "bool",
            Self::F64 => "float64",
        }
    }
}

impl<'g> Value<'g> {
    /// Applies an operator to this value and then the `others`. The result is of type `kind`.
    pub fn apply(
        self,
        operator: &str,
        others: &[Self],
        attributes: Vec<Attribute>,
        kind: Type,
    ) -> Self {
        let output = self.graph.value(None, kind);
        self.graph
            .node(operator, &[&[self], others].concat(), attributes, output);
        output
    }

    /// Applies an operator that keeps the type and has no attributes.
    pub fn op(self, operator: &str, others: &[Self]) -> Self {
        self.apply(operator, others, Vec::new(), self.kind)
    }

    /// Applies an operator that keeps the type, along an axis.
    pub fn along(self, operator: &str, others: &[Self], axis: i64) -> Self {
        self.apply(
            operator,
            others,
            vec![Attribute::int("axis", axis)],
            self.kind,
        )
    }

    /// Applies an operator that gives truth values.
    pub fn test(self, operator: &str, others: &[Self]) -> Self {
        self.apply(operator, others, Vec::new(), Type::Bool)
    }

    /// `then` where this is true, and `otherwise` elsewhere.
    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        self.apply("Where", &[then, otherwise], Vec::new(), then.kind)
    }

    /// Converts to another element type.
    pub fn cast(self, kind: Type) -> Self {
        self.apply("Cast", &[], vec![Attribute::int("to", kind as i64)], kind)
    }

    /// A scalar of this value's type.
    pub fn scalar(self, value: f64) -> Self {
        self.graph.numbers(self.kind, &[], [value])
    }

    /// Limits each element to a range.
    pub fn clamp(self, low: f64, high: f64) -> Self {
        self.op("Max", &[self.scalar(low)])
            .op("Min", &[self.scalar(high)])
    }

    /// Rounds each element down.
    pub fn floor(self) -> Self {
        self.op("Floor", &[])
    }

    /// Reshapes as NumPy does, except that a length of 0 keeps that axis as it is.
    pub fn reshape(self, shape: &[i64]) -> Self {
        self.op("Reshape", &[self.graph.indices(shape.iter().copied())])
    }

    /// Permutes the axes.
    pub fn transpose(self, axes: &[i64]) -> Self {
        self.apply(
            "Transpose",
            &[],
            vec![Attribute::ints("perm", axes)],
            self.kind,
        )
    }

    /// Reshapes each sample of a batch, and keeps the batch axis.
    pub fn per_sample(self, shape: &[usize]) -> Self {
        let axes = shape.iter().map(|&len| len as i64);
        self.reshape(&Vec::from_iter([0].into_iter().chain(axes)))
    }

    /// Reshapes each sample of a batch to one row.
    pub fn flatten(self) -> Self {
        self.op("Flatten", &[])
    }

    /// From `[batch, height, width, channels]` to the layout of ONNX's convolutions.
    pub fn channels_first(self) -> Self {
        self.transpose(&[0, 3, 1, 2])
    }

    /// The inverse of [`Self::channels_first`].
    pub fn channels_last(self) -> Self {
        self.transpose(&[0, 2, 3, 1])
    }

    /// `max(x, slope·x)`: a ReLU for the slope 0, and no change for the slope 1.
    pub fn leaky_relu(self, slope: f32) -> Self {
        match slope {
            0.0 => self.op("Relu", &[]),
            1.0 => self,
            _ => self.op("Max", &[self * f64::from(slope)]),
        }
    }

    /// The `len` elements from `start` on, along one axis.
    pub fn narrow(self, axis: usize, start: usize, len: usize) -> Self {
        self.op(
            "Slice",
            &[start, start + len, axis].map(|n| self.graph.indices([n as i64])),
        )
    }

    /// The index of the first extreme value along an axis. The axis is kept, with length 1.
    /// `operator` is `ArgMax` or `ArgMin`.
    pub fn best(self, operator: &str, axis: i64) -> Self {
        self.apply(operator, &[], vec![Attribute::int("axis", axis)], Type::I64)
    }
}

/// Concatenates the columns of one or more matrices.
pub fn beside<'g>(parts: &[Value<'g>]) -> Value<'g> {
    parts[0].along("Concat", &parts[1..], 1)
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.op(stringify!($operator), &[other])
            }
        }

        impl $operator<f64> for Value<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.scalar(other))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);
