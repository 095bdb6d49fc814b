//! `unbraid gap`.

use ndarray::{Array2, Array4, s};
use serde_json::Value;
use unbraid_table::write::npy::{to_npy, to_npz};

use crate::scratch::Scratch;

/// Points with no pattern to speak of.
fn points(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, j)| {
        (((i * columns + j + 1) as f64).powi(2) * 0.731).sin()
    })
}

/// A folder with `x.npy`, of five columns, and `y.npy`, which bends the first three.
fn embedded(rows: usize) -> (Scratch, Array2<f64>, Array2<f64>) {
    let (scratch, x) = (Scratch::new(), points(rows, 5));
    let y = x.slice(s![.., ..3]).mapv(|x| (2.0 * x).tanh());
    save(&scratch, "x", &x);
    save(&scratch, "y", &y);
    (scratch, x, y)
}

fn save(scratch: &Scratch, name: &str, values: &Array2<f64>) {
    let values = values.as_standard_layout();
    scratch.write(&format!("{name}.npy"), to_npy(values.view()));
}

fn csv(header: &str, values: &Array2<f64>, rows: impl Iterator<Item = usize>) -> String {
    let line = |row: usize| {
        let cells: Vec<String> = values.row(row).iter().map(f64::to_string).collect();
        format!("cell{row},{}\n", cells.join(","))
    };
    format!("{header}\n{}", rows.map(line).collect::<String>())
}

fn number(result: &Value, key: &str) -> f64 {
    result[key].as_f64().unwrap()
}

#[test]
fn small_tables_match_the_reference_libraries() {
    let golden = include_str!("../../../ot/tests/golden/ot.json");
    let golden: Value = serde_json::from_str(golden).unwrap();
    let is_gap = |case: &&Value| case["kind"] == "gmg" || case["kind"] == "robust_gmg";
    let cases = Vec::from_iter(golden["cases"].as_array().unwrap().iter().filter(is_gap));
    assert_eq!(cases.len(), 10);
    let scratch = Scratch::new();
    for case in cases {
        let inputs = &case["inputs"];
        for name in ["x", "y"] {
            let rows: Vec<Vec<f64>> = serde_json::from_value(inputs[name].clone()).unwrap();
            let values = Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat());
            save(&scratch, name, &values.unwrap());
        }
        let (cost, epsilon0) = (inputs["cost"].as_str().unwrap(), &inputs["epsilon0"]);
        let mut line =
            format!("gap x.npy y.npy --cost {cost} --epsilon0 {epsilon0} --tolerance 1e-11");
        line.extend(inputs.get("rho").map(|rho| format!(" --rho {rho}")));
        line.extend((inputs["stat"] == "max").then_some(" --stat max"));
        let found = scratch.json(&line);
        assert_eq!(
            (&found["converged"], &found["stat"]),
            (&true.into(), &inputs["stat"])
        );
        for key in [
            "dst",
            "gw_energy",
            "gmg",
            "gmg_entropic",
            "plan_entropy",
            "epsilon",
        ] {
            let (got, expected) = (number(&found, key), number(&case["expected"], key));
            let close = (got - expected).abs() <= 1e-7 + 1e-6 * expected.abs();
            assert!(close, "{} {key}: {got}, not {expected}", case["name"]);
        }
    }
}

#[test]
fn rows_are_joined_on_ids_or_turned_or_taken_from_one_file() {
    let (scratch, x, y) = embedded(40);
    let clean = scratch.json("gap x.npy y.npy");
    scratch.write("x.csv", csv("id,a,b,c,d,e", &x, 0..40));
    scratch.write("y.csv", csv("id,z0,z1,z2", &y, (0..40).rev()));
    let both = ndarray::concatenate![ndarray::Axis(1), x, y];
    scratch.write("both.csv", csv("id,x0,x1,x2,x3,x4,z0,z1,z2", &both, 0..40));
    scratch.write(
        "both.npz",
        to_npz(&[("x", to_npy(x.view())), ("y", to_npy(y.view()))]),
    );
    save(&scratch, "xt", &x.t().to_owned());
    save(&scratch, "yt", &y.t().to_owned());
    for sources in [
        "x.csv y.csv",
        "x.csv y.csv --id id",
        "both.csv:x* both.csv:z*",
        "both.npz:x both.npz:y",
        "both.npz both.npz",
        "xt.npy yt.npy --transpose",
        "xt.npy y.npy --transpose",
        "x.npy yt.npy --transpose",
    ] {
        assert_eq!(scratch.json(&format!("gap {sources}")), clean, "{sources}");
    }
    let by_position = scratch.json("gap x.csv y.csv --id none");
    assert!(number(&by_position, "dst") > 2.0 * number(&clean, "dst"));
    scratch
        .run("gap x.npy y.csv")
        .expect(2, &["not sorted", "--id none"]);
    scratch
        .run("gap xt.npy y.npy")
        .expect(2, &["(5, 40)", "(40, 3)", "--transpose"]);
    scratch.write("few.csv", csv("id,z0,z1,z2", &y, 1..40));
    scratch
        .run("gap x.csv few.csv")
        .expect(2, &["different ids", "'cell0'"]);
}

#[test]
fn a_numbered_sample_is_never_taken_for_a_coordinate() {
    let (scratch, x, y) = embedded(40);
    let write = |name: &str, values: &Array2<f64>, at: usize| {
        let line = |mut cells: Vec<String>, sample: String| {
            cells.insert(at, sample);
            cells.join(",") + "\n"
        };
        let names = ["a", "b", "c", "d", "e"].map(String::from);
        let mut text = line(names[..values.ncols()].into(), "sample".into());
        for (row, values) in values.rows().into_iter().enumerate() {
            text += &line(
                values.iter().map(f64::to_string).collect(),
                (100 + 3 * row).to_string(),
            );
        }
        scratch.write(name, text);
    };
    write("x.csv", &x, 2);
    write("first.csv", &y, 0);
    write("last.csv", &y, 3);
    let clean = scratch.json("gap x.npy y.npy");
    assert_eq!(scratch.json("gap x.csv first.csv"), clean);
    scratch
        .run("gap x.csv last.csv")
        .expect(2, &["'sample'", "--id"]);
    assert_eq!(scratch.json("gap x.csv last.csv --id sample"), clean);
}

#[test]
fn images_are_flattened_on_either_side() {
    let (scratch, _, y) = embedded(20);
    let flat = points(20, 48);
    let images = Array4::from_shape_vec((20, 4, 4, 3), flat.iter().copied().collect()).unwrap();
    save(&scratch, "flat", &flat);
    let members = [
        ("pictures", to_npy(images.view())),
        ("mean", to_npy(y.view())),
    ];
    scratch.write("run.npz", to_npz(&members));
    assert_eq!(
        scratch.json("gap run.npz:pictures run.npz"),
        scratch.json("gap flat.npy y.npy")
    );
    assert_eq!(
        scratch.json("gap y.npy run.npz:pictures"),
        scratch.json("gap y.npy flat.npy")
    );
    scratch
        .run("gap run.npz y.npy")
        .expect(2, &["holds the inputs", "'pictures' (20, 4, 4, 3)"]);
    assert_eq!(
        scratch.json("gap squares.npz squares.npz:factors")["rows"],
        144
    );
}

#[test]
fn large_tables_go_by_seeded_batches() {
    let (scratch, ..) = embedded(2049);
    let usual = scratch.json("gap x.npy y.npy --batches 2 --epsilon0 1");
    assert_eq!(
        (&usual["rows"], &usual["batch_size"]),
        (&2049.into(), &1024.into())
    );
    let line = "gap x.npy y.npy --batch-size 300 --epsilon0 1";
    let small = scratch.json(line);
    assert_eq!(small["batches"], 8);
    let spread = number(&small["spread"], "dst");
    assert!(spread > 0.0 && (number(&small, "dst") - number(&usual, "dst")).abs() < 3.0 * spread);
    assert_eq!(scratch.json(&format!("{line} --threads 1")), small);
    assert_ne!(
        scratch.json(&format!("{line} --seed 1"))["dst"],
        small["dst"]
    );
    assert!(
        scratch
            .run(line)
            .stdout
            .contains("over 8 random batches of 300")
    );
}

#[test]
fn the_text_says_what_the_numbers_mean() {
    let (scratch, x, _) = embedded(60);
    let blurred = scratch.run("gap x.npy y.npy --epsilon0 1").stdout;
    for phrase in [
        "negative gap is normal",
        "2.000 × ln n",
        "nearly uniform",
        "--epsilon0 0.1.",
    ] {
        assert!(blurred.contains(phrase), "{blurred}");
    }
    let limit = scratch.json("gap x.npy y.npy --epsilon0 1e5");
    assert!((number(&limit, "gmg") - number(&limit, "covariance_limit")).abs() < 1e-6);
    save(&scratch, "mixed", &x.slice(s![..;-1, ..]).to_owned());
    let sharp = scratch.run("gap x.npy mixed.npy --epsilon0 0.02").stdout;
    assert!(
        sharp.contains("would remove at least") && !sharp.contains("nearly"),
        "{sharp}"
    );
}

#[test]
fn awkward_tables_get_an_answer_and_a_warning() {
    let (scratch, _, mut y) = embedded(30);
    save(&scratch, "constant", &Array2::from_elem((30, 3), 0.7));
    for cost in [
        "cosine",
        "scaled_sqeuclidean",
        "sqeuclidean",
        "inner",
        "inner --rho 1",
    ] {
        let found = scratch.json(&format!("gap x.npy constant.npy --cost {cost}"));
        assert!(number(&found, "gmg").abs() < 1e-12, "{found}");
        assert!(
            found["warnings"]
                .to_string()
                .contains("rows of Y are constant"),
            "{found}"
        );
    }
    save(&scratch, "line", &points(30, 1));
    y.row_mut(4).fill(0.0);
    save(&scratch, "blank", &y);
    for (line, warning) in [
        ("line.npy y.npy", "X has one column"),
        (
            "x.npy blank.npy",
            "Y is blank (shorter than 1e-8) in 1 of the 30 rows",
        ),
        ("x.npy x.npy", "the same numbers"),
        ("x.npy y.npy --epsilon0 1e-7", "has not converged"),
    ] {
        scratch
            .run(&format!("gap {line} --quiet"))
            .expect(0, &[warning]);
    }
    let tiny = scratch.json("gap x.npy y.npy --epsilon0 1e-9");
    assert!(number(&tiny, "gw_energy") >= 0.0 && tiny["converged"] == false);
}

#[test]
fn bad_input_is_refused_with_what_to_try() {
    let (scratch, x, mut y) = embedded(30);
    save(&scratch, "short", &points(29, 3));
    save(&scratch, "one", &points(1, 3));
    save(&scratch, "empty", &points(0, 3));
    save(&scratch, "huge", &(&x * 1e200));
    save(
        &scratch,
        "centred",
        &(&x - x.mean_axis(ndarray::Axis(0)).unwrap()),
    );
    y[(7, 1)] = f64::NAN;
    save(&scratch, "nan", &y);
    for (line, phrases) in [
        (
            "x.npy short.npy",
            &["'x.npy'", "(30, 5)", "'short.npy'", "(29, 3)"][..],
        ),
        ("one.npy one.npy", &["two rows or more"]),
        ("empty.npy empty.npy", &["'empty.npy' is empty"]),
        (
            "x.npy nan.npy",
            &["'nan.npy' holds NaN in row 7", "column '1'"],
        ),
        ("huge.npy y.npy", &["in X", "scale them"]),
        (
            "centred.npy y.npy --cost inner --stat mean",
            &["--stat std"],
        ),
        (
            "x.npy y.npy --cost euclid",
            &["no cost 'euclid'", "scaled_sqeuclidean"],
        ),
        ("x.npy y.npy --stat median", &["mean, std, max"]),
        (
            "x.npy y.npy --epsilon0 -1e-3",
            &["--epsilon0 must be", "not -0.001"],
        ),
        ("x.npy y.npy --epsilon0 1e-300", &["--epsilon0 must be"]),
        ("x.npy y.npy --epsilon0 nan", &["--epsilon0 must be"]),
        ("x.npy y.npy --tolerance 1e-16", &["from 1e-12", "f64"]),
        (
            "x.npy y.npy --tolerance 1e-11 --epsilon0 2e-6",
            &["from 1e-8"],
        ),
        ("x.npy y.npy --rho 0", &["--rho must be"]),
        ("x.npy y.npy --batch-size 1", &["from 2 to 4096"]),
        ("x.npy y.npy --batches 0", &["--batches must be"]),
    ] {
        scratch.run(&format!("gap {line}")).expect(2, phrases);
    }
}
