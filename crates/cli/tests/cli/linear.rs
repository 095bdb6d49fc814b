//! `ica`, and the default for tables, which starts from it.

use ndarray::{Array2, ArrayView1, Axis, concatenate, s};
use serde_json::Value;
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npy;

use crate::scratch::{Scratch, noise, number};

/// Nearly Gaussian noise. Uniform noise would be a source of its own.
fn gaussian(rows: usize, columns: usize) -> Array2<f64> {
    let terms = (10..34).map(|seed| noise(seed, rows, columns));
    terms.reduce(|sum, term| sum + term).unwrap() / 24_f64.sqrt()
}

/// Writes `x.npy`, a mixture of the four sources that it returns, in `width` columns.
fn mixture(scratch: &Scratch, rows: usize, width: usize, bend: f64) -> Array2<f64> {
    let sources = noise(1, rows, 4);
    let [first, second] = [2, 3].map(|seed| sources.dot(&noise(seed, 4, width)) / 2.0);
    let mixed = first + second.pow2() * bend + gaussian(rows, width) * 0.02;
    scratch.write("x.npy", to_npy(mixed.view()));
    sources
}

fn correlation(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    let [a, b] = [a, b].map(|x| &x - x.mean().unwrap());
    (a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()).abs()
}

fn latent(scratch: &Scratch, k: usize) -> Vec<f64> {
    scratch.numbers("codes.csv", &format!("z{k}"))
}

/// The mean over the `sources` of the best correlation with one of a run's first four latents.
fn recovery(scratch: &Scratch, run: &str, sources: &Array2<f64>) -> f64 {
    scratch.json(&format!("encode {run} --out codes.csv"));
    let codes = Vec::from_iter((0..4).map(|k| latent(scratch, k)));
    let best = |source| {
        let all = codes.iter().map(|z| correlation(z[..].into(), source));
        all.fold(0.0, f64::max)
    };
    sources.columns().into_iter().map(best).sum::<f64>() / 4.0
}

fn explained(summary: &Value) -> [f64; 2] {
    ["model", "pca"].map(|key| number(&summary["reconstruction"]["variance_explained"][key]))
}

#[test]
fn a_linear_mixture_is_unmixed_and_stays_linear() {
    // The wider table takes the path that never forms the covariance.
    for width in [4, 12, 300] {
        let scratch = Scratch::new();
        let sources = mixture(&scratch, 3000, width, 0.0);
        let summary = scratch.json("train x.npy --out run");
        assert_eq!(summary["method"], "nonlinear-ica");
        assert_eq!(summary["active_latents"], 4, "{width}");
        assert_eq!(summary["steps"], 0, "{width}");
        assert_eq!(summary["sources"], 4, "{width}");
        assert!(recovery(&scratch, "run", &sources) > 0.98, "{width}");
        let [model, pca] = explained(&summary);
        assert!(pca > 0.99 && (model - pca).abs() < 1e-4, "{model} {pca}");
        assert!(
            scratch
                .text("run/report.html")
                .contains("for PCA with 4 components")
        );
    }
}

#[test]
fn a_bent_mixture_gets_a_nonlinear_part_that_beats_pca_and_ica() {
    let scratch = Scratch::new();
    let sources = mixture(&scratch, 3000, 16, 0.25);
    let summary = scratch.json("train x.npy --out run");
    let [model, pca] = explained(&summary);
    assert!(model > pca + 0.01, "{model} {pca}");
    scratch.json("train x.npy --method ica --set latents=4 --out ica --no-report");
    let [ours, linear] = ["run", "ica"].map(|run| recovery(&scratch, run, &sources));
    assert!(ours > linear, "{ours} {linear}");

    // What the data decided is stored, so the run repeats and is still the command's own.
    scratch.json("train --config run/config.toml --out again --no-report --threads 1");
    assert!(scratch.read("again/model.safetensors") == scratch.read("run/model.safetensors"));
    let resumed = scratch.json("train x.npy --out run --or-resume --no-report");
    assert_eq!(resumed["steps"], summary["steps"]);
}

#[test]
fn ica_tells_sources_from_gaussian_directions() {
    let scratch = Scratch::new();
    let all = concatenate![Axis(1), noise(1, 4000, 2), gaussian(4000, 4)];
    scratch.write("x.npy", to_npy(all.dot(&noise(2, 6, 6)).view()));
    let summary = scratch.json("train x.npy --method ica --set latents=6 --out run");
    scratch.json("encode run --out codes.csv");
    let (mut of_sources, mut others) = (Vec::new(), Vec::new());
    for k in 0..6 {
        let z = latent(&scratch, k);
        let is_source = (0..2).any(|j| correlation(z[..].into(), all.column(j)) > 0.98);
        let list = if is_source {
            &mut of_sources
        } else {
            &mut others
        };
        list.push(number(&summary["stability"][k]));
    }
    assert!(
        of_sources.len() == 2 && of_sources.iter().all(|&value| value > 0.98),
        "{of_sources:?}"
    );
    assert!(others.iter().any(|&value| value < 0.9), "{others:?}");
    assert!(scratch.text("run/report.html").contains("unstable"));
    scratch
        .run("train x.npy --method ica --steps 5")
        .expect(2, &["'steps' must be 0"]);
    scratch
        .run("train soft-discs --method ica")
        .expect(2, &["ica learns from a table"]);
}

#[test]
fn a_short_wide_table_is_not_memorised() {
    let scratch = Scratch::new();
    let signal = noise(1, 200, 3).dot(&noise(2, 3, 60));
    scratch.write("x.npy", to_npy((signal + noise(3, 200, 60)).view()));
    let summary = scratch.json("train x.npy --out run");
    assert_eq!(summary["active_latents"], 3);
    let [model, pca] = explained(&summary);
    assert!(model > pca - 1e-3, "{model} {pca}");

    let forced = scratch.json("train x.npy --method beta-vae --set beta=0.1 --steps 900 --out vae");
    let warnings = forced["warnings"].to_string();
    assert!(warnings.contains("memorised"), "{warnings}");
    assert!(
        !warnings.contains("too short") && !warnings.contains("latents="),
        "{warnings}"
    );
}

#[test]
fn a_few_labels_find_a_factor_that_is_weak_in_the_data() {
    let scratch = Scratch::new();
    let mut sources = noise(1, 2000, 12);
    sources.column_mut(0).mapv_inplace(|x| x * 0.3);
    let mixed = sources.dot(&noise(2, 12, 40)) + noise(3, 2000, 40) * 0.1;
    scratch.write("x.npy", to_npy(mixed.view()));
    scratch.write("y.npy", to_npy(sources.slice(s![.., ..1])));
    scratch.json(
        "train x.npy --factors y.npy --reg labels:count=100 --steps 200 --out run --no-report",
    );
    scratch.json("encode run --out codes.csv");
    let found = correlation(latent(&scratch, 0)[..].into(), sources.column(0));
    assert!(found > 0.98, "{found}");
}

#[test]
fn a_move_between_two_overlapping_classes_is_the_distance_of_their_means() {
    let scratch = Scratch::new();
    let (mut rows, classes) = (
        gaussian(2000, 6),
        Array2::from_shape_fn((2000, 1), |(row, _)| (row % 2) as f64),
    );
    rows.column_mut(0).scaled_add(2.0, &classes.column(0));
    scratch.write("x.npy", to_npy(rows.view()));
    let labels = String::from_iter((0..2000).map(|row| ["no\n", "yes\n"][row % 2]));
    scratch.write("y.csv", format!("sick\n{labels}"));
    scratch.json("train x.npy --factors y.csv --reg labels --out run --no-report");
    scratch.json("edit run x.npy --move sick=+1 --out moved.npy");
    let moved = read_matrix(&scratch.path("moved.npy").to_string_lossy()).unwrap() - rows;
    let distance = moved.column(0).mean().unwrap();
    assert!((distance - 2.0).abs() < 0.2, "{distance}");
}

#[test]
fn odd_tables_get_a_model() {
    let scratch = Scratch::new();
    let narrow = noise(1, 400, 1);
    let twice = concatenate![Axis(1), narrow, narrow, Array2::ones((400, 1))];
    for (index, table) in [noise(2, 6, 300), noise(3, 12, 3), narrow, twice]
        .iter()
        .enumerate()
    {
        scratch.write("x.npy", to_npy(table.view()));
        for (run, flags) in ["", "--method ica", "--set latents=9 --steps 5"]
            .iter()
            .enumerate()
        {
            let summary = scratch.json(&format!("train x.npy {flags} --out run{index}{run}"));
            assert!(number(&summary["active_latents"]) >= 1.0, "{index} {flags}");
        }
    }
}

#[test]
fn a_run_that_began_under_the_former_recipe_keeps_it() {
    let scratch = Scratch::new();
    mixture(&scratch, 400, 6, 0.0);
    let command = "train x.npy --steps 5 --no-report --out run --or-resume";
    scratch.json(&format!("{command} --preset default --method beta-tcvae"));
    assert_eq!(scratch.json(command)["method"], "beta-tcvae");
}

#[test]
fn a_setting_of_a_vae_selects_the_vae_and_a_sweep_needs_no_steps() {
    let scratch = Scratch::new();
    mixture(&scratch, 400, 6, 0.0);
    for (run, flags) in ["--set beta=4", "--reg hfs", "--set column_weight=3"]
        .iter()
        .enumerate()
    {
        let summary = scratch.json(&format!(
            "train x.npy {flags} --steps 5 --no-report --out {run}"
        ));
        assert_eq!(summary["method"], "beta-tcvae", "{flags}");
    }
    let variants = "[variants.default]\n[variants.ica]\nmethod = 'ica'";
    scratch.write(
        "s.toml",
        format!("seeds = 2\n[base]\ndata = 'x.npy'\n{variants}"),
    );
    for _ in 0..2 {
        scratch.json("sweep s.toml --out s");
    }
    let compared = scratch.json("compare s");
    assert_eq!(compared["groups"].as_array().unwrap().len(), 2);
    assert!(!compared["warnings"].to_string().contains("differ in their"));

    // The printed commands describe the same runs, and a renamed variant keeps its folders.
    let printed = scratch
        .run("sweep s.toml --out p --on print")
        .expect(0, &[])
        .stdout;
    assert_eq!(printed.lines().count(), 4);
    for line in printed.lines() {
        scratch.json(&line[line.find(" train ").unwrap()..].replace('\'', ""));
    }
    assert!(
        scratch.read("p/default/seed1/model.safetensors")
            == scratch.read("s/default/seed1/model.safetensors")
    );
    scratch.write(
        "s.toml",
        scratch
            .text("s.toml")
            .replace("variants.default", "variants.renamed"),
    );
    scratch.json("sweep s.toml --out s");
    assert!(!scratch.path("s/renamed").exists());

    // A variant that needs the VAE differs from the plain one in its regulariser alone.
    let variants = "[variants.plain]\n[variants.hfs]\nreg = 'hfs'";
    scratch.write(
        "v.toml",
        format!("seeds = 1\n[base]\ndata = 'x.npy'\nsteps = 5\n{variants}"),
    );
    scratch.json("sweep v.toml --out v");
    assert!(
        scratch
            .text("v/plain/seed0/config.toml")
            .contains("beta-tcvae")
    );
}
