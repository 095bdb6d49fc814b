//! `unbraid fair` on one raw table, with text and missing values.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::scratch::{Scratch, number};

const FIT: &str = "--target hired --sensitive sex --methods boosting,fair-boosting,leace";

/// Applicants whose `degree` fixes their `years`, and whose `role` at home reveals their sex.
pub fn people(count: usize, seed: u64) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut text = String::from("id,age,degree,years,role,hours,score,sex,hired\n");
    for row in 0..count {
        let (is_man, degree) = (rng.random_bool(0.6), rng.random_range(0..3));
        let (age, hours) = (rng.random_range(20..65), rng.random_range(20..60));
        let (score, has_partner) = (rng.random_range(0.0..5.0_f64), rng.random_bool(0.8));
        let merit = degree as f64 + f64::from(hours) / 15.0 + score / 2.0 + 1.2 * f64::from(is_man);
        let is_hired = merit + rng.random_range(-1.5..1.5) > 6.0;
        text += &format!(
            "p{seed}-{row},{age},{},{},{},{hours},{},{},{}\n",
            ["school", "college", "master"][degree],
            [10, 13, 18][degree],
            if has_partner {
                ["wife", "husband"][usize::from(is_man)]
            } else {
                "single"
            },
            if row % 10 == 0 {
                String::new()
            } else {
                format!("{score:.1}")
            },
            ["f", "m"][usize::from(is_man)],
            ["no", "yes"][usize::from(is_hired)]
        );
    }
    text
}

fn fitted() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("people.csv", people(6000, 1));
    scratch.write("new.csv", people(3000, 2));
    scratch.json(&format!(
        "fair fit people.csv {FIT} --test new.csv --out fit"
    ));
    scratch
}

#[test]
fn one_raw_table_gives_fair_decisions_without_the_attribute() {
    let scratch = fitted();
    let fit = scratch.read_json("fit/scores.json");
    assert_eq!(
        fit["features"],
        json!(["age", "degree", "years", "role", "hours", "score"])
    );
    assert_eq!(
        [&fit["winner"], &fit["plain"], &fit["embedder"]],
        ["fair-boosting", "boosting", "leace"]
    );
    let of = |method: &str, key: &str| number(&fit["methods"][method][key]);
    let gaps = ["boosting", "fair-boosting"].map(|method| of(method, "eo_mean"));
    assert!(gaps[0] > 0.08 && gaps[1] < 0.05, "{gaps:?}");
    assert!(of("fair-boosting", "accuracy") > 0.76);

    // The columns come in another order, and without the labels.
    let reversed = |line: &str| Vec::from_iter(line.rsplit(',').skip(2)).join(",") + "\n";
    scratch.write(
        "bare.csv",
        String::from_iter(scratch.text("new.csv").lines().map(reversed)),
    );
    scratch.write("few.csv", "age,hours\n30,40\n");
    scratch.json("fair apply fit bare.csv --out d.csv");
    let check = scratch.json("fair check d.csv new.csv --target hired --sensitive sex");
    assert_eq!(check["cells"], fit["methods"]["fair-boosting"]["cells"]);
    scratch
        .run("fair apply fit few.csv --out d.csv")
        .expect(2, &["lacks 'degree'"]);
    scratch.write(
        "odd.csv",
        "age,degree,years,role,hours,score\n-9999,school,10,wife,4000,1\n",
    );
    let odd = scratch.run("fair apply fit odd.csv --out d.csv");
    odd.expect(0, &["'age', such as -9999", "'hours', such as 4000"]);
    let again = scratch.json("fair fit --config fit/config.toml --threads 1 --out again");
    assert_eq!(again["methods"], fit["methods"]);
    assert!(scratch.read("again/model.safetensors") == scratch.read("fit/model.safetensors"));
}

#[test]
fn the_features_are_all_columns_but_the_labels_unless_asked() {
    let scratch = Scratch::new();
    scratch.write("people.csv", people(400, 1));
    let features = |line: &str| {
        let fit = scratch.json(&format!(
            "fair fit {line} --target hired --methods boosting"
        ));
        Vec::from_iter(
            fit["features"]
                .as_array()
                .unwrap()
                .iter()
                .map(|name| name.as_str().unwrap()),
        )
        .join(" ")
    };
    let usual = "age degree years role hours score";
    assert_eq!(features("people.csv:* --sensitive sex"), usual);
    assert_eq!(features("people.csv people.csv --sensitive sex"), usual);
    assert_eq!(
        features("people.csv --sensitive sex --set attribute=feature"),
        format!("{usual} sex")
    );
    let line = "people.csv --sensitive sex,age>=40 --group id --set ignore=role";
    assert_eq!(features(line), "degree years hours score");
}

#[test]
fn counterfactuals_are_valid_near_and_accepted() {
    let scratch = fitted();
    let found = scratch
        .json("fair counterfactual fit new.csv --to yes --hold age,sex --rows 400 --out c.csv");
    let [sought, reversed] = ["sought", "found"].map(|key| number(&found["reversals"][key]));
    assert!(
        sought > 150.0 && reversed == sought,
        "{}",
        found["reversals"]
    );
    scratch.json("fair apply fit c.csv --out d.csv");
    assert!(
        scratch
            .cells("d.csv", "predicted")
            .iter()
            .all(|decision| decision == "yes")
    );

    let both =
        |column: &str| ["new.csv", "c.csv"].map(|file| scratch.cells(file, column)[..400].to_vec());
    let ([old_ages, ages], [old_roles, roles], [_, degrees], [_, years]) =
        (both("age"), both("role"), both("degree"), both("years"));
    let ([old_scores, scores], changed) = (both("score"), scratch.cells("c.csv", "changed"));
    let before = scratch.cells("c.csv", "predicted_before");
    assert_eq!(old_ages, ages);
    for row in 0..400 {
        assert_eq!(changed[row].is_empty(), before[row] == "yes");
        assert!(roles[row] == old_roles[row] || roles[row] == "single");
        assert_eq!(scores[row].is_empty(), old_scores[row].is_empty());
        let pair = format!("{} {}", degrees[row], years[row]);
        assert!(
            ["school 10", "college 13", "master 18"].contains(&&*pair),
            "{pair}"
        );
    }

    // Undoing half of a change of the hours brings the rejection back.
    let [old_hours, hours] = ["new.csv", "c.csv"].map(|file| scratch.numbers(file, "hours"));
    let mut halves = String::from("age,degree,years,role,hours,score\n");
    for row in (0..400).filter(|&row| hours[row] > old_hours[row] + 1.0) {
        assert!(hours[row].fract() == 0.0 && hours[row] < 60.0);
        let half = hours[row].midpoint(old_hours[row]).floor();
        halves += &format!(
            "{},{},{},{},{half},{}\n",
            ages[row], degrees[row], years[row], roles[row], scores[row]
        );
    }
    scratch.write("halves.csv", halves);
    scratch.json("fair apply fit halves.csv --out d.csv");
    let decisions = scratch.cells("d.csv", "predicted");
    assert!(decisions.len() > 20 && decisions.iter().all(|decision| decision == "no"));

    let run =
        |flags: &str| scratch.run(&format!("fair counterfactual fit new.csv --rows 9 {flags}"));
    let stuck = run("--hold age,years,role,hours,score --out c.csv").expect(0, &[]);
    assert!(
        stuck.stdout.contains("found no counterfactual for 9"),
        "{}",
        stuck.stdout
    );
    assert_eq!(
        scratch.cells("c.csv", "changed"),
        ["no counterfactual found"; 9]
    );
    run("--hold height --out c.csv").expect(2, &["no column 'height' to hold"]);
    run("--alpha 2 --out c.csv").expect(2, &["are for embeddings"]);
}

#[test]
fn a_table_of_few_labels_or_one_column_is_fitted_whole() {
    let (scratch, mut rng) = (Scratch::new(), ChaCha8Rng::seed_from_u64(0));
    for name in ["train.csv", "test.csv"] {
        let line = |_| {
            let [a, b, x, sex] = [3, 3, 50, 2].map(|count| rng.random_range(0..count));
            format!(
                "a{a},b{b},{x},{sex},{}\n",
                usize::from(rng.random_range(0..4) < a + 1)
            )
        };
        scratch.write(
            name,
            format!("a,b,x,sex,y\n{}", String::from_iter((0..1000).map(line))),
        );
    }
    for ignored in ["x", "a,b"] {
        let fit = scratch.json(&format!(
            "fair fit train.csv --test test.csv --target y --sensitive sex --set ignore={ignored} --steps 2"
        ));
        assert_eq!(
            number(&fit["rows"]["train"]) + number(&fit["rows"]["validation"]),
            1000.0
        );
    }
}

#[test]
fn a_value_of_one_person_is_not_stored_and_a_code_for_missing_is_not_changed() {
    let scratch = Scratch::new();
    let salary_of = |row: usize| format!("{}.37", 87_001 + 13 * row * row);
    let line = |row: usize| {
        let salary = if row < 40 {
            salary_of(row)
        } else {
            String::new()
        };
        let debt = if row.is_multiple_of(9) {
            -9999
        } else {
            (row * 7 % 50) as i32
        };
        format!(
            "t{},{salary},{debt},{},{}\n",
            row % 40,
            row / 3 % 2,
            usize::from(debt > 25)
        )
    };
    scratch.write(
        "p.csv",
        format!(
            "town,salary,debt,sex,y\n{}",
            String::from_iter((0..800).map(line))
        ),
    );
    scratch.json("fair fit p.csv --target y --sensitive sex --methods boosting --out fit");
    let stored = String::from_utf8_lossy(&scratch.read("fit/model.safetensors")).into_owned();
    assert!(
        (0..40)
            .filter(|row| stored.contains(&salary_of(*row)))
            .count()
            == 0
    );
    scratch.json("fair counterfactual fit p.csv --out c.csv");
    assert!(
        scratch
            .numbers("c.csv", "debt")
            .iter()
            .step_by(9)
            .all(|&debt| debt == -9999.0)
    );
}
