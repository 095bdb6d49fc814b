"""Fair decisions and embeddings, as an estimator for scikit-learn 1.6 or later."""

from collections.abc import Callable, Mapping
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
from ._arrays import Array, is_frame, matrix
from ._call import Call, Names, Source, names, pairs, warn
from ._files import scratch
from ._frames import index, parts
from ._records import collapsed, holds_records, with_changes
from .errors import DataError, SettingError
from .fair import Counterfactuals, Fit, _labels

__all__ = ["FairTransformer"]


class FairTransformer(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """Predicts fairly and takes a sensitive attribute out, as `unbraid fair fit` and `apply` do.

    `X` is embeddings, or a frame that may have text, dates and missing values. Only `fit` needs the
    attribute, and a column of `X` with its name is no feature. A fit holds a fifth of the rows out
    to choose its settings, and another fifth for `scores_`.

    Args:
        method: "best" fits every method. The winner then decides, and the method that best hides
            the attribute transforms. Or one of the methods of `unbraid settings fair`, such as
            "fair-latent" or "balanced-leace".
        criterion: "equalized-odds", "equal-opportunity", "demographic-parity" or
            "worst-group-accuracy".
        max_gap: The largest acceptable gap between the groups.
        whole: Whether `transform` gives the whole latent vector of "fair-latent", attribute
            included, from which `inverse_transform` restores the input.
        settings: Those of `unbraid settings fair`, such as `{"tries": 1}`.
        random_state: The seed.
        n_jobs: Threads; all by default. Results do not depend on it.

    Attributes:
        classes_: The target's classes.
        method_: The method that decides.
        embedder_: The method that transforms.
        scores_: The measures on the rows that were held out.
    """

    def __init__(
        self,
        method: str = "best",
        *,
        criterion: str = "equalized-odds",
        max_gap: float = 0.03,
        whole: bool = False,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.criterion = criterion
        self.max_gap = max_gap
        self.whole = whole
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
        given = parts(sensitive_features, "sensitive_features")
        attributes = [name for _, columns, _ in given for name, _ in columns if name]
        name = getattr(y, "name", None)
        if name and is_frame(X) and name in X.columns and list(X[name]) == list(y):
            raise DataError(f"X has the target's column {name!r}, which would predict itself")
        form = (self.settings or {}).get("input", "auto")
        self._is_table = holds_records(X, attributes) if form == "auto" else form == "table"
        if self._is_table and not is_frame(X):
            raise SettingError("input=table needs X as a pandas or Polars frame")
        X, y = validate_data(
            self, X, y, skip_check_array=self._is_table, dtype=[np.float32, np.float64]
        )
        check_classification_targets(y)
        classes, y = np.unique(np.ravel(y), return_inverse=True)
        if len(classes) < 2:
            raise DataError(f"y has only one class, {classes[0]}")
        # A column of X with the target's name would be hidden.
        has_y = self._is_table and "y" in (str(name).lower().strip("_ ") for name in X.columns)
        target = "y (target)" if has_y else "y"
        # The model's labels are the classes' indices, whatever the classes are called.
        table, sensitive = _labels({target: y}, sensitive_features)
        table[0] = "y", table[0][1], own
        call = self._call()
        labels = call.add("labels", [("X", [], rows), *table] if rows else table)
        seed = self.random_state
        if not hasattr(seed, "__index__"):
            seed = check_random_state(seed).randint(2**31)
        with scratch() as folder:
            if not self._is_table:
                np.save(folder / "X.npy", X)
            settings = {
                "seed": seed,
                "methods": None if self.method == "best" else self.method,
                "criterion": self.criterion,
                "max_gap": self.max_gap,
                **(self.settings or {}),
                "embeddings": self._rows(call, X) if self._is_table else folder / "X.npy",
                "input": "table" if self._is_table else "embeddings",
                "labels": labels,
                "id": "none",
                "target": target,
                "sensitive": sensitive,
            }
            self.scores_ = Fit(_native.fair_fit(call, pairs(settings), folder / "fit"))
            self._weights = (folder / "fit" / "model.safetensors").read_bytes()
        self._open()
        found, is_best = self.scores_.to_dict(), self.method == "best"
        if self._is_table:
            self._warn_of_unused(X, [*found["features"], *attributes])
        self.classes_ = classes[[int(label) for label in self._model.classes]]
        self.method_ = found["winner"] if is_best else self.method
        self.embedder_ = (
            "fair-latent" if self.whole else found["embedder"] if is_best else self.method
        )
        first = self._rows(call := self._call(), X[:1]) if self._is_table else matrix(X[:1], "X")
        self._n_features_out = self._model.apply(call, first, self.method, self.whole)[0].shape[1]
        return self

    def transform(self, X: Any) -> Array:
        """The embeddings of `embedder_`, from which the attribute is taken out."""
        call = self._call()
        rows = self._rows(call, X)
        if self.embedder_ is None:
            raise SettingError("none of the fitted methods makes embeddings; add fair-latent")
        embeddings = self._model.apply(call, rows, self.method, self.whole)[0]
        return embeddings if isinstance(rows, str) else embeddings.astype(rows.dtype, copy=False)

    def inverse_transform(self, X: Any) -> Any:
        """Maps what `transform` gave back to the input's space; for a table, as a pandas frame.

        With `whole`, that restores the input. Otherwise what `transform` took out stays out.
        """
        check_is_fitted(self, "method_")
        values = self._model.invert(self._call(), matrix(X, "X"), self.method, self.whole)
        if not self._is_table:
            return values
        frame = collapsed(values, self._model.columns or [], self._model.labels)
        return frame[self.scores_.to_dict()["features"]]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, calibrated on the validation rows."""
        return self._decide(X)[1]

    def predict(self, X: Any) -> Array:
        """The decisions of `method_`. A fair decision is not always the likeliest class."""
        return self._classes(self._decide(X)[2])

    def counterfactuals(
        self,
        X: Any,
        *,
        to: Any = None,
        hold: Names = None,
        along: str | None = None,
        decoder: Callable[[Array], Any] | None = None,
    ) -> Counterfactuals:
        """Changes each row until `predict` changes, as `fair counterfactual --flip` does.

        Args:
            to: The class to reach. In a table, rows that have it already stay as they are.
            hold: The columns of a table that must not change.
            along: An attribute to flip in embeddings, in place of the target.
            decoder: Your own function from embeddings to pictures. It gets the changed rows.
        """
        call = self._call()
        rows = self._rows(call, X)
        if to is not None and along is None:
            if to not in (classes := self.classes_.tolist()):
                raise SettingError(f"there is no class {to!r}; there are {classes}")
            to = self._model.classes[classes.index(to)]
        options = along, None if to is None else str(to), names(hold)
        found = self._model.counterfactuals(call, rows, self.method, options)
        decisions = [self._classes(found["before"]), self._classes(found["after"])]
        result = Counterfactuals(found, decisions)
        if self._is_table:
            result.rows = with_changes(X, result.changes)
        result.decoded = decoder and decoder(result.rows)
        return result

    def export(self, path: Source) -> None:
        """Writes `predict` and `predict_proba` as ONNX. Its classes are indices into `classes_`."""
        check_is_fitted(self, "method_")
        self._model.export(self._call(), path, self.method)

    def _warn_of_unused(self, X: Any, known: list[str]) -> None:
        used = {name.lower() for name in known}
        unused = [name for name, _ in parts(X, "X")[0][1] if name and name.lower() not in used]
        if unused and "ignore" not in (self.settings or {}):
            warn(
                f"the columns {unused} are not used, since they look like ids or free text, or "
                "are nearly empty; drop them, or name them in settings={'categorical': ...}"
            )

    def _rows(self, call: Call, X: Any) -> Array | str:
        """The rows as the model takes them: an array, or the name of a table in `call`."""
        check_is_fitted(self, "_is_table")
        if self._is_table:
            return call.add("X", parts(X, "X"))
        return matrix(validate_data(self, X, reset=False, dtype=[np.float32, np.float64]), "X")

    def _decide(self, X: Any) -> tuple[Array, Array, list[str]]:
        call = self._call()
        rows = self._rows(call, X)
        return self._model.apply(call, rows, self.method, False)

    def _classes(self, labels: list[str]) -> Array:
        places = {label: at for at, label in enumerate(self._model.classes)}
        return np.asarray(self.classes_[[places[label] for label in labels]])

    def _call(self) -> Call:
        return Call(None if self.n_jobs is None or self.n_jobs < 0 else self.n_jobs, quiet=True)

    def _open(self) -> None:
        with scratch() as folder:
            (folder / "model.safetensors").write_bytes(self._weights)
            self._model = _native.FairModel(Call(), folder)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_model"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of the first release has none of these.
        defaults = {"criterion": "equalized-odds", "max_gap": 0.03, "whole": False}
        if "_weights" in state:
            defaults |= {"_is_table": False, "embedder_": state["method_"]}
        super().__setstate__(defaults | state)
        if "_weights" in state:
            self._open()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        # Erasing an attribute costs accuracy, most of all in few dimensions.
        tags.classifier_tags.poor_score = True
        return tags
