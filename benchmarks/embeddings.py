"""ResNet-18 embeddings of pictures, which several benchmarks use. It needs `timm`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DSPRITES_FACTORS = ("shape", "scale", "orientation", "x", "y")


def resnet18(images: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The 512 pooled features of each image (row, height, width, channel), resized to 64×64."""
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    centre, scale = (torch.tensor(model.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    with torch.inference_mode():
        rows = [
            model(
                (torch.nn.functional.interpolate(batch / 255, 64, mode="bilinear") - centre) / scale
            )
            for batch in torch.from_numpy(images).permute(0, 3, 1, 2).split(128)
        ]
    features: NDArray[np.float32] = torch.cat(rows).numpy()
    return features


def dsprites_embedding(
    archive: Path, cache: Path, rows: int = 10_000
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """The embedding of a random sample of a dSprites archive, and the values of its five factors.

    The rows keep the archive's order, so shuffle them before a split. `cache` keeps the result.
    """
    if not cache.exists():
        with np.load(archive) as stored:
            # The official file starts with a colour that never varies.
            factors = stored["latents_values"][:, -len(DSPRITES_FACTORS) :]
            chosen = np.sort(np.random.default_rng(0).choice(len(factors), rows, replace=False))
            images = stored["imgs"][chosen, :, :, None]
        embedding = resnet18(np.where(images > 0, 255, 0).astype(np.uint8))
        cache.parent.mkdir(parents=True, exist_ok=True)
        np.savez(cache, embedding=embedding, factors=factors[chosen])
    with np.load(cache) as stored:
        return stored["embedding"], stored["factors"]
