//! Whole steps: that each parameter moves down the loss that the log reports.

use ndarray::Array2;
use rand::RngExt;
use toml::{Table, toml};
use unbraid_core::schedule::Schedule;
use unbraid_data::{Category, Coding, Feature, Form, Number, Schema};

use super::{Autoencoding, Optimisers};
use crate::engine::{Arrays, SAMPLES, Step, Terms};
use crate::learner::StepInfo;
use crate::loader::{LABELLED_SAMPLES, TARGETS};
use crate::method::Method;
use crate::methods::METHODS;
use crate::methods::beta_vae::BetaVae;
use crate::methods::info::{Family, MethodInfo};
use crate::model_config::ModelConfig;
use crate::random::{Purpose, stream};
use crate::regularisers::{Batch, Regulariser, Term};
use crate::samples::Samples;
use crate::testing::{
    FIRST, assert_gradients, drawn, first_gradients, image_form, isa, perturb, settings_of, term,
};

const IMAGE: [usize; 3] = [7, 6, 3];

/// A tiny method, with the regularisers whose weights are `given`.
fn build(name: &str, given: Table) -> Box<dyn Method> {
    let info = METHODS.iter().find(|info| info.name == name).unwrap();
    build_with(image_form(IMAGE), info, given, info.build)
}

fn build_with(
    form: Form,
    info: &MethodInfo,
    mut given: Table,
    build: fn(&ModelConfig) -> Box<dyn Method>,
) -> Box<dyn Method> {
    given.extend(toml! { latents = 3 hidden = 16 width = 0.2 discriminator_layers = 2 discriminator_hidden = 16 });
    let mut method = build(&ModelConfig {
        rows: 100,
        ..ModelConfig::new(&settings_of(info, &given), form, isa())
    });
    perturb(&mut *method, 2.0, 0.05, 2);
    method
}

/// Random images, labelled ones, and their targets.
fn batch() -> [Array2<f32>; 3] {
    let rng = &mut stream(1, Purpose::Batch, 0);
    let mut random = |columns| Array2::from_shape_simple_fn((8, columns), || rng.random::<f32>());
    let mut targets = random(2);
    targets[(3, 1)] = f32::NAN;
    let [images, labelled] = [IMAGE.iter().product(); 2].map(random);
    [images, labelled, targets]
}

fn step_on(method: &dyn Method, lr: f64, batch: impl IntoIterator<Item = Array2<f32>>) -> Step {
    drawn(|inputs| {
        for (name, matrix) in [SAMPLES, LABELLED_SAMPLES, TARGETS].into_iter().zip(batch) {
            inputs.matrix(name, matrix);
        }
        method.draw(StepInfo { lr, ..FIRST }, inputs);
    })
}

fn losses(method: &dyn Method) -> Terms {
    method.loss(&step_on(method, 0.0, batch()))
}

fn gradients(method: &mut dyn Method) -> Arrays {
    method.step(&step_on(method, 0.0, batch()));
    first_gradients(method)
}

/// Compares the gradients of the arrays whose names start with `part` with central differences.
fn check_gradients(name: &str, given: Table, part: &str) {
    println!("{name} {given:?}");
    check_on(build(name, given), batch(), part);
}

fn check_on(mut method: Box<dyn Method>, batch: impl IntoIterator<Item = Array2<f32>>, part: &str) {
    let step = &step_on(&*method, 0.0, batch);
    method.step(step);
    let (mut gradients, weights) = (first_gradients(&*method), method.weights());
    gradients.retain(|name, _| name.starts_with(part) && weights.contains_key(name));
    let loss = |method: &dyn Method| term(&method.loss(step), "loss");
    assert_gradients(&mut *method, &gradients, &[1e-3, 2e-4], 0.0, |method| {
        loss(method)
    });
}

/// A regulariser that depends on every tensor of the pass, and leaves its gradient to burn.
struct OfEverything;

impl Regulariser for OfEverything {
    fn evaluate(&self, batch: &Batch) -> Term {
        batch.differentiate(|seen| {
            let inputs = seen.inputs.narrow(1, 0, seen.outputs.dims()[1]);
            let spread = seen.log_variance.unwrap().exp() * seen.mean.cos();
            (seen.outputs * inputs).square().mean() + (spread + seen.sample.square()).mean()
        })
    }
}

/// A β-VAE in which [`OfEverything`] outweighs the other terms.
fn with_tensor_regulariser(form: Form) -> Box<dyn Method> {
    build_with(form, &METHODS[0], toml! { "dst.weight" = 300 }, |config| {
        let beta = Schedule::constant(1.0);
        let mut method = Autoencoding::new(config, BetaVae { beta }, Optimisers::DEFAULT);
        method.regularisers[0].regulariser = Box::new(OfEverything);
        Box::new(method)
    })
}

#[test]
fn a_regulariser_written_with_tensors_descends_its_term() {
    let method = with_tensor_regulariser(image_form(IMAGE));
    let terms = losses(&*method);
    assert!(300.0 * term(&terms, "dst") > term(&terms, "reconstruction"));
    assert!(term(&terms, "dst_gradient_ratio") > 0.1);
    check_on(method, batch(), "");
}

#[test]
fn each_method_and_likelihood_descends_its_loss() {
    for info in METHODS
        .iter()
        .filter(|info| info.name != "qlae" && info.family == Family::Autoencoder)
    {
        check_gradients(info.name, Table::new(), "");
    }
    for likelihood in ["squared_error", "gaussian"] {
        check_gradients("beta-vae", toml! { likelihood = likelihood beta = 1 }, "");
    }
}

#[test]
fn a_table_with_missing_values_descends_its_loss() {
    let number = Coding::Number(Number {
        mean: 0.0,
        scale: 1.0,
        deviation: 1.0,
        range: [-3.0, 3.0],
        has_missing: true,
        ..Number::default()
    });
    let category = Coding::Category(Category {
        labels: ["a", "b", "c"].map(String::from).into(),
        shares: vec![1.0 / 3.0; 3],
    });
    let column = |coding| Feature {
        name: String::new(),
        coding,
    };
    let form = Form::Row(std::sync::Arc::new(Schema {
        columns: [number.clone(), category, number].map(column).into(),
        named: false,
        stored_width: 3,
        robust: true,
        typical_total: None,
    }));
    let rows = Array2::from_shape_fn((8, 5), |(row, slot)| match (row, slot) {
        (1, 0) | (2, 2..) => f32::NAN,
        (_, ..2) => (3.0 * row as f32 + slot as f32).sin(),
        _ => f32::from(row % 3 == slot - 2),
    });
    let (rows, vae) = ([rows], &METHODS[1]);
    let on_table = |info: &MethodInfo, given| build_with(form.clone(), info, given, info.build);
    check_on(on_table(&METHODS[0], Table::new()), rows.clone(), "");
    for on in ["decoder", "encoder"] {
        let dst = toml! { "dst.weight" = 1e3 "dst.on" = on "dst.gradient" = "full" };
        check_on(on_table(vae, dst), rows.clone(), "");
    }
    let ica = METHODS.iter().find(|info| info.name == "nonlinear-ica");
    let given = toml! { sources = 3 correction_weight = 1.0 };
    check_on(on_table(ica.unwrap(), given), rows.clone(), "");
    check_on(with_tensor_regulariser(form), rows.clone(), "");
}

/// The weights are large enough to outweigh the reconstruction. An entropic plan is frozen in the
/// gradient, so its gap is checked where it is uniform; `unbraid-ot` checks the rest.
#[test]
fn each_regulariser_descends_its_term() {
    for cost in ["cosine", "scaled_sqeuclidean"] {
        for (on, gradient, part) in [
            ("encoder", "output", ""),
            ("decoder", "full", ""),
            ("decoder", "output", "decoder"),
        ] {
            let dst = toml! { "dst.weight" = 1e3 "dst.cost" = cost "dst.on" = on "dst.gradient" = gradient };
            let gmg = toml! { "gmg.weight" = 1e4 "gmg.cost" = cost "gmg.on" = on "gmg.gradient" = gradient "gmg.epsilon0" = 1e3 };
            for given in [
                dst.clone(),
                gmg.clone(),
                dst.into_iter().chain(gmg).collect(),
            ] {
                check_gradients("beta-vae", given, part);
            }
        }
    }
    check_gradients("ada-gvae", toml! { "hfs.weight" = 100 }, "");
    check_gradients("beta-tcvae", toml! { "labels.weight" = 20 }, "");
}

#[test]
fn a_residual_network_descends_its_loss() {
    check_gradients(
        "beta-vae",
        toml! { network = "resnet" leak = 0.2 beta = 1 },
        "",
    );
}

#[test]
fn the_recipes_settings_descend_their_loss() {
    let given = toml! { leak = 0.2 pixels = "centred" weigh_as = 12 kl_weight = 3 };
    for part in ["encoder.0", "decoder"] {
        check_gradients("beta-tcvae", given.clone(), part);
    }
}

#[test]
fn edges_add_their_loss_and_its_gradient() {
    for given in [
        toml! { edges = 3 pixels = "centred" },
        toml! { edges = 3 likelihood = "gaussian" network = "mlp" },
        toml! { edges = 3 network = "resnet" leak = 0.2 },
        toml! { edges = 3 "dst.weight" = 1e3 "dst.gradient" = "full" },
    ] {
        check_gradients("beta-vae", given, "");
    }
    check_gradients("qlae", toml! { edges = 3 }, "decoder");

    let method = build("beta-vae", toml! { edges = 3 beta = 0 });
    let terms = losses(&*method);
    let sum = term(&terms, "reconstruction") + 3.0 * term(&terms, "edges");
    assert!((term(&terms, "loss") / sum - 1.0).abs() < 1e-6);
    assert_eq!(
        method.decode(Array2::zeros((2, 3)).view()).dim(),
        (2, IMAGE.iter().product())
    );
}

#[test]
fn kl_weight_weighs_all_three_parts_of_the_kl() {
    for (estimator, parts) in [("plain", &["kl"][..]), ("mss", &["mi", "tc", "dwkl"])] {
        let [light, heavy] = [1, 3].map(|weight| {
            losses(&*build(
                "beta-tcvae",
                toml! { kl_weight = weight estimator = estimator },
            ))
        });
        let kl: f64 = parts.iter().map(|name| term(&light, name)).sum();
        assert!((term(&heavy, "loss") - term(&light, "loss") - 2.0 * kl).abs() < 1e-3 && kl > 0.1);
    }
}

#[test]
fn a_ratio_and_the_loss_grow_with_the_weight() {
    let terms = |weight: f64| {
        let given = toml! { "hfs.weight" = weight "dst.weight" = 0 };
        losses(&*build("beta-vae", given))
    };
    let (light, heavy) = (terms(1.0), terms(5.0));
    let ratio = term(&light, "hfs_gradient_ratio");
    assert!(ratio > 0.0 && (term(&heavy, "hfs_gradient_ratio") / ratio - 5.0).abs() < 1e-9);
    assert_eq!(term(&light, "dst_gradient_ratio"), 0.0);
    assert!((term(&heavy, "loss") - term(&light, "loss") - 4.0 * term(&light, "hfs")).abs() < 1e-9);
}

#[test]
fn the_discriminator_learns_from_its_own_loss_alone() {
    let [light, heavy] =
        [0.0, 100.0].map(|gamma| gradients(&mut *build("factor-vae", toml! { gamma = gamma })));
    let plain = gradients(&mut *build("beta-vae", toml! { beta = 1 }));
    for (name, gradient) in &light {
        match plain.get(name) {
            Some(plain) => assert_eq!(gradient, plain, "{name}"),
            None => assert!(
                *gradient == heavy[name] && gradient.values.iter().any(|&g| g != 0.0),
                "{name}"
            ),
        }
    }
    assert_ne!(light["encoder.0.weight"], heavy["encoder.0.weight"]);
}

#[test]
fn qlae_rounds_its_codes_and_decays_only_the_networks_weights() {
    check_gradients("qlae", Table::new(), "decoder");
    let method = build("qlae", toml! { values = 3 });
    let (codes, book) = (
        method.encode(&Samples::from_rows(batch()[0].view())),
        method.weights(),
    );
    assert!(codes.log_variance.is_none());
    for ((_, latent), code) in codes.mean.indexed_iter() {
        assert!(book["codebook"].values[3 * latent..][..3].contains(code));
    }
    assert_eq!(
        method.decode(codes.mean.view()),
        method.decode((&codes.mean + 1e-3).view())
    );

    let [free, decayed] = [0.0, 10.0].map(|decay| {
        let mut method = build("qlae", toml! { weight_decay = decay });
        method.step(&step_on(&*method, 0.01, batch()));
        method.weights()
    });
    for (name, array) in &free {
        assert_eq!(*array != decayed[name], name.ends_with("weight"), "{name}");
    }
    // Straight through the rounding, the reconstruction reaches the encoder.
    let gradients = gradients(&mut *build("qlae", toml! { commit = 0 }));
    assert!(
        gradients["encoder.0.weight"]
            .values
            .iter()
            .any(|&g| g != 0.0)
    );
}
