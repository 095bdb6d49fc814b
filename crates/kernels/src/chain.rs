//! Consecutive convolutions, run a few images at a time.
//!
//! An image goes through all the layers while it is in cache, and the gradients between the layers
//! stay in cache too.

use std::ops::Range;

use rayon::prelude::*;

use crate::activation::{Activation, add_rows};
use crate::buffer::Buffer;
use crate::conv::{ConvShape, Direction, Pass, Scheme, Sum};
use crate::layer::{Layer, LayerGradients, Linear, Wanted};
use crate::product::{Finish, matrix, transpose};
use crate::tasks::{CHUNK, task_count};

/// The largest number of partial sums that the weights' gradient is split into. The split depends
/// only on the shapes, so the result does not depend on the threads.
const MAX_GROUPS: usize = 16;

/// Convolutions or their transposes, each of which feeds the next. Their weights are given end to
/// end in one slice, and so are their biases.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a>(pub &'a [Layer]);

/// One layer, ready to run.
struct Link<'a> {
    layer: Layer,
    shape: ConvShape,
    scheme: Box<dyn Scheme + 'a>,
    /// The number of values in one input image, and in one output image.
    sizes: [usize; 2],
    weights: Range<usize>,
    bias: Range<usize>,
}

impl Chain<'_> {
    /// Whether two layers gain from running as a chain: the image between them must be much larger
    /// than the weights of the higher-resolution layer, since those must then stay in cache too.
    pub fn joins(first: Linear, second: Linear) -> bool {
        match (first, second) {
            (Linear::Conv(outer), Linear::Conv(_))
            | (Linear::ConvTranspose(_), Linear::ConvTranspose(outer)) => {
                outer.small_image() >= 4 * outer.patch() * outer.small_channels
            }
            _ => false,
        }
    }

    /// Each layer's output.
    pub fn forward(self, input: &[f32], weights: &[f32], bias: &[f32]) -> Vec<Buffer> {
        let links = self.links(input, weights, None);
        let (batch, last) = (links[0].shape.batch, &links[links.len() - 1]);
        assert_eq!(bias.len(), last.bias.end, "operands of {self:?}");
        let images = block(&links).min(batch.div_ceil(task_count() / 4));

        let scratch = |link: &Link| Buffer::scratch(batch * link.sizes[1]);
        let mut outputs: Vec<Buffer> = links.iter().map(scratch).collect();
        let inputs = input.chunks(images * links[0].sizes[0]);
        let mut tasks: Vec<_> = inputs.map(|input| (input, Vec::new())).collect();
        for (link, output) in links.iter().zip(&mut outputs) {
            let blocks = tasks
                .iter_mut()
                .zip(output.chunks_mut(images * link.sizes[1]));
            blocks.for_each(|((_, targets), target)| targets.push(target));
        }
        (tasks.into_par_iter().with_max_len(1)).for_each(|(mut source, targets)| {
            for (link, target) in links.iter().zip(targets) {
                link.scheme.apply(Pass {
                    source,
                    target: Some((target, link.layer.finish(&bias[link.bias.clone()]))),
                    partner: None,
                    has_spare_threads: false,
                });
                source = target;
            }
        });
        outputs
    }

    /// Back-propagates `gradient`, which is taken with respect to the last of the `outputs`.
    pub fn backward(
        self,
        input: &[f32],
        weights: &[f32],
        outputs: &[&[f32]],
        gradient: &[f32],
        wanted: Wanted,
    ) -> LayerGradients {
        let links = self.links(input, weights, Some(wanted));
        let (batch, isa) = (links[0].shape.batch, links[0].layer.isa);
        let lengths = links.iter().map(|link| batch * link.sizes[1]);
        assert!(lengths.eq(outputs.iter().map(|output| output.len())));
        assert_eq!(gradient.len(), outputs[outputs.len() - 1].len());

        let images = batch.div_ceil(MAX_GROUPS).next_multiple_of(block(&links));
        let back = Back {
            values: [&[input], outputs].concat(),
            gradient,
            block: block(&links),
            threads_per_group: rayon::current_num_threads() / batch.div_ceil(images),
            wants_weights: wanted.weights,
            links,
        };
        let mut at_input = wanted.input.then(|| Buffer::scratch(input.len()));
        let size = images * back.links[0].sizes[0];
        let mut pieces = at_input.as_mut().map(|all| all.chunks_mut(size));
        let groups = (0..batch).step_by(images).map(|first| {
            let piece = pieces.as_mut().and_then(Iterator::next);
            (first..batch.min(first + images), piece)
        });
        let partials: Vec<_> = (groups.collect::<Vec<_>>().into_par_iter().with_max_len(1))
            .map(|(images, at_input)| back.group(images, at_input))
            .collect();

        let mut bias = Buffer::zeros(partials[0].1.len());
        (partials.iter()).for_each(|(_, partial)| add_rows(isa, partial, &mut bias));
        let partials: Vec<&[f32]> = partials
            .iter()
            .flat_map(|(sum, _)| sum.as_deref())
            .collect();
        LayerGradients {
            input: at_input,
            weights: wanted.weights.then(|| back.total(&partials)),
            bias,
        }
    }

    /// Prepares the layers for the forward pass, or for the backward pass if `back` is given.
    fn links<'a>(self, input: &[f32], weights: &'a [f32], back: Option<Wanted>) -> Vec<Link<'a>> {
        let (mut places, mut ends, mut values) = (Vec::new(), [0, 0], input.len());
        for layer in self.0 {
            let [_, weights, bias, output] = layer.linear.lengths();
            layer.check([values, weights, bias, output]);
            places.push([ends[0]..ends[0] + weights, ends[1]..ends[1] + bias]);
            (ends, values) = ([ends[0] + weights, ends[1] + bias], output);
        }
        assert_eq!(weights.len(), ends[0], "operands of {self:?}");
        let link = |(index, (&layer, [own, bias])): (usize, (&Layer, [Range<usize>; 2]))| {
            let (shape, direction) = match (layer.linear, back) {
                (Linear::Conv(shape), None) | (Linear::ConvTranspose(shape), Some(_)) => {
                    (shape, Direction::Down)
                }
                (Linear::Conv(shape) | Linear::ConvTranspose(shape), _) => (shape, Direction::Up),
                (Linear::Dense(_), _) => panic!("a dense layer in {self:?}"),
            };
            let has_target = index > 0 || back.is_none_or(|wanted| wanted.input);
            let [input, .., output] = layer.linear.lengths();
            Link {
                layer,
                shape,
                scheme: shape.scheme(
                    layer.isa,
                    direction,
                    has_target.then(|| &weights[own.clone()]),
                ),
                sizes: [input, output].map(|len| len / shape.batch),
                weights: own,
                bias,
            }
        };
        self.0.iter().zip(places).enumerate().map(link).collect()
    }
}

/// The number of images that go through the chain together.
fn block(links: &[Link]) -> usize {
    links
        .iter()
        .fold(1, |most, link| most.max(link.scheme.images()))
}

struct Back<'a> {
    links: Vec<Link<'a>>,
    /// The input, and then each layer's output.
    values: Vec<&'a [f32]>,
    gradient: &'a [f32],
    block: usize,
    /// With two or more, the input's and the weights' gradients are computed in parallel, and each
    /// must transform the incoming gradient for itself. With more still, both are split further.
    threads_per_group: usize,
    wants_weights: bool,
}

impl Back<'_> {
    /// The gradients of the transposed weights and of the biases, summed over one group of images.
    fn group(
        &self,
        images: Range<usize>,
        at_input: Option<&mut [f32]>,
    ) -> (Option<Buffer>, Buffer) {
        let (links, last) = (&self.links, &self.links[self.links.len() - 1]);
        let mut sums: Vec<Sum> = links.iter().map(|_| Sum::default()).collect();
        let mut bias = Buffer::zeros(last.bias.end);
        let mut pieces = at_input.map(|all| all.chunks_mut(self.block * links[0].sizes[0]));
        for first in images.clone().step_by(self.block) {
            let block = first..images.end.min(first + self.block);
            let at_input = pieces.as_mut().and_then(Iterator::next);
            self.descend(block, at_input, &mut sums, &mut bias);
        }
        let weights = self.wants_weights.then(|| {
            let mut weights = Buffer::scratch(last.weights.end);
            for (link, sum) in links.iter().zip(&sums) {
                link.scheme.finish(sum, &mut weights[link.weights.clone()]);
            }
            weights
        });
        (weights, bias)
    }

    /// Back-propagates one block of images from the last layer to the first.
    fn descend(
        &self,
        images: Range<usize>,
        mut at_input: Option<&mut [f32]>,
        sums: &mut [Sum],
        bias: &mut [f32],
    ) {
        let part = |size: usize| images.start * size..images.end * size;
        let outer = &self.gradient[part(self.links[self.links.len() - 1].sizes[1])];
        let mut carried: Option<Buffer> = None;
        for (index, (link, sum)) in self.links.iter().zip(sums).enumerate().rev() {
            let Layer {
                activation, isa, ..
            } = link.layer;
            let input = &self.values[index][part(link.sizes[0])];
            let output = &self.values[index + 1][part(link.sizes[1])];
            let mut masked =
                (activation != Activation::Identity).then(|| Buffer::scratch(output.len()));
            let (gradient, bias) = (
                carried.as_deref().unwrap_or(outer),
                &mut bias[link.bias.clone()],
            );
            activation.pass_back(isa, output, gradient, masked.as_deref_mut(), bias);
            let source = masked.or(carried);

            carried = (index > 0).then(|| Buffer::scratch(input.len()));
            let target = carried.as_deref_mut().or(at_input.as_deref_mut());
            let partner = self.wants_weights.then_some((input, sum));
            self.apply(link, source.as_deref().unwrap_or(outer), target, partner);
        }
    }

    /// Takes a layer's gradient from its output, `source`, to its input and to its weights.
    fn apply(
        &self,
        link: &Link,
        source: &[f32],
        target: Option<&mut [f32]>,
        partner: Option<(&[f32], &mut Sum)>,
    ) {
        let pass =
            |source: &[f32], target: Option<&mut [f32]>, partner: Option<(&[f32], &mut Sum)>| {
                if target.is_some() || partner.is_some() {
                    link.scheme.apply(Pass {
                        source,
                        target: target.map(|target| (target, Finish::Store)),
                        partner,
                        has_spare_threads: self.threads_per_group > 2,
                    });
                }
            };
        let Some(target) = target else {
            return pass(source, None, partner);
        };
        if self.threads_per_group < 2 {
            return pass(source, Some(target), partner);
        }
        let [input, output] = link.sizes;
        let images = (target.len() / input).div_ceil(self.threads_per_group / 2);
        let pieces =
            (source.par_chunks(images * output)).zip(target.par_chunks_mut(images * input));
        rayon::join(
            || pieces.for_each(|(source, target)| pass(source, Some(target), None)),
            || pass(source, None, partner),
        );
    }

    /// Adds the groups' gradients in order, and lays them out as the weights are.
    fn total(&self, partials: &[&[f32]]) -> Buffer {
        let (isa, len) = (self.links[0].layer.isa, partials[0].len());
        let mut sum = Buffer::scratch(len);
        let chunks = sum.par_chunks_mut(CHUNK / 2).enumerate();
        chunks.for_each(|(chunk, sum)| {
            sum.fill(0.0);
            for partial in partials {
                add_rows(isa, &partial[chunk * CHUNK / 2..][..sum.len()], sum);
            }
        });
        let mut weights = Buffer::scratch(len);
        for Link {
            shape,
            weights: own,
            ..
        } in &self.links
        {
            let sum = matrix(&sum[own.clone()], shape.patch());
            transpose(isa, sum, &mut weights[own.clone()], shape.small_channels);
        }
        weights
    }
}
