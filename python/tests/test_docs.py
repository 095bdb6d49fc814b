"""The commands and examples of the docs, each page in a folder of small stand-ins for its files."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import CHECKOUT, PROGRAM, command
from PIL import Image

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
MINIATURES = CHECKOUT / "crates/data/tests/fixtures/datasets"
# Their commands are whole experiments, and so are only parsed.
EXPERIMENTS = {"findings.md", "performance.md"}
PLACEHOLDERS = {"NAME": "beta-vae", "N": "1", "DATA": "soft-discs"}
SMALL = "--method beta-vae --set network=mlp --set hidden=16 --steps 3 --no-report"
SWEEP = """
seeds = 2
metrics = ["mig", "dci"]
base = { data = "images.npz", factors = "labels.csv", network = "mlp", hidden = 16, steps = 3 }
variants = { base = { beta = 1 }, plain = { beta = 2 } }
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        for part in line.split(" && "):
            words = shlex.split(re.split(r" [>|] ", part)[0], comments=True)
            if words[:1] == ["unbraid"]:
                yield [PLACEHOLDERS.get(word, word) for word in words[1:]]


def shrunk(words, page):
    """The same command at a size that takes seconds."""
    if page.name in EXPERIMENTS or words[:2] == ["data", "get"]:
        return [*words, "--help"]
    # ICA takes no steps.
    if words[0] == "train" and "ica" not in words:
        for flag in set(words) & {"--steps", "--budget"}:
            del words[words.index(flag) : words.index(flag) + 2]
        return [*(word for word in words if word != "--no-report"), "--steps", "3", "--no-report"]
    if words[0] == "score":
        return words if "--resamples" in words else [*words, "--resamples", "0"]
    if "python/examples/own_vae.toml" in words:
        return [*words, "--set", "steps=2", "--max-seeds", "1", "--out", "runs/own_vae"]
    if "--max-seeds" in words:
        return [*words, "--set", "data=soft-discs", "--set", "steps=2"]
    if words[:2] == ["fair", "fit"]:
        return [*words, "--set", "steps=20", "--set", "tries=1"]
    return [*words, "--dry-run"] if "slurm" in words else words


def write_stand_ins(images, factors):
    rng, (y, x) = np.random.default_rng(0), factors.T
    labels = pd.DataFrame({"shape": y // 4, "size": x // 3, "hired": x // 6, "sex": y % 2})
    codes = rng.normal(np.tile(labels, 2), 0.1)
    labels.to_csv("labels.csv", index=False)
    labels.rename(index="{}.png".format).to_csv("y.csv", index_label="file")
    for name, array in {"codes": codes, "inputs": codes, "embedding": codes[:, :2]}.items():
        np.save(name, array)
    wide = pd.DataFrame(codes).add_prefix("z")
    wide.to_csv("codes.csv", index=False)
    wide.join(labels).to_csv("results.csv", index=False)
    for name in ("people", "new"):
        wide.assign(sex=y % 2, race=x % 3).to_csv(f"{name}.csv", index=False)
    for name in ("applicants", "new-applicants"):
        labels.assign(age=20 + x + y, job=np.where(x % 3, "cook", "clerk")).to_csv(
            f"{name}.csv", index=False
        )
    cells = {"cell_type": y // 4, "batch": x % 2, "donor": x}
    cells = anndata.AnnData(codes, pd.DataFrame(cells).rename(index=str).astype("category"))
    cells.obsm = {"X_pca": codes, "X_scVI": codes, "X_umap": codes[:, :2]}
    cells.write_h5ad("cells.h5ad")

    np.savez("images.npz", images=images)
    np.save("clips.npy", np.stack([np.roll(images, t, 1) for t in range(3)], 1)[..., None])
    for name in ("photos", "new"):
        Path(name).mkdir()
    for row, image in enumerate(map(Image.fromarray, images)):
        image.save(f"photos/{row}.png")
        clip = Path("clips", ["turn", "grow"][row // 3 % 2], f"{row // 3:03}")
        clip.mkdir(parents=True, exist_ok=True)
        image.save(clip / f"frame{row % 3}.png")
    shutil.copytree("photos", "moved/photos")
    for name in ("new/0.png", "mine.png", "cat.jpg"):
        image.save(name)
    for name in ("study", "gap"):
        Path(f"{name}.toml").write_text(SWEEP)
    for name in ("dsprites", "shapes3d", "isaac3d", "mnist", "celeba", "utkface"):
        shutil.copytree(MINIATURES / name, name)


def prepare(page):
    """Makes what a page takes for granted."""
    match page.name:
        case "runs.md":
            command(f"train photos {SMALL} --out RUN")
        case "scoring.md":
            command(f"train images.npz --factors labels.csv {SMALL} --out runs/first")
        case "sweeps.md":
            command("sweep study.toml --out study")
            shutil.copytree("study", "runs/study")
            shutil.copytree(CHECKOUT / "studies", "studies")
            shutil.copytree(CHECKOUT / "python/examples", "python/examples")
            Path("mine").mkdir()
            Path("mine/seed0.json").write_text(json.dumps(command("score codes.npy labels.csv")))
        case "flows.md":
            Path("labels.csv").write_text("transformation\n" + "turn\ngrow\n" * 72)


def write_faces():
    """The miniatures have too few faces for a fit."""
    rng = np.random.default_rng(0)
    names, attributes = [f"{row:06}.jpg" for row in range(200)], ["Attractive", "Male", "Young"]
    table = pd.DataFrame(rng.choice([-1, 1], (200, 3)), names, attributes)
    for name in ("train", "test", "hq"):
        table.to_csv(f"{name}.csv", index=False)
        np.savez(name, embeddings=rng.normal(np.tile(table, 3)))
    for folder in ("celeba/img_align_celeba", "utkface/UTKFace"):
        shutil.rmtree(Path(folder).parent)
        Path(folder).mkdir(parents=True)
    rows = table.to_csv(sep=" ", header=False)
    Path("celeba/list_attr_celeba.txt").write_text(f"200\n{' '.join(attributes)}\n{rows}")
    parts = (f"{name} {2 * (row % 2)}\n" for row, name in enumerate(names))
    Path("celeba/list_eval_partition.txt").write_text("".join(parts))
    for row, name in enumerate(names):
        face = Image.new("RGB", (178, 218), tuple(rng.integers(256, size=3)))
        face.save(f"celeba/img_align_celeba/{name}")
        face.save(f"utkface/UTKFace/{20 + row % 31}_{row % 2}_{row % 3}_2017{row:013}.jpg.chip.jpg")


def embed_pixels():
    """In place of the guide's pretrained model, which would have to be downloaded."""
    for part in ("train", "test"):
        pixels = np.load(f"task/{part}.npy")[:, ::4, ::4]
        np.savez(part, embeddings=pixels.reshape(len(pixels), -1) / 255)


def cases():
    """Each page's commands, with those that need a GPU apart."""
    for page in PAGES:
        for on_gpu in (False, True):
            if chosen := [words for words in commands(page) if ("gpu" in str(words)) == on_gpu]:
                name, marks = page.name + "-gpu" * on_gpu, [pytest.mark.gpu] * on_gpu
                yield pytest.param(page, chosen, id=name, marks=marks)


@pytest.mark.parametrize(("page", "chosen"), list(cases()))
def test_the_commands_of_a_page_run_in_turn(page, chosen, squares):
    write_stand_ins(*squares)
    prepare(page)
    for words in chosen:
        if words[:4] == ["fair", "fit", "train.npz", "task/train.csv"]:
            embed_pixels()
        if words[:4] == ["fair", "fit", "train.npz", "train.csv"]:
            write_faces()
        done = subprocess.run([PROGRAM, *shrunk(words, page)], capture_output=True, text=True)
        is_allowed = done.returncode == 0 or (done.returncode == 3 and "--fail-if" in words)
        assert is_allowed, f"unbraid {shlex.join(words)}\n{done.stderr}"


def test_the_python_guides_examples_run_in_turn():
    names = {}
    for block in blocks(CHECKOUT / "docs/python.md", "python"):
        exec(block, names)
    assert names["scores"]["mig"] > 0.5 and names["images"].shape == (8, 32, 32, 1)


def test_the_other_python_examples_run(squares, table):
    write_stand_ins(*squares)
    command(f"train photos {SMALL} --set channels=3 --out RUN")
    command("export RUN --out model.onnx")
    names = dict(zip(("codes", "labels"), table, strict=True))
    for page in ("README.md", "docs/runs.md"):
        exec("".join(blocks(CHECKOUT / page, "python")), names)
    assert names["scores"]["mig"] > 0.3 and names["mean"].shape == (1, 10)


def test_the_files_of_settings_are_accepted(squares):
    write_stand_ins(*squares)
    for page in ("training.md", "methods.md"):
        Path("mine.toml").write_text("".join(blocks(CHECKOUT / "docs" / page, "toml")))
        assert command("train images.npz --config mine.toml --steps 3 --no-report")["steps"] == 3
    Path("gap.toml").write_text("".join(blocks(CHECKOUT / "docs/sweeps.md", "toml")))
    assert len(command("sweep gap.toml --on print")["runs"]) == 90
