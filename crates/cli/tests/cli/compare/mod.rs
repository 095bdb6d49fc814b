//! `unbraid compare`, on run folders that the tests write and on a few trained ones.

mod imported;

use std::fs;

use ndarray::Array2;
use serde_json::{Value, json};
use unbraid_table::write::npy::to_npy;

use crate::scratch::Scratch;

const LOW: [f64; 5] = [0.10, 0.30, 0.20, 0.50, 0.40];
const SHIFTED: [f64; 5] = [0.15, 0.36, 0.24, 0.55, 0.46];

impl Scratch {
    /// A finished run, as far as `compare` reads one. `settings` are lines of TOML.
    fn write_run(&self, folder: &str, seed: usize, settings: &str, mig: f64) {
        fs::create_dir_all(self.path(folder)).unwrap();
        let write = |name: &str, text: String| self.write(&format!("{folder}/{name}"), text);
        let head = format!("format = 1\ndata = \"dsprites-lookalike\"\nseed = {seed}");
        let head = match settings.contains("method") {
            true => head,
            false => head + "\nmethod = \"beta-tcvae\"",
        };
        let tail = if settings.contains("fingerprint") {
            ""
        } else {
            "fingerprint = \"one\""
        };
        write("config.toml", format!("{head}\n{settings}\n{tail}\n"));
        write("status.json", status("done"));
        let metrics = json!({
            "mig": {"value": mig}, "gaussian_total_correlation": {"value": 1.0 - mig},
            "infoc": {"value": null},
        });
        write(
            "scores.json",
            json!({"format": 1, "metrics": metrics}).to_string(),
        );
    }

    /// A sweep in the folder `s`, with a run for each value of each group.
    fn write_sweep(&self, groups: &[(&str, &str, &[f64])]) {
        let mut runs = Vec::new();
        for (k, &(name, settings, values)) in groups.iter().enumerate() {
            for (seed, &mig) in values.iter().enumerate() {
                let (folder, variant) = (format!("{k}/{seed}"), name.split('/').next());
                self.write_run(&format!("s/{folder}"), seed, settings, mig);
                let point = Vec::from_iter(name.split(['/', ',']).skip(1));
                runs.push(json!({
                    "name": name, "variant": variant, "point": point, "seed": seed, "folder": folder
                }));
            }
        }
        self.write(
            "s/sweep.json",
            json!({"format": 1, "runs": runs, "later": 0}).to_string(),
        );
    }
}

fn status(state: &str) -> String {
    json!({"format": 1, "state": state, "step": 5, "steps": 5}).to_string()
}

fn of_groups(result: &Value, pointer: &str) -> Value {
    let groups = result["groups"].as_array().unwrap().iter();
    groups
        .map(|group| group.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!(
        (found.as_f64().unwrap() / expected - 1.0).abs() < 1e-4,
        "{found}"
    );
}

#[test]
fn the_seeds_choose_the_test_and_holm_covers_all_tests() {
    let scratch = Scratch::new();
    scratch.write_sweep(&[
        ("base", "", &LOW),
        ("paired", "beta = 2", &SHIFTED),
        ("four", "beta = 3", &SHIFTED[..4]),
        ("one", "beta = 5", &[0.9]),
        ("elsewhere", "fingerprint = \"two\"", &SHIFTED),
        ("twin", "beta = 7", &LOW),
    ]);
    let result = scratch.json("compare s --metrics mig");
    let of = |key| of_groups(&result, &format!("/metrics/mig/difference/{key}"));
    assert_eq!(
        of("test"),
        json!([null, "paired", "welch", null, "welch", null])
    );
    assert_eq!(
        of("conclusion"),
        json!([
            null,
            "higher",
            "too_few_seeds",
            "too_few_seeds",
            "cannot_tell",
            "no_spread"
        ])
    );
    // SciPy's ttest_rel and ttest_ind.
    assert_near(&of("p")[1], 1.55436e-04);
    assert_near(&of("p_holm")[1], 3.0 * 1.55436e-04);
    assert_near(&of("p")[2], 0.83002);
    assert_eq!(result["groups"][1]["runs"][3]["values"]["mig"], 0.55);

    let warnings = [
        "differ in their data",
        "two in 'elsewhere'",
        "'four' (4 done)",
    ];
    let text = scratch
        .run("compare s --verbose")
        .expect(0, &warnings)
        .stdout;
    for phrase in [
        "higher (better)",
        "too few seeds to tell: smallest detectable difference",
        "that are shown (6)",
    ] {
        assert!(
            text.split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains(phrase),
            "{text}"
        );
    }
    let both = scratch.json("compare s");
    assert_eq!(both["correlations"][0]["runs"], 25);
    assert_near(&both["correlations"][0]["value"], -1.0);
}

#[test]
fn a_variant_is_the_baseline_at_equal_grid_points() {
    let scratch = Scratch::new();
    let names = [
        "gmg/beta=2,w=1",
        "gmg/beta=20",
        "gmg/beta=8",
        "base/beta=20",
        "base/beta=2",
    ];
    scratch.write_sweep(&names.map(|name| (name, "", &LOW[..2])));
    let baselines = |flag| of_groups(&scratch.json(&format!("compare s {flag}")), "/baseline");
    assert_eq!(
        baselines("--baseline base"),
        json!([names[4], names[3], null, null, null])
    );
    assert_eq!(baselines("--baseline base/beta=2")[2], names[4]);
    assert_eq!(baselines("")[4], names[0]);
    scratch
        .run("compare s --baseline base")
        .expect(0, &["grid point of 'gmg/beta=8'"]);
    scratch
        .run("compare s --baseline bsae")
        .expect(2, &["the nearest is 'base'"]);
}

#[test]
fn runs_that_did_not_finish_are_counted_and_left_out() {
    let scratch = Scratch::new();
    let values = [0.2, 0.4, 9.0, 9.0, 9.0, 9.0, 9.0, 9.0];
    scratch.write_sweep(&[("a", "", &values), ("b", "steps = 7\nbatch_size = 8", &LOW)]);
    scratch.write("s/0/2/status.json", status("diverged"));
    scratch.write("s/0/2/error.txt", "diverged");
    scratch.write("s/0/3/status.json", status("running"));
    fs::rename(
        scratch.path("s/0/4/status.json"),
        scratch.path("s/0/4/error.txt"),
    )
    .unwrap();
    fs::remove_dir_all(scratch.path("s/0/5")).unwrap();
    scratch.write("s/0/6/scores.json", r#"{"metrics": {"mig": {"val"#);
    fs::remove_file(scratch.path("s/0/7/scores.json")).unwrap();

    let group = &scratch.json("compare s")["groups"][0];
    let counts = json!({
        "done": 3, "diverged": 1, "failed": 1, "unfinished": 1, "missing": 1, "damaged": 1,
        "unscored": 1, "collapsed": 0,
    });
    assert_eq!(group["counts"], counts);
    assert_near(&group["metrics"]["mig"]["mean"], 0.3);
    let warnings = [
        "scores.json': it is cut off",
        "inflate the scores of 'a' (1 of 8)",
        "7 in 'b'",
        "their batch size",
    ];
    scratch.run("compare s").expect(0, &warnings);
}

#[test]
fn loose_runs_are_grouped_by_their_settings_and_no_seed_counts_twice() {
    let scratch = Scratch::new();
    scratch.write_run("runs/r2", 0, "beta = 2", 0.1);
    scratch.write_run("runs/r3/deeper", 1, "beta = 2.0\ncheckpoint_every = 5", 0.3);
    scratch.write_run("runs/r10", 0, "beta = 16", 0.5);
    scratch.write_run("runs/r11", 0, "beta = 2\nreg = \"gmg\"", 0.5);
    scratch.write_run("runs/r12", 1, "beta = 2", 0.9);
    #[cfg(unix)]
    std::os::unix::fs::symlink(scratch.path("runs"), scratch.path("runs/circle")).unwrap();
    let result = scratch.json("compare runs ./runs/r2 runs");
    assert_eq!(
        of_groups(&result, "/name"),
        json!(["reg=none,beta=2", "reg=none,beta=16", "reg=gmg,beta=2"])
    );
    assert_eq!(
        result["groups"][0]["metrics"]["mig"]["range"],
        json!([0.1, 0.3])
    );
    let warning = result["warnings"][0].as_str().unwrap();
    assert!(
        warning.ends_with("r12'") && !warning.contains("r2"),
        "{warning}"
    );

    // A sweep's group takes in more seeds of its setting, and another sweep's namesake stays apart.
    scratch.write_sweep(&[("base", "beta = 9", &LOW[..1])]);
    fs::rename(scratch.path("s"), scratch.path("t")).unwrap();
    scratch.write_sweep(&[("base", "beta = 2", &LOW[..1])]);
    let result = scratch.json("compare s/0/0 s t runs/r3");
    assert_eq!(of_groups(&result, "/name"), json!(["base", "t: base"]));
    assert_eq!(of_groups(&result, "/counts/done"), json!([2, 1]));
}

#[test]
fn final_losses_are_means_of_the_last_hundred_steps() {
    let scratch = Scratch::new();
    scratch.write_run("r", 0, "", 0.1);
    let line = |step, kl| format!("{}\n", json!({"step": step, "time": 0, "kl": kl, "tc": 3}));
    let log = String::from_iter((1..=2000).map(|k| line(10 * k, if k > 1990 { 1 } else { 500 })));
    scratch.write("r/log.jsonl", log + &line(20_005, 21) + "{\"step\":200");
    let result = scratch.json("compare r");
    assert_near(&result["groups"][0]["metrics"]["kl"]["mean"], 2.0);
    assert!(result["groups"][0]["metrics"]["tc"].is_null());
    assert_eq!(
        scratch.json("compare r --metrics tc")["groups"][0]["metrics"]["tc"]["mean"],
        3.0
    );
}

#[test]
fn the_summary_pools_a_variants_groups_or_takes_its_best() {
    let scratch = Scratch::new();
    scratch.write_sweep(&[
        ("a/beta=1", "beta = 1", &[0.1, 0.3]),
        ("a/beta=2", "beta = 2", &[0.5, 0.7]),
        ("b/beta=1", "beta = 1\nlatents = 3", &[0.2, 0.2]),
    ]);
    let rows = |flags: &str| {
        let line = format!("compare s --summary --metrics mig --format latex {flags}");
        let text = scratch.run(&line).expect(0, &[]).stdout;
        assert_eq!(text.matches("begin{tabular}").count(), 1);
        let rows = text
            .lines()
            .filter(|line| line.contains("\\pm") && line.contains('&'));
        let rows = rows.map(|row| row.replace([' ', '\\', '{', '}'], "").replace("$pm$", "±"));
        Vec::from_iter(rows.map(|row| {
            row.replace("textbfboldmath", "")
                .replace("rlap$^dagger$", "")
        }))
    };
    assert_eq!(rows("")[0], "a/beta=1&2&0.200±0.141");
    assert_eq!(rows("--by variant"), ["a&4&0.400±0.258", "b&2&0.200±0.000"]);
    assert_eq!(rows("--by beta")[0], "beta=1&4&0.200±0.082");
    assert_eq!(rows("--best mig")[0], "a/beta=2&2&0.600±0.141");
    let lowest = scratch.json("compare s --best gaussian_total_correlation");
    assert_eq!(lowest["summary"][0]["groups"], json!(["a/beta=2"]));
    let csv = scratch.run("compare s --summary --by variant --metrics mig --format csv");
    assert!(
        csv.stdout.ends_with("b,b/beta=1,mig,2,0.2,0,0.2\n"),
        "{}",
        csv.stdout
    );
    scratch
        .run("compare s --by betta")
        .expect(2, &["nearest is 'beta'"]);
    scratch
        .run("compare s --best sap")
        .expect(2, &["there are: mig"]);
}

#[test]
fn collapsed_runs_are_counted_and_kept() {
    let scratch = Scratch::new();
    scratch.write_sweep(&[("a", "", &LOW)]);
    for (seed, kl) in [0.003, 4.0].into_iter().enumerate() {
        let line = json!({"step": 10, "time": 0, "kl": kl});
        scratch.write(&format!("s/0/{seed}/log.jsonl"), format!("{line}\n"));
    }
    let outcome = scratch.run("compare s");
    outcome.expect(0, &["collapsed runs", "'a' (1 of 5)"]);
    assert_eq!(scratch.json("compare s")["summary"][0]["runs"], 5);
}

#[test]
fn names_stay_text_in_every_format() {
    let scratch = Scratch::new();
    let name = "=<b>a_b|50%\\x";
    scratch.write_sweep(&[("[base]", "beta = 1", &LOW), (name, "beta = 16", &SHIFTED)]);
    let output = |flags| {
        scratch
            .run(&format!("compare s {flags}"))
            .expect(0, &[])
            .stdout
    };
    assert!(output("--format markdown").contains(r"| =\<b\>a\_b\|50%\\x |"));
    let latex = output("--format latex");
    assert!(
        latex.contains(r"=$<$b$>$a\_b$|$50\%\textbackslash{}x &"),
        "{latex}"
    );
    assert!(latex.contains("\\midrule\n{[}base]"));
    let csv = output("--format csv --metrics mig");
    let rows = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(','))));
    let cell = |column| rows[2][rows[0].iter().position(|&name| name == column).unwrap()];
    assert_eq!(
        ["group", "max", "test", "done"].map(cell),
        [&format!("'{name}"), "0.55", "paired", "5"]
    );

    output("--report page.html");
    let page = scratch.text("page.html");
    assert!(page.contains("=&lt;b&gt;a_b") && !page.contains("<b>a_b"));
    assert!(page.contains("beta (log scale)") && page.contains("Rank correlations"));
    // Ten runs: two metrics by group and against beta, and one against the other.
    assert_eq!(page.matches("<circle").count(), 50);
}

#[test]
fn latex_spells_greek_as_math_and_fits_each_table_to_the_line() {
    let scratch = Scratch::new();
    scratch.write_sweep(&[("β-VAE", "beta = 1", &LOW), ("ασω", "beta = 16", &SHIFTED)]);
    let outcome = scratch.run("compare s --format latex --verbose");
    let latex = outcome.expect(0, &[]).stdout;
    assert!(latex.is_ascii(), "{latex}");
    assert!(latex.contains(r"$\beta$-VAE") && latex.contains(r"$\alpha$$\sigma$$\omega$"));
    let count = |text| latex.matches(text).count();
    assert!(count("\\toprule") > 1);
    assert_eq!(count("\\resizebox"), count("\\toprule"));
    assert_eq!(count("{"), count("}"));
}

#[test]
fn mistakes_are_explained() {
    let scratch = Scratch::new();
    scratch
        .run("compare .")
        .expect(2, &["no run in or below it"]);
    scratch
        .run("compare nowhere")
        .expect(2, &["'nowhere'", "does not exist"]);
    scratch
        .run("compare squares.npz")
        .expect(2, &["it is a file"]);
    scratch.write_sweep(&[("a", "", &LOW)]);
    for (flags, phrase) in [
        ("--metrics migg", "the nearest is 'mig'"),
        ("--metrics infoc", "no run has a value"),
        ("--metrics udr", "add --rank"),
        ("--format tex", "(all: text, markdown, csv, latex)"),
        ("--report page.csv", "end the name in .html"),
        ("--rank", "has no model.safetensors"),
    ] {
        scratch
            .run(&format!("compare s {flags}"))
            .expect(2, &[phrase]);
    }
    scratch.write("s/0/0/config.toml", "format = 1");
    scratch
        .run("compare s/0/0")
        .expect(2, &["no data fingerprint"]);
    scratch.write("s/sweep.json", r#"{"format": 2, "runs": 3}"#);
    scratch
        .run("compare s")
        .expect(2, &["has format 2", "upgrade"]);
    scratch.write("s/sweep.json", r#"{"format": 1, "runs": [{"#);
    scratch
        .run("compare s")
        .expect(2, &["sweep.json", "run its sweep again"]);
}

#[test]
fn ranking_prefers_the_seeds_that_agree() {
    let scratch = Scratch::new();
    let train = |flags: &str| scratch.train(&format!("--steps 300 --set lr=0.005 {flags}"));
    let summary = train("--method beta-vae --set beta=1 --seed 0 --out runs/a");
    train("--method beta-vae --set beta=1 --seed 1 --out runs/b");
    // The first model again under another seed's name, which it must match perfectly.
    fs::create_dir(scratch.path("runs/c")).unwrap();
    for name in ["model.safetensors", "status.json", "scores.json"] {
        scratch.write(
            &format!("runs/c/{name}"),
            scratch.read(&format!("runs/a/{name}")),
        );
    }
    scratch.write(
        "runs/c/config.toml",
        scratch
            .text("runs/a/config.toml")
            .replace("seed = 0", "seed = 2"),
    );
    // At the higher rate these collapse to one code, and have nothing to rank by.
    for seed in 0..2 {
        train(&format!(
            "--method qlae --set lr=0.001 --no-report --seed {seed} --out runs/q{seed}"
        ));
    }

    let twins = scratch.json("compare runs/a runs/c --rank");
    assert_near(&twins["ranking"]["runs"][0]["recurrence"], 1.0);
    assert_near(
        &twins["groups"][0]["runs"][0]["values"]["kl"],
        summary["losses"]["kl"].as_f64().unwrap(),
    );
    let vaes = scratch.json("compare runs/a runs/b runs/c --rank --metrics mig");
    let (ranked, top) = (&vaes["ranking"]["runs"], &vaes["ranking"]["top"][0]);
    assert_eq!([0, 1, 2].map(|k| &ranked[k]["seed"]), [0, 2, 1]);
    let mig = |k: usize| {
        vaes["groups"][0]["runs"][k]["values"]["mig"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(top["value"], mig(0));
    assert_eq!(top["place"], 1 + u8::from(mig(1) > mig(0)));

    let all = scratch.json("compare runs --rank");
    let of = |pointer| of_groups(&all, &format!("/metrics/{pointer}"));
    assert_eq!(
        of("udr/mean")[0],
        vaes["groups"][0]["metrics"]["udr"]["mean"]
    );
    assert!(of("udr/mean")[1].as_f64().unwrap() > 0.0);
    assert_eq!(of("udr/difference/conclusion")[1], "not_independent");
    let tc = of("sampled_total_correlation/mean")[0].as_f64().unwrap();
    assert!(tc > 0.0 && of("sampled_total_correlation/n") == json!([3, 2]));

    scratch.write("runs/b/model.safetensors", "cut off");
    scratch
        .run("compare runs/a runs/b --rank")
        .expect(0, &["cannot rank", "need another finished seed"]);
}

#[test]
fn a_shortened_name_keeps_the_network() {
    let scratch = Scratch::new();
    for (network, n) in [("conv", 16), ("resnet", 32)] {
        let numbers = ["batch_size", "beta", "hidden", "latents"].map(|key| format!("{key} = {n}"));
        let numbers = numbers.join("\n");
        let settings = format!("method = \"beta-vae\"\nnetwork = \"{network}\"\n{numbers}");
        scratch.write_run(network, 0, &settings, 0.5);
    }
    assert_eq!(
        of_groups(&scratch.json("compare conv resnet"), "/name"),
        json!(["network=conv", "network=resnet"])
    );
}

#[test]
fn the_table_to_paste_marks_the_best_and_its_ties_on_each_data_set() {
    let scratch = Scratch::new();
    let near = [0.50, 0.10, 0.40, 0.20, 0.45];
    scratch.write_sweep(&[
        ("low", "", &LOW),
        ("best", "beta = 2", &SHIFTED),
        ("near", "beta = 3", &near),
        ("elsewhere", "fingerprint = \"two\"", &[0.8, 0.9]),
    ]);
    let table = |format| {
        scratch
            .run(&format!("compare s --format {format}"))
            .expect(0, &[])
            .stdout
    };
    let markdown = table("markdown");
    let lines = Vec::from_iter(markdown.lines().map(|line| line.replace(' ', "")));
    assert_eq!(lines[0], "|group|runs|MIG↑|Gaussiantotalcorrelation↓|");
    assert_eq!(
        lines[2..6],
        [
            "|low|5|0.300±0.158|0.700±0.158|",
            "|best|5|**0.352±0.161**|**0.648±0.161**|",
            "|near|5|0.330±0.172†|0.670±0.172†|",
            "|elsewhere|2|0.850±0.071|0.150±0.071|",
        ]
    );
    assert!(markdown.contains("best mean on the same data") && !markdown.contains('#'));
    let latex = table("latex");
    assert!(
        latex.contains(r"\textbf{\boldmath 0.352 $\pm$ 0.161}")
            && latex.contains(r"MIG $\uparrow$")
    );
    assert!(latex.is_ascii() && !latex.contains("section"), "{latex}");
    assert_eq!(
        scratch.json("compare s")["summary"][2]["metrics"]["mig"]["standing"],
        "tied"
    );
}

#[test]
fn three_groups_fit_one_screen() {
    let scratch = Scratch::new();
    scratch.write_sweep(&[
        ("a", "", &LOW),
        ("b", "beta = 2", &SHIFTED),
        ("c", "beta = 3", &LOW),
    ]);
    let keys = unbraid::metrics()
        .into_iter()
        .filter(|metric| metric.default);
    let keys = Vec::from_iter(keys.map(|metric| metric.key));
    for (group, seed) in (0..3).flat_map(|group| (0..5).map(move |seed| (group, seed))) {
        let file = |name: &str| format!("s/{group}/{seed}/{name}");
        let mut scores = scratch.read_json(&file("scores.json"));
        let mig = scores["metrics"]["mig"].clone();
        scores["metrics"] = keys
            .iter()
            .map(|&key| (key, json!({"value": LOW[(seed + group) % 5]})))
            .collect();
        scores["metrics"]["mig"] = mig;
        scratch.write(&file("scores.json"), scores.to_string());
        let losses = json!({"step": 10, "time": 0, "kl": 4 + seed, "reconstruction": 50 + seed});
        scratch.write(&file("log.jsonl"), format!("{losses}\n"));
    }
    let text = scratch.run("compare s").expect(0, &[]).stdout;
    assert!(text.lines().count() <= 24, "{text}");
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert!(
        text.contains("'b' against 'a': better on MIG (+0.052); cannot tell on"),
        "{text}"
    );
}

#[test]
fn an_interval_that_leaves_the_scale_gets_an_arrowhead() {
    let scratch = Scratch::new();
    let arrowheads = |values: &[f64]| {
        scratch.write_sweep(&[("a", "", values)]);
        scratch
            .run("compare s --metrics mig --report page.html")
            .expect(0, &[]);
        let page = scratch.text("page.html");
        (
            page.matches("The interval goes on to").count(),
            page.contains("An arrowhead marks"),
        )
    };
    assert_eq!(arrowheads(&LOW[..2]), (2, true));
    assert_eq!(arrowheads(&LOW), (0, false));
}
