//! Packs and replays, on whole trainers. A software adapter will do.

use toml::{Table, toml};
use unbraid_core::settings::Settings;
use unbraid_data::{Dataset, OpenOptions};
use unbraid_gpu::Counts;

use super::{Gpu, Packs, Seat};
use crate::engine::Terms;
use crate::loader::Loader;
use crate::methods::{METHODS, MethodInfo};
use crate::model_config::ModelConfig;
use crate::testing::{isa, settings_of};
use crate::trainer::Trainer;

fn rooms(side: usize) -> Box<dyn Dataset> {
    let options = OpenOptions {
        size: Some((side, side)),
        ..OpenOptions::default()
    };
    unbraid_data::open("shapes3d-lookalike", &options)
        .unwrap()
        .dataset
}

/// A method with its own settings and those of the trainer.
struct Run {
    info: &'static MethodInfo,
    settings: Settings,
}

impl Run {
    fn new(method: &str, given: Table) -> Self {
        let info = METHODS.iter().find(|info| info.name == method).unwrap();
        let settings = settings_of(info, &given);
        Self { info, settings }
    }

    fn trainer<'a>(&'a self, data: &'a dyn Dataset) -> Trainer<'a> {
        let loader = Loader::new(
            data,
            &self.info.batch_spec(&self.settings),
            &self.settings,
            None,
        )
        .unwrap();
        let method = (self.info.build)(&ModelConfig::for_training(&self.settings, &loader, isa()));
        Trainer::new(method, loader, &self.settings)
    }
}

fn pack<'a>(runs: &'a [Run], data: &'a dyn Dataset) -> Vec<Trainer<'a>> {
    let seats = Packs::new(Gpu::open(1).unwrap()[0], runs.len(), 1e6).open(runs.len());
    let seated = |(run, seat): (&'a Run, Seat)| {
        let mut trainer = run.trainer(data);
        trainer.place(seat).unwrap();
        trainer
    };
    runs.iter().zip(seats).map(seated).collect()
}

/// Each run's losses in two rounds.
fn losses(runs: &[Run], data: &dyn Dataset) -> Vec<Vec<Terms>> {
    let mut trainers = pack(runs, data);
    let [first, second] = [(); 2].map(|()| Trainer::advance_all(&mut trainers).unwrap());
    first
        .into_iter()
        .zip(second)
        .map(|rounds| [rounds.0, rounds.1].concat())
        .collect()
}

/// The first run diverges, and the second has shorter rounds than the third.
#[test]
#[ignore = "needs an adapter"]
fn a_run_in_a_pack_gets_the_losses_that_it_gets_alone() {
    let data = rooms(8);
    let recipe =
        toml! { edges = 0.5 pixels = "centred" clip_ratio = 2 rotate_at = "2" "hfs.weight" = 2 };
    let gap = toml! { "gmg.weight" = 30 "gmg.gradient" = "full" "dst.weight" = 1 "dst.on" = "encoder" estimator = "mss" };
    let plain = [
        "annealed-vae",
        "factor-vae",
        "dip-vae-ii",
        "ada-gvae",
        "qlae",
        "wae",
    ]
    .map(|name| (name, Table::new()));
    for (method, own) in [("beta-tcvae", recipe), ("beta-tcvae", gap)]
        .into_iter()
        .chain(plain)
    {
        let runs = [toml! { seed = 0 lr = 1e12 }, toml! { seed = 1 checkpoint_every = 3 }, toml! { seed = 2 beta = 3 gamma = 7 checkpoint_every = 4 }].map(|mut given| {
            given.extend(toml! { batch_size = 6 latents = 3 hidden = 8 width = 0.125 init = "he" discriminator_layers = 1 discriminator_hidden = 8 });
            given.extend(own.clone());
            Run::new(method, given)
        });
        let together = losses(&runs, &*data);
        assert!(
            together[0].iter().flatten().any(|term| !term.1.is_finite()),
            "{method}"
        );
        for at in [1, 2] {
            assert_eq!(together[at], losses(&runs[at..=at], &*data)[0], "{method}");
        }
    }
}

/// The networks are narrow, but have as many layers as those for 64×64 images.
#[test]
#[ignore = "needs an adapter"]
fn a_replayed_step_has_few_launches_and_a_round_waits_once() {
    let data = rooms(64);
    let recipe = toml! { edges = 0.5 pixels = "centred" clip_ratio = 2 "hfs.weight" = 2 };
    for (mut given, most) in [(Table::new(), 80), (recipe, 100)] {
        given.extend(toml! { batch_size = 2 latents = 4 hidden = 8 width = 0.0625 });
        let runs = [(); 3].map(|()| Run::new("beta-tcvae", given.clone()));
        let [alone, packed] = [&runs[..1], &runs].map(|runs| {
            let mut trainers = pack(runs, &*data);
            Trainer::advance_all(&mut trainers).unwrap();
            let before = Counts::so_far();
            assert_eq!(Trainer::advance_all(&mut trainers).unwrap()[0].len(), 10);
            Counts::so_far() - before
        });
        println!("{alone:?} alone, and {packed:?} in a pack");
        assert!(alone == packed && alone.waits == 1 && (400..=10 * most).contains(&alone.launches));
    }
}
