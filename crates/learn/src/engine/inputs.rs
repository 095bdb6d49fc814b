//! What the host supplies for one step of one run.

use ndarray::Array2;
use unbraid_kernels::AdamStep;

/// The name of the batch. With sequences, the frames of each are consecutive rows.
pub(crate) const SAMPLES: &str = "samples";

/// The name of an input, with an index if a step has several of that name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Name(&'static str, usize);

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Self {
        Self(name, 0)
    }
}

impl From<(&'static str, usize)> for Name {
    fn from((name, index): (&'static str, usize)) -> Self {
        Self(name, index)
    }
}

/// Where a step will be computed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Destination {
    Cpu,
    /// A GPU that is sent each batch.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    Gpu,
    /// A GPU that holds all the data, and is sent only the indices of a batch's rows.
    GpuWithData,
}

/// A matrix of `f32` values.
#[derive(Clone)]
pub(crate) struct Matrix {
    pub values: bytes::Bytes,
    pub shape: [usize; 2],
    /// Whether it stands for the data's samples at these rows, which it holds as `u32`.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub is_rows: bool,
}

/// All that differs from one step to the next, apart from the parameters.
pub struct Inputs {
    pub(crate) destination: Destination,
    pub(crate) numbers: Vec<(Name, f64)>,
    pub(crate) matrices: Vec<(Name, Matrix)>,
    pub(super) updates: Vec<(Name, AdamStep)>,
    /// Whatever decides which operations the step runs, such as the phase of a GAN. A GPU records
    /// the step once for each such structure.
    pub(crate) structure: Vec<usize>,
    /// The label of each sequence, if training may see it. These are sorted, with `None` first.
    pub(crate) transformations: Vec<Option<usize>>,
    /// Whether the step can serve several runs at once.
    pub(crate) stacks: bool,
}

impl Inputs {
    pub(crate) fn new(destination: Destination) -> Self {
        Self {
            destination,
            numbers: Vec::new(),
            matrices: Vec::new(),
            updates: Vec::new(),
            structure: Vec::new(),
            transformations: Vec::new(),
            stacks: false,
        }
    }

    /// Adds what [`Step::weight`](super::Step::weight) will return.
    pub(crate) fn weight(&mut self, name: impl Into<Name>, value: f64) {
        self.numbers.push((name.into(), value));
    }

    /// Adds what [`Step::matrix`](super::Step::matrix) will return.
    pub(crate) fn matrix(&mut self, name: impl Into<Name>, matrix: Array2<f32>) {
        let (shape, values) = (
            matrix.dim().into(),
            unbraid_core::Matrix::from_array(matrix),
        );
        self.bytes(
            name,
            shape,
            bytes::Bytes::from_owner(Words(values.into_vec())),
        );
    }

    /// Adds a matrix of this shape, which takes as many of `values` as it holds.
    pub(crate) fn values(
        &mut self,
        name: impl Into<Name>,
        shape: [usize; 2],
        values: impl Iterator<Item = f32>,
    ) {
        let values = Vec::from_iter(values.take(shape[0] * shape[1]));
        self.bytes(name, shape, bytes::Bytes::from_owner(Words(values)));
    }

    /// Adds a matrix without copying its values.
    pub(crate) fn bytes(&mut self, name: impl Into<Name>, shape: [usize; 2], values: bytes::Bytes) {
        assert_eq!(values.len(), 4 * shape[0] * shape[1]);
        let is_rows = false;
        self.matrices.push((
            name.into(),
            Matrix {
                values,
                shape,
                is_rows,
            },
        ));
    }

    /// Adds the samples at `rows` of the data that a GPU holds.
    pub(crate) fn rows(&mut self, name: impl Into<Name>, rows: &[usize]) {
        let indices = Words(rows.iter().map(|&row| f32::from_bits(row as u32)).collect());
        let (values, shape) = (bytes::Bytes::from_owner(indices), [rows.len(), 1]);
        self.matrices.push((
            name.into(),
            Matrix {
                values,
                shape,
                is_rows: true,
            },
        ));
    }

    /// The number of rows in the batch.
    pub(crate) fn batch(&self) -> usize {
        named(&self.matrices, SAMPLES).1.shape[0]
    }
}

/// The place of the input `name` among its kind, and that input.
pub(super) fn named<T>(inputs: &[(Name, T)], name: impl Into<Name>) -> (usize, &T) {
    let name = name.into();
    let at = inputs.iter().position(|input| input.0 == name);
    let at = at.unwrap_or_else(|| panic!("{name:?} was not drawn for this step"));
    (at, &inputs[at].1)
}

struct Words(Vec<f32>);

impl AsRef<[u8]> for Words {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
