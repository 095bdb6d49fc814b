"""Times a step of an autoencoder in PyTorch, on images or on a table of numbers."""

import argparse
import math

import torch
from peer import Peer, descent, down, mlp, up
from torch import Tensor, nn
from torch.nn import functional

BATCH, LATENTS, HIDDEN = 64, 10, 256
VAES = ["beta-vae", "beta-tcvae", "annealed-vae", "factor-vae", "dip-vae-i", "dip-vae-ii"]
METHODS = [*VAES, "ada-gvae", "qlae"]


class Autoencoder(nn.Module):
    def __init__(
        self,
        method: str,
        side: int,
        channels: int,
        columns: int | None,
        width: float = 1,
        latents: int = LATENTS,
    ) -> None:
        super().__init__()
        self.method, codes = method, latents if method == "qlae" else 2 * latents
        if columns:
            self.encoder = mlp(columns, HIDDEN, HIDDEN, codes)
            self.decoder = mlp(latents, HIDDEN, HIDDEN, columns)
        else:
            narrow, wide = int(32 * width), int(64 * width)
            widths, flat = [channels, *[narrow] * (side.bit_length() - 5), wide, wide], 16 * wide
            self.encoder = nn.Sequential(*down(widths), mlp(flat, HIDDEN, codes))
            self.decoder = nn.Sequential(mlp(latents, HIDDEN, flat), nn.ReLU(True), *up(widths))
        if method == "qlae":
            self.codebook = nn.Parameter(torch.linspace(-0.5, 0.5, 10).repeat(latents, 1))
        if method == "factor-vae":
            self.discriminator = mlp(latents, *[1000] * 6, 2, slope=0.2)

    def forward(self, x: Tensor) -> Tensor:
        code = self.encoder(x).float()
        z, penalty = self.quantise(code) if self.method == "qlae" else self.sample(code)
        y = self.decoder(z).float()
        if x.dim() == 2:
            return 5 * functional.mse_loss(y, x, reduction="sum") / len(x) + penalty
        return functional.binary_cross_entropy_with_logits(y, x, reduction="sum") / len(x) + penalty

    def quantise(self, z: Tensor) -> tuple[Tensor, Tensor]:
        nearest = (z.T[:, :, None] - self.codebook[:, None]).abs().argmin(2)
        rounded = self.codebook.gather(1, nearest).T
        pulls = functional.mse_loss(rounded, z.detach()) + functional.mse_loss(z, rounded.detach())
        return z + (rounded - z).detach(), 0.01 * pulls

    def sample(self, code: Tensor) -> tuple[Tensor, Tensor]:
        mu, v = code.chunk(2, dim=1)
        if self.method == "ada-gvae":
            mu, v = shared(mu.unflatten(0, (2, -1)), v.unflatten(0, (2, -1)))
        z = mu + (v / 2).exp() * torch.randn_like(mu)
        kl = (mu.square() + v.exp() - v - 1).sum() / (2 * len(z))
        match self.method:
            case "beta-tcvae":
                ell = ((z[:, None] - mu).square() * (-v).exp() + v + math.log(math.tau)) / -2
                return z, kl + 5 * (ell.sum(2).logsumexp(1) - ell.logsumexp(1).sum(1)).mean()
            case "annealed-vae":
                return z, 1000 * (kl - 5).abs()
            case "dip-vae-i" | "dip-vae-ii":
                centred = mu - mu.mean(0)
                covariance = centred.T @ centred / len(z)
                if self.method == "dip-vae-ii":
                    covariance = covariance + v.exp().mean(0).diag()
                return z, kl + 10 * (covariance - torch.eye(len(covariance))).square().sum()
            case "factor-vae":
                return z, kl + self.adversarial(z)
        return z, 4 * kl

    def adversarial(self, z: Tensor) -> Tensor:
        frozen = {name: p.detach() for name, p in self.discriminator.named_parameters()}
        logits: Tensor = torch.func.functional_call(self.discriminator, frozen, z)
        both = torch.cat([z, z.gather(0, torch.rand_like(z).argsort(0))]).detach()
        classes = torch.arange(2 * len(z)) // len(z)
        judged = functional.cross_entropy(self.discriminator(both), classes)
        return 20 * (logits[:, 0] - logits[:, 1]).mean() + judged


def shared(mu: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """Ada-GVAE's posteriors, from those of each view."""
    ratio = (v[0] - v[1]).detach()
    delta = ratio.exp() + ((mu[0] - mu[1]).square() / v[1].exp()).detach() - ratio
    same = delta < (delta.amin(1, True) + delta.amax(1, True)) / 2
    mu, v = torch.where(same, mu.mean(0), mu), torch.where(same, v.exp().mean(0).log(), v)
    return mu.flatten(0, 1), v.flatten(0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=METHODS, default="beta-tcvae")
    parser.add_argument("--side", type=int, default=64)
    parser.add_argument("--channels", type=int, default=1)
    parser.add_argument("--columns", type=int, help="a table's, in place of images")
    peer = Peer(parser)
    args = peer.args
    model = Autoencoder(args.method, args.side, args.channels, args.columns)
    peer.lay_out(model)
    rows = 2 * BATCH if args.method == "ada-gvae" else BATCH
    x = (
        torch.randn(rows, args.columns)
        if args.columns
        else peer.images(rows, args.channels, args.side)
    )
    loss = peer.tuned(model)
    kept = (p for name, p in model.named_parameters() if not name.startswith("discriminator"))
    peer.report(descent(lambda: loss(x), model.parameters()), kept)


if __name__ == "__main__":
    main()
