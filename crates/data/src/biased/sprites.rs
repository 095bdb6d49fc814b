//! Squares and ellipses, in the left or the right half of the picture.

use rand::RngExt;

use super::{Bias, SampleSpec, Samples, Task, byte};
use crate::lookalike::{DSPRITES_FACTORS, Lookalike};

/// From the dSprites look-alike. No image is in both splits.
pub fn sprites(bias: &Bias) -> Task {
    let sprites = Lookalike::named("dsprites-lookalike").expect("it is built in");
    let grid = sprites.dataset(None);
    let shape = grid.form().image().expect("sprites are images");
    let [_, scales, turns, across, down] = DSPRITES_FACTORS.map(|(_, classes)| classes);
    let sample = |mut spec: SampleSpec| {
        let mut below = |count: usize| spec.rng.random_range(0..count as u64) as usize;
        let (scale, turn) = (below(scales), below(turns));
        let x = spec.group * across / 2 + below(across / 2);
        // By position, since several turns of a square are one image.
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
