//! Ordinary tables that are easy to misread: each gives the right value, or an error that names the cause.

use ndarray::{Array1, Array2};
use serde_json::{Value, json};
use unbraid_table::write::npy::{to_npy, to_npz};
use unbraid_table::write::parquet;
use unbraid_table::{Column, Declared, Frame, Text, Values, Width};

use crate::scratch::{Scratch, noise, number};
use crate::tables::SMALL;

const POINT: &str = "--resamples 0 --metrics";

fn write_rows(
    scratch: &Scratch,
    file: &str,
    header: &str,
    rows: usize,
    line: impl Fn(usize) -> String,
) {
    let lines = Vec::from_iter((0..rows).map(line)).join("\n");
    scratch.write(file, format!("{header}\n{lines}\n"));
}

fn write_parquet(scratch: &Scratch, file: &str, columns: Vec<Column>) {
    let frame = Frame {
        columns,
        index: Vec::new(),
    };
    parquet::write(&frame, std::fs::File::create(scratch.path(file)).unwrap()).unwrap();
}

fn groups(check: &Value) -> Vec<&str> {
    let cells = check["cells"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|cell| cell["y"] == 0);
    cells.map(|cell| cell["group"].as_str().unwrap()).collect()
}

/// The model is right in all groups but the last, where it always says no.
fn check_with_groups(labels: [&str; 3], sensitive: &str) -> Value {
    let scratch = Scratch::new();
    write_rows(&scratch, "d.csv", "y,predicted,g", 300, |row| {
        let (y, group) = (row % 2, row % 3);
        format!("{y},{},{}", y * usize::from(group < 2), labels[group])
    });
    let line = format!("fair check d.csv --target y --sensitive {sensitive}");
    scratch
        .run(&format!("{line} --fail-if eo_max>0.5"))
        .expect(3, &[]);
    scratch.json(&line)
}

#[test]
fn labels_that_are_one_number_stay_apart() {
    let long = [
        "1234567890123456788",
        "1234567890123456789",
        "1234567890123456790",
    ];
    for labels in [["0389", "12", "389"], ["2", "3.1", "3.10"], long] {
        let check = check_with_groups(labels, "g");
        assert_eq!(
            (groups(&check), &check["eo_max"]),
            (labels.to_vec(), &json!(1.0))
        );
        assert_eq!(
            check_with_groups(labels, &format!("g={}", labels[2]))["eo_max"],
            1.0
        );
    }
}

#[test]
fn rows_without_a_group_are_a_group() {
    for (gap, name) in [("NA", "NA"), ("?", "?"), ("", "(missing)")] {
        let check = check_with_groups(["AS", "EU", gap], "g");
        assert_eq!(
            (groups(&check), &check["eo_max"]),
            (vec!["AS", "EU", name], &json!(1.0))
        );
    }
    assert_eq!(
        groups(&check_with_groups(["AS", "EU", "NA"], "g=NA")),
        ["not NA", "NA"]
    );
    assert_eq!(
        groups(&check_with_groups(["20", "50", "-9999"], "g>=35")),
        ["<35", ">=35", "-9999"]
    );
}

#[test]
fn a_fit_keeps_the_rows_without_a_group_and_reads_back_its_own_labels() {
    let scratch = Scratch::new();
    let mut rows = noise(0, 600, 3);
    (0..600).for_each(|row| rows[(row, 0)] += 8.0 * (row % 2) as f64);
    scratch.write("x.npy", to_npy(rows.view()));
    write_rows(&scratch, "l.csv", "result,region", 600, |row| {
        format!(
            "{},{}",
            ["+ve", "@home"][row % 2],
            ["EU", "US", "NA"][row % 3]
        )
    });
    let columns = "--target result --sensitive region";
    let fit = |flags: &str| {
        scratch.json(&format!(
            "fair fit x.npy l.csv {columns} --methods probe {flags}"
        ))
    };
    assert_eq!(fit("--out fit")["rows"]["train"], 360);
    assert_eq!(fit("--set missing_group=drop")["rows"]["train"], 240);
    scratch.json("fair apply fit x.npy --out d.csv");
    assert_eq!(
        scratch.json(&format!("fair check d.csv l.csv {columns}"))["accuracy"],
        1.0
    );
}

#[test]
fn a_threshold_is_compared_in_the_type_of_its_column() {
    let scratch = Scratch::new();
    let whole = |name, cell: fn(i128) -> i128| {
        Column::new(
            name,
            Values::Integers((0..120).map(|row| Some(cell(row))).collect()),
        )
    };
    for width in [Width::F32, Width::F64] {
        let scores = (0..120).map(|row| width.round([0.6, 0.7][row % 2]));
        let score = Column::new("score", Values::Floats(scores.collect(), width));
        write_parquet(
            &scratch,
            "d.parquet",
            vec![whole("y", |row| row % 2), whole("g", |row| row % 3), score],
        );
        for condition in ["score>=0.7", "score>0.6", "score=0.7"] {
            let check = scratch.json(&format!(
                "fair check d.parquet --target y --sensitive g --predicted {condition}"
            ));
            assert_eq!(check["accuracy"], 1.0, "{condition}");
        }
    }
}

#[test]
fn a_condition_takes_every_spelling_and_dates() {
    let scratch = Scratch::new();
    write_rows(&scratch, "d.csv", "income,predicted,born", 240, |row| {
        let income = ["<=50K", ">50K", "<=50K.", ">50K.", "<=50k", "> 50K"][row % 6];
        format!("{income},{},{} Jan 1990", row % 2, 1 + row / 10)
    });
    let check = scratch.json("fair check d.csv --target income=>50K --sensitive born>=1990-01-07");
    assert_eq!(
        (&check["accuracy"], &check["cells"][0]["n"]),
        (&json!(1.0), &json!(30))
    );
}

#[test]
fn predictions_that_may_be_labels_or_answers_are_refused() {
    let scratch = Scratch::new();
    write_rows(&scratch, "d.csv", "stage,predicted,sex", 240, |row| {
        format!("{},{},{}", row % 3, (row % 3).min(1), row % 2)
    });
    let line = "fair check d.csv --sensitive sex --target";
    scratch.run(&format!("{line} stage=0")).expect(
        2,
        &["'predicted=0' for values", "'predicted=1' for answers"],
    );
    assert_eq!(
        scratch.json(&format!("{line} stage=0 --predicted predicted=0"))["accuracy"],
        1.0
    );
    // Here the two readings agree.
    assert_eq!(scratch.json(&format!("{line} stage>=1"))["accuracy"], 1.0);
}

#[test]
fn a_declared_order_is_kept_in_scores_runs_and_conditions() {
    let scratch = Scratch::new();
    let text = Text::new(
        &["low", "medium", "high"],
        (0..300).map(|row| Some(row % 3)),
    );
    let level = Column {
        declared: Declared::Ordered,
        ..Column::new("level", Values::Text(text))
    };
    write_parquet(&scratch, "l.parquet", vec![level]);
    let codes = Array2::from_shape_fn((300, 2), |(row, k)| [row % 3, row % 7][k] as f64);
    scratch.write("z.npy", to_npy(codes.view()));
    let scores = scratch.json(&format!("score z.npy l.parquet {POINT} mcc"));
    assert!(number(&scores["metrics"]["mcc_pearson"]["value"]) > 0.999);

    scratch.json(&format!(
        "train z.npy --factors l.parquet {SMALL} --steps 2 --no-report --out run"
    ));
    scratch.json("encode run --out codes.npz");
    let factors =
        unbraid_table::read_matrix(&format!("{}:factors", scratch.path("codes.npz").display()));
    assert_eq!(factors.unwrap().column(0), codes.column(0));

    write_rows(&scratch, "d.csv", "y,predicted", 300, |row| {
        format!("{0},{0}", row % 2)
    });
    let check = scratch.json("fair check d.csv l.parquet --target y --sensitive level>=medium");
    assert_eq!(
        [&check["cells"][0]["n"], &check["cells"][1]["n"]],
        [50, 100]
    );
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|values| Array1::from(values.to_vec()));
    let [a, b] = [&a - a.mean().unwrap(), &b - b.mean().unwrap()];
    a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()
}

/// Trains on `t.csv`, and writes what the model makes of it to `back.csv`.
fn reconstruct(scratch: &Scratch) {
    scratch.json(&format!(
        "train t.csv {SMALL} --steps 400 --no-report --out run"
    ));
    scratch.json("encode run --out codes.csv");
    scratch.json("decode run codes.csv --out back.csv");
}

#[test]
fn a_code_for_missing_does_not_erase_its_column() {
    let (scratch, values) = (Scratch::new(), noise(1, 500, 2));
    let age = |row: usize| 50.0 + 10.0 * values[(row, 0)];
    write_rows(&scratch, "t.csv", "age,other", 500, |row| {
        format!(
            "{},{}",
            if row % 25 == 0 { -9999.0 } else { age(row) },
            values[(row, 1)]
        )
    });
    reconstruct(&scratch);
    let decoded = scratch.numbers("back.csv", "age");
    let known = (0..500).filter(|row| row % 25 > 0);
    let (ours, theirs): (Vec<_>, Vec<_>) = known.map(|row| (decoded[row], age(row))).unzip();
    assert!(correlation(&ours, &theirs) > 0.98);
    scratch
        .run(&format!("score codes.csv t.csv {POINT} mig"))
        .expect(0, &["'age' holds -9999 in 20 rows"]);
}

#[test]
fn amounts_and_dates_are_trained_on_and_dates_come_back_as_dates() {
    let scratch = Scratch::new();
    write_rows(
        &scratch,
        "t.csv",
        "id_student,price,share,day",
        280,
        |row| {
            format!(
                "{},\"$3,{:03}.50\",{}%,{}/02/2024",
                7000 + row,
                row,
                row % 50,
                1 + row % 28
            )
        },
    );
    let info = scratch.json("data info t.csv");
    let ranges = Vec::from_iter(
        info["columns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|column| &column["range"]),
    );
    assert_eq!(
        ranges,
        [
            &json!([3000.5, 3279.5]),
            &json!([0.0, 0.49]),
            &json!([19754.0, 19781.0])
        ]
    );
    reconstruct(&scratch);
    let days = scratch.cells("back.csv", "day");
    assert!(
        days.iter()
            .all(|day| day.len() == 10 && day.starts_with("2024-0"))
    );
    let truth = scratch.numbers("t.csv", "day");
    assert!(correlation(&scratch.numbers("back.csv", "day"), &truth) > 0.95);
}

#[test]
fn a_row_of_totals_is_left_out_and_a_row_that_starts_with_a_hash_is_not() {
    let scratch = Scratch::new();
    write_rows(&scratch, "t.csv", "item,a,b,y,g", 201, |row| match row {
        200 => "Total,19900,594,100,199".to_owned(),
        _ => format!("# {row},{row},{},{},{}", row % 7, row % 2, row % 3),
    });
    assert_eq!(scratch.json("data info t.csv")["count"], 200);
    assert_eq!(
        scratch.json(&format!("score t.csv:a,b t.csv:y {POINT} mig"))["rows"],
        200
    );
    assert_eq!(
        scratch.json("fair check t.csv --target y --predicted b>3 --sensitive g")["rows"],
        200
    );
    scratch
        .run("gap t.csv:a,b t.csv:a,g")
        .expect(0, &["sums up the others"]);
}

#[test]
fn subtotals_statistics_and_footnotes_are_no_samples() {
    let scratch = Scratch::new();
    let region =
        |name: &str| String::from_iter((1..=10).map(|n| format!("{name},{n},{}\n", n % 2)));
    let [east, west] = ["East", "West"].map(region);
    for body in [
        format!("{east}East Total,55,5\n{west}West Total,55,5\nGrand Total,110,10\n"),
        format!("{east}{west}Mean,5.5,0.5\nSD,2.9,0.51\n"),
        format!("{east}{west},,\nSource: our survey,,\nAll rights reserved,,\n"),
    ] {
        scratch.write("t.csv", format!("region,a,b\n{body}"));
        let info = scratch.json("data info t.csv");
        assert_eq!(
            (&info["count"], &info["columns"][1]["range"]),
            (&json!(20), &json!([1.0, 10.0])),
            "{body}"
        );
    }
}

#[test]
fn ids_that_are_not_called_ids_are_joined_or_refused() {
    let scratch = Scratch::new();
    let check = |names: [&str; 2], id: &dyn Fn(usize) -> String| {
        let mixed = |row: usize| row * 7 % 120;
        write_rows(
            &scratch,
            "p.csv",
            &format!("predicted,{}", names[0]),
            120,
            |row| format!("{},{}", mixed(row) / 60, id(mixed(row))),
        );
        write_rows(
            &scratch,
            "l.csv",
            &format!("y,g,{}", names[1]),
            120,
            |row| format!("{},{},{}", row / 60, row % 3, id(row)),
        );
        scratch.run("fair check p.csv l.csv --target y --sensitive g --fail-if accuracy<1")
    };
    check(["acct", "customer"], &|row| {
        (100_000 + 37 * row).to_string()
    })
    .expect(0, &["joined"]);
    check(["t", "t"], &|row| (1.7e9 + 0.25 * row as f64).to_string()).expect(0, &["joined"]);
    check(["patient", "subject"], &|row| format!("p{}", row / 2)).expect(2, &["another order"]);
    check(["rank", "place"], &|row| (row + 5).to_string()).expect(2, &["--id"]);
}

#[test]
fn a_label_that_both_tables_have_is_no_part_of_their_id() {
    let scratch = Scratch::new();
    write_rows(&scratch, "p.csv", "id,label,predicted", 200, |row| {
        format!("{row},{0},{0}", if row < 50 { 1 } else { row % 2 })
    });
    write_rows(&scratch, "l.csv", "id,label,y,g", 200, |row| {
        format!("{row},{0},{0},{1}", row % 2, row % 3)
    });
    let check = scratch.json("fair check p.csv l.csv --target y --sensitive g --unmatched allow");
    assert_eq!(
        (&check["rows"], &check["accuracy"]),
        (&json!(200), &json!(0.875))
    );
}

#[test]
fn labels_that_look_like_amounts_dates_or_statistics_keep_their_rows() {
    let scratch = Scratch::new();
    write_rows(
        &scratch,
        "t.csv",
        "country;p;season;network;x",
        162,
        |row| {
            let country = ["SD", "SE"].get(row.wrapping_sub(160)).unwrap_or(&"DE");
            let (p, year) = (["500", "1.000", "1.000.000"][row % 3], row % 16);
            format!(
                "{country};{p};20{year:02}-{:02};{}G;{row},5",
                year + 1,
                3 + row % 3
            )
        },
    );
    let info = scratch.json("data info t.csv --set categorical=p");
    assert_eq!([&info["count"], &info["rows_with_missing"]], [162, 0]);
    let labels = |at: usize| info["columns"][at]["labels"].as_array().unwrap().len();
    assert_eq!([1, 2, 3].map(labels), [3, 16, 3]);
}

#[test]
fn ids_that_a_spreadsheet_would_run_survive_encode_and_score() {
    let scratch = Scratch::new();
    let id = |row: usize| format!("{}user{row}", ["@", "+", "-", "="][row % 4]);
    write_rows(&scratch, "t.csv", "id,a,b", 100, |row| {
        format!("{},{},{}", id(row), row % 5, row % 7)
    });
    write_rows(&scratch, "k.csv", "id,k", 100, |row| {
        format!("{},{}", id(99 - row), (99 - row) % 5)
    });
    reconstruct(&scratch);
    assert!(scratch.text("codes.csv").contains("\n'@user0,"));
    let mig = |labels: &str| {
        let scores = scratch.json(&format!("score codes.csv {labels} {POINT} mig"));
        number(&scores["metrics"]["mig"]["value"])
    };
    assert_eq!(mig("k.csv"), mig("t.csv:a --id none"));
}

#[test]
fn rows_pair_by_position_only_if_nothing_suggests_another_order() {
    let scratch = Scratch::new();
    scratch.write("z.npy", to_npy(noise(0, 60, 2).view()));
    write_rows(&scratch, "l.csv", "id,y,g", 60, |row| {
        format!("p{},{},{}", row * 7 % 60, row % 2, row % 3)
    });
    for line in [
        "score z.npy l.csv --resamples 0 --metrics mig",
        "train z.npy --factors l.csv --steps 2 --no-report",
        "fair fit z.npy l.csv --target y --sensitive g --methods probe",
        "data info z.npy --factors l.csv",
    ] {
        scratch.run(line).expect(2, &["not sorted", "--id none"]);
        scratch.run(&format!("{line} --id none")).expect(0, &[]);
    }
}

#[test]
fn pictures_whose_byte_order_is_not_counting_order_do_not_pair_by_position() {
    let scratch = Scratch::new();
    scratch.json("data export squares.npz --out all");
    std::fs::create_dir(scratch.path("few")).unwrap();
    let pictures = scratch
        .list("all")
        .into_iter()
        .filter(|name| name.ends_with(".png"));
    for (number, name) in pictures.take(12).enumerate() {
        scratch.write(
            &format!("few/{number}.png"),
            scratch.read(&format!("all/{name}")),
        );
    }
    let line = "data info few --set factor_sizes=3,4";
    scratch.run(line).expect(2, &["--id none"]);
    assert_eq!(
        scratch.json(&format!("{line} --id none"))["factor_sizes"],
        json!([3, 4])
    );
}

#[test]
fn an_encoding_is_named_and_a_run_keeps_it() {
    let scratch = Scratch::new();
    let lines = (0..60).map(|row| {
        [
            format!("{row}.5,").as_bytes(),
            [&b"caf\xe9"[..], b"th\xe9"][row % 2],
            b"\n",
        ]
        .concat()
    });
    scratch.write(
        "t.csv",
        [b"a,drink\n".to_vec(), lines.flatten().collect()].concat(),
    );
    scratch.run("data info t.csv").expect(2, &["--encoding"]);
    scratch
        .run("data info t.csv --encoding klingon")
        .expect(2, &["no encoding 'klingon'"]);
    scratch.json("train t.csv --encoding latin1 --steps 2 --no-report --out run");
    scratch.json("train --resume run --steps 4 --no-report");
    scratch.json("encode run --out codes.csv");
    scratch.json("decode run codes.csv --out back.csv");
    assert!(
        scratch
            .cells("back.csv", "drink")
            .iter()
            .all(|drink| drink == "café" || drink == "thé")
    );
}

#[test]
fn a_partitioned_folder_is_one_table() {
    let scratch = Scratch::new();
    for part in 0..2 {
        let rows = || (0..50).map(move |row| 2 * row + part);
        let id = Column::new("id", Values::Integers(rows().map(Some).collect()));
        let z = Column::new(
            "z0",
            Values::Floats(rows().map(|row| (row % 5) as f64).collect(), Width::F32),
        );
        std::fs::create_dir_all(scratch.path(&format!("codes/site={part}"))).unwrap();
        write_parquet(
            &scratch,
            &format!("codes/site={part}/0.parquet"),
            vec![id, z],
        );
    }
    write_rows(&scratch, "l.csv", "id,k", 100, |row| {
        format!("{row},{}", row % 5)
    });
    let scores = scratch.json(&format!("score codes:z0 l.csv {POINT} mcc"));
    assert!(number(&scores["metrics"]["mcc_pearson"]["value"]) > 0.999);
    assert_eq!(scratch.json("data info codes")["count"], 100);
}

fn model_header(scratch: &Scratch, run: &str) -> String {
    let bytes = scratch.read(&format!("{run}/model.safetensors"));
    let length = u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    String::from_utf8(bytes[8..8 + length].to_vec()).unwrap()
}

#[test]
fn a_model_holds_nothing_about_one_person() {
    let scratch = Scratch::new();
    write_rows(&scratch, "t.csv", "name,income,disease,bonus", 200, |row| {
        let (income, disease) = if row == 7 {
            (987_654.32, "kuru")
        } else {
            (row as f64 + 0.25, ["flu", "cold"][row % 2])
        };
        let bonus = if row == 7 { "987654.5" } else { "" };
        format!("Ann Smith{},{income},{disease},{bonus}", row / 2)
    });
    let holds = |flags: &str, run: &str| {
        scratch.json(&format!(
            "train t.csv --steps 2 --no-report {flags} --out {run}"
        ));
        ["Smith", "987654", "kuru", "flu"].map(|text| model_header(&scratch, run).contains(text))
    };
    assert_eq!(holds("", "run"), [false, false, false, true]);
    assert_eq!(holds("--set column_rule=plain", "plain"), [true; 4]);
}

#[test]
fn held_out_rows_do_not_reach_the_scales() {
    let scratch = Scratch::new();
    // Each row adds one bit to the sum, so the mean shows which rows it is of.
    let values = Array2::from_shape_fn((40, 1), |(row, _)| 2_f64.powi(row as i32));
    scratch.write("t.npz", to_npz(&[("x", to_npy(values.view()))]));
    scratch.json(
        "train t.npz --steps 2 --set validation=0.2 --set batch_size=8 --no-report --out run",
    );
    let header = model_header(&scratch, "run");
    let after = header.split(r#"\"mean\":"#).nth(1).unwrap();
    let mean: f64 = after.split(',').next().unwrap().parse().unwrap();
    assert_eq!(((32.0 * mean).round() as u64).count_ones(), 32);
}
