"""From the arrays and frames of other libraries to NumPy, without importing any of them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DataError

Array = NDArray[Any]
# A name if it has one, the cells, and whether they are declared to be classes.
Column = tuple[str | None, Array | list[str], bool]


def is_a(value: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return any(isinstance(value, getattr(library, name, ())) for name in classes)


def is_frame(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")


def to_numpy(value: Any, what: str) -> Array:
    """Shares its memory where it can."""
    if is_a(value, "unbraid", "Dataset"):
        raise DataError(f"{what} cannot be a Dataset here; give its name or its file")
    if is_a(value, "polars", "DataFrame") and any(kind.is_temporal() for kind in value.dtypes):
        raise DataError(f"{what} must be real numbers, not dates or times")
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu()
        value = value.to_dense() if value.is_sparse else value
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    elif hasattr(value, "toarray"):
        value = value.toarray()
    elif is_a(value, "pandas", "DataFrame", "Series") and not _is_plain(value):
        value = value.to_numpy(dtype=object, na_value=np.nan)
    elif isinstance(value, np.ma.MaskedArray):
        value = np.where(np.ma.getmaskarray(value), np.nan, value.data.astype(object))
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise DataError(f"{what} cannot be read as an array: {cause}") from cause
    if array.ndim == 0:
        raise DataError(f"{what} must be an array with a row for each sample, not {value!r:.60}")
    # NumPy has no bfloat16 of its own, and JAX's shows as raw bytes.
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _is_plain(table: Any) -> bool:
    dtypes = table.dtypes if table.ndim == 2 else [table.dtype]
    return all(isinstance(dtype, np.dtype) for dtype in dtypes)


def numbers(value: Any, what: str) -> Array:
    """C-contiguous `float32` or `float64`. An array that is so already is not copied."""
    array = to_numpy(value, what)
    if array.dtype.kind not in "biufO":
        raise DataError(f"{what} must be real numbers, not {array.dtype}")
    is_single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    try:
        return np.require(array, np.float32 if is_single else np.float64, ["C", "A"])
    except (TypeError, ValueError) as cause:
        labelled = columns(value, what) if is_frame(value) else []
        texts = [name for name, cells, _ in labelled if isinstance(cells, list)]
        advice = f"; leave out the columns {texts}" if texts else ""
        raise DataError(f"{what} must be real numbers: {cause}{advice}") from cause


def matrix(value: Any, what: str, flatten: bool = False) -> Array:
    """`numbers` with a row for each sample. A vector is one column."""
    array = numbers(value, what)
    if (array.ndim > 2 and not flatten) or array.size == 0:
        raise DataError(
            f"{what} must have a row for each sample and a column for each dimension, "
            f"but the shape is {array.shape}"
        )
    return array.reshape(len(array), -1)


def columns(table: Any, what: str) -> list[Column]:
    """Of a frame, a series, a mapping from names to columns, or an array."""
    if is_frame(table):
        series = (
            table.get_columns() if hasattr(table, "get_columns") else (s for _, s in table.items())
        )
        found = [_column(each.name, each, what) for each in series]
    elif is_a(table, "pandas", "Series") or is_a(table, "polars", "Series"):
        found = [_column(table.name, table, what)]
    elif hasattr(table, "items"):
        found = [_column(name, cells, what) for name, cells in table.items()]
    elif (array := to_numpy(table, what)).dtype.names:
        found = [_column(name, array[name], what) for name in array.dtype.names]
    elif array.ndim <= 2:
        found = [_column(None, cells, what) for cells in np.atleast_2d(array.T)]
    else:
        raise DataError(f"{what} must have a row for each sample, but the shape is {array.shape}")
    lengths = sorted({len(cells) for _, cells, _ in found})
    if len(lengths) > 1:
        raise DataError(f"the columns of {what} differ in length: {lengths}")
    return found


def _column(name: object, given: Any, what: str) -> Column:
    name = name if isinstance(name, str) and name else None
    dtype = str(getattr(given, "dtype", "")).lower()
    is_categorical = dtype.startswith(("categor", "enum"))
    # NumPy would turn a list of texts and NaN into texts alone.
    cells = to_numpy(np.array(given, object) if isinstance(given, list) else given, what)
    place = f"the column {name!r} of {what}" if name else what
    if cells.ndim != 1 or cells.dtype.kind in "cmMV":
        raise DataError(
            f"{place} must hold one number or text in each row, not {cells.dtype} of the "
            f"shape {cells.shape}"
        )
    if cells.dtype.kind in "iu" and cells.size and np.abs(cells).max() > 2**53:
        # As numbers, long ids would be rounded into each other.
        return name, [f"#{cell}" for cell in cells.tolist()], is_categorical
    if cells.dtype.kind in "biuf":
        return name, np.ascontiguousarray(cells, np.float64), is_categorical
    known = [None if _is_gap(cell) else cell for cell in cells.tolist()]
    if all(isinstance(cell, int | float | np.number | np.bool_ | None) for cell in known):
        return name, np.array(known, np.float64), is_categorical
    texts = [cell.decode() if isinstance(cell, bytes) else cell for cell in known]
    return name, ["" if cell is None else str(cell) for cell in texts], is_categorical


def _is_gap(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell
