"""Data sets for a model of your own."""

import json
import operator
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, is_a, matrix, to_numpy
from ._call import Call, is_source, pairs
from ._files import scratch, sources
from ._scores import Scores
from .errors import DataError

Seed = int | np.random.Generator | None


class Dataset:
    """Samples and their factors, as `train` would see them. A PyTorch `DataLoader` takes it.

    An item is `(sample, factors)`. Images are `float32` from 0 to 1. A factor is its class, counted
    from 0, or its measurement.

    Args:
        source: A name such as "dsprites-lookalike", a folder of pictures, a file, an array or a
            frame.
        factors: A table of their factors, if they do not come with any.
        channels_first: Whether images are (C, H, W), as PyTorch wants them, and not (H, W, C).
        **settings: How to read them, such as `image_size=32`.
    """

    def __init__(
        self,
        source: Any,
        factors: Any = None,
        *,
        channels_first: bool = False,
        quiet: bool = False,
        **settings: Any,
    ) -> None:
        self.channels_first = channels_first
        self._open((source, factors, settings), quiet)

    def _open(self, given: tuple[Any, Any, dict[str, Any]], quiet: bool) -> None:
        source, factors, settings = self._given = given
        call = Call(quiet=quiet, encoding=settings.get("encoding"), id=settings.get("id"))
        with scratch() as folder:
            named = sources(folder, source, factors, call)
            data = named.pop("data")
            self._data = _native.Dataset(call, data, pairs(named | settings | {"encoding": None}))
        self._info = json.loads(self._data.info()["json"])

    # Pickling stores only the arguments, so that spawned `DataLoader` workers reopen the data.
    def __getstate__(self) -> tuple[Any, ...]:
        return self.channels_first, self._given

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.channels_first, given = state
        self._open(given, quiet=True)

    @property
    def factor_names(self) -> list[str]:
        return list(self._info["factor_names"])

    @property
    def factor_sizes(self) -> list[int | None]:
        """Each factor's number of classes, or `None` for a measurement."""
        return list(self._info["factor_sizes"])

    def __len__(self) -> int:
        return int(self._info["count"])

    def __repr__(self) -> str:
        name = repr(os.fspath(self._given[0])) if is_source(self._given[0]) else "in memory"
        return f"<Dataset {name}: {len(self)} samples, factors {self.factor_names}>"

    def __getitem__(self, row: int) -> tuple[Array, Array]:
        samples, factors = self.take([row])
        return samples[0], factors[0]

    def take(self, rows: Sequence[int] | Array) -> tuple[Array, Array]:
        """The samples and factors of these rows, given as indices or as a boolean mask."""
        if len(rows) and (mask := to_numpy(rows, "the rows")).dtype == bool:
            if mask.shape != (len(self),):
                raise DataError(f"a mask must have {len(self)} values, not the shape {mask.shape}")
            rows = np.flatnonzero(mask)
        places = [range(len(self))[operator.index(row)] for row in rows]
        return self._shaped(self._data.samples(places)), self._data.factors(places)

    def sample(self, count: int, seed: Seed = None) -> tuple[Array, Array]:
        """Random samples and their factors, drawn with replacement."""
        return self.take(np.random.default_rng(seed).integers(len(self), size=count))

    def sample_factors(self, count: int, seed: Seed = None) -> Array:
        """The factors of random samples. Change some, and give them to `samples_with`."""
        rows = np.random.default_rng(seed).integers(len(self), size=count)
        return self._data.factors(rows.tolist())

    def samples_with(self, factors: Any) -> Array:
        """The sample for each row of classes. Every combination must occur exactly once."""
        classes = np.atleast_2d(to_numpy(factors, "the factors"))
        is_whole = (
            classes.dtype.kind in "iuf"
            and ((classes >= 0) & (classes < 2**32) & (classes % 1 == 0)).all()
        )
        if not is_whole or classes.shape[1:] != (len(self.factor_names),):
            raise DataError(
                f"each row must have a class, counted from 0, for each of {self.factor_names}"
            )
        return self.take(self._data.rows_with(classes.astype(int).ravel().tolist()))[0]

    def _shaped(self, flat: Array) -> Array:
        if len(self._info["shape"]) != 3:
            return flat
        images = flat.reshape(len(flat), *self._info["shape"])
        return np.ascontiguousarray(images.transpose(0, 3, 1, 2)) if self.channels_first else images

    def _score(self, encoder: Callable[..., Any], options: dict[str, Any], call: Call) -> Scores:
        with self._encoding(encoder) as encode:
            return Scores(self._data.score(call, encode, options))

    @contextmanager
    def _encoding(self, encoder: Callable[..., Any]) -> Iterator[Callable[[Array], Array]]:
        """The encoder as a function from flat samples to codes. A module is in evaluation mode."""

        def codes(found: Any) -> Array:
            if isinstance(found, tuple | dict):
                raise DataError(
                    f"the encoder returned a {type(found).__name__}; wrap it to return the "
                    "codes alone, such as the means"
                )
            return np.asarray(matrix(found, "the encoder's codes"), np.float32)

        if not is_a(encoder, "torch.nn", "Module"):
            yield lambda flat: codes(encoder(self._shaped(flat)))
            return
        torch: Any = sys.modules["torch"]
        model: Any = encoder
        like = next((p for p in model.parameters() if p.is_floating_point()), torch.zeros(()))
        modes = [(module, module.training) for module in model.modules()]

        def encode(flat: Array) -> Array:
            return codes(model(torch.from_numpy(self._shaped(flat)).to(like)))

        try:
            model.eval()
            with torch.no_grad():
                yield encode
        finally:
            for module, was_training in modes:
                module.training = was_training
