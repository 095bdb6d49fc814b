//! A biased task on sprites: the label is square or ellipse, and the attribute is left or right.

use rand::RngExt;

use super::{Bias, SampleSpec, Samples, Task, byte};
use crate::lookalike::{DSPRITES_FACTORS, Lookalike};

/// The task on images of the dSprites look-alike. No image is in both splits.
pub fn sprites(bias: &Bias) -> Task {
    let sprites = Lookalike::named("dsprites-lookalike").expect("it is built in");
    let grid = sprites.dataset(None);
    let shape = grid.form().image().expect("sprites are images");
    let [_, scales, turns, across, down] = DSPRITES_FACTORS.map(|(_, classes)| classes);
    let sample = |mut spec: SampleSpec| {
        let mut below = |count: usize| spec.rng.random_range(0..count as u64) as usize;
        let (scale, turn) = (below(scales), below(turns));
        let x = spec.group * across / 2 + below(across / 2);
        // The splits differ by position, since several rotations of a square give the same image.
        let y = 2 * below(down / 2) + (x + spec.split) % 2;
        let row = (((spec.class * scales + scale) * turns + turn) * across + x) * down + y;
        let mut pixels = vec![0.0; shape.values()];
        grid.write_sample(row, &mut pixels);
        pixels.into_iter().map(byte).collect()
    };
    let columns = [
        ("shape", ["square", "ellipse"]),
        ("side", ["left", "right"]),
    ];
    bias.task(columns, sample, |pixels| Samples::Images(shape, pixels))
}
