//! The invertible network, in the manner of Glow.
//!
//! A block shifts and scales each coordinate, mixes them by `(I + U)(I + L)Q`, and then changes
//! the second half by an affine map that the first half chooses. Rows are multiplied from the left.

use burn::prelude::*;
use nalgebra::DMatrix;
use ndarray::{Array2, ArrayView2, aview1, s};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use unbraid_kernels::{Buffer, Isa};

use super::mlp::stored_stack;
use crate::engine::{
    Arrays, MismatchedArray, Module, Parameter, Runs, cpu, from_array, lend, module, product, sum,
    tanh, to_array, upload,
};
use crate::networks::{Stack, export_layers};
use crate::onnx::{Type, Value, beside};

/// The invertible map `f`, of at least two coordinates.
pub struct Flow {
    blocks: Vec<Block>,
    /// Ones above the diagonal, and ones below it.
    masks: [TensorData; 2],
    width: usize,
    isa: Isa,
}

struct Block {
    shift: Parameter,
    log_scale: Parameter,
    /// `U` above the diagonal and `L` below it.
    triangles: Parameter,
    /// `Q`, which is orthogonal and fixed.
    rotation: Parameter,
    /// From the first half to the log-scales and then the shifts of the second.
    coupling: Stack,
}

module!(Flow { blocks });
module!(Block {
    shift,
    log_scale,
    triangles,
    rotation,
    coupling
});

impl Flow {
    /// An untrained flow, which is a pure rotation.
    pub(super) fn new([width, hidden, blocks]: [usize; 3], isa: Isa, rng: &mut impl Rng) -> Self {
        let block = |index| {
            let widths = [width / 2, hidden, hidden, 2 * width.div_ceil(2)];
            let mut coupling = Stack::mlp(&format!("flow.{index}.coupling"), &widths, isa, rng);
            coupling
                .parameters_mut()
                .into_iter()
                .skip(4)
                .for_each(|each| each.fill(0.0));
            let mut block = Block::around(index, width, coupling);
            let normal = |_, _| rng.sample::<f64, _>(StandardNormal);
            let q = DMatrix::from_fn(width, width, normal).qr().q();
            let by_rows = Vec::from_iter(q.transpose().iter().map(|&x| x as f32));
            block
                .rotation
                .assign(Tensor::from_data(&by_rows[..], &cpu()));
            block
        };
        Self::of((0..blocks).map(block).collect(), width, isa)
    }

    /// From the weights of [`FairLearner::fair_latent`](super::FairLearner::fair_latent).
    pub fn load(arrays: &Arrays, isa: Isa) -> Result<Self, MismatchedArray> {
        let rotation = |index: usize| format!("flow.{index}.rotation");
        let width = match arrays.get(&rotation(0)).map(|array| &array.shape[..]) {
            Some(&[rows @ (2..), columns]) if rows == columns => rows,
            _ => return Err(MismatchedArray::named(&rotation(0))),
        };
        let block = |index| {
            let name = format!("flow.{index}.coupling");
            let (coupling, widths) = stored_stack(&name, arrays, isa)?;
            if [widths[0], widths[widths.len() - 1]] != [width / 2, 2 * width.div_ceil(2)] {
                return Err(MismatchedArray::named(&name));
            }
            let mut block = Block::around(index, width, coupling);
            block.load_weights(arrays)?;
            Ok(block)
        };
        let stored = (0..).take_while(|&index| arrays.contains_key(&rotation(index)));
        let blocks = stored.map(block).collect::<Result<_, _>>()?;
        Ok(Self::of(blocks, width, isa))
    }

    fn of(blocks: Vec<Block>, width: usize, isa: Isa) -> Self {
        let mask = |holds: fn(&usize, &usize) -> bool| {
            let values =
                (0..width * width).map(|at| f32::from(holds(&(at / width), &(at % width))));
            let mut mask = Buffer::scratch(width * width);
            mask.iter_mut()
                .zip(values)
                .for_each(|(to, value)| *to = value);
            // Lent values are shared by every step, and not copied.
            lend(bytes::Bytes::from_owner(mask), [width * width])
        };
        Self {
            blocks,
            masks: [usize::lt, usize::gt].map(mask),
            width,
            isa,
        }
    }

    /// The number of coordinates.
    pub fn width(&self) -> usize {
        self.width
    }

    /// `f(e)`, and the mean of `ln|det ∂f/∂e|`.
    pub(super) fn forward(&self, mut x: Tensor<2>) -> (Tensor<2>, Tensor<1>) {
        let ([n, d], tracked, device) = (x.dims(), x.is_autodiff(), x.device());
        let (first, second) = (d / 2, d.div_ceil(2));
        let mut log_determinant = Tensor::zeros([1], &device);
        for block in &self.blocks {
            let log_scale = block.log_scale.tensor(tracked);
            let shift = block.shift.tensor(tracked).reshape([1, d]);
            x = (x + shift) * log_scale.clone().exp().reshape([1, d]);
            for mask in &self.masks {
                let triangle = block.triangles.tensor(tracked)
                    * upload(mask.clone(), &device, |mask, device| {
                        Tensor::from_data(mask, device)
                    });
                x = x.clone() + product(self.isa, x, triangle, Runs::ONE);
            }
            x = product(self.isa, x, block.rotation.constant(&device), Runs::ONE);

            let (a, c) = (x.clone().narrow(1, 0, first), x.narrow(1, first, second));
            let chosen = block.coupling.forward(a.clone());
            let r = tanh(chosen.clone().narrow(1, 0, second));
            let t = chosen.narrow(1, second, second);
            x = Tensor::cat(vec![a, c * r.clone().exp() + t], 1);
            log_determinant = log_determinant + sum(log_scale) + sum(r) / n as f64;
        }
        (x, log_determinant)
    }

    /// `f(e)` for at least one row.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        to_array(self.forward(from_array(rows, &cpu())).0)
    }

    /// [`Self::apply`] in an ONNX graph.
    pub fn export<'g>(&self, mut x: Value<'g>) -> Value<'g> {
        let (graph, d) = (x.graph, self.width);
        let (first, second) = (d / 2, d.div_ceil(2));
        let constant = |parameter: &Parameter, shape: &[usize], keeps: &dyn Fn(usize) -> bool| {
            let values = parameter.values().to_vec().into_iter().enumerate();
            let values = values.map(|(at, x)| if keeps(at) { x.into() } else { 0.0 });
            graph.numbers(Type::F32, shape, values)
        };
        for block in &self.blocks {
            let [shift, log_scale] =
                [&block.shift, &block.log_scale].map(|each| constant(each, &[d], &|_| true));
            x = (x + shift) * log_scale.op("Exp", &[]);
            for holds in [usize::lt, usize::gt] {
                let triangle =
                    constant(&block.triangles, &[d, d], &|at| holds(&(at / d), &(at % d)));
                x = x + x.op("MatMul", &[triangle]);
            }
            x = x.op("MatMul", &[constant(&block.rotation, &[d, d], &|_| true)]);
            let (a, c) = (x.narrow(1, 0, first), x.narrow(1, first, second));
            let chosen = export_layers(&block.coupling.exported(), a);
            let scale = chosen.narrow(1, 0, second).op("Tanh", &[]).op("Exp", &[]);
            x = beside(&[a, c * scale + chosen.narrow(1, second, second)]);
        }
        x
    }

    /// `f⁻¹(z)` for at least one row. It works in `f64`, so that it adds no error of its own.
    pub fn invert(&self, z: ArrayView2<f32>) -> Array2<f32> {
        let (first, second) = (self.width / 2, self.width.div_ceil(2));
        let mut x = z.mapv(f64::from);
        for block in self.blocks.iter().rev() {
            let a = x.slice(s![.., ..first]).mapv(|value| value as f32);
            let chosen = block.coupling.forward(from_array(a.view(), &cpu()));
            let chosen = to_array(chosen).mapv(f64::from);
            let r = chosen.slice(s![.., ..second]).mapv(f64::tanh);
            let c = (&x.slice(s![.., first..]) - &chosen.slice(s![.., second..])) / r.exp();
            x.slice_mut(s![.., first..]).assign(&c);

            let vector = |parameter: &Parameter| aview1(&parameter.values()).mapv(f64::from);
            x = x.dot(&block.unmixing()) / vector(&block.log_scale).exp() - vector(&block.shift);
        }
        x.mapv(|value| value as f32)
    }
}

impl Block {
    /// A block with this coupling network, and zeros in its other arrays.
    fn around(index: usize, width: usize, coupling: Stack) -> Self {
        let zeros =
            |name: &str, shape| Parameter::filled(format!("flow.{index}.{name}"), shape, 0.0);
        Self {
            shift: zeros("shift", vec![width]),
            log_scale: zeros("log_scale", vec![width]),
            triangles: zeros("triangles", vec![width, width]),
            rotation: zeros("rotation", vec![width, width]).fixed(),
            coupling,
        }
    }

    /// `Qᵀ(I + L)⁻¹(I + U)⁻¹`, whose transpose is found by two triangular solves.
    fn unmixing(&self) -> Array2<f64> {
        let d = self.shift.len();
        let [triangles, rotation] = [&self.triangles, &self.rotation].map(Parameter::values);
        let at = |matrix: &[f32], i: usize, j: usize| f64::from(matrix[i * d + j]);
        let turned = |i, j| {
            if i == j { 1.0 } else { at(&triangles, j, i) }
        };
        let turned = DMatrix::from_fn(d, d, turned);
        let mut solution = DMatrix::from_fn(d, d, |i, j| at(&rotation, i, j));
        turned.solve_upper_triangular_unchecked_mut(&mut solution);
        turned.solve_lower_triangular_unchecked_mut(&mut solution);
        Array2::from_shape_fn((d, d), |(i, j)| solution[(j, i)])
    }
}
