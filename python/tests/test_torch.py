import json
import runpy
import sys

import numpy as np
import pytest
import torch
import unbraid
from conftest import CHECKOUT

GOLDEN = json.loads((CHECKOUT / "crates/ot/tests/golden/ot.json").read_text())["cases"]


def points(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape), requires_grad=True)


@pytest.mark.parametrize("cost", ["cosine", "scaled_sqeuclidean", "sqeuclidean", "inner"])
def test_distortion_passes_gradcheck(cost):
    def loss(x, y):
        return 3 * unbraid.torch.distortion(x, y, cost=cost)

    assert torch.autograd.gradcheck(loss, (points(7, 3), points(7, 2, 2, seed=1)))


@pytest.mark.parametrize("pairs", [None, [(0, 2)]])
def test_hfs_passes_gradcheck_and_has_its_value(pairs):
    z = points(12, 3)
    assert torch.autograd.gradcheck(lambda z: unbraid.torch.hfs(z, pairs), (z,))
    apart = (z[:, None] - z) ** 2
    each = [
        (apart[:, None, :, a] + apart[:, :, b]).amin(2).max()
        for a, b in pairs or [(0, 1), (0, 2), (1, 2)]
    ]
    assert unbraid.torch.hfs(z, pairs).item() == pytest.approx(sum(each).item())


@pytest.mark.parametrize("case", [c for c in GOLDEN if c["kind"] == "gmg"], ids=lambda c: c["name"])
def test_the_gap_has_the_golden_gradient(case):
    inputs, expected = dict(case["inputs"]), case["expected"]
    x, y = (
        torch.tensor(inputs.pop(side), dtype=torch.float64, requires_grad=True) for side in "xy"
    )
    gap = unbraid.torch.gap(x, y, tolerance=1e-11, **inputs)
    gap.backward()
    for found, key in [(gap.detach(), "gmg"), (x.grad, "gmg_grad_x"), (y.grad, "gmg_grad_y")]:
        np.testing.assert_allclose(found, expected[key], **case["tolerance"])


def test_types_are_kept_and_bad_batches_refused():
    y = points(8, 3).detach().bfloat16().requires_grad_()
    loss = unbraid.torch.gap(points(8, 2, seed=1).detach(), y)
    loss.backward()
    assert loss.dtype == y.grad.dtype == torch.bfloat16 and y.grad.abs().sum() > 0
    for call in [
        lambda: unbraid.torch.gap(y, y[1:]),
        lambda: unbraid.torch.gap(y[:1], y[:1]),
        lambda: unbraid.torch.distortion(y, y * torch.nan),
        lambda: unbraid.torch.distortion(y, y, cost="manhattan"),
        lambda: unbraid.torch.hfs(y * torch.inf),
        lambda: unbraid.torch.hfs(y, [(0, 3)]),
        lambda: unbraid.torch.hfs(np.ones((4, 2))),
    ]:
        with pytest.raises(unbraid.Error):
            call()


def test_the_example_learns(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["vae_with_gap.py", "--steps", "200"])
    runpy.run_path(str(CHECKOUT / "python/examples/vae_with_gap.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    first, last = ([float(x) for x in line.split()[3::2]] for line in (lines[0], lines[2]))
    assert last[0] < first[0] / 2 and last[1] < first[1]
    assert any(line.startswith("MIG") for line in lines)


def test_a_loss_scale_saves_gradients_in_half_precision():
    x, y = points(16, 3).detach(), (1000 * points(16, 2000, seed=1)).detach().half()
    gradients = []
    for each in (y.float().requires_grad_(), y.requires_grad_()):
        (unbraid.torch.distortion(x, each) * 2**14).backward()
        gradients.append(each.grad.float())
    assert (gradients[0] - gradients[1]).norm() < 0.01 * gradients[0].norm()
