"""Times a training step on a GPU beside PyTorch's CUDA graphs, and counts its launches and waits.

PyTorch needs a CUDA card. It trains a plain β-TCVAE of the same width, without the recipe's edges,
clipping or HFS, on one batch and for one run. `--counts` leaves PyTorch and the times out, and
works on any adapter.
"""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

from executables import ROOT, build
from training import spread


@dataclass
class Case:
    runs: int
    settings: str
    peer: str


STANDARD = "method=beta-tcvae"
# The recipe's HFS starts late in a run, so here it is on from the first step.
RECIPE = "reg=hfs:weight=2"
WIDE, NARROW = "--width 1 --latents 10 --batch 64", "--width 0.5 --latents 12 --batch 32"
CASES = {
    "standard": Case(1, STANDARD, WIDE),
    "standard-gap": Case(1, f"{STANDARD} reg=gmg", WIDE),
    "recipe": Case(1, RECIPE, NARROW),
    "recipe-32": Case(32, RECIPE, NARROW),
}
PEER_SETTINGS = ["", "--bf16", "--compiled", "--compiled --bf16"]

# These change no count, and let a software adapter finish in seconds.
TINY = "width=0.0625 hidden=8 batch_size=4"


def result(program: str, flags: str) -> Any:
    return json.loads(subprocess.check_output([program, *flags.split()], cwd=ROOT))


def pytorch(case: Case, setting: str, steps: int) -> float:
    flags = f"benchmarks/torch_gpu.py {case.peer} {setting} --steps {steps}"
    return float(result(sys.executable, flags)["ms"])


def race(case: Case, args: argparse.Namespace) -> tuple[Any, list[str]]:
    """unbraid's last result, and the cells that compare its times with PyTorch's best."""
    best = min(PEER_SETTINGS, key=lambda setting: pytorch(case, setting, args.steps))
    ours, theirs = [], []
    for _ in range(args.rounds):
        found = result(args.program, f"{case.runs} {args.steps} {case.settings}")
        ours.append(found["ms"])
        theirs.append(pytorch(case, best, args.steps))
    ratio = statistics.median(theirs) / statistics.median(ours)
    return found, [spread(ours), spread(theirs), best or "TF32", f"{ratio:.2f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--counts", action="store_true", help="only count launches and waits")
    parser.add_argument("--steps", type=int, default=2000, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each program")
    parser.add_argument("--program", help="the example gpu_step, in place of building it")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {unknown}")
    args.program = args.program or build(gpu=True)["gpu_step"]

    heads = ["Case", "Launches a step", "Waits a step"]
    heads += [] if args.counts else ["unbraid", "PyTorch", "Its best setting", "Speed-up"]
    print(f"| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")
    for name in args.cases or CASES:
        case = CASES[name]
        times: list[str] = []
        if args.counts:
            found = result(args.program, f"{case.runs} 10 {case.settings} {TINY}")
        else:
            found, times = race(case, args)
        cells = [name, f"{found['launches']:.0f}", f"{found['waits']:.2f}", *times]
        print(f"| {' | '.join(cells)} |", flush=True)
    unit = "" if args.counts else f" Milliseconds a step for each run, in {args.rounds} timings."
    print(f"\nOn {found['card']}.{unit}")


if __name__ == "__main__":
    main()
