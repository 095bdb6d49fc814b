"""Compares the default decisions of `unbraid fair fit` with plain models and with fairlearn.

It needs Adult, `fairlearn` and the Python package. It also checks the counterfactuals of Adult's
rejections. Results that are already in the output folder are not computed again.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from executables import build
from fairlearn.metrics import equalized_odds_difference
from fairlearn.reductions import EqualizedOdds, ExponentiatedGradient
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from unbraid.sklearn import FairTransformer

# For each synthetic task, the groups' shares and how often each has the second class.
SYNTHETIC = {
    "rare": ([0.5, 0.5], [0.02, 0.08]),
    "three-groups": ([0.5, 0.3, 0.2], [0.5, 0.3, 0.15]),
    "no-bias": ([0.5, 0.5], [0.3, 0.3]),
}
TASKS = ["adult-sex", "adult-sex-race", "digits", *SYNTHETIC]
Result = dict[str, float]


@dataclass
class Task:
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    sensitive: list[str]


@dataclass
class Bench:
    program: str
    out: Path
    adult: str

    def run(self, line: str) -> Any:
        words = [self.adult + w[5:] if w.startswith("ADULT") else w for w in line.split()]
        command = [self.program, *words, "--json", "--quiet"]
        return json.loads(subprocess.check_output(command, cwd=self.out))

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.out / name, keep_default_na=False, na_values=[""])

    def task(self, name: str, seed: int) -> Task:
        if name in SYNTHETIC:
            rng = np.random.default_rng(seed)
            train, test = (synthetic(rng, *SYNTHETIC[name]) for _ in range(2))
            return Task(train, test, "y", ["group"])
        parts = ["train", "test"]
        if name == "digits":
            folder = self.out / f"digits-{seed}"
            if not folder.exists():
                self.run(f"fair sample digits --label-noise 0.1 --seed {seed} --out {folder.name}")
            pixels = [np.load(folder / f"{part}.npy").reshape(-1, 28 * 28 * 3) for part in parts]
            pca = PCA(32, random_state=seed).fit(pixels[0][:4000] / np.float32(255))
            codes = [
                pd.DataFrame(pca.transform(p / np.float32(255))).add_prefix("z") for p in pixels
            ]
            labels = [pd.read_csv(folder / f"{part}.csv")[["digit", "colour"]] for part in parts]
            return Task(codes[0].join(labels[0]), codes[1].join(labels[1]), "digit", ["colour"])
        for part in parts:
            if not (self.out / f"adult-{part}.csv").exists():
                self.run(f"data export ADULT:{part} --out adult-{part}.csv")
        train, test = (self.read(f"adult-{part}.csv") for part in parts)
        return Task(train, test, "income", name.split("-")[1:])

    def ours(self, task: Task, folder: str, seed: int) -> dict[str, Result]:
        task.train.to_csv(self.out / f"{folder}.train.csv", index=False)
        task.test.to_csv(self.out / f"{folder}.test.csv", index=False)
        flags = f"--target {task.target} --sensitive {','.join(task.sensitive)} --seed {seed}"
        began = time.monotonic()
        fit = self.run(
            f"fair fit {folder}.train.csv --test {folder}.test.csv {flags} --out {folder}"
        )
        seconds = time.monotonic() - began
        found = {role: fit["methods"][fit[role]] for role in ("plain", "winner")}
        return {
            role: {"accuracy": own["accuracy"], "eo_mean": own["eo_mean"], "seconds": seconds}
            for role, own in found.items()
        }

    def counterfactuals(self, folder: str) -> Result:
        """Checks the counterfactuals of a fit on Adult against its deployed decisions."""
        line = f"fair counterfactual {folder} adult-test.csv --to >50K --hold age,race,sex"
        began = time.monotonic()
        found = self.run(f"{line} --out changed.csv")["reversals"]
        seconds = time.monotonic() - began
        train, real, changed = map(self.read, ["adult-train.csv", "adult-test.csv", "changed.csv"])

        def accepts(rows: pd.DataFrame) -> Any:
            rows.to_csv(self.out / "rows.csv", index=False)
            self.run(f"fair apply {folder} rows.csv --out decisions.csv")
            return self.read("decisions.csv").predicted == ">50K"

        halves, beyond = [], 0
        for name in train.select_dtypes("number").columns.drop("education-num"):
            moved = changed[name] != real[name]
            halves.append(changed.assign(**{name: (changed[name] + real[name]) / 2})[moved])
            beyond += int((changed[name][moved] > train[name].quantile(0.99)).sum())
        return {
            "accepted": accepts(changed)[changed.predicted_before != ">50K"].mean(),
            "median changes": found["median_changes"],
            "halves accepted": accepts(pd.concat(halves).drop(columns="id")).mean(),
            "values past the 99th percentile": beyond,
            "seconds": seconds,
        }

    def cached(self, name: str, compute: Callable[..., Any], *arguments: Any) -> Any:
        path = self.out / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(compute(*arguments)))
        return json.loads(path.read_text())


def synthetic(rng: np.random.Generator, shares: list[float], rates: list[float]) -> pd.DataFrame:
    """Eight columns that mix the class, the group and noise."""
    group = rng.choice(len(shares), 20_000, p=shares)
    y = (rng.random(len(group)) < np.take(rates, group)).astype(int)
    X = rng.normal(size=(len(group), 8))
    X[:, 0] += 2 * y
    X[:, 1 : 1 + len(shares)] += 2 * np.eye(len(shares))[group]
    mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    return pd.DataFrame(X @ mixing).add_prefix("x").assign(group=group, y=y)


def reduction(task: Task, base: Any, seed: int) -> Result:
    """fairlearn's exponentiated gradient under equalized odds, at its defaults."""
    both, rows = pd.concat([task.train, task.test], ignore_index=True), len(task.train)
    X = pd.get_dummies(both.drop(columns=[task.target, *task.sensitive])).to_numpy(float)
    X = StandardScaler().fit(X[:rows]).transform(X)
    y = pd.factorize(both[task.target], sort=True)[0]
    groups = both.groupby(task.sensitive).ngroup().to_numpy()
    began = time.monotonic()
    model = ExponentiatedGradient(base, EqualizedOdds())
    model.fit(X[:rows], y[:rows], sensitive_features=groups[:rows])
    seconds = time.monotonic() - began
    predicted = model.predict(X[rows:], random_state=seed)
    gap = equalized_odds_difference(
        y[rows:], predicted, sensitive_features=groups[rows:], agg="mean"
    )
    return {"accuracy": (predicted == y[rows:]).mean(), "eo_mean": gap, "seconds": seconds}


def pipelines(task: Task, seed: int) -> Result:
    """A logistic regression on the table, alone and after `FairTransformer`."""
    X, X_test = (
        part.drop(columns=[task.target, *task.sensitive]) for part in (task.train, task.test)
    )
    y, truth = (part[task.target] == ">50K" for part in (task.train, task.test))
    coded = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    alone = make_pipeline(coded, LogisticRegression(max_iter=1000)).fit(X, y)
    fair = make_pipeline(FairTransformer(random_state=seed), LogisticRegression(max_iter=1000))
    fair.fit(X, y, fairtransformer__sensitive_features=task.train[task.sensitive])
    found: Result = {}
    for name, model in {"alone": alone, "transformed": fair}.items():
        predicted, groups = model.predict(X_test), task.test[task.sensitive]
        gap = equalized_odds_difference(truth, predicted, sensitive_features=groups, agg="mean")
        found |= {f"{name}: accuracy": (predicted == truth).mean(), f"{name}: eo_mean": gap}
    return found


def print_row(title: str, results: list[Result]) -> None:
    cells = []
    for key, values in pd.DataFrame(results).items():
        digits = 0 if key == "seconds" else 3
        low, middle, high = (f"{value:.{digits}f}" for value in values.quantile([0, 0.5, 1]))
        cells.append(f"{key} {middle} ({low} to {high})")
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, help=f"of {', '.join(TASKS)}")
    parser.add_argument("--adult", default="adult", help="its folder, if it was not downloaded")
    parser.add_argument("--no-peers", action="store_true", help="leave fairlearn out")
    parser.add_argument("--out", type=Path, default=Path("runs/fair-decisions"))
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    adult = str(Path(args.adult).resolve()) if Path(args.adult).exists() else args.adult
    bench = Bench(args.program or build()["unbraid"], args.out, adult)
    for name in args.tasks:
        rows: dict[str, list[Result]] = {}
        for seed in range(201, 206):
            task, folder = bench.task(name, seed), f"{name}-fit-{seed}"
            found = bench.cached(folder, bench.ours, task, folder, seed)
            peers = {
                "regression": LogisticRegression(max_iter=1000),
                "trees": HistGradientBoostingClassifier(random_state=seed),
            }
            for peer, base in {} if args.no_peers else peers.items():
                own = bench.cached(f"{name}-{peer}-{seed}", reduction, task, base, seed)
                found[f"fairlearn over {peer}"] = own
            if name == "adult-sex":
                own = bench.cached(f"counterfactuals-{seed}", bench.counterfactuals, folder)
                found["counterfactuals"] = own
                found["regression"] = bench.cached(f"pipelines-{seed}", pipelines, task, seed)
            for title, result in found.items():
                rows.setdefault(title, []).append(result)
        for title, results in rows.items():
            print_row(f"{name}: {title}", results)


if __name__ == "__main__":
    main()
