"""`unbraid.score`."""

import os
from typing import Any

from . import _native
from ._arrays import Array, is_anndata, is_frame, matrix
from ._call import Call, Names, is_source, names
from ._dataset import Dataset
from ._files import is_in_memory, table_source
from ._frames import parts
from ._run import Run, load
from ._scores import Scores, reading, scoring
from .errors import DataError, SettingError

# The name under which a column of groups is passed along with the factors.
_GROUP = "(group)"


def score(
    codes: Any,
    factors: Any = None,
    *,
    metrics: Names = None,
    resamples: int | None = None,
    split: str = "shuffled",
    exact: bool = False,
    seed: int | None = None,
    discrete_latents: bool = False,
    directions: bool = True,
    discrete: Names = None,
    continuous: Names = None,
    group: Any = None,
    id: Names = None,
    unmatched: str = "refuse",
    encoding: str | None = None,
    obsm: str | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Scores:
    """Measures how well some codes separate their factors, as `unbraid score` does.

    Args:
        codes: A row for each sample: a NumPy, torch or JAX array, a pandas or Polars frame, an
            AnnData or a file. Or a `Run`, or any encoder: a function or a torch module.
        factors: An array, a frame, a mapping or a file; the names of columns of the codes' frame or
            of the AnnData's `obs`; or, for an encoder, a `Dataset`. If its factors form a full
            grid, metrics such as the FactorVAE score use true interventions.
        metrics: Keys, families, "default" or "all". `unbraid.metrics()` lists the keys.
        resamples: The number of resamples for each interval. 0 gives point values only.
        split: "ordered" trains the classifiers on the first two thirds of the rows.
        exact: Whether to use every row and latent, however long it takes.
        discrete_latents: Whether the codes are quantised. It affects only InfoMEC.
        directions: Whether to probe each factor's direction, which takes seconds on a large table.
        discrete: Factors to read as classes, whatever is inferred.
        continuous: Factors to read as measurements.
        group: A column or its name. Rows with one value stay on one side of every split.
        id: The columns to join on, "index", or "none" to pair rows by position.
        unmatched: "allow" uses the rows that both have, where two tables share only some ids.
        encoding: The encoding of text files, if it is not UTF-8.
        obsm: Which embedding of an AnnData holds the codes, or "X".
    """
    call = Call(threads, quiet, encoding=encoding, id=id)
    options = scoring(metrics, resamples, split, exact, seed, directions, discrete_latents)
    if is_source(codes) and _native.is_run(os.fspath(codes)):
        codes = load(codes)
    if isinstance(codes, Run) or callable(codes):
        if any(given is not None for given in (group, obsm)):
            raise SettingError("'group' and 'obsm' are for tables; leave them out")
        if isinstance(codes, Run):
            kinds: dict[str, Names] = {"discrete": discrete, "continuous": continuous}
            kinds["unmatched"] = None if unmatched == "refuse" else unmatched
            return codes._score(None, factors, options, call, kinds)
        if discrete is not None or continuous is not None:
            raise SettingError(
                "'discrete' and 'continuous' are for tables and runs; leave them out"
            )
        if not isinstance(factors, Dataset):
            raise SettingError(
                "an encoder is scored on a data set: score(encoder, unbraid.Dataset(NAME)), or "
                "unbraid.Dataset(samples, factors) with arrays or tensors"
            )
        return factors._score(codes, options, call)
    # The table that names the rows, and may hold the factors.
    own = codes
    if is_anndata(codes):
        own, codes = codes.obs, _embedding(codes, obsm, call)
        factors = own if factors is None else factors
    elif obsm is not None:
        raise SettingError("'obsm' is for an AnnData; leave it out")
    if factors is None and metrics is None and not is_source(codes):
        raise SettingError(
            "the factors are needed; to score codes alone, give metrics='unsupervised'"
        )
    is_own = factors is own and is_frame(own)
    if is_frame(own) and _are_names(factors, own):
        factors, is_own = _choose(own, names(factors)), True
    labels = _labels(factors, group, call)
    group = _GROUP if is_in_memory(group) else group
    how = reading(discrete, continuous, group, unmatched, "none" if is_own else call.id)
    rows: Array | str | None
    if is_source(codes) or (is_frame(codes) and codes is own):
        rows, ids = table_source("codes", codes, call), None
    else:
        rows, ids = (
            matrix(codes, "the codes"),
            None if own is codes else table_source("obs", own, call),
        )
    return Scores(_native.score(call, rows, labels, ids, how, options))


def _labels(factors: Any, group: Any, call: Call) -> str | None:
    """The source of the factors, with a column of groups among them if one is given."""
    if not is_in_memory(group):
        return table_source("factors", factors, call)
    if is_source(factors):
        raise SettingError("the factors are a file, so 'group' must be the name of a column")
    (name, columns, index), *others = parts(group, "the groups")
    if others or len(columns) != 1:
        raise DataError("the groups must be one column, with a value in every row")
    table = [] if factors is None else parts(factors, "the factors")
    return call.add("factors", [*table, (name, [(_GROUP, columns[0][1])], index)])


def _are_names(factors: Any, frame: Any) -> bool:
    if isinstance(factors, str):
        return factors in list(frame.columns) or not os.path.exists(factors.split(":")[0])
    is_list = isinstance(factors, list | tuple) and len(factors) != len(frame)
    return is_list and all(isinstance(name, str) for name in factors)


def _choose(frame: Any, wanted: list[str]) -> Any:
    known = list(frame.columns)
    for name in wanted:
        if name not in known:
            raise DataError(f"there is no column {name!r}; there are {known[:20]}")
    return frame[wanted]


def _embedding(data: Any, obsm: str | None, call: Call) -> Any:
    keys = list(data.obsm)
    if obsm is None and len(keys) <= 1:
        obsm = keys[0] if keys else "X"
        call.monitor.note(f"the codes are {obsm!r}")
    if obsm not in [*keys, "X"]:
        raise SettingError(f"say which of {[*keys, 'X']} holds the codes, with obsm=")
    return data.obsm[obsm] if obsm in keys else data.X
