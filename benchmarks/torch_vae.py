"""The peer of the training benchmark: the standard β-TCVAE step in PyTorch, tuned for a CPU.

Prints its parameter count and mean milliseconds a step as JSON. It reuses one batch, so it pays
nothing for loading data, logging or checkpoints.
"""

import argparse
import json
import math
import time
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH, SIDE, LATENTS, BETA = 64, 64, 10, 6.0
WARM_UP = 15


class TcVae(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = [channels, 32, 32, 64, 64]
        self.down = nn.ModuleList(nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(a, b, 4, 2, 1) for a, b in pairwise(widths[::-1])
        )
        self.head = nn.Sequential(nn.Linear(1024, 256), nn.ReLU(True), nn.Linear(256, 2 * LATENTS))
        self.stem = nn.Sequential(nn.Linear(LATENTS, 256), nn.ReLU(True), nn.Linear(256, 1024))

    def forward(self, x: Tensor) -> Tensor:
        h = x
        for layer in self.down:
            h = layer(h).relu_()
        # Flattening channels-last makes no copy.
        mu, v = self.head(h.permute(0, 2, 3, 1).flatten(1)).chunk(2, dim=1)
        z = mu + (v / 2).exp() * torch.randn_like(mu)
        h = self.stem(z).relu().view(BATCH, 4, 4, 64).permute(0, 3, 1, 2)
        for layer in self.up[:-1]:
            h = layer(h).relu_()
        logits = self.up[-1](h)

        reconstruction = functional.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        kl = (mu.square() + v.exp() - v - 1).sum() / 2
        ell = ((z[:, None] - mu).square() * (-v).exp() + v + math.log(math.tau)) / -2
        tc = (ell.sum(2).logsumexp(1) - ell.logsumexp(1).sum(1)).sum()
        loss: Tensor = (reconstruction + kl + (BETA - 1) * tc) / BATCH
        return loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["--channels", "--threads", "--steps"]:
        parser.add_argument(name, type=int, required=True)
    parser.add_argument(
        "--setting", choices=["channels-last", "contiguous", "compiled"], required=True
    )
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.set_num_threads(args.threads)

    model = TcVae(args.channels)
    images = torch.rand(BATCH, args.channels, SIDE, SIDE)
    if args.setting != "contiguous":
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        images = images.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    objective = torch.compile(model) if args.setting == "compiled" else model
    adam = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)

    def seconds_for(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            adam.zero_grad()
            objective(images).backward()
            adam.step()
        return time.perf_counter() - start

    seconds_for(WARM_UP)
    result = {
        "ms": 1000 * seconds_for(args.steps) / args.steps,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "version": torch.__version__,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
