use std::time::Duration;

use super::*;

fn given(settings: &[(&str, &str)]) -> Result<Layer> {
    let owned = settings
        .iter()
        .map(|&(key, value)| (key.into(), value.into()));
    layers::given(&owned.collect::<Vec<_>>())
}

fn file(bytes: impl AsRef<[u8]>) -> Result<Layer> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("settings.toml");
    std::fs::write(&path, bytes).unwrap();
    layers::file(&path)
}

fn resolve<const N: usize>(layers: [Result<Layer>; N]) -> Result<Config> {
    let data = given(&[("data", "dsprites-lookalike")]);
    let layers: Result<Vec<_>> = [data].into_iter().chain(layers).collect();
    Config::resolve(&layers?, &Context::default())
}

fn message<const N: usize>(layers: [Result<Layer>; N]) -> String {
    resolve(layers).err().unwrap().to_string()
}

#[test]
fn later_layers_win() {
    let layers = [
        layers::preset("standard"),
        file("lr = 0.5\nlatents = 4"),
        given(&[("latents", "7")]),
    ];
    let config = resolve(layers).unwrap();
    let values = config.settings.table();
    assert_eq!(config.steps(), 300_000);
    assert_eq!(values["lr"], 0.5.into());
    assert_eq!(values["latents"], 7.into());
    assert_eq!(values["beta"], 6.0.into());
}

#[test]
fn the_recipe_holds_unless_a_method_or_a_preset_is_named() {
    let toml = |config: Result<Config>| config.unwrap().to_toml();
    let lr = || given(&[("lr", "0.5")]);
    let recipe = toml(resolve([lr()]));
    assert_eq!(recipe, toml(resolve([layers::preset("default"), lr()])));
    assert!(recipe.contains("lr = 0.5") && recipe.contains("width = 0.5"));
    for layer in [
        given(&[("method", "beta-tcvae")]),
        layers::preset("standard"),
    ] {
        let plain = resolve([layer]).unwrap();
        assert_eq!(plain.budget(), None);
        for line in ["beta = 6.0", "width = 1.0", "weigh_as = 0"] {
            assert!(plain.to_toml().contains(line), "{line}");
        }
    }
}

#[test]
fn every_preset_resolves() {
    for preset in presets::PRESETS {
        assert!(
            resolve([layers::preset(preset.name)]).is_ok(),
            "{}",
            preset.name
        );
    }
}

#[test]
fn a_stored_config_resolves_to_itself() {
    let mut config = resolve([given(&[
        ("estimator", "mss"),
        ("lr", "3e-7"),
        ("budget", "2m"),
    ])])
    .unwrap();
    let unmeasured = Config::resolve(&[file(config.to_toml()).unwrap()], &Context::default());
    assert_eq!(
        unmeasured.unwrap().budget(),
        Some(Budget::Time(Duration::from_secs(120)))
    );

    config.set_steps(700).unwrap();
    config.fingerprint = Some("abc".into());
    let again = Config::resolve(&[file(config.to_toml()).unwrap()], &Context::default()).unwrap();
    assert_eq!(again.to_toml(), config.to_toml());
    assert_eq!(
        again.budget(),
        None,
        "the steps were fixed by the first run"
    );
}

#[test]
fn a_budget_replaces_the_steps_below_it_and_the_reverse() {
    let timed = resolve([layers::preset("standard"), given(&[("budget", "1.5M")])]).unwrap();
    assert_eq!(timed.budget(), Some(Budget::Time(Duration::from_secs(90))));
    let counted = resolve([file("budget = '1h'"), given(&[("steps", "5")])]).unwrap();
    assert_eq!((counted.budget(), counted.steps()), (None, 5));
    assert!(message([given(&[("budget", "20")])]).contains("with its unit"));
}

#[test]
fn unknown_names_get_the_nearest() {
    for (typed, nearest) in [
        ("betta", "beta"),
        ("learning_rate", "lr"),
        ("batch-size", "batch_size"),
    ] {
        let message = message([given(&[(typed, "1")])]);
        assert!(
            message.contains(&format!("nearest is '{nearest}'")),
            "{message}"
        );
    }
    assert!(message([given(&[("method", "betavae")])]).contains("nearest is 'beta-vae'"));
    assert!(message([layers::preset("std")]).contains("nearest is 'standard'"));
}

#[test]
fn a_bad_value_is_traced_to_its_file_even_when_overridden() {
    let message = message([file("lr = -1"), given(&[("lr", "1")])]);
    assert!(
        message.contains("settings.toml") && message.contains("above 0"),
        "{message}"
    );
}

#[test]
fn a_setting_of_another_method_is_refused_unless_its_method_was_overridden() {
    let beta_vae = || given(&[("method", "beta-vae")]);
    assert!(message([file("estimator = 'mss'"), beta_vae()]).contains("--method beta-tcvae"));
    let config = resolve([file("method = 'beta-tcvae'\nestimator = 'mss'"), beta_vae()]).unwrap();
    assert!(!config.to_toml().contains("estimator"));

    let stored = resolve([given(&[("method", "dip-vae-i"), ("latents", "4")])])
        .unwrap()
        .to_toml();
    let config = resolve([file(stored), given(&[("method", "dip-vae-ii")])]).unwrap();
    let values =
        ["lambda_d_factor", "init", "latents"].map(|key| config.settings.table()[key].clone());
    assert_eq!(values, [1.0.into(), "he".into(), 4.into()]);
}

#[test]
fn factors_do_not_follow_a_config_to_other_data() {
    let stored = || file("data = 'a.npy'\nfactors = 'f.npy'\nfingerprint = 'x'");
    let same = resolve([stored(), given(&[("data", "a.npy")])]).unwrap();
    assert!(same.open_options().unwrap().factors.is_some() && same.fingerprint.is_some());
    let other = resolve([stored(), given(&[("data", "b.npy")])]).unwrap();
    assert!(other.open_options().unwrap().factors.is_none() && other.fingerprint.is_none());
}

#[test]
fn files_are_utf_8_with_or_without_a_mark() {
    let text = "\u{feff}# café\r\nsteps = 12\r\n";
    assert_eq!(resolve([file(text)]).unwrap().steps(), 12);
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [utf16, b"# caf\xe9".to_vec()] {
        assert!(message([file(bytes)]).contains("saved as UTF-8"));
    }
}

#[test]
fn other_files_are_refused() {
    assert!(message([file("format = 3\nnew_key = 1")]).contains("upgrade unbraid"));
    assert!(message([file("lr: 0.1")]).contains("line 1"));
    assert!(message([file("[train]\nlr = 0.1")]).contains("[train]"));
    assert!(message([file(b"PK\x03\x04\0\0")]).contains("not a TOML file"));
}

#[test]
fn a_regulariser_is_the_same_however_it_is_written() {
    let expected = resolve([given(&[("reg", "hfs"), ("reg", "gmg:weight=5,on=encoder")])]);
    let expected = expected.unwrap().to_toml();
    for text in [
        "reg = ['gmg: weight = 5, on = encoder', 'hfs']",
        "reg = 'hfs, gmg'\ngmg.weight = 5\ngmg.on = 'encoder'",
        "reg = ['gmg', 'hfs']\n[gmg]\nweight = 5\non = 'encoder'",
        &expected,
    ] {
        assert_eq!(resolve([file(text)]).unwrap().to_toml(), expected, "{text}");
    }
    let layered = resolve([
        file("reg = 'gmg:weight=1,on=encoder'"),
        given(&[("reg", "hfs"), ("gmg.weight", "5")]),
    ]);
    assert_eq!(layered.unwrap().to_toml(), expected);
}

#[test]
fn only_methods_that_accept_the_value_are_suggested() {
    let refusal = |network| message([given(&[("method", "qlae"), ("network", network)])]);
    assert!(refusal("mlp").contains("infogan-cr"));
    let resnet = refusal("resnet");
    assert!(resnet.contains("beta-vae") && !resnet.contains("infogan-cr"));
    assert!(!refusal("other").contains("--method"));
}
