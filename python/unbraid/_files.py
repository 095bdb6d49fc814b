"""Data in memory as files, so that the readers of the command prepare it."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ._arrays import Column, columns, is_frame, to_numpy
from ._call import Call, is_source, warn
from ._pairing import paired, without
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


def is_in_memory(given: object) -> bool:
    return not (given is None or is_source(given))


def save(folder: Path, data: Any, factors: Any, call: Call) -> dict[str, Any]:
    """The settings that name some data and its factors, once what is in memory is in `folder`."""
    sources = {"data": data, "factors": factors}
    if is_in_memory(factors):
        found = paired(data, factors, "the factors", call)
        sources["factors"] = write_columns(folder / "factors.csv", found)
        data = without(data, found, [], call) if is_frame(data) else data
    if is_frame(data):
        labelled = [
            name
            for name, cells, kind in columns(data, "the data")
            if kind and name and not isinstance(cells, list)
        ]
        sources["categorical"] = labelled or None
    if is_in_memory(data):
        sources["data"] = write_samples(folder / "data", data)
    return sources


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
