"""Times a step of Disentanglement in Difference, mode `repaired`, in PyTorch.

The gradient penalty takes a double backward.
"""

import argparse

import torch
from peer import Peer, descent, down, mlp, up
from torch import Tensor, nn
from torch.nn import functional

BATCH, LATENTS, HIDDEN, CRITIC_STEPS, SLOPE = 64, 6, 128, 2, 0.2
DELTA, TAU, LAMBDA_GP, LAMBDA_ORTH = 0.3, 0.2, 10, 3
# For each side: the convolutions' channels, and the Difference Encoder's layers.
SIZES = {32: ([16, 32, 32], [128, 128, 16]), 64: ([32, 32, 64, 64], [256, 256, 32])}


class Did(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        channels, difference = [1, *SIZES[side][0]], SIZES[side][1]
        features = 16 * channels[-1]
        stem = [mlp(LATENTS, HIDDEN, features, slope=SLOPE), nn.LeakyReLU(SLOPE, True)]
        self.generator = nn.Sequential(*stem, *up(channels, SLOPE), nn.Sigmoid())
        self.critic, self.encoder = (
            nn.Sequential(*down(channels, SLOPE), mlp(features, HIDDEN, outputs, slope=SLOPE))
            for outputs in (1, LATENTS)
        )
        self.difference = mlp(2 * side * side, *difference, slope=SLOPE)

    def critic_loss(self, real: Tensor) -> Tensor:
        with torch.no_grad():
            fake = self.generator(2 * torch.rand(BATCH, LATENTS) - 1)
        mixed = torch.lerp(fake.float(), real, torch.rand(BATCH, 1, 1, 1)).requires_grad_()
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
    parser.add_argument("--side", type=int, required=True)
    peer = Peer(parser)
    model, images = Did(peer.args.side), peer.images(BATCH, 1, peer.args.side)
    peer.lay_out(model)
    kept = [p for name, p in model.named_parameters() if not name.startswith("critic")]
    critic_loss = peer.tuned(model.critic_loss, compiles=False)
    critic = descent(lambda: critic_loss(images), model.critic.parameters())
    others = descent(peer.tuned(model.generator_loss), kept)

    def step() -> None:
        model.critic.requires_grad_(True)
        for _ in range(CRITIC_STEPS):
            critic()
        model.critic.requires_grad_(False)
        others()

    peer.report(step, kept)


if __name__ == "__main__":
    main()
