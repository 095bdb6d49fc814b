import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import unbraid
from conftest import TINY, command


def weights(run):
    return Path(run, "model.safetensors").read_bytes()


def test_training_encoding_and_decoding_are_those_of_the_command(squares):
    images, factors = squares
    np.savez("squares.npz", images=images, factors=factors)
    flags = "--set width=0.25 --set hidden=16 --set latents=4 --set batch_size=16 --reg hfs"
    expected = command(f"train squares.npz {flags} --steps 20 --metrics mig --out theirs")
    run = unbraid.train(images, factors, **TINY, reg=["hfs"], steps=20, metrics="mig")
    assert weights(run.path) == weights("theirs")
    assert run.summary["metrics"] == expected["metrics"]

    command("encode theirs --out codes.npy")
    command("decode theirs codes.npy --out images.npy")
    run = pickle.loads(pickle.dumps(unbraid.load(run.path)))
    for data in [None, "squares.npz", images, torch.tensor(images[:, None] / 255)]:
        assert np.array_equal(run.encode(data), np.load("codes.npy"))
    assert np.array_equal(run.decode(run.encode()).ravel(), np.load("images.npy").ravel())
    assert run.decode([0, 0, 0, 0]).shape == (1, 16, 16, 1)
    assert run.score(images, factors, metrics="mig")["mig"] == expected["metrics"]["mig"]["value"]
    files = [*run.traverse(), *run.export("model.onnx"), run.report()]
    assert len(files) == 6 and all(file.stat().st_size for file in files)


def test_a_large_array_is_encoded_in_parts(squares, monkeypatch):
    run = unbraid.train(squares[0], **TINY, steps=2)
    whole = run.encode(squares[0])
    monkeypatch.setattr("unbraid._run._CHUNK_BYTES", 1000)
    assert len(run._chunks(squares[0], {})) == 2
    assert np.array_equal(run.encode(squares[0]), whole)


def test_a_frame_is_trained_on_and_decoded_by_column():
    rows = np.arange(300)
    frame = pd.DataFrame(
        {"size": rows % 50 / 7, "team": [["red", "blue", None][r % 3] for r in rows]}
    )
    frame["label"] = rows % 2
    run = unbraid.train(frame, ["label"], hidden=16, steps=20, report=False)
    assert run.columns == ["size", "team"]
    decoded = pd.DataFrame(run.decode(run.encode(frame.head(5))))
    assert decoded.shape == (5, 2) and set(decoded.team) <= {"red", "blue"}

    frame = frame.assign(code=pd.Categorical(rows % 3 * 50)).rename(index=str)
    shuffled = frame[["label"]].sample(frac=1, random_state=0)
    run = unbraid.train(frame, shuffled, hidden=16, steps=2, report=False)
    assert run.columns == ["size", "team", "code"]
    assert list(pd.read_parquet(run.path / "factors.parquet").label) == list(frame.label)
    assert run.decode(np.zeros(run.latents))["code"][0] in {"0", "50", "100"}


def test_failures_have_their_own_types_and_leave_nothing(squares, folder):
    with pytest.raises(unbraid.SettingError, match="nearest is 'beta'"):
        unbraid.train(squares[0], betta=3, out="run")
    with pytest.raises(unbraid.DataError, match="143"):
        unbraid.train(squares[0], squares[1][1:], out="run")
    assert not (folder / "run").exists()
    with pytest.raises(unbraid.RunError, match="not a run folder"):
        unbraid.load("run")
    with pytest.raises(unbraid.DivergedError):
        unbraid.train(squares[0], **TINY, custom=lambda mean: (np.inf, mean))
    run = unbraid.train(squares[0], **TINY, steps=1, out="run")
    with pytest.raises(unbraid.RunError, match="already holds"):
        unbraid.train(1 - squares[0], out="run")
    assert np.array_equal(np.load("run/data.npy"), squares[0])
    with pytest.raises(unbraid.DataError, match="4 latents"):
        run.decode(np.zeros((2, 3)))
    with pytest.raises(unbraid.DataError, match=r"^[^/\\]*$"):
        run.encode(np.full((4, 16, 16), np.nan))


def test_a_regulariser_of_ones_own_pulls_fails_and_resumes(squares):
    def towards_three(mean):
        return ((mean - 3) ** 2).sum(1).mean(), 2 * (mean - 3) / len(mean)

    def tiring(mean):
        calls.append(1)
        return towards_three(mean) if len(calls) < 25 else {}["missing"]

    calls = []
    settings = {**TINY, "steps": 150, "lr": 0.01, "checkpoint_every": 10, "custom.weight": 50}
    whole = unbraid.train(squares[0], custom=towards_three, **settings)
    assert abs(whole.encode().mean() - 3) < 0.5
    with pytest.raises(KeyError, match="missing"):
        unbraid.train(squares[0], custom=tiring, check_gradient=False, out="broken", **settings)
    assert json.loads(Path("broken/status.json").read_text())["state"] == "interrupted"
    with pytest.raises(unbraid.SettingError, match="needs its function"):
        unbraid.resume("broken")
    unbraid.resume("broken", custom=towards_three, report=False)
    assert weights("broken") == weights(whole.path)
    with pytest.raises(unbraid.DataError, match=r"shape \(16, 1\)"):
        unbraid.train(squares[0], custom=lambda mean: (0, mean[:, :1]), **TINY)


def test_a_sweep_is_compared(folder):
    study = "seeds='1..2'\nmetrics=['mig']\n[base]\ndata='soft-discs'\nsteps=5\n[grid]\nbeta=[1, 4]"
    (folder / "study.toml").write_text(study)
    sweep = unbraid.sweep("study.toml")
    assert list(sweep.to_pandas().state) == ["done"] * 4
    found = unbraid.compare(sweep, metrics="mig")
    assert found.to_dict() == command("compare runs/study --metrics mig")
    assert found.to_pandas().loc[("beta=4", "mig"), "n"] == 2 and "beta=4" in found._repr_html_()
    assert unbraid.compare(sweep, by="variant").to_dict()["summary"][0]["runs"] == 4
    trial = unbraid.sweep("study.toml", out="trial", max_seeds=1, beta=2)
    assert list(trial.to_pandas().seed) == [1]


def test_the_gap_and_the_audit_are_those_of_the_command(table):
    np.save("x.npy", table[0])
    np.save("y.npy", table[0] ** 3)
    found = unbraid.gap(table[0], table[0] ** 3, batch_size=50, seed=2)
    assert found.to_dict() == command("gap x.npy y.npy --batch-size 50 --seed 2")
    assert found.to_pandas().gmg[0] == found["gmg"]
    np.save("v.npy", table[1])
    found = unbraid.audit(like=table[1], metrics="mig,3charm")
    assert found.to_dict() == command("audit --like v.npy --metrics mig,3charm")
    assert "rotated" not in found._repr_html_() and "mixed-extras" in found._repr_html_()


def test_a_python_metric_is_audited():
    def correlation(codes, factors):
        return (
            np.abs(np.corrcoef(codes.T, factors.T)[: codes.shape[1], codes.shape[1] :])
            .max(0)
            .mean()
        )

    options = {"metrics": "mcc_pearson", "cases": ["identity", "rotated"]}
    found = unbraid.audit(
        [correlation, unbraid.CustomMetric(lambda z, v: np.nan, "compact")], **options
    )
    scores = found.to_pandas().loc["rotated"]
    assert scores.value["correlation"] == pytest.approx(scores.value["mcc_pearson"], abs=0.01)
    assert not scores.kept["correlation"] and found.to_dict()["metrics"]["lambda"]["kept"] == 0
    with pytest.raises(IndexError):
        unbraid.audit(lambda z, v: z[10**9], **options)
    with pytest.raises(unbraid.DataError, match="must return one number"):
        unbraid.audit(lambda z, v: "high", **options)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_data_set_feeds_a_loader(start):
    if start not in torch.multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform cannot {start}")
    data = unbraid.Dataset("shapes3d-lookalike", image_size=16, channels_first=True)
    loader = torch.utils.data.DataLoader(
        data, 8, num_workers=1, multiprocessing_context=start, timeout=120
    )
    images, factors = next(iter(loader))
    assert images.shape == (8, 3, 16, 16) and images.dtype == torch.float32
    assert np.array_equal(data.samples_with(factors), images)


def test_factors_are_sampled_and_changed():
    data = unbraid.Dataset("dsprites-lookalike", image_size=16)
    images, factors = data.sample(4, seed=1)
    assert np.array_equal(factors, data.sample_factors(4, seed=1))
    factors[:, 3] = (factors[:, 3] + 16) % data.factor_sizes[3]
    moved = data.samples_with(factors)
    assert np.allclose(moved.sum((1, 2, 3)), images.sum((1, 2, 3)), rtol=0.2)
    assert not np.allclose(moved, images)
    assert unbraid.train(data, **TINY, steps=1).image_shape == (16, 16, 1)
    assert np.array_equal(data[-1][0], data[len(data) - 1][0])
    with pytest.raises(IndexError):
        data[len(data)]
    for wrong in [factors + 100, factors + 0.5, factors[:, 1:]]:
        with pytest.raises(unbraid.DataError, match="from 0"):
            data.samples_with(wrong)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_of_rows_gives_the_codes_of_its_file(dtype):
    rows = (np.random.default_rng(0).normal(size=(3000, 7)) * np.arange(1, 8) + 50).astype(dtype)
    run = unbraid.train(rows, method="beta-vae", steps=5, report=False)
    gappy = rows.copy()
    gappy[2900, 3] = np.nan
    for given in [rows, rows[:1], np.asfortranarray(rows), rows[::2], gappy]:
        np.save("given.npy", given)
        assert np.array_equal(run.encode(given), run.encode("given.npy"))
    with pytest.warns(unbraid.UnbraidWarning, match="check their unit"):
        run.encode(1000 * rows)
    gappy[2900, 3] = np.inf
    with pytest.raises(unbraid.DataError, match="inf"):
        run.encode(gappy)


def test_an_array_is_reordered_for_a_model_that_took_its_columns_so():
    rows = np.random.default_rng(0).normal(size=(200, 3)) * [1, 2, 3]
    np.save("rows.npy", rows)
    run = unbraid.train("rows.npy:2,0,1", method="beta-vae", steps=5, report=False)
    assert np.array_equal(run.encode(rows), run.encode("rows.npy"))


def test_rows_keep_their_order_over_many_batches():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=5000), "b": rng.normal(size=5000)})
    frame["team"] = rng.choice(["red", "blue"], 5000)
    run = unbraid.train(frame, method="beta-vae", steps=20, report=False)
    codes, last = run.encode(frame), slice(4990, None)
    assert np.array_equal(codes[last], run.encode(frame[last]))
    for name, column in run.decode(codes).items():
        assert np.array_equal(column[last], run.decode(codes[last])[name])
    edited = run.edit(frame, {"z0": 3})
    assert edited[last].equals(run.edit(frame[last], {"z0": 3}))
    frame.to_csv("rows.csv", index=False)
    run.edit_to("rows.csv", {"z0": 3}, "edited.csv")
    pd.testing.assert_frame_equal(pd.read_csv("edited.csv"), edited, atol=1e-5)
    assert not edited.equals(frame)


def test_labels_are_added_to_a_finished_run(squares):
    run = unbraid.train(squares[0], **TINY, steps=20)
    np.save("labels.npy", squares[1])
    unbraid.resume(run, factors="labels.npy")
    assert "mig" in json.loads((run.path / "scores.json").read_text())["metrics"]


def test_moving_a_latent_that_the_model_ignores_gives_a_warning():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 1)) @ rng.normal(size=(1, 12))
    run = unbraid.train(rows, method="beta-vae", latents=3, steps=2000, hidden=16, report=False)
    idle, _, used = np.argsort(run.encode(rows).std(axis=0))
    with pytest.warns(unbraid.UnbraidWarning, match=f"hardly uses z{idle}.* it uses z{used}"):
        run.edit(rows, {f"z{idle}": 1})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run.edit(rows, {f"z{used}": 1})


def test_a_sweep_checks_its_python_before_it_trains(squares):
    np.savez("squares.npz", images=squares[0], factors=squares[1])
    Path("mine.py").write_text("def train(): pass")
    Path("study.toml").write_text(
        'seeds = 1\n[base]\ndata = "squares.npz"\n[variants.mine]\npython = "mine.py:train"'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.executable", "/bin/false")
        with pytest.raises(unbraid.SettingError, match="'/bin/false' cannot import"):
            unbraid.sweep("study.toml", dry_run=True)
