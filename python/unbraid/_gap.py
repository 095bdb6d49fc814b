"""`unbraid.gap`."""

from typing import Any

from . import _native
from ._arrays import is_frame, matrix
from ._call import Call, Names, whole
from ._files import table_source
from ._result import Result, lookup
from ._scores import reading


class Gap(Result):
    """An embedding's distortion and its Gromov-Monge gap."""

    def __getitem__(self, key: str) -> Any:
        """A value of the JSON: the gap is "gmg", and the distortion "dst"."""
        return lookup(self.to_dict(), key)


def gap(
    x: Any,
    y: Any,
    *,
    cost: str = "cosine",
    epsilon0: float = 0.1,
    stat: str | None = None,
    rho: float | None = None,
    tolerance: float | None = None,
    batch_size: int | None = None,
    batches: int | None = None,
    seed: int = 0,
    id: Names = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Gap:
    """Measures how much the embedding `y` distorts the geometry of its inputs `x`.

    Both are arrays or frames, paired as in `score`, with a row for each sample; images are
    flattened. The options are those of `unbraid gap`. The result's "gmg" is the gap, and its "dst"
    the distortion.
    """
    solving = {"cost": cost, "epsilon0": epsilon0, "stat": stat, "rho": rho, "tolerance": tolerance}
    batching = whole("batch_size", batch_size), whole("batches", batches), whole("seed", seed)
    call = Call(threads, quiet, id=id)
    x, y = (
        table_source(name, each, call) if is_frame(each) else matrix(each, name, flatten=True)
        for name, each in (("x", x), ("y", y))
    )
    return Gap(_native.gap(call, x, y, reading(id=call.id), solving, batching))
