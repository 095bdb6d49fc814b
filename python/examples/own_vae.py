"""A PyTorch β-VAE as a variant of a sweep. `own_vae.toml` puts it beside two of our methods."""

from typing import Any

import torch
import unbraid
from torch import nn


class Vae(nn.Module):
    def __init__(self, pixels: int, hidden: int, latents: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(pixels, hidden), nn.ReLU())
        self.mean, self.log_variance = nn.Linear(hidden, latents), nn.Linear(hidden, latents)
        self.decoder = nn.Sequential(
            nn.Linear(latents, hidden), nn.ReLU(), nn.Linear(hidden, pixels)
        )

    def loss(self, images: torch.Tensor, beta: float) -> torch.Tensor:
        features = self.body(images)
        mean, log_variance = self.mean(features), self.log_variance(features)
        logits = self.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        error = nn.BCEWithLogitsLoss(reduction="sum")(logits, images.flatten(1))
        kl = (mean**2 + log_variance.exp() - log_variance - 1).sum() / 2
        return (error + beta * kl) / len(images)


def train(data: unbraid.Dataset, settings: dict[str, Any], seed: int, weights: Any) -> nn.Module:
    """Trains on the rows that our methods draw from, and returns the encoder of the means."""
    torch.manual_seed(seed)
    vae = Vae(data[0][0].size, settings["hidden"], settings["latents"])
    optimiser = torch.optim.Adam(vae.parameters(), lr=settings["lr"])
    size = settings["batch_size"]
    rows = torch.multinomial(torch.from_numpy(weights), settings["steps"] * size, replacement=True)
    for batch in rows.split(size):
        images, _ = data.take(batch.numpy())
        optimiser.zero_grad()
        vae.loss(torch.from_numpy(images), settings["beta"]).backward()
        optimiser.step()
    return nn.Sequential(vae.body, vae.mean)
