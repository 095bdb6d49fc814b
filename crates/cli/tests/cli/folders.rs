//! Folders of pictures, from training to decoding.

use std::fs;

use image::{GrayImage, Rgb, RgbImage};
use serde_json::json;

use crate::scratch::{Scratch, TINY};

/// Thirty pictures of mixed sizes and kinds in two sub-folders, and two files that are none.
fn photos() -> Scratch {
    let scratch = Scratch::new();
    for n in 0..30_u32 {
        let folder = scratch.path(["photos/cat", "photos/dog"][n as usize % 2]);
        fs::create_dir_all(&folder).unwrap();
        let (width, height, level) = (30 + n, 20 + n % 7, 8 * n as u8);
        match n % 3 {
            0 => GrayImage::from_pixel(width, height, [level].into())
                .save(folder.join(format!("{n}.png"))),
            _ => RgbImage::from_pixel(width, height, Rgb([level, 90, 0]))
                .save(folder.join(format!("{n}.JPG"))),
        }
        .unwrap();
    }
    scratch.write("photos/notes.txt", "taken in May");
    scratch.write(
        "photos/cat/cut.png",
        &scratch.read("photos/cat/0.png")[..40],
    );
    scratch
}

#[test]
fn a_folder_trains_and_its_names_survive_encoding_and_decoding() {
    let scratch = photos();
    let line = format!("train photos/ {TINY} --image-size 12x20 --steps 20 --show-rows --out run");
    scratch
        .run(&line)
        .expect(0, &["skipped 2 files", "30 images of 12×20×3"]);
    let skipped = scratch.text("run/skipped.csv");
    assert!(skipped.contains("cat/cut.png") && skipped.contains("notes.txt"));
    assert_eq!(
        scratch.read_json("run/scores.json")["factors"][0]["classes"],
        2
    );
    assert!(
        scratch
            .text("run/report.html")
            .contains("title=\"dog&#x2f;")
    );

    scratch.json("encode run --out codes.csv");
    scratch.json("encode run photos/cat/0.png --out one.csv");
    let (all, one) = (scratch.text("codes.csv"), scratch.text("one.csv"));
    assert!(all.contains(&format!("\ncat/{}\n", one.lines().nth(1).unwrap())));

    scratch.json("decode run codes.csv --out back");
    assert_eq!(scratch.list("back/dog").len(), 15);
    let decoded = image::open(scratch.path("back/cat/0.png")).unwrap();
    assert_eq!((decoded.height(), decoded.width()), (12, 20));
    scratch.json("decode run one.csv --out one.png");
    assert_eq!(scratch.read("one.png"), scratch.read("back/cat/0.png"));
    scratch
        .run("decode run codes.csv --out back")
        .expect(2, &["nothing in it is replaced"]);
    scratch
        .run("encode run codes.csv --out x.npy")
        .expect(2, &["holds no images"]);
}

#[test]
fn an_export_holds_the_same_images_as_its_source() {
    let scratch = photos();
    let info = scratch.json("data info photos --image-size 16");
    assert_eq!(
        (&info["count"], &info["shape"]),
        (&json!(30), &json!([16, 16, 3]))
    );
    assert_eq!(info["skipped"].as_array().unwrap().len(), 2);
    assert!(
        !scratch.path("data-home/converted").exists(),
        "a look must leave no cache"
    );

    scratch.json(&format!(
        "train photos {TINY} --image-size 16 --steps 2 --no-report --out run"
    ));
    scratch.json("encode run --out source.npy");
    for out in ["plain.npz", "plain"] {
        scratch.json(&format!("data export photos --image-size 16 --out {out}"));
        assert_eq!(
            scratch.json(&format!("data info {out}"))["factor_sizes"],
            json!([2])
        );
        scratch.json(&format!("encode run {out} --out export.npy"));
        assert_eq!(
            scratch.read("export.npy"),
            scratch.read("source.npy"),
            "{out}"
        );
    }
}

#[test]
fn labels_find_their_pictures_in_training_and_in_scoring() {
    let scratch = photos();
    // As pandas writes a shuffled table: its fresh index equals the pictures' stems too.
    let rows = (0..30)
        .map(|row| (row, row * 7 % 30))
        .map(|(row, n)| format!("{row},{n},{}\n", n / 10));
    scratch.write(
        "labels.csv",
        ",image_id,tens\n".to_owned() + &String::from_iter(rows),
    );
    let line = format!("train photos --factors labels.csv {TINY} --steps 2 --no-report --out run");
    scratch.run(&line).expect(0, &["column 'image_id'"]);
    scratch.json("encode run --out codes.csv");
    scratch
        .run("score codes.csv labels.csv --metrics mig")
        .expect(0, &["joined on the file names"]);

    scratch.write(
        "split.csv",
        "file,kind\ncat/0.png,a\ncat/2.JPG,b\ncat/4.JPG,b\nother/6.png,a\n",
    );
    scratch
        .run("data info photos/cat --factors split.csv")
        .expect(0, &["1 of the 4 rows: 'other/6.png'"]);
}

#[test]
fn new_arrays_get_the_range_of_the_training_data() {
    use ndarray::{Array3, s};
    use unbraid_table::write::npy::to_npy;

    let scratch = Scratch::new();
    let all = Array3::from_shape_fn((20, 8, 8), |(n, y, x)| (n * (y + x)) as f32 - 70.0);
    scratch.write("all.npy", to_npy(all.view()));
    scratch.write("first.npy", to_npy(all.slice(s![..5, .., ..])));
    scratch.json(&format!(
        "train all.npy {TINY} --steps 2 --no-report --out run"
    ));
    scratch.json("encode run --out all.csv");
    scratch.json("encode run first.npy --out first.csv");
    scratch.write("raised.npy", to_npy((all + 70.0).view()));
    scratch
        .run("encode run raised.npy --out z.csv")
        .expect(0, &["warning:", "never to be negative"]);
    assert!(
        scratch
            .text("all.csv")
            .starts_with(&scratch.text("first.csv"))
    );
}

#[test]
fn runs_that_start_together_share_one_conversion() {
    let scratch = photos();
    let start = |n| {
        let line = format!("train photos {TINY} --steps 3 --no-report --out run{n}");
        scratch.command(&line).spawn().unwrap()
    };
    for child in [0, 1, 2].map(start) {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    scratch.json("report run0");
    assert_eq!(scratch.list("data-home/converted").len(), 1);
    assert!(scratch.read("run0/model.safetensors") == scratch.read("run2/model.safetensors"));
}

#[test]
fn a_run_among_its_pictures_adds_none_to_them() {
    let scratch = photos();
    let flags = "--image-size 8 --steps 5 --factors none --out photos/runs/first";
    let outcome = scratch.run(&format!("train photos {TINY} {flags}"));
    outcome.expect(0, &["1 file(s) gave no image"]);
    let scores = scratch.read_json("photos/runs/first/scores.json");
    assert_eq!(scores["factors"], json!([]));
    scratch.json("traverse photos/runs/first --out photos/runs/first/more.png");
    scratch.json("report photos/runs/first");
    let figure = scratch.run("traverse photos/runs/first --out photos/new/figure.png");
    figure.expect(2, &["would add to the pictures"]);

    scratch.write("photos/dog/new.png", scratch.read("photos/cat/0.png"));
    let report = scratch.run("report photos/runs/first");
    report.expect(2, &["the 31 images", "added", "--data DATA"]);
}

#[test]
fn a_traversal_starts_from_the_given_picture() {
    let scratch = photos();
    scratch.json(&format!(
        "train photos {TINY} --set init=he --image-size 8 --steps 5 --out run"
    ));
    let from = |picture: &str| {
        scratch.json(&format!(
            "traverse run --image photos/{picture} --out x.png"
        ));
        scratch.read("x.png")
    };
    assert_ne!(from("cat/0.png"), from("dog/27.png"));
    assert_eq!(from("cat/0.png"), from("cat/0.png"));
    let outcome = scratch.run("traverse run --image photos/cat/0.png");
    outcome.expect(2, &["--image needs --out"]);
}
