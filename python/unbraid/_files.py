"""Turns data in memory into sources, so that the command's own readers prepare it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ._arrays import to_numpy
from ._call import Call, is_source
from ._frames import is_table, parts
from .errors import DataError, Error


def is_in_memory(given: object) -> bool:
    return not (given is None or is_source(given))


def table_source(name: str, given: Any, call: Call) -> str | None:
    """The source of a table, whether it is a file or in memory."""
    if is_in_memory(given):
        return call.add(name, parts(given, f"the {name}"))
    return None if given is None else os.fspath(given)


def sources(folder: Path, data: Any, factors: Any, call: Call) -> dict[str, Any]:
    """The settings that name some data and its factors. An array is saved in `folder`."""
    if is_in_memory(data) and not is_table(data):
        array = to_numpy(data, "the data")
        if array.dtype.kind not in "biuf":
            raise DataError(
                f"the data must be real numbers or a frame, not an array of {array.dtype}"
            )
        data = folder / "data.npy"
        with data.open("xb") as file:
            np.save(file, array)
    given = {"data": data, "factors": factors}
    return {name: table_source(name, each, call) for name, each in given.items()}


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
