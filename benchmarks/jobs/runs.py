"""Jobs that train a model or use one."""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import polars as pl
import pyarrow.csv
import pyarrow.parquet
import unbraid
from PIL import Image, ImageOps
from sklearn.decomposition import PCA, FastICA
from training import KEEP_PAGES, output

from . import inputs
from .inputs import Array
from .job import Job, Jobs, Peer, Reported

LATENTS, SIDE = 10, 64
train = partial(unbraid.train, report=False, quiet=True)


class Model:
    """A briefly trained run in the folder `run`, with its graphs in onnxruntime."""

    def __init__(self, data: Any) -> None:
        self.run = train(data, method="beta-tcvae", latents=LATENTS, steps=5, out="run")
        self.run.export("model.onnx")
        self.encoder = onnxruntime.InferenceSession("model.encoder.onnx")
        self.decoder = onnxruntime.InferenceSession("model.decoder.onnx")

    def encode(self, samples: Array) -> Array:
        return self._in_batches(self.encoder, samples)

    def decode(self, codes: Array) -> Array:
        return self._in_batches(self.decoder, codes)

    def _in_batches(self, session: Any, values: Array) -> Array:
        """onnxruntime is fastest on batches that fit its cache."""
        size = 32 if self.run.image_shape else 2048
        name, wanted = session.get_inputs()[0].name, [session.get_outputs()[0].name]
        starts = range(0, len(values), size)
        parts = [session.run(wanted, {name: values[at : at + size]})[0] for at in starts]
        return np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts))


def steps(title: str, data: Array, count: int, peer_flags: str) -> Job:
    np.save("data.npy", data)

    def peer() -> Reported:
        """The time of the steps alone, without compiling, loading batches or saving."""
        flags = f"{peer_flags} --setting compiled --steps {count} --threads {pl.thread_pool_size()}"
        found = output([sys.executable, "benchmarks/torch_vae.py", *flags.split()], KEEP_PAGES)
        return Reported(json.loads(found)["ms"] * count / 1000)

    method = f"--method beta-tcvae --set latents={LATENTS} --steps {count}"
    return Job(
        title,
        f"train data.npy {method} --no-report --out out/run",
        lambda: train(data, method="beta-tcvae", latents=LATENTS, steps=count, out="out/run"),
        Peer("Compiled PyTorch, steps alone", peer),
    )


def train_on_pictures(scale: int) -> Job:
    title = "`train`, β-TCVAE: **50** steps on pictures"
    return steps(title, inputs.pictures(1000, SIDE), 50 * scale, "--channels 3")


def train_on_rows(scale: int) -> Job:
    title = "`train`, β-TCVAE: **500** steps on 200 columns"
    return steps(title, inputs.mixed_sources(5000, 200, 12), 500 * scale, "--columns 200")


def ica(scale: int) -> Job:
    rows = inputs.mixed_sources(10_000 * scale, 100, LATENTS)

    def peer() -> object:
        """Whitens once, gives each start half the rows, and refines one on all, as unbraid does."""
        white = PCA(LATENTS, whiten=True).fit_transform(rows)
        half = white[: min(len(white) // 2, 20_000)]
        starts = [FastICA(whiten=False, random_state=seed).fit(half) for seed in range(10)]
        return FastICA(whiten=False, w_init=starts[0].components_).fit(white)

    return Job(
        "`train`, `ica` from ten starts: **10,000** × 100",
        f"train rows.npy --method ica --set latents={LATENTS} --no-report --out out/run",
        lambda: train(rows, method="ica", latents=LATENTS, out="out/run"),
        Peer("scikit-learn", peer, lambda: np.load("rows.npy")),
    )


def samples(noun: str, count: int) -> tuple[Model, Array]:
    """A model, and so many samples for it, which are also saved as `data.npy`."""
    size = max(count, 200)
    made = inputs.pictures(size, SIDE) if noun == "picture" else inputs.mixed_sources(size, 100, 12)
    np.save("data.npy", made[:count])
    return Model(made[:200]), made[:count]


def counted(noun: str, count: int) -> str:
    return f"**{count:,}** {noun}{'s' * (count > 1)}"


def encode(noun: str, count: int, scale: int) -> Job:
    model, data = samples(noun, count * scale)
    codes = model.encode(data)
    return Job(
        f"`encode`: {counted(noun, count)}",
        "encode run data.npy --out out/codes.npy" if count > 1 else None,
        lambda: model.run.encode(data, quiet=True),
        Peer("onnxruntime", lambda: model.encode(data), arrays("encoder", "data.npy", codes)),
    )


def decode(noun: str, count: int, scale: int) -> Job:
    model, data = samples(noun, count * scale)
    codes = model.encode(data)
    np.save("codes.npy", codes)
    files = arrays("decoder", "codes.npy", model.decode(codes))
    return Job(
        f"`decode`: {counted(noun, count)}",
        "decode run codes.npy --out out/samples.npy" if count > 1 else None,
        lambda: model.run.decode(codes),
        Peer("onnxruntime", lambda: model.decode(codes), files),
    )


def arrays(graph: str, source: str | None, result: Array) -> Callable[[], object]:
    """Opens a graph and any array, and saves the result."""

    def files() -> None:
        onnxruntime.InferenceSession(f"model.{graph}.onnx")
        if source:
            np.load(source)
        np.save("out/result.npy", result)

    return files


def table_file(suffix: str, rows: int) -> tuple[Model, pl.DataFrame, Callable[[], Array]]:
    """A model, a table for it in `table.SUFFIX`, and pyarrow's reader of that file."""
    frame = pl.DataFrame(inputs.mixed_sources(rows, 100, 12).astype("f8").round(4))
    getattr(frame, f"write_{suffix}")(f"table.{suffix}")
    read = pyarrow.csv.read_csv if suffix == "csv" else pyarrow.parquet.read_table
    return Model(frame[:200]), frame, lambda: numbers(pl.DataFrame(read(f"table.{suffix}")))


def numbers(frame: pl.DataFrame) -> Array:
    return frame.cast(pl.Float32).to_numpy(order="c")


def encode_file(suffix: str, scale: int) -> Job:
    model, _, read = table_file(suffix, 20_000 * scale)
    return Job(
        f"`encode` a `.{suffix}`: **20,000** × 100",
        f"encode run table.{suffix} --out out/codes.npy",
        lambda: model.run.encode(f"table.{suffix}", quiet=True),
        Peer(
            "pyarrow, onnxruntime",
            lambda: model.encode(read()),
            arrays("encoder", None, model.encode(read())),
        ),
    )


def edit(scale: int) -> Job:
    model, frame, read = table_file("csv", 10_000 * scale)

    def peer() -> pl.DataFrame:
        rows = numbers(frame)
        codes = model.encode(rows)
        moved = codes + np.eye(LATENTS, dtype="f4")[0]
        return pl.DataFrame(rows + model.decode(moved) - model.decode(codes))

    edited = peer().to_arrow()
    return Job(
        "`edit` a `.csv`: **10,000** × 100",
        "edit run table.csv --move z0=+1 --out out/edited.csv",
        lambda: model.run.edit(frame, {"z0": 1}, quiet=True),
        Peer(
            "pyarrow, onnxruntime",
            peer,
            lambda: (read(), pyarrow.csv.write_csv(edited, "out/edited.csv")),
        ),
    )


def encode_photos(title: str, count: int, size: tuple[int, int], suffix: str, scale: int) -> Job:
    model, paths = Model(inputs.pictures(200, SIDE)), inputs.photos(count * scale, size, suffix)

    def read(path: Path) -> Array:
        with Image.open(path) as image:
            image.draft("RGB", (SIDE, SIDE))
            return np.asarray(ImageOps.fit(image, (SIDE, SIDE), Image.Resampling.BOX))

    def peer() -> Array:
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            return model.encode(np.stack(list(threads.map(read, paths))))

    return Job(
        f"`encode` a folder: {title}",
        "encode run photos --out out/codes.npy",
        lambda: model.run.encode("photos", quiet=True),
        Peer("Pillow, onnxruntime", peer, arrays("encoder", None, peer())),
    )


JOBS: Jobs = {
    "train-pictures": train_on_pictures,
    "train-rows": train_on_rows,
    "ica": ica,
    "encode-row": partial(encode, "row", 1),
    "encode-rows": partial(encode, "row", 20_000),
    "encode-picture": partial(encode, "picture", 1),
    "encode-pictures": partial(encode, "picture", 300),
    "decode-rows": partial(decode, "row", 20_000),
    "decode-picture": partial(decode, "picture", 1),
    "decode-pictures": partial(decode, "picture", 300),
    "csv": partial(encode_file, "csv"),
    "parquet": partial(encode_file, "parquet"),
    "png": partial(encode_photos, "**100** PNGs of 256×192", 100, (256, 192), "png"),
    "jpeg": partial(encode_photos, "**4** JPEGs of 12 megapixels", 4, (4000, 3000), "jpg"),
    "edit": edit,
}
