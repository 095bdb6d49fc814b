use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::scratch::Scratch;

/// A folder with one golden case of the metrics crate: `codes.csv`, `factors.csv`, `expected.json`.
fn golden(case: &str) -> Scratch {
    let scratch = Scratch::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../metrics/tests/golden")
        .join(case);
    for file in ["codes.csv", "factors.csv", "expected.json"] {
        fs::copy(folder.join(file), scratch.path(file)).unwrap();
    }
    scratch
}

/// `z0` follows `shape`, `z1` mixes `size` and `<hue>`, and nothing follows `noise`.
fn tangle() -> Scratch {
    let scratch = Scratch::new();
    let mut table = String::from("z0,z1,z2,shape,size,<hue>,noise,patient\n");
    for row in 0..720_u32 {
        let [shape, size, hue, noise] = [row % 3, row / 3 % 4, row / 12 % 3, row / 36 % 2];
        let jitter = |salt: f64| (f64::from(row * row) * salt).sin() / 10.0;
        let z = [
            f64::from(shape) + jitter(1.1),
            f64::from(3 * size + hue) + jitter(2.3),
            jitter(3.7),
        ];
        let shape = ["cube", "ball", "cone"][shape as usize];
        writeln!(
            table,
            "{},{},{},{shape},{size},{hue},{noise},p{}",
            z[0],
            z[1],
            z[2],
            row / 24
        )
        .unwrap();
    }
    scratch.write("both.csv", table);
    scratch
}

const TANGLE: &str = "score both.csv:z* both.csv:shape,size,<hue>,noise";

fn keys(scores: &Value) -> Vec<&str> {
    scores["metrics"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

#[test]
fn a_rotated_code_leads_with_its_directions_unless_they_are_left_out() {
    let (scratch, command) = (
        golden("rotated"),
        "score codes.csv factors.csv --metrics mig",
    );
    let scores = scratch.json(command);
    assert_eq!(scores["axes_look_arbitrary"], true);
    for (name, found) in scores["directions"].as_object().unwrap() {
        assert_eq!(found["verdict"], "separable", "{name}");
        assert!(found["linear"]["value"].as_f64().unwrap() > 0.9);
    }
    let scores = scratch.json(&format!("{command} --no-directions"));
    assert_eq!(scores["directions"], json!({}));
}

#[test]
fn the_command_meets_the_reference_values() {
    let scratch = golden("dead_latents");
    let scores =
        scratch.json("score codes.csv factors.csv --metrics all --split ordered --resamples 0");
    assert_eq!(
        (&scores["format"], &scores["rows"], &scores["latents"]),
        (&json!(1), &json!(1500), &json!(7))
    );
    assert_eq!(
        scores["factors"][0],
        json!({"name": "f0", "kind": "discrete", "classes": 3, "missing": 0})
    );
    for (key, expected) in scratch.read_json("expected.json")["metrics"]
        .as_object()
        .unwrap()
    {
        let [ours, theirs] =
            [&scores["metrics"][key], expected].map(|score| score["value"].as_f64().unwrap());
        assert!(
            (ours - theirs).abs() <= expected["tolerance"].as_f64().unwrap(),
            "{key}: {ours}, not {theirs}"
        );
        assert_eq!(
            scores["metrics"][key].as_object().unwrap().len(),
            1,
            "only a point value"
        );
    }
}

#[test]
fn every_default_score_is_calibrated_the_same_on_any_threads() {
    let scratch = tangle();
    let scores = scratch.json(&format!("{TANGLE} --resamples 12 --threads 1"));
    for family in ["dci", "mig", "3charm", "sap", "modularity", "mcc"] {
        assert!(
            keys(&scores).iter().any(|key| key.starts_with(family)),
            "{family}"
        );
    }
    for (key, score) in scores["metrics"].as_object().unwrap() {
        let number = |path| {
            score
                .pointer(path)
                .and_then(Value::as_f64)
                .unwrap_or_else(|| panic!("{key}{path}"))
        };
        assert!(
            number("/interval/0") <= number("/interval/1") && number("/chance") < number("/ideal"),
            "{key}: {score}"
        );
    }
    assert_eq!(
        scores,
        scratch.json(&format!("{TANGLE} --resamples 12 --threads 3"))
    );
    assert_ne!(
        scores,
        scratch.json(&format!("{TANGLE} --resamples 12 --seed 1"))
    );
}

#[test]
fn the_text_and_the_page_say_what_is_tangled_and_what_is_missing() {
    let scratch = tangle();
    let text = scratch
        .run(&format!("{TANGLE} --metrics mig --report out/page.html"))
        .expect(0, &["wrote out/page.html"])
        .stdout;
    let page = scratch.text("out/page.html");
    for phrase in [
        "95% interval",
        " is carried by z0 (100%) alone",
        " is tangled: z1",
        " is carried by no single latent",
    ] {
        assert!(
            text.contains(phrase) && page.contains(phrase),
            "no '{phrase}' in: {text}"
        );
    }
    assert!(text.contains("<hue>") && page.contains("&lt;hue&gt;") && !page.contains("<hue>"));

    let findings = &scratch.json(&format!("{TANGLE} --metrics mig --resamples 0"))["findings"];
    assert_eq!(
        (&findings[1]["verdict"], &findings[1]["tangled_with"]),
        (&json!("tangled"), &json!(["<hue>"]))
    );
}

#[test]
fn each_factor_gets_an_accuracy_beside_that_of_guessing() {
    let findings = &tangle().json(&format!("{TANGLE} --resamples 0"))["findings"];
    let accuracy = |factor: usize, key: &str| findings[factor]["accuracy"][key].as_f64().unwrap();
    assert!(accuracy(0, "value") > 0.99 && (0.33..0.42).contains(&accuracy(0, "guessing")));
    assert!(accuracy(3, "value") < accuracy(3, "guessing") + 0.1);
}

#[test]
fn unsorted_ids_in_one_table_are_refused_until_the_order_is_confirmed() {
    let scratch = Scratch::new();
    scratch.write("codes.csv", "z0,z1\n0.1,0.2\n0.3,0.1\n0.5,0.9\n0.7,0.4\n");
    scratch.write("labels.csv", "id,kind\nd,x\nb,x\na,y\nc,y\n");
    let line = "score codes.csv labels.csv --metrics mig --resamples 0 --quiet";
    scratch.run(line).expect(2, &["not sorted", "--id none"]);
    assert!(
        !scratch
            .run(&format!("{line} --id none"))
            .expect(0, &[])
            .stderr
            .contains("position")
    );
}

#[test]
fn fail_if_sets_the_exit_status_and_still_prints() {
    let scratch = tangle();
    let score =
        |flags: &str| scratch.run(&format!("{TANGLE} --metrics 3charm --resamples 0 {flags}"));
    assert!(
        score("--fail-if mig<0.3,3charm>=0.99")
            .expect(0, &[])
            .stdout
            .contains("MIG")
    );
    let failed =
        score("--fail-if mig<0.3 --fail-if mig<=0.95 --json").expect(3, &["which is <= 0.95"]);
    assert!(
        serde_json::from_str::<Value>(&failed.stdout).unwrap()["metrics"]["mig"]["value"].is_f64()
    );

    scratch
        .run("score both.csv:z0 both.csv:shape --resamples 0 --fail-if mig<0")
        .expect(3, &["mig is undefined"]);
    for (condition, phrase) in [
        ("mig", "in quotes"),
        ("mig<nan", "a number"),
        ("dci<1", "dci_completeness"),
        ("mug<1", "no metric 'mug'"),
    ] {
        score(&format!("--fail-if {condition}")).expect(2, &[phrase]);
    }
}

#[test]
fn an_undefined_score_has_a_reason_and_does_not_stop_the_others() {
    let scores = tangle().json("score both.csv:z0 both.csv:shape,size --resamples 0");
    assert!(scores["metrics"]["mig"]["value"].is_null());
    assert!(
        scores["metrics"]["mig"]["undefined"]
            .as_str()
            .unwrap()
            .contains("two latents")
    );
    assert!(scores["metrics"]["3charm"]["value"].is_f64());
}

/// Each patient has a class, and a code that tells only which patient it is.
#[test]
fn a_group_keeps_a_patient_out_of_the_test_rows() {
    let scratch = Scratch::new();
    let mut table = String::from("z0,z1,class,patient\n");
    for (row, patient) in (0..1200_u32).map(|row| (row, row / 10)) {
        let hash = |salt: f64| (f64::from(patient * patient + 1) * salt).sin();
        writeln!(
            table,
            "{},{},{},p{patient}",
            hash(1.3) + f64::from(row % 10) * 1e-4,
            hash(2.9),
            hash(4.1) > 0.0
        )
        .unwrap();
    }
    scratch.write("visits.csv", table);
    let accuracy = |flags: &str| {
        let scores = scratch.json(&format!(
            "score visits.csv:z* visits.csv:class --metrics dci --resamples 0 {flags}"
        ));
        scores["metrics"]["dci_informativeness_test"]["value"]
            .as_f64()
            .unwrap()
    };
    assert!(accuracy("") > 0.95);
    assert!(accuracy("--group patient") < 0.7);
}

#[test]
fn codes_alone_get_the_unsupervised_scores_when_asked() {
    let scratch = tangle();
    scratch
        .run("score both.csv:z*")
        .expect(2, &["its factors are needed", "--metrics unsupervised"]);
    let scores = scratch.json("score both.csv:z* --metrics unsupervised --resamples 0");
    assert!(scores["metrics"]["gaussian_total_correlation"]["value"].is_f64());
    assert_eq!(scores["factors"], json!([]));
}

#[test]
fn mistakes_are_named_before_any_work() {
    let scratch = tangle();
    scratch.write("short.csv", "shape\n1\n2\n1\n");
    scratch.write("nan.csv", "z0,z1\n1,2\n3,NaN\n5,6\n");
    let cases = [
        ("absent.csv absent.csv --metrics mgi", "did you mean 'mig'"),
        ("absent.csv absent.csv --report both.csv", ".html"),
        ("absent.csv absent.csv --split random", "shuffled, ordered"),
        ("both.csv:z* short.csv", "720"),
        ("nan.csv short.csv", "z1"),
        ("both.csv:z* both.csv:shap", "shape"),
        (
            "both.csv:z* both.csv:shape --data squares.npz",
            "for a run folder",
        ),
        (". both.csv", "not a run folder"),
    ];
    for (arguments, phrase) in cases {
        scratch
            .run(&format!("score {arguments}"))
            .expect(2, &[phrase]);
    }
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let scratch = tangle();
    scratch.write(
        "both.csv",
        scratch.text("both.csv").replace("noise", "no\x1b[2Jise"),
    );
    let outcome = scratch
        .run("score both.csv:z* both.csv:shape,no* --metrics mig --resamples 0")
        .expect(0, &[]);
    assert!(
        outcome.stdout.contains("[2Jise") && !(outcome.stdout + &outcome.stderr).contains('\x1b')
    );
}

#[test]
fn a_run_is_scored_as_its_report_was_and_as_its_codes_are() {
    let scratch = Scratch::new();
    scratch.train("--set lr=5e-3 --set beta=1 --steps 150 --seed 3 --out run");
    let scores = scratch.json("score run");
    let mut stored = scratch.read_json("run/scores.json");
    for key in ["diagnosis", "axes"] {
        stored.as_object_mut().unwrap().remove(key).unwrap();
    }
    assert_eq!(scores, stored);
    assert!(scores["metrics"]["dci_disentanglement"]["interval"].is_array());

    scratch.json("encode run --out codes.npz");
    let flags = "--metrics mig,sap --resamples 0 --split ordered";
    let from_codes = scratch.json(&format!("score codes.npz codes.npz {flags}"));
    assert_eq!(
        from_codes["metrics"],
        scratch.json(&format!("score run {flags}"))["metrics"]
    );
    scratch
        .run("score run --group patient")
        .expect(2, &["are for tables"]);
}

#[test]
fn a_run_scores_labels_as_a_table_does() {
    let scratch = Scratch::new();
    scratch.train("--set lr=5e-3 --set beta=1 --steps 150 --no-report --out run");
    scratch.json("encode run --out codes.npy");
    let row = |row: u32| {
        format!(
            "{},{}\n",
            2_u32.pow(row / 12),
            ["b", "a", "c"][row as usize % 12 / 4]
        )
    };
    scratch.write(
        "labels.csv",
        format!("dose,place\n{}", (0..144).map(row).collect::<String>()),
    );
    let [run, table] = ["run", "codes.npy"].map(|codes| {
        scratch.json(&format!(
            "score {codes} labels.csv --metrics mcc --resamples 0 --split ordered"
        ))
    });
    assert_eq!(
        (&run["metrics"], &run["warnings"]),
        (&table["metrics"], &table["warnings"])
    );
    assert!(run["warnings"].to_string().contains("'place'"));
}

#[test]
fn ids_that_disagree_are_refused_whatever_else_the_tables_share() {
    let scratch = Scratch::new();
    let table = |name: &str, header: &str, ids: [u32; 6]| {
        let rows = ids
            .iter()
            .enumerate()
            .map(|(row, id)| format!("{row},{id},{}.5\n", row % 2));
        scratch.write(name, format!("{header}\n{}", rows.collect::<String>()));
    };
    table("a.csv", "index,id,z0", [11, 12, 13, 14, 15, 17]);
    table("b.csv", "index,id,size", [17, 15, 14, 13, 12, 12]);
    scratch
        .run("score a.csv:z0 b.csv:size")
        .expect(2, &["duplicate"]);
    table("a.csv", "index,image_id,z0", [11, 12, 13, 14, 15, 17]);
    table("b.csv", "index,img_id,size", [17, 15, 14, 13, 12, 19]);
    scratch
        .run("score a.csv:z0 b.csv:size")
        .expect(2, &["unmatched"]);
}

#[test]
fn only_a_full_grid_gets_true_interventions() {
    let scratch = Scratch::new();
    scratch.train("--set lr=5e-3 --set beta=1 --steps 150 --no-report --out run");
    let score = |factors: &str| {
        scratch.json(&format!(
            "score run {factors} --metrics factor_vae,unfairness --resamples 0"
        ))
    };
    let on_grid = score("");
    assert!(
        on_grid["metrics"]["unfairness_interventional"]["value"].is_f64(),
        "{on_grid}"
    );

    // The same factors, but for one row, which leaves a hole in the grid.
    let rows = (0..144)
        .map(|row| row.max(1))
        .map(|row| format!("{},{}\n", row / 12, row % 12));
    scratch.write("holed.csv", format!("y,x\n{}", rows.collect::<String>()));
    let on_table = score("holed.csv");
    assert!(on_table["metrics"]["unfairness_interventional"]["value"].is_null());
    let [a, b] = [on_grid, on_table]
        .map(|scores| scores["metrics"]["factor_vae"]["value"].as_f64().unwrap());
    assert!((a - b).abs() < 0.15, "{a}, {b}");
}
