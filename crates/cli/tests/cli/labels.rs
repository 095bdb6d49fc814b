//! Spreadsheets of labels as people keep them, which every command reads alike.

use serde_json::{Value, json};

use crate::scratch::Scratch;

const ROWS: usize = 300;
const MLP: &str = "--method beta-vae --set hidden=16 --set latents=3 --steps 5";

fn age(row: usize) -> usize {
    20 + row * 7 % 40
}

/// `codes.csv` copies the labels. `sheet.csv` is backwards, lacks 30 rows and ends in totals.
fn sheet() -> Scratch {
    let scratch = Scratch::new();
    let code = |row: usize| {
        let (sex, hired, age) = (row % 2, row / 2 % 2, age(row));
        format!("p{row},{sex}.{},{hired}.{},{age}.5\n", row % 3, row % 5)
    };
    let codes = String::from_iter((0..ROWS).map(code));
    scratch.write("codes.csv", format!("id,z0,z1,z2\n{codes}"));
    let labelled = || (0..ROWS).rev().filter(|row| row % 10 != 3);
    let label = |row: usize| {
        let (sex, hired, age) = (["f", "m"][row % 2], row / 2 % 2, age(row));
        format!("p{row},{sex},{hired},{age},seen on day {}\n", row.max(1))
    };
    let labels = String::from_iter(labelled().map(label));
    let total: usize = labelled().map(age).sum();
    let header = "id,sex,hired,age,notes";
    scratch.write("sheet.csv", format!("{header}\n{labels}Total,,,{total},\n"));
    scratch
}

fn kinds(scores: &Value) -> Vec<String> {
    let factors = scores["factors"].as_array().unwrap().iter();
    Vec::from_iter(factors.map(|f| format!("{} {}", f["name"], f["kind"]).replace('"', "")))
}

#[test]
fn unmatched_ids_are_refused_with_advice_that_works() {
    let scratch = sheet();
    let fair = "codes.csv sheet.csv --target hired --sensitive sex";
    let lines = [
        "score codes.csv sheet.csv --resamples 0".to_owned(),
        format!("train codes.csv --factors sheet.csv {MLP} --metrics mig"),
        format!("fair fit {fair} --methods probe"),
        format!("fair check {fair} --predicted z1>=1"),
    ];
    let [score, train, fit, check] = lines.map(|line| {
        let refusal = scratch.run(&line).expect(2, &["add --unmatched allow"]);
        assert!(!refusal.stderr.contains("--id none"), "the counts differ");
        scratch.json(&format!("{line} --unmatched allow"))
    });
    assert_eq!(score["factors"][0]["missing"], 30);
    assert_eq!(score["findings"][0]["carriers"][0]["information"], 1.0);
    let trained = scratch.read_json(&format!("{}/scores.json", train["run"].as_str().unwrap()));
    assert_eq!(trained["factors"], score["factors"]);
    assert_eq!(fit["methods"]["probe"]["accuracy"], 1.0);
    assert_eq!(
        [&check["rows"], &check["accuracy"]],
        [&json!(270), &json!(1.0)]
    );
}

#[test]
fn a_partial_join_finds_padded_numbers_and_file_names() {
    let scratch = Scratch::new();
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((1..=120).map(line));
    let labels = lines(&|n| format!("{:03},{}\n", 121 - n, (121 - n) % 3));
    let labels = labels.replace("007,1\n", "") + "Total,\n";
    scratch.write("sheet.csv", format!("id,kind\n{labels}"));
    for pattern in ["N", "cats/N.png"] {
        let id = |n: usize| pattern.replace('N', &format!("{n:03}"));
        let codes = lines(&|n| format!("{},{}.5\n", id(n), n % 3));
        scratch.write("codes.csv", format!("id,z\n{codes}"));
        let scores = scratch.json("score codes.csv sheet.csv --unmatched allow --metrics mig");
        assert_eq!(scores["factors"][0]["missing"], 1, "{pattern}");
        assert_eq!(scores["findings"][0]["carriers"][0]["information"], 1.0);
    }
}

#[test]
fn joining_on_a_models_own_column_leaves_its_inputs_alone() {
    let scratch = Scratch::new();
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((0..90).map(line));
    let rows = lines(&|n| format!("{},{}.5,{}.5\n", 3 * n + 5, n % 3, n % 7));
    scratch.write("rows.csv", format!("patient,a,b\n{rows}"));
    let labels = lines(&|n| format!("{},{}\n", 3 * n + 5, n % 3));
    scratch.write("y.csv", format!("patient,kind\n{labels}"));
    scratch.json(&format!("train rows.csv {MLP} --no-report --out run"));
    scratch.json("encode run rows.csv --out plain.npy");
    scratch.json("encode run rows.csv --factors y.csv --set id=patient --out joined.npy");
    assert_eq!(scratch.read("plain.npy"), scratch.read("joined.npy"));
}

#[test]
fn prose_is_no_factor_and_a_minus_leaves_a_column_out() {
    let scratch = sheet();
    let score = |part: &str| {
        let flags = "--unmatched allow --metrics mig --resamples 0";
        kinds(&scratch.json(&format!("score codes.csv sheet.csv{part} {flags}")))
    };
    assert_eq!(
        score(""),
        ["sex discrete", "hired discrete", "age discrete"]
    );
    assert_eq!(score(":-age,-h*"), ["sex discrete"]);
    assert_eq!(score(":sex..age,-hired"), ["sex discrete", "age discrete"]);
    let typo = scratch.run("score codes.csv sheet.csv:-agee");
    typo.expect(2, &["'agee'"]);

    // Leaving one column out must not expose the factors to the model.
    let line = format!("train codes.csv:-z2 --factors z0 {MLP} --no-report");
    scratch.run(&line).expect(0, &["'z0' are hidden"]);
}

#[test]
fn a_row_of_totals_is_not_taken_for_a_sample() {
    let outcome = sheet().run("data info sheet.csv");
    outcome.expect(0, &["sums up the others, and is left out"]);
}

#[test]
fn a_factors_kind_can_be_changed_for_a_run() {
    let scratch = sheet();
    let line = format!("train codes.csv --factors sheet.csv --unmatched allow {MLP} --out run");
    scratch.run(&line).expect(0, &["'age'", "--continuous"]);
    let age = |scores: Value| kinds(&scores).pop().unwrap();
    assert_eq!(age(scratch.read_json("run/scores.json")), "age discrete");
    let once = scratch.json("score run --continuous age --resamples 0");
    assert_eq!(age(once), "age continuous");
    scratch.json("train --resume run --continuous age");
    assert_eq!(age(scratch.read_json("run/scores.json")), "age continuous");

    let back = scratch.json("score run --discrete age --resamples 0");
    assert_eq!(age(back), "age discrete");
    scratch.json("train --resume run --factors none");
    assert_eq!(scratch.read_json("run/scores.json")["factors"], json!([]));

    let refusal = scratch.run("train soft-discs --continuous x");
    refusal.expect(2, &["give one with --factors"]);
}

#[test]
fn fairness_says_when_the_attribute_stays_or_the_rows_are_mispaired() {
    let scratch = sheet();
    let fair = "codes.csv sheet.csv --target hired --sensitive sex --unmatched allow";
    let fit = scratch.json(&format!("fair fit {fair} --methods probe,leace --out fit"));
    let verdict = fit["verdict"].as_str().unwrap();
    assert!(
        verdict.starts_with("probe") && verdict.contains("Embeddings come from leace"),
        "{verdict}"
    );
    let apply = |flags: &str| scratch.run(&format!("fair apply fit codes.csv {flags}"));
    apply("--method probe --out x.csv").expect(0, &["attribute still in them"]);
    let erased = apply("--method best --out x.csv").expect(0, &[]);
    assert!(!erased.stderr.contains("warning"));
    apply("--out sheet.csv").expect(2, &["would replace the input"]);

    let guesses = scratch.run(&format!("fair check {fair} --predicted z2>=40"));
    guesses.expect(0, &["no better than guesses"]);
}
