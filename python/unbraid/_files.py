"""Data in memory as files, so that the readers of the command prepare it."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ._arrays import Column, columns, is_frame, to_numpy
from ._call import warn
from .errors import DataError, Error

# The commoner texts that the reader takes for a missing value.
_GAPS = {"?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "#N/A"}


def write_columns(path: Path, table: Sequence[Column]) -> Path:
    def text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")

    for name, cells, _ in table:
        for spelling in sorted(_GAPS.intersection(cells) if isinstance(cells, list) else ()):
            warn(
                f"{spelling!r} in the column {name!r} is read as a gap; if it is a class, rename it"
            )
    with path.open("x", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(name or f"factor_{at}" for at, (name, _, _) in enumerate(table))
        writer.writerows(zip(*(map(text, cells) for _, cells, _ in table), strict=True))
    return path


def write_samples(stem: Path, data: Any) -> Path:
    """A frame with named columns as CSV, and any other array as it is."""
    if isinstance(data, dict) or (is_frame(data) and all(isinstance(c, str) for c in data.columns)):
        return write_columns(stem.with_suffix(".csv"), columns(data, "the data"))
    array = to_numpy(data, "the data")
    if array.dtype.kind not in "biuf":
        raise DataError(f"the data must be real numbers or a frame, not an array of {array.dtype}")
    with stem.with_suffix(".npy").open("xb") as file:
        np.save(file, array)
    return stem.with_suffix(".npy")


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, which no message names."""
    with TemporaryDirectory(prefix="unbraid-") as name:
        folder = Path(name)
        try:
            yield folder
        except Error as error:
            error.args = (str(error).replace(str(folder / "x")[:-1], ""),)
            raise
