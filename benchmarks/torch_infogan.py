"""Times a step of InfoGAN-CR at 64×64 in PyTorch, with its contrastive regulariser on."""

import argparse

import torch
from peer import Peer, Unflatten, activated, descent, down, mlp, up
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

BATCH, LATENTS, INPUTS, HIDDEN, SLOPE = 64, 5, 10, 128, 0.2
CHANNELS = [32, 32, 64, 64]


def trunk(images: int) -> nn.Module:
    layers = [*down([images, *CHANNELS], SLOPE), *activated([nn.Linear(1024, HIDDEN)], SLOPE)]
    return nn.Sequential(*(spectral_norm(x) if hasattr(x, "weight") else x for x in layers))


def generator() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in [(INPUTS, HIDDEN), (HIDDEN, 1024)]:
        layers += [nn.Linear(inputs, outputs), nn.ReLU(True), nn.BatchNorm1d(outputs)]
    layers.append(Unflatten())
    widths = iter(CHANNELS[-2::-1])
    for layer in up([1, *CHANNELS], SLOPE)[1:]:
        layers += [layer] if hasattr(layer, "weight") else [layer, nn.BatchNorm2d(next(widths))]
    return nn.Sequential(*layers, nn.Sigmoid())


def uniform() -> Tensor:
    return 2 * torch.rand(BATCH, INPUTS) - 1


def pairs() -> tuple[Tensor, Tensor]:
    first, shared = uniform(), torch.randint(LATENTS, (BATCH,))
    is_kept = (torch.arange(INPUTS) == shared[:, None]) | (torch.arange(INPUTS) >= LATENTS)
    return torch.cat([first, torch.where(is_kept, first, uniform())]), shared


class InfoGan(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.generator, self.trunk = generator(), trunk(1)
        self.judge, self.q = mlp(HIDDEN, 1), mlp(HIDDEN, HIDDEN, LATENTS, slope=SLOPE)
        self.pair = nn.Sequential(trunk(2), mlp(HIDDEN, LATENTS))

    def information(self, features: Tensor, inputs: Tensor) -> Tensor:
        loss: Tensor = 0.05 * (self.q(features) - inputs[:, :LATENTS]).square().sum() / (2 * BATCH)
        return loss

    def pair_loss(self) -> Tensor:
        inputs, shared = pairs()
        with torch.no_grad():
            images = self.generator(inputs)
        return functional.cross_entropy(self.pair(torch.cat(images.chunk(2), 1)), shared)

    def discriminator_loss(self, real: Tensor) -> Tensor:
        inputs = uniform()
        with torch.no_grad():
            fake = self.generator(inputs)
        features = self.trunk(torch.cat([fake, real]))
        on_fake, on_real = self.judge(features).chunk(2)
        judged: Tensor = -(functional.logsigmoid(on_real) + functional.logsigmoid(-on_fake)).mean()
        return judged + self.information(features[:BATCH], inputs)

    def generator_loss(self) -> Tensor:
        inputs, (more, shared) = uniform(), pairs()
        images, *pair = self.generator(torch.cat([inputs, more])).chunk(3)
        features = self.trunk(images)
        adversarial: Tensor = -functional.logsigmoid(self.judge(features)).mean()
        contrastive = functional.cross_entropy(self.pair(torch.cat(pair, 1)), shared)
        return adversarial + self.information(features, inputs) + 2 * contrastive


def main() -> None:
    peer = Peer(argparse.ArgumentParser(description=__doc__))
    model, images = InfoGan(), peer.images(BATCH, 1, 64)
    peer.lay_out(model)
    readers = nn.ModuleList([model.trunk, model.judge, model.q])
    discriminator_loss = peer.tuned(model.discriminator_loss)
    pair = descent(peer.tuned(model.pair_loss), model.pair.parameters())
    discriminator = descent(lambda: discriminator_loss(images), readers.parameters())
    draw = descent(peer.tuned(model.generator_loss), model.generator.parameters())

    def step() -> None:
        for learns, turns in [(True, [pair, discriminator]), (False, [draw, draw])]:
            for network in (readers, model.pair):
                network.requires_grad_(learns).train(learns)
            for turn in turns:
                turn()

    kept = nn.ModuleList([model.generator, model.trunk, model.q])
    statistics = (b for name, b in kept.named_buffers() if name.endswith(("mean", "var", "_u")))
    peer.report(step, [*kept.parameters(), *statistics])


if __name__ == "__main__":
    main()
