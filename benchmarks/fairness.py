"""Runs the fair latent space and its baselines on real data, and prints the tables of the findings.

It needs MNIST, Adult and `timm`. Work that is already in the output folder is not done again.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from embeddings import resnet18
from executables import build

SEEDS = range(101, 106)
VAE = "--method beta-vae --set beta=1 --no-report"
DIGITS = "--target digit --sensitive colour"
ADULT = "--target income --sensitive"
# The paper's sampling, with each setting chosen by worst-group accuracy.
PAPER = "--set preset=paper --criterion worst-group-accuracy --max-gap 0"
METHODS = "--methods fair-latent,probe,reweighting,leace,balanced-leace,supcon,fscl,simclr"
ABLATIONS = {
    "heads and g": "lambda_dg=0 lambda_eq=0 lambda_di=0",
    "with dg and eq": "lambda_di=0",
    "all five": "",
    "di without dg and eq": "lambda_dg=0 lambda_eq=0",
    "normalised": "distance=normalised",
    "balanced sampling": "sampling=balanced",
    "balanced sampling without di": "sampling=balanced lambda_di=0",
}

Scores = dict[str, Any]


@dataclass
class Study:
    """Paths are as a command line takes them, from within `out`."""

    program: str
    out: Path
    mnist: str
    adult: str

    def make(self, name: str, last_file: str, command: str, seed: int) -> Path:
        path = self.out / f"{name}-{seed}" / last_file
        if not path.exists():
            words = [word.format(mnist=self.mnist, adult=self.adult) for word in command.split()]
            flags = ["--seed", str(seed), "--out", path.parent.name, "--quiet"]
            subprocess.check_output([self.program, *words, *flags], cwd=self.out)
        return path

    def inputs(self, seed: int) -> dict[str, str]:
        """Each task's arguments of `fair fit`."""
        task, digits, resnet = (f"{name}-{seed}" for name in ("task", "digits", "resnet"))
        self.make("task", "test.csv", "fair sample synthetic", seed)
        self.make("digits", "test.csv", "fair sample digits --from {mnist}", seed)
        images = f"{digits}/train.npy --factors {digits}/train.csv --set latents=32 --set width=0.5"
        self.make("vae", "model.safetensors", f"train {images} {VAE} --steps 3000", seed)
        rows = "{adult}:train --factors sex,race,income --set ignore=fnlwgt --set latents=16"
        rows += " --set column_weight=20 --set hidden=128"
        self.make("rows", "model.safetensors", f"train {rows} {VAE} --steps 4000", seed)
        for part in ("train", "test"):
            if not (self.out / resnet / f"{part}.npy").exists():
                embed(self.out / digits / f"{part}.npy", self.out / resnet / f"{part}.npy")
        return {
            "synthetic": f"{task}/train.npy {task}/train.csv --target label --sensitive group"
            f" --test {task}/test.npy {task}/test.csv",
            "mnist-vae": f"vae-{seed} {DIGITS} --test {digits}/test.npy {digits}/test.csv",
            "mnist-resnet": f"{resnet}/train.npy {digits}/train.csv {DIGITS}"
            f" --test {resnet}/test.npy {digits}/test.csv",
            "adult-sex": f"rows-{seed} {ADULT} sex --test {{adult}}:test",
            "adult-sex-race": f"rows-{seed} {ADULT} sex,race=White --test {{adult}}:test",
        }

    def fit(self, name: str, task: str, flags: str = "") -> list[Scores]:
        fits = []
        for seed in SEEDS:
            command = f"fair fit {self.inputs(seed)[task]} {PAPER} {flags}"
            fits.append(json.loads(self.make(name, "scores.json", command, seed).read_text()))
        return fits

    def with_best_probe(self, task: str, fits: list[Scores]) -> None:
        """Tunes the plain probe by worst-group accuracy like the others, and not by accuracy."""
        for seed, fit in zip(SEEDS, fits, strict=True):
            best = max(fit["methods"]["probe"]["tries"], key=lambda each: each["validation_wga"])
            flags = f"{PAPER} --methods probe --set tries=1 --set c={best['value']}"
            command = f"fair fit {self.inputs(seed)[task]} {flags}"
            path = self.make(f"probe-{task}", "scores.json", command, seed)
            fit["methods"]["probe"] = json.loads(path.read_text())["methods"]["probe"]


def embed(source: Path, out: Path) -> None:
    out.parent.mkdir(exist_ok=True)
    np.save(out, resnet18(np.load(source)))


def spread(items: Iterable[Any], value: Callable[[Any], float]) -> str:
    values = [value(item) for item in items]
    return f"{mean(values):.3f} ± {stdev(values):.3f}"


def print_method(title: str, fits: list[Scores], method: str) -> None:
    results = [fit["methods"][method] for fit in fits]
    keys = ("accuracy", "balanced_accuracy", "eo_mean", "wga")
    cells = [spread(results, lambda result, key=key: result[key]) for key in keys]  # type: ignore
    leak = spread(results, lambda result: result["leakage"]["mlp"])
    wins = sum(fit["winner"] == method for fit in fits)
    print(f"| {title} | {' | '.join(cells)} | {leak} | {wins} |")


def print_diagnostics(fits: list[Scores]) -> None:
    def fall(fit: Scores) -> float:
        flow, probe = (fit["methods"][name]["eo_mean"] for name in ("fair-latent", "probe"))
        return float(1 - flow / probe)

    print("eo_mean falls by", spread(fits, fall), [round(fall(fit), 3) for fit in fits])
    for key in ("norm_cv", "gaussian_norm_cv", "round_trip_error"):
        print(key, [float(f"{fit['latent'][key]:.2g}") for fit in fits])
    for flips in zip(*(fit["counterfactuals"] for fit in fits), strict=True):
        move = "along {along}, {direction}, {view}:".format(**flips[0])
        for name in flips[0]["flipped"]:
            move += f" {name} {mean(each['flipped'][name] for each in flips):.2f}"
            move += f" (judge {mean(each['judge_accuracy'][name] for each in flips):.2f})"
        print(move)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", default="mnist", help="its folder, if it was not downloaded")
    parser.add_argument("--adult", default="adult", help="likewise")
    parser.add_argument("--out", type=Path, default=Path("runs/fairness"))
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    mnist, adult = (
        str(Path(source).resolve()) if Path(source).exists() else source
        for source in (options.mnist, options.adult)
    )
    study = Study(options.program or build()["unbraid"], options.out, mnist, adult)
    columns = "| Accuracy | Balanced accuracy | eo_mean | Worst group | Leak | Wins |"
    for task in study.inputs(SEEDS[0]):
        fits = study.fit(f"fit-{task}", task, METHODS)
        study.with_best_probe(task, fits)
        print(f"\n| {task} {columns}")
        for method in fits[0]["methods"]:
            print_method(method, fits, method)
        if task.startswith("adult"):
            flags = "--methods fair-latent --set sampling=balanced"
            print_method("balanced", study.fit(f"balanced-{task}", task, flags), "fair-latent")
        print_diagnostics(fits)
    for task in ("synthetic", "mnist-vae", "mnist-resnet"):
        print(f"\n| Ablation on {task} {columns}")
        for at, (title, settings) in enumerate(ABLATIONS.items()):
            flags = " ".join(f"--set {each}" for each in ["tries=1", *settings.split()])
            fits = study.fit(f"ablation{at}-{task}", task, f"--methods fair-latent {flags}")
            print_method(title, fits, "fair-latent")


if __name__ == "__main__":
    main()
