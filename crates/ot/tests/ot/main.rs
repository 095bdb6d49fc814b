//! The solvers against reference libraries, their own invariants, and awkward input.

mod awkward;
mod golden;
mod properties;

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use unbraid_ot::{Cloud, Cost, GapSolver, GromovWasserstein, Real};

const COSTS: [Cost; 4] = [
    Cost::Cosine,
    Cost::ScaledSqeuclidean,
    Cost::Sqeuclidean,
    Cost::Inner,
];

fn normals(seed: u64, rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
}

/// Points, and their images under a smooth map that is no isometry.
fn mapped(seed: u64, rows: usize, [from, to]: [usize; 2]) -> [Array2<f64>; 2] {
    let x = normals(seed, rows, from);
    let y = (x.dot(&normals(seed + 1, from, to)) / (from as f64).sqrt()).mapv(f64::tanh);
    [x, y]
}

fn clouds<T: Real>(points: &[Array2<f64>; 2], cost: Cost) -> [Cloud<T>; 2] {
    let cloud = |points: &Array2<f64>| Cloud::new(points.mapv(T::of).view(), cost).unwrap();
    points.each_ref().map(cloud)
}

fn exact(epsilon0: f64) -> GapSolver<'static> {
    GapSolver {
        epsilon0,
        gromov: GromovWasserstein::uncapped(1e-11),
        ..GapSolver::default()
    }
}

/// The largest difference between two arrays.
fn apart<T: Real, U: Real>(left: &Array2<T>, right: &Array2<U>) -> f64 {
    assert_eq!(left.dim(), right.dim());
    let differences = left
        .iter()
        .zip(right)
        .map(|(l, r)| (l.wide() - r.wide()).abs());
    differences.max_by(f64::total_cmp).unwrap()
}
