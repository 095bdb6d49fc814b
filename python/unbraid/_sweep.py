"""Sweeps, and comparisons of runs over their seeds."""

import csv
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import _native
from ._call import Call, Names, Source, is_source, names, pairs, whole
from ._result import PagedResult, Result, Row
from ._run import Run
from .errors import SettingError


class Sweep(Result):
    """The state of a sweep's runs. `to_pandas` has a row for each run."""

    @property
    def path(self) -> Path:
        return Path(self.to_dict()["out"])

    def _rows(self) -> list[Row]:
        return list(self.to_dict()["runs"])


class Comparison(PagedResult):
    """Groups of runs against each other. `to_pandas` has a row for each group and metric."""

    _index = ("group", "metric")

    def __init__(self, record: "_native.Record", table: str) -> None:
        super().__init__(record)
        self._table = table

    def _rows(self) -> list[Row]:
        def value(key: str, cell: str) -> Any:
            for number in () if key in (*self._index, "baseline") else (int, float):
                with suppress(ValueError):
                    return number(cell)
            return cell or None

        rows = csv.DictReader(io.StringIO(self._table))
        return [{key: value(key, cell) for key, cell in row.items()} for row in rows]

    def _shown(self) -> list[Row]:
        keys = *self._index, "n", "mean", "sd", "low", "high", "baseline", "difference"
        return [{key: row[key] for key in keys} for row in self._rows()]


def sweep(
    file: Source,
    *,
    out: Source | None = None,
    on: str = "local",
    jobs: int | None = None,
    max_seeds: int | None = None,
    dry_run: bool = False,
    device: str = "cpu",
    threads: int | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Sweep:
    """Trains every variant, grid point and seed of a TOML file that is not yet finished.

    A run that fails or diverges raises nothing: the result has each one's state. The options are
    those of `unbraid sweep`, and `settings` override the file's in every run.
    """
    from .__main__ import program

    if not is_source(file):
        raise SettingError(f"a sweep is the path of a TOML file, not a {type(file).__name__}")
    limits = whole("jobs", jobs), bool(dry_run), whole("max_seeds", max_seeds), pairs(settings)
    return Sweep(_native.sweep(Call(threads, quiet, device), file, out, on, limits, program()))


def compare(
    *runs: Source | Run | Sweep | list[Source | Run | Sweep],
    baseline: str | None = None,
    metrics: Names = None,
    rank: bool = False,
    by: Names = None,
    best: str | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Comparison:
    """Compares runs, sweeps or the folders that hold them. See `unbraid compare --help`."""
    listed = (each for given in runs for each in (given if isinstance(given, list) else [given]))
    folders = [os.fspath(each.path if isinstance(each, Run | Sweep) else each) for each in listed]
    call, rows = Call(threads, quiet), (names(by), best)
    return Comparison(*_native.compare(call, folders, baseline, names(metrics), bool(rank), rows))
