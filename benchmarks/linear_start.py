"""Compares the default for tables, and `ica`, with scikit-learn, on rows that no model saw.

It needs the Python package. The blood cells need `anndata`, and `labels` needs timm and dSprites.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import unbraid
from embeddings import dsprites_embedding
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.optimize import linear_sum_assignment
from scipy.stats import nbinom, poisson
from sklearn import datasets
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.preprocessing import StandardScaler

Array = NDArray[Any]
Result = dict[str, float]
ALPHAS = np.logspace(-3, 5, 25)


def train(data: Array, seed: int, **settings: Any) -> unbraid.Run:
    out = Path(tempfile.mkdtemp(dir=SCRATCH)) / "run"
    return unbraid.train(data, out=out, seed=seed, report=False, quiet=True, **settings)


def decode(run: unbraid.Run, codes: Array) -> Array:
    return np.stack(list(run.decode(codes).values()), axis=1)


def split(seed: int, *arrays: Array) -> list[Array]:
    """The first 70% and the last 30% of each array, after one shuffle."""
    order = np.random.default_rng(seed).permutation(len(arrays[0]))
    parts = np.split(order, [len(order) * 7 // 10])
    return [array[part] for array in arrays for part in parts]


def varimax(loadings: Array) -> Array:
    rotation = np.eye(loadings.shape[1])
    for _ in range(200):
        rotated = loadings @ rotation
        u, _, v = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(0)))
        rotation = u @ v
    return rotation


def best_latent(codes: Array, label: Array) -> float:
    """The largest share of one latent's variance that the label explains."""
    is_class = np.issubdtype(label.dtype, np.integer)
    design = np.eye(label.max() + 1)[label] if is_class else np.c_[label, np.ones(len(label))]
    fitted = design @ np.linalg.lstsq(design, codes, rcond=None)[0]
    return float((fitted.var(0) / codes.var(0)).max())


def table(data: Array, label: Array, seed: int) -> Result:
    seen, new, _, label = split(seed, data, label)
    varies = seen.std(0) > 0
    seen, new = seen[:, varies], new[:, varies]
    run, scaler = train(seen, seed), StandardScaler().fit(seen)
    codes = run.encode(new)
    decoded = scaler.transform(decode(run, codes))
    seen, new, size = scaler.transform(seen), scaler.transform(new), codes.shape[1]

    def explained(predicted: Array) -> float:
        return float(1 - ((new - predicted) ** 2).sum() / (new**2).sum())

    pca, largest = PCA(size).fit(seen), PCA(min(32, seen.shape[1])).fit(seen)
    scores, ica = pca.transform(new), FastICA(size, random_state=seed).fit(seen)
    return {
        "latents": size,
        "explained": explained(decoded),
        "by PCA": explained(pca.inverse_transform(scores)),
        "by PCA of 32": explained(largest.inverse_transform(largest.transform(new))),
        "best latent": best_latent(codes, label),
        "of PCA": best_latent(scores, label),
        "of FastICA": best_latent(ica.transform(new), label),
        "of varimax": best_latent(scores @ varimax(pca.components_.T), label),
    }


def counts(data: Array, label: Array, seed: int) -> Result:
    """The peer regresses each gene on PCA of the log-normalised counts, with a Poisson loss."""
    seen, new, seen_label, new_label = split(seed, data, label)
    run = train(seen, seed)
    ours = [run.encode(part) for part in (seen, new)]
    totals = [part.sum(1, keepdims=True) for part in (seen, new)]
    typical = np.median(totals[0])
    logs = [
        np.log1p(part * typical / total) for part, total in zip((seen, new), totals, strict=True)
    ]
    pca = PCA(ours[0].shape[1], whiten=True, random_state=seed).fit(logs[0])
    theirs = [pca.transform(part) for part in logs]
    genes = [
        PoissonRegressor(alpha=0.01).fit(theirs[0], rate, sample_weight=totals[0][:, 0])
        for rate in (seen * typical / totals[0] + 1e-4).T
    ]
    rates = np.stack([gene.predict(theirs[1]) for gene in genes], axis=1)

    predicted = decode(run, ours[1])
    # The model stores a fifth of each gene's log dispersion.
    theta = np.exp(5 * load_file(run.path / "model.safetensors")["counts.dispersion"])

    def means(rates: Array) -> Array:
        return np.asarray(np.maximum(rates / rates.sum(1, keepdims=True) * totals[1], 1e-8))

    def accuracy(codes: list[Array]) -> float:
        probe = LogisticRegression(max_iter=2000).fit(codes[0], seen_label)
        return float(probe.score(codes[1], new_label))

    return {
        "latents": ours[0].shape[1],
        "loss": -nbinom.logpmf(new, theta, theta / (theta + means(predicted))).sum(1).mean(),
        "Poisson loss of our means": -poisson.logpmf(new, means(predicted)).sum(1).mean(),
        "of the peer": -poisson.logpmf(new, means(rates)).sum(1).mean(),
        "cell types": accuracy(ours),
        "from PCA": accuracy(theirs),
    }


def mixture(seed: int, kind: str, rows: int = 6000, sources: int = 6) -> tuple[Array, Array]:
    """Uniform and Laplace sources in 20 noisy columns."""
    rng = np.random.default_rng(seed)
    flat, peaked = (
        rng.uniform(-1, 1, (rows, sources)) * 3**0.5,
        rng.laplace(0, 0.5**0.5, (rows, sources)),
    )
    truth = np.where(np.arange(sources) % 2, peaked, flat)
    width = max(20, 2 * sources)
    first, second = (truth @ rng.normal(size=(sources, width)) / sources**0.5 for _ in range(2))
    mixed = {
        "linear": first,
        "quadratic": first + 0.2 * second**2,
        "leaky": np.maximum(first, first / 2) @ rng.normal(size=(width, width)) / width**0.5,
        "tanh": np.tanh(first),
    }[kind]
    return mixed + 0.02 * rng.normal(size=mixed.shape), truth


def mcc(codes: Array, truth: Array) -> float:
    correlations = abs(np.corrcoef(codes.T, truth.T)[: codes.shape[1], codes.shape[1] :])
    return float(correlations[linear_sum_assignment(-correlations)].sum() / truth.shape[1])


def unmixing(kind: str, seed: int) -> Result:
    """FastICA is told the number of sources, and the default is not."""
    seen, new, _, truth = split(seed, *mixture(seed, kind))
    codes, ica = train(seen, seed).encode(new), FastICA(truth.shape[1], random_state=seed).fit(seen)
    return {
        "latents": codes.shape[1],
        "MCC": mcc(codes, truth),
        "FastICA": mcc(ica.transform(new), truth),
    }


def speed(rows: int, sources: int, seed: int) -> Result:
    """Ten starts each. Our time includes writing the run."""
    data, truth = mixture(seed, "linear", rows, sources)
    began = time.perf_counter()
    run = train(data, seed, method="ica", latents=sources)
    middle = time.perf_counter()
    fits = [FastICA(sources, random_state=start).fit(data) for start in range(10)]
    return {
        "seconds": middle - began,
        "FastICA's seconds": time.perf_counter() - middle,
        "MCC": mcc(run.encode(data), truth),
        "FastICA's MCC": mcc(fits[0].transform(data), truth),
    }


def labels(embedding: Array, factors: Array, count: int, seed: int) -> Result:
    """Ridge gets the same labels as we do, and the better of two scalings for each factor.

    The probe that judges an edit is fitted to all training rows.
    """
    seen, new, known, truth = split(seed, embedding, factors)
    given = np.where(np.arange(len(known))[:, None] < count, known, np.nan)
    names = [f"f{k}" for k in range(factors.shape[1])]
    named = dict(zip(names, given.T, strict=True))
    # By default a third of the labels is kept for the scores, and here training must see them all.
    settings = {"reg": f"labels:count={count}", "separation": "loose", "validation": 0}
    run = train(seen, seed, factors=named, continuous=",".join(names), **settings)

    def ridge(rows: int, scales: Array) -> Callable[[Array], Array]:
        probe = RidgeCV(ALPHAS, alpha_per_target=True).fit(seen[:rows] / scales, known[:rows])
        return lambda data: np.asarray(probe.predict(data / scales))

    def r2(codes: Array) -> Array:
        return np.array(
            [np.corrcoef(codes[:, k], truth[:, k])[0, 1] ** 2 for k in range(len(names))]
        )

    scalings = [np.ones(seen.shape[1]), StandardScaler().fit(seen).scale_]
    theirs = np.max([r2(ridge(count, scales)(new)) for scales in scalings], axis=0)
    ours, judge, amount = r2(run.encode(new)), ridge(len(seen), scalings[0]), known[:, -1].std() / 2
    moved = (judge(run.edit(new, {names[-1]: amount})) - judge(new)).mean(0)
    return {
        **{f"{name} less ridge": gain for name, gain in zip(names, ours - theirs, strict=True)},
        "r² of position": ours[-1],
        "share of the edit": moved[-1] / amount,
        "largest side effect": abs(moved / known.std(0))[:-1].max(),
    }


def blood_cells(path: Path) -> tuple[Array, Array, Array]:
    """The scaled values, the counts and the cell types."""
    import anndata

    cells = anndata.read_h5ad(path)
    # The file holds logarithms of normalised counts, in which a cell's least value is a count of 1.
    normalised = np.expm1(cells.raw.X.toarray())
    ones = np.where(normalised > 0, normalised, np.inf).min(1, keepdims=True)
    return (
        np.asarray(cells.X),
        np.round(normalised / ones),
        cells.obs.bulk_labels.cat.codes.to_numpy(),
    )


def show(title: str, measure: Callable[..., Result], seeds: Iterable[int], *arguments: Any) -> None:
    results = [measure(*arguments, seed) for seed in seeds]
    values = {key: [result[key] for result in results] for key in results[0]}
    cells = (f"{key} {np.mean(own):.3f} ± {np.std(own, ddof=1):.3f}" for key, own in values.items())
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="+", choices=["tables", "counts", "mixtures", "labels", "speed"]
    )
    parser.add_argument("--cells", type=Path, help="scanpy's 10x_pbmc68k_reduced.h5ad")
    parser.add_argument("--dsprites", type=Path, help="dSprites' .npz, for the part labels")
    parser.add_argument("--cache", type=Path, default=Path("runs/resnet-dsprites.npz"))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(301, 306))
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    if "tables" in args.parts:
        for name in ["wine", "breast_cancer", "digits", "diabetes"]:
            show(name, table, args.seeds, *getattr(datasets, f"load_{name}")(return_X_y=True))
        if args.cells:
            show("blood cells", table, args.seeds, *blood_cells(args.cells)[::2])
    if "counts" in args.parts:
        show("counts", counts, args.seeds, *blood_cells(args.cells)[1:])
    for kind in ["linear", "quadratic", "leaky", "tanh"] if "mixtures" in args.parts else []:
        show(kind, unmixing, args.seeds, kind)
    for count in [100, 1000] if "labels" in args.parts else []:
        embedding, factors = dsprites_embedding(args.dsprites, args.cache)
        show(f"{count} labels", labels, args.seeds, embedding, factors, count)
    for size in [(5000, 6), (100_000, 32)] if "speed" in args.parts else []:
        show(f"{size[0]} rows of {size[1]} sources", speed, args.seeds, *size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as SCRATCH:
        main()
