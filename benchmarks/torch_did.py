"""Times a step of Disentanglement in Difference, mode `repaired`, in PyTorch. did.py runs it.

The gradient penalty takes a double backward. The images are already in memory.
"""

import argparse
import json
import time
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH, LATENTS, HIDDEN, CRITIC_STEPS, WARM_UP = 64, 6, 128, 2, 5
DELTA, TAU, LAMBDA_GP, LAMBDA_ORTH = 0.3, 0.2, 10, 3
# For each side: the convolutions' channels, and the Difference Encoder's layers.
SIZES = {32: ([16, 32, 32], [128, 128, 16]), 64: ([32, 32, 64, 64], [256, 256, 32])}


def activated(layers: list[nn.Module]) -> list[nn.Module]:
    return [each for layer in layers for each in (layer, nn.LeakyReLU(0.2, True))]


def dense(*widths: int) -> list[nn.Module]:
    return activated([nn.Linear(a, b) for a, b in pairwise(widths)])


def reader(channels: list[int], outputs: int) -> nn.Module:
    down = activated([nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise(channels)])
    return nn.Sequential(*down, nn.Flatten(), *dense(16 * channels[-1], HIDDEN, outputs)[:-1])


class Did(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        channels, difference = [1, *SIZES[side][0]], SIZES[side][1]
        up = activated([nn.ConvTranspose2d(a, b, 4, 2, 1) for a, b in pairwise(channels[::-1])])
        stem = [*dense(LATENTS, HIDDEN, 16 * channels[-1]), nn.Unflatten(1, (channels[-1], 4, 4))]
        self.generator = nn.Sequential(*stem, *up[:-1], nn.Sigmoid())
        self.critic, self.encoder = reader(channels, 1), reader(channels, LATENTS)
        self.difference = nn.Sequential(*dense(2 * side * side, *difference)[:-1])

    def critic_loss(self, real: Tensor) -> Tensor:
        with torch.no_grad():
            fake = self.generator(2 * torch.rand(BATCH, LATENTS) - 1)
        mixed = torch.lerp(fake, real, torch.rand(BATCH, 1, 1, 1)).requires_grad_()
        (slope,) = torch.autograd.grad(self.critic(mixed).sum(), mixed, create_graph=True)
        penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
        on_fake, on_real = self.critic(torch.cat([fake, real])).chunk(2)
        loss: Tensor = on_fake.mean() - on_real.mean() + LAMBDA_GP * penalty
        return loss

    def generator_loss(self) -> Tensor:
        c = 2 * torch.rand(BATCH, LATENTS) - 1
        axes = torch.rand(BATCH, LATENTS).argsort(1)[:, :2].T
        steps = DELTA * (2 * torch.randint(2, (2, BATCH, 1)) - 1) * torch.eye(LATENTS)[axes]
        moved = c + torch.where((c + steps).abs() > 1, -steps, steps)
        x, *others = self.generator(torch.cat([c, *moved])).chunk(3)
        loss: Tensor = (self.encoder(x) - c).square().sum() / BATCH - self.critic(x).mean()

        pairs = torch.cat([torch.cat([x.flatten(1), each.flatten(1)], 1) for each in others])
        v, labels = functional.normalize(self.difference(pairs)), axes.flatten()
        similarity, itself = v @ v.T / TAU, torch.eye(2 * BATCH, dtype=torch.bool)
        positives = (labels[:, None] == labels) & ~itself
        pull = (similarity * positives).sum(1) / positives.sum(1).clamp_min(1)
        contrastive = (similarity.masked_fill(itself, -1e4).logsumexp(1) - pull).mean()
        a, b = ((each - x).flatten(1) for each in others)
        return loss + contrastive + LAMBDA_ORTH * functional.cosine_similarity(a, b).square().mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["--side", "--threads", "--steps"]:
        parser.add_argument(name, type=int, required=True)
    parser.add_argument(
        "--setting", choices=["channels-last", "contiguous", "compiled"], required=True
    )
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.set_num_threads(args.threads)

    model, images = Did(args.side), torch.rand(BATCH, 1, args.side, args.side)
    if args.setting != "contiguous":
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kept = [p for name, p in model.named_parameters() if not name.startswith("critic")]
    judging = list(model.critic.parameters())
    # A double backward cannot be compiled, so the critic stays eager.
    compiled = args.setting == "compiled"
    generator_loss = torch.compile(model.generator_loss) if compiled else model.generator_loss
    critic, others = (
        torch.optim.Adam(parameters, lr=1e-3, betas=(0.5, 0.9), fused=True)
        for parameters in (judging, kept)
    )

    def seconds_for(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            model.critic.requires_grad_(True)
            for _ in range(CRITIC_STEPS):
                critic.zero_grad()
                torch.autograd.backward(model.critic_loss(images), inputs=judging)
                critic.step()
            model.critic.requires_grad_(False)
            others.zero_grad()
            torch.autograd.backward(generator_loss())
            others.step()
        return time.perf_counter() - start

    seconds_for(WARM_UP)
    result = {
        "ms": 1000 * seconds_for(args.steps) / args.steps,
        "parameters": sum(parameter.numel() for parameter in kept),
        "version": torch.__version__,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
