//! The edges of channels-last images, and moving them in and out of the images' last channel.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::math::tanh;
use crate::tasks::CHUNK;

/// Calls a function with the usual numbers of channels as constants, so that its loops vectorise.
macro_rules! specialised {
    ($isa:expr, $function:ident($channels:expr, $($argument:expr),*)) => {
        $isa.vectorize(
            #[inline(always)]
            || match $channels {
                1 => $function(1, $($argument),*),
                3 => $function(3, $($argument),*),
                channels => $function(channels, $($argument),*),
            },
        )
    };
}

/// Finds the edges in images of one shape.
#[derive(Clone, Copy, Debug)]
pub struct Edges {
    /// The height, the width and the number of channels, without the edges.
    pub shape: [usize; 3],
    /// The kernels to use.
    pub isa: Isa,
}

impl Edges {
    /// The steepness with which an edge's strength rises above the floor.
    pub const GAIN: f32 = 2.0;

    /// For each pixel, `√Σ (x[i+1,j] − x[i−1,j])² + (x[i,j+1] − x[i,j−1])²` over the channels. The
    /// pixels beyond the border repeat those on it.
    pub fn contrast(self, images: &[f32]) -> Buffer {
        self.map_contrast(images, |contrast| contrast)
    }

    /// For each pixel, `tanh(GAIN·max(contrast − floor, 0))`, which lies from 0 to 1.
    pub fn strength(self, images: &[f32], floor: f32) -> Buffer {
        self.map_contrast(
            images,
            #[inline(always)]
            move |contrast| {
                let above = contrast - floor;
                tanh(Self::GAIN * if above > 0.0 { above } else { 0.0 })
            },
        )
    }

    fn map_contrast(self, images: &[f32], f: impl Fn(f32) -> f32 + Copy + Sync) -> Buffer {
        let [height, width, channels] = self.shape;
        let mut found = Buffer::scratch(images.len() / channels);
        let pairs = (images.par_chunks_exact(height * width * channels))
            .zip(found.par_chunks_exact_mut(height * width))
            .with_min_len(CHUNK.div_ceil(height * width * channels));
        pairs.for_each(|(image, out)| {
            specialised!(self.isa, contrast(channels, width, image, out, f))
        });
        found
    }

    /// The `images` with one more channel, which holds `scale` times the `edges`.
    pub fn join(self, images: &[f32], edges: &[f32], scale: f32) -> Buffer {
        let channels = self.shape[2];
        assert_eq!(images.len(), edges.len() * channels);
        let mut joined = Buffer::scratch(images.len() + edges.len());
        let chunks = (
            images.par_chunks(CHUNK * channels),
            edges.par_chunks(CHUNK),
            joined.par_chunks_mut(CHUNK * (channels + 1)),
        );
        chunks.into_par_iter().for_each(|(images, edges, joined)| {
            specialised!(self.isa, join(channels, images, edges, scale, joined));
        });
        joined
    }

    /// The images and the edges that [`Self::join`] would make `joined` from.
    pub fn split(self, joined: &[f32]) -> [Buffer; 2] {
        let channels = self.shape[2];
        let pixels = joined.len() / (channels + 1);
        let [mut images, mut edges] = [pixels * channels, pixels].map(Buffer::scratch);
        let chunks = (
            joined.par_chunks(CHUNK * (channels + 1)),
            images.par_chunks_mut(CHUNK * channels),
            edges.par_chunks_mut(CHUNK),
        );
        chunks.into_par_iter().for_each(|(joined, images, edges)| {
            specialised!(self.isa, split(channels, joined, images, edges));
        });
        [images, edges]
    }
}

/// Writes `f` of the contrast of each pixel of one image.
#[inline(always)]
fn contrast(channels: usize, width: usize, image: &[f32], out: &mut [f32], f: impl Fn(f32) -> f32) {
    let (len, last) = (width * channels, out.len() / width - 1);
    let row = |y: usize| &image[y * len..][..len];
    let (mut padded, mut squares) = (vec![0.0; len + 2 * channels], vec![0.0; len]);
    for (y, out) in out.chunks_exact_mut(width).enumerate() {
        padded[..channels].copy_from_slice(&row(y)[..channels]);
        padded[channels..][..len].copy_from_slice(row(y));
        padded[channels + len..].copy_from_slice(&row(y)[len - channels..]);
        let vertical = row(y.saturating_sub(1)).iter().zip(row(last.min(y + 1)));
        let horizontal = padded.iter().zip(&padded[2 * channels..]);
        for (square, ((above, below), (left, right))) in
            squares.iter_mut().zip(vertical.zip(horizontal))
        {
            *square = (below - above) * (below - above) + (right - left) * (right - left);
        }
        for (out, squares) in out.iter_mut().zip(squares.chunks_exact(channels)) {
            *out = squares.iter().sum();
        }
    }
    for value in out {
        *value = f(value.sqrt());
    }
}

#[inline(always)]
fn join(channels: usize, images: &[f32], edges: &[f32], scale: f32, joined: &mut [f32]) {
    let parts = images.chunks_exact(channels).zip(edges);
    for (pixel, (colour, edge)) in joined.chunks_exact_mut(channels + 1).zip(parts) {
        pixel[..channels].copy_from_slice(colour);
        pixel[channels] = scale * edge;
    }
}

#[inline(always)]
fn split(channels: usize, joined: &[f32], images: &mut [f32], edges: &mut [f32]) {
    let parts = images.chunks_exact_mut(channels).zip(edges);
    for (pixel, (colour, edge)) in joined.chunks_exact(channels + 1).zip(parts) {
        colour.copy_from_slice(&pixel[..channels]);
        *edge = pixel[channels];
    }
}
