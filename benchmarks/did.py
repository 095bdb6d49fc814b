"""Times a step of `unbraid train --method did` and of PyTorch, side by side.

Run it on a quiet machine, with `torch` and `numpy` installed. The two take turns.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from executables import build
from training import KEEP_PAGES, output, spread

SIZES = {32: "--set width=0.5 --set difference_hidden=128 --set difference_size=16", 64: ""}
SETTINGS = ["channels-last", "contiguous", "compiled"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--steps", type=int, default=60, help="in a timing; four times at 32×32")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each program")
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    args = parser.parse_args()
    program = args.program or build()["unbraid"]

    print(f"| Side | unbraid | PyTorch, {' | '.join(SETTINGS)} | Speed-up |")
    print("|---" * 6 + "|")
    for side, size in SIZES.items():
        times: dict[str, list[float]] = {name: [] for name in ["unbraid", *SETTINGS]}
        flags = f"--steps {args.steps * (64 // side) ** 2} --threads {args.threads}"
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as folder:
                images, rng = Path(folder, "images.npy"), np.random.default_rng(0)
                np.save(images, rng.integers(256, size=(4096, side, side), dtype="u1"))
                train = f"--method did --set mode=repaired {size} {flags} --no-report --json"
                command = [
                    program,
                    "train",
                    "--quiet",
                    images,
                    "--out",
                    Path(folder, "run"),
                    *train.split(),
                ]
                ours = json.loads(output(command, {}))
            times["unbraid"].append(1000 / ours["steps_per_second"])
            for setting in SETTINGS:
                script = f"benchmarks/torch_did.py --side {side} --setting {setting} {flags}"
                peer = json.loads(output([sys.executable, *script.split()], KEEP_PAGES))
                if peer["parameters"] != ours["parameters"]:
                    sys.exit(f"the networks differ in size: {peer} and {ours}")
                times[setting].append(peer["ms"])
        step, *peers = map(statistics.median, times.values())
        cells = [str(side), *map(spread, times.values()), f"{min(peers) / step:.2f}×"]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\nMilliseconds a step; {ours['kernels']}, PyTorch {peer['version']}.")


if __name__ == "__main__":
    main()
