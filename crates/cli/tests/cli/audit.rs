//! `unbraid audit`.

use crate::scratch::Scratch;

#[test]
fn verdicts_follow_the_definition_and_the_thresholds() {
    let scratch = Scratch::new();
    let audit = "audit --metrics mig,3charm --cases duplicated,forty-levels";
    let kept = |flags: &str| {
        let found = scratch.json(&format!("{audit} {flags}"));
        ["mig", "3charm"].map(|key| found["metrics"][key]["kept"].as_u64().unwrap())
    };
    assert_eq!(kept(""), [1, 1]);
    assert_eq!(kept("--high 0.75"), [2, 2]);
    assert_eq!(kept("--definition compact"), [1, 0]);
    let text = scratch.run(audit).expect(0, &[]).stdout.replace('\n', " ");
    let sentence = "of 40 levels, the code is disentangled, but MIG is 0.80 and 3CharM is 0.80.";
    for phrase in [sentence, "wrong in the only case", "0.80 ×"] {
        assert!(text.contains(phrase), "{text}");
    }
    let csv = scratch.run(&format!("{audit} --format csv")).expect(0, &[]);
    assert!(csv.stdout.contains("\nduplicated,mig,0,false,true\n"));
}

#[test]
fn an_exported_case_gives_score_the_same_numbers() {
    let scratch = Scratch::new();
    let audit =
        "audit --metrics mig,dci --cases angle,forty-levels,faint-leaks,few-rows,rows --rows 600";
    let found = scratch.json(&format!("{audit} --export cases"));
    assert_eq!(scratch.read_json("cases/audit.json"), found);
    for case in ["angle", "forty-levels"] {
        let tables = format!("cases/{case}/codes.csv cases/{case}/factors.csv");
        let scores = scratch.json(&format!("score {tables} --metrics mig,dci --resamples 0"));
        for key in ["mig", "dci_completeness"] {
            let audited = &found["cases"][case]["scores"][key]["value"];
            assert_eq!(&scores["metrics"][key]["value"], audited, "{case}");
        }
    }
    assert_eq!(
        scratch.text("cases/rows-100/codes.csv").lines().count(),
        101
    );
    assert!(
        scratch
            .text("cases/faint-leaks/importance.csv")
            .contains("0.02")
    );
    scratch
        .run(&format!("{audit} --export cases"))
        .expect(2, &["'cases' exists"]);
}

#[test]
fn a_users_factors_decide_the_advice() {
    let scratch = Scratch::new();
    // The size gives the kind away, and one kind is missing.
    let line = |row: usize| {
        let kind = if row == 5 {
            ""
        } else {
            ["cat", "dog"][row % 6 / 3]
        };
        format!("p{row},{},{kind},x\n", row % 6)
    };
    let rows = String::from_iter((0..600).map(line));
    scratch.write("labels.csv", format!("id,size,<i>kind,same\n{rows}"));
    let audit = "audit --like labels.csv --metrics mig,3charm_robust";
    let found = scratch.json(&format!("{audit} --report audit.html"));
    assert_eq!(found["rows"], 600);
    assert_eq!(found["like"], serde_json::json!(["size", "<i>kind"]));
    assert_eq!(found["metrics"]["mig"]["trusted"], false);
    assert!(found["cases"]["identity"]["scores"]["3charm_robust"]["value"].as_f64() > Some(0.99));
    assert!(found["cases"]["forty-levels"].is_null() && found["families"]["rows"].is_null());
    let text = scratch.run(audit).expect(0, &[]).stdout;
    assert!(
        text.split("Advice")
            .nth(1)
            .unwrap()
            .contains("Do not trust MIG")
    );
    let page = scratch.text("audit.html");
    assert!(
        page.contains("&lt;i&gt;kind") && page.contains("\"broken\"") && page.contains("<polyline")
    );

    let few = scratch.run(&format!("{audit} --rows 100 --cases identity"));
    few.expect(
        0,
        &[
            "few rows for 'size' (6 classes in 100 rows)",
            "--continuous",
        ],
    );

    for (flags, phrase) in [
        ("--like labels.csv:size", "from 2 to 64 factors"),
        (
            "--like labels.csv --cases forty-levels",
            "factors of their own",
        ),
        ("--like nowhere.csv", "nowhere.csv"),
        ("--cases duplicate", "nearest is 'duplicated'"),
        ("--metrics mug", "'mig'"),
        ("--low 0.9", "--low the smaller"),
        ("--rows 3", "from 20"),
        ("--report audit.pdf", ".html"),
    ] {
        scratch.run(&format!("audit {flags}")).expect(2, &[phrase]);
    }
}
