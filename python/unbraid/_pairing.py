"""Which row of the factors goes with which sample, and which columns are not samples at all."""

import re
from collections.abc import Iterable
from typing import Any

from ._arrays import Column, columns, is_a, is_frame, to_numpy
from ._call import Call, warn
from .errors import DataError

# What the command takes for an id.
_ID = re.compile(r"(?i:(.*[_. -])?ids?|index|idx|row)|.*[a-z]I[dD]")


def paired(samples: Any, other: Any, what: str, call: Call) -> list[Column]:
    """The columns of `other` in the order of `samples`."""
    return columns(joined(samples, other, call), what)


def joined(samples: Any, other: Any, call: Call) -> Any:
    """`other` in the order of `samples`: by an id, which it then loses, or by a pandas index."""
    ours, theirs = _named(samples), _named(other)
    for name in ids(ours):
        is_index = _is_index(samples, name) and _is_index(other, name)
        if name in theirs and not is_index and (order := _order(ours[name], theirs[name], name)):
            call.monitor.note(f"the rows are joined on {name!r}")
            if isinstance(other, dict):
                return {key: _take(cells, order) for key, cells in other.items() if key != name}
            rest = [own for own in other.columns if own != name] if is_frame(other) else None
            return _take(other if rest is None else other[rest], order)
    if isinstance(other, dict):
        first = next((each for each in (samples, *other.values()) if is_pandas(each)), None)
        return {key: _by_index(first, cells, call) for key, cells in other.items()}
    return _by_index(samples, other, call)


def ids(names: Iterable[object]) -> list[str]:
    return [name for name in names if isinstance(name, str) and _ID.fullmatch(name)]


def is_pandas(table: Any) -> bool:
    return is_a(table, "pandas", "DataFrame", "Series")


def is_counter(index: Any) -> bool:
    return bool(index.tolist() == list(range(len(index))))


def _named(table: Any) -> dict[str, Any]:
    """Its index and its columns that may be ids."""
    index = {table.index.name: table.index} if is_pandas(table) else {}
    names = table.columns if is_frame(table) else table if isinstance(table, dict) else ()
    return index | {name: table[name] for name in ids(names)}


def _is_index(table: Any, name: str) -> bool:
    return is_pandas(table) and name not in getattr(table, "columns", ())


def _take(table: Any, order: list[int]) -> Any:
    if isinstance(table, list | tuple):
        return [table[row] for row in order]
    return table.iloc[order] if is_pandas(table) else table[order]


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
    if not (is_pandas(samples) and is_pandas(other)):
        return other
    ours, theirs = samples.index, other.index
    if ours.equals(theirs):
        return other
    if theirs.is_unique and ours.isin(theirs).all():
        if is_counter(ours) and len(ours) == len(theirs):
            raise DataError(
                "one table is numbered from 0 and the other has those numbers in another order, "
                "so the rows can be paired in two ways; give the second as .sort_index() to join "
                "them, or as .reset_index(drop=True) to pair them by position"
            )
        call.monitor.note("the rows are joined on their index")
        return other.loc[ours]
    # A model's output is commonly numbered afresh, beside labels that keep their index.
    say = call.monitor.note if is_counter(ours) or is_counter(theirs) else warn
    say("the two tables' indexes differ, so their rows are paired by position")
    return other
