"""Models of the user's own beside ours: as variants of a sweep, and as scores."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import unbraid
from conftest import CHECKOUT, command
from test_docs import blocks

FUNCTIONS = """
import json
import numpy as np

def project(images):
    return images.reshape(len(images), -1) @ np.random.default_rng(0).normal(size=(256, 3))

def encoder(data, settings, seed):
    return project

def codes(data, settings, seed, folder, weights):
    (folder / "got.json").write_text(json.dumps([settings, seed, int((weights > 0).sum())]))
    return project(data.take(range(len(data)))[0])

def broken(data, settings, seed):
    return 1 / 0

def forgetful(data, settings, seed):
    pass
"""


@pytest.fixture
def study(squares):
    np.savez("squares.npz", images=squares[0], factors=squares[1])
    Path("models").mkdir()
    Path("models/mine.py").write_text(FUNCTIONS)

    def write(variants, base=""):
        top = "seeds = [3]\nmetrics = ['mig', 'factor_vae']\n[base]\ndata = 'squares.npz'"
        Path("s.toml").write_text(f"{top}\nsteps = 2\n{base}\n[variants]\n{variants}")
        return unbraid.sweep("s.toml", quiet=True).to_dict()["runs"]

    return write


def read(path):
    return json.loads(Path(path).read_text())


def test_an_encoder_and_its_codes_are_scored_alike_and_a_failure_stops_neither(study):
    runs = study("""
        a = { python = "models/mine.py:encoder" }
        b = { python = "models.mine:codes", shape = { depth = 2 }, grid.rate = [0.5] }
        c = { python = "models/mine.py:broken" }
        d = { python = "models/mine.py:forgetful" }
        e = { python = "models/mine.py:absent" }
    """)
    assert [run["state"] for run in runs] == ["done"] * 2 + ["failed"] * 3
    reasons = "ZeroDivisionError", "returned nothing", "no function 'absent'"
    assert all(reason in run["error"] for reason, run in zip(reasons, runs[2:], strict=True))
    settings = {"steps": 2, "shape": {"depth": 2}, "rate": 0.5}
    assert read(f"{runs[1]['run']}/work/got.json") == [settings, 3, 144 - 7]

    names = {}
    exec(FUNCTIONS, names)
    data = unbraid.Dataset("squares.npz")
    direct = unbraid.score(names["project"], data, metrics="mig,factor_vae", seed=3, resamples=0)
    assert direct.to_dict()["protocol"]["interventions"]
    for run in runs[:2]:
        stored = read(f"{run['run']}/scores.json")
        assert all(stored[key] == direct.to_dict()[key] for key in ("metrics", "protocol"))


def test_a_function_must_heed_the_rows_that_are_held_out(study):
    variants = 'a.python = "models/mine.py:encoder"\nb.python = "models/mine.py:codes"'
    ignoring, heeding = study(variants, "hold_out = 'factor_0>5'\nvalidation = 0")
    assert "must take `weights`" in ignoring["error"]
    assert read(f"{heeding['run']}/work/got.json")[2] == 72


def test_a_function_gets_a_table_as_our_methods_read_it(study, table):
    np.savetxt("t.csv", table[0], delimiter=",", header="a,b,c", comments="")
    np.save("v.npy", table[1])
    own = 'data = "t.csv", factors = "v.npy", ignore = "c"'
    Path("same.py").write_text("def train(data, settings, seed):\n    return lambda rows: rows")
    (run,) = study(f'a = {{ python = "same.py:train", {own} }}')
    codes = np.load(f"{run['run']}/codes.npy")
    assert codes.shape == (400, 2) and np.allclose(codes.std(0), 1, atol=0.05)


def test_scores_are_compared_by_name_and_seed(table):
    codes, factors = table

    def scores(noise, seed):
        noisy = codes + noise * np.random.default_rng(seed).normal(size=codes.shape)
        return unbraid.score(noisy, factors, metrics="mig", resamples=0, directions=False)

    clean, noisy = ([scores(noise, seed) for seed in range(5)] for noise in (0.1, 1.0))
    found = unbraid.compare({"noisy": noisy, "clean": dict(enumerate(clean))})
    row = found.to_pandas().loc[("clean", "mig")]
    assert (row.n, row.test, row.conclusion) == (5, "paired", "higher")
    assert found.to_dict()["warnings"] == [] and "better on MIG" in repr(found)
    assert f"**{np.mean([each['mig'] for each in clean]):.3f} ±" in found.to_markdown()

    for name, seeds in {"a-noisy": noisy, "clean": clean}.items():
        for seed, each in enumerate(seeds):
            Path(f"{name}-seed{seed}.json").write_text(json.dumps(each.to_dict()))
    assert command("compare .")["summary"][1] == found.to_dict()["summary"][1]

    fewer = unbraid.score(codes[:200], factors[:200], metrics="mig", resamples=0)
    with pytest.warns(unbraid.UnbraidWarning, match="differ in the number of rows"):
        unbraid.compare({"all": clean, "half": fewer})
    for wrong in (clean, {"a": []}, {"a": [0.5]}, {"a": {-1: fewer}}, {"": fewer}):
        with pytest.raises(unbraid.SettingError):
            unbraid.compare(wrong)


def test_the_manuals_python_runs(study):
    study("base.method = 'beta-vae'")
    names = {"encoders": dict.fromkeys((3, 4), lambda images: images.reshape(-1, 256)[:, 100:104])}
    Path("runs/s").rename("study")
    Path("squares.npz").rename("images.npz")
    exec("".join(blocks(CHECKOUT / "docs/sweeps.md", "python")), names)
    assert [group["name"] for group in names["found"].to_dict()["groups"]] == ["base", "mine"]


@pytest.mark.latex
def test_the_example_gives_a_table_that_compiles():
    sweep = unbraid.sweep(CHECKOUT / "python/examples/own_vae.toml", out="study", steps=200)
    assert list(sweep.to_pandas().state) == ["done"] * 9
    found = unbraid.compare(sweep)
    rows = {row["name"]: row for row in found.to_dict()["summary"]}
    assert list(rows) == ["beta-vae", "beta-tcvae", "my-vae"]
    assert rows["my-vae"]["metrics"]["mig"]["n"] == 3 and rows["my-vae"]["metrics"]["mig"]["sd"] > 0

    table = found.to_latex()
    assert "\\textbf" in table and "\\uparrow" in table and "section" not in table
    whole = unbraid.compare(sweep, verbose=True).to_latex()
    Path("paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
        f"\\begin{{table}}\\caption{{Results}}\n{table}\n\\end{{table}}\n{whole}\n\\end{{document}}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(latex, capture_output=True, text=True)
    assert done.returncode == 0 and Path("paper.pdf").stat().st_size > 0, done.stdout
