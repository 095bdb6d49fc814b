//! `did` and `infogan-cr`.

use serde_json::Value;
use unbraid::{Context, Run, TrainOptions, train};

use crate::scratch::{Scratch, cut_at};

const DISCS: &str = "train --preset discs";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_default_mode_learns_the_discs_and_reports_on_its_generator() {
    let scratch = Scratch::new();
    let summary = scratch.json(&format!("{DISCS} --out run"));
    let plain = scratch.json(&format!("{DISCS} --set mode=none --metrics mig --out none"));
    let [mig, baseline] = [&summary, &plain].map(|run| number(&run["metrics"]["mig"]["value"]));
    assert!(mig > baseline + 0.03, "{mig} against {baseline}");
    let figures = &summary["generator_metrics"];
    assert!(number(&figures["spread_ratio"]) < 0.3, "{figures}");
    assert!(number(&figures["generated_error"]) < number(&figures["real_error"]));
    assert!(number(&figures["real_error"]) < 2.0 && number(&figures["code_shift"]) < 0.3);

    let axes = &scratch.read_json("run/generator.json")["axes"];
    assert!((0..3).all(|j| number(&axes[j]["purity"]) > 0.7), "{axes}");
    let page = scratch.text("run/report.html");
    for title in [
        "Generated images",
        "Spread within",
        "Shift of codes",
        "Each axis",
    ] {
        assert!(page.contains(title), "{title}");
    }

    // The scores are those of the real images' codes.
    scratch.json("encode run --out codes.npz");
    let mig = |source: &str| {
        scratch.json(&format!(
            "score {source} --metrics mig --resamples 0 --exact"
        ))
    };
    assert_eq!(
        mig("run")["metrics"]["mig"]["value"],
        mig("codes.npz:mean codes.npz:factors")["metrics"]["mig"]["value"]
    );
}

#[test]
fn the_broadcast_generator_gives_the_place_of_a_disc_its_own_axes() {
    let scratch = Scratch::new();
    let mig = |network: &str| {
        let small =
            "--set mode=none --set width=0.25 --set latents=6 --set batch_size=16 --steps 1000";
        let line = format!("{DISCS} {small} --set network={network} --metrics mig --out {network}");
        number(&scratch.json(&line)["metrics"]["mig"]["value"])
    };
    let [broadcast, plain] = ["broadcast", "conv"].map(mig);
    assert!(broadcast > plain + 0.1, "{broadcast} against {plain}");
}

#[test]
fn the_published_loss_is_flagged_and_then_ends_with_its_last_good_checkpoint() {
    let scratch = Scratch::new();
    let published = format!("{DISCS} --set mode=published --set checkpoint_every=5000");
    let phrases = [
        "'norm_growth' passed 10",
        "diverged",
        "'difference_norm' is",
        "no floor",
        "norm_limit=0",
    ];
    scratch
        .run(&format!("{published} --out run"))
        .expect(1, &phrases);
    let status = scratch.read_json("run/status.json");
    assert_eq!(status["state"], "diverged");
    assert!(status["error"].as_str().unwrap().contains("no floor"));
    let kept = Run::open(scratch.path("run")).unwrap().step();
    assert!(kept > 200 && kept < 2000 && status["step"] == kept);
    scratch
        .run("report run")
        .expect(0, &["'norm_growth' passed 10", "training diverged"]);

    let summary = scratch.json(&format!(
        "{published} --set norm_limit=0 --metrics mig --out on"
    ));
    assert!(number(&summary["losses"]["difference_norm"]) > 1e5);
    assert!(summary["warnings"].to_string().contains("norm_growth"));

    let config = scratch.text("run/config.toml");
    scratch.write(
        "run/config.toml",
        config.replace("norm_limit = 100000.0", "norm_limit = 0"),
    );
    scratch.json("train --resume run --no-report");
    assert!(scratch.read("run/model.safetensors") == scratch.read("on/model.safetensors"));
}

#[test]
fn a_wild_learning_rate_ends_as_diverged() {
    let wild = Scratch::new().run(&format!("{DISCS} --set lr=1 --steps 200"));
    wild.expect(1, &["'encoding' is", "lower lr"]);
}

#[test]
fn the_contrastive_loss_alone_makes_the_axes_compact() {
    let summary = Scratch::new().json(&format!(
        "{DISCS} --set mode=contrastive --steps 1200 --metrics mig"
    ));
    assert!(
        number(&summary["generator_metrics"]["spread_ratio"]) < 0.3,
        "{summary}"
    );
}

#[test]
fn infogan_cr_learns_to_read_its_codes_and_its_pairs() {
    let settings = "--set network=mlp --set latents=3 --set noise_inputs=0 --set alpha_from=0.3";
    let summary = Scratch::new().json(&format!(
        "train soft-discs --method infogan-cr {settings} --steps 1500 --metrics mig"
    ));
    // Guessing gives 0.5 and ln 3.
    let losses = &summary["losses"];
    assert!(
        number(&losses["info"]) < 0.1 && number(&losses["contrastive"]) < 0.8,
        "{losses}"
    );
}

#[test]
fn a_resumed_run_is_the_same_byte_for_byte() {
    let scratch = Scratch::new();
    for (method, key, value) in [
        ("did", "mode", "published"),
        ("did", "mode", "repaired"),
        ("infogan-cr", "alpha_from", "0.3"),
    ] {
        let options = |out: &str| {
            let options = TrainOptions::new(scratch.path("squares.npz").display())
                .set("method", method)
                .set(key, value);
            let settings = [
                ("width", 0.25),
                ("hidden", 16.0),
                ("batch_size", 8.0),
                ("steps", 30.0),
            ];
            let mut options = settings
                .iter()
                .fold(options, |all, (key, value)| all.set(key, value));
            options.report = false;
            options.out(scratch.path(&format!("{value}-{out}")))
        };
        train(&options("whole"), &Context::default()).unwrap();
        train(&options("broken"), &cut_at(17)).unwrap_err();
        scratch.json(&format!("train --resume {value}-broken --no-report"));
        for file in ["model.safetensors", "checkpoint.safetensors"] {
            let [whole, broken] =
                ["whole", "broken"].map(|run| scratch.read(&format!("{value}-{run}/{file}")));
            assert!(whole == broken, "{method} {value} {file}");
        }
        assert_eq!(
            scratch.log(&format!("{value}-whole")),
            scratch.log(&format!("{value}-broken"))
        );
    }
}

#[test]
fn both_methods_decode_traverse_and_sweep_at_any_size() {
    let scratch = Scratch::new();
    scratch.write_squares("odd.npz", 14, 3);
    let sweep = "seeds = '1..2'\nmetrics = ['mig', 'purity']\n[base]\ndata = 'odd.npz'\nsteps = 20\nwidth = 0.25\n\
                 latents = 2\n[grid]\nmethod = ['did', 'infogan-cr']";
    scratch.write("both.toml", sweep);
    scratch.json("sweep both.toml --out runs");
    let compared = scratch
        .run("compare runs --metrics generator,purity")
        .expect(0, &[])
        .stdout;
    assert!(
        compared.contains("Error on real images") && compared.contains("Purity"),
        "{compared}"
    );

    scratch.write("codes.csv", "z0,z1\n1,-1\n7,-3\n0,0\n");
    for method in ["did", "infogan-cr"] {
        scratch.json(&format!(
            "train odd.npz --method {method} --set latents=2 --steps 5 --no-report --out {method}"
        ));
        scratch.json(&format!("traverse {method} --out moved.gif"));
        assert!(scratch.read("moved.gif").starts_with(b"GIF"));
        // A code beyond the prior is decoded as the nearest one within it.
        scratch.json(&format!("decode {method} codes.csv --out images.npy"));
        let (bytes, size) = (scratch.read("images.npy"), 4 * 14 * 14 * 3);
        let images = Vec::from_iter(bytes[bytes.len() - 3 * size..].chunks(size));
        assert!(images[0] == images[1] && images[0] != images[2]);
    }
}

#[test]
fn settings_that_contradict_are_refused() {
    let scratch = Scratch::new();
    scratch.write_people();
    for (flags, phrase) in [
        (
            "squares.npz --set compared=7",
            "'latents' gives only 6 axes",
        ),
        (
            "squares.npz --set compared=3 --set compared_among=2",
            "'compared_among' gives only 2",
        ),
        (
            "squares.npz --set compared_among=9",
            "'compared_among' is 9",
        ),
        (
            "squares.npz --set mode=none --set delta=0.5",
            "'delta' does nothing with mode=none",
        ),
        (
            "squares.npz --set mode=published --set lambda_orth=1",
            "without mode=repaired",
        ),
        ("squares.npz --reg gmg", "takes no regulariser"),
        ("people.csv", "learns from images"),
    ] {
        scratch
            .run(&format!("train {flags} --method did --out run"))
            .expect(2, &[phrase]);
        assert!(!scratch.path("run").exists());
    }
}
