//! Correlated, held-out and paired sampling, on the look-alike's grid.

use ndarray::Array1;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use unbraid_data::sampler::{Pairs, Sampler, Shift};
use unbraid_data::{Dataset, OpenOptions, open};

fn rooms() -> Box<dyn Dataset> {
    open("shapes3d-lookalike", &OpenOptions::default())
        .unwrap()
        .dataset
}

fn shift<'a>(correlate: &'a str, hold_out: &'a str) -> Shift<'a> {
    let given = |text: &'a str| Some(text).filter(|text| !text.is_empty());
    Shift {
        correlate: given(correlate),
        sigma: 0.2,
        validation: &[],
        hold_out: given(hold_out),
    }
}

fn draws(data: &dyn Dataset, shift: Shift) -> Vec<usize> {
    let (sampler, rng) = (
        Sampler::new(data, shift).unwrap(),
        &mut ChaCha8Rng::seed_from_u64(1),
    );
    (0..40_000).map(|_| sampler.draw(rng)).collect()
}

#[test]
fn correlated_factors_follow_their_formula_and_leave_the_others_alone() {
    let data = rooms();
    let rows = draws(&*data, shift("floor_hue ~ wall_hue", ""));
    let weight =
        |cell: usize| (-(((cell / 10) as f64 - (cell % 10) as f64) / 9.0).powi(2) / 0.08).exp();
    let total: f64 = (0..100).map(weight).sum();
    for cell in 0..100 {
        let count = rows.iter().filter(|&&row| row / 4800 == cell).count() as f64;
        let expected = rows.len() as f64 * weight(cell) / total;
        assert!(
            (count - expected).abs() < 4.5 * expected.sqrt() + 1.0,
            "{cell}: {count}"
        );
    }
    let correlation = |rows: &[usize], factors: [usize; 2]| {
        let [a, b] = factors.map(|k| {
            let values = Array1::from_iter(rows.iter().map(|&row| data.factor_value(row, k)));
            (&values - values.mean().unwrap()) / values.std(0.0)
        });
        a.dot(&b) / rows.len() as f64
    };
    assert!(correlation(&rows, [0, 2]).abs() < 0.02);
    assert!(correlation(&draws(&*data, shift("floor_hue~-scale", "")), [0, 3]) < -0.7);
    let confounded = draws(&*data, shift("shape~*", ""));
    assert!(
        [0, 1, 2, 3, 5]
            .iter()
            .all(|&k| correlation(&confounded, [4, k]) > 0.6)
    );
}

#[test]
fn held_out_combinations_are_never_drawn_even_as_partners() {
    let data = rooms();
    let shift = shift("", "shape=0 & floor_hue<5, scale >= 7");
    let value = |row, k| data.factor_value(row, k);
    let is_held =
        |&row: &usize| (value(row, 4) == 0.0 && value(row, 0) < 5.0) || value(row, 3) == 7.0;
    let sampler = Sampler::new(&*data, shift).unwrap();
    assert_eq!(
        sampler.held_out(),
        Vec::from_iter((0..data.len()).filter(is_held))
    );
    assert!(!draws(&*data, shift).iter().any(is_held));
    let (pairs, rng) = (
        Pairs::new(&*data, Some(1), &sampler).unwrap(),
        &mut ChaCha8Rng::seed_from_u64(2),
    );
    assert!(
        !(0..5000)
            .flat_map(|_| pairs.draw(&sampler, rng))
            .any(|row| is_held(&row))
    );
}

/// disentanglement_lib #31: half its pairs change one factor, and a factor may keep its value.
#[test]
fn pairs_differ_in_exactly_as_many_factors_as_asked() {
    let data = rooms();
    let sampler = Sampler::new(&*data, shift("", "")).unwrap();
    let histogram = |changes| {
        let (pairs, rng) = (
            Pairs::new(&*data, changes, &sampler).unwrap(),
            &mut ChaCha8Rng::seed_from_u64(3),
        );
        let mut counts = [0; 7];
        for [a, b] in (0..2000).map(|_| pairs.draw(&sampler, rng)) {
            counts[(0..6)
                .filter(|&k| data.factor_value(a, k) != data.factor_value(b, k))
                .count()] += 1;
        }
        counts
    };
    assert_eq!(histogram(Some(1))[1], 2000);
    assert_eq!(histogram(Some(3))[3], 2000);
    let [0, mixed @ .., 0] = histogram(None) else {
        panic!("some pairs share all their factors, or none")
    };
    assert!(
        mixed.iter().all(|count| (330..470).contains(count)),
        "{mixed:?}"
    );
}

#[test]
fn correlated_factors_change_in_pairs_as_often_as_the_others() {
    let data = rooms();
    let sampler = Sampler::new(&*data, shift("floor_hue~wall_hue", "")).unwrap();
    let (pairs, rng) = (
        Pairs::new(&*data, Some(1), &sampler).unwrap(),
        &mut ChaCha8Rng::seed_from_u64(4),
    );
    let drawn = Vec::from_iter((0..6000).map(|_| pairs.draw(&sampler, rng)));
    let value = |row, k| data.factor_value(row, k);
    for k in 0..6 {
        let changed = drawn
            .iter()
            .filter(|&&[a, b]| value(a, k) != value(b, k))
            .count();
        assert!((900..1100).contains(&changed), "{k}: {changed}");
    }
    // Independent hues would be 3.3 classes apart.
    let apart: f64 = drawn
        .iter()
        .map(|&[_, b]| (value(b, 0) - value(b, 1)).abs())
        .sum();
    assert!(apart / 6000.0 < 1.6, "{apart}");
}

#[test]
fn a_rule_that_cannot_apply_is_refused() {
    let data = rooms();
    for (correlate, hold_out, phrase) in [
        ("shape,scale", "", "such as shape~scale"),
        ("shape~size", "", "it has floor_hue, wall_hue"),
        ("shape~shape", "", "two different factors"),
        ("", "shape", "such as 'shape=0"),
        ("", "shape=cube", "shape is a number from 0 to 3"),
        ("", "shape=4", "would leave nothing out"),
        ("", "shape>=0", "no sample is left"),
    ] {
        let message = Sampler::new(&*data, shift(correlate, hold_out))
            .unwrap_err()
            .to_string();
        assert!(message.contains(phrase), "{message}");
    }
}
