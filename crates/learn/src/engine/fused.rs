//! Formulas on a batch's codes, each as one step of autodiff on the CPU.
//!
//! Codes are small, so each of burn's operations on them costs far more to record than to compute.
//! The formulas are evaluated in `f64`, and their results have the precision of their inputs.

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::DType;

use super::custom_op::{custom_op, operand};

/// Applies `formula` to each element of the `inputs`, which have one shape. It returns a value and
/// its derivative with respect to each input.
pub(crate) fn map<const N: usize>(
    inputs: [&Tensor<2>; N],
    formula: impl Fn([f64; N]) -> (f64, [f64; N]),
) -> Tensor<2> {
    let (values, slopes) = evaluate(inputs, formula);
    with_slopes(inputs, values, inputs[0].dims(), slopes)
}

/// The sum over all elements of what [`map`] gives.
pub(crate) fn map_sum<const N: usize>(
    inputs: [&Tensor<2>; N],
    formula: impl Fn([f64; N]) -> (f64, [f64; N]),
) -> Tensor<1> {
    let (values, slopes) = evaluate(inputs, formula);
    with_slopes(inputs, vec![values.iter().sum()], [1], slopes)
}

fn evaluate<const N: usize>(
    inputs: [&Tensor<2>; N],
    formula: impl Fn([f64; N]) -> (f64, [f64; N]),
) -> (Vec<f64>, [Vec<f64>; N]) {
    // Each input is overwritten with its derivatives.
    let mut slopes = inputs.map(|input| in_f64(input.to_data()));
    let value = |at: usize| {
        let (value, found) = formula(std::array::from_fn(|k| slopes[k][at]));
        (0..N).for_each(|k| slopes[k][at] = found[k]);
        value
    };
    let values = (0..inputs[0].shape().num_elements()).map(value).collect();
    (values, slopes)
}

/// A function of the `inputs` that has these `values` and derivatives. There is one value for each
/// element of an input, or one in all.
pub(super) fn with_slopes<const N: usize, const D: usize>(
    inputs: [&Tensor<2>; N],
    values: Vec<f64>,
    shape: [usize; D],
    slopes: [Vec<f64>; N],
) -> Tensor<D> {
    let (dtype, input_shape) = (inputs[0].dtype(), inputs[0].dims());
    custom_op(
        inputs.map(operand),
        tensor(values, shape, dtype),
        move |gradient| {
            let gradient = in_f64(gradient.clone().into_data());
            slopes.map(|mut slopes| {
                let pairs = slopes.iter_mut().zip(gradient.iter().cycle());
                pairs.for_each(|(slope, g)| *slope *= g);
                tensor(slopes, input_shape, dtype)
            })
        },
    )
}

fn in_f64(data: TensorData) -> Vec<f64> {
    data.try_into_vec_as().expect("a tensor of floats")
}

fn tensor(values: Vec<f64>, shape: impl Into<Shape>, dtype: DType) -> FlexTensor {
    FlexTensor::from_data(TensorData::new(values, shape).convert_dtype(dtype))
}
