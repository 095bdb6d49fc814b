//! onnxruntime, given raw data, must give our codes and reconstructions.

use crate::external::python;
use crate::scratch::{Scratch, TINY};
use crate::tables::SMALL;

/// Checks each file, runs it, and returns its outputs by name.
const PRELUDE: &str = "import csv, json, numpy as np, onnx, onnxruntime
def run(name, **inputs):
    onnx.checker.check_model(name, full_check=True)
    session = onnxruntime.InferenceSession(name)
    return dict(zip([o.name for o in session.get_outputs()], session.run(None, inputs)))
codes, back = np.load('codes.npz'), np.load('back.npz')
";

#[track_caller]
fn assert_close(scratch: &Scratch, script: &str, case: &str) {
    let errors = python(
        scratch,
        &format!("{PRELUDE}{script}\nprint(json.dumps([float(abs(e).max()) for e in errors]))"),
    );
    let errors = errors.as_array().unwrap();
    println!("{case}: {errors:?}");
    assert!(
        errors.iter().all(|error| error.as_f64().unwrap() < 1e-4),
        "{case}: {errors:?}"
    );
}

#[test]
#[ignore = "needs UNBRAID_TEST_PYTHON with onnx and onnxruntime"]
fn onnxruntime_agrees_on_images() {
    let cars = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../data/tests/fixtures/datasets/cars3d/data/cars"
    );
    // The data, its settings, the shape of new images, and the flags of the export.
    for (data, settings, new, flags) in [
        ("bytes.npy", "", "13, 22, 3", "--fixed-size"),
        ("bytes.npy", "--set likelihood=gaussian", "50, 37, 3", ""),
        (
            "bytes.npy",
            "--method qlae --set fit=stretch --set channels=1",
            "9, 70, 1",
            "",
        ),
        ("floats.npy", "", "20, 47, 3", ""),
        ("bytes.npy", "", "20, 47, 2", ""),
        ("floats.npy", "", "20, 47, 4", ""),
        ("bytes.npy", "--preset default", "20, 47, 3", ""),
        (
            "bytes.npy",
            "--preset default --set network=mlp --set width=1",
            "13, 22, 3",
            "",
        ),
        (
            "bytes.npy",
            "--method flow-factorized --set width=1",
            "20, 47, 3",
            "",
        ),
        (
            "bytes.npy",
            "--method flow-factorized --set width=1 --set channels=1",
            "20, 47, 3",
            "",
        ),
        ("floats.npy", "--preset default", "20, 47, 4", ""),
        (
            "bytes.npy",
            "--preset default --set channels=1 --set fit=stretch",
            "9, 70, 1",
            "",
        ),
        ("bytes.npy", "--method wae", "20, 47, 3", ""),
        (
            "bytes.npy",
            "--preset default --set network=resnet",
            "20, 47, 3",
            "",
        ),
        (
            "floats.npy",
            "--set network=resnet --set layers=1 --set init=he",
            "13, 22, 4",
            "--fixed-size",
        ),
        ("bytes.npy", "--method did --set init=he", "20, 47, 3", ""),
        ("bytes.npy", "--method infogan-cr", "20, 47, 3", ""),
        (
            "bytes.npy",
            "--method infogan-cr --set network=mlp --set width=1",
            "13, 22, 3",
            "",
        ),
        (cars, "--image-size 16", "45, 61, 3", ""),
        (cars, "--image-size 16", "11, 9, 3", ""),
    ] {
        let scratch = Scratch::new();
        let made = format!(
            "import numpy as np
rng = np.random.default_rng(0)
def images(*shape):
    return (rng.random((40, *shape)) ** rng.uniform(0.2, 4, (40, 1, 1, shape[-1])) * 255).astype('u1')
stored = (lambda x: x.astype('f4') / 50 - 2) if {floats} else (lambda x: x)
new = images({new})
new[::2] = new[::2, ..., :1]
channels = 3 if new.shape[-1] == 1 else new.shape[-1]
# A fourth band in other units gets a range of its own.
units = np.float32([1, 1, 1, 0.1]) if channels == 4 else 1
np.save('{file}', stored(images(13, 22, channels)) * units)
np.save('new.npy', stored(new) * units)
print(0)",
            floats = u8::from(data == "floats.npy"),
            file = if data == cars { "unused" } else { data },
        );
        python(&scratch, &made);
        let train =
            format!("train {TINY} {settings} --set lr=5e-3 --steps 100 --no-report --out run");
        assert!(
            scratch
                .command(&train)
                .arg(data)
                .output()
                .unwrap()
                .status
                .success()
        );
        scratch.json("encode run new.npy --out codes.npz");
        scratch.json("decode run codes.npz --out back.npz");
        scratch.json(&format!("export run --out m.onnx {flags}"));
        let script = "x = np.load('new.npy')
assert codes['mean'].std(0).max() > 0.01
whole, one = run('m.onnx', images=x), run('m.encoder.onnx', images=x[:1])
errors = [whole[k] - codes[k] for k in ['mean', 'log_variance'] if k in codes]
errors += [one['mean'] - codes['mean'][:1], whole['reconstruction'] - back['images']]
errors += [run('m.decoder.onnx', codes=codes['mean'])['reconstruction'] - back['images']]";
        assert_close(&scratch, script, &format!("{settings} {new}"));
    }
}

#[test]
#[ignore = "needs UNBRAID_TEST_PYTHON with onnx and onnxruntime"]
fn onnxruntime_agrees_on_tables() {
    for settings in [
        "",
        "--set ignore=when",
        "--method beta-tcvae --set ignore=when",
        "--method wae --set ignore=when",
        "--method qlae --set ignore=team,when",
    ] {
        let scratch = Scratch::new();
        scratch.write_people();
        // Some sizes become codes for "missing".
        scratch.write(
            "people.csv",
            scratch
                .text("people.csv")
                .replace(",3.7,", ",-9999,")
                .replace(",7.4,", ",-8888,"),
        );
        scratch.json(&format!(
            "train people.csv {SMALL} {settings} --steps 300 --no-report --out run"
        ));
        scratch.json("encode run --out codes.npz");
        scratch.json("decode run codes.npz --out back.npz");
        let files = scratch.json("export run --out m.onnx");
        let dtype = &files["files"][0]["inputs"][0]["dtype"];
        assert_eq!(
            dtype,
            if settings.is_empty() {
                "float64"
            } else {
                "float32"
            }
        );
        let script = format!(
            "rows = list(csv.DictReader(open('people.csv')))
about = json.loads(onnx.load('m.onnx').metadata_props[0].value)
inputs = dict(numbers=np.array([[row[k] or 'nan' for k in about['numbers']] for row in rows], {dtype}))
if about['categories']:
    inputs['categories'] = np.array([[row[k] for k in about['categories']] for row in rows], object)
whole, decoded = run('m.onnx', **inputs), run('m.decoder.onnx', codes=codes['mean'])
assert not about['categories'] or (whole['labels'] == back['labels']).all()
errors = [whole[k] - codes[k] for k in ['mean', 'log_variance'] if k in codes]
errors += [run('m.encoder.onnx', **inputs)['mean'] - codes['mean']]
errors += [out['reconstruction'] - back['numbers'] for out in (whole, decoded)]"
        );
        assert_close(&scratch, &script, settings);
    }
}

#[test]
#[ignore = "needs UNBRAID_TEST_PYTHON with onnx and onnxruntime"]
fn onnxruntime_agrees_on_counts() {
    let scratch = Scratch::new();
    let mut counts = crate::counts::write_cells(&scratch);
    let settings = crate::counts::QUICK;
    scratch.json(&format!(
        "train cells.csv {settings} --set ignore=batch --steps 100 --no-report --out run"
    ));
    counts.row_mut(0).fill(0.0);
    counts[(1, 2)] = f64::NAN;
    scratch.write("new.npy", unbraid_table::write::npy::to_npy(counts.view()));
    scratch.json("encode run new.npy --out codes.npz");
    scratch.json("decode run codes.npz --out back.npz");
    scratch.json("export run --out m.onnx");
    let script = "whole = run('m.onnx', numbers=np.load('new.npy').astype('f4'))
errors = [whole[k] - codes[k] for k in ['mean', 'log_variance']]
errors += [whole['reconstruction'] - back['numbers']]";
    assert_close(&scratch, script, "counts");
}
