use ndarray::Array2;
use rand::RngExt;

use super::*;
use crate::fit::can_cut;
use crate::random::{Purpose, Seed};
use crate::stats::mean;

/// The gain of a tree that re-sorts every column in every node, and tries every cut.
fn exhaustive_gain(codes: &Array2<f64>, residuals: &[f64], rows: &[usize], depth: usize) -> f64 {
    let centre = mean(rows.iter().map(|&row| residuals[row]));
    let n = rows.len() as f64;
    let mut best = (0.0, Vec::new(), 0);
    for z in codes.columns().into_iter().filter(|_| depth > 0) {
        let mut order = rows.to_vec();
        order.sort_by(|&a, &b| z[a].total_cmp(&z[b]));
        let mut d = 0.0;
        for m in 1..order.len() {
            d += residuals[order[m - 1]] - centre;
            let gain = n * d * d / (m as f64 * (n - m as f64));
            if gain > best.0 && can_cut(z[order[m - 1]] as f32, z[order[m]] as f32) {
                best = (gain, order.clone(), m);
            }
        }
    }
    let (gain, order, m) = best;
    if gain == 0.0 {
        return 0.0;
    }
    let below = |rows| exhaustive_gain(codes, residuals, rows, depth - 1);
    gain + below(&order[..m]) + below(&order[m..])
}

#[test]
fn pruned_search_finds_the_splits_of_a_full_scan() {
    for case in 0..120 {
        let rng = &mut Seed(0).stream(Purpose::Split, case);
        let (rows, latents) = (rng.random_range(2..700), rng.random_range(1..8));
        let codes = Array2::from_shape_fn((rows, latents), |(_, j)| {
            let u: f64 = rng.random();
            [u, (u * 5.0).floor(), u.max(0.7), (u - 0.5).powi(7)][(j + case) % 4]
        });
        let residual = |z: f64| {
            let u: f64 = rng.random_range(-1.0..1.0);
            [u, u.powi(31), 0.5 + 1e-3 * u, 0.1 * (u + z)][case / 4 % 4]
        };
        let columns: Vec<Column> = codes.columns().into_iter().map(Column::new).collect();
        let mut grower = Grower::new(rows, latents);
        grower.residuals = codes.column(0).iter().copied().map(residual).collect();
        let mut gains = vec![0.0; latents];
        let (tree, steps) = grower.grow(&columns, 0.1, case, &mut gains);

        let every_row: Vec<usize> = (0..rows).collect();
        let narrowed =
            |(row, j): (usize, usize)| columns[j].narrowing.apply(codes[(row, j)]).into();
        let codes = Array2::<f64>::from_shape_fn(codes.dim(), narrowed);
        let expected = exhaustive_gain(&codes, &grower.residuals, &every_row, 3);
        let found: f64 = gains.iter().sum();
        assert!(
            (found - expected).abs() <= 1e-8 * expected,
            "case {case}: {found} {expected}"
        );
        for (code, &label) in codes.rows().into_iter().zip(&grower.labels) {
            let code: Vec<f32> = code.iter().map(|&z| z as f32).collect();
            assert_eq!(tree.predict(&code), steps[usize::from(label)]);
        }
    }
}

#[test]
fn rare_classes_that_blow_up_the_scores_leave_importances_finite() {
    let rng = &mut Seed(0).stream(Purpose::Split, 0);
    let codes = Array2::from_shape_fn((400, 2), |_| rng.random());
    let classes: Vec<usize> = (0..400)
        .map(|row| if row < 30 { row } else { row % 2 })
        .collect();
    let model = Boosting::fit(codes.view(), &classes, || Ok(())).unwrap();
    assert!((model.importance.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    assert_eq!(
        accuracy(&model.predict(codes.view()), &classes),
        model.training_accuracy
    );
}
