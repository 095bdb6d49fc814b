"""disentanglement_lib's estimators and settings, on scikit-learn.

Rows are samples. Scores that fit a model train on the first ceil(2N/3) rows and test on the rest.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import mutual_info_score
from sklearn.svm import LinearSVC

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
Scores = dict[str, float]


def split(rows: int) -> tuple[slice, slice]:
    train = -(-2 * rows // 3)
    return slice(train), slice(train, None)


def mean_gap(by_latent_and_factor: Floats) -> float:
    ranked = np.sort(by_latent_and_factor, axis=0)
    return float(np.mean(ranked[-1] - ranked[-2]))


def concentration(importance: Floats) -> float:
    """One minus each row's normalised entropy, averaged with the row sums as weights."""
    p = importance + 1e-11
    p /= p.sum(axis=1, keepdims=True)
    entropy = -(p * np.log(p)).sum(axis=1) / np.log(p.shape[1])
    return float(np.average(1 - entropy, weights=importance.sum(axis=1)))


def mig(codes: Floats, factors: Labels) -> Scores:
    bins = [np.digitize(z, np.histogram_bin_edges(z, 20)[:-1]) for z in codes.T]
    information = np.array([[mutual_info_score(v, z) for v in factors.T] for z in bins])
    entropy = np.array([mutual_info_score(v, v) for v in factors.T])
    return {"mig": mean_gap(information / entropy)}


def sap(codes: Floats, factors: Labels) -> Scores:
    train, test = split(len(codes))

    def accuracy(z: Floats, v: Labels) -> float:
        model = LinearSVC(C=0.01, class_weight="balanced").fit(z[train, None], v[train])
        return float(model.score(z[test, None], v[test]))

    return {"sap_discrete": mean_gap(np.array([[accuracy(z, v) for v in factors.T] for z in codes.T]))}


def dci(codes: Floats, factors: Labels, seed: int = 0) -> Scores:
    train, test = split(len(codes))
    models = [GradientBoostingClassifier(random_state=seed).fit(codes[train], v[train]) for v in factors.T]
    importance = np.stack([model.feature_importances_ for model in models], axis=1)
    accuracy = [model.score(codes[test], v[test]) for model, v in zip(models, factors.T, strict=True)]
    return {
        "dci_disentanglement": concentration(importance),
        "dci_completeness": concentration(importance.T),
        "dci_informativeness_test": float(np.mean(accuracy)),
    }


PEERS: dict[str, Callable[[Floats, Labels], Scores]] = {"mig": mig, "sap_discrete": sap, "dci": dci}
