//! `--device gpu`. A software adapter will do.

use ndarray::{Array2, Array4};
use serde_json::Value;
use unbraid_table::write::npy::{to_npy, to_npz};

use crate::scratch::{Outcome, Scratch, TINY, noise};

const SQUARES: &str = "squares.npz --set width=0.25 --set hidden=32 --set batch_size=16";
const FLOWS: &str = "squares.npz --set sequences=images --set hidden=32 --set latents=4 \
                     --set potential_width=8 --set batch_size=8";

/// The arrays of a checkpoint whose names begin so.
fn arrays(scratch: &Scratch, run: &str, start: &str) -> Vec<(String, Vec<f32>)> {
    let bytes = scratch.read(&format!("{run}/checkpoint.safetensors"));
    let (length, rest) = bytes.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let header: serde_json::Map<String, Value> = serde_json::from_slice(header).unwrap();
    let array = |(name, entry): (String, Value)| {
        let [from, to] = [0, 1].map(|end| entry["data_offsets"][end].as_u64().unwrap() as usize);
        let words = data[from..to].as_chunks().0.iter();
        (name, words.map(|word| f32::from_le_bytes(*word)).collect())
    };
    let chosen = header.into_iter().filter(|each| each.0.starts_with(start));
    chosen.map(array).collect()
}

fn norm(values: impl Iterator<Item = f32>) -> f32 {
    values.map(|x| x * x).sum::<f32>().sqrt()
}

#[track_caller]
fn assert_losses_alike(losses: [&Value; 2], flags: &str) {
    let [expected, found] = losses.map(|terms| terms.as_object().unwrap());
    assert!(expected.keys().eq(found.keys()), "{flags}");
    for (term, expected) in expected {
        let [expected, found] = [expected, &found[term]].map(|value| value.as_f64().unwrap());
        assert!(
            (found - expected).abs() < 1e-3 * expected.abs() + 1e-4,
            "{flags}: {term} is {found}, not {expected}"
        );
    }
}

/// Compares the runs `cpu` and `gpu`: their losses, their gradients as Adam has averaged them, and
/// their weights.
#[track_caller]
fn assert_alike(scratch: &Scratch, [cpu, gpu]: [&Value; 2], flags: &str) {
    assert_losses_alike([&cpu["losses"], &gpu["losses"]], flags);
    // Adam takes a whole step along a gradient that is only rounding.
    for (start, floor) in [("optimiser.adam.first", 1e-5), ("model", 1e-2)] {
        let [expected, found] =
            [cpu, gpu].map(|run| arrays(scratch, run["run"].as_str().unwrap(), start));
        assert!(!expected.is_empty() && expected.len() == found.len());
        for ((name, expected), (_, found)) in expected.iter().zip(found) {
            let error = norm(expected.iter().zip(found).map(|(a, b)| a - b));
            let size = norm(expected.iter().copied());
            assert!(
                error < 0.01 * size + floor,
                "{flags}: {name} is off by {error} in {size}"
            );
        }
    }
}

fn assert_first_steps_agree(cases: &[String]) {
    let scratch = Scratch::new();
    // Of a size that needs a margin, and with all the levels of a photograph.
    let images = Array4::from_shape_fn((40, 14, 14, 3), |(n, y, x, c)| {
        (n * x + 9 * y * (c + 1) + 60 * c) as u8
    });
    let factors = Array2::from_shape_fn((40, 2), |(n, k)| [n / 8, n % 8][k] as i64);
    let members = [
        ("images", to_npy(images.view())),
        ("factors", to_npy(factors.view())),
    ];
    scratch.write("odd.npz", to_npz(&members));
    scratch.write_people();
    for flags in cases {
        let [cpu, gpu] = ["cpu", "gpu"].map(|device| {
            scratch.json(&format!(
                "train {flags} --steps 3 --no-report --device {device}"
            ))
        });
        assert_eq!(gpu["kernels"], "gpu");
        assert_alike(&scratch, [&cpu, &gpu], flags);
    }
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn each_autoencoder_takes_the_steps_of_the_cpu() {
    let cases = [
        "beta-tcvae --set estimator=mss",
        "beta-vae --set likelihood=gaussian",
        "annealed-vae --set likelihood=squared_error",
        "factor-vae --set discriminator_layers=2 --set discriminator_hidden=32",
        "dip-vae-i",
        "dip-vae-ii",
        "ada-gvae",
        "qlae",
        "wae",
    ];
    assert_first_steps_agree(&cases.map(|case| format!("{SQUARES} --method {case}")));
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn the_recipe_takes_the_steps_of_the_cpu_and_tries_its_starts_there() {
    let small = "--set hidden=32 --set batch_size=16";
    assert_first_steps_agree(&[
        format!("odd.npz {small} --set rotate_at=never --set revive_at=never"),
        // These weights are so small that every latent counts as collapsed.
        format!("odd.npz {small} --set init=glorot --set rotate_at=1 --set revive_at=1"),
        format!("people.csv {small} --preset default --method beta-tcvae --set clip_ratio=0.3"),
        format!("people.csv {small} --set latents=4 --set sources=3"),
    ]);
    let line = format!("train squares.npz {small} --set start_steps=3 --steps 24 --device gpu");
    (Scratch::new().run(&line)).expect(0, &["of 2 starts"]);
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn each_regulariser_takes_the_steps_of_the_cpu_on_images_and_tables() {
    let all = "--reg gmg:gradient=full --reg dst:on=encoder,cost=scaled_sqeuclidean --reg hfs";
    assert_first_steps_agree(&[
        format!("odd.npz {TINY} --set init=he {all} --reg labels"),
        format!("people.csv --method beta-tcvae --set hidden=32 {all}"),
        // The host computes this gap.
        "people.csv --method beta-vae --set hidden=32 --reg gmg:solver=robust".into(),
    ]);
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn flows_take_the_steps_of_the_cpu() {
    assert_first_steps_agree(&[
        format!("{FLOWS} --preset exact --set labelled=0.5"),
        format!("{FLOWS} --preset reference --set network=conv --set width=0.25 --set lr=1e-4"),
    ]);
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn each_gan_takes_the_steps_of_the_cpu() {
    // At the usual start all images are alike, and rounding decides the gradient of their differences.
    let did = "--method did --set difference_hidden=16 --set init=he --set output_bias=0";
    assert_first_steps_agree(&[
        format!("odd.npz {TINY} {did} --set mode=repaired"),
        format!("{SQUARES} --method infogan-cr --set alpha_from=0"),
    ]);
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn a_residual_network_takes_the_steps_of_the_cpu() {
    let flags = "--set network=resnet --set layers=1 --set init=he";
    assert_first_steps_agree(&[format!("odd.npz {TINY} {flags}")]);
}

/// Mesa's software adapter cuts a shader's loop off at 65,535 turns.
#[test]
#[ignore = "needs --features gpu and an adapter"]
fn no_thread_sums_over_all_the_pixels_of_a_batch() {
    let flags = "--set width=0.05 --set hidden=8 --set batch_size=20 --set init=he --set lr=1e-5";
    assert_first_steps_agree(&[format!("squares.npz --image-size 64 {flags}")]);
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn a_run_moves_between_the_cpu_and_the_gpu() {
    let scratch = Scratch::new();
    let flags = "--set lr_decay=0 --set init=he --set checkpoint_every=7 --no-report";
    let unbroken = scratch.train(&format!("{flags} --steps 25 --out cpu"));
    scratch.train(&format!("{flags} --steps 2 --out moved"));
    let phrases = ["goes on with gpu", "the GPU holds all the images"];
    (scratch.run("train --resume moved --steps 20 --no-report --device gpu")).expect(0, &phrases);
    let back = scratch.run("train --resume moved --steps 25 --no-report --json");
    let moved = serde_json::from_str(&back.expect(0, &["add --device gpu"]).stdout).unwrap();
    assert_alike(&scratch, [&unbroken, &moved], "moved");
    let [expected, found] = ["cpu", "moved"].map(|run| scratch.log(run));
    assert_eq!(found.len(), 4);
    for (expected, found) in expected.iter().zip(&found[1..]) {
        let ratio = expected["loss"].as_f64().unwrap() / found["loss"].as_f64().unwrap();
        assert!(expected["step"] == found["step"] && (ratio - 1.0).abs() < 1e-3);
    }
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn a_divergence_on_the_gpu_is_found_at_its_own_step() {
    let scratch = Scratch::new();
    for device in ["cpu", "gpu"] {
        let line = format!("train squares.npz {TINY} --set lr=1e-3@3..1e9@3 --device {device}");
        scratch.run(&line).expect(1, &["diverged", "step 5"]);
    }
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn a_gpu_with_too_little_memory_is_an_error_that_leaves_nothing() {
    let scratch = Scratch::new();
    // The distances to the codebook's values are then one array of 32 GiB.
    let sizes = "--set batch_size=8192 --set latents=1024 --set values=1024 --set hidden=4";
    let outcome = scratch.run(&format!(
        "train squares.npz --method qlae {sizes} --device gpu --out run"
    ));
    let outcome = outcome.expect(1, &["too little memory", "batch_size", "--device cpu"]);
    assert!(!outcome.stderr.contains("panicked") && !scratch.path("run").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_gpu_is_an_error_that_leaves_nothing() {
    let scratch = Scratch::new();
    let mut command = scratch.command("train squares.npz --device gpu --out run");
    for drivers in [
        "VK_ICD_FILENAMES",
        "VK_DRIVER_FILES",
        "__EGL_VENDOR_LIBRARY_FILENAMES",
    ] {
        command.env(drivers, scratch.path("none.json"));
    }
    let outcome = Outcome::from(command.output().unwrap());
    match cfg!(feature = "gpu") {
        true => outcome.expect(1, &["no GPU was found", "--device cpu"]),
        false => outcome.expect(2, &["--features gpu", "--device cpu"]),
    };
    assert!(!scratch.path("run").exists());
    (scratch.run("train squares.npz --device cuda")).expect(2, &["cpu, or gpu"]);
    (scratch.run("train squares.npz --set device=gpu")).expect(2, &["give --device"]);
}

#[test]
fn a_sweep_passes_the_device_to_its_commands() {
    let scratch = Scratch::new();
    scratch.write(
        "s.toml",
        "seeds = [0]\n[base]\ndata = 'squares.npz'\nsteps = 9",
    );
    let listed = scratch.run("sweep s.toml --on print --device gpu");
    assert!(listed.expect(0, &[]).stdout.contains(" --device gpu "));
}

/// The weights and moments in a run's checkpoint.
fn state(scratch: &Scratch, run: &str) -> [Vec<(String, Vec<f32>)>; 2] {
    ["model", "optimiser"].map(|start| arrays(scratch, run, start))
}

/// The resumed run is so short that its batches are sent to the GPU, which holds the other's data.
#[test]
#[ignore = "needs --features gpu and an adapter"]
fn a_run_repeats_its_bytes_across_a_resume() {
    let scratch = Scratch::new();
    let flags = "--set network=mlp --set hidden=8 --set batch_size=8 --set lr_decay=0 --set clip_ratio=2 \
                 --set rotate_at=15 --reg hfs:weight=0.1 --reg gmg --no-report --device gpu";
    let train = |more: &str| {
        scratch.run(&format!(
            "train squares.npz --method beta-tcvae {flags} {more}"
        ))
    };
    train("--steps 64 --out whole").expect(0, &["holds all the images"]);
    train("--steps 13 --out parts").expect(0, &[]);
    for steps in [17, 64] {
        let resumed = scratch.run(&format!(
            "train --resume parts --steps {steps} --no-report --device gpu"
        ));
        assert!(steps == 64 || !resumed.stderr.contains("holds all"));
        resumed.expect(0, &[]);
    }
    assert!(state(&scratch, "whole") == state(&scratch, "parts"));
}

/// The software adapter is opened twice, to stand for two cards.
#[test]
#[ignore = "needs --features gpu and a software adapter"]
fn a_sweep_packs_its_runs_on_every_card_and_each_is_an_ordinary_run() {
    let scratch = Scratch::new();
    let base = "data = 'squares.npz'\nnetwork = 'mlp'\nhidden = 8\nlatents = 4\nsteps = 24\nstart_steps = 3\nrotate_at = '12'";
    let variants = "[variants.sound]\n[variants.short]\nsteps = 15\nbeta = 2\n[variants.wild]\nlr = 1e9\n[variants.auto]\nhfs.weight = 'auto'";
    scratch.write(
        "s.toml",
        format!("seeds = 2\nmetrics = ['mig']\n[base]\n{base}\n{variants}"),
    );
    let sweep = |cards: &str, flags: &str, note: &str| {
        let mut command = scratch.command(&format!("sweep s.toml --device gpu --json {flags}"));
        let outcome = Outcome::from(
            command
                .env("CUBECL_WGPU_DEFAULT_DEVICE", cards)
                .output()
                .unwrap(),
        );
        assert!(outcome.stderr.contains(note), "{}", outcome.stderr);
        serde_json::from_str::<Value>(&outcome.stdout).unwrap()["runs"]
            .as_array()
            .unwrap()
            .clone()
    };
    let (packed, alone) = (
        sweep("Cpu,Cpu", "--out packed", "', '"),
        sweep("Cpu", "--out alone --jobs 1", ""),
    );
    assert_eq!(packed.len(), 8);
    for (packed, alone) in packed.iter().zip(&alone) {
        assert_eq!(
            packed["state"],
            if packed["name"] == "wild" {
                "diverged"
            } else {
                "done"
            }
        );
        let [packed, alone] = [packed, alone].map(|run| run["run"].as_str().unwrap());
        assert!(
            state(&scratch, packed) == state(&scratch, alone),
            "{packed}"
        );
    }
    // A run that is taken out of the sweep goes on alone, here on the CPU.
    let run = scratch.path(packed[0]["run"].as_str().unwrap());
    std::fs::rename(run, scratch.path("taken")).unwrap();
    let resumed = scratch.run("train --resume taken --steps 30 --no-report");
    resumed.expect(0, &["leaves the GPU"]);
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn a_card_that_cannot_be_identified_is_refused() {
    let scratch = Scratch::new();
    let mut command = scratch.command("train squares.npz --device gpu --out run");
    let outcome = Outcome::from(command.env("CUDA_VISIBLE_DEVICES", "64").output().unwrap());
    outcome.expect(2, &["CUDA_VISIBLE_DEVICES is '64'", "--device cpu"]);
    assert!(!scratch.path("run").exists());
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn the_fair_networks_take_the_steps_of_the_cpu() {
    let scratch = Scratch::new();
    scratch.write("x.npy", to_npy(noise(0, 200, 6).view()));
    let labels = (0..200).map(|row| format!("{},{}\n", row % 2, row / 2 % 2));
    scratch.write("y.csv", format!("y,s\n{}", String::from_iter(labels)));
    let flags = "--target y --sensitive s --methods fair-latent,fscl --set tries=1 --set batch_size=24 --set blocks=1 --steps 4";
    for device in ["cpu", "gpu"] {
        scratch.json(&format!(
            "fair fit x.npy y.csv {flags} --device {device} --out {device}"
        ));
    }
    let tries = scratch.list("cpu/tries");
    assert_eq!(tries.len(), 2);
    for name in tries {
        let [cpu, gpu] =
            ["cpu", "gpu"].map(|device| scratch.log(&format!("{device}/tries/{name}")));
        assert_losses_alike([&cpu[0], &gpu[0]], &name);
    }
    // The GPU rounds differently, which shows that it was used.
    assert!(scratch.read("cpu/model.safetensors") != scratch.read("gpu/model.safetensors"));
}

#[test]
#[ignore = "needs --features gpu and an adapter"]
fn counts_are_refused_a_gpu() {
    let scratch = Scratch::new();
    crate::counts::write_cells(&scratch);
    scratch
        .run("train cells.csv --factors activity --method beta-vae --steps 2 --device gpu")
        .expect(2, &["CPU only", "counts=no"]);
}
