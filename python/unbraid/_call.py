"""What every long call shares: its monitor, and the conversion of its arguments."""

import logging
import os
import sys
import time
import warnings
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from ._arrays import Array
from ._frames import Part
from ._messages import for_python
from .errors import SettingError, UnbraidWarning

Source = str | os.PathLike[str]
Names = str | Iterable[str] | None

# Seconds before a stage shows progress, and between progress lines in a log.
_PATIENCE, _LOG_EVERY = 1.0, 30.0
# The most notes that one call prints. The others are only logged.
_MOST_NOTES = 3


class Monitor:
    """Prints notes and progress, logs details, and passes warnings on to `warnings`."""

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.stage: tuple[str, int, int] | None = None
        self.began = self.logged = 0.0
        self.width = self.notes = 0
        self.is_interrupted = False

    def note(self, text: str) -> None:
        self.notes += 1
        if self.notes <= _MOST_NOTES:
            self.status(f"note: {text}")
            return
        if self.notes == _MOST_NOTES + 1:
            self.status('further notes are logged; logging.basicConfig(level="INFO") shows them')
        self.detail(text)

    def detail(self, text: str) -> None:
        logging.getLogger("unbraid").info(for_python(text))

    def status(self, text: str) -> None:
        if not self.quiet:
            self._erase()
            print(for_python(text), file=sys.stderr, flush=True)

    def warning(self, text: str) -> None:
        self._erase()
        warn(for_python(text))

    def begin(self, stage: str, done: int, total: int) -> None:
        self.stage = stage, done, total
        self.began = self.logged = time.monotonic()

    def advance(self, done: int, losses: list[tuple[str, float]]) -> None:
        if self.is_interrupted:
            raise KeyboardInterrupt
        now = time.monotonic()
        if self.quiet or self.stage is None or now - self.began < _PATIENCE:
            return
        stage, first, total = self.stage
        line = stage
        if first < done <= total:
            left = round((now - self.began) * (total - done) / (done - first))
            line += f" {done / total:.0%}, {left // 60}:{left % 60:02} left"
        line += "".join(f"  {name} {value:.4g}" for name, value in losses)
        if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
            print(f"\r{line:{self.width}}", end="", file=sys.stderr, flush=True)
            self.width = len(line)
        elif now - self.logged >= _LOG_EVERY:
            self.logged = now
            print(line, file=sys.stderr, flush=True)

    def end(self) -> None:
        self._erase()
        self.stage = None

    def _erase(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)
            self.width = 0


class Call:
    def __init__(
        self,
        threads: int | None = None,
        quiet: bool = False,
        device: str = "cpu",
        *,
        encoding: str | None = None,
        id: Names = None,
    ) -> None:
        self.threads, self.monitor = whole("threads", threads), Monitor(quiet)
        self.device, self.encoding = str(device), encoding
        self.id = ",".join(names(id)) or None
        self.tables: list[tuple[str, list[Part]]] = []
        self.arrays: list[tuple[str, str, tuple[int, ...], bytes]] = []
        self.is_brief = False
        """Whether the work is so small that it should run on the calling thread."""

    def add(self, name: str, table: list[Part]) -> str:
        """Registers a table in memory, and returns the name that sources use for it."""
        self.tables.append((f"<{name}>", table))
        return f"<{name}>"

    def add_array(self, name: str, array: Array) -> str:
        """Registers a copy of an array of numbers, and returns the name that sources use for it."""
        self.arrays.append((f"<{name}>", array.dtype.str, array.shape, array.tobytes()))
        return f"<{name}>"


def warn(text: str) -> None:
    """Issues a warning that points at the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, UnbraidWarning, stacklevel=level)


def whole(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__") or not 0 <= value < 2**63:
        raise SettingError(f"'{name}' must be a whole number, 0 or more, not {value!r}")
    return int(value)


def names(given: Names) -> list[str]:
    """A list of names, from a list or from comma-separated text."""
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    return [] if given is None else [str(name) for name in given]


def pairs(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Settings as the command line writes them. `None` leaves one out."""
    written = []
    for key, value in settings.items():
        if isinstance(value, list | tuple) and key == "reg":
            written += [(key, str(item)) for item in value]
        elif isinstance(value, list | tuple):
            written.append((key, ("x" if key == "image_size" else ",").join(map(str, value))))
        elif value is not None:
            written.append((key, os.fspath(value) if is_source(value) else str(value)))
    return written


def is_source(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def source(value: Source | None) -> str | None:
    return None if value is None else os.fspath(value)
