"""How all the latents together hold each factor."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class ProbeFigure:
    """A figure that was measured on held-out rows.

    Attributes:
        interval: Its 95% interval, or `None` with `resamples=0`.
        chance: The figure of a guess that ignores the code.
    """

    value: float
    interval: tuple[float, float] | None
    chance: float


@dataclass(frozen=True)
class Direction:
    """How well probes on all the latents read one factor, whatever the code's axes.

    Attributes:
        verdict: On its own axis, separable after a rotation, mixed with another factor, or absent.
        text: The result as a sentence.
        measure: What `linear`, `nonlinear` and `gain` measure.
        rows: The held-out rows that the figures come from.
        gain: `nonlinear` minus `linear`.
        as_classes: The linear probe's balanced accuracy, for a factor of a few numbers.
        dimensions: The number of independent directions along which the factor moves the code.
        lost: The share of the factor that is lost when each other factor is erased.
        mixed_with: The factors that it cannot be separated from.
        latent: The latent that is its axis, from 0, if it has one.
    """

    verdict: Literal["axis", "separable", "mixed", "absent"]
    text: str
    measure: Literal["r2", "balanced_accuracy"]
    rows: int
    linear: ProbeFigure
    nonlinear: ProbeFigure
    gain: ProbeFigure
    as_classes: ProbeFigure | None
    dimensions: int
    lost: dict[str, ProbeFigure]
    mixed_with: list[str]
    latent: int | None


def read_direction(found: dict[str, Any]) -> Direction:
    """A direction from its JSON."""
    return Direction(
        verdict=found["verdict"],
        text=found["text"],
        measure=found["measure"],
        rows=found["rows"],
        linear=_estimate(found["linear"]),
        nonlinear=_estimate(found["nonlinear"]),
        gain=_estimate(found["gain"]),
        as_classes=_estimate(found["as_classes"]) if "as_classes" in found else None,
        dimensions=found["dimensions"],
        lost={name: _estimate(share) for name, share in found["lost"].items()},
        mixed_with=found["mixed_with"],
        latent=found.get("latent"),
    )


def _estimate(found: dict[str, Any]) -> ProbeFigure:
    ends = found.get("interval")
    return ProbeFigure(found["value"], (ends[0], ends[1]) if ends else None, found["chance"])
