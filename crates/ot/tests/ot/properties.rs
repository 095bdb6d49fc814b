//! What must hold on any input.

use ndarray::{Array2, Axis};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use unbraid_ot::{
    Cloud, Cost, Gap, GapSolver, Geometry, GromovWasserstein, Pair, Problem, Relaxation, Sinkhorn,
    squared_distances, uniform,
};

use crate::{COSTS, apart, clouds, exact, mapped, normals};

fn tight(relaxation: Relaxation) -> Sinkhorn<'static> {
    Sinkhorn {
        relaxation,
        ..GromovWasserstein::uncapped(1e-11).sinkhorn
    }
}

fn problem<'a, T>(cost: &'a Array2<T>, weights: &'a [Vec<f64>; 2], epsilon: f64) -> Problem<'a, T> {
    Problem {
        cost: cost.view(),
        weights: [&weights[0], &weights[1]],
        epsilon,
        rho: None,
    }
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    /// A large offset sends the first sweeps through the log domain.
    #[test]
    fn a_plan_has_its_marginals_whatever_the_offset_and_the_relaxation(
        seed in 0..1000_u64, rows in 1..40_usize, columns in 1..40_usize, offset in -2000.0..2000.0,
    ) {
        let (cost, weights) = (normals(seed, rows, columns), [rows, columns].map(uniform));
        let plain = tight(Relaxation::Fixed(1.0)).solve(problem(&cost, &weights, 0.5), None).unwrap();
        for (found, wanted) in plain.plan.marginals().iter().flatten().zip(weights.iter().flatten()) {
            prop_assert!((found - wanted).abs() < 1e-12);
        }
        let shifted = &cost + offset;
        for relaxation in [Relaxation::Adaptive, Relaxation::Fixed(1.3)] {
            let other = tight(relaxation).solve(problem(&shifted, &weights, 0.5), None).unwrap();
            prop_assert!(apart(plain.plan.matrix(), other.plan.matrix()) < 1e-10);
        }
    }

    /// Either side is factored or not by its dimension, so the sizes reach all four products.
    #[test]
    fn factored_costs_give_the_plan_of_dense_ones(
        seed in 0..1000_u64, from in 2..16_usize, to in 2..16_usize, cost in 0..4_usize,
    ) {
        let [x, y] = clouds::<f64>(&mapped(seed, 23, [from, to]), COSTS[cost]);
        let dense = [&x, &y].map(|cloud| Geometry::new(cloud.geometry().matrix().view()).unwrap());
        let size = |geometry: &Geometry<f64>| geometry.stat(COSTS[cost].stat());
        let (weights, epsilon) = (uniform(23), 0.5 * size(&dense[0]) * size(&dense[1]));
        let solver = GromovWasserstein { max_steps: 4, ..GromovWasserstein::default() };
        let [factored, whole] = [[x.geometry(), y.geometry()], dense.each_ref()].map(|geometries| {
            let plan = solver.solve(geometries, [&weights; 2], epsilon).unwrap().plan;
            (plan.energy(geometries), plan)
        });
        prop_assert!(apart(factored.1.matrix(), whole.1.matrix()) < 1e-12);
        prop_assert!((factored.0 - whole.0).abs() < 1e-10 * whole.0);
    }

    #[test]
    fn single_precision_agrees_with_double(seed in 0..1000_u64, rows in 8..70_usize, cost in 0..4_usize) {
        let points = mapped(seed, rows, [6, 9]);
        let ([x, y], [x32, y32]) = (clouds::<f64>(&points, COSTS[cost]), clouds::<f32>(&points, COSTS[cost]));
        let solver = GapSolver { epsilon0: 0.5, ..GapSolver::default() };
        let double = solver.solve(Pair::new(&x, &y).unwrap()).unwrap();
        let single = solver.solve(Pair::new(&x32, &y32).unwrap()).unwrap();
        prop_assert!((double.gmg - single.gmg).abs() < 1e-3 * double.gw_energy);
        let gradient = double.gradient_y();
        prop_assert!(apart(&gradient, &single.gradient_y()) < 0.01 * apart(&gradient, &(&gradient * 0.0)));
    }

    #[test]
    fn the_order_of_the_rows_does_not_matter(seed in 0..1000_u64, cost in 0..4_usize) {
        let points = mapped(seed, 20, [3, 4]);
        let reversed = Vec::from_iter((0..20).rev());
        let [first, second] = [points.clone(), points.map(|p| p.select(Axis(0), &reversed))].map(|points| {
            let [x, y] = clouds::<f64>(&points, COSTS[cost]);
            GapSolver { epsilon0: 1.0, ..GapSolver::default() }.solve(Pair::new(&x, &y).unwrap()).unwrap().gmg
        });
        prop_assert!((first - second).abs() < 1e-9 * first.abs());
    }
}

#[test]
fn the_gradient_is_that_of_the_entropic_gap_at_a_fixed_epsilon() {
    let [x, y] = mapped(3, 24, [3, 5]);
    let direction = normals(9, 24, 5);
    for cost in COSTS {
        let from = Cloud::new(x.view(), cost).unwrap();
        let to = Cloud::new(y.view(), cost).unwrap();
        let gap = exact(0.5).solve(Pair::new(&from, &to).unwrap()).unwrap();
        let at = |step: f64| {
            let moved = Cloud::new((&y + &direction * step).view(), cost).unwrap();
            let size = |cloud: &Cloud<f64>| cloud.geometry().stat(cost.stat());
            let solver = exact(0.5 * size(&to) / size(&moved));
            solver
                .solve(Pair::new(&from, &moved).unwrap())
                .unwrap()
                .gmg_entropic
        };
        let slope = (to.mixing(&gap.gradient_y()).dot(&y) * &direction).sum();
        let measured = (at(1e-4) - at(-1e-4)) / 2e-4;
        assert!(
            (measured / slope - 1.0).abs() < 1e-4,
            "{cost:?}: {measured}, {slope}"
        );
    }
}

#[test]
fn a_large_epsilon_gives_the_covariance_limit() {
    let [x, y] = clouds::<f64>(&mapped(1, 64, [10, 10]), Cost::Cosine);
    let [a, b] = [&x, &y].map(|cloud| cloud.geometry().matrix());
    let covariance = (a * b).mean().unwrap() - a.mean().unwrap() * b.mean().unwrap();
    let limit = Gap::covariance_limit(Pair::new(&x, &y).unwrap());
    assert!((limit.gmg + 2.0 * covariance).abs() < 1e-12);
    let blurred = exact(100.0).solve(Pair::new(&x, &y).unwrap()).unwrap();
    assert!((blurred.gmg - limit.gmg).abs() < 1e-6 && limit.gmg < -0.01);
    assert!((blurred.plan_entropy / 64_f64.ln() - 2.0).abs() < 1e-6);
}

#[test]
fn warm_starts_and_over_relaxation_save_sweeps() {
    let cost = squared_distances(normals(1, 30, 2).view(), normals(2, 30, 2).view()).unwrap();
    let weights = [30, 30].map(uniform);
    let solve = |relaxation, start| {
        let found = tight(relaxation).solve(problem(&cost, &weights, 0.1), start);
        found.unwrap()
    };
    let (plain, relaxed) = (
        solve(Relaxation::Fixed(1.0), None),
        solve(Relaxation::Adaptive, None),
    );
    assert!(
        4 * relaxed.sweeps < 3 * plain.sweeps,
        "{} {}",
        relaxed.sweeps,
        plain.sweeps
    );
    assert_eq!(
        solve(Relaxation::Adaptive, Some(&plain.potentials)).sweeps,
        10
    );
}

#[test]
fn the_robust_gap_ignores_an_outlier_on_one_side() {
    let mut points = mapped(5, 40, [2, 2]);
    points[0].row_mut(7).fill(15.0);
    let [x, y] = clouds::<f64>(&points, Cost::ScaledSqeuclidean);
    let solver = GapSolver {
        rho: Some(1.0),
        ..GapSolver::default()
    };
    let gap = solver.solve(Pair::new(&x, &y).unwrap()).unwrap();
    assert!(gap.pair.weights()[7] < 1e-6, "{:?}", gap.pair.weights());
    assert!(gap.dst < 0.1 * Pair::new(&x, &y).unwrap().distortion());
}

/// The points are rounded as a file of `f32` would hold them. One is blank, and one is tiny.
#[test]
fn wide_points_of_low_rank_give_the_gap_of_their_dense_costs() {
    let [z, y] = mapped(1, 160, [5, 3]);
    let mut x = (z.dot(&normals(3, 5, 70)) + 0.5).mapv(|x| f64::from(x as f32));
    x.row_mut(7).fill(0.0);
    x.row_mut(8).assign(&(1e-7 * &normals(4, 1, 70).row(0)));
    let noisy = &x + &(1e-3 * normals(5, 160, 70));
    for (x, cost) in [&x, &noisy]
        .into_iter()
        .flat_map(|x| COSTS.map(|cost| (x, cost)))
    {
        let factored = [x, &y].map(|points| Cloud::new(points.view(), cost).unwrap());
        let dense = [x, &y].map(|points| Cloud::from_gram(points.dot(&points.t()), cost).unwrap());
        let mut solver = exact(0.3);
        solver.gromov.max_steps = 5;
        let [factored, dense] =
            [&factored, &dense].map(|[x, y]| solver.solve(Pair::new(x, y).unwrap()).unwrap());
        assert!(apart(factored.plan.matrix(), dense.plan.matrix()) < 1e-11);
        assert!((factored.gmg - dense.gmg).abs() < 1e-9 * dense.gw_energy);
    }
}

#[test]
fn momentum_reaches_the_plan_of_plain_steps_sooner() {
    let mut steps = [0, 0];
    for (seed, epsilon0) in (0..4).flat_map(|seed| [(seed, 0.05), (seed, 0.08)]) {
        let [x, y] = clouds::<f64>(&mapped(seed, 120, [8, 10]), Cost::Cosine);
        let [plain, pushed] = [false, true].map(|is_fast| {
            let mut solver = exact(epsilon0);
            solver.gromov = GromovWasserstein::uncapped(1e-7);
            if is_fast {
                solver.gromov.plain_steps = 10;
                solver.gromov.sinkhorn.early_tolerance = 1e-9;
            }
            solver.solve(Pair::new(&x, &y).unwrap()).unwrap()
        });
        assert!(pushed.convergence.converged);
        assert!((plain.gmg - pushed.gmg).abs() < 1e-5, "seed {seed}");
        assert!(apart(plain.plan.matrix(), pushed.plan.matrix()) < 1e-6);
        steps = [
            steps[0] + plain.convergence.steps,
            steps[1] + pushed.convergence.steps,
        ];
    }
    assert!(2 * steps[1] < steps[0], "{steps:?}");
}
