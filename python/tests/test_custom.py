"""A regulariser of the user's own, in PyTorch or with a hand-written gradient."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
import torch
import unbraid
import unbraid.torch
from conftest import TINY

PLAIN = {**TINY, "method": "beta-vae", "steps": 20, "lr": 0.003}


def test_a_torch_loss_trains_as_its_hand_written_twin(squares):
    def by_hand(mean):
        return ((mean - 3) ** 2).sum(1).mean(), 2 * (mean - 3) / len(mean)

    @unbraid.torch.regulariser
    def by_torch(batch):
        return ((batch.mean - 3) ** 2).sum(1).mean()

    with torch.inference_mode():
        runs = [unbraid.train(squares[0], custom=each, **PLAIN) for each in (by_hand, by_torch)]
    assert np.allclose(runs[0].encode(), runs[1].encode(), atol=1e-3)
    assert not np.allclose(runs[0].encode(), unbraid.train(squares[0], **PLAIN).encode(), atol=0.1)


def test_the_elbo_in_torch_trains_as_the_built_in_terms(squares):
    """Adam ignores the scale of a loss, so β = 2 equals β = 1 plus one ELBO and two more KLs."""

    @unbraid.torch.regulariser
    def elbo(batch):
        pixels = torch.nn.functional.binary_cross_entropy(
            batch.reconstructions, batch.inputs, reduction="sum"
        )
        kl = (batch.mean**2 + batch.variance - batch.log_variance - 1).sum() / 2
        return (pixels + 3 * kl) / len(batch.mean)

    own = unbraid.train(squares[0], custom=elbo, beta=1, **PLAIN).encode()
    built_in, other = (unbraid.train(squares[0], beta=beta, **PLAIN).encode() for beta in (2, 1))
    assert abs(own - built_in).max() < 0.05 * abs(other - built_in).max()


def test_a_loss_of_the_samples_reaches_the_encoder(squares):
    custom = unbraid.torch.regulariser(lambda batch: 50 * ((batch.sample - 3) ** 2).mean())
    run = unbraid.train(squares[0], custom=custom, beta=1, **PLAIN | {"steps": 150, "lr": 0.01})
    assert abs(run.encode().mean() - 3) < 0.5


def test_a_batch_has_the_layout_of_torch(squares):
    images = np.stack([squares[0][:, :, :12], 0 * squares[0][:, :, :12], squares[0][:, :, 4:]], -1)
    seen = []
    watch = unbraid.torch.regulariser(lambda batch: seen.append(batch) or torch.zeros(()))
    unbraid.train(images, custom=watch, **PLAIN | {"steps": 2})
    assert {0, 1} <= {batch.step for batch in seen}
    assert seen[0].inputs.shape == seen[0].reconstructions.shape == (16, 3, 16, 12)
    first = (255 * seen[0].inputs[0]).permute(1, 2, 0).numpy()
    assert any(np.array_equal(first, image) for image in images)

    frame = pd.DataFrame({"x": np.arange(60.0) % 7, "kind": ["a", "b", "c"] * 20})
    unbraid.train(frame, custom=watch, method="qlae", steps=1, batch_size=8, report=False)
    assert seen[-1].log_variance is None
    assert torch.allclose(seen[-1].reconstructions[:, 1:].sum(1), torch.ones(8))
    with pytest.raises(unbraid.DataError, match="deterministic"):
        _ = seen[-1].variance


@pytest.mark.parametrize(
    ("loss", "phrase"),
    [
        (lambda batch: batch.mean.sum(1), r"one number.*\(16,\)"),
        (lambda batch: batch.mean.sum().item(), "not float"),
        (lambda batch: batch.mean.detach().square().sum(), "no gradient"),
    ],
)
def test_a_torch_loss_that_cannot_train_is_refused(squares, loss, phrase):
    with pytest.raises(unbraid.DataError, match=phrase):
        unbraid.train(squares[0], custom=unbraid.torch.regulariser(loss), **PLAIN)


def test_a_forgotten_decorator_is_named(squares):
    with pytest.raises(AttributeError, match=r"unbraid\.torch\.regulariser"):
        unbraid.train(squares[0], custom=lambda batch: batch.mean.abs().sum(), **PLAIN)


@pytest.mark.parametrize(
    "right",
    [
        lambda mean: (np.abs(mean).sum(1).mean(), np.sign(mean) / len(mean)),
        lambda mean: (np.square(mean.astype("f4") - 1).sum(), 2 * (mean - 1)),
        lambda mean: (mean.max(), (mean == mean.max()) * 1.0),
    ],
)
def test_a_right_gradient_passes_the_check(squares, right):
    assert unbraid.train(squares[0], custom=right, **PLAIN).step == 20


@pytest.mark.parametrize(
    ("wrong", "phrase"),
    [
        (lambda mean: ((mean**2).sum(1).mean(), 2 * mean), "finite differences"),
        (lambda mean: ((mean**2).sum(), -2 * mean), "finite differences"),
        (lambda mean: ((mean**2).sum(), 0 * mean), "finite differences"),
        (lambda mean: ((mean**2).sum(), 2.2 * mean), "by 9%"),
        (lambda mean: ((mean**2).sum() + 1e3 * np.random.rand(), 2 * mean), "two values"),
    ],
)
def test_a_wrong_gradient_is_refused_unless_it_is_intended(squares, wrong, phrase):
    with pytest.raises(unbraid.Error, match=phrase):
        unbraid.train(squares[0], custom=wrong, **PLAIN)
    assert unbraid.train(squares[0], custom=wrong, check_gradient=False, **PLAIN).step == 20


def test_a_term_that_starts_flat_is_checked_once_it_acts(squares, folder):
    def hinge(mean):
        excess = np.maximum(np.abs(mean) - 1, 0)
        return (excess**2).sum(), 5 * excess * np.sign(mean)

    with pytest.raises(unbraid.Error, match="finite differences"):
        unbraid.train(squares[0], custom=hinge, out="run", **PLAIN | {"steps": 500, "beta": 0.1})
    assert json.loads((folder / "run/status.json").read_text())["step"] > 0


LOSSES = """
import unbraid.torch

@unbraid.torch.regulariser
def pull(batch):
    return ((batch.mean - 3) ** 2).sum(1).mean()

def broken(mean):
    return 1 / 0
"""
STUDY = """
seeds = [5]
metrics = ["mig"]
base = { data = "squares.npz", method = "beta-vae", width = 0.25, hidden = 16, steps = 20 }
[variants]
plain = {}
mine = { reg = "custom", custom.function = "losses.py:pull", custom.weight = 2 }
broken = { reg = "custom:function=losses.py:broken" }
"""


def test_a_sweep_trains_a_custom_loss_as_an_ordinary_run(squares, folder):
    np.savez("squares.npz", images=squares[0], factors=squares[1])
    (folder / "losses.py").write_text(LOSSES)
    (folder / "s.toml").write_text(STUDY)
    runs = unbraid.sweep("s.toml", quiet=True).to_dict()["runs"]
    assert [run["state"] for run in runs] == ["done", "done", "failed"]
    assert "ZeroDivisionError" in (folder / "runs/s/broken/seed5/error.txt").read_text()

    pull = runpy.run_path("losses.py")["pull"]
    alone = unbraid.train(config="runs/s/mine/seed5/config.toml", custom=pull, report=False)
    assert np.array_equal(alone.encode(), unbraid.load("runs/s/mine/seed5").encode())
    table = unbraid.compare("runs/s", metrics="mig,kl").to_pandas()
    assert table.loc[("mine", "kl"), "mean"] > table.loc[("plain", "kl"), "mean"]

    (folder / "s.toml").write_text(STUDY.replace("losses.py:pull", "losses.py:push"))
    with pytest.raises(unbraid.SettingError, match=r"custom\.function"):
        unbraid.sweep("s.toml", quiet=True)
