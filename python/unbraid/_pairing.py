"""Which row of the factors goes with which sample, and which columns are not samples at all."""

import re
from typing import Any

from ._arrays import Column, columns, is_a, is_frame, to_numpy
from ._call import Call, warn
from .errors import DataError

# What the command takes for an id.
_ID = re.compile(r"(?i:(.*[_. -])?ids?|index|idx|row)|.*[a-z]I[dD]")


def paired(samples: Any, other: Any, what: str, call: Call) -> list[Column]:
    """The columns of `other` in the order of `samples`: by an id column, or by a pandas index."""
    if isinstance(other, dict):
        return columns({key: _by_index(samples, cells, call) for key, cells in other.items()}, what)
    if is_frame(samples) and is_frame(other):
        for name in ids(samples):
            if name in other.columns and (order := _order(samples[name], other[name], name)):
                call.monitor.note(f"the rows are joined on {name!r}")
                rest = other[[own for own in other.columns if own != name]]
                return columns(rest.iloc[order] if hasattr(rest, "iloc") else rest[order], what)
    return columns(_by_index(samples, other, call), what)


def ids(frame: Any) -> list[str]:
    return [name for name in frame.columns if isinstance(name, str) and _ID.fullmatch(name)]


def without(frame: Any, factors: list[Column], others: list[str], call: Call) -> Any:
    """Less the `others`, and the columns that are factors. A shared name alone proves nothing."""

    def texts(found: list[Column]) -> list[str]:
        return [str(cell) for _, cells, _ in found for cell in cells]

    repeated = [
        factor[0]
        for factor in factors
        if factor[0] in frame.columns
        and texts(columns(frame[factor[0]], "the data")) == texts([factor])
    ]
    kept = [name for name in frame.columns if name not in (*repeated, *others)]
    if len(kept) in (0, len(frame.columns)):
        return frame
    left = [name for name in frame.columns if name not in kept]
    call.monitor.note(f"left out the columns {', '.join(left)}")
    return frame[kept]


def _order(ours: Any, theirs: Any, name: str) -> list[int]:
    """Empty if their ids repeat, as a patient's do."""
    wanted, known = (to_numpy(cells, "the ids").tolist() for cells in (ours, theirs))
    places = {key: place for place, key in enumerate(known)}
    if len(places) < len(known):
        if wanted != known:
            raise DataError(
                f"the two tables have {name!r} in different orders, "
                "and its values repeat; join them yourself"
            )
        return []
    lacking = [key for key in wanted if key not in places]
    if lacking:
        raise DataError(
            f"{len(lacking)} value(s) of {name!r} have no factors, "
            f"such as {lacking[0]!r}; leave those rows out"
        )
    return [places[key] for key in wanted]


def _by_index(samples: Any, other: Any, call: Call) -> Any:
    if not all(is_a(x, "pandas", "DataFrame", "Series") for x in (samples, other)):
        return other
    ours, theirs = samples.index, other.index
    if ours.equals(theirs):
        return other
    is_counter = [index.tolist() == list(range(len(index))) for index in (ours, theirs)]
    if theirs.is_unique and ours.isin(theirs).all():
        if is_counter[0] and len(ours) == len(theirs):
            raise DataError(
                "one table is numbered from 0 and the other has those numbers in another order, "
                "so the rows can be paired in two ways; give the second as .sort_index() to join "
                "them, or as .reset_index(drop=True) to pair them by position"
            )
        call.monitor.note("the rows are joined on their index")
        return other.loc[ours]
    if not any(is_counter):
        warn("the two tables' indexes differ, so their rows are paired by position")
    return other
