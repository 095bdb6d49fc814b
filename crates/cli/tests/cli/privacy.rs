//! What a run's folder tells of single samples.

use std::fs;

use crate::scratch::{Outcome, Scratch, TINY, noise};

const SMALL: &str = "--steps 20 --set hidden=16";

fn write_patients(scratch: &Scratch) {
    let values = noise(0, 200, 2);
    let line = |row| {
        let (bp, age) = (
            120.0 + 9.0 * values[(row, 0)],
            50.0 + 9.0 * values[(row, 1)],
        );
        let ward = ["east", "west"][row % 2];
        format!("MRN{row:05},{bp:.1},{age:.1},{ward},{}\n", row / 2 % 2)
    };
    let lines = String::from_iter((0..200).map(line));
    scratch.write("p.csv", format!("patient_id,bp,age,ward,ill\n{lines}"));
}

/// The files of `folder` that hold `text`.
fn holding(scratch: &Scratch, folder: &str, text: &str) -> Vec<String> {
    let holds = |name: &String| {
        let bytes = fs::read(scratch.path(folder).join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(text)
    };
    scratch.list(folder).into_iter().filter(holds).collect()
}

#[test]
fn a_report_shows_rows_of_a_table_only_when_asked() {
    let scratch = Scratch::new();
    write_patients(&scratch);
    let train = format!("train p.csv --factors ill {SMALL} --out run");
    for (line, shows_rows) in [
        (format!("{train} --show-rows"), true),
        ("report run".into(), false),
        ("report run --show-rows".into(), true),
        ("train --resume run".into(), false),
        ("train --resume run --show-rows".into(), true),
        (format!("{train} --or-resume"), false),
    ] {
        scratch.json(&line);
        for text in ["MRN0", "Samples at each end"] {
            let expected = Vec::from_iter(shows_rows.then_some("report.html"));
            assert_eq!(holding(&scratch, "run", text), expected, "{line}");
        }
    }
    scratch.json(
        "fair fit run p.csv:ill,ward --target ill --sensitive ward --steps 5 --set tries=1 \
         --methods fair-latent --out fit",
    );
    assert_eq!(holding(&scratch, "fit", "MRN0"), [""; 0]);
}

#[test]
fn a_report_has_directions_and_maps_whose_dots_are_several_samples() {
    let scratch = Scratch::new();
    write_patients(&scratch);
    scratch.json(&format!("train p.csv --factors ward {SMALL} --out run"));
    let direction = &scratch.read_json("run/scores.json")["directions"]["ward"];
    assert_eq!(direction["measure"], "balanced_accuracy");
    let page = scratch.text("run/report.html");
    assert!(page.contains(">Directions<") && page.contains(">Map of the samples<"));
    let map = page.split(r#"<figure class="map">"#).nth(1).unwrap();
    let map = map.split("</figure>").next().unwrap();
    assert!(map.contains(">east<") && map.contains(">west<"));
    assert_eq!(map.matches("<circle").count(), 200 / 5);
}

#[test]
fn a_report_shows_pictures_without_their_file_names() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("scans")).unwrap();
    for number in 0..24_u8 {
        let picture = image::GrayImage::from_fn(16, 16, |x, _| [number * 10 + x as u8].into());
        let name = format!("scans/Jane-Doe-{number:02}.png");
        picture.save(scratch.path(&name)).unwrap();
    }
    scratch.json(&format!("train scans {TINY} --steps 5 --out run"));
    assert_eq!(
        holding(&scratch, "run", "alt=\"A sample\""),
        ["report.html"]
    );
    assert_eq!(holding(&scratch, "run", "Jane-Doe"), [""; 0]);
    scratch.json("report run --show-rows");
    assert_eq!(holding(&scratch, "run", "Jane-Doe"), ["report.html"]);
}

#[test]
fn the_rows_of_a_report_show_their_own_values_and_dates() {
    let scratch = Scratch::new();
    let line = |row: usize| {
        format!(
            "{},2024-03-{:02}\n",
            if row == 0 { 777 } else { row % 50 },
            1 + row % 28
        )
    };
    scratch.write(
        "t.csv",
        format!("a,day\n{}", String::from_iter((0..200).map(line))),
    );
    scratch.json(&format!("train t.csv {SMALL} --show-rows --out run"));
    let page = scratch.text("run/report.html");
    assert!(page.contains(">777<") && page.contains(">2024-03-"));
}

#[test]
fn export_lists_the_labels_that_the_model_holds() {
    let scratch = Scratch::new();
    write_patients(&scratch);
    scratch.json(&format!(
        "train p.csv --factors ill {SMALL} --no-report --out run"
    ));
    let line = "export run --out m.onnx";
    assert_eq!(
        scratch.json(line)["labels"],
        serde_json::json!({"ward": ["east", "west"]})
    );
    assert!(scratch.run(line).stdout.contains("ward: east, west"));
}

#[test]
fn a_page_of_scores_does_not_name_unmatched_ids() {
    let scratch = Scratch::new();
    write_patients(&scratch);
    let most = Vec::from_iter(scratch.text("p.csv").lines().take(190).map(String::from));
    scratch.write("most.csv", most.join("\n"));
    fs::create_dir(scratch.path("pages")).unwrap();
    let flags = "--unmatched allow --metrics mig --report pages/scores.html";
    let outcome = scratch.run(&format!("score p.csv:bp,age most.csv:ill {flags}"));
    outcome.expect(0, &["MRN00189"]);
    assert_eq!(holding(&scratch, "pages", "MRN0"), [""; 0]);
}

#[test]
fn pages_name_files_without_their_folders() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("jane-doe")).unwrap();
    scratch.write_squares("jane-doe/own.npz", 16, 1);
    for run in ["jane-doe/a", "jane-doe/b"] {
        scratch.json(&format!(
            "train jane-doe/own.npz {TINY} --steps 5 --out {run}"
        ));
    }
    let page = scratch.text("jane-doe/a/report.html");
    assert!(page.contains("data = &quot;own.npz&quot;") && !page.contains("jane-doe"));

    // The second run repeats the first one's seed, so a warning names it.
    let mut compare = scratch.command("compare --report page.html");
    compare.args(["jane-doe/a", "jane-doe/b"].map(|run| scratch.path(run)));
    Outcome::from(compare.output().unwrap()).expect(0, &["jane-doe"]);
    let page = scratch.text("page.html");
    assert!(page.contains("no new evidence") && !page.contains("jane-doe"));
}
