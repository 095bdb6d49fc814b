"""A user's regulariser, in the form that the native module calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, matrix
from .errors import DataError

# A value, and its gradients with respect to the means, the log variances, the samples and the
# reconstructions. `None` stands for zeros.
Evaluated = tuple[float, Array | None, Array | None, Array | None, Array | None]


@dataclass(frozen=True)
class Term:
    """A regulariser for `train(custom=...)`, as `unbraid.torch.regulariser` makes it."""

    evaluate: Callable[[dict[str, Any]], Evaluated]
    is_checked: bool


Regulariser = Term | Callable[[Array], tuple[float, Any]]

_FORMS = (
    "must take the means and return a term and its gradient, "
    "or be decorated with @unbraid.torch.regulariser"
)


def term(regulariser: Regulariser | None, check_gradient: bool) -> Term | None:
    """Wraps a function of the means that returns its own gradient."""
    if regulariser is None or isinstance(regulariser, Term):
        return regulariser

    def evaluate(batch: dict[str, Any]) -> Evaluated:
        try:
            found = regulariser(batch["mean"])
        except AttributeError as cause:
            raise AttributeError(f"{cause}; a custom regulariser {_FORMS}") from cause
        if not isinstance(found, tuple | list) or len(found) != 2:
            raise DataError(f"the regulariser {_FORMS}; it returned {found!r:.60}")
        value, gradient = found
        gradient = np.asarray(matrix(gradient, "the gradient"), np.float64)
        return float(value), gradient, None, None, None

    return Term(evaluate, bool(check_gradient))
