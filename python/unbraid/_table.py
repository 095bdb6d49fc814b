"""Codes in memory beside their factors."""

from typing import Any

import numpy as np

from ._arrays import columns, is_a, is_frame, matrix
from ._call import Call, names, warn
from .errors import DataError, SettingError


def table(codes: Any, factors: Any, group: Any, obsm: str | None, call: Call) -> dict[str, Any]:
    own = None
    if is_a(codes, "anndata", "AnnData"):
        own, codes = codes.obs, _embedding(codes, obsm, call)
        factors = own if factors is None else factors
    elif obsm is not None:
        raise SettingError("'obsm' is for an AnnData; leave it out")
    elif is_frame(codes):
        own = codes
    if own is not None and _are_names(factors, len(own)):
        factors = _choose(own, names(factors))
    elif isinstance(factors, str):
        raise SettingError(
            f"the codes have no columns to take {factors!r} from; give the factors as an "
            "array or a frame"
        )
    elif factors is not None:
        factors = _align(codes, factors, call)

    taken = _repeated(codes, factors)
    if isinstance(group, str):
        taken.append(group)
        has_it = is_frame(factors) and group in factors.columns
        holder = factors if has_it or own is None else own
        if has_it:
            factors = factors[[name for name in factors.columns if name != group]]
        group = _choose(holder, [group])
    elif group is not None:
        group = _align(codes, group, call)
    latents = None
    if is_frame(codes):
        kept = [c for c in codes.columns if not isinstance(c, str) or c not in taken]
        if 0 < len(kept) < len(codes.columns):
            left = [c for c in codes.columns if c not in kept]
            call.monitor.note(f"not used as latents: {', '.join(left)}")
            codes = codes[kept]
        if all(isinstance(name, str) for name in codes.columns):
            latents = list(codes.columns)
    return {
        "codes": matrix(codes, "the codes"),
        "names": latents,
        "factors": [] if factors is None else columns(factors, "the factors"),
        "groups": None if group is None else _numbered(group),
    }


def _repeated(codes: Any, factors: Any) -> list[str]:
    """The columns of the codes that are factors. A shared name alone proves nothing."""
    if not (is_frame(codes) and is_frame(factors)):
        return []

    def cells(frame: Any, name: str) -> list[str]:
        return [str(cell) for column in columns(frame[name], "the factors") for cell in column[1]]

    shared = [name for name in codes.columns if isinstance(name, str) and name in factors.columns]
    return [name for name in shared if cells(codes, name) == cells(factors, name)]


def _are_names(factors: Any, rows: int) -> bool:
    is_list = isinstance(factors, list | tuple) and len(factors) != rows
    return isinstance(factors, str) or (is_list and all(isinstance(x, str) for x in factors))


def _choose(frame: Any, wanted: list[str]) -> Any:
    known = list(frame.columns) if is_frame(frame) else []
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


def _align(codes: Any, other: Any, call: Call) -> Any:
    """Two pandas tables of the same rows are joined on their index."""
    if not all(is_a(x, "pandas", "DataFrame", "Series") for x in (codes, other)):
        return other
    ours, theirs = codes.index, other.index
    if ours.equals(theirs):
        return other
    is_counter = [
        index.equals(type(index)(range(len(index)))) if index.dtype.kind == "i" else False
        for index in (ours, theirs)
    ]
    if theirs.is_unique and ours.isin(theirs).all():
        if is_counter[0] and len(ours) == len(theirs):
            raise DataError(
                "the codes are numbered from 0, and the other table has those numbers in "
                "another order, so the rows can be paired in "
                "two ways; give it as .sort_index() to join them, or as "
                ".reset_index(drop=True) to pair them by position"
            )
        call.monitor.note("the rows are joined on their index")
        return other.loc[ours]
    if not any(is_counter):
        warn("the two tables' indexes differ, so their rows are paired by position")
    return other


def _numbered(group: Any) -> list[int]:
    found = columns(group, "the groups")
    cells = np.asarray(found[0][1]) if len(found) == 1 else None
    if cells is None or (cells == "" if cells.dtype.kind == "U" else np.isnan(cells)).any():
        raise DataError("the groups must be one column, with a value in every row")
    numbers: list[int] = np.unique(cells, return_inverse=True)[1].tolist()
    return numbers
