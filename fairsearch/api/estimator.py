"""A whole search as a scikit-learn estimator."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, column_or_1d, validate_data

from fairsearch.api.first_search import first_search
from fairsearch.api.models import choose_model
from fairsearch.api.results import UNPACKED, Fitted, load_results
from fairsearch.cluster.jobs import InProcess
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.data import DEFAULT_ENCODER, DataSection
from fairsearch.config.document import Document, parse_value
from fairsearch.config.files import open_search
from fairsearch.config.overrides import parse_overrides
from fairsearch.data.dataset import load_dataset
from fairsearch.errors import InputError
from fairsearch.search.classify.task import ClassifyTask
from fairsearch.search.driver import Driver
from fairsearch.search.ledger import Ledger
from fairsearch.search.results import Results
from fairsearch.search.task import Watcher
from fairsearch.serving.model import Model, Prediction
from fairsearch.swaps.sets import Sources
from fairsearch.tables.table import plain_name
from fairsearch.tables.values import key_of


class _Search(Fitted, BaseEstimator):
    """The search's folder and the winner's are kept as bytes, so that a pickle holds both."""

    _kind: ClassVar[str]
    # With scikit-learn's metadata routing on, these reach `fit` without being asked for.
    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        *,
        where: str | Iterable[str] | None = None,
        encoder: str | Path | Mapping[str, Any] = DEFAULT_ENCODER,
        finetune: bool = False,
        swaps: Sources | None = None,
        overrides: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        """
        Args:
            where: Requirements that must pass, such as `"fairness>=90"`.
            encoder: A model's name or folder, or the `encoder` section of a search file. Only texts need it.
            finetune: Whether to train the encoder's top layers too. Such a winner is made into one network.
            swaps: Sets of words for people, as in `init`. By default, those that occur in the texts.
            overrides: As in `tune`, such as `{"select.fairness": "equalised_odds"}`.
            random_state: Seeds the splits.
        """
        self.where, self.encoder, self.finetune, self.swaps = where, encoder, finetune, swaps
        self.overrides, self.random_state = overrides, random_state

    def fit(self, X: Any, y: Any, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        """`X` is texts or vectors. `sensitive_features` is one column or several, with None or NaN where unknown.

        A row with a `sample_weight` of 2 counts twice, in training and in every score.
        """
        for name in [name for name in vars(self) if name.endswith("_") or name in ("_files", "_model")]:
            delattr(self, name)
        inputs = self._inputs(X, reset=True)
        if (cells := np.asarray(y, object)).ndim == 0 or cells.shape[1:] not in ((), (1,)) or pd.isna(cells).any():
            raise InputError("y should be a 1d array, with a label in every row.")
        data = _data(inputs, self._labels(column_or_1d(y, warn=True)), sensitive_features)
        data |= {"label": {"column": "y", "kind": self._kind}, "seed": _seed(self.random_state)}
        weight = None if sample_weight is None else _weights(sample_weight, len(inputs))
        with tempfile.TemporaryDirectory(prefix="fairsearch-") as scratch:
            task, search = ClassifyTask(self._document(data, weight), ClusterFile(), weight), Path(scratch, "search")
            results = Driver(task, Ledger(search), InProcess(), Watcher(), lambda results: None).run()
            (model := Path(scratch, "model")).mkdir()
            self._search_files, self._files = _packed(search), _packed(choose_model(results).write(model))
        self._model  # noqa: B018  Loaded now, since predicting must not change an estimator.
        return self

    @cached_property
    def results_(self) -> Results:
        """Of the search. They have a temporary folder for as long as they live, and so export like any others."""
        check_is_fitted(self)
        scratch = Path(tempfile.mkdtemp(prefix="fairsearch-"))
        results = load_results(_unpacked(self._search_files | {UNPACKED: b""}, scratch / "search"))
        weakref.finalize(results, shutil.rmtree, scratch, ignore_errors=True)
        return results

    def __getstate__(self) -> dict[str, Any]:
        unpacked = ("_model", "results_") if "_search_files" in vars(self) else ("_model",)
        return {name: value for name, value in super().__getstate__().items() if name not in unpacked}

    def __sklearn_is_fitted__(self) -> bool:
        return "_files" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @cached_property
    def _model(self) -> Model:
        with tempfile.TemporaryDirectory(prefix="fairsearch-") as scratch:
            model = Model(_unpacked(self._files, Path(scratch)))
            if model.takes_texts:
                model.encoder  # noqa: B018  Loaded while its files are there.
            return model

    def _labels(self, y: np.ndarray) -> Any:
        """The column that the search reads."""
        raise NotImplementedError

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        inputs = self._inputs(X, reset=False)
        if len(inputs) and isinstance(inputs, list) != self._model.takes_texts:
            raise InputError(f"This model was fitted on {'texts' if self._model.takes_texts else 'vectors'}.")
        return self._model.predict(inputs)

    def _inputs(self, X: Any, *, reset: bool) -> list[str] | np.ndarray:
        """Texts, or vectors whose width and column names are remembered, or are checked."""
        # As objects, or numpy would give every text the room of the longest.
        values = X.toarray() if issparse(X) else np.asarray(X, object if isinstance(X, list | tuple) else None)
        if values.ndim and values.shape[1:] in ((), (1,)) and values.dtype.kind in "OUT":
            cells = values.ravel().tolist()
            if not cells or any(isinstance(cell, str) for cell in cells):
                if rows := [row for row, cell in enumerate(cells) if not isinstance(cell, str)]:
                    raise InputError(f"X holds texts, but its row {rows[0]} is {cells[rows[0]]!r:.40}.")
                return cells
        if is_named := hasattr(X, "columns"):  # First, since a column that is missing may show as NaN.
            self._check_columns(X, reset)
        try:
            numbers = values.tolist() if values.dtype == object else values
            vectors = check_array(numbers, dtype=np.float32, ensure_min_samples=int(reset), input_name="X")
        except (TypeError, ValueError) as error:
            raise InputError(f"X should be one column of texts, or rows of numbers. {error}") from error
        if not is_named:
            self._check_columns(vectors, reset)
        return vectors

    def _check_columns(self, X: Any, reset: bool) -> None:
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from error

    def _document(self, data: dict[str, Any], weight: np.ndarray | None) -> Document:
        name, overrides = type(self).__name__, parse_overrides(self.overrides or {})
        data = open_search({"data": data}, overrides).values["data"]  # They may say how to read the groups.
        dataset = load_dataset(Document(name, data).check(DataSection), weight=weight)
        values = parse_value(first_search(dataset, swaps=self.swaps).text, name) | {"name": name, "data": data}
        if "text" in data or self.finetune:
            own = self.encoder if isinstance(self.encoder, Mapping) else {"model": str(self.encoder)}
            values["encoder"] = {"finetune": {"distil": True} if self.finetune is True else self.finetune, **own}
        if self.where is not None:
            values["select"]["where"] = self.where
        return open_search(values, overrides)


class FairClassifier(ClassifierMixin, _Search):
    """Runs the search for classes that `init` would write, in this process, and keeps its winner."""

    _kind = "class"

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        found, keys = self._prediction(X).probabilities, [key_of(str(each)) for each in self.classes_]
        probabilities = np.zeros((len(found), len(keys)))
        probabilities[:, [keys.index(key_of(name)) for name in self._model.classes]] = found
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Labels of the type that `y` had."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _labels(self, y: np.ndarray) -> list[str]:
        try:
            self.classes_, codes = np.unique(y, return_inverse=True)
        except TypeError as error:
            raise InputError("The labels in y should be of one type.") from error
        if y.dtype.kind == "f" and 2 * len(self.classes_) > len(y) and type_of_target(y) == "continuous":
            raise InputError("y is continuous. To predict a number, use FairRegressor.")
        names = [str(each) for each in self.classes_]
        if len({key_of(name) for name in names} - {""}) < len(names):
            raise InputError("y has a blank label, or labels that differ only in case or spacing. Spell them alike.")
        return [names[code] for code in codes]


class FairRegressor(RegressorMixin, _Search):
    """Runs the search for a number that `init` would write, in this process, and keeps its winner."""

    _kind = "number"

    def predict(self, X: Any) -> np.ndarray:
        """In the unit of `y`."""
        return np.array(self._prediction(X).labels, float)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        try:
            return check_array(y, dtype=float, ensure_2d=False, input_name="y")
        except (TypeError, ValueError) as error:
            raise InputError(f"y should be numbers. {error}") from error


def _data(inputs: list[str] | np.ndarray, labels: Any, sensitive: Any) -> dict[str, Any]:
    """The table and its columns, for the `data` section."""
    if np.ndim(sensitive) not in (1, 2):
        raise InputError(
            "fit needs sensitive_features, with a value or None for each row. "
            "In a Pipeline, pass it as STEP__sensitive_features."
        )
    groups = np.asarray(sensitive, object)
    if not len(inputs) == len(labels) == len(groups) > 0:
        sizes = f"{len(inputs):,}, {len(labels):,} and {len(groups):,}"
        raise InputError(f"X, y and sensitive_features should have the same rows; they have {sizes}.")
    parts = [[None if pd.isna(each) else str(each) for each in part] for part in groups.reshape(len(groups), -1).T]
    # A column's own name decides what `None` in it means. Overrides may call it by either name.
    usual = ["sensitive_features" + f" {index + 1}" * (groups.ndim > 1) for index in range(len(parts))]
    names = list(getattr(sensitive, "columns", [getattr(sensitive, "name", None)]))
    if len({plain_name(name) for name in names if isinstance(name, str)} - {"", "x", "y"}) < len(parts):
        names = usual
    is_text = isinstance(inputs, list)
    X = inputs if isinstance(inputs, list) else pa.FixedSizeListArray.from_arrays(inputs.ravel(), inputs.shape[1])
    table = pa.table({"X": X, "y": labels, **dict(zip(usual + names, parts * 2, strict=True))})
    attributes = {"column": names[0]} if len(names) == 1 else names
    return {"path": table, "text" if is_text else "embedding": "X", "sensitive": attributes}


def _weights(given: Any, rows: int) -> np.ndarray:
    try:
        weight = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight should be numbers: {error}") from error
    if weight.shape != (rows,) or not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError(f"sample_weight should have a number of at least 0 for each of the {rows:,} rows.")
    if not weight.any():
        raise InputError("sample_weight is zero in every row.")
    return weight


def _seed(random_state: Any) -> int:
    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))


def _packed(folder: Path) -> dict[str, bytes]:
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def _unpacked(files: Mapping[str, bytes], folder: Path) -> Path:
    for name, content in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return folder
