"""The reference libraries' estimators and settings, on scikit-learn and SciPy.

Rows are samples. Scores that fit a model train on the first ceil(2N/3) rows and test on the rest.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss, mutual_info_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import LinearSVC

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int64]
Scores = dict[str, float]


def split(rows: int) -> tuple[slice, slice]:
    train = -(-2 * rows // 3)
    return slice(train), slice(train, None)


def binned(values: Floats | Labels) -> Labels:
    return np.digitize(values, np.histogram_bin_edges(values, 20)[:-1])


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
    information = np.array(
        [[mutual_info_score(v, z) for v in factors.T] for z in map(binned, codes.T)]
    )
    entropy = np.array([mutual_info_score(v, v) for v in factors.T])
    return {"mig": mean_gap(information / entropy)}


def sap(codes: Floats, factors: Labels) -> Scores:
    train, test = split(len(codes))

    def accuracy(z: Floats, v: Labels) -> float:
        model = LinearSVC(C=0.01, class_weight="balanced").fit(z[train, None], v[train])
        return float(model.score(z[test, None], v[test]))

    return {
        "sap_discrete": mean_gap(np.array([[accuracy(z, v) for v in factors.T] for z in codes.T]))
    }


def dci(codes: Floats, factors: Labels) -> Scores:
    train, test = split(len(codes))
    models = [
        GradientBoostingClassifier(random_state=0).fit(codes[train], v[train]) for v in factors.T
    ]
    importance = np.stack([model.feature_importances_ for model in models], axis=1)
    accuracy = [
        model.score(codes[test], v[test]) for model, v in zip(models, factors.T, strict=True)
    ]
    return {
        "dci_disentanglement": concentration(importance),
        "dci_completeness": concentration(importance.T),
        "dci_informativeness_test": float(np.mean(accuracy)),
    }


def mcc(codes: Floats, factors: Labels) -> Scores:
    def matched(z: Floats, v: Floats) -> float:
        strength = np.abs(scale(z).T @ scale(v)) / len(z)
        return float(strength[linear_sum_assignment(strength, maximize=True)].mean())

    return {
        "mcc_pearson": matched(codes, factors.astype(np.float64)),
        "mcc_spearman": matched(rankdata(codes, axis=0), rankdata(factors, axis=0)),
    }


def irs(codes: Floats, factors: Labels) -> Scores:
    def deviation(z: Floats, quantile: float) -> Floats:
        return np.asarray(np.quantile(np.abs(z - z.mean(axis=0)), quantile, axis=0))

    reach = deviation(codes, 1.0)
    within = [
        np.mean([deviation(codes[v == b], 0.99) for b in np.unique(v)], axis=0)
        for v in map(binned, factors.T)
    ]
    return {"irs": float(np.average(np.max(1 - np.array(within) / reach, axis=0), weights=reach))}


def explicitness(codes: Floats, factors: Labels) -> Scores:
    train, test = split(len(codes))
    z = StandardScaler().fit(codes[train]).transform(codes)

    def area(v: Labels) -> float:
        model = LogisticRegression().fit(z[train], v[train])
        return float(roc_auc_score(v[test, None] == model.classes_, model.predict_proba(z[test])))

    return {"explicitness_test": float(np.mean([area(v) for v in factors.T]))}


def downstream(codes: Floats, factors: Labels) -> Scores:
    train, test = split(len(codes))
    model = LogisticRegressionCV(Cs=10, cv=KFold(5), scoring="accuracy")
    accuracy = [model.fit(codes[train], v[train]).score(codes[test], v[test]) for v in factors.T]
    return {"downstream_logistic_test": float(np.mean(accuracy))}


def infomec(codes: Floats, factors: Labels) -> Scores:
    def dominance(information: Floats) -> float:
        even = 1 / information.shape[1]
        return float(
            (np.mean(information.max(axis=1) / information.sum(axis=1)) - even) / (1 - even)
        )

    def decodable(v: Labels) -> float:
        model = LogisticRegression(C=np.inf, class_weight="balanced").fit(z, v)
        return float(1 - log_loss(v, model.predict_proba(z)) / np.log(len(model.classes_)))

    z = scale(codes)
    active = z[:, np.ptp(codes, axis=0) > np.ptp(codes, axis=0).max() / 20]
    shares = [
        mutual_info_classif(active, v, n_neighbors=10, random_state=0) / mutual_info_score(v, v)
        for v in factors.T
    ]
    return {
        "infom": dominance(np.array(shares).T),
        "infoc": dominance(np.array(shares)),
        "infoe": float(np.mean([decodable(v) for v in factors.T])),
    }


# By the name that selects the same scores in unbraid.
PEERS: dict[str, Callable[[Floats, Labels], Scores]] = {
    "mig": mig,
    "sap_discrete": sap,
    "dci": dci,
    "mcc": mcc,
    "irs": irs,
    "explicitness": explicitness,
    "downstream_logistic_test": downstream,
    "infomec": infomec,
}
