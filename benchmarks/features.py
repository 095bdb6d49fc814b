"""Times every feature through the command and through Python, beside its fastest peer.

Each job runs at a usual size and at ten times that. Run it on a quiet machine, with the package,
`.ci/requirements.txt`, `pot` and `fairlearn` installed. It prints the table of
docs/performance.md.

The command's time includes starting and its files. So it is compared with the peer's work plus the
peer's reading and writing, though not with Python's start or imports. Python's time is compared
with the peer's work alone, on data in memory.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from executables import build
from jobs import fairness, runs, scoring, studies
from jobs.job import OUT, Job, Reported

JOBS = scoring.JOBS | runs.JOBS | fairness.JOBS | studies.JOBS
SCALES = (1, 10)
# A call is repeated until it has run for this many seconds, and its least time counts.
PATIENCE = 1.5


def least_seconds(call: Callable[[], object]) -> float:
    # The threads of the library that ran last may still be spinning.
    time.sleep(0.2)
    times: list[float] = []
    end = time.perf_counter() + PATIENCE
    while time.perf_counter() < end:
        shutil.rmtree(OUT)
        OUT.mkdir()
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        times.append(result.seconds if isinstance(result, Reported) else seconds)
    return min(times)


@dataclass
class Times:
    """In seconds. Each is None where the job has no such form."""

    command: float | None
    python: float | None
    peer: float | None
    peer_with_files: float | None

    @classmethod
    def of(cls, job: Job, program: str) -> "Times":
        def command() -> None:
            words = [program, *shlex.split(job.command or ""), "--quiet"]
            done = subprocess.run(words, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"unbraid {job.command}\n{done.stderr}")

        peer = least_seconds(job.peer.work) if job.peer else None
        files = least_seconds(job.peer.files) if job.peer and job.peer.files else 0
        return cls(
            least_seconds(command) if job.command else None,
            least_seconds(job.python) if job.python else None,
            peer,
            peer and peer + files,
        )


def figure(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def cell(seconds: float | None, peer: float | None) -> str:
    """A time, with its speed-up over the peer. One that is slower than the peer is bold."""
    if seconds is None:
        return ""
    text = f"{figure(seconds)} s" if seconds >= 0.995 else f"{figure(1000 * seconds)} ms"
    if peer is None:
        return text
    ratio = f"{figure(peer / seconds)}×"
    return f"{text} ({ratio if peer >= seconds else f'**{ratio}**'})"


def row(name: str, program: str) -> str:
    found = []
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            # Converted pictures are cached under OUT, so that no timing gains from an earlier one.
            os.environ["UNBRAID_DATA"] = str(Path(folder, OUT))
            OUT.mkdir()
            job = JOBS[name](scale)
            found.append((job, Times.of(job, program)))
            print(f"{name} ×{scale}: {found[-1][1]}", file=sys.stderr)
    (job, usual), (_, large) = found
    pairs = [(usual.command, large.command), (usual.python, large.python)]
    growth = max(after / before for before, after in pairs if before and after)
    cells = [job.title, job.peer.name if job.peer else ""]
    for _, times in found:
        cells += [cell(times.command, times.peer_with_files), cell(times.python, times.peer)]
    return f"| {' | '.join(cells)} | {growth:.1f} of {job.growth:,} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument("--program", help="an unbraid to use, in place of building one")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {unknown}")
    program = os.path.abspath(args.program or build()["unbraid"])
    warnings.simplefilter("ignore")
    print("| Job | Peer | Command | Python | Command, ×10 | Python, ×10 | Growth |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in args.jobs or JOBS:
        print(row(name, program), flush=True)


if __name__ == "__main__":
    main()
