use unbraid_report::{Finding, Score, ScoreReport, ScoreSheet, score_page};

use crate::between;

/// A full sheet, in which every text that a user can choose starts with `name`.
pub fn sheet(name: &str) -> ScoreSheet {
    let score = |value| Score {
        name: name.into(),
        meaning: name.into(),
        higher_is_better: true,
        value,
        interval: Some([0.39, 0.44]),
        chance: Some(0.02),
        ideal: Some(0.9),
    };
    let information = vec![vec![0.02, 0.30, 0.04], vec![0.70, 0.40, 0.01], vec![0.0; 3]];
    ScoreSheet {
        rows: 10_000,
        latents: (0..3).map(|j| format!("{name}z{j}")).collect(),
        factors: ["hue", "size", "shape"]
            .map(|factor| format!("{name}{factor}"))
            .into(),
        scores: vec![score(Ok(0.4126)), score(Err(format!("{name}one latent")))],
        findings: vec![Finding {
            verdict: "tangled",
            text: format!("{name}hue is tangled"),
        }],
        importance: information.clone(),
        information,
        notes: vec![name.into()],
    }
}

fn page(sheet: ScoreSheet, name: &str) -> String {
    let report = ScoreReport {
        title: name.into(),
        facts: vec![(name.into(), name.into())],
        warnings: vec![name.into()],
        sheet,
        version: name.into(),
    };
    score_page(&report).unwrap()
}

#[test]
fn a_score_stands_between_its_levels() {
    let page = page(sheet(""), "");
    for text in [
        "0.413",
        "0.390 to 0.440",
        "<td>0.020</td><td>0.900</td>",
        "left:39.0%;width:5.0%",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("://"));
}

#[test]
fn point_values_get_no_empty_columns() {
    let mut sheet = sheet("");
    for score in &mut sheet.scores {
        (score.interval, score.chance, score.ideal) = (None, None, None);
    }
    let page = page(sheet, "");
    assert!(page.contains("0.413") && !page.contains("95%") && !page.contains("Chance"));
}

#[test]
fn names_stay_text() {
    let [plain, marked] = ["x", "\"'></title><script>"].map(|name| page(sheet(name), name));
    for sign in ['<', '>', '"', '\''] {
        assert_eq!(plain.matches(sign).count(), marked.matches(sign).count());
    }
}

#[test]
fn a_wide_code_shows_the_best_latent_of_even_a_weak_factor() {
    let mut sheet = sheet("");
    sheet.latents = (0..500).map(|j| format!("z{j}")).collect();
    sheet.information = vec![vec![0.9, 0.5, 0.0]; 500];
    sheet.information[432] = vec![0.0, 0.0, 0.03];
    sheet.importance.clear();
    let page = page(sheet, "");
    let rows = between(&page, r#"<th scope="row"><b>"#, "</b>");
    assert_eq!((rows.len(), rows[39]), (40, "z432"));
    assert!(page.contains("Of 500 latents"));
}
