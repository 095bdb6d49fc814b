"""Measures how training scales over threads.

Cores that work together slow each other, through their shared cache and clock. So the serial share
is found against runs of one thread that work side by side, and is then the program's own.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from executables import build
from training import spread

STANDARD = "--preset standard --method beta-tcvae"


def start(args: argparse.Namespace, run: Path, flags: str) -> "subprocess.Popen[bytes]":
    words = f"{flags} --no-report --quiet".split()
    command = [args.program, "train", run.parent / "images.npy", *words, "--out", run]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def step_time(run: Path) -> float:
    """In milliseconds. The log leaves out the checkpoints at both ends of so short a run."""
    first, *_, last = map(json.loads, (run / "log.jsonl").read_text().splitlines())
    return float(1000 * (last["time"] - first["time"]) / (last["step"] - first["step"]))


def threads(args: argparse.Namespace, folder: Path) -> None:
    def milliseconds(name: str, copies: int, each: int) -> float:
        flags = f"{STANDARD} --steps {args.steps or 100} --threads {each}"
        runs = [folder / f"{name}-{copies}-{each}-{k}" for k in range(copies)]
        for process in [start(args, run, flags) for run in runs]:
            if process.wait():
                raise SystemExit(process.returncode)
        return statistics.mean(map(step_time, runs))

    n = args.threads
    layouts = {"1 thread": (1, 1), f"{n} threads": (1, n), f"1 thread, {n} runs at once": (n, 1)}
    turns = [
        [milliseconds(str(turn), *layout) for layout in layouts.values()]
        for turn in range(args.rounds)
    ]
    for name, times in zip(layouts, zip(*turns, strict=True), strict=True):
        print(f"{name}: {spread(list(times))} ms")
    print("Speed-up:", spread([alone / shared for alone, shared, _ in turns]))
    # Amdahl's law, solved for the serial share.
    shares = [100 * (n * shared / crowded - 1) / (n - 1) for _, shared, crowded in turns]
    print("Serial share, in percent:", spread(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    args = parser.parse_args()
    args.program = args.program or build()["unbraid"]
    with tempfile.TemporaryDirectory() as name:
        images = np.random.default_rng(0).integers(256, size=(4096, 64, 64, 1), dtype="u1")
        np.save(Path(name, "images.npy"), images)
        threads(args, Path(name))


if __name__ == "__main__":
    main()
