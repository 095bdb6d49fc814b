"""Times a step of the fair latent space in PyTorch, for two classes and two groups."""

import argparse

import torch
from peer import Peer, descent, mlp
from torch import Tensor, nn
from torch.nn import functional

BATCH, WIDTH, HIDDEN, BLOCKS, DIMS, EPSILON = 128, 128, 32, 2, 2, 1e-4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shift, self.log_scale = (nn.Parameter(torch.zeros(WIDTH)) for _ in range(2))
        self.triangles = nn.Parameter(torch.zeros(WIDTH, WIDTH))
        self.rotation = torch.linalg.qr(torch.randn(WIDTH, WIDTH))[0]
        self.coupling = mlp(WIDTH // 2, HIDDEN, HIDDEN, WIDTH)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = (x + self.shift) * self.log_scale.exp()
        for triangle in (self.triangles.triu(1), self.triangles.tril(-1)):
            x = torch.addmm(x, x, triangle)
        a, c = (x @ self.rotation).chunk(2, 1)
        r, t = self.coupling(a).chunk(2, 1)
        r = r.tanh()
        return torch.cat([a, c * r.exp() + t], 1), self.log_scale.sum() + r.sum() / BATCH


def arrangement(z: Tensor, kept: Tensor, removed: Tensor) -> Tensor:
    centred = z - z.mean(0)
    c = centred.T @ centred / (BATCH - 1)
    off_diagonal = (c - c.diag().diag()).square().sum() / DIMS
    low_variance = (1 - (c.diag() + EPSILON).sqrt()).relu().mean()
    same_kept, same_removed = kept[:, None] == kept, removed[:, None] == removed
    pulled, pushed = same_kept & ~same_removed, same_removed & ~same_kept
    norms = z.square().sum(1, True)
    squared = (norms + norms.T - 2 * z @ z.T).relu()
    similarity = ((squared + 1) / (squared + EPSILON)).log()
    distance = (similarity * (pushed / pushed.sum() - pulled / pulled.sum())).sum()
    loss: Tensor = off_diagonal + 10 * low_variance + 3 * distance
    return loss


class FairLatent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.heads = nn.ModuleList(nn.Linear(DIMS, 2) for _ in range(2))

    def forward(self, e: Tensor, labels: Tensor) -> Tensor:
        z, loss = e + 0.3 * torch.randn_like(e), torch.zeros(())
        for block in self.blocks:
            z, log_determinant = block(z)
            loss = loss - log_determinant / WIDTH
        z = z.float()
        for index, head in enumerate(self.heads):
            part, kept = z[:, DIMS * index : DIMS * (index + 1)], labels[index]
            loss = loss + 0.1 * functional.cross_entropy(head(part), kept)
            loss = loss + arrangement(part, kept, labels[1 - index])
        return loss + z.square().mean() / 2


def main() -> None:
    peer = Peer(argparse.ArgumentParser(description=__doc__))
    model, rows, labels = FairLatent(), torch.randn(BATCH, WIDTH), torch.randint(2, (2, BATCH))
    loss = peer.tuned(model)
    peer.report(descent(lambda: loss(rows, labels), model.parameters()), model.parameters())


if __name__ == "__main__":
    main()
