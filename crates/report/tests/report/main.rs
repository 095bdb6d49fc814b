//! Makes each output from small records, and reads it back.

mod figures;
mod page;

use unbraid_report::{Latent, Picture, Traversal};

/// A colour that tells which picture it came from.
fn colour(latent: usize, base: usize, step: usize) -> [u8; 3] {
    [30 + 60 * (latent % 4), 50 + 120 * base, 10 * step].map(|value| value as u8)
}

fn flat([height, width, channels]: [usize; 3], colour: [u8; 3]) -> Picture {
    let last_values = (0..channels).rev().map(|back| colour[2 - back % 3]);
    Picture {
        height,
        width,
        channels,
        pixels: Vec::from_iter(last_values).repeat(height * width),
    }
}

/// Active latents with two base samples each, whose pictures are filled with their `colour`.
fn traversals(latents: usize, steps: usize, shape: [usize; 3]) -> Vec<Traversal> {
    let row = |index| {
        let film = |base| (0..steps).map(move |step| flat(shape, colour(index, base, step)));
        Traversal {
            latent: Latent {
                index,
                kl: Some(1.5),
                active: true,
                follows: None,
            },
            range: (-2.0, 2.0),
            frames: (0..2).map(|base| film(base).collect()).collect(),
        }
    };
    (0..latents).map(row).collect()
}

/// Each text between `start` and the next `end`.
fn between<'a>(page: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    let pieces = page.split(start).skip(1);
    pieces.map(|p| p.split_once(end).unwrap().0).collect()
}
