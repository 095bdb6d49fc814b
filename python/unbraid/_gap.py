"""`unbraid.gap`."""

from typing import Any

from . import _native
from ._arrays import matrix
from ._call import Call, whole
from ._result import Result


class Gap(Result):
    """An embedding's distortion and its Gromov-Monge gap."""

    def __getitem__(self, key: str) -> Any:
        """A value of the JSON, such as "gmg" or "dst"."""
        return self.to_dict()[key]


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
    threads: int | None = None,
    quiet: bool = False,
) -> Gap:
    """Measures how much the embedding `y` distorts the geometry of its inputs `x`.

    Both have a row for each sample; images are flattened. The options are those of `unbraid gap`.
    """
    solving = {"cost": cost, "epsilon0": epsilon0, "stat": stat, "rho": rho, "tolerance": tolerance}
    batching = whole("batch_size", batch_size), whole("batches", batches), whole("seed", seed)
    x, y = matrix(x, "x", flatten=True), matrix(y, "y", flatten=True)
    return Gap(_native.gap(Call(threads, quiet), x, y, solving, batching))
