//! What our variant of 3CharM is meant to withstand.

use ndarray::{Array2, s};

use crate::tables::*;

const KEY: &str = "3charm_robust";

fn robust(codes: &Array2<f64>, factors: &Array2<f64>) -> f64 {
    discrete(codes, factors, &points_only(KEY))
        .value(KEY)
        .unwrap()
}

#[test]
fn a_monotone_warp_changes_nothing_where_nothing_leaks() {
    for seed in 0..5 {
        let v = classes(2000, &[2, 7, 30], seed);
        let z = noisy(&v, 0.5, seed);
        assert!((robust(&z, &v) - robust(&z.exp(), &v)).abs() < 0.01);
        let measured = |v: &Array2<f64>| continuous(&z, v, &points_only(KEY)).value(KEY).unwrap();
        assert_eq!(
            measured(&noisy(&v, 0.1, 9)),
            measured(&noisy(&v, 0.1, 9).exp())
        );
    }
}

#[test]
fn a_leak_counts_by_its_size_and_whatever_the_factors_entropy() {
    let v = classes(5000, &[2, 12], 0) / ndarray::array![1.0, 11.0];
    let leaking = |weight: f64| robust(&v.dot(&ndarray::array![[1.0, weight], [weight, 1.0]]), &v);
    assert!(
        leaking(0.01) > 0.95 && leaking(0.9) < 0.3,
        "{}",
        leaking(0.9)
    );
}

#[test]
fn two_pure_latents_hold_a_factor_together() {
    let v = classes(3000, &[12, 12], 0);
    let (high, low) = (v.mapv(|v| (v / 3.0).floor()), v.mapv(|v| v % 3.0));
    assert!(robust(&beside(&high, &low), &v) > 0.99 && robust(&high, &v) < 0.6);
}

#[test]
fn classes_may_be_many_shuffled_or_missing() {
    let mut v = classes(900, &[2, 101, 9], 0);
    let z = v.mapv(|class| class * 37.0 % 101.0);
    v.slice_mut(s![..;3, 1]).fill(f64::NAN);
    assert!(robust(&z, &v) > 0.999);
}

#[test]
fn noise_scores_near_zero_at_any_size() {
    for (rows, most) in [(60, 0.15), (600, 0.03), (6000, 0.005)] {
        let value = robust(&gaussian(rows, 8, 1), &classes(rows, &[3, 20], 1));
        assert!(value < most, "{value} on {rows} rows");
    }
}

#[test]
fn it_is_the_share_of_each_factor_that_an_isolated_latent_tells() {
    let v = classes(10_000, &[5, 5, 5], 2);
    let z = &v + uniform(10_000, 3, 3) * 1.5;
    // Neighbouring classes overlap on 8/15 of the rows, where a coin flip is left.
    let share = 1.0 - 8.0 / 15.0 * 2.0_f64.ln() / 5.0_f64.ln();
    assert_near(&discrete(&z, &v, &points_only(KEY)), KEY, share, 0.02);
}
