"""Fairness measures and the results of a fit. `unbraid.sklearn` has the fair transformer."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array
from ._call import Call
from ._frames import Part, are_aligned, parts
from ._result import Result, Row, lookup
from .errors import DataError

__all__ = ["Check", "Counterfactuals", "Fit", "check"]


class Check(Result):
    """The measures of some predictions. `to_pandas` has a row for each class in each group."""

    _index = ("class", "group")

    def __getitem__(self, key: str) -> Any:
        """A measure, such as "eo_mean" or "wga", or `None` if it is undefined."""
        return lookup(self.to_dict(), key)

    def _rows(self) -> list[Row]:
        keys = "class", "group", "n", "accuracy"
        return [{key: cell[key] for key in keys} for cell in self.to_dict()["cells"]]

    def _shown(self) -> list[Row]:
        return super()._rows()


class Fit(Result):
    """What a fit measured on rows that it held out. `to_pandas` has a row for each method."""

    _index = ("method",)

    def _rows(self) -> list[Row]:
        keys = "accuracy", "balanced_accuracy", "wga", "eo_mean", "eo_max", "dp"
        methods = self.to_dict()["methods"].items()
        return [{"method": name, **{key: found[key] for key in keys}} for name, found in methods]


class Counterfactuals(Result):
    """A counterfactual for each row. `to_pandas` has the decisions, and what changed.

    Attributes:
        rows: The changed rows, in the form in which they were given.
        before, after: The decisions on the real and on the changed rows.
        failed: Whether a row's decision was to change, but no way to change it was found.
        changes: For each row of a table, the new value of each changed column.
        decoded: What the `decoder` made of the rows, or `None` without one.
    """

    def __init__(self, found: "_native.Flipped", decisions: list[Array]) -> None:
        super().__init__(found["record"])
        self.rows: Any = found["embeddings"]
        self.decoded: Any = None
        self.before, self.after = decisions
        self.failed = np.array(found["failed"])
        self.changes = [
            {column: text if number is None else number for column, _, text, number in cells}
            for cells in found["changes"]
        ]
        self._changed = [
            "; ".join(f"{column}: {old} -> {new}" for column, old, new, _ in cells)
            for cells in found["changes"]
        ]

    def _rows(self) -> list[Row]:
        keys = "before", "after", "failed", "changed"
        rows = zip(self.before, self.after, self.failed, self._changed, strict=True)
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def _shown(self) -> list[Row]:
        return self._rows()[:20]


def check(
    y_true: Any, y_pred: Any, sensitive_features: Any, *, id: str | None = None, quiet: bool = False
) -> Check:
    """Measures predicted classes across groups, as `unbraid fair check` does.

    `sensitive_features` is one column or several, whose combinations are the groups. pandas columns
    are joined on their index, and others are paired by position. If that is ambiguous, give
    `id="index"` or `id="none"`.
    """
    call = Call(quiet=quiet, id=id)
    indexed = not are_aligned(y_true, y_pred, sensitive_features)
    table, sensitive = _labels({"y_true": y_true, "y_pred": y_pred}, sensitive_features, indexed)
    return Check(_native.fair_check(call, call.add("labels", table), "y_true", "y_pred", sensitive))


def _labels(
    targets: dict[str, Any], sensitive: Any, indexed: bool = True
) -> tuple[list[Part], list[str]]:
    """One table of the targets and attributes, and safe column names for the attributes."""
    table: list[Part] = []
    for name, given in targets.items():
        found = [
            (cells, index) for _, own, index in parts(given, name, indexed) for _, cells in own
        ]
        if len(found) != 1:
            raise DataError(f"{name} must be one column of classes, not {len(found)}")
        table.append((name, [(name, found[0][0])], found[0][1]))
    taken = list(targets)
    for _, columns, index in parts(sensitive, "sensitive_features", indexed):
        for own, cells in columns:
            is_usable = own and own.isidentifier() and own.lower() not in map(str.lower, taken)
            taken.append(own if own and is_usable else f"sensitive_{len(taken) - len(targets)}")
            table.append((own or "sensitive_features", [(taken[-1], cells)], index))
    return table, taken[len(targets) :]
