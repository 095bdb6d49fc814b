//! Scores that must not flatter: copies of a row, labels that training saw, and noise that is wide.

use ndarray::{Array2, Axis};
use serde_json::Value;
use unbraid_table::write::npy::{to_npy, to_npz};

use crate::scratch::{Scratch, noise, number};

const PROBE: &str = "--target a --sensitive b --methods probe";

/// Writes `NAME.npy` and `NAME.csv`: the `rows` of some noise, and of two coins that it says nothing of.
fn write_noise(scratch: &Scratch, name: &str, width: usize, rows: &[usize]) {
    let distinct = rows.iter().max().unwrap() + 1;
    let values = noise(1, distinct, width).select(Axis(0), rows);
    scratch.write(&format!("{name}.npy"), to_npy(values.view()));
    let coins = noise(2, distinct, 2).mapv(|x| u8::from(x > 0.0));
    let line = |&row: &usize| format!("{},{}\n", coins[(row, 0)], coins[(row, 1)]);
    let lines = String::from_iter(rows.iter().map(line));
    scratch.write(&format!("{name}.csv"), format!("a,b\n{lines}"));
}

/// 160 rows, five times each.
fn oversampled() -> Vec<usize> {
    (0..800).map(|row| row * 7 % 160).collect()
}

fn metric(scores: &Value, key: &str) -> f64 {
    number(&scores["metrics"][key]["value"])
}

#[test]
fn copies_of_noise_score_as_noise_unless_the_split_is_the_references() {
    let scratch = Scratch::new();
    write_noise(&scratch, "x", 30, &oversampled());
    let line = "score x.npy x.csv --metrics dci --resamples 0";
    let scores = scratch.json(line);
    assert!(metric(&scores, "dci_informativeness_test") < 0.65);
    assert!(scores["notes"].to_string().contains("640 of the 800 rows"));
    let ordered = scratch.json(&format!("{line} --split ordered"));
    assert!(metric(&ordered, "dci_informativeness_test") > 0.95);
}

#[test]
fn a_code_without_noise_has_no_copies_however_it_is_turned() {
    let scratch = Scratch::new();
    let factors = Array2::from_shape_fn((900, 2), |(row, k)| [row % 6, row / 6 % 6][k] as f64);
    scratch.write("y.npy", to_npy(factors.view()));
    let turned = factors.dot(&ndarray::array![[0.8, 0.61], [-0.61, 0.8]]);
    for codes in [factors.clone(), turned] {
        scratch.write("z.npy", to_npy(codes.view()));
        let scores = scratch.json("score z.npy y.npy --metrics dci --resamples 0");
        assert_eq!(metric(&scores, "dci_informativeness_test"), 1.0);
        assert!(!scores["notes"].to_string().contains("copies"));
    }
}

#[test]
fn a_fair_fit_keeps_copies_on_one_side_of_its_own_split() {
    let scratch = Scratch::new();
    write_noise(&scratch, "x", 110, &oversampled());
    let fit = scratch.json(&format!("fair fit x.npy x.csv {PROBE} --out fit"));
    assert!(number(&fit["methods"]["probe"]["accuracy"]) < 0.7);
    for part in ["train", "validation", "test"] {
        assert_eq!(fit["rows"][part].as_u64().unwrap() % 5, 0);
    }
}

#[test]
fn a_fair_fit_does_not_train_on_the_rows_of_its_test() {
    let scratch = Scratch::new();
    write_noise(&scratch, "x", 150, &Vec::from_iter(0..240));
    write_noise(&scratch, "test", 150, &Vec::from_iter(140..360));
    let test = "--test test.npy test.csv";
    let fit = scratch.json(&format!("fair fit x.npy x.csv {PROBE} {test} --out fit"));
    let rows = |part: &str| fit["rows"][part].as_u64().unwrap();
    assert_eq!(
        (rows("train") + rows("validation"), rows("test")),
        (140, 220)
    );
    assert!(number(&fit["methods"]["probe"]["accuracy"]) < 0.6);
}

#[test]
fn a_run_holds_out_a_sample_with_all_its_copies() {
    let scratch = Scratch::new();
    // A twentieth of 7 × 90 samples is 31, and whole sets of copies make 35.
    let table = noise(1, 90, 64).select(Axis(0), &Vec::from_iter((0..630).map(|row| row % 90)));
    let images = table.mapv(|x| (127.0 + 70.0 * x) as u8);
    let images = images.to_shape((630, 8, 8)).unwrap();
    scratch.write("table.npy", to_npy(table.view()));
    scratch.write("images.npz", to_npz(&[("images", to_npy(images.view()))]));
    for data in ["table.npy", "images.npz"] {
        let run = scratch.json(&format!("train {data} --steps 2 --set hidden=8"));
        assert_eq!(run["reconstruction"]["held_out"]["samples"], 35, "{data}");
    }
}

#[test]
fn the_mean_image_is_that_of_the_training_images() {
    let scratch = Scratch::new();
    // Each image lights a pixel of its own, which the mean has only if the image is in it.
    let images = Array2::<u8>::eye(256) * 255;
    let images = images.to_shape((256, 16, 16)).unwrap();
    scratch.write("dots.npz", to_npz(&[("images", to_npy(images.view()))]));
    scratch
        .json("train dots.npz --steps 1 --set edges=0 --set validation=0.25 --no-report --out run");
    let model = scratch.read("run/model.safetensors");
    let start = 8 + u64::from_le_bytes(model[..8].try_into().unwrap()) as usize;
    let header: Value = serde_json::from_slice(&model[8..start]).unwrap();
    let offset = number(&header["encoder.centre"]["data_offsets"][0]) as usize;
    let pixels = model[start + offset..].chunks(4).take(256);
    assert_eq!(pixels.filter(|&pixel| pixel != [0; 4]).count(), 192);
}

#[test]
fn a_run_is_scored_only_on_labels_that_it_never_saw() {
    let scratch = Scratch::new();
    write_noise(&scratch, "x", 60, &Vec::from_iter(0..300));
    let flags = "--reg labels --method beta-vae --set hidden=64 --set latents=2 --steps 400";
    let run = scratch.json(&format!("train x.npy --factors x.csv {flags} --out run"));
    assert!(
        number(&run["losses"]["labels"]) < 110.0,
        "it learned nothing by heart: {run}"
    );
    assert!(metric(&run, "dci_informativeness_test") < 0.7 && metric(&run, "mig") < 0.2);
    assert_eq!(scratch.read_json("run/scores.json")["rows"], 100);

    write_noise(&scratch, "more", 60, &Vec::from_iter((0..350).rev()));
    for (data, rows) in [
        ("", 100),
        ("x.csv:a", 100),
        ("more.csv --data more.npy", 150),
    ] {
        let scores = scratch.json(&format!("score run {data} --metrics mig --resamples 0"));
        assert_eq!(scores["rows"], rows, "{data}");
    }
    let fit = scratch.json(&format!("fair fit run {PROBE} --out fit"));
    assert!(number(&fit["methods"]["probe"]["accuracy"]) < 0.65);
    write_noise(&scratch, "test", 60, &Vec::from_iter(150..400));
    let test = "--test test.npy test.csv";
    let fit = scratch.json(&format!("fair fit run {PROBE} {test} --out tested"));
    // Of its 250 rows, 100 are new, and the run saw the labels of about two thirds of the rest.
    assert!((130..170).contains(&fit["rows"]["test"].as_u64().unwrap()));
}

#[test]
fn wide_noise_carries_no_factor_but_a_true_carrier_among_it_is_found() {
    let scratch = Scratch::new();
    for rows in [60, 200] {
        let (mut codes, factors) = (
            noise(3, rows, 768),
            noise(4, rows, 20).mapv(|x| f64::from(x > 0.0)),
        );
        codes.column_mut(5).scaled_add(8.0, &factors.column(0));
        scratch.write("z.npy", to_npy(codes.view()));
        scratch.write("y.npy", to_npy(factors.view()));
        let scores = scratch.json("score z.npy y.npy --metrics mig --resamples 0");
        let findings = scores["findings"].as_array().unwrap();
        assert_eq!(findings[0]["carriers"][0]["latent"], 5, "{rows} rows");
        assert_eq!(findings[0]["verdict"], "isolated");
        assert!(findings[1..].iter().all(|f| f["verdict"] == "missing"));
    }
}

#[test]
fn ada_gvae_is_scored_on_rows_that_were_in_no_pair() {
    let scratch = Scratch::new();
    write_noise(&scratch, "x", 20, &Vec::from_iter(0..300));
    let rows = |separation: &str| {
        let flags =
            format!("--method ada-gvae --steps 2 --set separation={separation} --no-report");
        scratch.json(&format!(
            "train x.npy --factors x.csv {flags} --out {separation}"
        ));
        scratch.json(&format!("score {separation} --metrics mig --resamples 0"))["rows"].clone()
    };
    assert_eq!([rows("strict"), rows("loose")], [100, 300]);
}
