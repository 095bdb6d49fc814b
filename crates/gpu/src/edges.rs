//! The edges of channels-last images, and moving them in and out of the images' last channel.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, index, run};

/// [`unbraid_kernels::Edges`] on a card.
#[derive(Clone, Copy, Debug)]
pub struct Edges {
    /// The height, the width and the number of channels, without the edges.
    pub shape: [usize; 3],
}

impl Edges {
    /// The strength of the edge at each pixel, above each run's own floor.
    pub fn strength(self, images: &Buffer, floors: &Buffer) -> Buffer {
        let ([height, width, channels], runs) = (self.shape, floors.len());
        let pixels = images.share(runs) / channels;
        let found = images.sibling(runs * pixels);
        strength::launch(
            images.client(),
            grid::values(pixels, runs),
            grid::threads(THREADS),
            images.arg(),
            floors.arg(),
            found.arg(),
            unbraid_kernels::Edges::GAIN,
            pixels,
            height,
            width,
            channels,
        );
        found
    }

    /// The `images` with one more channel, which holds `scale` times the `edges`.
    pub fn join(self, images: &Buffer, edges: &Buffer, scale: f32) -> Buffer {
        let channels = self.shape[2];
        assert_eq!(images.len(), edges.len() * channels);
        let joined = images.sibling(images.len() + edges.len());
        join::launch(
            images.client(),
            grid::values(joined.len(), 1),
            grid::threads(THREADS),
            images.arg(),
            edges.arg(),
            joined.arg(),
            scale,
            joined.len(),
            channels,
        );
        joined
    }

    /// The images and the edges that [`Self::join`] would make `joined` from.
    pub fn split(self, joined: &Buffer) -> [Buffer; 2] {
        let channels = self.shape[2];
        let pixels = joined.len() / (channels + 1);
        let [images, edges] = [pixels * channels, pixels].map(|len| joined.sibling(len));
        split::launch(
            joined.client(),
            grid::values(joined.len(), 1),
            grid::threads(THREADS),
            joined.arg(),
            images.arg(),
            edges.arg(),
            joined.len(),
            channels,
        );
        [images, edges]
    }
}

#[cube(launch)]
fn strength(
    images: &[f32],
    floors: &[f32],
    found: &mut [f32],
    gain: f32,
    pixels: usize,
    #[comptime] height: usize,
    #[comptime] width: usize,
    #[comptime] channels: usize,
) {
    if index() < pixels {
        let at = run() * pixels + index();
        let y = at / width % height;
        let x = at % width;
        let above = at - usize::cast_from(y > 0) * width;
        let below = at + usize::cast_from(y + 1 < height) * width;
        let left = at - usize::cast_from(x > 0);
        let right = at + usize::cast_from(x + 1 < width);
        let mut squares = 0.0f32;
        for c in 0..channels {
            let vertical = images[below * channels + c] - images[above * channels + c];
            let horizontal = images[right * channels + c] - images[left * channels + c];
            squares += vertical * vertical + horizontal * horizontal;
        }
        // Some drivers compute tanh through `e^2x`, which overflows.
        found[at] = f32::tanh(f32::min(
            gain * f32::max(f32::sqrt(squares) - floors[run()], 0.0),
            15.0,
        ));
    }
}

#[cube(launch)]
fn join(
    images: &[f32],
    edges: &[f32],
    joined: &mut [f32],
    scale: f32,
    len: usize,
    #[comptime] channels: usize,
) {
    let at = index();
    let pixel = at / comptime!(channels + 1);
    if at < len {
        if at % comptime!(channels + 1) == channels {
            joined[at] = scale * edges[pixel];
        } else {
            joined[at] = images[at - pixel];
        }
    }
}

#[cube(launch)]
fn split(
    joined: &[f32],
    images: &mut [f32],
    edges: &mut [f32],
    len: usize,
    #[comptime] channels: usize,
) {
    let at = index();
    let pixel = at / comptime!(channels + 1);
    if at < len {
        if at % comptime!(channels + 1) == channels {
            edges[pixel] = joined[at];
        } else {
            images[at - pixel] = joined[at];
        }
    }
}
