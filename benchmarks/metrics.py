"""Sets unbraid's scores and times beside scikit-learn's, on the same table.

The default table follows the standard protocol: 10,000 + 5,000 rows, 10 latents, dSprites' factors.
scikit-learn's DCI takes minutes. Neither side's time includes starting up or reading files.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from executables import build
from metrics_peer import PEERS, Floats, Labels, Scores

FACTOR_SIZES = (3, 6, 40, 32, 32)
LATENTS = 10


@dataclass
class Timing:
    seconds: float
    scores: Scores


def simulated_table(rows: int) -> tuple[Floats, Labels]:
    """Five latents that each follow a factor, with leaks and noise, and five of noise alone."""
    rng = np.random.default_rng(0)
    factors = rng.integers(FACTOR_SIZES, size=(rows, len(FACTOR_SIZES)))
    standard = (factors - factors.mean(axis=0)) / factors.std(axis=0)
    mixing = np.eye(len(FACTOR_SIZES)) + 0.1 * rng.normal(size=(len(FACTOR_SIZES),) * 2)
    codes = 0.1 * rng.normal(size=(rows, LATENTS))
    codes[:, : len(FACTOR_SIZES)] += standard @ mixing
    return codes, factors


def stored_table(path: Path, rows: int) -> tuple[Floats, Labels]:
    with np.load(path) as arrays:
        chosen = np.random.default_rng(0).permutation(len(arrays["mean"]))[:rows]
        return arrays["mean"][chosen].astype(np.float64), arrays["factors"][chosen].astype(np.int64)


def time_peer(metric: str, codes: Floats, factors: Labels, repeats: int) -> Timing:
    runs = []
    for _ in range(1 if metric == "dci" else repeats):
        start = time.perf_counter()
        scores = PEERS[metric](codes, factors)
        runs.append(Timing(time.perf_counter() - start, scores))
    return min(runs, key=lambda run: run.seconds)


def run_unbraid(program: str, metrics: str, codes: Floats, factors: Labels) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/codes.npy", f"{folder}/factors.npy"]
        np.save(files[0], codes)
        np.save(files[1], factors)
        result = json.loads(subprocess.check_output([program, *files, metrics, "0"]))
    return Timing(
        result["seconds"], {key: score["value"] for key, score in result["metrics"].items()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--table", type=Path, help="an .npz with `mean` and `factors`; simulated by default"
    )
    parser.add_argument("--rows", type=int, default=15_000)
    parser.add_argument(
        "--metrics",
        nargs="+",
        choices=[*PEERS, "all"],
        default=["mig", "sap_discrete", "dci", "all"],
    )
    parser.add_argument(
        "--repeats", type=int, default=3, help="the least time of this many runs counts"
    )
    args = parser.parse_args()
    # The reference stops its solvers early by design, and scikit-learn says so at every fit.
    warnings.simplefilter("ignore")

    codes, factors = (
        stored_table(args.table, args.rows) if args.table else simulated_table(args.rows)
    )
    program = build()["score_arrays"]

    for metric in args.metrics:
        ours = min(
            (run_unbraid(program, metric, codes, factors) for _ in range(args.repeats)),
            key=lambda run: run.seconds,
        )
        print(f"{metric}: unbraid {ours.seconds:.4f} s")
        if metric in PEERS:
            peer = time_peer(metric, codes, factors, args.repeats)
            ratio = peer.seconds / ours.seconds
            print(f"  scikit-learn {peer.seconds:.3f} s, {ratio:.0f} times as long")
            for key, value in peer.scores.items():
                print(f"  {key}: scikit-learn {value:.6f}, unbraid {ours.scores[key]}")


if __name__ == "__main__":
    main()
