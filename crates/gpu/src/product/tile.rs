//! The part of a product that one workgroup computes.

/// The number of workgroups that keeps a large card busy.
const BUSY: usize = 120;

/// A workgroup computes `rows × columns` entries, and loads `depth` terms of each at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// A thread computes this many rows of four columns.
    pub thread_rows: usize,
    /// This many threads share the terms of an entry, which keeps a card busy with a small product.
    pub slices: usize,
}

/// From the most efficient tile to the one that spreads the work most.
const WIDE: [Tile; 4] = [
    tile([128, 32, 16, 8, 1]),
    tile([64, 32, 32, 4, 2]),
    tile([32, 32, 64, 4, 4]),
    tile([16, 16, 128, 4, 16]),
];
/// Likewise, for a product with at most 16 columns.
const NARROW: [Tile; 3] = [
    tile([128, 16, 16, 4, 1]),
    tile([32, 16, 64, 4, 8]),
    tile([16, 16, 128, 4, 16]),
];

const fn tile([rows, columns, depth, thread_rows, slices]: [usize; 5]) -> Tile {
    Tile {
        rows,
        columns,
        depth,
        thread_rows,
        slices,
    }
}

impl Tile {
    /// The tile for `parts` products of these `[rows, columns, depth]`. The number of runs plays no
    /// part, since the tile decides the order of the sums.
    pub fn choose([rows, columns, depth]: [usize; 3], parts: usize) -> Self {
        let tiles: &[Self] = if columns <= 16 { &NARROW } else { &WIDE };
        let is_enough = |pair: &&[Self]| {
            let (tile, next) = (pair[0], pair[1]);
            // A tile without slices has half as many threads.
            let is_busy = tile.groups(rows, columns) * parts * tile.slices.min(2) >= 2 * BUSY;
            // A tile that is deeper than the product has idle slices.
            tile.rows <= rows.next_multiple_of(32) && (is_busy || next.depth >= 2 * depth)
        };
        (tiles.windows(2).find(is_enough)).map_or(tiles[tiles.len() - 1], |pair| pair[0])
    }

    pub fn groups(self, rows: usize, columns: usize) -> usize {
        rows.div_ceil(self.rows) * columns.div_ceil(self.columns)
    }

    pub fn threads(self) -> usize {
        self.rows / self.thread_rows * self.columns / 4 * self.slices
    }
}
