//! Whole steps: that each parameter moves down the loss that the log reports.

use ndarray::Array2;
use rand::RngExt;
use toml::{Table, toml};
use unbraid_core::schedule::Progress;
use unbraid_core::settings::Settings;
use unbraid_data::{Category, Coding, Feature, Form, ImageShape, Number, Schema};
use unbraid_kernels::Isa;

use crate::loader::Labelled;
use crate::ops::{cpu, from_array, to_array};
use crate::random::{Purpose, stream};
use crate::{Arrays, METHODS, Method, ModelConfig, REGULARISERS, Samples, Step, Terms};

const IMAGE: ImageShape = ImageShape {
    height: 7,
    width: 6,
    channels: 3,
};

/// A tiny method, with the regularisers whose weights are `given`.
fn build(name: &str, given: Table) -> Box<dyn Method> {
    build_for(Form::Image(IMAGE), name, given)
}

fn build_for(form: Form, name: &str, mut given: Table) -> Box<dyn Method> {
    let info = METHODS.iter().find(|info| info.name == name).unwrap();
    let mut keys = [info.network_keys, info.loss_keys].concat();
    let regularisers = REGULARISERS
        .iter()
        .filter(|info| given.contains_key(info.keys[0].name));
    keys.extend(regularisers.flat_map(|info| info.keys));
    given.extend(toml! { latents = 3 hidden = 16 width = 0.2 discriminator_layers = 2 discriminator_hidden = 16 });
    let mut method = (info.build)(&ModelConfig {
        settings: &Settings::new(&keys, &given).unwrap(),
        form,
        data: None,
        rows: 100,
        flow_spec: None,
        seed: 0,
        isa: Isa::all()[0],
    });
    // Livelier than at the start, with no unit exactly at its kink.
    let (mut weights, mut rng) = (method.weights(), stream(2, Purpose::Weights, 0));
    for value in weights.values_mut().flat_map(|array| &mut array.values) {
        *value = 2.0 * *value + rng.random_range(-0.05..0.05);
    }
    method.load_weights(&weights).unwrap();
    method
}

fn step(lr: f64) -> Step {
    let rng = &mut stream(1, Purpose::Batch, 0);
    let mut random = |columns| Array2::from_shape_simple_fn((8, columns), || rng.random::<f32>());
    let mut targets = random(2).mapv(f64::from);
    targets[(3, 1)] = f64::NAN;
    let mut images = || from_array(random(IMAGE.values()).view(), &cpu());
    Step {
        progress: Progress { step: 0, steps: 1 },
        lr,
        lr_decay: 1.0,
        samples: images(),
        transformations: Vec::new(),
        labelled: Some(Labelled {
            samples: images(),
            targets,
        }),
    }
}

fn term(terms: &Terms, name: &str) -> f64 {
    terms.iter().find(|term| term.0 == name).unwrap().1
}

/// The gradients of a first step that leaves the model as it is, read back from Adam's moments.
fn gradients(method: &mut dyn Method) -> Arrays {
    gradients_at(method, &step(0.0))
}

fn gradients_at(method: &mut dyn Method, step: &Step) -> Arrays {
    method.step(step);
    let moments = method.state().into_iter().filter_map(|(name, mut array)| {
        let name = name.strip_prefix("adam.first.")?.to_owned();
        array.values.iter_mut().for_each(|mean| *mean *= 10.0);
        Some((name, array))
    });
    moments.collect()
}

/// Compares the gradients of the arrays whose names start with `part` with central differences.
fn check_gradients(name: &str, given: Table, part: &str) {
    check_on(&Form::Image(IMAGE), &step(0.0), name, given, part);
}

fn check_on(form: &Form, step: &Step, name: &str, given: Table, part: &str) {
    let build = || build_for(form.clone(), name, given.clone());
    let (gradients, mut method) = (gradients_at(&mut *build(), step), build());
    let start = method.weights();
    for array in start.keys().filter(|array| array.starts_with(part)) {
        let gradient = &gradients[array].values;
        let norm = gradient.iter().map(|g| g * g).sum::<f32>().sqrt();
        let mut loss_at = |distance: f32| {
            let mut moved = start.clone();
            let values = moved.get_mut(array).unwrap().values.iter_mut();
            values
                .zip(gradient)
                .for_each(|(value, g)| *value += distance * g / norm);
            method.load_weights(&moved).unwrap();
            term(&method.loss(step), "loss")
        };
        // The loss has kinks, and the nearest may lie within one of the two steps.
        let slopes = [1e-3, 2e-4].map(|h| (loss_at(h) - loss_at(-h)) as f32 / (2.0 * h));
        let agrees = slopes.iter().any(|slope| (slope / norm - 1.0).abs() < 0.03);
        assert!(agrees, "{name} {given:?} {array}: {slopes:?}, not {norm}");
    }
}

#[test]
fn each_method_and_likelihood_descends_its_loss() {
    for info in METHODS
        .iter()
        .filter(|info| info.name != "qlae" && info.is_autoencoder())
    {
        check_gradients(info.name, Table::new(), "");
    }
    for likelihood in ["squared_error", "gaussian"] {
        check_gradients("beta-vae", toml! { likelihood = likelihood beta = 1 }, "");
    }
}

#[test]
fn a_table_with_gaps_descends_its_loss() {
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
    }));
    let rows = Array2::from_shape_fn((8, 5), |(row, slot)| match (row, slot) {
        (1, 0) | (2, 2..) => f32::NAN,
        (_, ..2) => (3.0 * row as f32 + slot as f32).sin(),
        _ => f32::from(row % 3 == slot - 2),
    });
    let step = Step {
        samples: from_array(rows.view(), &cpu()),
        labelled: None,
        ..step(0.0)
    };
    check_on(&form, &step, "beta-tcvae", Table::new(), "");
    for on in ["decoder", "encoder"] {
        let dst = toml! { "dst.weight" = 1e3 "dst.on" = on "dst.gradient" = "full" };
        check_on(&form, &step, "beta-vae", dst, "");
    }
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
fn the_recipes_settings_descend_their_loss() {
    let given = toml! { leak = 0.2 pixels = "centred" weigh_as = 12 kl_weight = 3 };
    for part in ["encoder.0", "decoder"] {
        check_gradients("beta-tcvae", given.clone(), part);
    }
}

#[test]
fn kl_weight_weighs_all_three_parts_of_the_kl() {
    for (estimator, parts) in [("plain", &["kl"][..]), ("mss", &["mi", "tc", "dwkl"])] {
        let [light, heavy] = [1, 3].map(|weight| {
            build(
                "beta-tcvae",
                toml! { kl_weight = weight estimator = estimator },
            )
            .loss(&step(0.0))
        });
        let kl: f64 = parts.iter().map(|name| term(&light, name)).sum();
        assert!((term(&heavy, "loss") - term(&light, "loss") - 2.0 * kl).abs() < 1e-3 && kl > 0.1);
    }
}

#[test]
fn a_ratio_and_the_loss_grow_with_the_weight() {
    let terms = |weight: f64| {
        let given = toml! { "hfs.weight" = weight "dst.weight" = 0 };
        build("beta-vae", given).loss(&step(0.0))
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
        method.encode(&Samples::from_rows(to_array(step(0.0).samples).view())),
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
        method.step(&step(0.01));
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
