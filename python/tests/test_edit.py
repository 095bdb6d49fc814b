"""`Run.edit` returns samples in the form in which they came."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import unbraid
from conftest import TINY
from unbraid.errors import SettingError

QUICK = TINY | {
    "width": None,
    "method": "beta-vae",
    "beta": 1,
    "lr": 0.003,
    "latents": 1,
    "quiet": True,
}


@pytest.fixture
def staff():
    level = np.random.default_rng(0).uniform(0, 10, 400)
    frame = pd.DataFrame(
        {
            "note": [f"remark {row}" for row in range(400)],
            "age": pd.array(np.rint(20 + 4 * level), "Int64"),
            "pay": (10 + level).astype("f4"),
            "grade": pd.Categorical(np.where(level > 5, "senior", "junior")),
            "desk": np.where(level > 3, "window", "hall"),
            "leads": level > 7,
            "joined": pd.Timestamp("2020-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(np.rint(30 * level), "D"),
            "skills": list(np.column_stack([level, -level])),
            "level": level,
        },
        index=[f"s{row}" for row in range(400)],
    )
    frame.loc["s3", ["age", "pay", "grade", "joined"]] = None
    return frame


def test_a_frame_comes_back_with_its_index_types_and_other_columns(staff):
    run, original = unbraid.train(staff, "level", steps=800, **QUICK), staff.copy()
    pd.testing.assert_frame_equal(run.edit(staff, {"level": 0}), staff, check_exact=True)
    edited = run.edit(staff, {"level": 2})
    pd.testing.assert_frame_equal(staff, original)
    pd.testing.assert_frame_equal(edited[["note", "level"]], staff[["note", "level"]])
    pd.testing.assert_frame_equal(edited.isna(), staff.isna())
    assert edited.dtypes.equals(staff.dtypes)
    middle = staff.level.between(1, 6)
    assert (edited.pay - staff.pay)[middle].mean() == pytest.approx(2, abs=0.6)
    assert (edited.joined - staff.joined)[middle].mean().days == pytest.approx(60, abs=20)
    assert np.stack((edited.skills - staff.skills)[middle]).mean(0) == pytest.approx([2, -2], 0.3)
    for name, label in {"grade": "senior", "desk": "window", "leads": True}.items():
        assert (edited[name] == label).sum() > (staff[name] == label).sum() + 20

    frame = pl.from_pandas(staff)
    in_polars = run.edit(frame, {"level": 2})
    assert in_polars.schema == frame.schema
    assert in_polars.equals(pl.from_pandas(edited))
    assert np.allclose(
        pd.read_csv(run.edit_to(staff, {"level": 2}, "up.csv")).pay, edited.pay, equal_nan=True
    )
    for moves in ({}, {"levle": 1}, {"z0": "1"}, [1.0]):
        with pytest.raises(SettingError):
            run.edit(staff, moves)


def test_an_array_keeps_its_type_and_its_unseen_columns(table):
    codes = table[0]
    run = unbraid.train(codes, steps=100, ignore="1", **QUICK)
    assert np.array_equal(run.edit(codes, {"z0": 0}), codes)
    edited = run.edit(codes, {"z0": 1})
    assert edited.dtype == codes.dtype
    assert np.array_equal(edited[:, 1], codes[:, 1]) and (edited[:, 0] != codes[:, 0]).mean() > 0.9
    assert np.allclose(run.edit(codes[5:6], {"z0": 1}), edited[5], atol=1e-5)
    np.save("codes.npy", codes)
    assert np.allclose(run.edit("codes.npy", {"z0": 1})["2"], edited[:, 2])


def test_sparse_counts_stay_sparse_counts(cells):
    run = unbraid.train(cells[:, :120], steps=300, **QUICK)
    assert (run.edit(cells, {"kind": 0}).X != cells.X).nnz == 0
    edited = run.edit(cells, {"kind": 1})
    assert scipy.sparse.issparse(edited.X) and edited.X.dtype == cells.X.dtype
    assert edited.obs.equals(cells.obs) and (edited.X[:, 120:] != cells.X[:, 120:]).nnz == 0
    # The B cells have become like the T cells.
    means = [each.toarray()[:, :120].mean(0) for each in (edited.X[::2], cells.X[1::2])]
    assert np.corrcoef(means)[0, 1] > 0.9
    columns = run.edit(cells.X[:, :120].tocsc(), {"kind": 1})
    assert columns.format == "csc" and (columns != edited.X[:, :120]).nnz == 0


def test_images_keep_their_shape_and_type(squares):
    images = squares[0]
    run = unbraid.train(images, steps=100, **QUICK)
    for given in (images, images / 300):
        assert np.array_equal(run.edit(given, {"z0": 0}), given)
    edited = run.edit(images, {"z0": 3})
    assert (edited.shape, edited.dtype) == (images.shape, images.dtype)
    assert (edited != images).any()
