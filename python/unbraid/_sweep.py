"""Sweeps, and comparisons of runs over their seeds."""

import csv
import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import _native
from ._call import Call, Names, Source, is_source, names, pairs, whole
from ._result import PagedResult, Result, Row
from ._run import Run
from ._scores import Scores
from .errors import SettingError

Seeds = Scores | Sequence[Scores] | Mapping[int, Scores]


class Sweep(Result):
    """The state of a sweep's runs. `to_pandas` has a row for each run."""

    @property
    def path(self) -> Path:
        return Path(self.to_dict()["out"])

    def _rows(self) -> list[Row]:
        return list(self.to_dict()["runs"])


Compared = Source | Run | Sweep | Mapping[str, Seeds]


class Comparison(PagedResult):
    """Groups of runs against each other. `to_pandas` has a row for each group and metric."""

    _index = ("group", "metric")

    def __init__(self, record: "_native.Record", texts: dict[str, str]) -> None:
        super().__init__(record)
        self._texts = texts

    def to_markdown(self) -> str:
        """The table to paste, with the best in bold and ties marked."""
        return self._texts["markdown"]

    def to_latex(self) -> str:
        """The table to paste into a document that uses `booktabs` and `graphicx`."""
        return self._texts["latex"]

    def __repr__(self) -> str:
        return self._texts["text"]

    def _rows(self) -> list[Row]:
        def value(key: str, cell: str) -> Any:
            for number in () if key in (*self._index, "baseline") else (int, float):
                with suppress(ValueError):
                    return number(cell)
            return cell or None

        rows = csv.DictReader(io.StringIO(self._texts["csv"]))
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
    those of `unbraid sweep`, and `settings` override the file's in every run. A variant that is a
    Python function runs in a process of its own, under this interpreter.
    """
    from .__main__ import program

    if not is_source(file):
        raise SettingError(f"a sweep is the path of a TOML file, not a {type(file).__name__}")
    given = {
        "out": out,
        "on": on,
        "jobs": whole("jobs", jobs),
        "dry_run": bool(dry_run),
        "max_seeds": whole("max_seeds", max_seeds),
        "settings": pairs(settings),
        "program": program(),
        "python": sys.executable or None,
    }
    return Sweep(_native.sweep(Call(threads, quiet, device), file, given))


def compare(
    *runs: Compared | Sequence[Compared],
    baseline: str | None = None,
    metrics: Names = None,
    rank: bool = False,
    by: Names = None,
    best: str | None = None,
    verbose: bool = False,
    threads: int | None = None,
    quiet: bool = False,
) -> Comparison:
    """Compares groups of runs over their seeds. See `unbraid compare --help`.

    Args:
        *runs: Runs, sweeps, files of `unbraid score --json`, or the folders that hold them. A
            mapping gives your own models' `Scores` by name, as `{"mine": {seed: scores, ...}}`.
            A list of `Scores` in it stands for the seeds 0, 1, 2 and so on.
        verbose: Whether the text, Markdown and LaTeX have every table, and not only the summary.
    """
    listed = [
        each for given in runs for each in (given if isinstance(given, list | tuple) else [given])
    ]
    given = {
        "scores": [seed for each in listed if isinstance(each, Mapping) for seed in _seeds(each)],
        "baseline": baseline,
        "metrics": names(metrics),
        "rank": bool(rank),
        "by": names(by),
        "best": best,
        "verbose": bool(verbose),
    }
    folders = [_folder(each) for each in listed if not isinstance(each, Mapping)]
    return Comparison(*_native.compare(Call(threads, quiet), folders, given))


def _folder(given: Any) -> str:
    if isinstance(given, Run | Sweep):
        return os.fspath(given.path)
    if not is_source(given):
        raise SettingError(
            f"cannot compare a {type(given).__name__} by itself; give runs, sweeps or paths, and "
            "name any scores as in {'mine': [scores_of_seed_0, scores_of_seed_1]}"
        )
    return os.fsdecode(given)


def _seeds(groups: Mapping[str, Any]) -> Iterator[tuple[str, int | None, str]]:
    """The name, the seed and the JSON of each of the scores in `groups`."""
    for name, seeds in groups.items():
        if not isinstance(name, str):
            raise SettingError(f"name the model too, as in {{'mine': {{{name!r}: scores}}}}")
        if not isinstance(seeds, Mapping):
            seeds = dict(enumerate(seeds if isinstance(seeds, list | tuple) else [seeds]))
        if not seeds or not all(isinstance(scores, Scores) for scores in seeds.values()):
            raise SettingError(
                f"{name!r} must have results of unbraid.score: one, a list, or a mapping from seeds"
            )
        for seed, scores in seeds.items():
            yield str(name), whole("seed", seed), scores._record["json"]
