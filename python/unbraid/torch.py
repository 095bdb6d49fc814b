"""Losses that cross between unbraid and PyTorch.

`regulariser` adds a PyTorch loss to unbraid's training. The other functions are unbraid's
regularisers as PyTorch losses. They work in `float64` on the CPU, and return a scalar of their last
input's type and device. Each input has a row for each sample; images are flattened. They can be
differentiated once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from . import _native
from ._arrays import Array, matrix
from ._call import Call, whole
from ._custom import Evaluated, Term
from .errors import DataError

__all__ = ["Batch", "distortion", "gap", "hfs", "regulariser"]


@dataclass(frozen=True)
class Batch:
    """One training step, as `float32` tensors on the CPU with a sample in each row.

    Attributes:
        step: The number of steps taken so far.
        mean: The posterior means.
        log_variance: The logarithms of the posterior variances. It is `None` if the encoder is
            deterministic.
        sample: The codes that the decoder was given.
        inputs: Images from 0 to 1, as N×C×H×W; or a table's scaled numbers, followed by its
            one-hot categories. They have no gradient.
        reconstructions: What the decoder predicts for the inputs, in the same shape.
    """

    step: int
    mean: torch.Tensor
    log_variance: torch.Tensor | None
    sample: torch.Tensor
    inputs: torch.Tensor
    reconstructions: torch.Tensor

    @property
    def variance(self) -> torch.Tensor:
        """The posterior variances."""
        if self.log_variance is None:
            raise DataError("this method's encoder is deterministic, so it has no variances")
        return self.log_variance.exp()


def regulariser(loss: Callable[[Batch], torch.Tensor]) -> Term:
    """Makes `loss` a regulariser for `unbraid.train(custom=...)`. PyTorch finds its gradient.

    The loss takes a `Batch` and returns one number. The reconstruction loss beside it is summed
    over a sample's values and averaged over the batch.
    """

    def evaluate(parts: dict[str, Any]) -> Evaluated:
        def shaped(rows: torch.Tensor) -> torch.Tensor:
            image = parts["image_shape"]
            return rows if image is None else rows.view(-1, *image).permute(0, 3, 1, 2).contiguous()

        # The caller may have turned gradients off.
        with torch.inference_mode(False), torch.enable_grad():
            leaves = {
                name: torch.from_numpy(parts[name]).float().requires_grad_()
                for name in _DIFFERENTIATED
                if parts[name] is not None
            }
            value = loss(
                Batch(
                    step=parts["step"],
                    mean=leaves["mean"],
                    log_variance=leaves.get("log_variance"),
                    sample=leaves["sample"],
                    inputs=shaped(torch.from_numpy(parts["inputs"])),
                    reconstructions=shaped(leaves["reconstructions"]),
                )
            )
            found = dict(zip(leaves, _gradients(value, list(leaves.values())), strict=True))
        mean, log_variance, sample, reconstructions = (
            None if (each := found.get(name)) is None else np.ascontiguousarray(each, kind)
            for name, kind in _DIFFERENTIATED.items()
        )
        return value.item(), mean, log_variance, sample, reconstructions

    return Term(evaluate, is_checked=False)


# The parts of a batch that have a gradient, with the type in which it is handed back.
_DIFFERENTIATED = {
    "mean": np.float64,
    "log_variance": np.float64,
    "sample": np.float64,
    "reconstructions": np.float32,
}


def _gradients(value: object, leaves: list[torch.Tensor]) -> list[Array | None]:
    if not isinstance(value, torch.Tensor) or value.numel() != 1:
        found = tuple(value.shape) if isinstance(value, torch.Tensor) else type(value).__name__
        raise DataError(f"the loss must return a tensor of one number, such as a mean, not {found}")
    if value.requires_grad:
        gradients = torch.autograd.grad(value, leaves, allow_unused=True)
        if any(each is not None for each in gradients):
            return [None if each is None else each.numpy() for each in gradients]
    # A constant zero is how a loss sits out some steps.
    if value.item() != 0:
        raise DataError(
            "the loss has no gradient with respect to the batch, so it would change nothing; "
            "compute it from the batch's tensors, without detach(), item() or NumPy"
        )
    return [None] * len(leaves)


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
