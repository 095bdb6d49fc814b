"""`unbraid.score`."""

import os
from typing import Any

from . import _native
from ._call import Call, Names, is_source, source
from ._dataset import Dataset
from ._run import Run, load
from ._scores import Scores, reading, scoring
from ._table import table
from .errors import SettingError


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
    discrete: Names = None,
    continuous: Names = None,
    group: Any = None,
    unmatched: str = "refuse",
    obsm: str | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Scores:
    """Measures how well some codes separate their factors, as `unbraid score` does.

    Args:
        codes: A row for each sample: a NumPy, torch or JAX array, a pandas or Polars frame, an
            AnnData or a file. Or a `Run`, or any encoder: a function or a torch module.
        factors: An array, a frame, a mapping or a file; the names of columns of the codes' frame or
            of the AnnData's `obs`; or, for an encoder, a `Dataset`. On a full grid of factors, the
            metrics that intervene then do so.
        metrics: Keys, families, "default" or "all". `unbraid.metrics()` lists the keys.
        resamples: Resamples behind each interval. 0 gives point values only.
        split: "ordered" trains the classifiers on the first two thirds of the rows.
        exact: Whether to use every row and latent, however long it takes.
        discrete_latents: Whether the codes are quantised. Only InfoMEC cares.
        discrete: Factors to read as classes, whatever is inferred.
        continuous: Factors to read as measurements.
        group: A column or its name. Rows with one value stay on one side of every split.
        unmatched: "allow" uses the rows that both have, where two files share only some ids.
        obsm: Which embedding of an AnnData holds the codes, or "X".
    """
    call = Call(threads, quiet)
    options = scoring(metrics, resamples, split, exact, seed, discrete_latents)
    if is_source(codes) and os.path.isdir(codes):
        codes = load(codes)
    if unmatched != "refuse" and not is_source(factors):
        raise SettingError("'unmatched' is for factors in a file; join frames before scoring them")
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
    if is_source(codes):
        if not all(given is None or is_source(given) for given in (factors, group)):
            raise SettingError(
                "the codes are a file, so the factors must be one too, and 'group' a column's name"
            )
        how = reading(discrete, continuous, group, unmatched)
        found = Scores(_native.score_files(call, os.fspath(codes), source(factors), how, options))
    else:
        given = table(codes, factors, group, obsm, call)
        if not given["factors"] and metrics is None:
            raise SettingError(
                "the factors are needed; to score codes alone, give metrics='unsupervised'"
            )
        found = Scores(_native.score_arrays(call, given, reading(discrete, continuous), options))
    return found
