//! Learned arrays, and the plain form in which they are stored.

use std::collections::BTreeMap;
use std::iter::{repeat, repeat_with};

use burn::prelude::*;
use rand::{Rng, RngExt};
use unbraid_kernels::Buffer;

#[cfg(feature = "gpu")]
use super::gpu;
use super::runs::Runs;
use super::tensors::{Values, constant, cpu, from_buffer};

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
    /// The error for an array from whose shape the network's was to be inferred.
    pub fn named(name: &str) -> Self {
        let name = name.into();
        Self { name, shape: None }
    }
}

/// The values of the array `name`, which must have this shape.
pub(super) fn stored<'a>(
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

/// Whether a parameter is trained, and which file stores it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Trained, and stored in the model's file.
    Model,
    /// Trained, but stored only in checkpoints, as a discriminator is.
    TrainingOnly,
    /// Stored in the model's file, but never trained.
    Fixed,
}

/// Where a parameter lies while a step computes with it on a GPU.
#[cfg(feature = "gpu")]
pub(crate) struct Placement {
    /// The weights and the two moments of all parameters.
    pub state: std::sync::Arc<[unbraid_gpu::Buffer; 3]>,
    /// Where its values for all runs start in each of those.
    pub start: usize,
    /// Its values on the CPU, which may be out of date.
    on_cpu: Tensor<1>,
}

/// One array of weights, with its optimiser state. burn sees it flattened, and on the CPU shares
/// its memory.
pub struct Parameter {
    /// Its name in stored files.
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
    pub(super) role: Role,
    /// Adam's first and second moments.
    pub(crate) moments: [Vec<f32>; 2],
    leaf: Tensor<1>,
    #[cfg(feature = "gpu")]
    pub(super) placement: Option<Placement>,
}

impl Parameter {
    /// A parameter on the CPU, which takes as many of `values` as `shape` holds.
    pub(crate) fn new(
        name: String,
        shape: Vec<usize>,
        values: impl IntoIterator<Item = f32>,
    ) -> Self {
        let len = shape.iter().product();
        Self {
            name,
            shape,
            role: Role::Model,
            moments: [vec![0.0; len], vec![0.0; len]],
            #[cfg(feature = "gpu")]
            placement: None,
            leaf: from_buffer(buffer(len, values), [len], &cpu().autodiff()).require_grad(),
        }
    }

    /// A parameter whose values are all equal.
    pub(crate) fn filled(name: String, shape: Vec<usize>, value: f32) -> Self {
        Self::new(name, shape, repeat(value))
    }

    /// A parameter whose values are drawn uniformly from `−bound` to `bound`.
    pub(crate) fn uniform(name: String, shape: Vec<usize>, bound: f32, rng: &mut impl Rng) -> Self {
        Self::new(name, shape, repeat_with(|| rng.random_range(-bound..bound)))
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn values(&self) -> Values {
        Values::of(&self.leaf)
    }

    /// The number of runs whose values its tensor holds.
    pub(crate) fn runs(&self) -> Runs {
        Runs(self.leaf.dims()[0] / self.len())
    }

    /// Replaces its values with others on the same device.
    pub(crate) fn assign(&mut self, values: Tensor<1>) {
        #[cfg(feature = "gpu")]
        if self.placement.is_some() {
            return unbraid_gpu::copy(&gpu::buffer(&values), 0, &gpu::buffer(&self.leaf));
        }
        self.track(values);
    }

    /// Makes `values` its tensor, as a new leaf of autodiff.
    pub(super) fn track(&mut self, values: Tensor<1>) {
        self.leaf = values.without_autodiff().autodiff().require_grad();
    }

    /// Makes the parameter compute with the values of all `runs`, which start at `start` in a GPU's `state`.
    #[cfg(feature = "gpu")]
    pub(crate) fn place(
        &mut self,
        state: &std::sync::Arc<[unbraid_gpu::Buffer; 3]>,
        start: usize,
        runs: Runs,
        device: &Device,
    ) {
        let len = runs.0 * self.len();
        let (state, on_cpu) = (state.clone(), self.tensor(false));
        self.track(gpu::tensor(state[0].view(start, len), [len], device));
        self.placement = Some(Placement {
            state,
            start,
            on_cpu,
        });
    }

    /// Undoes [`Self::place`].
    #[cfg(feature = "gpu")]
    pub(crate) fn return_to_cpu(&mut self) {
        if let Some(placement) = self.placement.take() {
            self.track(placement.on_cpu);
        }
    }

    pub(super) fn set(&mut self, values: Buffer) {
        self.leaf = from_buffer(values, [self.len()], &self.leaf.device()).require_grad();
    }

    pub(crate) fn set_values(&mut self, values: &[f32]) {
        self.set(buffer(self.len(), values.iter().copied()));
    }

    pub(crate) fn fill(&mut self, value: f32) {
        self.set(buffer(self.len(), repeat(value)));
    }

    /// The tensor to compute with. Gradients are taken for it only if `tracked`.
    pub(crate) fn tensor(&self, tracked: bool) -> Tensor<1> {
        let leaf = self.leaf.clone();
        if tracked { leaf } else { leaf.inner() }
    }

    /// Its values as a constant that can be combined with the tensors of `device`.
    pub(crate) fn constant(&self, device: &Device) -> Tensor<1> {
        constant(&self.leaf, device)
    }

    /// An array of `values` in this parameter's shape.
    pub(crate) fn array(&self, values: &[f32]) -> Array {
        Array {
            shape: self.shape.clone(),
            values: values.to_vec(),
        }
    }

    pub(crate) fn to_array(&self) -> Array {
        self.array(&self.values())
    }

    /// Takes its values from the array of its name.
    pub(crate) fn load(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.set_values(stored(arrays, &self.name, &self.shape)?);
        Ok(())
    }
}

/// The first `len` of `values`. No more are drawn, since they may come from a random stream.
fn buffer(len: usize, values: impl IntoIterator<Item = f32>) -> Buffer {
    let (mut buffer, mut values) = (Buffer::scratch(len), values.into_iter());
    buffer.fill_with(|| values.next().expect("enough values for the shape"));
    buffer
}
