//! Each factor's direction, on codes whose truth is known.

use ndarray::{Array2, Axis, array, s};
use unbraid_metrics::DirectionVerdict::{self, Absent, Mixed, Separable};
use unbraid_metrics::{
    FactorKind, Limits, Options, ProbeMeasure, Scores, Split, Verdict, score_arrays,
};

use crate::tables::*;

const ON_AXIS: DirectionVerdict = DirectionVerdict::Axis;

fn probing() -> Options<'static> {
    Options {
        finds_directions: true,
        ..resampled("mig", 1)
    }
}

fn nominal(codes: &Array2<f64>, factors: &Array2<f64>, options: &Options) -> Scores {
    let factors = factors_of(factors, FactorKind::Nominal);
    score_arrays(codes.view(), &factors, options).unwrap()
}

/// The sources along random directions of `width` latents, with a little noise.
fn rotated(sources: &Array2<f64>, width: usize, seed: u64) -> Array2<f64> {
    let codes = sources.dot(&gaussian(sources.ncols(), width, seed + 100));
    noisy(&codes, 0.05, seed + 200)
}

fn one_hot(classes: &Array2<f64>, column: usize, count: usize) -> Array2<f64> {
    let is_class = |(row, class)| f64::from(classes[[row, column]] == class as f64);
    Array2::from_shape_fn((classes.nrows(), count), is_class)
}

#[track_caller]
fn assert_verdicts(scores: &Scores, expected: &[DirectionVerdict]) {
    let found = Vec::from_iter(scores.directions.iter().map(|each| each.verdict));
    assert_eq!(found, expected, "\n{}", scores.document());
}

#[test]
fn rotated_factors_are_separable_and_the_result_leads_with_that() {
    for seed in 0..3 {
        let v = gaussian(600, 3, seed);
        let scores = continuous(&rotated(&v, 64, seed), &v, &probing());
        assert_verdicts(&scores, &[Separable; 3]);
        for each in &scores.directions {
            assert!(each.linear.value > 0.99 && each.gain.value.abs() < 0.01);
            assert_eq!((each.dimensions, each.rows), (1, 600));
            assert!(each.lost.len() == 2 && each.lost.iter().all(|l| l.share.value < 0.01));
        }
        assert!(scores.axes_look_arbitrary);

        for shown in [scores.document().to_string(), scores.to_html("").unwrap()] {
            let lead = shown.find("The axes look arbitrary").unwrap();
            assert!(lead < shown.rfind("MIG").unwrap());
            assert!(!shown.contains("is tangled") && !shown.contains("no single latent"));
        }
    }
}

#[test]
fn no_finding_calls_a_separable_factor_missing_or_tangled() {
    let v = gaussian(1000, 2, 0);
    let tangled = v.dot(&array![[1.0, 1.0], [1.0, -1.0]]);
    let missing = noisy(&v.dot(&gaussian(2, 200, 1).signum()), 5.0, 2);
    for (codes, verdict) in [(tangled, Verdict::Tangled), (missing, Verdict::Missing)] {
        assert_eq!(
            continuous(&codes, &v, &points_only("mig")).findings[0].verdict,
            verdict
        );
        let scores = continuous(&codes, &v, &probing());
        assert_verdicts(&scores, &[Separable; 2]);
        assert_eq!(scores.findings[0].verdict, Verdict::Rotated);
        assert!(
            scores.findings[0]
                .text
                .contains("separable after a rotation")
        );
        assert!(warning(&scores, "its own labels").is_none());
    }
}

#[test]
fn a_latent_is_an_axis_only_if_it_is_nearly_free_of_other_factors() {
    let v = gaussian(500, 2, 0);
    for (degrees, verdict) in [(5_f64, ON_AXIS), (18.0, Separable)] {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let codes = v.dot(&array![[cos, sin], [-sin, cos]]);
        assert_verdicts(&continuous(&codes, &v, &probing()), &[verdict; 2]);
    }
    for seed in 0..4 {
        let few = gaussian(30, 3, seed);
        assert_verdicts(&continuous(&few, &few, &probing()), &[ON_AXIS; 3]);
    }
}

#[test]
fn a_one_hot_class_beside_one_hidden_factor_does_not_make_the_axes_arbitrary() {
    let v = classes(900, &[3, 2], 0);
    let faint = noisy(&v.slice(s![.., 1..]).dot(&Array2::ones((1, 100))), 3.0, 0);
    let codes = beside(&noisy(&one_hot(&v, 0, 3), 0.1, 1), &faint);
    let scores = nominal(&codes, &v, &probing());
    assert_verdicts(&scores, &[Separable; 2]);
    assert!(!scores.axes_look_arbitrary && scores.findings[1].verdict == Verdict::Missing);
    assert!(
        scores.findings[1]
            .text
            .ends_with("A rotation would separate it.")
    );
}

#[test]
fn a_sum_of_two_factors_mixes_them_and_spares_the_third() {
    let v = gaussian(600, 3, 0);
    let sources = v.dot(&array![[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]]);
    let scores = continuous(&rotated(&sources, 64, 0), &v, &probing());
    assert_verdicts(&scores, &[Mixed, Mixed, Separable]);
    let a = scores.direction("f0").unwrap();
    assert!((a.linear.value - 0.5).abs() < 0.08 && a.mixed_with == ["f1"]);
    assert!(a.lost[0].share.value > 0.9 && a.lost[1].share.value < 0.05);

    let scores = continuous(&sources, &v, &probing());
    assert_verdicts(&scores, &[Mixed, Mixed, ON_AXIS]);
    assert!(!scores.axes_look_arbitrary && scores.directions[2].latent == Some(1));
}

#[test]
fn noise_with_more_latents_than_rows_holds_nothing() {
    for seed in 0..3 {
        let noise = gaussian(200, 768, seed + 10);
        let ordered = continuous(&noise, &gaussian(200, 3, seed), &probing());
        let named = nominal(&noise, &classes(200, &[2, 3, 10], seed), &probing());
        for scores in [ordered, named] {
            assert_verdicts(&scores, &[Absent; 3]);
            assert!(scores.directions.iter().all(|each| each.dimensions == 0));
            assert!(!scores.axes_look_arbitrary);
        }
    }
}

#[test]
fn a_factor_is_found_among_more_latents_than_rows_whatever_their_units() {
    let v = gaussian(120, 2, 0);
    let codes = beside(
        &noisy(&rotated(&v, 400, 0), 2.0, 1),
        &Array2::ones((120, 3)),
    );
    let units = Array2::from_shape_fn((1, 403), |(_, j)| 10_f64.powi(j as i32 % 13 - 6));
    let [plain, scaled] = [&codes, &(&codes * &units)].map(|z| continuous(z, &v, &probing()));
    assert_verdicts(&scaled, &[Separable; 2]);
    let [plain, scaled] = [plain, scaled].map(|scores| scores.directions[0].linear.value);
    assert!(plain > 0.9 && (plain - scaled).abs() < 1e-4);
    assert_verdicts(
        &continuous(&Array2::ones((120, 3)), &v, &probing()),
        &[Absent; 2],
    );
}

#[test]
fn correlated_factors_are_mixed_only_if_the_code_mixes_them() {
    let v = gaussian(2000, 2, 0).dot(&array![[1.0, 0.8], [0.0, 0.6]]);
    assert_verdicts(&continuous(&v, &v, &probing()), &[ON_AXIS; 2]);
    for codes in [rotated(&v, 16, 0), rotated(&noisy(&v, 1.0, 1), 16, 0)] {
        let scores = continuous(&codes, &v, &probing());
        assert_verdicts(&scores, &[Separable; 2]);
        assert!(scores.directions[0].lost[0].share.value < 0.05);
    }
    let sum = v.sum_axis(Axis(1)).insert_axis(Axis(1));
    assert_verdicts(&continuous(&sum, &v, &probing()), &[Mixed; 2]);

    let only_first = continuous(
        &noisy(&v, 0.1, 1).slice(s![.., ..1]).to_owned(),
        &v,
        &probing(),
    );
    assert_verdicts(&only_first, &[ON_AXIS, Absent]);
    assert!(
        only_first.directions[1]
            .text
            .contains("correlation with 'f0'")
    );
}

#[test]
fn a_class_and_its_subclasses_are_not_mixed() {
    let fine = classes(900, &[6], 0);
    let v = beside(&fine, &fine.mapv(|class| (class / 2.0).floor()));
    let scores = nominal(&rotated(&one_hot(&v, 0, 6), 20, 0), &v, &probing());
    assert_verdicts(&scores, &[Separable; 2]);
    let dimensions = Vec::from_iter(scores.directions.iter().map(|each| each.dimensions));
    assert_eq!(dimensions, [5, 2]);
}

#[test]
fn classes_on_a_line_and_rare_classes_are_recognised() {
    let mut v = classes(1500, &[5, 100], 0);
    v.column_mut(1)
        .mapv_inplace(|class| f64::from(class == 0.0));
    let scores = nominal(&noisy(&v, 0.1, 0), &v, &probing());
    assert_verdicts(&scores, &[ON_AXIS; 2]);
    for (each, chance) in scores.directions.iter().zip([0.2, 0.5]) {
        assert_eq!(each.measure, ProbeMeasure::BalancedAccuracy);
        assert!(each.linear.value > 0.99 && each.linear.chance == chance && each.dimensions == 1);
    }
    // No probe can learn a class of one row, so a sixth of the classes is missed.
    v[[7, 0]] = 5.0;
    let found = nominal(&noisy(&v, 0.1, 0), &v, &probing()).directions[0].linear;
    assert!((found.value - 5.0 / 6.0).abs() < 0.01);
}

#[test]
fn numbers_that_only_name_classes_are_read_as_classes_too() {
    let v = classes(600, &[3], 0);
    let codes = v.mapv(|class| [0.0, 2.0, 1.0][class as usize]);
    let found = &discrete(&noisy(&codes, 0.1, 0), &v, &probing()).directions[0];
    assert!(found.measure == ProbeMeasure::R2 && found.linear.value < 0.35);
    assert!(found.as_classes.unwrap().value > 0.99 && found.nonlinear.value > 0.95);
}

#[test]
fn an_angle_lies_in_two_dimensions_and_a_product_along_none() {
    let angle = uniform(1500, 1, 0) * std::f64::consts::TAU;
    let circle = rotated(&beside(&angle.cos(), &angle.sin()), 12, 0);
    let found = &continuous(&circle, &angle, &probing()).directions[0];
    assert_eq!((found.verdict, found.dimensions), (Separable, 2));
    // The best linear reading of a uniform angle from its sine has an r² of 6/π².
    let [low, high] = found.linear.interval.unwrap();
    assert!(low < 0.608 && 0.608 < high && high - low < 0.1 && found.gain.value > 0.25);

    let z = gaussian(1500, 6, 1);
    let sign = (&z.slice(s![.., ..1]) * &z.slice(s![.., 1..2])).signum();
    let found = &nominal(&z, &sign, &probing()).directions[0];
    assert_eq!((found.verdict, found.dimensions), (Mixed, 0));
    assert!(found.linear.value < 0.56 && found.nonlinear.value > 0.85);
}

#[test]
fn neither_groups_nor_copies_let_a_probe_recite_labels() {
    let group = Vec::from_iter((0..600).map(|row| row % 60));
    let [copies, v] = [gaussian(60, 100, 0), gaussian(60, 1, 1)].map(|x| x.select(Axis(0), &group));
    let similar = noisy(&copies, 0.1, 2);
    assert!(
        continuous(&similar, &v, &probing()).directions[0]
            .linear
            .value
            > 0.9
    );
    let grouped = Options {
        groups: Some(&group),
        ..probing()
    };
    let copied = Options {
        finds_copies: true,
        ..probing()
    };
    for scores in [
        continuous(&similar, &v, &grouped),
        continuous(&copies, &v, &copied),
    ] {
        assert_verdicts(&scores, &[Absent]);
        assert!(scores.directions[0].linear.value.abs() < 0.2);
    }
}

#[test]
fn an_ordered_split_tests_on_the_last_third() {
    let v = gaussian(600, 1, 0);
    let mut codes = v.clone();
    codes.slice_mut(s![400.., ..]).mapv_inplace(|z| -z);
    let options = Options {
        split: Split::Ordered,
        ..probing()
    };
    let found = &continuous(&codes, &v, &options).directions[0];
    assert!(found.rows == 200 && (found.linear.value + 3.0).abs() < 0.1);
    assert_eq!(found.verdict, Absent);
}

#[test]
fn each_factor_uses_the_rows_that_have_it_even_in_a_sample() {
    let mut v = gaussian(3000, 3, 0);
    let codes = rotated(&v, 64, 0);
    v.slice_mut(s![150.., 1]).fill(f64::NAN);
    v.slice_mut(s![5.., 2]).fill(f64::NAN);
    let options = Options {
        limits: Limits {
            rows: 900,
            latents: 2,
        },
        ..probing()
    };
    let scores = continuous(&codes, &v, &options);
    assert_verdicts(&scores, &[Separable; 2]);
    assert_eq!([0, 1].map(|k| scores.directions[k].rows), [360, 150]);
    assert!(
        scores
            .directions
            .iter()
            .all(|each| each.linear.value > 0.99)
    );
    assert!(has_note(
        &scores,
        "every latent, and a random sample of 900 of the 3000 rows"
    ));
    assert!(has_note(
        &scores,
        "No direction was sought for 'f2': fewer than 10 rows"
    ));
}

#[test]
fn the_json_is_by_name_and_the_same_on_any_number_of_threads() {
    let v = classes(1200, &[2, 4, 30], 0);
    let codes = rotated(&noisy(&v, 0.5, 0), 70, 0);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| discrete(&codes, &v, &probing()))
    });
    assert_eq!(one, three);
    let json = serde_json::to_value(&one).unwrap();
    let (found, own) = (&json["directions"]["f2"], &one.directions[2]);
    assert_eq!(found["linear"]["value"], own.linear.value);
    assert_eq!(found["lost"]["f0"]["value"], own.lost[0].share.value);
    assert!(found["verdict"] == "separable" && found["measure"] == "r2");

    let points = Options {
        resamples: Some(0),
        ..probing()
    };
    let points = discrete(&codes, &v, &points);
    assert!(!serde_json::to_string(&points).unwrap().contains("interval"));
    assert_eq!(points.directions[2].text, own.text);
    assert!(
        discrete(&codes, &v, &points_only("mig"))
            .directions
            .is_empty()
    );
}
