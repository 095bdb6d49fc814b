"""Sets unbraid's scores and times beside scikit-learn's, on the same table.

The default table follows the standard protocol: 10,000 + 5,000 rows, 10 latents, dSprites' factors.
scikit-learn's DCI takes minutes, so its results are kept in the work folder and reused.
Neither side's time includes starting up or reading files.
"""

import argparse
import hashlib
import json
import subprocess
import time
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import sklearn
from metrics_peer import PEERS, Floats, Labels, Scores

ROOT = Path(__file__).resolve().parent.parent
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


def time_peer(metric: str, codes: Floats, factors: Labels, folder: Path, repeats: int) -> Timing:
    kept = folder / f"{metric}-sklearn-{sklearn.__version__}.json"
    if kept.exists():
        return Timing(**json.loads(kept.read_text()))
    runs = []
    for _ in range(1 if metric == "dci" else repeats):
        start = time.perf_counter()
        scores = PEERS[metric](codes, factors)
        runs.append(Timing(time.perf_counter() - start, scores))
    best = min(runs, key=lambda run: run.seconds)
    kept.write_text(json.dumps(asdict(best)))
    return best


def run_unbraid(metrics: str, folder: Path) -> Timing:
    example = [
        "cargo",
        "run",
        "--quiet",
        "--release",
        "-p",
        "unbraid-metrics",
        "--example",
        "score_arrays",
    ]
    arguments = [str(folder / "codes.npy"), str(folder / "factors.npy"), metrics, "0"]
    done = subprocess.run([*example, "--", *arguments], cwd=ROOT, check=True, capture_output=True)
    result = json.loads(done.stdout)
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
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "metrics-benchmark")
    args = parser.parse_args()
    # The reference stops its solvers early by design, and scikit-learn says so at every fit.
    warnings.simplefilter("ignore")

    codes, factors = (
        stored_table(args.table, args.rows) if args.table else simulated_table(args.rows)
    )
    folder = (
        args.work.resolve() / hashlib.sha256(codes.tobytes() + factors.tobytes()).hexdigest()[:12]
    )
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "codes.npy", codes)
    np.save(folder / "factors.npy", factors)

    for metric in args.metrics:
        ours = min(
            (run_unbraid(metric, folder) for _ in range(args.repeats)), key=lambda run: run.seconds
        )
        print(f"{metric}: unbraid {ours.seconds:.4f} s")
        if metric in PEERS:
            peer = time_peer(metric, codes, factors, folder, args.repeats)
            ratio = peer.seconds / ours.seconds
            print(f"  scikit-learn {peer.seconds:.3f} s, {ratio:.0f} times as long")
            for key, value in peer.scores.items():
                print(f"  {key}: scikit-learn {value:.6f}, unbraid {ours.scores[key]}")


if __name__ == "__main__":
    main()
