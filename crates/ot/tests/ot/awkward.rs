//! Degenerate input, and the failures that other solvers have had reported against them.

use ndarray::{Array2, array};
use unbraid_ot::{
    Cloud, Cost, Error, GapSolver, Geometry, GromovWasserstein, Pair, Problem, Real, Sinkhorn,
    squared_distances, uniform,
};

use crate::{COSTS, apart, clouds, exact, mapped, normals};

fn with_epsilon0(epsilon0: f64) -> GapSolver<'static> {
    GapSolver {
        epsilon0,
        ..GapSolver::default()
    }
}

/// POT #406: the energy came out negative once Sinkhorn had failed.
#[test]
fn an_unfinished_solve_still_gives_a_plan_and_its_true_energy() {
    let [x, y] = clouds::<f64>(&mapped(2, 12, [3, 3]), Cost::Sqeuclidean);
    let mut solver = with_epsilon0(1e-4);
    solver.gromov.sinkhorn.max_sweeps = 3;
    let gap = solver.solve(Pair::new(&x, &y).unwrap()).unwrap();
    assert!(!gap.convergence.converged);
    for mass in gap.plan.marginals().iter().flatten() {
        assert!((mass - 1.0 / 12.0).abs() < 1e-12);
    }
    let (a, b, p) = (
        x.geometry().matrix(),
        y.geometry().matrix(),
        gap.plan.matrix(),
    );
    let mut energy = 0.0;
    for ((i, j), p_ij) in p.indexed_iter() {
        for ((k, l), p_kl) in p.indexed_iter() {
            energy += (a[(i, k)] - b[(j, l)]).powi(2) * p_ij * p_kl;
        }
    }
    assert!((gap.gw_energy / energy - 1.0).abs() < 1e-10);
    assert!((gap.gmg - (gap.dst - energy)).abs() < 1e-9);
}

/// POT #723 and ott-jax #127: the kernel underflowed.
#[test]
fn a_small_epsilon_gives_no_nan() {
    fn check<T: Real>(epsilon0: f64) -> f64 {
        let [x, y] = clouds::<T>(&mapped(4, 16, [3, 4]), Cost::ScaledSqeuclidean);
        let gap = with_epsilon0(epsilon0)
            .solve(Pair::new(&x, &y).unwrap())
            .unwrap();
        assert!((gap.plan.mass() - 1.0).abs() < 1e-3, "{epsilon0}");
        assert!(gap.gradient_y().iter().all(|g| g.is_finite()));
        gap.gmg
    }
    for epsilon0 in [0.02, 1e-3, 1e-6] {
        let (single, double) = (check::<f32>(epsilon0), check::<f64>(epsilon0));
        assert!(
            (single - double).abs() < 0.01,
            "{epsilon0}: {single}, {double}"
        );
    }
    let cost = array![[100.0_f32, 101.0], [101.0, 100.0]];
    let problem = Problem {
        cost: cost.view(),
        weights: [&[0.5, 0.5]; 2],
        epsilon: 0.01,
        rho: None,
    };
    let plan = Sinkhorn::default().solve(problem, None).unwrap().plan;
    assert!(apart(plan.matrix(), &array![[0.5, 0.0], [0.0, 0.5]]) < 1e-3);
}

#[test]
fn an_epsilon_beyond_the_precision_is_refused() {
    let [x, y] = clouds::<f64>(&mapped(4, 16, [3, 4]), Cost::Cosine);
    let solve = |epsilon0| with_epsilon0(epsilon0).solve(Pair::new(&x, &y).unwrap());
    for epsilon0 in [1e-20, 1e-300, 1e-320] {
        assert!(
            matches!(solve(epsilon0), Err(Error::TinyEpsilon { .. })),
            "{epsilon0}"
        );
    }
    for epsilon0 in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(
            matches!(solve(epsilon0), Err(Error::Setting { .. })),
            "{epsilon0}"
        );
    }
}

/// POT #82: a relative test on a cost near zero never passed.
#[test]
fn identical_clouds_converge() {
    let x = Cloud::new(normals(6, 10, 3).view(), Cost::ScaledSqeuclidean).unwrap();
    let gap = with_epsilon0(0.02)
        .solve(Pair::new(&x, &x).unwrap())
        .unwrap();
    assert!(gap.convergence.converged, "{:?}", gap.convergence);
    assert!(gap.dst == 0.0 && gap.gw_energy < 0.01, "{}", gap.gw_energy);
}

/// POT #469: NaN costs crashed a solver.
#[test]
fn flawed_problems_are_refused_with_the_flaw() {
    let message = |error: Error| error.to_string();
    let cloud = |points: Array2<f64>| Cloud::new(points.view(), Cost::Sqeuclidean);
    let refused = |points| message(cloud(points).unwrap_err());
    assert!(refused(array![[0.0, 1.0], [f64::NAN, 2.0]]).contains("NaN in row 1, column 0"));
    assert!(refused(array![[0.0, f64::INFINITY]]).contains("inf in row 0, column 1"));
    assert!(refused(Array2::zeros((0, 3))).contains("(0, 3)"));
    assert!(refused(Array2::zeros((3, 0))).contains("(3, 0)"));
    assert!(refused(array![[1e200], [0.0]]).contains("scale them"));
    assert!(refused(array![[1e-200], [0.0]]).contains("scale them"));

    let (three, four) = (
        cloud(normals(1, 3, 2)).unwrap(),
        cloud(normals(1, 4, 2)).unwrap(),
    );
    assert!(message(Pair::new(&three, &four).unwrap_err()).contains("3 points but 4 images"));
    let lopsided = Geometry::new(array![[0.0, 1.0], [2.0, 0.0]].view());
    assert!(message(lopsided.unwrap_err()).contains("from point 0 to point 1 differs"));

    let solve = |cost: Array2<f64>, a: &[f64]| {
        let problem = Problem {
            cost: cost.view(),
            weights: [a, &[0.5, 0.5]],
            epsilon: 1.0,
            rho: None,
        };
        message(Sinkhorn::default().solve(problem, None).unwrap_err())
    };
    let zeros = || Array2::zeros((2, 2));
    assert!(solve(zeros() / 0.0, &[0.5, 0.5]).contains("must be finite"));
    assert!(solve(zeros(), &[1.0, 1.0]).contains("sum to 2 and 1"));
    assert!(solve(zeros(), &[1.5, -0.5]).contains("not negative"));
    assert!(solve(zeros(), &[1.0]).contains("1 weights but 2 points"));
}

#[test]
fn only_unscaled_costs_reward_inflating_the_images() {
    let [x, y] = mapped(7, 32, [4, 4]);
    for cost in COSTS {
        let gap = |scale: f64| {
            let [x, y] = clouds::<f64>(&[x.clone(), &y * scale], cost);
            with_epsilon0(1.0)
                .solve(Pair::new(&x, &y).unwrap())
                .unwrap()
                .gmg
        };
        let growth = if Cost::NAMES[..2]
            .iter()
            .any(|name| name.parse().ok() == Some(cost))
        {
            1.0
        } else {
            100.0
        };
        assert!(
            gap(1.0) < 0.0 && (gap(10.0) / gap(1.0) - growth).abs() < 1e-6,
            "{cost:?}"
        );
    }
}

#[test]
fn a_plan_near_a_permutation_stops_at_the_cap_or_when_interrupted() {
    let cost = squared_distances(normals(1, 20, 2).view(), normals(2, 20, 2).view()).unwrap();
    let weights = uniform(20);
    let problem = Problem {
        cost: cost.view(),
        weights: [&weights; 2],
        epsilon: 1e-5,
        rho: None,
    };
    let found = Sinkhorn::default().solve(problem, None).unwrap();
    assert_eq!((found.sweeps, found.converged), (2000, false));
    let endless = Sinkhorn {
        interrupt: &|| true,
        ..GromovWasserstein::uncapped(1e-11).sinkhorn
    };
    assert_eq!(
        endless.solve(problem, None).unwrap_err(),
        Error::Interrupted
    );
}

#[test]
fn exactly_symmetric_clouds_stay_at_the_uniform_plan() {
    let square = array![[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]];
    let x = Cloud::new(square.view(), Cost::Cosine).unwrap();
    let gap = exact(0.02).solve(Pair::new(&x, &x).unwrap()).unwrap();
    assert!(apart(gap.plan.matrix(), &Array2::from_elem((4, 4), 1.0 / 16.0)) < 1e-12);
}

#[test]
fn a_blank_image_gets_no_cosine_gradient() {
    let mut points = mapped(8, 12, [3, 20]);
    points[1].row_mut(5).fill(1e-10);
    let [x, y] = clouds::<f64>(&points, Cost::Cosine);
    let gap = GapSolver::default()
        .solve(Pair::new(&x, &y).unwrap())
        .unwrap();
    let gradient = y.mixing(&gap.gradient_y()).dot(&points[1]);
    assert_eq!(y.blanks(), 1);
    for (index, row) in gradient.rows().into_iter().enumerate() {
        assert!(
            row.iter()
                .all(|&g| g.abs() < 1.0 && (g == 0.0) == (index == 5))
        );
    }
}

#[test]
fn constant_clouds_and_single_points_have_no_gap() {
    let constant = Array2::from_shape_fn((30, 3), |(_, column)| 0.1 * (1 + column) as f64);
    let cases = [
        [normals(1, 30, 3), constant.clone()],
        [constant.clone(), normals(1, 30, 3)],
        [constant, Array2::zeros((30, 2))],
        [normals(1, 1, 3), normals(2, 1, 5)],
    ];
    for (points, cost) in cases
        .iter()
        .flat_map(|points| COSTS.map(|cost| (points, cost)))
    {
        let [x, y] = clouds::<f64>(points, cost);
        for rho in [None, Some(1.0)] {
            let solver = GapSolver {
                rho,
                ..GapSolver::default()
            };
            let gap = solver.solve(Pair::new(&x, &y).unwrap()).unwrap();
            assert!(
                gap.gmg.abs() < 1e-12 && gap.convergence.converged,
                "{cost:?}: {}",
                gap.gmg
            );
            assert!((gap.dst - gap.gw_energy).abs() < 1e-9);
            assert!(y.mixing(&gap.gradient_y()).iter().all(|g| g.is_finite()));
        }
    }
}

#[test]
fn distances_survive_a_far_origin() {
    let [x, _] = mapped(1, 20, [3, 3]);
    let [near, far] = clouds::<f64>(&[x.clone(), x + 1e8], Cost::Sqeuclidean);
    assert!(apart(near.geometry().matrix(), far.geometry().matrix()) < 1e-6);
}
