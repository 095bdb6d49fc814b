"""What a job of the benchmark consists of. Its files are in the working folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# The folder for a job's outputs. It is emptied before each timing.
OUT = Path("out")


@dataclass
class Reported:
    """The result of a call that timed itself, to leave its start out."""

    seconds: float


@dataclass
class Peer:
    name: str
    # The same job, on data in memory.
    work: Callable[[], object]
    # Reads the command's inputs and writes its outputs.
    files: Callable[[], object] | None = None


@dataclass
class Job:
    # What it does, at the usual size. The number in bold is the one that grows tenfold.
    title: str
    # The words after `unbraid`.
    command: str | None
    python: Callable[[], object] | None
    peer: Peer | None = None
    # How many times as many operations the job needs at ten times the size.
    growth: int = 10


Jobs = dict[str, Callable[[int], Job]]
