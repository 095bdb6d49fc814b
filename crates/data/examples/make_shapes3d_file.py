"""Writes a file with the size, chunks and labels of Shapes3D, to time its conversion.

Usage: python make_shapes3d_file.py OUT.h5 [ROWS]     (needs numpy and h5py)

The pictures are invented: a floor, a wall and a shaded disc, whose colours, size and place follow
the factors.
"""

import sys

import h5py
import numpy as np
from numpy.typing import NDArray

SIZES = (10, 10, 10, 8, 4, 15)
CHUNKS = (15000, 4, 4, 1)
LEVELS = [np.arange(10) * 0.1] * 3 + [
    np.linspace(0.75, 1.25, 8),
    np.arange(4.0),
    np.linspace(-30, 30, 15),
]


def scenes() -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """For each geometry and pixel: whether it is floor, wall or object, and its brightness."""
    scale, shape, turn, y, x = np.ogrid[:8, :4, :15, :64, :64]
    distance = np.hypot(y - 36 + shape, x - 25 - turn) / (9 + scale)
    surface = np.where(distance < 1, 2, y < 30 + (x - 32) * (turn - 7) / 40)
    light = np.where(distance < 1, 1 - 0.6 * distance**2, 0.6 + (y + turn) / 200)
    return surface.reshape(-1, 64, 64), light.reshape(-1, 64, 64, 1).astype(np.float32)


def main() -> None:
    rows = int(sys.argv[2]) if len(sys.argv) > 2 else 480_000
    classes = np.indices(SIZES).reshape(len(SIZES), -1).T[:rows]
    palette = np.random.default_rng(0).integers(0, 256, (10, 3)).astype(np.float32)
    surface, light = scenes()
    with h5py.File(sys.argv[1], "w") as file:
        file["labels"] = np.column_stack([LEVELS[f][classes[:, f]] for f in range(6)])
        images = file.create_dataset(
            "images", (rows, 64, 64, 3), np.uint8, chunks=CHUNKS, compression="gzip"
        )
        for first in range(0, rows, CHUNKS[0]):
            band = np.empty((min(CHUNKS[0], rows - first), 64, 64, 3), np.uint8)
            for row, image in enumerate(band, first):
                geometry = row % len(surface)
                image[:] = palette[classes[row, :3]][surface[geometry]] * light[geometry]
            images[first : first + len(band)] = band


if __name__ == "__main__":
    main()
