//! No table causes a panic or a NaN.

use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use unbraid_core::Context;
use unbraid_metrics::{
    Codes, Factor, FactorKind, Limits, METRICS, Options, Similarity, Split, score_arrays, udr,
};

use crate::tables::*;

const AWKWARD: [f64; 9] = [
    0.0,
    -0.0,
    1.0,
    1.0 + 1e-15,
    5e-324,
    1e-160,
    1e-8,
    3.4e38,
    -3.4e38,
];

/// Ordinary, tied, constant or awkward columns.
fn columns(rows: usize, styles: &[usize], seed: u64) -> Array2<f64> {
    let u = uniform(rows, styles.len(), seed);
    Array2::from_shape_fn(u.dim(), |(i, j)| {
        let u = u[[i, j]];
        match styles[j] {
            0 => u,
            1 => (3.0 * u).floor(),
            2 => AWKWARD[(u * 9.0) as usize],
            3 => AWKWARD[(seed % 9) as usize],
            4 => AWKWARD[(seed % 9) as usize] * u,
            5 => 1e12 + u,
            6 if u < 0.5 => f64::NAN,
            6 => (6.0 * u).floor(),
            _ => f64::NAN,
        }
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_number_is_finite(
        rows in 2..24_usize,
        latents in prop::collection::vec(0..6_usize, 1..5),
        factors in prop::collection::vec(0..8_usize, 0..4),
        groups in 0..5_usize,
        limit in 0..12_usize,
        flags in any::<[bool; 4]>(),
        seed in any::<u64>(),
    ) {
        let z = columns(rows, &latents, seed);
        let kind = if flags[0] { FactorKind::Continuous } else { FactorKind::Nominal };
        let factors: Vec<Factor> = factors_of(&columns(rows, &factors, !seed), kind);
        let group: Vec<usize> = (0..rows).map(|row| row % groups.max(1)).collect();
        // Batches take as long on a tiny table as on a large one, so few cases draw them.
        let keys = METRICS.iter().map(|metric| metric.key);
        let keys: Vec<_> = keys.filter(|key| seed.is_multiple_of(32) || !key.ends_with("vae")).collect();
        let options = Options {
            seed,
            groups: (groups > 0).then_some(&group),
            split: if flags[1] { Split::Ordered } else { Split::Shuffled },
            limits: if flags[2] { Limits { rows: limit, latents: limit / 4 } } else { Limits::EXACT },
            discrete_latents: flags[3],
            finds_directions: true,
            ..resampled(&keys.join(","), 1)
        };
        let scores = score_arrays(z.view(), &factors, &options).unwrap();
        let printed = format!("{:?}", (&scores.findings, &scores.notes, &scores.warnings));
        prop_assert!(!printed.contains("NaN") && !printed.contains("inf%"), "{printed}");
        let printed = format!("{:?}", scores.directions);
        prop_assert!(!printed.contains("NaN") && !printed.contains("inf"), "{printed}");
        let matrices = scores.information.as_slice().iter().chain(scores.importance.iter().flat_map(|matrix| matrix.as_slice()));
        prop_assert!(matrices.into_iter().all(|share| (0.0..=1.0).contains(share)));
        for score in &scores.metrics {
            let numbers = [score.value, score.chance, score.ideal].into_iter().flatten();
            prop_assert!(numbers.chain(score.interval.into_iter().flatten()).all(f64::is_finite), "{score:?}");
            prop_assert!(score.undefined.as_ref().is_none_or(|reason| !reason.is_empty()));
        }

        let (values, mean_kl) = (Vec::from_iter(z.iter().copied()), vec![1.0; latents.len()]);
        let models = vec![(Codes::from_f64(&values, z.ncols()).unwrap(), &mean_kl[..]); 2];
        for similarity in [Similarity::Lasso, Similarity::Spearman] {
            prop_assert!(udr(&models, similarity, &Context::default()).unwrap().into_iter().all(f64::is_finite));
        }
    }
}
