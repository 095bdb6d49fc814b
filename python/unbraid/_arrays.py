"""From the arrays and frames of other libraries to NumPy, without importing any of them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DataError

Array = NDArray[Any]


def is_a(value: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return any(isinstance(value, getattr(library, name, ())) for name in classes)


def is_frame(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "spmatrix", "sparray")


def is_anndata(value: object) -> bool:
    return is_a(value, "anndata", "AnnData")


def to_numpy(value: Any, what: str) -> Array:
    """Converts to a NumPy array, without copying where possible. `what` names it in errors."""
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
        raise DataError(f"{what} must be real numbers: {cause}") from cause


def matrix(value: Any, what: str, flatten: bool = False) -> Array:
    """`numbers` with a row for each sample. A vector is one column."""
    array = numbers(value, what)
    if (array.ndim > 2 and not flatten) or array.size == 0:
        raise DataError(
            f"{what} must have a row for each sample and a column for each dimension, "
            f"but the shape is {array.shape}"
        )
    return array.reshape(len(array), -1)
