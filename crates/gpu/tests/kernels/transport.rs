use ndarray::Array2;
use proptest::prelude::*;
use unbraid_gpu::{Cloud, Measure, Statistic, gram, transport};
use unbraid_ot::{Cost, Gap, GapSolver, Pair, Problem, Sinkhorn, Stat, squared_distances, uniform};

use crate::{assert_close, cases, draws, mapped, on_card};

fn matrix(values: &[f32], rows: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, values.len() / rows), |(i, j)| {
        values[i * values.len() / rows + j].into()
    })
}

fn flat(array: Array2<f64>) -> Vec<f32> {
    array.iter().map(|&x| x as f32).collect()
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    #[ignore = "needs an adapter"]
    fn a_transport_plan_matches_the_cpu(n in 1..40_usize, m in 1..40_usize, columns in 1..6_usize, epsilon in 0.05..2.0_f64) {
        let (xs, ys) = (draws(0, 2, n * columns), draws(1, 2, m * columns));
        let (x, y, a, b) = (matrix(&xs[1], n), matrix(&ys[1], m), uniform(n), uniform(m));
        let cost = squared_distances(x.view(), y.view()).unwrap();
        let problem = Problem { cost: cost.view(), weights: [&a, &b], epsilon, rho: None };
        let plan = Sinkhorn::default().solve(problem, None).unwrap().plan;
        on_card(|card| {
            let found = transport(&card.upload(xs.concat()), &card.upload(ys.concat()), columns, epsilon as f32, 2);
            assert_close("value", &found.value, 1, &[(plan.cost(&cost) + epsilon * plan.relative_entropy(&a, &b)) as f32], 1e-3);
            assert_close("carried", &found.carried, 1, &flat(plan.matrix().dot(&y)), 2e-3);
        });
    }

    #[test]
    #[ignore = "needs an adapter"]
    fn the_gap_and_the_distortion_match_the_cpu(n in 3..40_usize, is_cosine: bool, statistic in 0..3_usize) {
        let points = [draws(0, 2, 3 * n), mapped(draws(1, 2, 7 * n), |x| x.powi(3) + 0.2)];
        let cost = if is_cosine { Cost::Cosine } else { Cost::ScaledSqeuclidean };
        let (stat, statistic) = [(Stat::Mean, Statistic::Mean), (Stat::Std, Statistic::Std), (Stat::Max, Statistic::Max)][statistic];
        let clouds = points.each_ref().map(|runs| unbraid_ot::Cloud::new(matrix(&runs[1], n).view(), cost).unwrap());
        let pair = Pair::new(&clouds[0], &clouds[1]).unwrap();
        let solver = GapSolver { epsilon0: 0.2, stat: Some(stat), ..GapSolver::default() };
        let of_gap = |gap: Gap<f64>| (gap.gmg, [gap.gradient_x(), gap.gradient_y()], vec![gap.gmg_entropic, gap.plan_entropy, gap.convergence.converged.into()]);
        let expected = [
            (Measure::Distortion, (pair.distortion(), [-pair.distortion_gradient_y(), pair.distortion_gradient_y()], Vec::new())),
            (Measure::Gap(0.0), of_gap(Gap::covariance_limit(pair.clone()))),
            (Measure::Gap(0.2), of_gap(solver.solve(pair).unwrap())),
        ];
        on_card(|card| {
            let found_clouds = points.each_ref().map(|runs| Cloud::new(&gram(&card.upload(runs.concat()), n, 2), n, is_cosine, statistic));
            for (measure, (value, gradients, details)) in expected {
                let found = measure.of(&found_clouds[0], &found_clouds[1]);
                assert_close(&format!("{measure:?}"), &found.value, 1, &[value as f32], 5e-3);
                for (found, expected) in found.details.iter().flatten().zip(details) {
                    assert_close("detail", found, 1, &[expected as f32], 5e-3);
                }
                for side in 0..2 {
                    let mixing = found_clouds[side].mixing(&found.gradients[side]);
                    assert_close(&format!("mixing of {measure:?}"), &mixing, 1, &flat(clouds[side].mixing(&gradients[side])), 5e-3);
                }
            }
        });
    }
}

#[test]
#[ignore = "needs an adapter"]
fn a_run_that_is_not_finite_leaves_its_neighbour_alone() {
    on_card(|card| {
        let gap = |first: f32| {
            let [x, y] = [0, 1].map(|seed| {
                let points = [vec![first; 40], draws(seed, 1, 40).remove(0)].concat();
                Cloud::new(
                    &gram(&card.upload(points), 10, 2),
                    10,
                    true,
                    Statistic::Mean,
                )
            });
            Measure::Gap(0.1).of(&x, &y).value.read().unwrap()
        };
        let [broken, flat] = [f32::NAN, 1.0].map(gap);
        assert!(broken[0].is_nan() && flat[0].abs() < 1e-6);
        assert_eq!(broken[1], flat[1]);
    });
}
