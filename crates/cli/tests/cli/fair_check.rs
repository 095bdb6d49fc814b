//! `unbraid fair check`.

use serde_json::Value;

use crate::scratch::Scratch;

const CHECK: &str = "fair check decisions.csv --target y --predicted guess";

/// `decisions.csv`, with these lines each so many times.
fn decisions(header: &str, lines: &[(&str, usize)]) -> Scratch {
    let (scratch, lines) = (Scratch::new(), lines.iter());
    let body = String::from_iter(lines.map(|(line, count)| format!("{line}\n").repeat(*count)));
    scratch.write("decisions.csv", format!("{header}\n{body}"));
    scratch
}

#[test]
fn every_golden_case_gives_fairlearns_values() {
    let golden = include_str!("../../../fair/tests/golden/fairness.json");
    let (golden, scratch): (Value, _) = (serde_json::from_str(golden).unwrap(), Scratch::new());
    for (name, case) in golden["metrics"].as_object().unwrap() {
        let attributes = case["sensitive"].as_array().unwrap();
        let names = ["first", "second"][..attributes.len()].join(",");
        let line = |row: usize| {
            let columns = [&case["y_true"], &case["y_pred"]]
                .into_iter()
                .chain(attributes);
            Vec::from_iter(columns.map(|column| column[row].to_string())).join(",") + "\n"
        };
        let rows = String::from_iter((0..attributes[0].as_array().unwrap().len()).map(line));
        scratch.write("decisions.csv", format!("y,guess,{names}\n{rows}"));
        let found = scratch.json(&format!("{CHECK} --sensitive {names}"));
        for (key, expected) in case["expected"].as_object().unwrap() {
            if let Some(expected) = expected.as_f64() {
                let error = found[key].as_f64().unwrap() - expected;
                assert!(error.abs() < 1e-9, "{key} of {name}");
            }
        }
        for (at, cell) in case["expected"]["cells"]
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
        {
            for key in ["y", "group", "n"] {
                assert_eq!(found["cells"][at][key], cell[key], "{name}");
            }
        }
        let by_attribute = found["by_attribute"].as_object().unwrap().len();
        assert_eq!(by_attribute, 2 * (attributes.len() - 1));
    }
}

#[test]
fn a_bound_sets_the_exit_status_and_an_undefined_measure_fails_it() {
    let full = [("1,1,f", 30), ("1,0,f", 10), ("1,1,m", 40), ("0,0,f", 40)];
    let scratch = decisions("y,guess,sex", &[&full[..], &[("0,0,m", 40)]].concat());
    let run = |scratch: &Scratch, bound| {
        scratch.run(&format!("{CHECK} --sensitive sex --fail-if {bound}"))
    };
    assert!(
        run(&scratch, "eo_mean>0.2")
            .expect(0, &[])
            .stdout
            .contains("0.125")
    );
    run(&scratch, "eo_mean>0.2,eo_max>0.2").expect(3, &["eo_max is 0.2500"]);
    run(&scratch, "eo>0.2").expect(2, &["no measure 'eo'", "eo_mean"]);
    run(&scratch, "dp>10").expect(2, &["0.1 for 10%"]);

    let scratch = decisions("y,guess,sex", &full);
    run(&scratch, "eo_mean>0.2")
        .expect(3, &["no rows of 'y=0 with sex=m'", "eo_mean is undefined"]);
    let found = scratch.json(&format!("{CHECK} --sensitive sex"));
    assert!(found["wga"].is_null() && found["cells"][1]["accuracy"].is_null());
    assert_eq!(found["tpr_gap"], 0.25);
}

#[test]
fn conditions_cut_columns_and_a_second_table_is_joined_on_ids() {
    let scratch = Scratch::new();
    let person = |row: usize| {
        let (income, race) = (
            ["<=50K", ">50K"][row % 2],
            ["White", "Black", "Other"][row % 3],
        );
        format!("p{row},{income},{race},{}\n", 20 + row % 40)
    };
    // Wrong only on the rich who are not White.
    let score = |row: usize| match (row % 2, row % 3) {
        (1, 0) => format!("p{row},0.9{row}\n"),
        _ => format!("p{row},0.1{row}\n"),
    };
    let people = String::from_iter((0..240).rev().map(person));
    scratch.write("people.csv", format!("id,income,race,age\n{people}"));
    let scores = String::from_iter((0..240).map(score));
    scratch.write("scores.csv", format!("id,score\n{scores}"));
    let check = "fair check scores.csv people.csv --target income";
    let found = scratch.json(&format!(
        "{check} --predicted score>=0.5 --sensitive race=White,age>=40"
    ));
    assert_eq!(found["by_attribute"]["race"]["tpr_gap"], 1.0);
    assert_eq!(found["fpr_gap"], 0.0);
    assert_eq!(found["cells"][1]["group"], "not White|>=40");

    let run = |rest: &str| scratch.run(&format!("{check} {rest}"));
    run("--predicted score --sensitive race").expect(2, &["too many for classes", "'score>="]);
    let cut = |sensitive: &str| run(&format!("--predicted score>=0.5 --sensitive {sensitive}"));
    cut("race=Green").expect(2, &["no row has race 'Green'", "'White'"]);
    cut("race>1").expect(2, &["has no order"]);
    cut("age>99").expect(2, &["only one class"]);
    cut("rase").expect(2, &["rase", "race"]);
    cut("age").expect(2, &["each group has a single class"]);
    // A condition that names a class stands for that class, wherever it is sorted.
    scratch.write("same.csv", format!("id,guess,a,b\n{people}"));
    let same = "fair check same.csv people.csv --target income --sensitive race";
    assert_eq!(
        scratch.json(&format!("{same} --predicted guess=<=50K"))["accuracy"],
        1.0
    );
    // Predictions of a whole column are cut as the target is.
    let whole = "fair check same.csv people.csv --target age>=40 --predicted b --sensitive race";
    assert_eq!(scratch.json(whole)["accuracy"], 1.0);
    let reversed = "fair check same.csv people.csv --target age>=40 --predicted b<39.5";
    scratch
        .run(&format!("{reversed} --sensitive race"))
        .expect(0, &["wrong way round"]);
}

#[test]
fn labels_that_cannot_be_compared_are_refused_and_gaps_are_counted() {
    let run = |lines: &[(&str, usize)], sensitive: &str| {
        decisions("y,guess,sex", lines).run(&format!("{CHECK} --sensitive {sensitive}"))
    };
    let good = [("1,1,f", 9), ("1,0,m", 9), ("0,0,f", 9), ("0,1,m", 9)];
    let with = |line| [&good[..], &[(line, 2)]].concat();
    run(&good, "sex").expect(0, &["fewer than 30 rows"]);
    run(&good, "y").expect(2, &["both the target and a sensitive attribute"]);
    run(&with(",1,f"), "sex").expect(0, &["2 of 38 rows are left out", "2 lack 'y'"]);
    run(&with("1,,f"), "sex").expect(2, &["'guess' is empty in row 36"]);
    run(&with("1,-1,f"), "sex").expect(2, &["predicts '-1'", "'guess>=0.5'"]);
    run(&good[..2], "sex").expect(2, &["'y' has only one class, '1'"]);
    run(&[good[0], good[2]], "sex").expect(2, &["'sex' has only one class, 'f'"]);
    run(&[good[0], good[3]], "sex").expect(2, &["each group has a single class"]);
}
