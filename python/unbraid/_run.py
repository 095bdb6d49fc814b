"""Trained models."""

import math
import os
import sys
from collections.abc import Mapping
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, is_anndata, is_frame, is_sparse, numbers, to_numpy
from ._call import Call, Names, Source, pairs, source
from ._dataset import Dataset
from ._edit import EditedColumn, amounts, like_frame, like_images, like_numbers
from ._files import MOST_COPIED_BYTES, is_in_memory, scratch, source_without_file, sources
from ._frames import is_table
from ._scores import Scores, scoring
from .errors import DataError

# Images are encoded in chunks, because a larger array would needlessly go through a file.
_CHUNK_BYTES = MOST_COPIED_BYTES
# Samples with this many values in all, such as one 64x64 colour image, are not worth a thread.
_FEW_VALUES = 1 << 14


class Run:
    """A run folder's model, as of its latest checkpoint. `train` and `load` give one."""

    def __init__(self, path: Source) -> None:
        self.path = Path(path).absolute()
        self._run = _native.Run(Call(), self.path)
        self._sample_size = math.prod(self.image_shape or [len(self.columns or [])])
        self.summary: dict[str, Any] | None = None
        """What `unbraid train --json` prints, if this process trained it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.path,), {"summary": self.summary}

    def __repr__(self) -> str:
        return f"<Run {str(self.path)!r}: {self.latents} latents, step {self.step}>"

    @property
    def step(self) -> int:
        return self._run.step

    @property
    def latents(self) -> int:
        return self._run.latents

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, or `None` if it takes a table."""
        return self._run.image_shape

    @property
    def columns(self) -> list[str] | None:
        """The table's columns, or `None` if it takes images."""
        return self._run.columns

    @property
    def labels(self) -> dict[str, list[str]]:
        """The labels that the model holds for each categorical column. An export holds them too."""
        return dict(self._run.labels)

    def encode(
        self, data: Any = None, *, threads: int | None = None, quiet: bool = False, **settings: Any
    ) -> Array:
        """The posterior means of an array, a frame or a source, or else of the training data.

        New data is prepared as the training data was. `settings` such as `axes="NCHW"`,
        `pixel_range=(-1, 1)` or `encoding="latin1"` say how to read it.
        """
        encoding = settings.pop("encoding", None)
        is_array = type(data) is np.ndarray
        if not is_array and is_in_memory(data):
            is_array = not (is_table(data) or is_anndata(data) or is_sparse(data))
            data = to_numpy(data, "the data") if is_array else data
        if is_array and not settings and data.ndim == 2 and data.dtype in (np.float32, np.float64):
            call = Call(threads, quiet)
            call.is_brief = self._is_small(data)
            means = self._run.encode_numbers(call, np.require(data, requirements=["C", "A"]))
            if means is not None:
                return means
        parts = [
            self._encode(part, Call(threads, quiet, encoding=encoding), settings)
            for part in (self._chunks(data, settings) if is_in_memory(data) else [data])
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _encode(self, data: Any, call: Call, settings: dict[str, Any]) -> Array:
        call.is_brief = self._is_small(data)
        given = {"data": source_without_file(data, call), "factors": None}
        if given["data"] is not None:
            return self._run.encode(call, given | {"settings": pairs(settings)})
        with scratch() as folder:
            given = sources(folder, data, None, call)
            return self._run.encode(call, given | {"settings": pairs(settings)})

    def _is_small(self, data: Any) -> bool:
        """Whether some samples or codes are so few that starting threads would slow them down."""
        if isinstance(data, np.ndarray):
            rows, given = len(data) if data.ndim > 1 else 1, data.size
        elif is_frame(data):
            rows, given = len(data), math.prod(data.shape)
        elif isinstance(data, Mapping):
            rows = max(map(length_hint, data.values()), default=0)
            given = rows * len(data)
        else:
            return False
        return rows * self._sample_size <= _FEW_VALUES and given <= 16 * _FEW_VALUES

    def _chunks(self, data: Any, settings: dict[str, Any]) -> list[Any]:
        """Splits a large array of images, unless the chunks could be read differently."""
        if self.image_shape is None or is_table(data):
            return [data]
        images = to_numpy(data, "the data")
        size = max(images[:1].nbytes, images.itemsize * self._sample_size)
        count = min(len(images) * size // _CHUNK_BYTES + 1, len(images) // 64)
        if count <= 1 or not str(settings.get("axes", "N")).upper().startswith("N"):
            return [images]
        is_plain = images.dtype == np.uint8 or (images.min() >= 0 and images.max() <= 1)
        return np.array_split(images, count) if is_plain else [images]

    def decode(self, codes: Any, *, threads: int | None = None) -> Any:
        """Images (N, H, W, C) from 0 to 1, or a table as a `dict` of columns."""
        values = np.atleast_2d(numbers(codes, "the codes"))
        if values.ndim > 2 or values.size == 0:
            raise DataError(
                f"the codes must have a row of {self.latents} for each sample, but the shape "
                f"is {values.shape}"
            )
        call = Call(threads)
        call.is_brief = self._is_small(values)
        decoded = self._run.decode(call, values)
        if self.image_shape is not None:
            return decoded.reshape(-1, *self.image_shape)
        return dict(zip(self.columns or [], map(np.asarray, decoded), strict=True))

    def edit(
        self,
        data: Any,
        moves: Mapping[str, float],
        *,
        threads: int | None = None,
        quiet: bool = False,
        **settings: Any,
    ) -> Any:
        """Changes real samples, as `x + decode(z') - decode(z)`, and keeps all else about them.

        Args:
            data: A frame, an array, a sparse matrix or an AnnData, of which an edited copy is
                returned. A source gives what `decode` does. Images come at the model's size.
            moves: The amount to add to each latent, such as `{"z3": 1.5}`, or to a factor that a
                latent follows, in the factor's units.
            **settings: How to read the data, as in `encode`.
        """
        call = Call(threads, quiet, encoding=settings.pop("encoding", None))
        with scratch() as folder:
            given = self._editing(folder, data, moves, settings, call)
            if self.image_shape is None and is_in_memory(data) and not is_table(data):
                return self._edit_matrix(folder, data, given, call)
            edited = self._run.edit(call, given)
        if self.image_shape is not None:
            images = edited.reshape(-1, *self.image_shape)
            return like_images(images, data) if is_in_memory(data) else images
        columns = [EditedColumn(*column) for column in edited]
        if is_frame(data):
            return like_frame(columns, data)
        return dict(zip(self.columns or [], map(EditedColumn.array, columns), strict=True))

    def edit_to(
        self,
        data: Any,
        moves: Mapping[str, float],
        out: Source,
        *,
        threads: int | None = None,
        quiet: bool = False,
        **settings: Any,
    ) -> Path:
        """Edits like `edit`, and writes the result to `out` as `unbraid edit` does."""
        call = Call(threads, quiet, encoding=settings.pop("encoding", None))
        with scratch() as folder:
            self._run.edit_to(call, self._editing(folder, data, moves, settings, call), out)
        return Path(out)

    @staticmethod
    def _editing(
        folder: Path, data: Any, moves: Mapping[str, float], settings: dict[str, Any], call: Call
    ) -> dict[str, Any]:
        if data is None:
            raise DataError("give the data to edit")
        given = {"moves": amounts(moves), "settings": pairs(settings)}
        return given | sources(folder, data, "none", call)

    def _edit_matrix(self, folder: Path, data: Any, given: dict[str, Any], call: Call) -> Any:
        """Edits an array, a sparse matrix or an AnnData through a file, so sparse stays sparse."""
        result = data.to_memory(copy=True) if is_anndata(data) else None
        matrix = data if result is None else result.X
        out = folder / ("edited.npz" if is_sparse(matrix) else "edited.npy")
        self._run.edit_to(call, given, out)
        if is_sparse(matrix):
            edited = type(matrix)(like_numbers(sys.modules["scipy.sparse"].load_npz(out), matrix))
        else:
            matrix = to_numpy(matrix, "the data")
            edited = like_numbers(np.load(out), matrix).reshape(matrix.shape)
        if result is None:
            return edited
        result.X = edited
        return result

    def score(
        self,
        data: Any = None,
        factors: Any = None,
        *,
        metrics: Names = None,
        resamples: int | None = None,
        split: str = "shuffled",
        exact: bool = False,
        seed: int | None = None,
        directions: bool = True,
        id: Names = None,
        encoding: str | None = None,
        threads: int | None = None,
        quiet: bool = False,
    ) -> Scores:
        """Scores it on its training data and factors, or on others. See `unbraid.score`."""
        options = scoring(metrics, resamples, split, exact, seed, directions)
        return self._score(
            data, factors, options, Call(threads, quiet, encoding=encoding, id=id), {}
        )

    def _score(
        self, data: Any, factors: Any, options: dict[str, Any], call: Call, kinds: dict[str, Names]
    ) -> Scores:
        if data is None and isinstance(factors, Dataset):
            data, factors = factors, None
        reading: dict[str, Any] = {}
        if isinstance(data, Dataset):
            data, own, reading = data._given
            factors = own if factors is None else factors
        call.encoding = call.encoding or reading.get("encoding")
        # The run's own image size replaces the data set's.
        settings = reading | kinds | {"image_size": None, "encoding": None}
        settings["id"] = call.id or reading.get("id")
        with scratch() as folder:
            given = sources(folder, data, factors, call) | {"settings": pairs(settings)}
            return Scores(self._run.score(call, given, options))

    def traverse(
        self,
        out: Source | None = None,
        *,
        flow: str | list[str] | None = None,
        image: Source | None = None,
        threads: int | None = None,
        quiet: bool = False,
    ) -> list[Path]:
        """Draws what each latent does, or follows learned flows, and returns the files.

        `out` is a .png, a .gif or, for a table, a .csv; by default they go in the run's folder.
        `image` is a picture to start from.
        """
        flows = [flow] if isinstance(flow, str) else list(flow or [])
        return list(
            map(Path, self._run.traverse(Call(threads, quiet), source(out), flows, source(image)))
        )

    def name_flows(self, **names: str) -> list[str]:
        """Names flows learned without labels, as in `flow_0="turn"`, and returns all the names."""
        return self._run.name_flows([(old, str(new)) for old, new in names.items()])

    def report(
        self, *, show_rows: bool = False, threads: int | None = None, quiet: bool = False
    ) -> Path:
        """Writes the scores, the traversals and the report again, and returns the report's path.

        `show_rows` lets the report show single rows of a table, and the ids or names of samples.
        """
        self._run.report(Call(threads, quiet), bool(show_rows))
        return self.path / "report.html"

    def export(self, out: Source) -> list[Path]:
        """Writes the encoder and the decoder as ONNX, and returns the files."""
        return list(map(Path, self._run.export(os.fspath(out))))


def load(path: Source) -> Run:
    """Opens a run folder."""
    return Run(path)
