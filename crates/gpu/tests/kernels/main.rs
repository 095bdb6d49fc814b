//! Each kernel against the CPU's, on awkward shapes and with several runs. A software adapter will do.
#![cfg(feature = "gpu")]

mod adam;
mod codes;
mod layers;
mod pixels;
mod transport;

use std::sync::OnceLock;

use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unbraid_gpu::{Adapter, Buffer, Card};
use unbraid_kernels::Isa;

/// Runs `check` with the first card to itself.
fn on_card(check: impl FnOnce(&Card)) {
    static CARD: OnceLock<Card> = OnceLock::new();
    let card = CARD.get_or_init(|| Card::open(&Adapter::chosen().unwrap()[0]).unwrap());
    let work = || {
        check(card);
        Ok(())
    };
    card.exclusively(work).unwrap();
}

/// Each new shape compiles its own shaders, so cases are few and failures are not shrunk.
fn cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    }
}

fn isa() -> Isa {
    Isa::all()[0]
}

/// For each run, `len` values from −1 to 1.
fn draws(seed: u64, runs: usize, len: usize) -> Vec<Vec<f32>> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let run = |_| (0..len).map(|_| rng.random_range(-1.0..1.0)).collect();
    (0..runs).map(run).collect()
}

fn mapped(runs: Vec<Vec<f32>>, change: impl Fn(f32) -> f32) -> Vec<Vec<f32>> {
    runs.into_iter()
        .map(|run| run.into_iter().map(&change).collect())
        .collect()
}

/// Checks one run's share of `found`, to within `tolerance` times the largest expected value.
#[track_caller]
fn assert_close(what: &str, found: &Buffer, run: usize, expected: &[f32], tolerance: f32) {
    let found = found.read().unwrap();
    let scale = expected.iter().fold(1e-3_f32, |most, x| most.max(x.abs()));
    for (at, (found, expected)) in found[run * expected.len()..][..expected.len()]
        .iter()
        .zip(expected)
        .enumerate()
    {
        assert!(
            (found - expected).abs() <= tolerance * scale,
            "{what}[{at}] of run {run} is {found}, not {expected}"
        );
    }
}
