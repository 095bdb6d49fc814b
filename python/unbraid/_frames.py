"""Hands tables to Rust with their types and indexes. All reading and joining is done there."""

import datetime
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from ._arrays import Array, is_a, is_frame, to_numpy
from .errors import DataError

# A name if it has one, and the cells in a form of `crates/python/src/frames.rs`.
Column = tuple[str | None, dict[str, Any]]
# A name for messages, the columns and the index.
Part = tuple[str, list[Column], list[Column]]


def is_table(value: object) -> bool:
    """Whether it has columns with types of their own, unlike an array."""
    return is_frame(value) or isinstance(value, Mapping)


def parts(table: Any, what: str, indexed: bool = True) -> list[Part]:
    """Converts a frame, series, array or mapping. Each value of a mapping keeps its own index.

    Unless it is `indexed`, every index is left out.
    """
    if isinstance(table, Mapping):
        return [
            (str(key), [_column(str(key), own, what)], index(own) if indexed else [])
            for key, own in table.items()
        ]
    if is_frame(table):
        is_polars = hasattr(table, "get_columns")
        series = table.get_columns() if is_polars else (each for _, each in table.items())
        is_named = list(table.columns) != list(range(len(table.columns)))
        found = [
            column
            for each in series
            for column in spread(str(each.name) if is_named else None, each, what)
        ]
    elif is_a(table, "pandas", "Series") or is_a(table, "polars", "Series"):
        found = [_column(table.name, table, what)]
    elif (array := _cells_of(table, what)).dtype.names:
        found = [_column(name, array[name], what) for name in array.dtype.names]
    elif array.ndim <= 2:
        found = [_column(None, cells, what) for cells in np.atleast_2d(array.T)]
    else:
        raise DataError(f"{what} must have a row for each sample, but the shape is {array.shape}")
    return [(what, found, index(table) if indexed else [])]


def index(table: Any) -> list[Column]:
    """A column for each level of a pandas index."""
    if not is_a(table, "pandas", "DataFrame", "Series"):
        return []
    levels = (table.index.get_level_values(at) for at in range(table.index.nlevels))
    return [_column(level.name, level.to_series(), "the index") for level in levels]


def are_aligned(*tables: Any) -> bool:
    """Whether all pandas objects among `tables` have the same index of whole numbers.

    Their rows then pair by position, and the index need not be converted.
    """
    groups = (table.values() if isinstance(table, Mapping) else [table] for table in tables)
    indexes = [
        own.index for group in groups for own in group if is_a(own, "pandas", "DataFrame", "Series")
    ]
    return all(own.dtype.kind in "iu" and own.equals(indexes[0]) for own in indexes)


def spread(name: str | None, series: Any, what: str) -> list[Column]:
    """Converts a series. If its cells are lists of numbers, each position becomes a column."""
    first = next(iter(series.head(1)), None)
    if isinstance(first, list | np.ndarray) or is_a(first, "polars", "Series"):
        with suppress(ValueError):
            rows = np.array(series.to_list())
            if rows.ndim == 2 and rows.dtype.kind in "iuf":
                return [_column(f"{name or ''}{at}", each, what) for at, each in enumerate(rows.T)]
    return [_column(name, series, what)]


def _column(name: object, given: Any, what: str) -> Column:
    name = name if isinstance(name, str) and name else None
    return name, _typed(given, f"the column {name!r} of {what}" if name else what)


def _cells_of(given: Any, what: str) -> Array:
    # Without dtype object, NumPy would turn a NaN among strings into the string "nan".
    return to_numpy(np.array(given, object) if isinstance(given, list | tuple) else given, what)


def _typed(given: Any, place: str) -> dict[str, Any]:
    kind = getattr(given, "dtype", None)
    if is_a(kind, "pandas", "IntervalDtype"):
        places, labels = given.factorize(sort=True)
        return _categories(list(labels), places, ordered=True)
    if is_a(kind, "pandas", "CategoricalDtype"):
        declared = getattr(given, "array", given)
        return _categories(list(declared.categories), declared.codes, declared.ordered)
    if is_a(kind, "polars", "Enum"):
        places = given.to_physical().cast(int).fill_null(-1).to_numpy()
        return _categories(given.dtype.categories.to_list(), places, ordered=True)
    if is_a(kind, "polars", "Categorical"):
        labels, places = np.unique(given.cast(str).fill_null("").to_numpy(), return_inverse=True)
        return _categories(labels.tolist(), places, ordered=False)
    if is_a(kind, "polars", "String"):
        return {"texts": given.fill_null("").to_list()}
    if is_a(kind, "pandas", "DatetimeTZDtype"):
        given = given.dt.tz_convert(None)
    elif is_a(given, "pandas", "Series") and getattr(kind, "kind", "") == "f":
        given = given.to_numpy(getattr(kind, "numpy_dtype", kind), na_value=np.nan)
    elif is_a(given, "polars", "Series") and given.dtype.is_integer():
        is_plain = not given.null_count() and "128" not in str(kind)
        given = given if is_plain else given.to_list()
    cells = _cells_of(given, place)
    if cells.ndim != 1 or cells.dtype.kind in "cmV":
        raise DataError(
            f"{place} must hold one number or text in each row, not {cells.dtype} of the "
            f"shape {cells.shape}"
        )
    return _plain(cells, np.zeros(len(cells), bool))


def _plain(cells: Array, missing: Array) -> dict[str, Any]:
    kind = cells.dtype.kind
    if kind == "f":
        return {"floats": np.ascontiguousarray(cells, np.float64), "bits": 8 * cells.itemsize}
    if kind in "bi":
        return {"signed": np.ascontiguousarray(cells, np.int64), "missing": missing}
    if kind == "u":
        return {"unsigned": np.ascontiguousarray(cells, np.uint64), "missing": missing}
    if kind == "M":
        unit, nanoseconds = ("ns", 1) if cells.dtype == "M8[ns]" else ("us", 1000)
        ticks = np.ascontiguousarray(cells, f"M8[{unit}]").view(np.int64)
        return {"ticks": ticks, "nanoseconds": nanoseconds, "missing": np.isnat(cells)}
    return _objects(cells.tolist())


def _objects(cells: list[Any]) -> dict[str, Any]:
    if set(map(type, cells)) == {str}:
        return {"texts": cells}
    missing = np.array([_is_missing(cell) for cell in cells], bool)
    known = [cell for cell, is_missing in zip(cells, missing, strict=True) if not is_missing]

    def filled(filler: float) -> list[Any]:
        return [
            filler if is_missing else cell for cell, is_missing in zip(cells, missing, strict=True)
        ]

    if all(isinstance(cell, int | np.integer | np.bool_) for cell in known):
        whole = [int(cell) for cell in filled(0)]
        low, high = min(whole, default=0), max(whole, default=0)
        if low >= -(2**63) and high < (2**63 if low < 0 else 2**64):
            return _plain(np.array(whole, np.int64 if high < 2**63 else np.uint64), missing)
    elif all(isinstance(cell, int | float | np.integer | np.floating | np.bool_) for cell in known):
        is_single = all(isinstance(cell, np.float32) for cell in known)
        return _plain(np.array(filled(np.nan), np.float32 if is_single else np.float64), missing)
    return {"texts": ["" if _is_missing(cell) else text(cell) for cell in cells]}


def _categories(labels: list[Any], places: Any, ordered: bool) -> dict[str, Any]:
    texts = [text(label) for label in labels]
    return {"labels": texts, "places": np.ascontiguousarray(places, np.int64), "ordered": ordered}


def text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating | Decimal):
        return cell != cell
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")
