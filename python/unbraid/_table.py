"""Codes in memory beside their factors."""

import os
from typing import Any

from ._arrays import Column, columns, is_a, is_frame, matrix
from ._call import Call, is_source, names
from ._pairing import ids, paired, without
from .errors import DataError, SettingError


def table(codes: Any, factors: Any, group: Any, obsm: str | None, call: Call) -> dict[str, Any]:
    # What names the rows, and may hold the factors.
    own = codes
    if is_a(codes, "anndata", "AnnData"):
        own, codes = codes.obs, _embedding(codes, obsm, call)
        factors = own if factors is None else factors
    elif obsm is not None:
        raise SettingError("'obsm' is for an AnnData; leave it out")
    if (
        is_source(factors)
        and os.path.isfile(factors)
        and factors not in getattr(own, "columns", ())
    ):
        raise SettingError(
            f"'{factors}' is a file, but the codes are in memory; read it first, as with "
            "pandas.read_csv, or give both as files"
        )
    if is_frame(own) and _are_names(factors, len(own)):
        found = columns(_choose(own, names(factors)), "the factors")
    elif isinstance(factors, str):
        raise SettingError(
            f"the codes have no columns to take {factors!r} from; give the factors as an "
            "array or a frame"
        )
    else:
        found = [] if factors is None else paired(own, factors, "the factors", call)

    groups: list[Column] = []
    if isinstance(group, str):
        groups = [column for column in found if column[0] == group]
        found = [column for column in found if column[0] != group]
        groups = groups or columns(_choose(own, [group]), "the groups")
    elif group is not None:
        groups = paired(own, group, "the groups", call)
    latents = None
    if is_frame(codes):
        codes = without(codes, found + groups, ids(codes.columns), call)
        if all(isinstance(name, str) for name in codes.columns):
            latents = list(codes.columns)
    codes = matrix(codes, "the codes")
    if found and len(found[0][1]) != len(codes):
        hint = "; rows must be samples, so check that neither is transposed"
        raise DataError(
            f"the codes have {len(codes)} rows and the factors {len(found[0][1])}{hint}"
        )
    return {
        "codes": codes,
        "names": latents,
        "factors": found,
        "groups": None if group is None else _numbered(groups),
    }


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


def _numbered(found: list[Column]) -> list[int]:
    cells = [cell for _, column, _ in found for cell in column]
    if len(found) != 1 or any(cell == "" or cell != cell for cell in cells):
        raise DataError("the groups must be one column, with a value in every row")
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(cell, len(numbers)) for cell in cells]
