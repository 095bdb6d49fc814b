"""Times a training step of `unbraid train` and of PyTorch, side by side.

Run it on a quiet machine, with `torch` and `numpy` installed. It builds unbraid, and prints the
table of docs/performance.md. The two take turns, so that a slow spell of the machine hits both.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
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


def output(command: list[object], env: dict[str, str]) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, cwd=ROOT, env=os.environ | env, text=True)


def time_unbraid(program: str, channels: int, args: argparse.Namespace, env: dict[str, str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        images = Path(folder, "images.npy")
        np.save(
            images,
            np.random.default_rng(0).integers(256, size=(4096, 64, 64, channels), dtype="u1"),
        )
        flags = (
            f"--preset standard --method beta-tcvae --steps {args.steps} --threads {args.threads}"
        )
        command = [
            program,
            "train",
            images,
            "--out",
            Path(folder, "run"),
            "--no-report",
            "--json",
            "--quiet",
        ]
        return json.loads(output([*command, *flags.split()], env))


def time_pytorch(setting: str, channels: int, args: argparse.Namespace, env: dict[str, str]) -> Any:
    flags = (
        f"--setting {setting} --channels {channels} --steps {args.steps} --threads {args.threads}"
    )
    return json.loads(
        output([sys.executable, "benchmarks/torch_vae.py", *flags.split()], env | KEEP_PAGES)
    )


def floor_ms(program: str, channels: int, threads: int, env: dict[str, str]) -> float:
    """The layers' multiply-adds at the processor's measured peak."""
    table = output([program, channels], env | {"RAYON_NUM_THREADS": str(threads)})
    return float(re.findall(r"arithmetic floor ([\d.]+) ms", table)[0])


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} ({min(times):.1f} to {max(times):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--steps", type=int, default=200, help="steps in each timing")
    parser.add_argument("--rounds", type=int, default=5, help="timings of each program")
    parser.add_argument("--avx2", action="store_true", help="hold both programs to AVX2")
    parser.add_argument(
        "--settings",
        default="channels-last,contiguous,compiled",
        help="PyTorch's settings to try; the ratio is to the fastest",
    )
    args = parser.parse_args()
    env, programs, settings = AVX2 if args.avx2 else {}, build(), args.settings.split(",")

    columns = [
        "Channels",
        "unbraid",
        *(f"PyTorch, {name}" for name in settings),
        "Speed-up",
        "Floor",
        "Share of floor",
    ]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for channels in [1, 3]:
        times: dict[str, list[float]] = {name: [] for name in ["unbraid", *settings]}
        for _ in range(args.rounds):
            ours = time_unbraid(programs["unbraid"], channels, args, env)
            times["unbraid"].append(1000 / ours["steps_per_second"])
            for setting in settings:
                peer = time_pytorch(setting, channels, args, env)
                if peer["parameters"] != ours["parameters"]:
                    sys.exit(f"the networks differ in size: {peer} and {ours}")
                times[setting].append(peer["ms"])
        step, *peers = map(statistics.median, times.values())
        floor = floor_ms(programs["layers"], channels, args.threads, env)
        cells = [str(channels), *map(spread, times.values())]
        cells += [f"{min(peers) / step:.2f}×", f"{floor:.1f}", f"{floor / step:.0%}"]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(
        f"\nMilliseconds a step: median (range) of {args.rounds} runs of {args.steps} steps; "
        f"{ours['kernels']}, {args.threads} threads, PyTorch {peer['version']}."
    )


if __name__ == "__main__":
    main()
