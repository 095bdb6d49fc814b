import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import sklearn
import unbraid
from conftest import CHECKOUT, command
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from unbraid.sklearn import FairTransformer


@pytest.fixture
def task():
    command("fair sample synthetic --rows 6000 --test-rows 2000 --out task")
    parts = [(np.load(f"task/{n}.npy"), pd.read_csv(f"task/{n}.csv")) for n in ("train", "test")]
    return *parts[0], *parts[1]


def test_a_pipeline_is_fairer_with_it(task):
    X, train, X_test, test = task
    plain = LogisticRegression().fit(X, train.label)
    fair = make_pipeline(
        StandardScaler(), FairTransformer(settings={"tries": 1}), LogisticRegression()
    )
    fair.fit(X, train.label, fairtransformer__sensitive_features=train.group)
    fair = pickle.loads(pickle.dumps(fair))
    before, after = (
        unbraid.fair.check(test.label, m.predict(X_test), test.group) for m in (plain, fair)
    )
    assert before["eo_mean"] > 0.35 and after["eo_mean"] < 0.12
    assert after.to_pandas().n.sum() == 2000


def test_its_numbers_are_those_of_the_command(task):
    X, train, X_test, test = task
    flags = "--target label --sensitive group --steps 30 --set tries=1 --methods fair-latent"
    expected = command(f"fair fit task/train.npy task/train.csv {flags} --out fit")
    command("fair apply fit task/test.npy --out applied.npz")
    model = FairTransformer("fair-latent", settings={"steps": 30, "tries": 1})
    model.fit(X, train.label, sensitive_features=train[["group"]])
    applied = np.load("applied.npz")
    assert np.array_equal(model.transform(X_test), applied["embeddings"])
    assert np.array_equal(model.predict(X_test).astype(str), applied["predicted"])
    assert model.scores_.to_pandas().wga["fair-latent"] == expected["methods"]["fair-latent"]["wga"]


def test_the_attribute_is_routed_through_a_search(task):
    X, train, *_ = task
    with sklearn.config_context(enable_metadata_routing=True):
        step = FairTransformer().set_fit_request(sensitive_features=True)
        grid = {"fairtransformer__method": ["leace", "balanced-leace"]}
        search = GridSearchCV(
            make_pipeline(step, LogisticRegression()), grid, cv=2, error_score="raise"
        )
        search.fit(X, train.label.map(lambda y: f"class {y}"), sensitive_features=train.group)
    assert search.best_estimator_[0].predict(X[:3])[0].startswith("class")
    with pytest.raises(unbraid.SettingError, match="sensitive_features"):
        FairTransformer().fit(X, train.label)
    with pytest.raises(unbraid.DataError, match="one row per sample"):
        FairTransformer().fit(X, train.label, sensitive_features=train.group[1:])


class WithAttribute(FairTransformer):
    """scikit-learn's checks give no attribute, and have too few rows to split."""

    def fit(self, X, y):
        X, y = sklearn.utils.validation.validate_data(self, X, y, dtype=[np.float32, np.float64])
        names = getattr(self, "feature_names_in_", None)
        rows, groups = np.tile(X, (10, 1)), np.arange(10 * len(y)) // len(y) % 2
        rows = rows if names is None else pd.DataFrame(rows, columns=names)
        return super().fit(rows, np.tile(y, 10), sensitive_features=groups)


# As in scikit-learn's own FixedThresholdClassifier.
DEPARTURES = {"check_classifiers_train": "a fair decision is not always the likeliest class"}


@parametrize_with_checks([WithAttribute("leace")], expected_failed_checks=lambda _: DEPARTURES)
def test_it_follows_the_conventions(estimator, check):
    check(estimator)


def test_its_own_classifier_can_be_cross_validated(task):
    X, train, _, _ = task
    groups = {"sensitive_features": train.group}
    found = cross_val_score(
        FairTransformer("reweighting"), X, train.label, cv=2, scoring="roc_auc", params=groups
    )
    assert found.min() > 0.8


def test_a_check_joins_indexes_that_differ():
    y = pd.Series([0, 1] * 50, index=range(1, 101))
    assert unbraid.fair.check(y, y[::-1], [0, 0, 1, 1] * 25)["accuracy"] == 1


@pytest.fixture
def people():
    rng, count = np.random.default_rng(0), 12_000
    sex = rng.choice(["f", "m"], count)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 65, count),
            "job": pd.Categorical(rng.choice(["cook", "clerk", "pilot"], count)),
            "role": np.where(
                rng.random(count) < 0.8, np.where(sex == "f", "wife", "husband"), None
            ),
            "debt": np.where(rng.random(count) < 0.05, -9999, rng.uniform(0, 50, count).round(1)),
            "y": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count).round(2)),
            "sex": sex,
        },
        index=rng.permutation(count),
    )
    merit = X.age / 20 + (X.job == "pilot") + (sex == "m") + X.y.fillna(-1) + rng.normal(size=count)
    return X, (merit > 3.2).map({False: "no", True: "yes"}).rename("hired")


QUICK = {"steps": 100, "tries": 1}


def test_a_frame_of_records_is_decided_and_explained(people):
    X, y = people
    model = FairTransformer(settings=QUICK).fit(X, y, sensitive_features=X.sex)
    assert model.scores_.to_dict()["features"] == ["age", "job", "role", "debt", "y"]
    decisions = model.predict(X.drop(columns="sex"))
    plain = FairTransformer("probe").fit(X, y, sensitive_features=X.sex).predict(X)
    before, after = (unbraid.fair.check(y, own, X.sex)["eo_mean"] for own in (plain, decisions))
    assert after < before / 2
    assert np.array_equal(decisions, model.predict(pl.from_pandas(X)))
    assert len(model.transform(X)) == len(X) and model.embedder_ != model.method_

    rejected = X[decisions == "no"][:100]
    found = model.counterfactuals(rejected, to="yes", hold=["age", "sex"])
    # A missing cell stays missing, which leaves some rows no way.
    assert found.failed[rejected.y.notna()].mean() < 0.05 and (found.before == "no").all()
    assert np.array_equal(model.predict(found.rows), found.after)
    assert np.array_equal(found.after == "no", found.failed)
    assert found.rows.age.equals(rejected.age) and found.rows.dtypes.equals(X.dtypes)
    assert "->" in "".join(found.to_pandas().changed)
    in_polars = model.counterfactuals(pl.from_pandas(rejected), to="yes", hold=["age", "sex"])
    assert np.array_equal(model.predict(in_polars.rows), found.after)


def test_a_column_that_is_no_feature_is_named(people):
    X, y = people
    X = X.assign(remark=[f"text {row} of many" for row in range(len(X))])
    with pytest.warns(unbraid.UnbraidWarning, match="remark"):
        FairTransformer("probe").fit(X, y, sensitive_features=X.sex)
    with pytest.raises(unbraid.DataError, match="predict itself"):
        FairTransformer("probe").fit(X.assign(hired=y), y, sensitive_features=X.sex)


def test_the_whole_latent_vector_inverts(task, people):
    X, train, *_ = task
    model = FairTransformer("fair-latent", whole=True, settings=QUICK)
    model.fit(X, train.label, sensitive_features=train.group)
    assert np.allclose(model.inverse_transform(model.transform(X)), X, atol=1e-3)
    found = model.counterfactuals(X[:50], decoder=lambda rows: 2 * rows)
    assert np.array_equal(found.decoded, 2 * found.rows) and (found.before != found.after).all()

    X, y = people
    model.fit(X, y, sensitive_features=X.sex)
    restored = model.inverse_transform(model.transform(X))
    expected = X.drop(columns="sex").reset_index(drop=True).astype({"job": object})
    pd.testing.assert_frame_equal(restored, expected, check_dtype=False, atol=1e-2)


def assert_onnx_agrees(fit, source, inputs):
    for method in fit["methods"]:
        command(f"export fit --method {method} --out m.onnx")
        command(f"fair apply fit {source} --method {method} --out d.npz")
        decisions, probabilities = onnxruntime.InferenceSession("m.onnx").run(None, inputs)
        expected = np.load("d.npz")
        assert np.array_equal(decisions.astype(str), expected["predicted"]), method
        assert np.allclose(probabilities, expected["probabilities"], atol=1e-3), method


def test_onnxruntime_decides_alike_from_raw_columns(people):
    X, y = people
    X.assign(hired=y).to_csv("people.csv", index=False)
    fit = command(
        "fair fit people.csv --target hired --sensitive sex --steps 30 --set tries=1 --out fit"
    )
    assert len(fit["methods"]) == 11
    numbers, categories = X[["age", "debt", "y"]], X[["job", "role"]].astype(object).fillna("")
    assert_onnx_agrees(
        fit, "people.csv", {"numbers": numbers.values, "categories": categories.values}
    )


def test_onnxruntime_decides_alike_from_embeddings_and_pictures(task):
    flags = "--steps 30 --set tries=1 --set components=8 --methods fair-latent,fair-probe --out fit"
    fit = command(
        f"fair fit task/train.npy task/train.csv --target label --sensitive group {flags}"
    )
    assert_onnx_agrees(fit, "task/test.npy", {"embeddings": task[2]})

    shutil.rmtree("fit")
    command("fair sample digits --rows 400 --test-rows 40 --out digits")
    small = "--method beta-vae --set network=mlp --set hidden=16 --steps 50 --no-report"
    command(f"train digits/train.npy --factors digits/train.csv {small} --out run")
    fit = command(f"fair fit run --target digit --sensitive colour {flags}")
    assert_onnx_agrees(fit, "digits/test.npy", {"images": np.load("digits/test.npy")})


@pytest.mark.pretrained
def test_the_example_draws_counterfactuals_through_a_pretrained_decoder():
    script = CHECKOUT / "python/examples/fair_pictures.py"
    subprocess.run([sys.executable, script, "--out", "example"], check=True)
    assert Image.open("example/counterfactuals.png").size == (8 * 32, 2 * 32)
    plain, fair = json.loads(Path("example/scores.json").read_text()).values()
    assert fair["accuracy"] > 0.65 and fair["eo_mean"] < plain["eo_mean"] / 2


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_one_rows_changes_keep_the_types_of_its_columns(library):
    rng = np.random.default_rng(0)
    days, grade, sex = rng.integers(1000, size=1500), rng.integers(3, size=1500), [0, 1] * 750
    X = library({"since": np.datetime64("2020-01-01", "us") + days.astype("m8[D]"), "grade": grade})
    model = FairTransformer("boosting", settings={"categorical": "grade"})
    model.fit(X, (days > 600) | (grade == 2), sensitive_features=sex)
    at = int(np.flatnonzero((days < 500) & (grade == 0))[0])
    for held in X.columns:
        found = model.counterfactuals(X[at : at + 1], hold=held)
        assert list(found.rows.dtypes) == list(X.dtypes) and model.predict(found.rows)[0]


def test_columns_with_one_index_are_measured_as_joined_ones_are():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(400, 3)), 3 * rng.permutation(400), list("yps"))
    aligned = unbraid.fair.check(frame.y, frame.p, frame.s)
    joined = unbraid.fair.check(frame.y, frame.p.sort_index(), {"s": frame.s[::-1]})
    assert aligned.to_dict() == joined.to_dict()
