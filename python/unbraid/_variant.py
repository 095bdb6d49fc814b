"""Calls the Python function of a sweep's variant, and writes a code for every sample.

The sweep starts `python -m unbraid._variant REQUEST.json` for each run, and scores the codes.
"""

import importlib
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array, matrix
from ._custom import Term
from ._dataset import Dataset
from .errors import SettingError

# The number of samples passed to an encoder at once.
_BATCH = 256


def load_function(name: str) -> Any:
    """The function `FILE.py:NAME` or `MODULE:NAME`."""
    source, attribute = name.rsplit(":", 1)
    if source.endswith(".py"):
        # Like a script, the file can import its neighbours. Unlike one, it can be imported again
        # by name, which pickling and a DataLoader's workers need.
        file = Path(source).resolve()
        sys.path.insert(0, str(file.parent))
        module = importlib.import_module(file.stem)
        if Path(module.__file__ or "").resolve() != file:
            raise SettingError(f"'{source}' has the name of another module; rename it")
    else:
        module = importlib.import_module(source)
    function = getattr(module, attribute, None)
    if not (callable(function) or isinstance(function, Term)):
        raise SettingError(f"'{source}' has no function '{attribute}'")
    return function


def _optional_arguments(function: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
    """Those of `folder` and `weights` for which the function has a parameter."""
    wanted = inspect.signature(function).parameters
    if request["shift"] and "weights" not in wanted:
        raise SettingError(
            f"'{request['shift']}' is set, so the function must take `weights` and draw its "
            "training rows by them"
        )
    offered = {"folder": Path(request["folder"]), "weights": np.load(request["weights"])}
    return {name: value for name, value in offered.items() if name in wanted}


def _codes(returned: Any, data: Dataset) -> Array:
    if returned is None or isinstance(returned, tuple | dict):
        kind = "nothing" if returned is None else f"a {type(returned).__name__}"
        raise SettingError(f"the function returned {kind}; return an encoder, or the codes alone")
    if not callable(returned) and hasattr(returned, "transform"):
        raise SettingError("return the codes, or a function that gives them, such as transform")
    if not callable(returned):
        return matrix(returned, "the codes")
    batches = (range(len(data))[start : start + _BATCH] for start in range(0, len(data), _BATCH))
    with data._encoding(returned) as encode:
        return np.concatenate([encode(data._data.samples(list(rows))) for rows in batches])


def main() -> None:
    request = json.loads(Path(sys.argv.pop()).read_text("utf-8"))
    function = load_function(request["function"])
    if isinstance(function, Term):
        raise SettingError(
            f"'{request['function']}' is a regulariser; give it as custom.function instead"
        )
    optional = _optional_arguments(function, request)
    data = Dataset(request["data"].pop("data"), quiet=True, **request["data"])
    returned = function(data, request["settings"], request["seed"], **optional)
    np.save(request["codes"], _codes(returned, data))


if __name__ == "__main__":
    main()
