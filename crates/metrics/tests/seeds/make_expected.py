"""Writes expected.json beside this file: SciPy's answers for the statistics over seeds."""

import json
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from scipy import optimize, stats

RNG = np.random.default_rng(0)


def draw(count: int, mean: float = 0.0, deviation: float = 1.0) -> list[float]:
    return [round(float(value), 4) for value in RNG.normal(mean, deviation, count)]


def summary(values: list[float]) -> dict[str, Any]:
    several = len(values) > 1
    mean = np.mean(values)
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return {
        "mean": mean,
        "deviation": stats.tstd(values) if several else None,
        "median": np.median(values),
        "range": [min(values), max(values)],
        "interval": [mean - half, mean + half] if several else None,
    }


def test(result: Any, sizes: list[int]) -> dict[str, Any] | None:
    """With no spread SciPy's t is infinite or NaN, and unbraid makes no test."""
    if min(sizes) < 2 or not math.isfinite(result.statistic):
        return None
    return {"p": result.pvalue, "interval": list(result.confidence_interval())}


def means(a: list[float], b: list[float]) -> dict[str, Any]:
    sizes = [len(a), len(b)]
    case: dict[str, Any] = {"a": a, "b": b, "summary": summary(a)}
    case["welch"] = test(stats.ttest_ind(a, b, equal_var=False), sizes)
    return case | ({"paired": test(stats.ttest_rel(a, b), sizes)} if len(a) == len(b) else {})


def seeds_needed(a: list[float], b: list[float], alpha: float) -> dict[str, Any]:
    """The pairs for a power of 0.8, from the noncentral t distribution."""
    differences = np.subtract(a, b)
    effect = abs(differences.mean()) / differences.std(ddof=1)
    seeds = 2
    while stats.nct.sf(stats.t.isf(alpha / 2, seeds - 1), seeds - 1, effect * seeds**0.5) < 0.8:
        seeds += 1
    return {"a": a, "b": b, "alpha": alpha, "seeds": seeds}


def correlation(x: list[float], y: list[float]) -> dict[str, Any]:
    def spearman(x: Any, y: Any, axis: int) -> Any:
        ranks = [stats.rankdata(column, axis=axis) for column in (x, y)]
        return stats.pearsonr(*ranks, axis=axis).statistic

    case = {"x": x, "y": y, "value": stats.spearmanr(x, y).statistic, "interval": None}
    if len(x) >= 8:
        drawn = stats.bootstrap(
            (x, y), spearman, paired=True, method="percentile", n_resamples=50_000, rng=RNG
        )
        case["interval"] = list(drawn.confidence_interval)
    return case


def latents() -> dict[str, Any]:
    """Models of 3, 2 and 3 latents, which share some of them up to order, sign and noise."""
    truth = RNG.normal(size=(24, 4))
    models = [
        (truth[:, kept] * sign + 0.4 * RNG.normal(size=(24, len(kept)))).round(1)
        for kept, sign in [([0, 1, 2], 1), ([1, 0], -1), ([3, 0, 1], 1)]
    ]
    recurrence = [np.zeros(model.shape[1]) for model in models]
    for own, total in zip(models, recurrence, strict=True):
        for other in (model for model in models if model is not own):
            strength = abs(stats.spearmanr(own, other).statistic[: len(total), len(total) :])
            rows, columns = optimize.linear_sum_assignment(strength, maximize=True)
            total[rows] += strength[rows, columns] / (len(models) - 1)
    variances = [0.05, 1.0, 0.2]
    covariance = np.cov(models[0].T) + np.diag(variances)
    twice = np.log(covariance.diagonal()).sum() - np.linalg.slogdet(covariance).logabsdet
    return {
        "models": [model.T.tolist() for model in models],
        "recurrence": [total.tolist() for total in recurrence],
        "variances": variances,
        "total_correlation": twice / 2,
    }


def main() -> None:
    warnings.simplefilter("ignore")  # SciPy warns of each degenerate case.
    x = draw(40)
    y = [round(a + b, 4) for a, b in zip(x, draw(40), strict=True)]
    cases = {
        "means": [
            means(draw(5, 0.4, 0.1), draw(5, 0.3, 0.1)),
            means(draw(20, 1025, 16), draw(7, 990, 60)),
            means(draw(12, 9, 0.1), draw(12, 1, 0.1)),
            means([0.2, 0.5], [0.1, 0.15]),
            means([0.3], [0.1, 0.2, 0.4]),
            means([0.3], [0.1]),
            means([1, 1, 2, 2], [1, 2, 2, 3]),
            means([0.5, 0.5, 0.5], [0.1, 0.2, 0.4]),
            means([0.5, 0.5, 0.5], [0.25, 0.25, 0.25]),
            means([1, 2, 4], [1, 2, 4]),
        ],
        "seeds_needed": [seeds_needed(draw(6, 1), draw(6), alpha) for alpha in (0.05, 0.002)],
        "correlations": [
            correlation(x, y),
            correlation([round(a) for a in x], [-round(b) for b in y]),
            correlation([1, 2, 2, 3], [4, 1, 3, 3]),
        ],
        "latents": [latents()],
    }
    # A case to a line keeps the file short and its changes readable.
    lists = {name: ",\n".join(map(json.dumps, items)) for name, items in cases.items()}
    body = "".join(f',\n"{name}": [\n{text}\n]' for name, text in lists.items())
    text = f'{{"scipy": "{scipy.__version__}"{body}}}\n'
    Path(__file__).with_name("expected.json").write_text(text)


if __name__ == "__main__":
    main()
