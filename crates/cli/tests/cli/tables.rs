//! Training on tables and embeddings, and using those models.

use ndarray::{Array1, Array2};
use unbraid_table::read_matrix;
use unbraid_table::write::npy::{to_npy, to_npz};

use crate::scratch::Scratch;

pub const SMALL: &str = "--set hidden=32 --set latents=4 --set lr=5e-3";

fn people(flags: &str) -> (Scratch, serde_json::Value) {
    let scratch = Scratch::new();
    scratch.write_people();
    let summary = scratch.json(&format!("train people.csv {SMALL} --out run {flags}"));
    (scratch, summary)
}

#[test]
fn a_mixed_table_is_learned_and_its_gaps_are_filled() {
    let (scratch, summary) = people("--method beta-vae --set beta=1 --steps 1200 --show-rows");
    assert_eq!(summary["reconstruction"]["held_out"]["samples"], 30);
    assert!(summary["metrics"]["gaussian_total_correlation"]["value"].is_number());
    let page = scratch.text("run/report.html");
    for text in [
        "What each latent moves",
        "Samples at each end",
        "Held out",
        ">p",
    ] {
        assert!(page.contains(text), "{text}");
    }

    // The latent that moves the weight most moves the size with it, and leaves the score.
    let [size, weight, score] =
        ["size", "weight", "score"].map(|name| scratch.numbers("run/traversals.csv", name));
    let swing =
        |values: &[f64], latent: usize| (values[25 * latent + 24] - values[25 * latent]).abs();
    let latent = (0..4)
        .max_by(|&a, &b| swing(&weight, a).total_cmp(&swing(&weight, b)))
        .unwrap();
    let swings = [&size, &weight, &score].map(|values| swing(values, latent));
    assert!(
        swings[0] > 7.0 && swings[1] > 28.0 && swings[2] < 8.0,
        "{swings:?}"
    );

    scratch.json("encode run --out codes.csv");
    scratch.json("decode run codes.csv --out back.csv");
    assert!(
        scratch
            .text("back.csv")
            .starts_with("id,size,weight,team,score,when\np0,")
    );
    let (size, weight) = (
        scratch.numbers("people.csv", "size"),
        scratch.numbers("back.csv", "weight"),
    );
    let errors = (5..600)
        .step_by(17)
        .map(|row| (weight[row] - 50.0 - 4.0 * size[row]).abs());
    // Guessing the mean would be off by 10.
    assert!(errors.sum::<f64>() / 35.0 < 4.0);
    let teams = scratch.cells("back.csv", "team");
    let right = (0..600).filter(|&row| teams[row] == ["blue", "green", "red"][row % 3]);
    assert!(right.count() > 590);
}

#[test]
fn new_rows_are_matched_by_name_and_scaled_as_in_training() {
    let (scratch, _) = people("--steps 30 --no-report");
    scratch.json("encode run --out all.csv");
    scratch.write(
        "new.csv",
        "team;extra;when;score;weight;size;key\nGreen;1;1700000001;11;64,8;3,7;p1\n;2;1700000003;0;82,0;8,0;p24\n",
    );
    std::fs::remove_file(scratch.path("people.csv")).unwrap();
    scratch.json("encode run new.csv --out new_codes.csv");
    let (all, new) = (scratch.text("all.csv"), scratch.text("new_codes.csv"));
    let line = |text: &str, number| text.lines().nth(number).unwrap().to_owned();
    assert_eq!(
        [line(&new, 1), line(&new, 2)],
        [line(&all, 2), line(&all, 25)]
    );

    scratch.write(
        "odd.csv",
        "size,weight,team,score,when\n1,54,mauve,0,1700000001\n",
    );
    scratch
        .run("encode run odd.csv --out x.npy")
        .expect(0, &["no such label: 'mauve'"]);
    scratch.write("few.csv", "size,weight\n1,54\n2,58\n");
    scratch
        .run("encode run few.csv --out x.npy")
        .expect(2, &["lacks 'team', 'score', 'when'"]);
    scratch.write("word.csv", "size,weight,team,score,when\n1,heavy,red,0,1\n");
    scratch
        .run("encode run word.csv --out x.npy")
        .expect(2, &["'weight'", "'heavy' in row 0"]);
    scratch
        .run("encode run squares.npz:images --out x.npy")
        .expect(2, &["squares.npz"]);
    scratch.write("short.csv", "z0,z1\n1,2\n");
    scratch
        .run("decode run short.csv --out x.csv")
        .expect(2, &["4 latents", "2 columns"]);
    scratch
        .run("decode run all.csv --out x.npy")
        .expect(2, &[".csv or .npz"]);
    scratch
        .run("decode run all.csv --out all.csv")
        .expect(2, &["replace the input"]);
}

#[test]
fn a_few_new_rows_keep_their_ids_and_odd_units_are_noticed() {
    let scratch = Scratch::new();
    let row = |n: usize| {
        format!(
            "{},{},{},{n},{}\n",
            20 + n % 50,
            ["+", "=a"][n % 2],
            n.is_multiple_of(3),
            n % 4
        )
    };
    let header = "age,sign,active,PatientId,ward\n";
    scratch.write(
        "t.csv",
        header.to_owned() + &String::from_iter((0..200).map(row)),
    );
    scratch.json(&format!(
        "train t.csv --factors ward {SMALL} --steps 5 --no-report --out run"
    ));
    scratch.json("encode run --out all.csv");
    scratch.write(
        "few.csv",
        header.to_owned() + "20,+,1,0,0\n21,'=a,0,1,1\n22,+,0,2,2\n",
    );
    scratch.json("encode run few.csv --out few_codes.csv");
    assert!(
        scratch
            .text("all.csv")
            .starts_with(&scratch.text("few_codes.csv"))
    );
    let scores = scratch.json("score run --data t.csv --metrics mig --resamples 0");
    assert_eq!(scores["factors"][0]["name"], "ward");

    scratch.write("days.csv", "age,sign,active\n7300,+,1\n7665,+,0\n");
    scratch
        .run("encode run days.csv --out z.csv")
        .expect(0, &["warning: most values of 'age'"]);
}

#[test]
fn a_folder_stands_for_its_one_array_and_a_vector_for_one_sample() {
    let scratch = Scratch::new();
    let x = Array2::from_shape_fn((50, 3), |(row, j)| (row % (j + 2)) as f32);
    let y = Array2::from_shape_fn((50, 2), |(row, j)| (row % (j + 5)) as i64);
    std::fs::create_dir(scratch.path("set")).unwrap();
    scratch.write(
        "set/d.npz",
        to_npz(&[("x", to_npy(x.view())), ("y", to_npy(y.view()))]),
    );
    scratch.json(&format!(
        "train set {SMALL} --steps 5 --no-report --out run"
    ));
    scratch.json("encode run --out all.csv");
    scratch
        .run("encode run --out set/d.npz")
        .expect(2, &["replace the input"]);
    scratch.json("data export set --out x.csv");
    assert!(
        scratch
            .text("x.csv")
            .starts_with("0,1,2\n0,0,0\n1,1,1\n0,2,2\n")
    );

    scratch.write("one.npy", to_npy(x.row(0)));
    scratch.json("encode run one.npy --out one.csv");
    assert!(
        scratch
            .text("all.csv")
            .starts_with(&scratch.text("one.csv"))
    );
    scratch.write("code.npy", to_npy(Array1::<f32>::zeros(4).view()));
    assert_eq!(scratch.json("decode run code.npy --out row.csv")["rows"], 1);
}

#[test]
fn factors_are_own_columns_or_are_joined_on_the_id() {
    let (scratch, summary) = people("--factors team --steps 30");
    assert!(summary["metrics"]["mig"]["value"].is_number());
    scratch.json("encode run --out codes.csv");
    scratch.json("decode run codes.csv --out back.csv");
    assert!(
        scratch
            .text("back.csv")
            .starts_with("id,size,weight,score,when\n")
    );

    let rows = (0..600).rev().map(|row| format!("p{row},{}\n", row / 300));
    scratch.write(
        "labels.csv",
        "person_id,half\n".to_owned() + &String::from_iter(rows),
    );
    scratch.json("encode run --factors labels.csv --out codes.npz");
    let halves = read_matrix(scratch.path("codes.npz:factors").to_str().unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(halves),
        Vec::from_iter((0..600).map(|row| f64::from(row / 300)))
    );
    // The ids in the archive let `score` make the same join.
    scratch
        .run("score codes.npz labels.csv --metrics mig")
        .expect(0, &["joined on"]);

    // Other factors leave the model's columns as they are.
    scratch.json("train --resume run --factors people.csv:score --steps 40");
    assert_eq!(
        scratch.read_json("run/scores.json")["factors"][0]["name"],
        "score"
    );
}

#[test]
fn every_method_resumes_a_table_exactly() {
    let scratch = Scratch::new();
    scratch.write_people();
    for method in ["beta-tcvae", "factor-vae", "qlae", "dip-vae-ii"] {
        let line = format!(
            "train people.csv {SMALL} --method {method} --reg gmg --reg hfs:weight=0.1 --set lr_decay=0 \
             --set batch_size=16 --no-report"
        );
        scratch.json(&format!("{line} --steps 6 --out whole-{method}"));
        scratch.json(&format!("{line} --steps 3 --out half-{method}"));
        scratch.json(&format!(
            "train --resume half-{method} --steps 6 --threads 1"
        ));
        let [whole, half] =
            ["whole", "half"].map(|run| scratch.read(&format!("{run}-{method}/model.safetensors")));
        assert!(whole == half, "{method}");
    }
}

#[test]
fn an_embedding_keeps_its_width_and_finds_its_labels() {
    let scratch = Scratch::new();
    let x = Array2::from_shape_fn((200, 6), |(row, j)| {
        (j * (row % 5) + row % 3 * j / 2) as f32
    });
    let labels = Array1::from_shape_fn(200, |row| row as i64 % 5);
    scratch.write(
        "e.npz",
        to_npz(&[("x", to_npy(x.view())), ("y", to_npy(labels.view()))]),
    );
    let summary = scratch.json(&format!(
        "train e.npz {SMALL} --set scaling=shared --steps 20 --out run"
    ));
    assert!(summary["metrics"]["mig"]["value"].is_number());
    scratch.json("encode run --out z.npy");
    scratch.json("decode run z.npy --out back.npy");
    let back = read_matrix(scratch.path("back.npy").to_str().unwrap()).unwrap();
    assert_eq!(back.dim(), (200, 6));
    assert!(back.column(0).iter().all(|&constant| constant == 0.0));

    scratch.write("wider.npy", to_npy(Array2::<f32>::zeros((9, 7)).view()));
    scratch
        .run("encode run wider.npy --out z.npy")
        .expect(2, &["7 columns", "takes 6"]);
}

#[test]
fn a_model_that_learned_its_rows_by_heart_is_told_so() {
    let scratch = Scratch::new();
    let noise = Array2::from_shape_fn((60, 30), |(row, j)| {
        ((row * 31 + j * 17) as f32).powi(2).sin()
    });
    scratch.write("noise.npy", to_npy(noise.view()));
    let line =
        "train noise.npy --method beta-vae --set beta=1 --set hidden=64 --set validation=0.3";
    scratch
        .run(&format!("{line} --set lr=5e-3 --steps 600"))
        .expect(0, &["memorised"]);
    assert!(
        !scratch
            .run(&format!("{line} --steps 2"))
            .expect(0, &[])
            .stderr
            .contains("memorised")
    );
}

#[test]
fn mistakes_in_a_table_or_its_settings_are_named() {
    let scratch = Scratch::new();
    scratch.write_people();
    let spoil =
        |name, cell| scratch.write(name, scratch.text("people.csv").replacen("p1,3.7", cell, 1));
    spoil("word.csv", "p1,big");
    spoil("infinite.csv", "p1,inf");
    scratch.write("same.csv", "a,b\n1,x\n1,x\n1,x\n");
    for (line, phrases) in [
        ("word.csv", ["'size'", "'big' in row 1"]),
        ("infinite.csv", ["'size'", "inf in row 1"]),
        ("same.csv", ["same.csv", "varies"]),
        ("people.csv --image-size 32", ["'image_size'", "is a table"]),
        ("squares.npz --set layers=3", ["'layers'", "network=mlp"]),
        ("people.csv --set ignore=sise", ["'sise'", "'size'"]),
        ("people.csv --factors taem", ["'taem'", "'team'"]),
        (
            "people.csv --factors people.csv",
            ["both the data and the factors", "--factors"],
        ),
    ] {
        scratch
            .run(&format!("train {line} --steps 2"))
            .expect(2, &phrases);
    }
    let info = scratch.json("data info people.csv --set categorical=score --set ignore=w*");
    assert_eq!(info["shape"], serde_json::json!([3]));
    assert_eq!(info["columns"][2]["labels"].as_array().unwrap().len(), 6);
}
