//! Makes a function that a GPU's kernels compute a step of burn's autodiff.

use std::fmt;

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::backend::tensor::FloatTensor;
use burn::prelude::*;
use burn_cubecl::Cube;
use unbraid_gpu::{Buffer, Chain};

use super::bridge::{of_primitive, primitive};

/// burn needs the number of inputs as a constant. This is the input and the parameters of a chain.
const MOST_INPUTS: usize = 1 + 2 * Chain::MOST_LAYERS;

/// An input of [`op`], of any rank.
pub(crate) struct Operand {
    /// `None` if it is outside autodiff.
    node: Option<FloatTensor<Autodiff<Cube>>>,
    shape: Shape,
}

pub(crate) fn operand<const D: usize>(tensor: &Tensor<D>) -> Operand {
    let primitive = || tensor.clone().try_into_primitive::<Autodiff<Cube>>();
    Operand {
        node: (tensor.is_autodiff()).then(|| primitive().expect("a tensor on a GPU")),
        shape: tensor.shape(),
    }
}

/// `output` as a function of the `inputs`. `backward` gets the gradient at the output and whether
/// each input wants one, and returns the gradient at each input.
pub(crate) fn op<const D: usize>(
    inputs: Vec<Operand>,
    output: Tensor<D>,
    backward: impl FnOnce(Buffer, &[bool]) -> Vec<Option<Buffer>> + Send + 'static,
) -> Tensor<D> {
    assert!(inputs.len() <= MOST_INPUTS);
    let Some(filler) = inputs.iter().find_map(|input| input.node.as_ref()) else {
        return output;
    };
    let node = |at: usize| inputs.get(at).and_then(|input| input.node.as_ref());
    let nodes = std::array::from_fn(|at| node(at).unwrap_or(filler).clone().into_parts().1);
    let shapes = inputs
        .iter()
        .map(|input| input.node.as_ref().map(|_| input.shape.clone()));
    let step = OpBackward {
        shapes: shapes.collect(),
        backward: Box::new(backward),
    };
    let output = output
        .try_into_primitive::<Cube>()
        .expect("a tensor on a GPU, outside autodiff");
    Tensor::from_primitive::<Autodiff<Cube>>(
        step.prepare::<NoCheckpointing>(nodes)
            .compute_bound()
            .stateless(output),
    )
}

type Backpropagation = Box<dyn FnOnce(Buffer, &[bool]) -> Vec<Option<Buffer>> + Send>;

struct OpBackward {
    /// The shape of each input that takes part in autodiff.
    shapes: Vec<Option<Shape>>,
    backward: Backpropagation,
}

impl fmt::Debug for OpBackward {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("OpBackward")
    }
}

impl Backward<Cube, MOST_INPUTS> for OpBackward {
    type State = ();

    fn backward(self, ops: Ops<(), MOST_INPUTS>, grads: &mut Gradients, _: &mut Checkpointer) {
        let at_output = grads.consume::<Cube>(&ops.node);
        let device = at_output.device.clone();
        let targets = Vec::from_iter(
            ops.parents
                .into_iter()
                .zip(self.shapes)
                .map(|(parent, shape)| parent.zip(shape)),
        );
        let wanted = Vec::from_iter(targets.iter().map(Option::is_some));
        for (target, gradient) in targets
            .into_iter()
            .zip((self.backward)(of_primitive(at_output), &wanted))
        {
            if let Some(((parent, shape), gradient)) = target.zip(gradient) {
                grads.register::<Cube>(parent.id, primitive(gradient, shape, &device));
            }
        }
    }
}
