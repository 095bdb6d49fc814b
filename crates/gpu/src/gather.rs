//! A whole data set in a card's memory, from which a step gathers its batch.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::card::Card;
use crate::failure::Failure;
use crate::grid::{self, THREADS, index};
use crate::segments::{buffers, most_buffers, value};

/// Shaders read whole words, so smaller values share one.
const WORD: usize = 32;

/// Samples whose values each take `bits` bits. With 32 a value is a float. With fewer it is an
/// integer `k`, which stands for `k / (2^bits − 1)`. Each sample starts a new word.
pub struct Samples {
    /// No buffer may be larger than the card's largest array, so the samples lie in several.
    pieces: Vec<Buffer>,
    rows_per_piece: usize,
    /// The value of each integer. A shader's division would round differently from the host's.
    levels: Buffer,
    size: usize,
    bits: usize,
}

impl Samples {
    /// The number of words that a sample of `size` values takes.
    pub fn words(size: usize, bits: usize) -> usize {
        (size * bits).div_ceil(WORD)
    }

    /// Room for `rows` rows of `size` values, unless the card cannot address that many.
    pub fn new(card: &Card, rows: usize, size: usize, bits: usize) -> Option<Self> {
        const MOST_BYTES: u64 = 1 << 30;
        let words = Self::words(size, bits);
        // Pieces are filled through views, which must be aligned.
        let fitting = (card.largest_array.min(MOST_BYTES) / 4) as usize / words;
        let rows_per_piece = fitting / Buffer::ALIGNMENT * Buffer::ALIGNMENT;
        let most = (1_usize << bits.min(8)) - 1;
        let levels = card.upload((0..=most).map(|level| level as f32 / most as f32).collect());
        (rows <= rows_per_piece * most_buffers(&levels, 3)).then(|| Self {
            pieces: (0..rows)
                .step_by(rows_per_piece)
                .map(|first| card.empty(rows_per_piece.min(rows - first) * words))
                .collect(),
            rows_per_piece,
            levels,
            size,
            bits,
        })
    }

    /// Stores whole samples from the row `first` on, which is a multiple of [`Buffer::ALIGNMENT`].
    pub fn write(&self, mut first: usize, mut words: &[u32]) -> Result<(), Failure> {
        let width = Self::words(self.size, self.bits);
        while !words.is_empty() {
            let row = first % self.rows_per_piece;
            let (now, later) = words.split_at(words.len().min((self.rows_per_piece - row) * width));
            let piece = &self.pieces[first / self.rows_per_piece];
            piece
                .view(row * width, now.len())
                .write(bytemuck::cast_slice(now).to_vec());
            (first, words) = (first + now.len() / width, later);
        }
        // The driver keeps its own copy of what was written until the host waits for the card.
        self.levels.read().map(drop)
    }

    /// The samples at `rows`, whose values are the bits of `u32` indices.
    pub fn gather(&self, rows: &Buffer) -> Buffer {
        let batch = rows.sibling(rows.len() * self.size);
        gather::launch(
            rows.client(),
            grid::values(batch.len(), 1),
            grid::threads(THREADS),
            buffers(&self.pieces),
            self.levels.arg(),
            rows.arg(),
            batch.arg(),
            batch.len(),
            self.rows_per_piece,
            self.size,
            self.bits,
        );
        batch
    }
}

#[cube(launch)]
fn gather(
    pieces: &Sequence<Box<[u32]>>,
    levels: &[f32],
    rows: &[u32],
    batch: &mut [f32],
    len: usize,
    #[comptime] rows_per_piece: usize,
    #[comptime] size: usize,
    #[comptime] bits: usize,
) {
    let at = index();
    if at < len {
        let row = rows[at / size] as usize;
        let column = at % size;
        let per_word = comptime!(WORD / bits);
        let start = row % rows_per_piece * comptime!(Samples::words(size, bits));
        let word = value::<u32>(pieces, row / rows_per_piece, start + column / per_word);
        if comptime!(bits == WORD) {
            batch[at] = f32::reinterpret(word);
        } else {
            let level =
                (word >> ((column % per_word * bits) as u32)) & comptime!((1u32 << bits) - 1);
            batch[at] = levels[level as usize];
        }
    }
}
