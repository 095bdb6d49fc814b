//! The search behind the Hausdorff factorised support (Roth et al., 2023).

use crate::isa::Isa;

/// The number of corners whose smallest distances are kept in registers at once.
const BLOCK: usize = 32;

/// The `[i, j, m]` of `max_ij min_m (x_i − x_m)² + (y_j − y_m)²`: the corner `(x_i, y_j)` that is
/// farthest from every point, and its nearest point.
pub fn farthest_corner(isa: Isa, x: &[f32], y: &[f32]) -> [usize; 3] {
    assert!(x.len() == y.len() && !x.is_empty());
    let square = |difference: f32| difference * difference;
    let (mut farthest, mut i_best, mut j_best) = (-1.0, 0, 0);
    let mut along_y = vec![[0.0; BLOCK]; x.len()];
    isa.vectorize(
        #[inline(always)]
        || {
            for (block, corners) in y.chunks(BLOCK).enumerate() {
                let mut full = [corners[0]; BLOCK];
                full[..corners.len()].copy_from_slice(corners);
                for (distances, &y_m) in along_y.iter_mut().zip(y) {
                    for lane in 0..BLOCK {
                        distances[lane] = square(full[lane] - y_m);
                    }
                }
                for (i, &x_i) in x.iter().enumerate() {
                    let mut least = [f32::INFINITY; BLOCK];
                    for (x, along_y) in x.chunks(BLOCK).zip(along_y.chunks(BLOCK)) {
                        // More points can only bring these corners nearer.
                        if least.iter().all(|&least| least <= farthest) {
                            break;
                        }
                        for (&x_m, down) in x.iter().zip(along_y) {
                            let across = square(x_i - x_m);
                            for lane in 0..BLOCK {
                                let distance = across + down[lane];
                                least[lane] = if least[lane] < distance {
                                    least[lane]
                                } else {
                                    distance
                                };
                            }
                        }
                    }
                    for (lane, &least) in least[..corners.len()].iter().enumerate() {
                        if least > farthest {
                            (farthest, i_best, j_best) = (least, i, block * BLOCK + lane);
                        }
                    }
                }
            }
        },
    );
    let distance = |&m: &usize| square(x[i_best] - x[m]) + square(y[j_best] - y[m]);
    let nearest = (0..x.len()).min_by(|m, n| distance(m).total_cmp(&distance(n)));
    [i_best, j_best, nearest.expect("not empty")]
}
