"""Times a training step of unbraid and of PyTorch, side by side.

Run it on a quiet machine, with `torch` and `numpy` installed. It prints the tables of
docs/performance.md. PyTorch first tries all its settings. Its best and unbraid then take turns, so
that a slow spell of the machine hits both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from executables import ROOT, build

# Without these, glibc returns PyTorch's activations to the system at every step.
KEEP_PAGES = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
AVX2 = {
    "UNBRAID_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass
class Case:
    shape: tuple[int, ...]  # Of a sample.
    flags: str
    peer: str
    steps: int = 100


GREY, COLOUR = (64, 64, 1), (64, 64, 3)
VAES = ["beta-vae", "annealed-vae", "dip-vae-i", "dip-vae-ii", "ada-gvae", "qlae"]
TCVAE = "--method beta-tcvae"
DID = "--method did --set mode=repaired --set network=conv"
SMALL_DID = "--set width=0.5 --set difference_hidden=128 --set difference_size=16"
CASES = {
    "standard": Case(GREY, f"--preset standard {TCVAE}", "vae.py"),
    "colour": Case(COLOUR, f"--preset standard {TCVAE}", "vae.py --channels 3"),
    "128": Case((128, 128, 3), f"{TCVAE} --image-size 128", "vae.py --channels 3 --side 128", 30),
    "table": Case((64,), TCVAE, "vae.py --columns 64", 2000),
    "wide": Case((5000,), f"{TCVAE} --set latents=10", "vae.py --columns 5000", 500),
    "flows": Case((28, 28, 1), "--preset exact --set sequences=images", "flow.py", 300),
    "fair": Case((128,), "--methods fair-latent --set tries=1", "fair.py", 2000),
    **{name: Case(GREY, f"--method {name}", f"vae.py --method {name}", 50) for name in VAES},
    # Its checkpoints are large, and in a shorter run the first and the last would weigh too much.
    "factor-vae": Case(GREY, "--method factor-vae", "vae.py --method factor-vae", 200),
    "did-32": Case((32, 32, 1), f"{DID} {SMALL_DID}", "did.py --side 32"),
    "did-64": Case(GREY, DID, "did.py --side 64", 25),
    "infogan-cr": Case(GREY, "--method infogan-cr --set alpha_from=0", "infogan.py", 15),
}


def output(command: list[object], env: dict[str, str]) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, cwd=ROOT, env=os.environ | env, text=True)


def spread(times: list[float]) -> str:
    digits = 1 if min(times) >= 10 else 2 if min(times) >= 1 else 3
    middle, low, high = (f"{f(times):.{digits}f}" for f in (statistics.median, min, max))
    return f"{middle} ({low} to {high})"


class Race:
    def __init__(self, case: Case, folder: Path, args: argparse.Namespace) -> None:
        self.case = replace(case, steps=args.steps or case.steps)
        self.folder, self.args = folder, args
        self.env = AVX2 if args.avx2 else {}
        self.parameters: set[int] = set()
        rng, self.data = np.random.default_rng(0), folder / "samples.npy"
        if len(case.shape) == 1:
            np.save(self.data, rng.normal(size=(4096, *case.shape)).astype("f4"))
        else:
            np.save(self.data, rng.integers(256, size=(4096, *case.shape), dtype="u1"))
        # A full grid, for the methods that need factors.
        rows = (f"{row % 2},{row // 2 % 2},{row // 4 % 32},{row // 128}" for row in range(4096))
        (folder / "labels.csv").write_text("\n".join(["y,s,a,b", *rows]))

    def run(self, words: list[object], flags: str) -> Any:
        with tempfile.TemporaryDirectory() as out:
            flags += f" {self.case.flags} --threads {self.args.threads} --json --quiet"
            command = [self.args.program, *words, *flags.split(), "--out", Path(out, "run")]
            return json.loads(output(command, self.env))

    def unbraid(self, precision: str) -> float:
        steps, labels = self.case.steps, self.folder / "labels.csv"
        if self.case.peer == "fair.py":
            # A fit also reads, tests and reports, which a longer one does no more of.
            def seconds(steps: int) -> float:
                start = time.perf_counter()
                flags = f"--target y --sensitive s --set steps={steps}"
                self.run(["fair", "fit", self.data, labels], flags)
                return time.perf_counter() - start

            return 1000 * (seconds(10 + 2 * steps) - seconds(10)) / (2 * steps)
        factors = ["--factors", labels] if "ada-gvae" in self.case.flags else []
        flags = f"--steps {steps} --precision {precision} --no-report"
        summary = self.run(["train", self.data, *factors], flags)
        if precision == "bf16" and "bf16" not in summary["kernels"]:
            sys.exit("this processor has no bf16 products")
        self.parameters.add(summary["parameters"])
        return float(1000 / summary["steps_per_second"])

    def pytorch(self, setting: str) -> float:
        flags = f"--setting {setting} --steps {self.case.steps} --threads {self.args.threads}"
        command = f"benchmarks/torch_{self.case.peer} {flags}"
        found = json.loads(output([sys.executable, *command.split()], self.env | KEEP_PAGES))
        self.parameters.add(found["parameters"])
        return float(found["ms"])

    def rows(self, name: str) -> list[str]:
        settings = self.args.settings.split(",")
        if len(self.case.shape) == 1 or "flow" in self.case.peer:
            settings = [setting for setting in settings if "contiguous" not in setting]
        has_bf16 = self.args.bf16 and self.case.peer != "fair.py"
        settings += [f"{setting}+bf16" for setting in settings if has_bf16]
        tried = {setting: self.pytorch(setting) for setting in settings}
        print(f"{name}: {tried}", file=sys.stderr)
        ranked = sorted(tried, key=lambda setting: tried[setting])
        rivals = {"f32": next(setting for setting in ranked if "bf16" not in setting)}
        rivals |= {"bf16": ranked[0]} if has_bf16 else {}
        rows = []
        for precision, setting in rivals.items():
            turns = [
                (self.unbraid(precision), self.pytorch(setting)) for _ in range(self.args.rounds)
            ]
            ours, theirs = map(list, zip(*turns, strict=True))
            ratio = statistics.median(theirs) / statistics.median(ours)
            cells = [name, precision, spread(ours), spread(theirs), setting, f"{ratio:.2f}×"]
            rows.append(f"| {' | '.join(cells)} |")
        if len(self.parameters) > 1:
            sys.exit(f"the networks of {name} differ in size: {self.parameters}")
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3, help="timings of each program")
    parser.add_argument("--avx2", action="store_true", help="hold both programs to AVX2")
    parser.add_argument("--bf16", action="store_true", help="also race bf16 with PyTorch's best")
    parser.add_argument("--steps", type=int, help="of each timing")
    parser.add_argument("--settings", default="eager,eager+contiguous,compiled", help="PyTorch's")
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {unknown}")
    args.program = args.program or build()["unbraid"]

    print("| Case | Precision | unbraid | PyTorch | Its best setting | Speed-up |")
    print("|---|---|--:|--:|---|--:|")
    for name in args.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            print(*Race(CASES[name], Path(folder), args).rows(name), sep="\n", flush=True)
    print(f"\nMilliseconds a step on {args.threads} threads: median (range) of {args.rounds} runs.")


if __name__ == "__main__":
    main()
