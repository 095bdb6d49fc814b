//! Run folders as released versions wrote them (`tests/stored`). Never regenerate one.
//!
//! Beside its own files, each holds the codes that it gave for the squares, and the line that ten
//! more steps added to its log.

use std::fs;
use std::path::Path;

use unbraid_data::read_matrix;

use crate::scratch::Scratch;

#[test]
fn a_format_1_run_encodes_scores_and_resumes() {
    let scratch = Scratch::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/format-1");
    fs::create_dir(scratch.path("run")).unwrap();
    for entry in fs::read_dir(&stored).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path("run").join(entry.file_name())).unwrap();
    }

    scratch.write_squares("colour.npz", 16, 3);
    scratch.json("encode run colour.npz --out codes.npy");
    let matrix = |source: &str| read_matrix(scratch.path(source).to_str().unwrap()).unwrap();
    let (codes, expected) = (matrix("codes.npy"), matrix("run/squares-codes.npy"));
    assert!(expected.std(0.0) > 0.05);
    assert!((codes - expected).iter().all(|error| error.abs() < 1e-4));

    let mig = |scores: serde_json::Value| scores["metrics"]["mig"]["value"].as_f64().unwrap();
    let stored_mig = mig(scratch.read_json("run/scores.json"));
    let scores = scratch.json("score run --metrics mig --resamples 0");
    assert!((mig(scores) - stored_mig).abs() < 0.01);

    // Ten more steps give this only if the weights, the moments and the random streams carry over.
    let log = scratch.log("run");
    scratch.json("train --resume run --steps 210 --no-report");
    let longer = scratch.log("run");
    assert_eq!(longer[..log.len()], log);
    let expected = scratch.read_json("run/next-line.json")["loss"]
        .as_f64()
        .unwrap();
    assert!((longer[log.len()]["loss"].as_f64().unwrap() - expected).abs() < 1e-3);
}
