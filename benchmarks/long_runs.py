"""Checks that training keeps its pace and its memory, and that a budget ends on time. Linux only.

`steady` trains each method for 20,000 steps on narrow networks, and compares steps 1,000 to 3,000
with the last 2,000. `budgets` times whole commands that were given a budget. It fails if
a step's time or the memory has grown by over 10%, or training ends over 15% from its budget.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from executables import build

STEPS, EARLY, LATE = 20_000, (1_000, 3_000), (18_000, 20_000)

NARROW = "--set width=0.125 --set hidden=16 --set batch_size=8"
IMAGES = f"dsprites-lookalike --image-size 16 {NARROW}"
FLOWS = (
    "dsprites-lookalike --image-size 16 --method flow-factorized --set hidden=16 "
    "--set batch_size=4 --set latents=4 --set potential_width=8 --set transformations=posX,posY "
    "--set frames=3"
)
AUTOENCODERS = ["beta-vae", "beta-tcvae", "annealed-vae", "dip-vae-i", "dip-vae-ii", "ada-gvae"]
STEADY = {
    "default recipe": f"{IMAGES} --set starts=1",
    **{name: f"{IMAGES} --method {name}" for name in [*AUTOENCODERS, "qlae", "wae"]},
    "factor-vae": f"{IMAGES} --method factor-vae --set discriminator_hidden=16",
    "regularisers": f"{IMAGES} --method beta-vae --reg gmg --reg dst --reg hfs --reg labels",
    "nonlinear-ica": "table.npy --method nonlinear-ica",
    "flow-factorized": FLOWS,
    "flow-factorized, no labels": f"{FLOWS} --set labelled=0",
    "flow-factorized, reference": f"{FLOWS} --set objective=reference",
    "did": f"{IMAGES} --method did --set difference_hidden=16",
    # Its second phase costs more by design, so that phase lasts for the whole run.
    "infogan-cr": f"{IMAGES} --method infogan-cr --set alpha_from=0",
}
BUDGETS = {
    "default recipe": "shapes3d-lookalike --image-size 32",
    "flow-factorized": "dsprites-lookalike --image-size 32 --method flow-factorized",
    "did": "dsprites-lookalike --preset did-32",
    "infogan-cr": "dsprites-lookalike --image-size 32 --method infogan-cr --set width=0.5",
}


def resident_megabytes(process: subprocess.Popen[bytes]) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmRSS")), 0)


def steady(command: list[str], folder: Path) -> tuple[str, bool]:
    """The median milliseconds a step and megabytes as cells of a table, and if they are flat."""
    flags = ["--steps", str(STEPS), "--no-report", "--threads", "1"]
    memory = []
    with subprocess.Popen(command + flags, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory.append((time.time(), resident_megabytes(process)))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    log = [json.loads(line) for line in (folder / "run/log.jsonl").read_text().splitlines()]

    def medians(first: int, last: int) -> tuple[float, float]:
        lines = [line for line in log if first <= line["step"] <= last]
        paces = [
            1000 * (b["time"] - a["time"]) / (b["step"] - a["step"]) for a, b in pairwise(lines)
        ]
        sizes = [size for at, size in memory if lines[0]["time"] <= at <= lines[-1]["time"]]
        return statistics.median(paces), statistics.median(sizes)

    (pace, size), (late_pace, late_size) = medians(*EARLY), medians(*LATE)
    slower, larger = late_pace / pace - 1, late_size / size - 1
    return f"{pace:.3f} | {slower:+.0%} | {size:.0f} | {larger:+.0%}", max(slower, larger) <= 0.1


def budgeted(command: list[str], folder: Path, seconds: int) -> tuple[str, bool]:
    """The seconds to the last step and to the report as cells, and whether that is on time."""
    began = time.time()
    subprocess.run(
        [*command, "--budget", f"{seconds}s"], cwd=folder, check=True, capture_output=True
    )
    whole = time.time() - began
    trained = json.loads((folder / "run/log.jsonl").read_text().splitlines()[-1])["time"] - began
    cells = (f"{taken:.0f} ({taken / seconds - 1:+.0%})" for taken in (trained, whole))
    return " | ".join(cells), abs(trained / seconds - 1) <= 0.15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["steady", "budgets"])
    parser.add_argument("cases", nargs="*", help="by default all")
    parser.add_argument("--seconds", type=int, default=60, help="the budget")
    parser.add_argument("--program", help="a built unbraid; by default this checkout is built")
    args = parser.parse_args()
    program = Path(args.program or build()["unbraid"]).resolve()
    is_steady = args.part == "steady"
    cases = STEADY if is_steady else BUDGETS
    print(
        "| Method | ms a step | Change | MB | Change |"
        if is_steady
        else "| Method | Seconds to the last step | To the report |"
    )
    missed = []
    for name in args.cases or cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder, rng = Path(scratch), np.random.default_rng(0)
            table = np.tanh(rng.laplace(size=(2000, 4)) @ rng.normal(size=(4, 12)) / 3)
            np.save(folder / "table.npy", table + 0.05 * rng.normal(size=table.shape))
            command = [str(program), "train", *cases[name].split(), "--out", "run", "--quiet"]
            cells, is_met = (
                steady(command, folder) if is_steady else budgeted(command, folder, args.seconds)
            )
            print(f"| {name} | {cells} |", flush=True)
            missed += [] if is_met else [name]
    if missed:
        raise SystemExit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
