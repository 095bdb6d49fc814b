"""What the regularisers cost in reconstruction at the weight `auto`, and at one fixed weight.

A cost is the rise of the reconstruction loss, as a share of the data's variation: what the mean
sample loses beyond a perfect copy. Needs scikit-learn for its tables.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from executables import build
from sklearn import datasets

SEEDS = [101, 102, 103]
BASE = (
    "--method beta-vae --steps 2000 --set beta=1 --set init=he --set lr=1.5e-3 --set batch_size=32"
)
NARROW = "--set width=0.5"
DATA = {
    "Rooms, 16×16": f"shapes3d-lookalike --image-size 16 {NARROW}",
    "Rooms, 32×32": f"shapes3d-lookalike --image-size 32 {NARROW}",
    "Rooms, 64×64": f"shapes3d-lookalike {NARROW}",
    "Sprites, 32×32": f"dsprites-lookalike --image-size 32 {NARROW}",
    "Discs, dense network": "soft-discs --set network=mlp --set hidden=64",
    "Wine": "wine.npy --set hidden=64",
    "Breast cancer": "breast_cancer.npy --set hidden=64",
}
FIXED = {"hfs": 10, "gmg": 300}
# The logged weight of HFS is this times the variation.
HFS_PER_NAT = 0.0025


def losses(program: Path, flags: str, folder: str, threads: int) -> list[dict[str, float]]:
    """The last losses of a run on each seed."""
    command = [
        str(program),
        "train",
        *f"{flags} {BASE} --no-report --json --threads {threads}".split(),
    ]
    runs = (
        subprocess.run([*command, "--seed", str(seed)], cwd=folder, check=True, capture_output=True)
        for seed in SEEDS
    )
    return [json.loads(run.stdout)["losses"] for run in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", help="a built unbraid; by default this checkout is built")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    program = Path(args.program or build()["unbraid"]).resolve()
    print("| Data | `V` | HFS: `auto` | Its cost | At 10 | The gap: `auto` | Its cost | At 300 |")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("wine", "breast_cancer"):
            np.save(Path(folder, name), getattr(datasets, f"load_{name}")().data)
        for name, data in DATA.items():
            plain = losses(program, data, folder, args.threads)
            before = np.array([each["reconstruction"] for each in plain])
            cells, variation = [], 0.0
            for term, fixed in FIXED.items():
                auto, constant = (
                    losses(program, f"{data} --reg {term}:weight={weight}", folder, args.threads)
                    for weight in ("auto", fixed)
                )
                weight = auto[0][f"{term}_weight"]
                variation = variation or weight / HFS_PER_NAT
                cells.append(f"{weight:.2g}" if weight < 10 else f"{weight:.0f}")
                for runs in (auto, constant):
                    rises = 100 * ([each["reconstruction"] for each in runs] - before) / variation
                    cells.append(f"{rises.mean():.1f} ± {rises.std(ddof=1):.1f}%")
            print(f"| {name} | {variation:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
