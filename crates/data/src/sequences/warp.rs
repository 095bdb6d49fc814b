//! Enlarges, turns and recolours an image, as Song et al. (2023) do with MNIST.

use crate::ImageShape;

pub(super) const NAMES: [&str; 3] = ["scale", "rotation", "hue"];
pub(super) const HUE: usize = 2;

/// The steps of each of [`NAMES`]: a tenth of the size, 10° anticlockwise, and 20° of hue.
#[derive(Clone, Copy, Default)]
pub(super) struct Warp(pub [f32; 3]);

impl Warp {
    pub fn apply(self, shape: ImageShape, image: &mut [f32]) {
        let [scale, rotation, hue] = self.0;
        if scale != 0.0 || rotation != 0.0 {
            let (zoom, angle) = (1.0 + 0.1 * scale, (10.0 * rotation).to_radians());
            match shape.channels {
                1 => resample::<1>(shape, zoom, angle, image.as_chunks_mut().0),
                2 => resample::<2>(shape, zoom, angle, image.as_chunks_mut().0),
                3 => resample::<3>(shape, zoom, angle, image.as_chunks_mut().0),
                _ => resample::<4>(shape, zoom, angle, image.as_chunks_mut().0),
            }
        }
        if hue != 0.0 {
            let pixels = image.as_chunks_mut().0.iter_mut();
            pixels.for_each(|pixel| turn_hue(pixel, hue / 3.0));
        }
    }
}

/// Bilinear, about the pixel `(W/2, H/2)`, with black beyond the edges.
fn resample<const C: usize>(shape: ImageShape, zoom: f32, angle: f32, image: &mut [[f32; C]]) {
    let ImageShape { height, width, .. } = shape;
    // A black border saves a bounds test for each of the four neighbours.
    let stride = width + 2;
    let mut padded = vec![[0.0; C]; (height + 2) * stride];
    for (from, to) in image.chunks(width).zip(padded[stride..].chunks_mut(stride)) {
        to[1..=width].copy_from_slice(from);
    }
    let [across, down] = [width, height].map(|side| side as f32 / 2.0);
    let (sin, cos) = (angle.sin() / zoom, angle.cos() / zoom);
    for (y, row) in image.chunks_mut(width).enumerate() {
        for (x, pixel) in row.iter_mut().enumerate() {
            let (dx, dy) = (x as f32 - across, y as f32 - down);
            let u = 1.0 + across + cos * dx - sin * dy;
            let v = 1.0 + down + sin * dx + cos * dy;
            let (left, top) = (u as usize, v as usize);
            if u < 0.0 || v < 0.0 || left > width || top > height {
                *pixel = [0.0; C];
                continue;
            }
            let (a, b, at) = (u - left as f32, v - top as f32, top * stride + left);
            let [p, q, r, s] = [at, at + 1, at + stride, at + stride + 1].map(|at| padded[at]);
            let mix = |from: f32, to: f32, share: f32| from + share * (to - from);
            *pixel = std::array::from_fn(|c| mix(mix(p[c], q[c], a), mix(r[c], s[c], a), b));
        }
    }
}

/// Rotates the hue by `sextants` sixths of a circle, and keeps saturation and value.
fn turn_hue(pixel: &mut [f32; 3], sextants: f32) {
    let [r, g, b] = *pixel;
    let (high, low) = (r.max(g).max(b), r.min(g).min(b));
    let chroma = high - low;
    if chroma == 0.0 {
        return;
    }
    let hue = match high {
        _ if high == r => (g - b) / chroma,
        _ if high == g => 2.0 + (b - r) / chroma,
        _ => 4.0 + (r - g) / chroma,
    };
    let h = (hue + sextants).rem_euclid(6.0);
    let shares = [
        (h - 3.0).abs() - 1.0,
        2.0 - (h - 2.0).abs(),
        2.0 - (h - 4.0).abs(),
    ];
    *pixel = shares.map(|share| low + chroma * share.clamp(0.0, 1.0));
}
