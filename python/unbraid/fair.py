"""Fairness measures for anyone's predictions. `unbraid.sklearn` has the fair transformer."""

from typing import Any

from . import _native
from ._arrays import Column, columns
from ._call import Call, warn
from ._files import scratch, write_columns
from ._pairing import is_counter, is_pandas
from ._result import Result, Row, lookup
from .errors import DataError

__all__ = ["Check", "Fit", "check"]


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


def check(y_true: Any, y_pred: Any, sensitive_features: Any, *, quiet: bool = False) -> Check:
    """Measures predicted classes across groups, as `unbraid fair check` does.

    `sensitive_features` is one column or several, whose combinations are the groups. Rows are
    paired by position, as in scikit-learn.
    """
    indexes = [each.index for each in (y_true, y_pred, sensitive_features) if is_pandas(each)]
    indexes = [index for index in indexes if not is_counter(index)]
    if not all(index.equals(indexes[0]) for index in indexes):
        warn("the columns' indexes differ, but their rows are paired by position")
    table = _labels({"y_true": y_true, "y_pred": y_pred}, sensitive_features)
    with scratch() as folder:
        path = str(write_columns(folder / "labels.csv", table))
        sensitive = [str(name) for name, _, _ in table[2:]]
        return Check(_native.fair_check(Call(quiet=quiet), path, "y_true", "y_pred", sensitive))


def _labels(targets: dict[str, Any], sensitive: Any) -> list[Column]:
    """The targets, and then the attributes under names that the command line can take."""
    table: list[Column] = []
    for name, given in targets.items():
        found = columns(given, name)
        if len(found) != 1:
            raise DataError(f"{name} must be one column of classes, not {len(found)}")
        table.append((name, *found[0][1:]))
    for at, (own, cells, is_categorical) in enumerate(columns(sensitive, "sensitive_features")):
        is_usable = (
            own and own.isidentifier() and own.lower() not in [str(c[0]).lower() for c in table]
        )
        table.append((own if is_usable else f"sensitive_{at}", cells, is_categorical))
    lengths = {name: len(cells) for name, cells, _ in table}
    if len(set(lengths.values())) > 1:
        raise DataError(f"the columns differ in their rows: {lengths}")
    return table
