"""Images in memory keep their information, and their codes do not depend on their batch."""

import numpy as np
import pytest
import unbraid
from conftest import TINY


def discs(seed=0):
    """Soft discs from 0 to 1."""
    y, x = np.mgrid[:16, :16]
    centres = np.random.default_rng(seed).uniform(4, 12, (40, 2))
    return np.array([np.exp(-((x - a) ** 2 + (y - b) ** 2) / 12) for a, b in centres])


def served(images):
    np.save("images.npy", images)
    return unbraid.Dataset("images.npy").take(range(len(images)))[0]


@pytest.mark.parametrize(
    ("low", "span", "stray", "dtype"),
    [(51200, 900, 65535, "u2"), (33, 4, -9999, "f4"), (0, 1000, -9999, "i2")],
)
def test_stray_values_do_not_crush_deep_pixels(low, span, stray, dtype):
    truth = discs()
    is_stray = np.random.default_rng(0).random(truth.shape) < 0.04
    images = np.where(is_stray, stray, low + span * truth).astype(dtype)
    pixels = served(images)[..., 0][~is_stray]
    assert np.ptp(pixels) > 0.9
    assert np.corrcoef(pixels, truth[~is_stray])[0, 1] > 0.9999


@pytest.mark.parametrize("channels", [2, 4])
def test_the_last_band_is_a_channel(channels):
    images = (255 * np.stack([discs(seed) for seed in range(channels)], axis=-1)).astype("u1")
    assert np.array_equal(np.rint(255 * served(images)), images)
    run = unbraid.train(images, steps=10, **TINY)
    assert run.decode(run.encode(images)).shape == images.shape
    images[..., -1] = 255
    assert not np.array_equal(run.encode(images), run.encode())


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_dark_batch_is_not_stretched(dtype):
    tops = np.repeat([1, 20, 255], [5, 5, 30])
    images = np.rint(tops[:, None, None] * discs()).astype(dtype)
    run = unbraid.train(images, steps=10, **TINY)
    for rows in slice(0, 5), slice(5, 10):
        assert np.array_equal(run.encode(images[rows]), run.encode()[rows])
