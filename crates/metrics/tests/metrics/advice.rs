//! Findings and warnings.

use ndarray::Array2;
use unbraid_metrics::{FactorKind, Options, Scores, Verdict, score_arrays};

use crate::tables::*;

fn verdicts(scores: &Scores) -> Vec<Verdict> {
    scores
        .findings
        .iter()
        .map(|finding| finding.verdict)
        .collect()
}

#[test]
fn each_verdict_is_reached_and_worded() {
    let v = classes(3000, &[4; 5], 0);
    let z = Array2::from_shape_fn((3000, 4), |(i, j)| {
        let v = v.row(i);
        [v[0], v[1] % 2.0, (v[1] / 2.0).floor(), 4.0 * v[2] + v[3]][j]
    });
    let names = ["a", "b", "c"].map(String::from);
    let options = Options {
        latent_names: Some(&names),
        ..points_only("mig")
    };
    let scores = discrete(&z, &v, &options);
    use Verdict::*;
    assert_eq!(
        verdicts(&scores),
        [Isolated, Spread, Tangled, Tangled, Missing]
    );
    assert_eq!(
        scores.findings[0].text,
        "'f0' is carried by a (100%) alone."
    );
    assert_eq!(scores.findings[1].carriers.len(), 2);
    assert_eq!(scores.findings[2].tangled_with, ["f3"]);
    assert_eq!(
        scores.findings[2].text,
        "'f2' is tangled: z3 (100%) also carries 'f3'."
    );
}

#[test]
fn a_latent_that_holds_little_does_not_isolate() {
    let v = classes(3000, &[4, 4], 0);
    let noise = gaussian(3000, 2, 0);
    let z = Array2::from_shape_fn((3000, 2), |(i, j)| {
        v[[i, j]] + [0.0, 2.0][j] * noise[[i, j]]
    });
    let scores = discrete(&z, &v, &points_only("mig"));
    assert_eq!(verdicts(&scores), [Verdict::Isolated, Verdict::Faint]);
}

#[test]
fn bias_is_not_mistaken_for_a_carrier() {
    for rows in [30, 100, 300, 1000] {
        let scores = discrete(
            &gaussian(rows, 8, 0),
            &classes(rows, &[2, 5, 12], 0),
            &points_only("mig"),
        );
        assert_eq!(verdicts(&scores), [Verdict::Missing; 3], "{rows} rows");
    }
}

#[test]
fn correlated_factors_are_blamed_and_the_code_is_not() {
    let mut v = classes(2000, &[5, 5, 5], 0);
    for (_, mut row) in v
        .rows_mut()
        .into_iter()
        .enumerate()
        .filter(|row| row.0 % 5 > 0)
    {
        row[1] = row[0];
    }
    let scores = discrete(&v, &v, &points_only("mig,factor_vae"));
    assert_eq!(verdicts(&scores), [Verdict::Isolated; 3]);
    let text = warning(&scores, "factors are correlated").unwrap();
    assert!(
        text.contains("'f0' with 'f1'") && !text.contains("'f2'") && text.contains("condition")
    );
}

#[test]
fn a_sound_table_gets_no_warning() {
    let v = classes(1000, &[3, 6], 0);
    assert_eq!(
        discrete(&noisy(&v, 0.2, 0), &v, &resampled("default", 5)).warnings,
        [""; 0]
    );
}

#[test]
fn outliers_are_named_but_rare_values_are_not() {
    let v = classes(1000, &[10, 10], 0) / 9.0;
    let mut z = beside(&v, &Array2::zeros((1000, 1)));
    z[[7, 1]] = 100.0;
    z[[8, 2]] = 1.0;
    let scores = discrete(&z, &v, &points_only("mig"));
    assert!(
        warning(&scores, "squeeze")
            .unwrap()
            .contains("in z1 squeeze")
    );
}

#[test]
fn text_classes_are_flagged_only_where_order_matters() {
    let v = classes(300, &[2, 4], 0);
    let factors = factors_of(&v, FactorKind::Nominal);
    let [mcc, mig] = ["mcc_pearson", "mig"]
        .map(|key| score_arrays(v.view(), &factors, &points_only(key)).unwrap());
    let text = warning(&mcc, "have no order").unwrap();
    assert!(text.contains("'f1'") && !text.contains("'f0'") && text.contains("MCC"));
    assert_eq!(warning(&mig, "have no order"), None);
}

#[test]
fn a_clean_carrier_is_not_blamed_for_a_tangle() {
    let v = classes(3000, &[2, 2], 0);
    let z = Array2::from_shape_fn((3000, 2), |(i, j)| v[[i, 0]] + j as f64 * v[[i, 1]]);
    let scores = discrete(&z, &v, &points_only("mig"));
    let share = 100.0 * scores.information.view()[[1, 0]];
    assert_eq!(
        scores.findings[0].text,
        format!("'f0' is tangled: z1 ({share:.0}%) also carries 'f1'; it is in z0 (100%) too.")
    );
}

#[test]
fn constant_latents_do_not_make_up_the_number() {
    let v = classes(600, &[3, 3, 3], 0);
    let mut z = v.clone();
    z.column_mut(2).fill(0.5);
    let scores = discrete(&z, &v, &points_only("mig"));
    let text = warning(&scores, "There are fewer latents").unwrap();
    assert!(
        text.contains("latents that vary (2) than factors (3)"),
        "{text}"
    );
}

#[test]
fn a_sentinel_or_a_heavy_tail_in_a_factor_is_named() {
    let z = gaussian(1000, 5, 0);
    let v = Array2::from_shape_fn(z.dim(), |(i, k)| match k {
        0 if i % 10 == 0 => -999.0,
        1 => (3.0 * z[[i, k]]).exp(),
        // Neither gaps nor a value that most rows share are outliers.
        2 if i % 10 == 0 => f64::NAN,
        3 if i % 10 > 0 => 0.0,
        _ => z[[i, k]],
    });
    let scores = continuous(&z, &v, &points_only("mig"));
    let text = warning(&scores, "squeeze").unwrap();
    assert!(text.contains("of 'f0' and 'f1' squeeze"), "{text}");
}

#[test]
fn fitting_shuffled_factors_too_is_not_held_against_a_perfect_code() {
    let v = classes(60, &[2, 3], 0);
    let z = beside(&v, &gaussian(60, 80, 0));
    let keys = "dci_informativeness_train,explicitness_train,infoe";
    let scores = discrete(&z, &v, &resampled(keys, 2));
    assert!(
        scores
            .metrics
            .iter()
            .all(|score| score.chance.unwrap() > 0.99)
    );
    assert_eq!(warning(&scores, "no better than chance"), None);
}
