//! Learned arrays, and the plain form in which they are stored.

use std::collections::BTreeMap;

use burn::prelude::*;
use unbraid_kernels::Buffer;

use crate::ops::{Values, constant, cpu, from_buffer};

/// A row-major array outside any network.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The values.
    pub values: Vec<f32>,
}

/// Arrays by name.
pub type Arrays = BTreeMap<String, Array>;

/// A stored array is absent, or does not fit the network.
#[derive(Debug, thiserror::Error)]
#[error("it has no array '{name}' of {}", shape.as_ref().map_or("a fitting shape".into(), |shape| format!("shape {shape:?}")))]
pub struct MismatchedArray {
    name: String,
    shape: Option<Vec<usize>>,
}

impl MismatchedArray {
    /// For an array whose shape should have told the network's.
    pub fn named(name: &str) -> Self {
        let name = name.into();
        Self { name, shape: None }
    }
}

/// The values of the array `name`, which must have this shape.
pub(crate) fn stored<'a>(
    arrays: &'a Arrays,
    name: &str,
    shape: &[usize],
) -> Result<&'a [f32], MismatchedArray> {
    match arrays.get(name) {
        Some(array) if array.shape == shape => Ok(&array.values),
        _ => Err(MismatchedArray {
            name: name.into(),
            shape: Some(shape.into()),
        }),
    }
}

/// One array of weights. Burn sees it flat, and on the CPU shares its memory.
pub(crate) struct Parameter {
    pub name: String,
    pub shape: Vec<usize>,
    leaf: Tensor<1>,
}

impl Parameter {
    /// It starts on the CPU.
    pub(crate) fn new(name: String, shape: Vec<usize>, values: Buffer) -> Self {
        let len = values.len();
        let leaf = from_buffer(values, [len], &cpu().autodiff()).require_grad();
        Self { name, shape, leaf }
    }

    /// A vector of equal values.
    pub(crate) fn filled(name: String, len: usize, value: f32) -> Self {
        let mut parameter = Self::new(name, vec![len], Buffer::scratch(len));
        parameter.fill(value);
        parameter
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn values(&self) -> Values {
        Values::of(&self.leaf)
    }

    /// Moves it to `device`, where it then stays.
    pub(crate) fn place(&mut self, device: &Device) {
        self.assign(Tensor::from_data(self.tensor(false).into_data(), device));
    }

    pub(crate) fn assign(&mut self, values: Tensor<1>) {
        self.leaf = values.without_autodiff().autodiff().require_grad();
    }

    pub(crate) fn set(&mut self, values: Buffer) {
        self.leaf = from_buffer(values, [self.len()], &self.leaf.device()).require_grad();
    }

    pub(crate) fn fill(&mut self, value: f32) {
        let mut values = Buffer::scratch(self.len());
        values.fill(value);
        self.set(values);
    }

    /// The tensor to compute with; if `tracked`, the one that gradients are taken for.
    pub(crate) fn tensor(&self, tracked: bool) -> Tensor<1> {
        let leaf = self.leaf.clone();
        if tracked { leaf } else { leaf.inner() }
    }

    /// The same values, for which no gradient is taken.
    pub(crate) fn constant(&self, device: &Device) -> Tensor<1> {
        constant(&self.leaf, device)
    }

    /// `values` laid out like this parameter.
    pub(crate) fn array(&self, values: &[f32]) -> Array {
        Array {
            shape: self.shape.clone(),
            values: values.to_vec(),
        }
    }

    pub(crate) fn to_array(&self) -> Array {
        self.array(&self.values())
    }

    pub(crate) fn load(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        let stored = stored(arrays, &self.name, &self.shape)?;
        let mut values = Buffer::scratch(stored.len());
        values.copy_from_slice(stored);
        self.set(values);
        Ok(())
    }
}

/// The values of some parameters, by name.
pub(crate) fn snapshot<'a>(parameters: impl Iterator<Item = &'a Parameter>) -> Arrays {
    parameters.map(|p| (p.name.clone(), p.to_array())).collect()
}
