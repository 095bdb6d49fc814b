"""Checks the directions of `unbraid score` on codes whose truth is known, and on ResNet-18
embeddings of real dSprites beside scikit-learn's cross-validated ridge. Then times them.

It needs scikit-learn, `timm` and a dSprites archive.
"""

import argparse
import json
import resource
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from embeddings import DSPRITES_FACTORS, dsprites_embedding
from executables import build
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SEEDS = range(101, 106)
ALPHAS = np.logspace(-3, 6, 19)
SHAPES = np.array(["square", "ellipse", "heart"])
QUICK = ("--metrics", "mig")

Array = NDArray[Any]
Columns = dict[str, Array]
Case = Callable[[np.random.Generator], tuple[Array, Array]]


@dataclass
class Scorer:
    program: str
    out: Path

    def write(self, codes: Array, factors: Columns) -> None:
        np.save(self.out / "codes.npy", codes.astype(np.float32))
        rows = [factors, *zip(*factors.values(), strict=True)]
        lines = (",".join(map(str, row)) + "\n" for row in rows)
        (self.out / "factors.csv").write_text("".join(lines))

    def score(self, *flags: str) -> dict[str, Any]:
        files = [str(self.out / name) for name in ("codes.npy", "factors.csv")]
        command = [self.program, "score", *files, "--json", "--quiet", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        directions: dict[str, Any] = json.loads(done.stdout)["directions"]
        return directions

    def processor_seconds(self, *flags: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.score(*flags)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ridge(codes: Array, factors: Columns, seed: int, standardises: bool) -> dict[str, float]:
    """Each factor's r² or balanced accuracy by ridge regression, over five folds."""

    def predict(probe: Any, targets: Array) -> Any:
        model = make_pipeline(StandardScaler(with_std=standardises), probe)
        folds = KFold(5, shuffle=True, random_state=seed)
        return cross_val_predict(model, codes.astype(np.float64), targets, cv=folds)

    ordered = [name for name, column in factors.items() if column.dtype.kind != "U"]
    values = np.stack([factors[name] for name in ordered], axis=1)
    predicted = predict(RidgeCV(ALPHAS, alpha_per_target=True), values)
    figures = dict(zip(ordered, r2_score(values, predicted, multioutput="raw_values"), strict=True))
    for name in factors.keys() - ordered:
        guesses = predict(RidgeClassifierCV(ALPHAS, class_weight="balanced"), factors[name])
        figures[name] = balanced_accuracy_score(factors[name], guesses)
    return figures


def rotate(sources: Array, rng: np.random.Generator) -> Array:
    """The sources along orthogonal directions of 64 latents, with a little noise."""
    axes = np.linalg.qr(rng.normal(size=(64, sources.shape[1])))[0]
    codes: Array = sources @ axes.T + 0.05 * rng.normal(size=(len(sources), 64))
    return codes


def rotated(rng: np.random.Generator) -> tuple[Array, Array]:
    factors = rng.normal(size=(2000, 3))
    return rotate(factors, rng), factors


def summed(rng: np.random.Generator) -> tuple[Array, Array]:
    factors = rng.normal(size=(2000, 3))
    return rotate(factors @ [[1, 0], [1, 0], [0, 1]], rng), factors


def noise(rng: np.random.Generator) -> tuple[Array, Array]:
    return rng.normal(size=(200, 768)), rng.normal(size=(200, 3))


CASES: dict[str, Case] = {"a, b, c rotated": rotated, "a + b, c rotated": summed, "Noise": noise}


def spread(figures: Array) -> str:
    return f"{figures.mean():.3f} ± {figures.std(ddof=1):.3f}"


def compare(title: str, scorer: Scorer, tables: Callable[[int], tuple[Array, Columns]]) -> None:
    """Prints a row for each factor, over the seeds."""
    found, plain, standardised = [], [], []
    for seed in SEEDS:
        codes, factors = tables(seed)
        scorer.write(codes, factors)
        found.append(scorer.score(*QUICK, "--seed", str(seed)))
        plain.append(ridge(codes, factors, seed, standardises=False))
        standardised.append(ridge(codes, factors, seed, standardises=True))
    for name in found[0]:
        ours = np.array([each[name]["linear"]["value"] for each in found])
        verdicts = Counter(each[name]["verdict"] for each in found)
        cells = [title, name, ", ".join(f"{word} ×{count}" for word, count in verdicts.items())]
        cells.append(spread(ours))
        for peer in (plain, standardised):
            theirs = np.array([each[name] for each in peer])
            cells += [spread(theirs), f"{max(ours - theirs, key=abs):+.3f}"]
        cells.append(f"{np.mean([each[name]['gain']['value'] for each in found]):.3f}")
        print(f"| {' | '.join(cells)} |", flush=True)


def simulated(case: Case) -> Callable[[int], tuple[Array, Columns]]:
    def table(seed: int) -> tuple[Array, Columns]:
        codes, factors = case(np.random.default_rng(seed))
        return codes, dict(zip("abc", factors.T, strict=True))

    return table


def print_time(scorer: Scorer) -> None:
    """Default scoring of the table of `crates/metrics/examples/scale.rs`."""
    rng, latents = np.random.default_rng(SEEDS[0]), np.arange(768)
    factors = rng.integers(10, size=(100_000, 10))
    codes = (factors[:, latents % 10] + 0.5 * factors[:, latents // 10 % 10]) / 10
    codes += 0.3 * rng.normal(size=codes.shape)
    scorer.write(codes, {f"f{k}": column for k, column in enumerate(factors.T)})
    without, whole = scorer.processor_seconds("--no-directions"), scorer.processor_seconds()
    print(f"\nProcessor time at 100,000 × 768: {without:.1f} s without directions,", end=" ")
    print(f"and {whole:.1f} s with them, which is {whole / without - 1:.0%} more")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dsprites", type=Path, help="a .npz file with imgs and latents_values")
    parser.add_argument("--out", type=Path, default=Path("runs/directions"))
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    scorer = Scorer(options.program or build()["unbraid"], options.out)

    peers = "Ridge | Largest difference | Standardised ridge | Largest difference"
    print(f"| Code | Factor | Verdicts | Linear probe | {peers} | Gain |\n{'|---' * 9}|")
    for title, case in CASES.items():
        compare(title, scorer, simulated(case))
    embedding, values = dsprites_embedding(options.dsprites, options.out / "resnet_dsprites.npz")
    factors = dict(zip(DSPRITES_FACTORS, values.T, strict=True))
    factors["shape"] = SHAPES[factors["shape"].astype(int) - 1]
    compare("ResNet-18", scorer, lambda _: (embedding, factors))
    print_time(scorer)


if __name__ == "__main__":
    main()
