"""Turns data in memory into sources, so that the command's own readers prepare it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ._arrays import is_anndata, is_sparse, to_numpy
from ._call import Call, is_source, names
from ._frames import is_table, parts
from .errors import DataError, Error

# The files in which `sources` may save the data.
SAVED = "data.npy", "data.npz", "data.h5ad"
# A larger array goes through a file, so that memory does not have to hold copies of it.
MOST_COPIED_BYTES = 1 << 27


def is_in_memory(given: object) -> bool:
    return not (given is None or is_source(given))


def table_source(name: str, given: Any, call: Call) -> str | None:
    """The source of a table, whether it is a file or in memory."""
    if is_in_memory(given):
        return call.add(name, parts(given, f"the {name}"))
    return None if given is None else os.fspath(given)


def sources(folder: Path, data: Any, factors: Any, call: Call) -> dict[str, Any]:
    """The settings that name some data and its factors. An array is saved in `folder`."""
    if is_anndata(data):
        data, factors = _save_anndata(folder / "data.h5ad", data, factors)
    elif is_sparse(data):
        data = _save_sparse(folder / "data.npz", data)
    elif is_in_memory(data) and not is_table(data):
        array = _real(to_numpy(data, "the data"))
        data = folder / "data.npy"
        with data.open("xb") as file:
            np.save(file, array)
    given = {"data": data, "factors": factors}
    return {name: table_source(name, each, call) for name, each in given.items()}


def source_without_file(data: Any, call: Call) -> str | None:
    """The source of some data, or `None` if it has to be saved by `sources`."""
    if not isinstance(data, np.ndarray):
        is_saved = is_in_memory(data) and not is_table(data)
        return None if is_saved else table_source("data", data, call)
    return call.add_array("data", _real(data)) if data.nbytes <= MOST_COPIED_BYTES else None


def _real(array: Any) -> Any:
    if array.dtype.kind not in "biuf":
        raise DataError(f"the data must be real numbers or a frame, not an array of {array.dtype}")
    return array


def _compressed(matrix: Any) -> Any:
    """A sparse matrix as CSR or CSC, with one value for each cell. The original is not changed."""
    if _real(matrix).ndim != 2:
        raise DataError(
            f"the data must have a row for each sample, but the shape is {matrix.shape}"
        )
    if matrix.format not in ("csr", "csc") or not matrix.has_canonical_format:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    return matrix


def _save_sparse(path: Path, matrix: Any) -> Path:
    matrix = _compressed(matrix)
    with path.open("xb") as file:
        sys.modules["scipy.sparse"].save_npz(file, matrix, compressed=False)
    return path


def _save_anndata(path: Path, data: Any, factors: Any) -> tuple[str, Any]:
    """Saves `X`, its row and column names, and the factors in `obs`. Returns the two sources."""
    data = data.to_memory() if data.isbacked else data
    if data.X is None:
        raise DataError("the AnnData has no X; give one of its layers, or an array of its obsm")
    columns = list(data.obs.columns) if factors is None else []
    if isinstance(factors, str) and set(names(factors)) <= set(data.obs.columns):
        columns, factors = names(factors), None
    matrix = _compressed(data.X) if is_sparse(data.X) else _real(np.asarray(data.X))
    obs, var = data.obs[columns].copy(), data.var[[]].copy()
    # Some versions of AnnData refuse to write the string type of pandas.
    obs.index, var.index = obs.index.astype(object), var.index.astype(object)
    obs = obs.astype(dict.fromkeys(obs.select_dtypes("string").columns, object))
    sys.modules["anndata"].AnnData(matrix, obs=obs, var=var).write_h5ad(path)
    return os.fspath(path), factors


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, whose path is removed from any error message."""
    with TemporaryDirectory(prefix="unbraid-") as name:
        folder = Path(name)
        try:
            yield folder
        except Error as error:
            error.args = (str(error).replace(str(folder / "x")[:-1], ""),)
            raise
