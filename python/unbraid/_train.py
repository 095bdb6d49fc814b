"""Training."""

import itertools
import json
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import _native
from ._arrays import is_frame
from ._call import Call, Names, Source, names, pairs, source, whole
from ._custom import Regulariser, term
from ._dataset import Dataset
from ._files import SAVED, is_in_memory, sources
from ._run import Run
from .errors import FileError, RunError

_OWN_FILES = *SAVED, "data.parquet", "factors.parquet"


def train(
    data: Any = None,
    factors: Any = None,
    *,
    out: Source | None = None,
    preset: str | None = None,
    config: Source | None = None,
    report: bool = True,
    show_rows: bool = False,
    metrics: Names = None,
    custom: Regulariser | None = None,
    check_gradient: bool = True,
    device: str = "cpu",
    threads: int | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Trains a model in a new run folder, as `unbraid train` does.

    Ctrl-C saves a checkpoint, except while several initialisations are still being tried.

    Args:
        data: A `Dataset`, a name, a folder of pictures or a file; or an array, a sparse
            matrix, an AnnData or a frame, which is saved in the run's folder so that the run can
            be resumed and reported on. Of a frame or an AnnData, only the ids and the columns in
            use are saved.
        factors: Their factors, in the same forms, or the names of a table's own columns or of
            an AnnData's `obs`.
        out: The run folder; by default a new one under `runs`.
        preset: A named group of settings.
        config: A TOML file of settings.
        report: Whether to end with scores, traversals and `report.html`.
        show_rows: Whether the report shows single rows, and the ids or names of samples.
        metrics: Metrics to compute, without intervals, instead of writing the report.
        custom: Your own regulariser: a loss in PyTorch, decorated with `unbraid.torch.regulariser`,
            or a function from a batch's posterior means to a term and its gradient.
        check_gradient: Whether such a hand-written gradient is compared with finite differences
            at the start.
        device: `"cpu"` or `"gpu"`.
        **settings: Such as `method="beta-vae"`, `beta=4`, `steps=2000` or `reg=["gmg", "hfs"]`.
            `print(unbraid.settings_help())` lists them.
    """
    call = Call(threads, quiet, device, id=settings.get("id"))
    if isinstance(factors, list | tuple) and all(isinstance(name, str) for name in factors):
        are_columns = (
            set(factors) <= set(data.columns)
            if is_frame(data)
            else len(set(factors)) == len(factors)
        )
        factors = ",".join(factors) if are_columns else factors
    if isinstance(data, Dataset):
        data, own, reading = data._given
        factors, settings = own if factors is None else factors, reading | settings
    with _saved(data, factors, out, call) as (folder, given), deferred_interrupt(custom, call):
        options = {
            "preset": preset,
            "config": config,
            "settings": pairs(given | settings),
            "out": folder,
            "report": bool(report),
            "show_rows": bool(show_rows),
            "metrics": names(metrics),
            "or_resume": False,
        }
        return _finished(_native.train(call, options, term(custom, check_gradient)))


def resume(
    run: Run | Source,
    *,
    steps: int | None = None,
    data: Source | None = None,
    factors: Source | None = None,
    report: bool = True,
    show_rows: bool = False,
    custom: Regulariser | None = None,
    check_gradient: bool = True,
    encoding: str | None = None,
    device: str = "cpu",
    threads: int | None = None,
    quiet: bool = False,
) -> Run:
    """Resumes a run from its checkpoint, up to a new total of `steps` if given.

    Name `data` only if it has moved. `factors` is a file of labels, by which even a finished run is
    then scored. A run with a `custom` regulariser needs it again.
    """
    path = run.path if isinstance(run, Run) else run
    call = Call(threads, quiet, device, encoding=encoding)
    with deferred_interrupt(custom, call):
        page, files = (bool(report), bool(show_rows)), (source(data), source(factors))
        return _finished(
            _native.resume(
                call, path, whole("steps", steps), files, page, term(custom, check_gradient)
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


@contextmanager
def deferred_interrupt(regulariser: Regulariser | None, call: Call) -> Iterator[None]:
    """Defers the first Ctrl-C, which inside a custom regulariser would abort the step."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if (
        regulariser is None
        or not is_ours
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def defer(*_: object) -> None:
        call.monitor.is_interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if call.monitor.is_interrupted:
        raise KeyboardInterrupt


@contextmanager
def _saved(
    data: Any, factors: Any, out: Source | None, call: Call
) -> Iterator[tuple[Source | None, dict[str, Any]]]:
    """Yields the run's folder and sources. Saved data is removed again if no run starts."""
    if not (is_in_memory(data) or is_in_memory(factors)):
        yield out, {"data": data, "factors": factors}
        return
    folder = _claim(out)
    try:
        yield folder, sources(folder, data, factors, call)
    except BaseException:
        if not (folder / "config.toml").exists():
            for name in _OWN_FILES:
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
        raise


def _claim(out: Source | None) -> Path:
    """Creates the run's folder, and checks that it holds no file that would be replaced."""
    folder = Path("runs" if out is None else out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1) if out is None else ():
            with suppress(FileExistsError):
                (new := folder / f"python-{number}").mkdir()
                return new
    except OSError as cause:
        raise FileError(f"cannot make '{folder}': {cause}; choose another out=") from cause
    for name in ("config.toml", *_OWN_FILES):
        if (folder / name).exists():
            raise RunError(
                f"'{folder}' already holds {name}, which a new run would replace; "
                "choose another out=, or go on with unbraid.resume"
            )
    return folder
