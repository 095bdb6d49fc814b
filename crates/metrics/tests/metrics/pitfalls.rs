//! Mistakes that users have reported in other implementations.

use ndarray::{Array2, ShapeBuilder, s};
use unbraid_metrics::{FactorKind, score_arrays};

use crate::tables::*;

#[test]
fn continuous_factors_do_not_sink_a_perfect_code() {
    let v = uniform(5000, 3, 0);
    assert_near(&continuous(&v, &v, &points_only("mig")), "mig", 1.0, 0.02);
}

#[test]
fn latents_that_differ_in_every_row_are_binned() {
    let v = classes(5000, &[4, 5], 0);
    assert_near(
        &discrete(&noisy(&v, 0.01, 0), &v, &points_only("mig")),
        "mig",
        1.0,
        0.01,
    );
}

#[test]
fn factor_vae_takes_more_latents_than_factors() {
    let v = classes(600, &[4, 5], 0);
    let z = beside(&gaussian(600, 3, 0), &v);
    assert_near(
        &discrete(&z, &v, &points_only("factor_vae")),
        "factor_vae",
        1.0,
        0.0,
    );
}

#[test]
fn factors_need_not_fill_a_grid() {
    // 2,000 rows of 7,776 combinations, with classes that are neither whole nor consecutive.
    let numbers = classes(2000, &[6; 5], 0);
    let v = numbers.mapv(|class| 0.3 * class * class - 2.0);
    assert_near(
        &discrete(&numbers, &v, &points_only("mig")),
        "mig",
        1.0,
        0.01,
    );
}

#[test]
fn rows_are_samples_in_any_memory_order() {
    let v = classes(300, &[3, 4], 0);
    let z = beside(&noisy(&v, 0.3, 0), &gaussian(300, 1, 1))
        .as_standard_layout()
        .into_owned();
    let by_columns = Array2::from_shape_fn(z.dim().f(), |place| z[place]);
    let options = resampled("default,unsupervised", 1);
    assert_eq!(
        discrete(&z, &v, &options),
        discrete(&by_columns, &v, &options)
    );

    let error = score_arrays(z.t(), &factors_of(&v, FactorKind::Discrete), &options).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("3 rows of 300 latents, but factor 'f0' has 300 rows")
    );
    assert!(error.to_string().contains("transposed"));
}

#[test]
fn rounding_gives_an_uninformative_latent_no_modularity() {
    // On a full grid, the third column is exactly independent of the two factors.
    let grid = Array2::from_shape_fn((3 * 7 * 11, 3), |(row, k)| (row % [3, 7, 11][k]) as f64);
    let z = beside(&grid, &Array2::from_elem((231, 1), 0.1));
    let scores = discrete(
        &z,
        &grid.slice(s![.., ..2]).to_owned(),
        &points_only("modularity"),
    );
    assert!(
        scores
            .information
            .view()
            .slice(s![2.., ..])
            .iter()
            .all(|&m| m == 0.0)
    );
    assert_eq!(scores.value("modularity"), Some(0.5));
}

#[test]
fn unused_latents_raise_completeness() {
    let v = classes(300, &[3, 4], 0);
    let twice = beside(&v, &v);
    let padded = beside(&twice, &Array2::zeros((300, 12)));
    for (z, completeness) in [(twice, 0.5), (padded, 0.75)] {
        let scores = discrete(&z, &v, &points_only("dci"));
        assert_near(&scores, "dci_completeness", completeness, 1e-3);
        assert_near(&scores, "dci_disentanglement", 1.0, 1e-3);
    }
}

#[test]
fn twenty_rows_get_a_warning_and_a_baseline() {
    let scores = discrete(
        &gaussian(20, 4, 0),
        &classes(20, &[3, 5], 0),
        &resampled("mig,jemmig", 40),
    );
    assert!(
        scores.information.view().mean().unwrap() > 0.4,
        "noise looks informative"
    );
    assert!(
        warning(&scores, "are few for the")
            .unwrap()
            .starts_with("20 rows")
    );
    let jemmig = scores.get("jemmig").unwrap();
    assert!((jemmig.chance.unwrap() - jemmig.value.unwrap()).abs() < 0.05);
    assert!(warning(&scores, "no better than chance").is_some());
}

#[test]
fn neighbours_of_a_rare_class_are_found_far_from_zero() {
    let mut v = classes(600, &[3, 2], 0);
    v.slice_mut(s![..3, 0]).fill(3.0);
    v[[3, 0]] = 4.0;
    // At 1e9, a jitter of 1e-10 would be rounded away, and leave every distance tied at zero.
    let [near, far] =
        [0.0, 1e9].map(|offset| discrete(&(&v + offset), &v, &points_only("infom,infoc")));
    for key in ["infom", "infoc"] {
        assert_near(&far, key, near.value(key).unwrap(), 1e-6);
        assert_near(&far, key, 1.0, 0.05);
    }
}
