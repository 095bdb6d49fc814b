"""Times a step of the flow-factorized VAE, preset `exact`, in PyTorch, on 28×28 colour sequences.

The potential's derivatives come from nested autodiff. All steps' Hessians are taken at once.
"""

import argparse
import math

import torch
from peer import Peer, descent, mlp
from torch import Tensor, nn
from torch.func import grad, jacfwd, vmap
from torch.nn import functional

BATCH, FLOWS, STEPS, VALUES, HIDDEN, LATENTS, WIDTH = 32, 3, 8, 28 * 28 * 3, 256, 16, 32


class Potential(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.code = nn.Linear(LATENTS, WIDTH)
        self.time = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))
        self.omega = 1e4 ** -torch.linspace(0, 1, WIDTH // 2)

    def forward(self, z: Tensor, t: Tensor) -> Tensor:
        e = torch.cat([(t * self.omega).sin(), (t * self.omega).cos()], -1)
        u: Tensor = self.head(self.code(z).tanh() + self.time(e))
        return u

    def total(self, z: Tensor, t: Tensor) -> Tensor:
        return self.forward(z, t).sum()


class Flow(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.potential, self.force = Potential(), Potential()
        self.rho = nn.Parameter(torch.tensor(-2.0))

    def forward(self, start: Tensor, log_q: Tensor) -> tuple[Tensor, Tensor]:
        """The path, and the sum of its KL and Hamilton-Jacobi terms."""
        u, times, path = self.potential.total, torch.arange(STEPS + 1.0)[:, None], [start]
        for t in times[1:]:
            path.append(path[-1] + grad(u)(path[-1], t))
        z = torch.stack(path)
        before, t = z[:-1].flatten(0, 1), times[1:].repeat_interleave(len(start), 0)
        velocity, rate = grad(u, (0, 1))(before, t)
        hessians = vmap(jacfwd(grad(u)))(before, t).float()
        log_dets = torch.linalg.slogdet(torch.eye(LATENTS) + hessians)[1].view(STEPS, -1)
        variance = 1 + 2 * functional.softplus(self.rho) * times[1:]
        log_p = (z[1:].square().sum(2) / variance + LATENTS * (math.tau * variance).log()) / -2
        residual = rate + velocity.square().sum(1, True) / 2 + self.force(before, t).square()
        jacobi = residual.square().sum() / STEPS + grad(u)(start, times[0]).square().sum()
        return z.transpose(0, 1), (log_q - log_dets.cumsum(0) - log_p).sum() + jacobi


class FlowVae(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = mlp(VALUES, HIDDEN, HIDDEN, 2 * LATENTS)
        self.decoder = mlp(LATENTS, HIDDEN, HIDDEN, VALUES)
        self.flows = nn.ModuleList(Flow() for _ in range(FLOWS))

    def forward(self, x: Tensor) -> Tensor:
        mu, v = self.encoder(x[:, 0]).float().chunk(2, dim=1)
        noise = torch.randn_like(mu)
        z, log_q = mu + (v / 2).exp() * noise, (noise.square() + v + math.log(math.tau)).sum(1) / -2
        groups = zip(self.flows, z.chunk(FLOWS), log_q.chunk(FLOWS), strict=True)
        paths, costs = zip(*(flow(*rows) for flow, *rows in groups), strict=True)
        logits = self.decoder(torch.cat(paths)).float()
        reconstruction = functional.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        loss: Tensor = reconstruction + (mu.square() + v.exp() - v - 1).sum() / 2 + sum(costs)
        return loss / BATCH


def main() -> None:
    peer = Peer(argparse.ArgumentParser(description=__doc__))
    model, sequences = FlowVae(), torch.rand(BATCH, STEPS + 1, VALUES)
    loss = peer.tuned(model)
    kept = (p for name, p in model.named_parameters() if "force" not in name)
    peer.report(descent(lambda: loss(sequences), model.parameters()), kept)


if __name__ == "__main__":
    main()
