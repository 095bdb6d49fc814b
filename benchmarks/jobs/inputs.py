"""Simulated inputs for the jobs."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]

SEED = 29


def codes_and_factors(rows: int, latents: int, sizes: list[int]) -> tuple[Array, Array]:
    """Noisy codes whose first latents follow the factors. They are also saved as `.npy` files."""
    rng = np.random.default_rng(SEED)
    factors = rng.integers(sizes, size=(rows, len(sizes)))
    mixing = np.eye(len(sizes), latents) + 0.1 * rng.normal(size=(len(sizes), latents))
    codes = factors / factors.std(axis=0) @ mixing + 0.3 * rng.normal(size=(rows, latents))
    np.save("codes.npy", codes)
    np.save("factors.npy", factors)
    return codes, factors


def mixed_sources(rows: int, columns: int, sources: int) -> Array:
    """A noisy linear mixture of heavy-tailed sources, which is also saved as `rows.npy`."""
    rng = np.random.default_rng(SEED)
    mixed = rng.laplace(size=(rows, sources)) @ rng.normal(size=(sources, columns))
    table = (mixed + 0.1 * rng.normal(size=mixed.shape)).astype("f4")
    np.save("rows.npy", table)
    return table


def applicants(rows: int) -> pl.DataFrame:
    """Records with numbers, categories and a biased label, which are also saved as `people.csv`."""
    rng = np.random.default_rng(SEED)
    is_male, skill = rng.random(rows) < 0.6, rng.normal(size=rows)
    teams = np.array(["sales", "care", "legal", "stores", "research", "transport"])
    frame = pl.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "hours": (38 + 4 * is_male + 6 * rng.normal(size=rows)).round(1),
            "test": (60 + 12 * skill + 5 * rng.normal(size=rows)).round(2),
            "pay": np.exp(10 + 0.3 * skill + 0.2 * is_male + 0.2 * rng.normal(size=rows)).round(2),
            "team": teams[rng.integers(4, size=rows) + 2 * is_male],
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "sex": np.where(is_male, "male", "female"),
            "hired": (skill + 0.7 * is_male + 0.6 * rng.normal(size=rows) > 0.8).astype(int),
        }
    )
    frame.write_csv("people.csv")
    return frame


def pictures(count: int, side: int) -> Array:
    """Colour pictures of smooth blobs, which are also saved as `pictures.npy`."""
    coarse = np.random.default_rng(SEED).integers(256, size=(count, 4, 4, 3), dtype="u1")
    images = np.array([Image.fromarray(each).resize((side, side)) for each in coarse])
    np.save("pictures.npy", images)
    return images


def photos(count: int, size: tuple[int, int], suffix: str) -> list[Path]:
    """Files of grainy colour pictures, in the folder `photos`."""
    rng, folder = np.random.default_rng(SEED), Path("photos")
    folder.mkdir()
    grain = rng.integers(12, size=(size[1], size[0], 3), dtype="u1")
    for index in range(count):
        coarse = Image.fromarray(rng.integers(200, size=(12, 16, 3), dtype="u1"))
        smooth = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR))
        Image.fromarray(smooth + grain).save(folder / f"{index}.{suffix}", quality=90)
    return sorted(folder.iterdir())
