"""Gives edited samples the form in which the originals came."""

import datetime
import sys
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, is_a, to_numpy
from ._frames import spread, text
from .errors import SettingError


class EditedColumn(NamedTuple):
    """One of a model's columns, as `crates/python/src/runs.rs` returns it."""

    position: int
    values: Any
    changed: Array
    missing: Array

    def array(self) -> Array:
        """Every cell. A missing one is NaN, NaT or the empty label."""
        values = np.array(self.values)
        if values.dtype.kind == "M":
            values[self.missing] = np.datetime64("NaT")
        return values


def amounts(moves: Mapping[str, float]) -> list[tuple[str, float]]:
    if not isinstance(moves, Mapping) or not all(isinstance(x, Real) for x in moves.values()):
        raise SettingError(f"moves must be like {{'z3': 1.5, 'age': -10}}, not {moves!r:.60}")
    return [(str(name), float(amount)) for name, amount in moves.items()]


def like_numbers(edited: Any, original: Any) -> Any:
    """An array or a sparse matrix in the original's type, unless that would round to integers."""
    if original.dtype.kind == "f":
        return edited.astype(original.dtype, copy=False)
    values = edited.data if hasattr(edited, "nnz") else edited
    with np.errstate(invalid="ignore"):
        fits = np.array_equal(values.astype(original.dtype), values)
    return edited.astype(original.dtype) if fits else edited


def like_images(edited: Array, given: Any) -> Array:
    """Images (N, H, W, C) from 0 to 1 as bytes if the originals are, and without C if they are."""
    original = to_numpy(given, "the data")
    if (*original.shape, 1) == edited.shape:
        edited = edited[..., 0]
    if original.dtype == np.uint8 and original.max() > 1:
        return np.asarray(np.rint(255 * edited), np.uint8)
    if original.dtype.kind == "f" and original.shape == edited.shape:
        # A model reads pixels in 8 bits, which must not count as a change.
        return np.where(abs(edited - original) <= 0.501 / 255, original, edited)
    return edited


def like_frame(columns: list[EditedColumn], frame: Any) -> Any:
    """A copy of a pandas or Polars frame with the changed cells replaced."""
    is_polars = is_a(frame, "polars", "DataFrame")
    result, first = frame.clone() if is_polars else frame.copy(), 0
    changed = {column.position: column for column in columns if column.changed.any()}
    for at in range(frame.shape[1]):
        series = frame.to_series(at) if is_polars else frame.iloc[:, at]
        # A column of lists was read as several.
        width = len(spread(None, series.head(1), "the data"))
        own = {k - first: changed[k] for k in range(first, first + width) if k in changed}
        first += width
        if own and is_polars:
            result.replace_column(at, _in_polars(series, own, width))
        elif own:
            result.isetitem(at, _in_pandas(series, own, width))
    return result


def _lists(series: Any, columns: dict[int, EditedColumn]) -> Array:
    rows = np.array(series.to_list())
    edited = rows.astype(np.float64)
    for at, column in columns.items():
        edited[column.changed, at] = column.values[column.changed]
    return np.asarray(like_numbers(edited, rows))


def _in_pandas(series: Any, columns: dict[int, EditedColumn], width: int) -> Any:
    if width > 1:
        return sys.modules["pandas"].Series(list(_lists(series, columns)), series.index)
    rows, cells = _changes(series, columns[0])
    kind = getattr(series.dtype, "kind", "O")
    if is_a(series.dtype, "pandas", "CategoricalDtype"):
        series = series.cat.add_categories(sorted(set(cells) - set(series.cat.categories)))
    elif kind in "iub" and any(isinstance(cell, float) for cell in cells):
        series = series.astype(np.float64)
    series = series.copy()
    series.iloc[rows] = sys.modules["pandas"].array(cells, series.dtype)
    return series


def _in_polars(series: Any, columns: dict[int, EditedColumn], width: int) -> Any:
    polars = sys.modules["polars"]
    if width > 1:
        return polars.Series(series.name, _lists(series, columns)).cast(series.dtype)
    rows, cells = _changes(series, columns[0])
    kind = series.dtype
    if kind == polars.Enum:
        new = sorted(set(cells) - set(kind.categories))
        kind = polars.Enum([*kind.categories, *new])
    elif (kind.is_integer() or kind == polars.Boolean) and any(isinstance(x, float) for x in cells):
        kind = polars.Float64
    # Not every type can be written in place, so each row is picked from the old or the new cells.
    picks = np.arange(len(series))
    picks[rows] = len(series) + np.arange(len(rows))
    added = polars.Series(series.name, cells).cast(kind)
    return polars.concat([series.cast(kind), added]).gather(picks)


def _changes(series: Any, column: EditedColumn) -> tuple[Array, Any]:
    """The rows that have changed, and their new cells in the type of the old ones."""
    rows = np.flatnonzero(column.changed)
    new = np.asarray(column.values)[rows]
    if new.dtype.kind == "f" and str(series.dtype).lower().startswith("float"):
        return rows, new
    old = series.to_list()
    spelt = {text(cell).casefold(): cell for cell in old} if new.dtype.kind == "U" else {}
    spelt |= {cell: cell for cell in spelt.values() if isinstance(cell, str)}
    cells = zip(rows, new.tolist(), strict=True)
    return rows, [_like(cell, old[row], spelt) for row, cell in cells]


def _like(cell: Any, old: Any, spelt: dict[str, Any]) -> Any:
    """A new number, date or label in the type of the `old` cell. `spelt` has the known labels."""
    if isinstance(cell, str):
        if cell in spelt or cell.casefold() in spelt:
            return spelt[cell if cell in spelt else cell.casefold()]
        if not isinstance(old, Real):
            return cell
        cell = float(cell)
    if isinstance(cell, datetime.datetime):
        if isinstance(old, datetime.datetime):
            zone = old.tzinfo
            return cell.replace(tzinfo=datetime.timezone.utc).astimezone(zone) if zone else cell
        if isinstance(old, int):
            return int(cell.strftime("%Y%m%d"))
        cell = cell.date() if cell.time() == datetime.time() or not isinstance(old, str) else cell
    if isinstance(old, str):
        return text(cell)
    if isinstance(old, Decimal):
        return Decimal(cell).quantize(old)
    return type(old)(cell) if isinstance(old, int) and cell.is_integer() else cell
