"""`unbraid.audit`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arrays import Array
from ._call import Call, Names, Source, names, warn, whole
from ._files import table_source
from ._result import PagedResult, Row
from ._scores import reading
from .errors import DataError, SettingError

Formula = Callable[[Array, Array], float]


@dataclass(frozen=True)
class CustomMetric:
    """A metric of your own, from 0 to 1, where higher is better and NaN is undefined.

    `function(codes, factors)` gets two `float64` arrays with a row for each sample. `definition`
    is the sense of "disentangled" that it measures: "modular", "compact" or "informative".
    """

    function: Formula
    definition: str = "modular"
    name: str | None = None


class Audit(PagedResult):
    """Which metric keeps which property. `to_pandas` has a row for each case and metric."""

    _index = ("case", "metric")

    def _rows(self) -> list[Row]:
        cases = self.to_dict()["cases"].items()
        return [
            {"case": name, "metric": key, **score}
            for name, case in cases
            for key, score in case["scores"].items()
        ]

    def _shown(self) -> list[Row]:
        def row(metric: dict[str, Any]) -> Row:
            failures = (
                metric[name]["counterexamples"]
                for name in ("high_when_disentangled", "low_when_entangled")
            )
            low, high = (", ".join(each["case"] for each in cases) for cases in failures)
            return {
                "metric": metric["title"],
                "cases kept": metric["kept"],
                "too low in": low,
                "too high in": high,
            }

        return sorted(map(row, self.to_dict()["metrics"].values()), key=lambda r: -r["cases kept"])

    def _sentences(self) -> list[str]:
        return list(self.to_dict()["advice"])


def audit(
    custom: Formula | CustomMetric | Iterable[Formula | CustomMetric] = (),
    *,
    like: Any = None,
    metrics: Names = None,
    cases: Names = None,
    definition: str | None = None,
    high: float | None = None,
    low: float | None = None,
    rows: int | None = None,
    full: bool = False,
    seed: int = 0,
    export: Source | None = None,
    discrete: Names = None,
    continuous: Names = None,
    encoding: str | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Audit:
    """Scores codes whose truth is known, and finds where each metric misleads.

    Args:
        custom: Metrics of your own, as functions or as `CustomMetric`s, to audit beside ours.
        like: Your factors, as an array, a frame or a file, to build the cases on.
        metrics: Which of ours to audit.
        cases: Names of cases and of graded families.

    The rest are the flags of `unbraid audit`.
    """
    own: list[tuple[str, str, Formula]] = []
    for given in custom if isinstance(custom, Iterable) else [custom]:
        metric = given if isinstance(given, CustomMetric) else CustomMetric(given)
        if not callable(metric.function):
            raise SettingError(
                "a custom metric is a function of codes and factors; choose among ours with "
                "metrics="
            )
        name = metric.name or getattr(metric.function, "__name__", "custom").strip("<>")
        if not metric.name and name in [known for known, _, _ in own]:
            name += f"_{len(own) + 1}"
        own.append((name, metric.definition, _checked(name, metric.function)))
    call = Call(threads, quiet, encoding=encoding)
    options = {
        "like": table_source("factors", like, call),
        "metrics": names(metrics),
        "custom": own,
        "cases": names(cases),
        "rows": whole("rows", rows),
        "seed": whole("seed", seed),
        "definition": definition,
        "high": high,
        "low": low,
        "full": bool(full),
        "export": export,
    }
    return Audit(_native.audit(call, options, reading(discrete, continuous)))


def _checked(name: str, function: Formula) -> Formula:
    def score(codes: Array, factors: Array) -> float:
        value = function(codes, factors)
        try:
            value = float(value)
        except (TypeError, ValueError) as cause:
            raise DataError(
                f"the metric {name!r} must return one number, or NaN, not {value!r:.60}"
            ) from cause
        if value > 1.1:
            warn(f"the metric {name!r} goes well above 1; scale it, or set high= and low=")
        return value

    return score
