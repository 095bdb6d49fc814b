"""Tries robust 3CharM on fresh seeds, other factors and other standards.

It needs NumPy, and `unbraid data get adult`.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from executables import build

Audit = dict[str, Any]
OURS, UNPUBLISHED = "3charm_robust", ("3charm_robust", "purity")
ROWS = 5000
GRIDS = {
    "Shapes3D": [10, 10, 10, 8, 4, 15],
    "MPI3D": [6, 6, 2, 3, 3, 40, 40],
    "Cars3D": [4, 24, 183],
    "Falcor3D": [5, 6, 6, 6, 6, 6, 6],
    "SmallNORB": [5, 9, 18, 6],
}
ADULT = "age,education,marital-status,race,sex,hours-per-week"


def factor_sets(rng: np.random.Generator) -> dict[str, Any]:
    sets = {
        f"{name}'s classes": rng.integers(sizes, size=(ROWS, len(sizes)))
        for name, sizes in GRIDS.items()
    }
    normal = rng.multivariate_normal(np.zeros(5), 0.5 * np.eye(5) + 0.5, ROWS)
    return sets | {
        "Four factors of 8 unequal classes": rng.geometric(0.35, (ROWS, 4)).clip(max=8),
        "Two measurements and two attributes": np.c_[
            rng.gamma(3, size=(ROWS, 2)), rng.random((ROWS, 2)) < 0.4
        ],
        "Five correlated normal factors": normal,
        "Five correlated attributes, 5 to 50% positive": normal > [0, 0.5, 0.84, 1.28, 1.64],
        "Four heavy-tailed factors": rng.standard_t(3, (ROWS, 4)),
        "Three factors of 6 classes, on 300 rows": rng.integers(6, size=(300, 3)),
    }


def kept(audit: Audit, is_kept: Callable[[dict[str, Any], dict[str, Any]], bool]) -> Counter[str]:
    scores = (
        (case, key, score)
        for case in audit["cases"].values()
        for key, score in case["scores"].items()
    )
    return Counter(
        key for case, key, score in scores if score["value"] is not None and is_kept(case, score)
    )


def between(low: float, high: float) -> Callable[[dict[str, Any], dict[str, Any]], bool]:
    return lambda _, s: bool(s["value"] >= high if s["should_be_high"] else s["value"] <= low)


def row(name: str, audits: Iterable[Audit], is_kept: Any = lambda _, score: score["kept"]) -> None:
    counts = [kept(audit, is_kept) for audit in audits]
    means = {key: np.mean([count[key] for count in counts]) for key in counts[0]}
    best = max((key for key in means if key not in UNPUBLISHED), key=lambda key: means[key])
    rivals = [max(n for key, n in count.items() if key not in UNPUBLISHED) for count in counts]
    wins = sum(count[OURS] > rival for count, rival in zip(counts, rivals, strict=True))

    def cell(key: str) -> str:
        low, high = (end(count[key] for count in counts) for end in (min, max))
        return str(low) if low == high else f"{low} to {high}"

    print(
        f"| {name} | {cell(OURS)} | {cell('3charm')} | `{best}`, {cell(best)} | {wins} of "
        f"{len(counts)} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    parser.add_argument("--adult", default="adult", help="its name, or the path of adult.data")
    args = parser.parse_args()
    program = args.program or build()["unbraid"]

    def run(*flags: object) -> Audit:
        done = subprocess.run(
            [program, *map(str, flags), "--json", "--quiet"], stdout=subprocess.PIPE, check=True
        )
        found: Audit = json.loads(done.stdout)
        return found

    def redefined(definition: str) -> Any:
        def is_kept(case: dict[str, Any], score: dict[str, Any]) -> bool:
            is_high = definition in case["disentangled_under"]
            return bool(score["value"] >= 0.85 if is_high else score["value"] <= 0.6)

        return is_kept

    print(
        "| Cases | Robust 3CharM | 3CharM | Best published metric | Ahead of all on "
        "|\n|---|--:|--:|---|--:|"
    )
    audits = [run("audit", "--seed", seed) for seed in range(201, 206)]
    row("The default", audits)
    row(
        "Only those of the two papers",
        audits,
        lambda case, s: case["origin"] != "unbraid" and s["kept"],
    )
    for definition in ("modular", "compact", "informative"):
        row(f"Every metric judged as {definition}", audits, redefined(definition))
    for low, high in [(0.5, 0.95), (0.75, 0.8), (0.89, 0.9)]:
        row(f"Low {low}, high {high}", audits, between(low, high))
    like = ["audit", "--seed", 201, "--rows", ROWS]
    with tempfile.TemporaryDirectory() as folder:
        for name, factors in factor_sets(np.random.default_rng(201)).items():
            np.save(path := Path(folder, "factors.npy"), factors)
            row(name, [run(*like, "--like", path)])
        run("data", "export", args.adult, "--out", path := Path(folder, "adult.csv"))
        row("Six columns of Adult", [run(*like, "--like", f"{path}:{ADULT}")])


if __name__ == "__main__":
    main()
