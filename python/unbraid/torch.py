"""The regularisers as differentiable PyTorch losses, computed by unbraid's solver.

They work in `float64` on the CPU, and return a scalar of their last input's type and device. Each
input has a row for each sample; images are flattened. They can be differentiated once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from . import _native
from ._arrays import Array, matrix
from ._call import Call, whole
from .errors import DataError

__all__ = ["distortion", "gap", "hfs"]


def gap(
    x: torch.Tensor,
    y: torch.Tensor,
    *,
    cost: str = "cosine",
    epsilon0: float = 0.1,
    stat: str | None = None,
    rho: float | None = None,
    tolerance: float | None = None,
) -> torch.Tensor:
    """The Gromov-Monge gap of the map from `x` to `y` (Uscidda et al., 2025).

    For a decoder, call `gap(z.detach(), decoded)`. The value is often negative, since the plan is
    blurred. The gradient holds the plan fixed, so it is that of the value plus the plan's entropy
    term. The options are those of `unbraid gap`.
    """
    solving = {"cost": cost, "epsilon0": epsilon0, "stat": stat, "rho": rho, "tolerance": tolerance}
    return _loss(lambda call, a, b: _native.gap_loss(call, a, b, solving), x, y)


def distortion(x: torch.Tensor, y: torch.Tensor, *, cost: str = "cosine") -> torch.Tensor:
    """The mean squared change in the costs between rows, from `x` to `y`."""
    return _loss(lambda call, a, b: _native.distortion_loss(call, a, b, cost), x, y)


def hfs(codes: torch.Tensor, pairs: Sequence[tuple[int, int]] | None = None) -> torch.Tensor:
    """Hausdorff factorised support (Roth et al., 2023), summed over `pairs` of latents, or all."""
    chosen = None if pairs is None else [[whole("pairs", k) for k in pair] for pair in pairs]
    return _loss(lambda call, z: _native.hfs_loss(call, z, chosen), codes)


def _loss(solve: Callable[..., tuple[float, list[Array]]], *inputs: torch.Tensor) -> torch.Tensor:
    for given in inputs:
        if not isinstance(given, torch.Tensor):
            raise DataError(f"a loss takes tensors, not {type(given).__name__}")
    return _Loss.apply(solve, *inputs)


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, solve: Callable[..., tuple[float, list[Array]]], *inputs: torch.Tensor
    ) -> torch.Tensor:
        arrays = [matrix(given, "a loss's input", flatten=True) for given in inputs]
        value, gradients = solve(Call(torch.get_num_threads(), quiet=True), *arrays)
        # Half precision would round small gradients to 0 before a loss scale could save them.
        ctx.gradients = [
            torch.from_numpy(gradient)
            .reshape(given.shape)
            .to(given.device, torch.promote_types(given.dtype, torch.float32))
            if is_needed
            else None
            for given, gradient, is_needed in zip(
                inputs, gradients, ctx.needs_input_grad[1:], strict=True
            )
        ]
        last = inputs[-1]
        return torch.tensor(
            value, dtype=last.dtype if last.is_floating_point() else None, device=last.device
        )

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *(None if g is None else upstream.to(g) * g for g in ctx.gradients)
