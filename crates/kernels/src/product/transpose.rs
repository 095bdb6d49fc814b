//! Transposition.

use ndarray::{ArrayView2, Axis};

use crate::isa::Isa;

const SIDE: usize = 8;

/// Writes each column of `from`, whose rows are contiguous, to the start of a row of `to`.
pub(crate) fn transpose(isa: Isa, from: ArrayView2<f32>, to: &mut [f32], width: usize) {
    let mut rows = from
        .axis_iter(Axis(0))
        .map(|row| row.to_slice().expect("a row"));
    for band in 0..from.nrows() / SIDE {
        let rows = std::array::from_fn(|_| rows.next().expect("counted"));
        let to = &mut to[band * SIDE..];
        for column in shuffle(isa, rows, to, width)..from.ncols() {
            to[column * width..][..SIDE].copy_from_slice(&rows.map(|row| row[column]));
        }
    }
    for (index, row) in (from.nrows() / SIDE * SIDE..).zip(rows) {
        for (column, &value) in row.iter().enumerate() {
            to[column * width + index] = value;
        }
    }
}

/// Transposes whole square blocks, and returns the number of columns that it covered.
#[cfg(target_arch = "x86_64")]
#[allow(clippy::needless_range_loop)]
fn shuffle(isa: Isa, rows: [&[f32]; SIDE], to: &mut [f32], width: usize) -> usize {
    let Some(simd) = isa.avx2() else { return 0 };
    let (avx, squares) = (simd.avx, rows[0].len() / SIDE);
    let rows = rows.map(|row| &row.as_chunks::<4>().0[..2 * squares]);
    simd.vectorize(
        #[inline(always)]
        || {
            // A register takes four columns of rows r and r + 4, so no shuffle crosses its middle.
            for quad in 0..2 * squares {
                let mut x = [avx._mm256_setzero_ps(); 4];
                for r in 0..4 {
                    let low = avx._mm256_castps128_ps256(pulp::cast(rows[r][quad]));
                    x[r] = avx._mm256_insertf128_ps::<1>(low, pulp::cast(rows[r + 4][quad]));
                }
                let a = avx._mm256_unpacklo_ps(x[0], x[1]);
                let b = avx._mm256_unpacklo_ps(x[2], x[3]);
                let c = avx._mm256_unpackhi_ps(x[0], x[1]);
                let d = avx._mm256_unpackhi_ps(x[2], x[3]);
                let columns = [
                    avx._mm256_shuffle_ps::<0x44>(a, b),
                    avx._mm256_shuffle_ps::<0xee>(a, b),
                    avx._mm256_shuffle_ps::<0x44>(c, d),
                    avx._mm256_shuffle_ps::<0xee>(c, d),
                ];
                for r in 0..4 {
                    let values: [f32; SIDE] = pulp::cast(columns[r]);
                    to[(4 * quad + r) * width..][..SIDE].copy_from_slice(&values);
                }
            }
        },
    );
    squares * SIDE
}

#[cfg(not(target_arch = "x86_64"))]
fn shuffle(_: Isa, _: [&[f32]; SIDE], _: &mut [f32], _: usize) -> usize {
    0
}
