"""Learn, measure and use disentangled representations.

`score` measures any codes against their factors, and `audit` shows when each metric misleads.
`train` and `load` give a `Run`, and `sweep` and `compare` handle many. A `Dataset` serves your own
model. `unbraid.fair` measures predictions across groups, `unbraid.sklearn` has the fair
transformer, and `unbraid.torch` has losses; the last two import their library when first used.

Every long call takes `threads`, on which results do not depend, and `quiet`, which hides notes and
progress. It releases the interpreter lock, and stops on Ctrl-C.
"""

import importlib
from types import ModuleType

from . import fair
from ._audit import Audit, CustomMetric, audit
from ._dataset import Dataset
from ._directions import Direction, ProbeFigure
from ._gap import Gap, gap
from ._native import VERSION as __version__
from ._result import Result
from ._run import Run, load
from ._score import score
from ._scores import Scores, metrics
from ._sweep import Comparison, Sweep, compare, sweep
from ._train import resume, settings_help, train
from .errors import (
    DataError,
    DivergedError,
    Error,
    FileError,
    ResourceError,
    RunError,
    SettingError,
    UnbraidWarning,
)

__all__ = [
    "Audit",
    "Comparison",
    "CustomMetric",
    "DataError",
    "Dataset",
    "Direction",
    "DivergedError",
    "Error",
    "FileError",
    "Gap",
    "ProbeFigure",
    "ResourceError",
    "Result",
    "Run",
    "RunError",
    "Scores",
    "SettingError",
    "Sweep",
    "UnbraidWarning",
    "__version__",
    "audit",
    "compare",
    "fair",
    "gap",
    "load",
    "metrics",
    "resume",
    "score",
    "settings_help",
    "sweep",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("sklearn", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
