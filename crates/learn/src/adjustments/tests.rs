//! Adjustments of an autoencoder whose encoder and decoder are each one linear layer.

use ndarray::{Array2, Axis, array, s};
use toml::{Table, toml};
use unbraid_core::schedule::Progress;

use super::{Adjustments, Latents};
use crate::autoencoder::Autoencoder;
use crate::engine::{Module, cpu, from_array, to_array};
use crate::methods::METHODS;
use crate::model_config::ModelConfig;
use crate::networks::CodeLayers;
use crate::random::{Purpose, stream, uniform};
use crate::testing::{image_form, isa, settings_of};

/// Three uniform factors, each of variance 1, as images of three pixels.
struct Model {
    autoencoder: Autoencoder,
    factors: Array2<f32>,
}

impl Model {
    /// A model whose means are `factors · mixing`.
    fn new(mixing: Array2<f32>) -> Self {
        let settings = settings_of(
            &METHODS[0],
            &toml! { network = "mlp" layers = 0 latents = 3 },
        );
        let config = ModelConfig::new(&settings, image_form([1, 3, 1]), isa());
        let mut model = Self {
            autoencoder: Autoencoder::new(&config, 2),
            factors: uniform(1024, 3, &mut stream(0, Purpose::Batch, 0)) * 3_f32.sqrt(),
        };
        model.code_layers().edit(|mut weights| {
            weights.head.slice_mut(s![.., ..3]).assign(&mixing);
            weights.head_bias.fill(0.3);
        });
        model
    }

    fn outputs(&self) -> Array2<f32> {
        to_array(
            self.autoencoder
                .encode(&from_array(self.factors.view(), &cpu()), &cpu()),
        )
    }

    fn reconstructions(&self) -> Array2<f32> {
        self.autoencoder
            .predict(from_array(self.means().view(), &cpu()))
    }

    /// For each latent, its largest correlation with a factor.
    fn alignment(&self) -> Vec<f32> {
        let standard =
            |x: &Array2<f32>| (x - x.mean_axis(Axis(0)).unwrap()) / x.std_axis(Axis(0), 0.0);
        let correlations = standard(&self.means()).t().dot(&standard(&self.factors)) / 1024.0;
        correlations
            .abs()
            .fold_axis(Axis(1), 0.0, |a: &f32, b| a.max(*b))
            .to_vec()
    }

    /// Whether the adjustments at step 50 of 100 change any weight.
    fn adjust(&mut self, given: Table, named: usize) -> bool {
        let before = self.autoencoder.weights();
        let progress = Progress {
            step: 50,
            steps: 100,
        };
        Adjustments::new(&settings_of(&METHODS[0], &given)).apply(self, named, 0, progress);
        self.autoencoder.weights() != before
    }
}

impl Latents for Model {
    fn means(&self) -> Array2<f32> {
        self.outputs().slice_move(s![.., ..3])
    }

    fn code_layers(&mut self) -> CodeLayers<'_> {
        self.autoencoder.network.code_layers()
    }
}

/// The last two latents lie at 40° to their factors, and differ in scale.
fn turned() -> Model {
    let (sin, cos) = 40_f32.to_radians().sin_cos();
    Model::new(array![
        [1.0, 0.0, 0.0],
        [0.0, 2.0 * cos, 0.7 * sin],
        [0.0, -2.0 * sin, 0.7 * cos]
    ])
}

#[test]
fn a_rotation_unmixes_a_pair_and_leaves_the_reconstructions() {
    let mut model = turned();
    let (outputs, reconstructions) = (model.outputs(), model.reconstructions());
    assert!(model.alignment()[1] < 0.8);
    assert!(model.adjust(toml! { rotate_at = "10%,50%" }, 0));
    assert!(
        model.alignment().iter().all(|&r| r > 0.99),
        "{:?}",
        model.alignment()
    );
    assert!(
        (model.reconstructions() - reconstructions)
            .iter()
            .all(|error| error.abs() < 1e-5)
    );
    let deviations = model.means().std_axis(Axis(0), 0.0);
    assert!(
        (deviations - array![1.0, 2.0, 0.7])
            .iter()
            .all(|error| error.abs() < 0.1)
    );
    assert_eq!(
        model.outputs().slice(s![.., 3..]),
        outputs.slice(s![.., 3..])
    );
    assert!(
        !model.adjust(toml! { rotate_at = 50 }, 0),
        "aligned latents stay"
    );
}

#[test]
fn nothing_is_rotated_at_other_times_or_if_it_is_named_or_a_repeat() {
    assert!(!turned().adjust(toml! { rotate_at = "49,51%" }, 0));
    assert!(turned().adjust(toml! { rotate_at = 50 }, 1));
    assert!(!turned().adjust(toml! { rotate_at = 50 }, 2));
    let mut repeating = Model::new(array![[1.0, 0.0, 0.0], [0.0, 1.0, 1.0], [0.0, 0.0, 0.2]]);
    assert!(!repeating.adjust(toml! { rotate_at = 50 }, 0));
}

#[test]
fn only_collapsed_latents_without_a_name_are_revived() {
    let mut model = Model::new(Array2::from_diag(&array![0.01, 0.1, 0.5]));
    let before = model.outputs();
    assert!(model.adjust(toml! { revive_at = "50%" }, 1));
    let after = model.outputs();
    for kept in [0, 2, 3, 5] {
        assert_eq!(after.column(kept), before.column(kept));
    }
    let revived = after.column(1);
    assert!(revived.mean().unwrap().abs() < 1e-4 && (revived.std(0.0) - 0.9).abs() < 1e-4);
    assert!(
        after
            .column(4)
            .iter()
            .all(|&log_variance| log_variance == -2.0)
    );
    assert!(!model.adjust(toml! { revive_at = "50%" }, 1));
}

#[test]
fn identical_samples_revive_nothing() {
    let mut model = Model::new(Array2::eye(3));
    model.factors.fill(0.5);
    model.adjust(toml! { revive_at = 50 rotate_at = 50 }, 0);
    assert!(model.means().iter().all(|&mean| mean == 0.0));
}
