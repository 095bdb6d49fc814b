"""Trains a small PyTorch VAE with the Gromov-Monge gap on its decoder, and scores it."""

import argparse

import torch
import unbraid
from torch import nn

LATENTS, PIXELS = 6, 16 * 16


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, outputs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--weight", type=float, default=30.0, help="of the gap")
    args = parser.parse_args()

    torch.manual_seed(0)
    data = unbraid.Dataset("soft-discs")
    draws = torch.utils.data.RandomSampler(data, True, 64 * (args.steps + 1))
    encoder, decoder = mlp(PIXELS, 2 * LATENTS), mlp(LATENTS, PIXELS)
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=3e-3)

    for step, (images, _) in enumerate(torch.utils.data.DataLoader(data, 64, sampler=draws)):
        x = images.flatten(1)
        mean, log_variance = encoder(x).chunk(2, dim=1)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        logits = decoder(z)
        error = nn.functional.binary_cross_entropy_with_logits(logits, x, reduction="sum") / len(x)
        kl = (mean**2 + log_variance.exp() - log_variance - 1).sum() / (2 * len(x))
        gap = unbraid.torch.gap(z.detach(), logits.sigmoid())
        optimiser.zero_grad()
        (error + kl + args.weight * gap).backward()
        optimiser.step()
        if step % 100 == 0:
            print(f"step {step} reconstruction {error.item():.1f} gap {gap.item():.4f}")

    def means(images: object) -> torch.Tensor:
        return encoder(torch.as_tensor(images).flatten(1))[:, :LATENTS]

    print(unbraid.score(means, data, metrics="mig,mcc"))


if __name__ == "__main__":
    main()
