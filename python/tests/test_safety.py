"""Scores that do not flatter, work that is not lost, and rows that stay private."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import unbraid
from conftest import TINY
from unbraid.sklearn import FairTransformer

SMALL = {"method": "beta-vae", "hidden": 16, "steps": 10, "quiet": True}

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def point(codes, factors, key):
    return unbraid.score(codes, factors, metrics=key, resamples=0, quiet=True).to_dict()


def value(codes, factors, key):
    return point(codes, factors, key)["metrics"][key]["value"]


def probe(X, y, groups):
    return FairTransformer(method="probe").fit(X, y, sensitive_features=groups)


def test_copies_of_noise_score_as_noise(rng):
    rows = rng.permutation(np.repeat(np.arange(160), 5))
    X, labels = rng.normal(size=(160, 110))[rows], rng.integers(2, size=(160, 2))[rows]
    assert value(X, labels, "dci_informativeness_test") < 0.65
    assert probe(X, *labels.T).scores_.to_pandas().accuracy["probe"] < 0.7
    run = unbraid.train(X[:, :8], validation=0.04, **SMALL)
    assert run.summary["reconstruction"]["held_out"]["samples"] == 35


def test_a_run_is_scored_on_labels_that_it_never_saw(rng):
    X, labels = rng.normal(size=(300, 60)), rng.integers(2, size=(300, 2))
    run = unbraid.train(X, labels, reg="labels", report=False, **SMALL | {"steps": 400})
    scores = run.score(metrics="mig", resamples=0).to_dict()
    assert scores["rows"] == 100 and scores["metrics"]["mig"]["value"] < 0.2


def test_units_and_offsets_lose_nothing(rng):
    labels = rng.integers(4, size=(900, 2))
    codes = labels + rng.normal(0, 0.1, (900, 2))
    assert value(1e-8 * codes, labels, "dci_disentanglement") > 0.99
    times = np.round(1.7e9 + 10 * codes)
    model = probe(times, labels[:, 0] > 1, labels[:, 1] > 1)
    assert (model.predict(times) == (labels[:, 0] > 1)).mean() > 0.99
    assert np.array_equal(model.transform(times), times)


def test_a_code_for_missing_does_not_set_a_fair_scale(rng):
    X = rng.normal(45, 10, (800, 3))
    y = X[:, 0] > 45
    X[::25, 0] = -9999
    assert (probe(X, y, np.arange(800) % 2).predict(X) == y).mean() > 0.93


def test_verdicts_allow_for_width_and_outliers(rng):
    codes, labels = rng.normal(size=(200, 768)), rng.integers(2, size=(200, 10))
    codes[:, 5] += 8 * labels[:, 0]
    codes[17, 5] = 1e6
    verdicts = [finding["verdict"] for finding in point(codes, labels, "mig")["findings"]]
    assert verdicts == ["isolated"] + ["missing"] * 9


def test_very_wide_codes_leave_python_alive(rng):
    key = "gaussian_total_correlation"
    found = point(rng.normal(size=(12, 60_000)).astype("f4"), None, key)
    assert "too many" in found["metrics"][key]["undefined"]


def test_a_damaged_model_is_refused(rng):
    model = unbraid.train(rng.random((100, 4)), report=False, **SMALL).path / "model.safetensors"
    model.write_bytes(model.read_bytes()[:-400] + bytes(400))
    with pytest.raises(unbraid.Error, match="checksum"):
        unbraid.load(model.parent)


def test_a_run_moves_with_its_data_and_keeps_what_it_had(rng):
    before = unbraid.train(rng.random((100, 4)), out="a", **SMALL).encode()
    shutil.move("a", "b")
    assert np.array_equal(unbraid.load("b").encode(), before)
    run = unbraid.resume("b", steps=20, quiet=True)
    assert np.array_equal(unbraid.load("b/step-10").encode(), before)
    with pytest.raises(unbraid.SettingError, match="never replaced"):
        run.traverse("b/traversals.csv")
    Path("m.encoder.onnx").write_text("precious")
    with pytest.raises(unbraid.SettingError, match="already exists"):
        run.export("m.onnx")
    assert Path("m.encoder.onnx").read_text() == "precious"


def test_a_regulariser_that_raises_loses_no_step(squares):
    calls = []

    def tiring(mean):
        calls.append(1)
        if len(calls) == 25:
            raise ValueError("tired")
        return 0.0, mean * 0

    with pytest.raises(ValueError, match="tired"):
        unbraid.train(
            squares[0],
            custom=tiring,
            check_gradient=False,
            method="beta-vae",
            steps=99,
            out="r",
            **TINY,
        )
    # One call tries the first checkpoint, and one fails.
    assert json.loads(Path("r/status.json").read_text())["step"] == unbraid.load("r").step == 23


def test_a_report_shows_rows_only_when_asked(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["bp", "age"])
    frame["ward"] = ["east", "west"] * 100
    frame.insert(0, "patient_id", [f"MRN{row:05}" for row in range(200)])
    run = unbraid.train(frame, **SMALL)
    page = run.path / "report.html"
    assert run.labels == {"ward": ["east", "west"]}
    assert "MRN0" not in page.read_text()
    assert "MRN0" in run.report(show_rows=True, quiet=True).read_text()
    unbraid.resume(run, quiet=True)
    assert "MRN0" not in page.read_text()
    unbraid.resume(run, show_rows=True, quiet=True)
    assert "MRN0" in page.read_text()
    shown = unbraid.train(frame, show_rows=True, **SMALL)
    assert "MRN0" in (shown.path / "report.html").read_text()
