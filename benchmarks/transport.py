"""Times an entropic Gromov-Wasserstein solve in unbraid, POT and jitted ott-jax, side by side.

Run it on a quiet Linux machine, with `pot` and `ott-jax` installed. It builds unbraid, pins itself
to one core, and prints the table of docs/performance.md. The three take turns, so that a slow
spell of the machine hits them all.

All work in f64 from precomputed costs, and solve the same number of linear problems. Each of those
ends at a marginal error of 1e-6, tested every 10 sweeps. unbraid's error is the L1 norm over both
marginals, which is stricter than the peers' L2 norm over one.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from executables import build
from numpy.typing import NDArray

Array = NDArray[np.float64]

COLUMNS = 10
EPSILON0 = 0.1
TOLERANCE = 1e-6
# In L1, between plans of mass 1.
MOST_DISAGREEMENT = 1e-3
PINNED = "UNBRAID_BENCHMARK_PINNED"


@dataclass(frozen=True)
class Problem:
    """Gaussian points, and their images under a random layer."""

    x: Array
    y: Array
    cost: str

    @classmethod
    def draw(cls, n: int, cost: str) -> "Problem":
        rng = np.random.default_rng(n)
        x = rng.normal(size=(n, COLUMNS))
        return cls(x, np.tanh(x @ rng.normal(size=(COLUMNS, COLUMNS)) / COLUMNS**0.5), cost)

    def costs(self) -> list[Array]:
        return [pairwise(points, self.cost) for points in (self.x, self.y)]

    def epsilon(self) -> float:
        return EPSILON0 * float(np.prod([costs.mean() for costs in self.costs()]))


def pairwise(points: Array, cost: str) -> Array:
    if cost == "cosine":
        directions = points / np.linalg.norm(points, axis=1, keepdims=True)
        return np.asarray(1 - directions @ directions.T)
    squares = np.square(points[:, None] - points).sum(axis=2)
    return np.asarray(squares / squares.mean())


def run_unbraid(program: str, problem: Problem, steps: int | None, repeats: int) -> Any:
    """With no `steps`, it takes as many as training would."""
    job = {
        "x": problem.x.tolist(),
        "y": problem.y.tolist(),
        "cost": problem.cost,
        "epsilon": problem.epsilon(),
        "steps": steps,
        "tolerance": TOLERANCE,
        "repeats": repeats,
    }
    return json.loads(subprocess.check_output([program], input=json.dumps(job), text=True))


def pot_solver(problem: Problem, steps: int) -> Callable[[], Any]:
    import ot

    a, b = problem.costs()
    # POT's Sinkhorn is given twice the linearised cost.
    settings = {"epsilon": 2 * problem.epsilon(), "max_iter": steps, "stopThr": TOLERANCE}
    return lambda: ot.gromov.entropic_gromov_wasserstein(a, b, symmetric=True, tol=0, **settings)


def ott_solver(problem: Problem, steps: int) -> Callable[[], Any]:
    import jax
    from ott.geometry.geometry import Geometry
    from ott.problems.quadratic.quadratic_problem import QuadraticProblem
    from ott.solvers.linear.sinkhorn import Sinkhorn
    from ott.solvers.quadratic.gromov_wasserstein import GromovWasserstein

    def solve(a: Any, b: Any, epsilon: float) -> Any:
        # It solves one linear problem before its first iteration.
        count = steps - 1
        linear = Sinkhorn(threshold=TOLERANCE, norm_error=2)
        solver = GromovWasserstein(
            linear, epsilon=epsilon, min_iterations=count, max_iterations=count
        )
        return solver(QuadraticProblem(Geometry(a), Geometry(b))).matrix

    jitted = jax.jit(solve)
    arguments = (*map(jax.numpy.asarray, problem.costs()), problem.epsilon())
    return lambda: jitted(*arguments).block_until_ready()


def median_ms(solve: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        solve()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def compare(program: str, problem: Problem, args: argparse.Namespace) -> list[str]:
    """The cells of one row, from the steps on."""
    steps = max(2, run_unbraid(program, problem, None, 1)["dense"]["steps"])
    peers = {"POT": pot_solver(problem, steps), "ott-jax": ott_solver(problem, steps)}
    # These first calls also compile.
    theirs = [np.asarray(solve()).ravel() for solve in peers.values()]
    times: dict[str, list[float]] = {name: [] for name in ["factored", "dense", *peers]}
    for _ in range(args.rounds):
        ours = run_unbraid(program, problem, steps, args.repeats)
        for name, found in ours.items():
            times[name].append(found["ms"])
        for name, solve in peers.items():
            times[name].append(median_ms(solve, args.repeats))
    apart = max(np.abs(plan - found["plan"]).sum() for plan in theirs for found in ours.values())
    if not apart < MOST_DISAGREEMENT:
        sys.exit(f"the plans for {len(problem.x)} points, {problem.cost}, differ by {apart:.0e}")
    factored, dense, *others = map(statistics.median, times.values())
    cells = [str(steps), *(f"{ms:.2f}" for ms in [factored, dense, *others])]
    return [*cells, f"{min(others) / factored:.1f}×", f"{min(others) / dense:.1f}×", f"{apart:.0e}"]


def restart_on_one_core(program: str) -> None:
    """NumPy has sized its thread pool by now, so only a new process is held to one thread."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    env = {
        PINNED: program,
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "JAX_ENABLE_X64": "1",
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    }
    os.execve(sys.executable, sys.orig_argv, os.environ | env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[64, 128, 256, 512])
    parser.add_argument("--rounds", type=int, default=5, help="turns of each solver")
    parser.add_argument("--repeats", type=int, default=7, help="solves in each turn")
    parser.add_argument("--program", help="a gw_speed that is already built")
    args = parser.parse_args()
    if PINNED not in os.environ:
        restart_on_one_core(args.program or build()["gw_speed"])

    columns = ["n", "Cost", "Steps", "unbraid", "unbraid, dense", "POT", "ott-jax"]
    columns += ["Speed-up", "Speed-up, dense", "Plans differ by"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for n in args.sizes:
        for cost in ["cosine", "scaled_sqeuclidean"]:
            cells = compare(os.environ[PINNED], Problem.draw(n, cost), args)
            print(f"| {n} | `{cost}` | " + " | ".join(cells) + " |", flush=True)
    print(
        f"\nMilliseconds a solve: median of {args.rounds} turns of {args.repeats} solves; "
        f"POT {version('pot')}, ott-jax {version('ott-jax')}, jax {version('jax')}."
    )


if __name__ == "__main__":
    main()
