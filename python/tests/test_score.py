import subprocess
import sys

import anndata
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import torch
import unbraid
from conftest import TINY, command


def mig(codes, factors=None, **options):
    return unbraid.score(codes, factors, metrics="mig", resamples=0, **options)["mig"]


def test_the_numbers_are_those_of_the_command(table):
    codes, factors = table
    kind = np.array(["cat", "dog", "eel", None])[factors[:, 0]]
    labels = pd.DataFrame({"kind": kind, "size": factors[:, 1] + codes[:, 2].astype(float)})
    np.save("codes.npy", codes)
    labels.to_csv("labels.csv", index=False)
    expected = command("score codes.npy labels.csv --seed 3 --resamples 4")
    assert unbraid.score("codes.npy", "labels.csv", seed=3, resamples=4).to_dict() == expected
    found = unbraid.score(codes, labels, seed=3, resamples=4).to_dict()
    assert {**found, "notes": 0} == {**expected, "notes": 0}
    assert found["factors"][0]["missing"] > 0 and found["factors"][1]["kind"] == "continuous"


def test_directions_are_typed_and_can_be_left_out():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 600))
    codes = np.c_[a + b, c] @ rng.normal(size=(2, 32))
    scores = unbraid.score(codes, {"a": a, "b": b, "c": c}, metrics="mig")
    mixed, separable = scores.directions["a"], scores.directions["c"]
    assert (mixed.verdict, mixed.mixed_with, separable.verdict) == ("mixed", ["b"], "separable")
    assert mixed.lost["b"].value > 0.9 and separable.linear.value > 0.99
    assert mixed.linear.interval == tuple(scores.to_dict()["directions"]["a"]["linear"]["interval"])
    assert scores.axes_look_arbitrary and "is mixed with" in scores._repr_html_()
    assert not unbraid.score(codes, {"a": a}, metrics="mig", directions=False).directions


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(x.dtype.newbyteorder(">")),
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: pd.DataFrame(x).convert_dtypes(),
        pl.DataFrame,
        lambda x: torch.tensor(x, requires_grad=x.dtype.kind == "f"),
        jnp.asarray,
        scipy.sparse.csr_matrix,
    ],
)
def test_every_kind_of_array_gives_the_same_score(table, convert):
    assert mig(*map(convert, table)) == mig(*table) > 0.5


def test_half_precision_is_widened(table):
    codes, factors = table
    rounded = torch.tensor(codes).bfloat16()
    assert mig(rounded, factors) == mig(jnp.asarray(codes, jnp.bfloat16), factors) > 0.5


def test_frames_and_anndata_name_their_factors(table):
    codes, factors = table
    labels = pd.DataFrame({"a": factors[:, 0], "b": pd.Categorical(factors[:, 1].astype(str))})
    frame = pd.DataFrame(codes, columns=["u", "v", "w"]).join(labels)
    found = unbraid.score(frame, ["a", "b"], metrics="mig", resamples=0)
    assert found["mig"] == mig(*table) and found.to_dict()["latent_names"] == ["u", "v", "w"]
    assert mig(frame, labels) == mig(codes, dict(a=list(factors[:, 0]), b=factors[:, 1]))

    data = anndata.AnnData(np.zeros((400, 5)), obs=labels.rename(index=str), obsm={"X_vae": codes})
    assert mig(data) == mig(data, "a,b", obsm="X_vae") == found["mig"]
    data.obsm["X_pca"] = -codes
    with pytest.raises(unbraid.SettingError, match="X_pca"):
        mig(data)
    with pytest.raises(unbraid.DataError, match="no column 'c'"):
        mig(frame, ["a", "c"])


def test_pandas_rows_are_joined_on_their_index(table):
    codes, factors = (pd.DataFrame(x) for x in table)
    shuffled = factors.sample(frac=1, random_state=0)
    assert mig(codes.rename(index=str), shuffled.rename(index=str)) == mig(*table)
    named = shuffled.rename(index=str)
    assert mig(codes.rename(index=str), {"a": named[0], "b": named[1]}) == mig(*table)
    assert mig(anndata.AnnData(table[0]), named) == mig(*table)
    with pytest.raises(unbraid.DataError, match="two ways"):
        mig(codes, shuffled)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_joined_on_ids_and_factors_are_no_latents(table, frame):
    codes, factors = table
    ids, order = np.arange(400), np.random.default_rng(0).permutation(400)
    own = frame({"id": ids, "a": factors[:, 0], **{f"z{j}": codes[:, j] for j in range(3)}})
    labels = frame({"id": ids[order], "a": factors[order, 0], "b": factors[order, 1]})
    assert mig(own, labels) == mig(*table)
    assert mig(own, own["a"]) == mig(own, {"a": own["a"]}) == mig(codes, factors[:, 0])
    with pytest.raises(unbraid.DataError, match="1 of the 400 .* are unmatched"):
        mig(own, labels[1:])


def test_groups_are_those_of_the_command(table):
    codes, factors = table
    labels = pd.DataFrame({"a": factors[:, 0], "b": factors[:, 1], "who": np.arange(400) % 23})
    np.save("codes.npy", codes)
    labels.to_csv("labels.csv", index=False)
    expected = command("score codes.npy labels.csv --group who --metrics dci --resamples 0")
    for factors, group in [(labels, "who"), (labels[["a", "b"]], labels.who.values + 2**60)]:
        found = unbraid.score(codes, factors, group=group, metrics="dci", resamples=0)
        assert found.to_dict()["metrics"] == expected["metrics"]


def test_a_result_shows_itself(table, folder):
    codes, factors = table
    found = unbraid.score(codes, {"<b>": factors[:, 0], "c": factors[:, 1]}, metrics="mig,sap")
    assert found.to_pandas().loc["mig", "value"] == found["mig"]
    assert "95% interval" in repr(found) and "&lt;b&gt;" in found._repr_html_()
    found.write_page("scores.html")
    assert "MIG" in (folder / "scores.html").read_text()


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda z, v: (z[:50], v), "50 rows"),
        (lambda z, v: (z.T, v), "transposed"),
        (lambda z, v: (z.reshape(200, 2, 3), v), "shape is"),
        (lambda z, v: (z[:0], v[:0]), "shape is"),
        (lambda z, v: (np.where(z > 3.5, np.nan, z), v), "is NaN"),
        (lambda z, v: (np.ma.masked_greater(z, 3.5), v), "is NaN"),
        (lambda z, v: (z.astype(str), v), "real numbers"),
        (lambda z, v: (z * 1j, v), "real numbers"),
        (lambda z, v: ([[1, 2], [3]], v), "as an array"),
        (lambda z, v: (object(), v), "must be an array"),
        (lambda z, v: (z, {"a": v[:, 0], "b": v[1:, 1]}), "differ in length"),
        (lambda z, v: (z, np.where(v > 2, np.inf, v)), "inf in row"),
    ],
)
def test_bad_data_is_explained(table, change, phrase):
    with pytest.raises(unbraid.DataError, match=phrase):
        mig(*change(*table))


def test_bad_options_are_explained_and_doubts_are_warnings(table):
    for options, phrase in [
        ({"metrics": "mug"}, "did you mean 'mig'"),
        ({"seed": -1}, "whole number"),
        ({"threads": 0}, "from 1"),
        ({"split": "random"}, "shuffled, ordered"),
    ]:
        with pytest.raises(unbraid.SettingError, match=phrase):
            unbraid.score(*table, **options)
    with pytest.warns(unbraid.UnbraidWarning, match="rows are few") as caught:
        mig(*(x[:30] for x in table))
    assert caught[0].filename == __file__


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's peak memory")
def test_single_precision_is_not_copied():
    # Directions copy a sample of 15,000 rows, which would blur the bound at this size.
    script = """
import numpy as np, unbraid
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
codes = np.random.default_rng(0).random((100_000, 500), "f4")
before = peak()
unbraid.score(codes, codes[:, :2] > 0.5, metrics="mig", resamples=0, directions=False, threads=2)
assert peak() - before < codes.nbytes / 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_encoder_is_scored_as_a_run_is(squares):
    np.savez("squares.npz", images=squares[0], factors=squares[1])
    run = unbraid.train("squares.npz", steps=30, report=False)
    data = unbraid.Dataset("squares.npz")
    options = {"metrics": "mig,mcc", "resamples": 0}
    assert (
        unbraid.score(run.encode, data, **options).to_dict()["metrics"]
        == run.score(**options).to_dict()["metrics"]
    )


def test_a_module_is_intervened_on_and_left_as_it_was(squares):
    np.savez("squares.npz", images=squares[0], factors=squares[1])

    class Centre(torch.nn.Module):
        def forward(self, images):
            assert images.shape[1:] == (1, 16, 16)
            assert not self.training and not torch.is_grad_enabled()
            ramp = torch.arange(16.0)
            return torch.stack([images.sum(axes) @ ramp / 25 for axes in [(1, 3), (1, 2)]], 1)

    model, data = Centre(), unbraid.Dataset("squares.npz", channels_first=True)
    found = unbraid.score(model, data, metrics="factor_vae,unfairness_interventional", resamples=0)
    assert found["factor_vae"] == 1 and found["unfairness_interventional"] is not None
    assert model.training

    for encoder, error, phrase in [
        (lambda x: 1 / 0, ZeroDivisionError, "by zero"),
        (lambda x: x[1:, 0, 0], unbraid.DataError, "for each sample"),
        (lambda x: (x, x), unbraid.DataError, "returned a tuple"),
        (lambda x: x[:, 0, 0] * np.nan, unbraid.DataError, "NaN"),
    ]:
        with pytest.raises(error, match=phrase):
            mig(encoder, data)


def test_importing_it_imports_no_other_library():
    check = "import sys, unbraid; assert not {'torch', 'sklearn', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_id_is_found_in_a_column_an_index_or_a_mapping(table):
    codes, factors = table
    ids, order = [f"s{row}" for row in range(400)], np.random.default_rng(0).permutation(400)
    z = pd.DataFrame(codes, index=pd.Index(ids, name="id")).iloc[order]
    labels = pd.DataFrame(factors, index=z.index[np.argsort(order)], columns=["a", "b"])
    expected = mig(codes[order], factors[order])
    assert mig(z.reset_index(), labels) == expected
    assert mig(z, labels.reset_index()) == expected
    assert mig(z.reset_index(), {"id": ids, "a": factors[:, 0], "b": labels.b}) == expected
    assert mig(codes, {"a": labels.a, "b": labels.b.iloc[order]}) == mig(codes, factors)


def test_factors_in_rows_are_refused_and_a_file_is_read(table):
    codes, factors = table
    with pytest.raises(unbraid.DataError, match="400 rows .* look transposed"):
        mig(codes, factors.T)
    np.save("factors.npy", factors)
    assert mig(codes, "factors.npy") == mig(*table)


def test_scores_read_as_a_mapping(table):
    scores = unbraid.score(*table, metrics="mig", resamples=0)
    assert "mig" in scores and "sap" not in scores and dict(scores) == {"mig": scores["mig"]}


def test_the_gap_pairs_rows_as_scoring_does(table):
    x = pd.DataFrame(table[0][:60], columns=["a", "b", "c"])
    numbered = x.assign(id=range(60))
    for pair in [(numbered, numbered[::-1]), (numbered, 2 * x.values), (x[1:], x[:0:-1])]:
        assert unbraid.gap(*pair)["dst"] < 1e-10


def test_a_data_set_in_memory_serves_an_encoder_and_a_run(squares):
    images, factors = squares
    data = unbraid.Dataset(torch.from_numpy(images), factors)
    assert np.array_equal(data.take(factors[:, 0] == 3)[1], factors[36:48])

    def corner(batch):
        return np.stack([batch.max(axis=(axis, 3)).argmax(axis=1) for axis in (2, 1)], axis=1)

    assert mig(corner, data) > 0.99
    run = unbraid.train(data, steps=3, **TINY)
    assert (run.path / "data.npy").exists()
    assert mig(run, data) == mig(run)


def test_a_custom_metric_out_of_range_is_named():
    options = {"metrics": "mig", "cases": "identity", "rows": 500}
    with pytest.warns(unbraid.UnbraidWarning, match="well above 1"):
        unbraid.audit([lambda *_: 57, lambda *_: 0], **options)


def test_codes_are_scored_alone(table):
    assert unbraid.score(table[0], metrics="unsupervised")["gaussian_total_correlation"] < 0.1


def test_files_that_share_only_some_ids_are_joined_on_request():
    rows = pd.DataFrame({"id": [f"p{n}" for n in range(100)], "kind": np.arange(100) % 4})
    rows.assign(z=rows.kind + 0.5)[["id", "z"]].to_csv("codes.csv", index=False)
    rows[10:].to_csv("labels.csv", index=False)
    with pytest.raises(unbraid.DataError, match="unmatched"):
        unbraid.score("codes.csv", "labels.csv")
    found = unbraid.score("codes.csv", "labels.csv", unmatched="allow", resamples=0)
    assert found.to_dict()["factors"][0]["missing"] == 10
