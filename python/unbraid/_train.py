"""Training."""

import itertools
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, columns, is_frame, matrix
from ._call import Call, Names, Source, is_source, names, pairs, source, whole
from ._files import write_columns, write_samples
from ._run import Run
from .errors import RunError

Regulariser = Callable[[Array], tuple[float, Any]]


def train(
    data: Any = None,
    factors: Any = None,
    *,
    out: Source | None = None,
    preset: str | None = None,
    config: Source | None = None,
    report: bool = True,
    metrics: Names = None,
    regulariser: Regulariser | None = None,
    threads: int | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Trains a model in a new run folder, as `unbraid train` does. Ctrl-C saves a checkpoint.

    Args:
        data: A name, a folder of pictures or a file; or an array or a frame, which is saved in the
            run's folder so that the run can be resumed and reported on.
        factors: Their factors, in the same forms, or the names of a table's own columns.
        out: The run folder; by default a new one under `runs`.
        preset: A named group of settings.
        config: A TOML file of settings.
        report: Whether to end with scores, traversals and `report.html`.
        metrics: Metrics whose point values are found in place of all that.
        regulariser: A function from a batch's posterior means to a term and its gradient there.
        **settings: Such as `method="beta-vae"`, `beta=4`, `steps=2000` or `reg=["gmg", "hfs"]`.
            `print(unbraid.settings_help())` lists them.
    """
    call = Call(threads, quiet)
    if isinstance(factors, list | tuple) and all(isinstance(name, str) for name in factors):
        are_columns = (
            set(factors) <= set(data.columns)
            if is_frame(data)
            else len(set(factors)) == len(factors)
        )
        factors = ",".join(factors) if are_columns else factors
    in_memory = [not (given is None or is_source(given)) for given in (data, factors)]
    folder = Path(out) if out is not None else _new_folder() if any(in_memory) else None
    saved: list[Path] = []
    try:
        if folder is not None and any(in_memory):
            _prepare(folder)
            if in_memory[0]:
                saved.append(data := write_samples(folder / "data", data))
            if in_memory[1]:
                saved.append(
                    factors := write_columns(
                        folder / "factors.csv", columns(factors, "the factors")
                    )
                )
        options = {
            "preset": preset,
            "config": config,
            "settings": pairs({**settings, "data": data, "factors": factors}),
            "out": folder,
            "report": bool(report),
            "metrics": names(metrics),
        }
        return _finished(_native.train(call, options, _checked(regulariser)))
    except BaseException:
        if folder is not None and any(in_memory) and not (folder / "config.toml").exists():
            for path in saved:
                path.unlink()
            with suppress(OSError):
                folder.rmdir()
        raise


def resume(
    run: Run | Source,
    *,
    steps: int | None = None,
    data: Source | None = None,
    report: bool = True,
    regulariser: Regulariser | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Run:
    """Goes on from a run's checkpoint, to a new total of `steps` if given.

    Name `data` only if it has moved. A run with a `regulariser` needs it again.
    """
    path, call = run.path if isinstance(run, Run) else run, Call(threads, quiet)
    return _finished(
        _native.resume(
            call, path, whole("steps", steps), source(data), bool(report), _checked(regulariser)
        )
    )


def settings_help() -> str:
    """The methods, regularisers, presets and settings, with their defaults."""
    return _native.settings_help()


def _finished(record: "_native.Record") -> Run:
    summary = json.loads(record["json"])
    run = Run(summary["run"])
    run.summary = summary
    return run


def _checked(regulariser: Regulariser | None) -> Regulariser | None:
    if regulariser is None:
        return None

    def term(mean: Array) -> tuple[float, Array]:
        value, gradient = regulariser(mean)
        return float(value), np.asarray(matrix(gradient, "the gradient"), np.float64)

    return term


def _new_folder() -> Path:
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := Path("runs", f"python-{number}")).mkdir(parents=True)
            break
    return folder


def _prepare(folder: Path) -> None:
    for name in ("config.toml", "data.npy", "data.csv", "factors.csv"):
        if (folder / name).exists():
            raise RunError(
                f"'{folder}' already holds {name}, which a new run would replace; "
                "choose another out=, or go on with unbraid.resume"
            )
    folder.mkdir(parents=True, exist_ok=True)
