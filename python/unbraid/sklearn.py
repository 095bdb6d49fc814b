"""The fair latent space and its baselines as a transformer for scikit-learn 1.6 or later."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arrays import Array, matrix
from ._call import Call, pairs
from ._files import scratch
from ._frames import index
from .errors import DataError, SettingError
from .fair import Fit, _labels

__all__ = ["FairTransformer"]


class FairTransformer(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """Takes a sensitive attribute out of embeddings, as `unbraid fair fit` and `apply` do.

    Only `fit` needs the attribute. It holds a fifth of the rows out to choose its settings, and
    another fifth for `scores_`.

    Args:
        method: "fair-latent", "leace", "balanced-leace", "fscl", "supcon" or "simclr". With "probe"
            and "reweighting" only `predict` is of use. "best" fits them all, and takes the winner.
        settings: Those of `unbraid fair fit --help`, such as `{"sampling": "balanced"}`.
        random_state: The seed.
        n_jobs: Threads; all by default. Results do not depend on it.

    Attributes:
        classes_: The target's classes.
        method_: The method in use.
        scores_: The measures on the rows that were held out.
    """

    def __init__(
        self,
        method: str = "fair-latent",
        *,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None) -> "FairTransformer":
        """In a `Pipeline`, give the attribute as `STEP__sensitive_features`, or route it."""
        if sensitive_features is None:
            raise SettingError(
                "fit needs sensitive_features=; in a Pipeline, give it as STEP__sensitive_features"
            )
        rows, own = index(X), index(y)
        X, y = validate_data(self, X, y, dtype=[np.float32, np.float64])
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise DataError(f"y has only one class, {classes[0]}")
        # The model's labels are the classes' indices, whatever the classes are called.
        table, sensitive = _labels({"y": np.searchsorted(classes, y)}, sensitive_features)
        table[0] = "y", table[0][1], own
        call = self._call()
        labels = call.add("labels", [("X", [], rows), *table] if rows else table)
        seed = self.random_state
        if not hasattr(seed, "__index__"):
            seed = check_random_state(seed).randint(2**31)
        with scratch() as folder:
            np.save(folder / "X.npy", X)
            settings = {
                "seed": seed,
                "methods": "all" if self.method == "best" else self.method,
                **(self.settings or {}),
                "embeddings": folder / "X.npy",
                "labels": labels,
                "id": "none",
                "target": "y",
                "sensitive": sensitive,
            }
            self.scores_ = Fit(_native.fair_fit(call, pairs(settings), folder / "fit"))
            self._weights = (folder / "fit" / "model.safetensors").read_bytes()
        self._open()
        self.classes_ = classes[[int(label) for label in self._model.classes]]
        self.method_ = self.scores_.to_dict()["winner"] if self.method == "best" else self.method
        self._n_features_out = self._apply(X[:1])[0].shape[1]
        return self

    def transform(self, X: Any) -> Array:
        """The embeddings that the method's classifier sees."""
        rows = self._rows(X)
        return self._apply(rows)[0].astype(rows.dtype, copy=False)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, by the method's own classifier."""
        return self._apply(self._rows(X))[1]

    def predict(self, X: Any) -> Array:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _rows(self, X: Any) -> Array:
        check_is_fitted(self, "method_")
        return np.asarray(validate_data(self, X, reset=False, dtype=[np.float32, np.float64]))

    def _apply(self, rows: Array) -> list[Array]:
        return self._model.apply(self._call(), matrix(rows, "X"), self.method_)

    def _call(self) -> Call:
        return Call(None if self.n_jobs is None or self.n_jobs < 0 else self.n_jobs, quiet=True)

    def _open(self) -> None:
        with scratch() as folder:
            (folder / "model.safetensors").write_bytes(self._weights)
            self._model = _native.FairModel(Call(), folder)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_model"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_weights" in state:
            self._open()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        # Erasing an attribute costs accuracy, most of all in few dimensions.
        tags.classifier_tags.poor_score = True
        return tags
