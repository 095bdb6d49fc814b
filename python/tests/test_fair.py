import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import unbraid
from conftest import command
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
    model = FairTransformer(settings={"steps": 30, "tries": 1})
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


@parametrize_with_checks([WithAttribute("leace")])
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
