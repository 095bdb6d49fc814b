"""Sparse matrices and AnnData as training data."""

import anndata
import numpy as np
import pandas as pd
import scipy.sparse
import scipy.stats
import unbraid
from conftest import TINY, command
from safetensors.numpy import load_file

QUICK = TINY | {"width": None, "method": "beta-vae", "steps": 20, "quiet": True}


def test_every_form_of_a_matrix_gives_the_same_model(cells):
    sparse = cells.X
    dense = unbraid.train(sparse.toarray(), **QUICK)
    expected = dense.encode()
    for given in (sparse, sparse.tocsc(), scipy.sparse.coo_array(sparse), cells):
        run = unbraid.train(given, **QUICK)
        assert np.array_equal(run.encode(), expected)
        assert np.array_equal(run.encode(given), expected)
        assert not (run.path / "data.npy").exists()
    scipy.sparse.save_npz("counts.npz", sparse)
    cells.write_h5ad("cells.h5ad")
    for source in ("counts.npz", "cells.h5ad"):
        command(f"encode {dense.path} {source} --out codes.npy")
        assert np.array_equal(np.load("codes.npy"), expected)


def test_an_anndata_brings_its_genes_and_the_named_factors(cells):
    cells.obs["donor"] = pd.array([f"donor {row % 5}" for row in range(len(cells))], "string")
    run = unbraid.train(cells, ["kind"], **QUICK)
    assert run.columns == list(cells.var_names)
    assert list(anndata.read_h5ad(run.path / "data.h5ad").obs) == ["kind"]
    assert np.array_equal(run.encode(cells[:, ::-1]), run.encode())
    scores = run.score(cells, metrics="mig", resamples=0, quiet=True)
    assert [factor["name"] for factor in scores.to_dict()["factors"]] == ["kind", "donor"]


def test_the_reported_loss_is_that_of_scipy(cells):
    settings = QUICK | {"report": True, "validation": 0, "column_weight": 1, "steps": 100}
    run = unbraid.train(cells.X, **settings)
    counts, shares = cells.X.toarray(), np.column_stack([*run.decode(run.encode()).values()])
    means = counts.sum(1, keepdims=True) * shares / shares.sum(1, keepdims=True)
    theta = np.exp(5 * load_file(run.path / "model.safetensors")["counts.dispersion"].astype(float))
    expected = -scipy.stats.nbinom.logpmf(counts, theta, theta / (theta + means)).sum(1).mean()
    assert np.isclose(run.summary["reconstruction"]["training"]["loss"], expected, rtol=1e-5)
