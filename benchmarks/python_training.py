"""Times training from Python and from the command, in turns. The package must be installed."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import unbraid
from training import output, spread

METHOD = "beta-tcvae"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="unbraid", help="the command, as cargo builds it")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print("| Data | Command | Python | Ratio |\n|---|---|---|---|")
    for data, steps in [("dsprites-lookalike", 100), ("soft-discs", 800)]:
        times: list[list[float]] = [[], []]
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as folder:
                flags = f"train {data} --method {METHOD} --steps {steps} --no-report --quiet --json"
                a, b = Path(folder, "a"), Path(folder, "b")
                theirs = json.loads(output([args.program, *flags.split(), "--out", a], {}))
                run = unbraid.train(data, method=METHOD, steps=steps, report=False, out=b)
            for kept, summary in zip(times, [theirs, run.summary or {}], strict=True):
                kept.append(1000 / summary["steps_per_second"])
        command, python = map(statistics.median, times)
        print(f"| {data} | {spread(times[0])} | {spread(times[1])} | {python / command:.3f} |")
    print(f"\nMilliseconds a step; Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
