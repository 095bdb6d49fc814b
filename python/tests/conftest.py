"""These tests run against the installed wheel, each in an empty folder."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = Path(sysconfig.get_path("scripts"), "unbraid")
TINY = {"width": 0.25, "hidden": 16, "latents": 4, "batch_size": 16, "report": False}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNBRAID_DATA", os.fspath(tmp_path / "cache"))
    return tmp_path


def command(line):
    done = subprocess.run([PROGRAM, *line.split(), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    factors = rng.integers(4, size=(400, 2))
    codes = np.hstack([factors, np.zeros((400, 1))]) + 0.3 * rng.normal(size=(400, 3))
    return codes.astype("f4"), factors


@pytest.fixture
def squares():
    """A square at each of 12 × 12 places."""
    factors = np.array([divmod(row, 12) for row in range(144)])
    images = np.zeros((144, 16, 16), "u1")
    for image, (y, x) in zip(images, factors, strict=True):
        image[y : y + 5, x : x + 5] = 255
    return images, factors


@pytest.fixture
def cells():
    """Sparse counts of 150 genes in two kinds of cell."""
    rng = np.random.default_rng(0)
    kinds = np.arange(300) % 2
    means = rng.gamma(0.5, 1, (2, 150))[kinds] * rng.uniform(0.5, 2, (300, 1))
    obs = pd.DataFrame({"kind": pd.Categorical.from_codes(kinds, ["B", "T"])}).rename(index=str)
    var = pd.DataFrame(index=[f"gene {gene}" for gene in range(150)])
    return anndata.AnnData(scipy.sparse.csr_matrix(rng.poisson(means).astype("i4")), obs, var)
