"""A whole search as a scikit-learn classifier."""

import tempfile
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fairsearch.api.first_search import first_search
from fairsearch.api.models import export_model
from fairsearch.cluster.jobs import InProcess
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.data import DEFAULT_ENCODER, DataSection
from fairsearch.config.document import Document, parse_value
from fairsearch.config.files import open_search
from fairsearch.config.overrides import parse_overrides
from fairsearch.data.dataset import load_dataset
from fairsearch.errors import InputError
from fairsearch.search.classify.task import open_task
from fairsearch.search.driver import Driver
from fairsearch.search.ledger import Ledger
from fairsearch.search.results import Results
from fairsearch.search.task import Watcher
from fairsearch.serving.model import Model
from fairsearch.tables.values import key_of


class FairClassifier(ClassifierMixin, BaseEstimator):
    """Runs the search that `init` would write, in this process, and keeps its winner.

    Args:
        where: Requirements that must pass on validation, such as `"fairness>=90"`.
        encoder: A model's name or folder, or the `encoder` section of a search file. Only texts need it.
        finetune: Whether to train the encoder's top layers too.
        overrides: As in `tune`, such as `{"select.fairness": "equalised_odds"}`.
        random_state: Seeds the splits.
    """

    # With scikit-learn's metadata routing on, these reach `fit` without being asked for.
    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        *,
        where: str | Iterable[str] | None = None,
        encoder: str | Path | Mapping[str, Any] = DEFAULT_ENCODER,
        finetune: bool = False,
        overrides: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.where, self.encoder, self.finetune = where, encoder, finetune
        self.overrides, self.random_state = overrides, random_state

    def fit(self, X: Any, y: Any, sensitive_features: Any = None) -> Self:
        """`X` is texts or vectors. `sensitive_features` is one column or several, with None or NaN where unknown."""
        inputs, (classes, labels) = _inputs(X), _labels(y)
        data = _data(inputs, labels, sensitive_features) | {"seed": self.random_state}
        with tempfile.TemporaryDirectory(prefix="fairsearch-") as scratch:
            results = _search(self._document(data), Path(scratch) / "search")
            folder = export_model(results, Path(scratch) / "model")
            files = [*folder.glob("*.json"), *folder.glob("*.safetensors"), *folder.glob("encoder/**/*")]
            self._files = {str(file.relative_to(folder)): file.read_bytes() for file in files if file.is_file()}
        self.__dict__.pop("_model", None)
        self.__dict__.pop("n_features_in_", None)
        self.results_, self.classes_ = results, classes
        if isinstance(inputs, np.ndarray):
            self.n_features_in_ = inputs.shape[1]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        check_is_fitted(self)
        inputs = _inputs(X)
        if len(inputs) and isinstance(inputs, list) != self._model.takes_texts:
            raise InputError(f"This classifier was fitted on {'texts' if self._model.takes_texts else 'vectors'}.")
        found, keys = self._model.predict(inputs).probabilities, [key_of(str(each)) for each in self.classes_]
        chances = np.zeros((len(found), len(keys)))
        chances[:, [keys.index(key_of(name)) for name in self._model.classes]] = found
        return chances

    def predict(self, X: Any) -> np.ndarray:
        """Labels of the type that `y` had."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @cached_property
    def _model(self) -> Model:
        with tempfile.TemporaryDirectory(prefix="fairsearch-") as scratch:
            for name, content in self._files.items():
                (file := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            model = Model(Path(scratch))
            if model.takes_texts:
                model.encoder  # noqa: B018  Loaded while its files are there.
            return model

    def _document(self, data: dict[str, Any]) -> Document:
        dataset = load_dataset(Document("FairClassifier", data).check(DataSection))
        values = parse_value(first_search(dataset).text, "FairClassifier") | {"name": "FairClassifier", "data": data}
        if "text" in data or self.finetune:
            own = self.encoder if isinstance(self.encoder, Mapping) else {"model": str(self.encoder)}
            values["encoder"] = {"finetune": self.finetune, **own}
        if self.where is not None:
            values["select"]["where"] = self.where
        return open_search(values, parse_overrides(self.overrides or {}))


def _search(document: Document, folder: Path) -> Results:
    task = open_task(document, ClusterFile())
    return Driver(task, Ledger(folder), InProcess(), Watcher(), lambda results: None).run()


def _inputs(X: Any) -> list[str] | np.ndarray:
    # As objects, or numpy would give every text the room of the longest.
    values = X.toarray() if issparse(X) else np.asarray(X, object if isinstance(X, list | tuple) else None)
    if values.ndim and values.shape[1:] in ((), (1,)) and values.dtype.kind in "OUT":
        cells = values.ravel().tolist()
        if not cells or any(isinstance(cell, str) for cell in cells):
            if rows := [row for row, cell in enumerate(cells) if not isinstance(cell, str)]:
                raise InputError(f"X holds texts, but its row {rows[0]} is {cells[rows[0]]!r:.40}.")
            return cells
    try:
        vectors = np.asarray(values.tolist() if values.dtype == object else values, np.float32)
        if vectors.ndim == 2:
            return vectors
    except (TypeError, ValueError):
        pass
    raise InputError(f"X should be one column of texts, or rows of numbers; it has the shape {values.shape}.")


def _labels(y: Any) -> tuple[np.ndarray, list[str]]:
    """The classes, and each row's as text."""
    if np.ndim(y) == 0 or np.shape(y)[1:] not in ((), (1,)) or pd.isna(np.asarray(y, object)).any():
        raise InputError("y should be one column, with a label in every row.")
    try:
        classes, codes = np.unique(np.asarray(y).ravel(), return_inverse=True)
    except TypeError as error:
        raise InputError("The labels in y should be of one type.") from error
    names = [str(each) for each in classes]
    if len({key_of(name) for name in names} - {""}) < len(names):
        raise InputError("y has a blank label, or labels that differ only in case or spacing. Spell them alike.")
    return classes, [names[code] for code in codes]


def _data(inputs: list[str] | np.ndarray, labels: list[str], sensitive: Any) -> dict[str, Any]:
    """The `data` section."""
    if np.ndim(sensitive) not in (1, 2):
        raise InputError(
            "fit needs sensitive_features, with a value or None for each row. "
            "In a Pipeline, pass it as STEP__sensitive_features."
        )
    groups = np.asarray(sensitive, object)
    if not len(inputs) == len(labels) == len(groups) > 0:
        sizes = f"{len(inputs):,}, {len(labels):,} and {len(groups):,}"
        raise InputError(f"X, y and sensitive_features should have the same rows; they have {sizes}.")
    columns = {
        "sensitive_features" + f" {index + 1}" * (groups.ndim > 1): [
            None if pd.isna(each) else str(each) for each in part
        ]
        for index, part in enumerate(groups.reshape(len(groups), -1).T)
    }
    is_text = isinstance(inputs, list)
    X = inputs if isinstance(inputs, list) else pa.FixedSizeListArray.from_arrays(inputs.ravel(), inputs.shape[1])
    table = pa.table({"X": X, "y": labels, **columns})
    return {"path": table, "text" if is_text else "embedding": "X", "label": "y", "sensitive": list(columns)}
