"""The jobs of `unbraid fair`."""

import subprocess
import sys
from typing import Any

import numpy as np
import polars as pl
import unbraid
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from unbraid.sklearn import FairTransformer

from . import inputs
from .job import Job, Jobs, Peer

FIT = "fair fit people.csv --target hired --sensitive sex"
HIDDEN = ["hired", "sex"]


def read_people() -> pl.DataFrame:
    return pl.read_csv("people.csv")


def fit(method: str, people: pl.DataFrame, **settings: int) -> FairTransformer:
    model = FairTransformer(method, settings=settings)
    return model.fit(people.drop(HIDDEN), people["hired"], sensitive_features=people["sex"])


def thresholded_trees(people: Any) -> Any:
    """Fairlearn's nearest method, for a pandas frame. It needs the attribute to decide."""
    from fairlearn.postprocessing import ThresholdOptimizer

    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["team", "region"]), remainder="passthrough"
    )
    trees = make_pipeline(columns, HistGradientBoostingClassifier(random_state=0))
    model = ThresholdOptimizer(estimator=trees, constraints="equalized_odds")
    return model.fit(people.drop(columns=HIDDEN), people.hired, sensitive_features=people.sex)


def check(scale: int) -> Job:
    from fairlearn.metrics import equalized_odds_difference

    people = inputs.applicants(100_000 * scale).with_columns(predicted=pl.col("test") // 70 > 0)
    people = people.select("hired", pl.col("predicted").cast(int), "sex")
    people.write_csv("people.csv")
    truth, predicted, sex = (column.to_pandas() for column in people)
    return Job(
        "`fair check`: **100,000** decisions",
        "fair check people.csv --target hired --sensitive sex",
        lambda: unbraid.fair.check(truth, predicted, sex, quiet=True),
        Peer(
            "Fairlearn",
            lambda: equalized_odds_difference(truth, predicted, sensitive_features=sex),
            read_people,
        ),
    )


def default_fit(scale: int) -> Job:
    people = inputs.applicants(4000 * scale)
    title = "`fair fit`, by default: **4,000** records"
    return Job(title, f"{FIT} --out out/fit", lambda: fit("best", people))


def fit_trees(scale: int) -> Job:
    people = inputs.applicants(10_000 * scale)
    frame = people.to_pandas()
    return Job(
        "`fair fit`, `fair-boosting`: **10,000** records",
        f"{FIT} --methods fair-boosting --out out/fit",
        lambda: fit("fair-boosting", people),
        Peer("Fairlearn", lambda: thresholded_trees(frame), read_people),
    )


def fit_leace(scale: int) -> Job:
    codes, factors = inputs.codes_and_factors(5000 * scale, 256, [2, 2])
    pl.DataFrame(factors, ["y", "s"]).write_csv("labels.csv")
    y, s = factors.T

    def peer() -> object:
        # LEACE for two groups (Belrose et al., 2023) removes one oblique direction.
        centred = codes - codes.mean(axis=0)
        between = centred.T @ (s - s.mean())
        dual = np.linalg.solve(centred.T @ centred, between)
        erased = codes - np.outer(centred @ dual, between / (between @ dual))
        return LogisticRegression().fit(erased, y)

    return Job(
        "`fair fit`, `leace`: **5,000** × 256",
        "fair fit codes.npy labels.csv --target y --sensitive s --methods leace --out out/fit",
        lambda: FairTransformer("leace").fit(codes, y, sensitive_features=s),
        Peer("NumPy, scikit-learn", peer, lambda: np.load("codes.npy")),
    )


def stored_fit(rows: int) -> tuple[FairTransformer, pl.DataFrame]:
    """A model from Python, and so many records for it. The command's model is in `fit`."""
    model = fit("fair-boosting", inputs.applicants(5000))
    words = f"-m unbraid {FIT} --methods fair-boosting --out fit".split()
    subprocess.run([sys.executable, *words], capture_output=True, check=True)
    return model, inputs.applicants(rows)


def apply(scale: int) -> Job:
    theirs = thresholded_trees(inputs.applicants(5000).to_pandas())
    model, people = stored_fit(50_000 * scale)
    rows, frame = people.drop(HIDDEN), people.to_pandas()
    return Job(
        "`fair apply`: **50,000** records",
        "fair apply fit people.csv --out out/decisions.csv",
        lambda: model.predict(rows),
        Peer(
            "Fairlearn",
            lambda: theirs.predict(frame.drop(columns=HIDDEN), sensitive_features=frame.sex),
            lambda: read_people().select("hired", "test").write_csv("out/decisions.csv"),
        ),
    )


def counterfactuals(scale: int) -> Job:
    model, people = stored_fit(100 * scale)
    return Job(
        "`fair counterfactual`: **100** records",
        "fair counterfactual fit people.csv --out out/changes.csv",
        lambda: model.counterfactuals(people.drop(HIDDEN)),
    )


JOBS: Jobs = {
    "fair-check": check,
    "fair-fit": default_fit,
    "fair-boosting": fit_trees,
    "leace": fit_leace,
    "fair-apply": apply,
    "counterfactual": counterfactuals,
}
