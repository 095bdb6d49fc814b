//! Independent parts of a step, each on a thread of its own in both passes.
//!
//! burn runs a graph's operations one after another. So each branch gets a graph of its own, and the
//! step's graph sees all the branches as one operation.

use std::sync::mpsc::{Receiver, Sender, channel};

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::Gradients;
use rayon::prelude::*;

use super::custom_op::{custom_op, operand};
use super::runs::sum;
use super::tensors::{from_array, is_on_cpu, values};

/// Runs branches, and collects the gradients of their parameters.
pub(crate) struct Branches(Sender<Gradients>, Receiver<Gradients>);

impl Branches {
    pub fn new() -> Self {
        let (sender, receiver) = channel();
        Self(sender, receiver)
    }

    /// Splits `input` into blocks of so many `rows`, and gives each to `branch` with its index.
    /// Returns the results, one below the other. Each must have as many rows as its block.
    ///
    /// The branches run side by side if they are `independent`, which means that no two use one
    /// parameter, and that they use no other tensor with a gradient.
    pub fn run(
        &self,
        input: Tensor<2>,
        rows: &[usize],
        independent: bool,
        branch: impl Fn(usize, Tensor<2>) -> Tensor<2> + Sync,
    ) -> Tensor<2> {
        let block = |all: &Tensor<2>, rows: &[usize], k: usize| {
            all.clone().narrow(0, rows[..k].iter().sum(), rows[k])
        };
        if !(independent && rows.len() > 1 && input.is_autodiff() && is_on_cpu(&input)) {
            let each = (0..rows.len()).map(|k| branch(k, block(&input, rows, k)));
            return Tensor::cat(each.collect(), 0);
        }
        let plain = input.clone().without_autodiff();
        let graph = |k| {
            let leaf = block(&plain, rows, k).autodiff().require_grad();
            (leaf.clone(), branch(k, leaf))
        };
        let graphs: Vec<_> = (0..rows.len()).into_par_iter().map(graph).collect();
        let output = stacked(
            graphs
                .iter()
                .map(|(_, output)| output.clone().without_autodiff()),
        );
        let (sender, rows, shape) = (self.0.clone(), rows.to_vec(), output.dims());
        custom_op([operand(&input)], primitive(output), move |gradient| {
            let gradient = ndarray::ArrayView2::from_shape(shape, values(gradient));
            let gradient = from_array(gradient.expect("the output's shape"), &plain.device());
            let backward = |(k, (leaf, output)): (usize, (Tensor<2>, Tensor<2>))| {
                let found = sum(output * block(&gradient, &rows, k).autodiff()).backward();
                let at_leaf = leaf.grad(&found).expect("a branch uses its input");
                sender
                    .send(found)
                    .expect("the branches outlive the backward pass");
                at_leaf
            };
            let at_input: Vec<_> = graphs.into_par_iter().enumerate().map(backward).collect();
            [primitive(stacked(at_input))]
        })
    }

    /// The gradients of `objective`: those of its own graph, and those of each branch.
    pub fn backward(self, objective: Tensor<1>) -> Vec<Gradients> {
        let own = objective.backward();
        self.1.try_iter().chain([own]).collect()
    }
}

fn stacked(blocks: impl IntoIterator<Item = Tensor<2>>) -> Tensor<2> {
    Tensor::cat(blocks.into_iter().collect(), 0)
}

fn primitive(tensor: Tensor<2>) -> FlexTensor {
    let found = tensor.try_into_primitive::<burn::backend::Flex>();
    found.expect("a tensor on the CPU")
}
