"""Scores, and the options of scoring."""

from collections.abc import Iterator
from typing import Any

from . import _native
from ._call import Names, names, whole
from ._directions import Direction, read_direction
from ._result import PagedResult, Row, lookup
from .errors import SettingError


class Scores(PagedResult):
    """How well a code separates some factors. `to_pandas` has a row for each metric."""

    _index = ("metric",)

    def __getitem__(self, key: str) -> float | None:
        """The value of a metric, or `None` if it is undefined."""
        value: float | None = lookup(self.to_dict()["metrics"], key)["value"]
        return value

    def keys(self) -> list[str]:
        """The metrics that were computed."""
        return list(self.to_dict()["metrics"])

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    @property
    def directions(self) -> dict[str, Direction]:
        """How all the latents together hold each factor, by the factor's name."""
        return {name: read_direction(each) for name, each in self.to_dict()["directions"].items()}

    @property
    def axes_look_arbitrary(self) -> bool:
        """Whether the axes hide most factors, so that `directions` says more than the metrics."""
        return bool(self.to_dict()["axes_look_arbitrary"])

    def _rows(self) -> list[Row]:
        def row(key: str, score: dict[str, Any]) -> Row:
            low, high = score.get("interval", (None, None))
            levels = {name: score.get(name) for name in ("chance", "ideal")}
            return {"metric": key, "value": score["value"], "low": low, "high": high, **levels}

        return [row(*item) for item in self.to_dict()["metrics"].items()]

    def _sentences(self) -> list[str]:
        found = self.to_dict()
        reasons = [
            f"{key} is undefined: {score['undefined']}."
            for key, score in found["metrics"].items()
            if "undefined" in score
        ]
        findings = [each["text"] for each in found["findings"]]
        directions = list(found["directions"].values())
        if found["axes_look_arbitrary"]:
            findings = ["The axes look arbitrary, so the scores understate what this code holds."]
        else:
            directions = [each for each in directions if each["verdict"] != "axis"]
        return findings + [each["text"] for each in directions] + reasons + super()._sentences()


def metrics() -> dict[str, str]:
    """Every metric's key, and what it measures."""
    return {key: f"{title}: {meaning}" for key, title, meaning in _native.metrics()}


def scoring(
    metrics: Names,
    resamples: int | None,
    split: str,
    exact: bool,
    seed: int | None,
    directions: bool,
    discrete_latents: bool = False,
) -> dict[str, Any]:
    return {
        "metrics": names(metrics),
        "resamples": whole("resamples", resamples),
        "split": str(split),
        "exact": bool(exact),
        "seed": whole("seed", seed),
        "directions": bool(directions),
        "discrete_latents": bool(discrete_latents),
    }


def reading(
    discrete: Names = None,
    continuous: Names = None,
    group: str | None = None,
    unmatched: str = "refuse",
    id: str | None = None,
) -> dict[str, Any]:
    if unmatched not in ("refuse", "allow"):
        raise SettingError(f"'unmatched' must be 'refuse' or 'allow', not {unmatched!r}")
    kinds = {"discrete": names(discrete), "continuous": names(continuous)}
    return kinds | {"id": id, "group": group, "allow_unmatched": unmatched == "allow"}
