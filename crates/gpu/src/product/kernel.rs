//! The kernel of the product. A workgroup loads a tile of each operand into shared memory, and
//! fetches the next tiles into registers while it multiplies. Values move four at a time.
#![allow(unsafe_code)]

use cubecl::prelude::*;

use super::tile::Tile;
use super::view::{OUTSIDE, View, locate};
use crate::buffer::Buffer;
use crate::grid::{self, group, run, thread};

type Four = Vector<f32, Const<4>>;

/// `C = A·B` for each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Product {
    pub a: View,
    pub b: View,
    pub c: View,
    /// Whether the product takes the transpose of `a`, and whether that of `b`.
    pub transposes_a: bool,
    pub transposes_b: bool,
    /// The terms are summed in this many parts, and the result is `[runs, parts, c.len]`.
    pub parts: usize,
}

/// What is done to each entry as it is stored. The slope is that of a leaky ReLU below zero.
#[derive(Clone, Copy)]
pub(crate) enum Finish<'a> {
    Store,
    /// Adds the bias of its channel, and applies the activation.
    Activate {
        bias: &'a Buffer,
        slope: f32,
    },
    /// Multiplies by the activation's slope at these outputs of it.
    Mask {
        outputs: &'a Buffer,
        slope: f32,
    },
}

/// All that is compiled into a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Shader {
    product: Product,
    tile: Tile,
    a: Stage,
    b: Stage,
    /// The tiles along the depth of one part.
    steps: usize,
    activates: bool,
    masks: bool,
}

/// An operand's tile in shared memory, counted in vectors of four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stage {
    view: View,
    /// Whether the view's columns run along the depth of the product. Otherwise its rows do.
    has_depth_across: bool,
    rows: usize,
    columns: usize,
    stride: usize,
    start: usize,
    /// The vectors that each thread loads.
    loads: usize,
}

impl Stage {
    fn new(view: View, has_depth_across: bool, side: usize, tile: Tile, start: usize) -> Self {
        let (rows, columns) = match has_depth_across {
            true => (side, tile.depth / 4),
            false => (tile.depth, side / 4),
        };
        Self {
            view,
            has_depth_across,
            rows,
            columns,
            // With one spare vector, threads that read different rows meet different memory banks.
            stride: columns + usize::from(has_depth_across),
            start,
            loads: (rows * columns).div_ceil(tile.threads()),
        }
    }

    fn end(self) -> usize {
        self.start + self.rows * self.stride
    }
}

impl Product {
    /// Writes the product to `c`.
    pub fn launch(self, [a, b, c]: [&Buffer; 3], finish: Finish, runs: usize) {
        let sides = |view: View, is_transposed| match is_transposed {
            true => [view.columns, view.rows],
            false => [view.rows, view.columns],
        };
        let ([rows, depth], [b_depth, columns]) = (
            sides(self.a, self.transposes_a),
            sides(self.b, self.transposes_b),
        );
        assert_eq!(
            [rows, columns, depth],
            [self.c.rows, self.c.columns, b_depth],
            "{self:?}"
        );
        let (extra, extra_len, slope) = match finish {
            Finish::Store => (c, self.parts * self.c.len, 1.0),
            Finish::Activate { bias, slope } => (bias, self.c.channels, slope),
            Finish::Mask { outputs, slope } => (outputs, self.parts * self.c.len, slope),
        };
        let lengths = [self.a.len, self.b.len, self.parts * self.c.len, extra_len];
        assert_eq!(
            [a, b, c, extra].map(|buffer| buffer.share(runs)),
            lengths,
            "{self:?}"
        );

        let span = depth.div_ceil(self.parts);
        let tile = Tile::choose([rows, columns, span], self.parts);
        let a_stage = Stage::new(self.a, !self.transposes_a, tile.rows, tile, 0);
        let shader = Shader {
            product: self,
            tile,
            a: a_stage,
            b: Stage::new(self.b, self.transposes_b, tile.columns, tile, a_stage.end()),
            steps: span.div_ceil(tile.depth),
            activates: matches!(finish, Finish::Activate { .. }),
            masks: matches!(finish, Finish::Mask { .. }),
        };
        // SAFETY: `locate` gives only indices below a view's length, and the lengths of the buffers
        // were checked above. The loops have constant bounds.
        unsafe {
            multiply::launch_unchecked(
                a.client(),
                grid::groups(tile.groups(rows, columns) * self.parts, runs),
                grid::threads(tile.threads()),
                self.a.vector_size(),
                self.b.vector_size(),
                self.c.vector_size(),
                a.arg(),
                b.arg(),
                extra.arg(),
                c.arg(),
                slope,
                shader,
            );
        }
    }
}

#[cube(launch_unchecked)]
fn multiply<SizeA: Size, SizeB: Size, SizeC: Size>(
    a: &[Vector<f32, SizeA>],
    b: &[Vector<f32, SizeB>],
    extra: &[Vector<f32, SizeC>],
    c: &mut [Vector<f32, SizeC>],
    slope: f32,
    #[comptime] shader: Shader,
) {
    let tile = shader.tile;
    let threads = comptime!(tile.threads());
    let across = comptime!(tile.columns / 4);
    let down = comptime!(tile.rows / tile.thread_rows);
    let column_tiles = comptime!(shader.product.c.columns.div_ceil(tile.columns));
    let row_tiles = comptime!(shader.product.c.rows.div_ceil(tile.rows));
    let first_column = group() % column_tiles * tile.columns;
    let first_row = group() / column_tiles % row_tiles * tile.rows;
    let part = group() / comptime!(column_tiles * row_tiles);
    if part >= shader.product.parts {
        terminate!();
    }
    let x = thread() % across;
    let y = thread() / across % down;
    let slice = thread() / comptime!(across * down);

    let mut shared =
        Shared::<[Four]>::new_slice(comptime!(shader.b.end().max(threads * tile.thread_rows)));
    let mut next_a = Array::<Four>::new(shader.a.loads);
    let mut next_b = Array::<Four>::new(shader.b.loads);
    let mut sums = Array::<Four>::new(tile.thread_rows);
    #[unroll]
    for i in 0..tile.thread_rows {
        sums[i] = Four::new(0.0f32);
    }
    for step in 0..comptime!(shader.steps + 1) {
        if step > 0 {
            stash(&next_a, &mut shared, shader.a, threads, false);
            stash(
                &next_b,
                &mut shared,
                shader.b,
                threads,
                shader.b.has_depth_across,
            );
            sync_cube();
        }
        if step < shader.steps {
            let depth = (part * shader.steps + step) * tile.depth;
            fetch(a, &mut next_a, first_row, depth, shader.a, threads);
            fetch(b, &mut next_b, first_column, depth, shader.b, threads);
        }
        if step > 0 {
            for turn in 0..comptime!(tile.depth / 4 / tile.slices) {
                accumulate(&shared, &mut sums, x, y, slice + turn * tile.slices, shader);
            }
            sync_cube();
        }
    }

    if comptime!(tile.slices > 1) {
        #[unroll]
        for i in 0..tile.thread_rows {
            shared[i * threads + thread()] = sums[i];
        }
        sync_cube();
        if slice > 0 {
            terminate!();
        }
        for other in 1..tile.slices {
            #[unroll]
            for i in 0..tile.thread_rows {
                sums[i] += shared[i * threads + other * comptime!(across * down) + thread()];
            }
        }
    }
    #[unroll]
    for i in 0..tile.thread_rows {
        let row = if shader.a.has_depth_across {
            y + i * down
        } else {
            (y + i / 4 * down) * 4 + i % 4
        };
        store(
            c,
            extra,
            sums[i],
            first_row + row,
            first_column + 4 * x,
            part,
            slope,
            shader,
        );
    }
}

/// Loads this thread's share of the tile that starts at `side` and `depth`.
#[cube]
fn fetch<N: Size>(
    source: &[Vector<f32, N>],
    next: &mut Array<Four>,
    side: usize,
    depth: usize,
    #[comptime] stage: Stage,
    #[comptime] threads: usize,
) {
    let size = comptime!(stage.view.vector_size());
    let first_row = if stage.has_depth_across { side } else { depth };
    let first_column = if stage.has_depth_across { depth } else { side };
    #[unroll]
    for load in 0..stage.loads {
        let place = thread() + load * threads;
        let mut four = Four::new(0.0f32);
        #[unroll]
        for piece in 0..comptime!(4 / size) {
            let column = first_column + place % stage.columns * 4 + piece;
            let at = locate(first_row + place / stage.columns, column, stage.view);
            if at != OUTSIDE && place < comptime!(stage.rows * stage.columns) {
                let values = source[(run() * stage.view.len + at) / size];
                #[unroll]
                for lane in 0..size {
                    four.insert(piece + lane, values.extract(lane));
                }
            }
        }
        next[load] = four;
    }
}

/// Moves what [`fetch`] loaded into shared memory. If it `interleaves`, the rows that neighbouring
/// threads will read are put next to each other.
#[cube]
fn stash(
    next: &Array<Four>,
    shared: &mut Shared<[Four]>,
    #[comptime] stage: Stage,
    #[comptime] threads: usize,
    #[comptime] interleaves: bool,
) {
    #[unroll]
    for load in 0..stage.loads {
        let place = thread() + load * threads;
        let row = place / stage.columns;
        if row < stage.rows {
            let stored = if interleaves {
                row % 4 * comptime!(stage.rows / 4) + row / 4
            } else {
                row
            };
            shared[stage.start + stored * stage.stride + place % stage.columns] = next[load];
        }
    }
}

/// Adds the terms `4q` to `4q + 3` of the tiles to this thread's sums.
#[cube]
fn accumulate(
    shared: &Shared<[Four]>,
    sums: &mut Array<Four>,
    x: usize,
    y: usize,
    q: usize,
    #[comptime] shader: Shader,
) {
    let tile = shader.tile;
    let down = comptime!(tile.rows / tile.thread_rows);
    // This thread's four columns of B, for each of the four terms.
    let mut b = Array::<Four>::new(4usize);
    if shader.b.has_depth_across {
        #[unroll]
        for term in 0..4usize {
            b[term] = Four::new(0.0f32);
        }
        #[unroll]
        for column in 0..4usize {
            let terms = shared
                [shader.b.start + (x + column * comptime!(tile.columns / 4)) * shader.b.stride + q];
            #[unroll]
            for term in 0..4usize {
                let mut four = b[term];
                four.insert(column, terms.extract(term));
                b[term] = four;
            }
        }
    } else {
        #[unroll]
        for term in 0..4usize {
            b[term] = shared[shader.b.start + (q * 4 + term) * shader.b.stride + x];
        }
    }
    if shader.a.has_depth_across {
        #[unroll]
        for i in 0..tile.thread_rows {
            let terms = shared[(y + i * down) * shader.a.stride + q];
            #[unroll]
            for term in 0..4usize {
                sums[i] = fma(Four::new(terms.extract(term)), b[term], sums[i]);
            }
        }
    } else {
        #[unroll]
        for term in 0..4usize {
            #[unroll]
            for block in 0..comptime!(tile.thread_rows / 4) {
                let rows = shared[(q * 4 + term) * shader.a.stride + y + block * down];
                #[unroll]
                for i in 0..4usize {
                    sums[block * 4 + i] =
                        fma(Four::new(rows.extract(i)), b[term], sums[block * 4 + i]);
                }
            }
        }
    }
}

/// Finishes and stores the four entries of a row from `column` on.
#[cube]
fn store<N: Size>(
    c: &mut [Vector<f32, N>],
    extra: &[Vector<f32, N>],
    four: Four,
    row: usize,
    column: usize,
    part: usize,
    slope: f32,
    #[comptime] shader: Shader,
) {
    let view = shader.product.c;
    let size = comptime!(view.vector_size());
    let zero = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for piece in 0..comptime!(4 / size) {
        let at = locate(row, column + piece, view);
        if at != OUTSIDE {
            let place = ((run() * shader.product.parts + part) * view.len + at) / size;
            let mut values = zero;
            #[unroll]
            for lane in 0..size {
                values.insert(lane, four.extract(piece + lane));
            }
            if shader.activates {
                values += extra[(run() * view.channels + at % view.channels) / size];
                values = select_many(
                    values.greater_than(&zero),
                    values,
                    values * Vector::new(slope),
                );
            }
            if shader.masks {
                values = select_many(
                    extra[place].greater_than(&zero),
                    values,
                    values * Vector::new(slope),
                );
            }
            c[place] = values;
        }
    }
}
