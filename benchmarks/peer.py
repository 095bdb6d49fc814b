"""What the PyTorch peers share: their flags, their tuning and their timing.

A peer prints its parameter count and mean milliseconds a step as JSON. It reuses one batch, so it
pays nothing for loading data, logging or checkpoints.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

WARM_UP = 10


class Peer:
    """`--setting` is `eager` or `compiled`, and may add `+contiguous` (else channels-last) and
    `+bf16` (autocast)."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        for name in ["--threads", "--steps"]:
            parser.add_argument(name, type=int, required=True)
        parser.add_argument("--setting", default="eager", help=Peer.__doc__)
        self.args = parser.parse_args()
        self.words = set(self.args.setting.split("+"))
        if unknown := self.words - {"eager", "compiled", "contiguous", "bf16"}:
            parser.error(f"unknown setting {unknown}")
        torch.set_flush_denormal(True)
        torch.set_num_threads(self.args.threads)

    def images(self, count: int, channels: int, side: int) -> Tensor:
        if "contiguous" in self.words:
            return torch.rand(count, channels, side, side)
        return torch.rand(count, side, side, channels).permute(0, 3, 1, 2)

    def lay_out(self, model: nn.Module) -> None:
        if "contiguous" not in self.words:
            model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def tuned(self, loss: Callable[..., Tensor], compiles: bool = True) -> Callable[..., Tensor]:
        """A double backward cannot be compiled."""
        run = torch.compile(loss) if compiles and "compiled" in self.words else loss

        def cast(*inputs: Any) -> Tensor:
            with torch.autocast("cpu", torch.bfloat16, "bf16" in self.words):
                return run(*inputs)

        return cast

    def report(self, step: Callable[[], None], parameters: Iterable[Tensor]) -> None:
        def seconds_for(steps: int) -> float:
            start = time.perf_counter()
            for _ in range(steps):
                step()
            return time.perf_counter() - start

        seconds_for(WARM_UP)
        result = {
            "ms": 1000 * seconds_for(self.args.steps) / self.args.steps,
            "parameters": sum(parameter.numel() for parameter in parameters),
            "version": torch.__version__,
        }
        print(json.dumps(result))


def descent(
    loss: Callable[[], Tensor], parameters: Iterable[Tensor], **settings: Any
) -> Callable[[], None]:
    """One step of fused Adam, with gradients for these parameters alone."""
    learned = list(parameters)
    adam = torch.optim.Adam(learned, fused=True, **({"lr": 1e-4} | settings))

    def step() -> None:
        adam.zero_grad()
        torch.autograd.backward(loss(), inputs=learned)
        adam.step()

    return step


def activated(layers: Iterable[nn.Module], slope: float = 0) -> list[nn.Module]:
    return [
        each
        for layer in layers
        for each in (layer, nn.LeakyReLU(slope, True) if slope else nn.ReLU(True))
    ]


def mlp(*widths: int, slope: float = 0) -> nn.Sequential:
    return nn.Sequential(*activated((nn.Linear(a, b) for a, b in pairwise(widths)), slope)[:-1])


class Flatten(nn.Module):
    """Makes no copy of channels-last images."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(1)


class Unflatten(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.view(len(x), 4, 4, -1).permute(0, 3, 1, 2)


def down(channels: list[int], slope: float = 0) -> list[nn.Module]:
    layers = (nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise(channels))
    return [*activated(layers, slope), Flatten()]


def up(channels: list[int], slope: float = 0) -> list[nn.Module]:
    layers = (nn.ConvTranspose2d(a, b, 4, 2, 1) for a, b in pairwise(channels[::-1]))
    return [Unflatten(), *activated(layers, slope)[:-1]]
