"""Arrays in memory are read as files are, and brief calls give what long ones do."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import unbraid
from conftest import TINY

FOR_TABLES = {"method": "beta-vae", "hidden": 16, "latents": 2, "report": False}


def assert_read_as_file(run, array, **settings):
    np.save("array.npy", array)
    expected = run.encode("array.npy", **settings)
    assert np.array_equal(run.encode(array, **settings), expected)


@pytest.mark.filterwarnings("ignore::unbraid.UnbraidWarning")
@pytest.mark.parametrize("count", [1, 144])
def test_images_in_memory_give_the_codes_of_their_file(squares, count):
    run, images = unbraid.train(squares[0], **TINY, steps=5), squares[0][:count]
    larger = images.repeat(2, axis=1).repeat(3, axis=2)
    colours = np.stack([images, images // 2, images // 3], axis=1)
    forms = [images, images > 0, images / 255, images.astype(">i2"), images.astype("f2")]
    for array in [*forms, np.asfortranarray(images), images[:, ::-1], larger, colours]:
        assert_read_as_file(run, array)
    assert_read_as_file(run, images / 127.5 - 1, pixel_range=(-1, 1))
    assert_read_as_file(run, images.transpose(1, 2, 0), axes="HWN")


@pytest.mark.filterwarnings("ignore::unbraid.UnbraidWarning")
def test_rows_in_memory_give_the_codes_of_their_file(table):
    rows = table[0]
    run, holed = unbraid.train(rows, **FOR_TABLES, steps=5), rows[:4].copy()
    holed[1, 2] = np.nan
    for array in [rows, rows[:1], rows[0], holed, rows[:5].astype(">f8"), rows[:9].astype("i8")]:
        assert_read_as_file(run, array)
    assert_read_as_file(run, np.asfortranarray(rows))


@pytest.mark.filterwarnings("ignore::unbraid.UnbraidWarning")
def test_a_brief_call_gives_the_result_of_a_call_with_threads(table, squares):
    frame = pd.DataFrame(table[0], columns=list("abc")).assign(kind=["x", "y"] * 200)
    for out, data, settings in [("rows", frame, FOR_TABLES), ("images", squares[0], TINY)]:
        run = unbraid.train(data, **settings, steps=5, out=out)
        codes = run.encode(data[:1])
        assert np.array_equal(codes, run.encode(data[:1], threads=2))
        np.testing.assert_equal(run.decode(codes), run.decode(codes, threads=2))
        with pytest.raises(unbraid.SettingError, match="threads"):
            run.encode(data[:1], threads=0)


def test_a_brief_call_warns_and_refuses(table):
    run = unbraid.train(table[0], **FOR_TABLES, steps=5)
    with pytest.warns(unbraid.UnbraidWarning, match="far outside"):
        run.encode(table[0][:1] + 1e4)
    bad = [np.zeros((0, 3)), np.zeros((2, 0)), np.zeros((2, 4)), np.zeros((2, 3, 3))]
    for array in [*bad, np.full((1, 3), np.inf), np.full((1, 3), "a"), np.zeros((1, 3), "c8")]:
        with pytest.raises(unbraid.DataError):
            run.encode(array)


@pytest.mark.skipif(os.name != "posix", reason="it needs fork")
def test_brief_calls_work_in_threads_and_after_a_fork(table):
    run, rows = unbraid.train(table[0], **FOR_TABLES, steps=5), list(table[0][:20, None])
    expected = [run.encode(row) for row in rows]
    with ThreadPoolExecutor(3) as threads:
        assert np.array_equal(list(threads.map(run.encode, rows)), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.map_async(run.encode, rows).get(120), expected)
