use std::fs;

use unbraid_table::read_matrix;

use crate::scratch::Scratch;

fn trained() -> Scratch {
    let scratch = Scratch::new();
    scratch.train("--set lr=5e-3 --set beta=1 --steps 150 --out run");
    scratch
}

#[test]
fn every_format_holds_the_same_codes() {
    let scratch = trained();
    for name in ["codes.npy", "codes.NPZ", "new/codes.csv"] {
        let result = scratch.json(&format!("encode run --out {name}"));
        assert_eq!(
            (&result["rows"], &result["latents"]),
            (&144.into(), &4.into())
        );
    }
    let matrix = |source: &str| read_matrix(scratch.path(source).to_str().unwrap()).unwrap();
    let codes = matrix("codes.npy");
    assert!(codes.std_axis(ndarray::Axis(0), 0.0).sum() > 0.5);
    assert_eq!(codes, matrix("codes.NPZ:mean"));
    assert_eq!(matrix("codes.NPZ:log_variance").dim(), (144, 4));
    assert_eq!(matrix("codes.NPZ:factors"), matrix("squares.npz:factors"));

    let csv = scratch.text("new/codes.csv");
    let cells = csv
        .strip_prefix("z0,z1,z2,z3\n")
        .unwrap()
        .trim_end()
        .split([',', '\n']);
    assert!(
        cells
            .map(|cell| f64::from(cell.parse::<f32>().unwrap()))
            .eq(codes)
    );
}

#[test]
fn the_model_alone_encodes_new_images_of_any_size() {
    let scratch = trained();
    scratch.json("encode run --out before.npy");
    fs::create_dir(scratch.path("bare")).unwrap();
    fs::rename(
        scratch.path("run/model.safetensors"),
        scratch.path("bare/model.safetensors"),
    )
    .unwrap();
    fs::remove_file(scratch.path("squares.npz")).unwrap();

    // Halving these gives the training images exactly.
    scratch.write_squares("large.npz", 32, 1);
    scratch.json("encode bare large.npz --out after.npy");
    assert!(scratch.read("before.npy") == scratch.read("after.npy"));

    scratch.write_squares("colour.npz", 16, 3);
    scratch
        .run("encode bare colour.npz --out x.npy")
        .expect(0, &["converted to grey"]);
    assert!(scratch.read("before.npy") == scratch.read("x.npy"));
}

#[test]
fn an_output_never_replaces_the_input() {
    let scratch = trained();
    let data = scratch.read("squares.npz");
    scratch
        .run("encode run --out squares.npz")
        .expect(2, &["would replace the input"]);
    scratch
        .run("encode run squares.npz:images --out ./squares.npz")
        .expect(2, &["would replace the input"]);
    assert!(scratch.read("squares.npz") == data);
    scratch
        .run("encode run --out codes.txt")
        .expect(2, &[".csv or .npz or .npy"]);
    scratch
        .run("traverse run --out figure.jpg")
        .expect(2, &[".png or .gif"]);
}

#[test]
fn report_and_traverse_make_again_what_training_made() {
    let scratch = trained();
    let files = [
        "scores.json",
        "traversals.png",
        "traversals.gif",
        "report.html",
    ]
    .map(|name| format!("run/{name}"));
    let before = files.each_ref().map(|file| scratch.read(file));
    files
        .iter()
        .for_each(|file| fs::remove_file(scratch.path(file)).unwrap());

    let report = scratch.json("report run --threads 1");
    assert!(before == files.each_ref().map(|file| scratch.read(file)));
    assert_eq!(
        report["metrics"],
        scratch.read_json("run/scores.json")["metrics"]
    );
    scratch.json("traverse run --out figure.gif");
    assert!(scratch.read("figure.gif") == before[2]);
}

#[test]
fn without_the_data_pictures_start_from_the_prior() {
    let scratch = trained();
    let page = scratch.read("run/report.html");
    fs::remove_file(scratch.path("squares.npz")).unwrap();
    scratch
        .run("traverse run --out figure.png")
        .expect(0, &["start from the prior"]);
    assert!(scratch.read("figure.png").starts_with(b"\x89PNG"));
    for line in ["report run", "traverse run"] {
        scratch.run(line).expect(2, &["is not replaced"]);
    }
    assert!(scratch.read("run/report.html") == page);
    for name in ["report.html", "traversals.png", "traversals.gif"] {
        fs::remove_file(scratch.path("run").join(name)).unwrap();
    }
    scratch.run("report run").expect(0, &["nothing is scored"]);
    scratch
        .run("encode run --out codes.npy")
        .expect(2, &["unbraid train DATA --resume run"]);
}
