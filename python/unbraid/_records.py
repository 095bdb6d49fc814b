"""Frames as the input of a fair fit: when they are records, and how changes get back into them."""

import datetime
import numbers
from typing import Any

import numpy as np

from ._arrays import Array, is_a, is_frame
from ._frames import parts


def holds_records(X: Any, attributes: list[str]) -> bool:
    """Whether `X` is a frame of records. One of embeddings has only numbers, mostly in columns that
    are numbered like `z0`, and none of the `attributes`."""
    if not is_frame(X):
        return False
    hidden = {name.lower() for name in attributes}
    columns = parts(X, "X")[0][1]
    for name, cells in columns:
        is_whole = ("signed" in cells or "unsigned" in cells) and not cells["missing"].any()
        is_float = "floats" in cells and not np.isnan(cells["floats"]).any()
        if not (is_whole or is_float) or (name or "").lower() in hidden:
            return True
    return 2 * sum(not name or name[-1].isdigit() for name, _ in columns) <= len(columns)


def with_changes(X: Any, changes: list[dict[str, Any]]) -> Any:
    """A copy of the frame `X`, with each row's new values in the types of their columns."""
    is_polars = not is_a(X, "pandas", "DataFrame")
    changed = X.clone() if is_polars else X.copy()
    for at, name in enumerate(X.columns):
        new = {row: own[str(name)] for row, own in enumerate(changes) if str(name) in own}
        if not new:
            continue
        cells = X[name].to_list()
        for row, value in new.items():
            cells[row] = _like(cells[row], value)
        if is_polars:
            column, kind = type(X[name])(name, cells, strict=False), X[name].dtype
            is_wider = kind.is_integer() and column.dtype.is_float()
            changed = changed.with_columns(column if is_wider else column.cast(kind))
        else:
            changed.isetitem(at, _pandas_column(X[name], cells))
    return changed


def _like(old: Any, value: str | float) -> Any:
    """A new number or text, in the type of the cell that it replaces."""
    if isinstance(old, datetime.date):
        instant = datetime.datetime.fromisoformat(str(value).removesuffix("Z"))
        if not isinstance(old, datetime.datetime):
            return instant.date()
        return instant.replace(tzinfo=datetime.timezone.utc) if old.tzinfo else instant
    if isinstance(old, bool):
        return str(value).lower() in ("true", "1", "1.0")
    if isinstance(old, numbers.Number):
        is_whole = isinstance(old, numbers.Integral) and float(value).is_integer()
        return int(float(value)) if is_whole else float(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else value


def _pandas_column(column: Any, cells: list[Any]) -> Any:
    import pandas

    new = pandas.Series(cells, index=column.index, dtype=object)
    if isinstance(column.dtype, pandas.CategoricalDtype):
        added = sorted(set(new.dropna()) - set(column.cat.categories))
        return new.astype(column.cat.add_categories(added).dtype)
    if column.dtype.kind in "iu" and any(isinstance(cell, float) for cell in cells):
        return new.astype("Float64")
    return new.astype(column.dtype)


def collapsed(values: Array, columns: list[str], labels: list[tuple[str, list[str]]]) -> Any:
    """A pandas frame of `values`, whose one-hot blocks at the end become their likeliest labels."""
    import pandas

    start = len(columns) - sum(len(own) for _, own in labels)
    frame = pandas.DataFrame(values[:, :start], columns=columns[:start])
    for name, own in labels:
        block = values[:, start : start + len(own)]
        # A missing label's block is all zeros.
        frame[name] = np.where(
            block.sum(axis=1) < 0.5, np.array(None), np.take(own, block.argmax(axis=1))
        )
        start += len(own)
    return frame
