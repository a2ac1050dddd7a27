"""An exported model, loaded: texts in, labels and probabilities out. It needs neither Ray nor MLflow."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file

from fairsearch.encoders.encoder import Encoder
from fairsearch.errors import InputError
from fairsearch.metrics.counts import UNKNOWN
from fairsearch.metrics.targets import target_of
from fairsearch.registry import Registry
from fairsearch.serving.scores import Network, Scores
from fairsearch.tables.values import key_of
from fairsearch.training.devices import best_device
from fairsearch.training.evaluation import predict
from fairsearch.training.methods.gate import GatedClassifier
from fairsearch.training.problem import to_tensor
from fairsearch.training.stack import Classifier

FORMAT = 2
"""A model that is a single network is still written in format 1."""
SHIFTS = "shifts.safetensors"
DESCRIPTION, CLASSIFIER, DEMONIC, ENCODER = (
    "fairsearch.json",
    "classifier.safetensors",
    "demonic.safetensors",
    "encoder",
)
# A model names its classifier apart from its method, so that most plug-in methods are not needed to predict.
CLASSIFIERS = Registry("classifier", Classifier, {"standard": Classifier, "gated": GatedClassifier})


class Prediction(NamedTuple):
    labels: list[Any]
    """Classes, numbers, or each row's tags as one text."""
    probabilities: np.ndarray
    """[rows, classes], in the order of `Model.classes`."""
    truncated: int
    """How many texts were cut at the encoder's limit."""


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if (folder / "search.json").exists():
            raise InputError(f"{folder} is a search. Make its model with `fairsearch export {folder} --model DIR`.")
        try:
            self.description = json.loads((folder / DESCRIPTION).read_bytes())
            if self.description["format"] > FORMAT:
                raise InputError(f"{folder} was exported by a newer fairsearch. Upgrade fairsearch.")
            shifts = load_file(folder / SHIFTS) if self.description.get("shifted") else None
            self.scores = Scores([self._network(**each) for each in self._networks()], shifts)
            self.classifier = self.scores.networks[0].classifiers
            self.demonic = (
                _classifier(Classifier, load_file(folder / DEMONIC)) if self.description["guesses_groups"] else None
            )
        except InputError:
            raise
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            cause = f"{DESCRIPTION} is missing" if not (folder / DESCRIPTION).exists() else error
            raise InputError(f"{folder} is not a whole model from `fairsearch export --model` ({cause}).") from error
        self.target = target_of(self.description.get("target"))
        self.classes: list[str] = self.description["classes"]
        self.column: str = self.description["column"]
        self.takes_texts = self.description["encoder"] is not None
        self.needs_groups = self.description["sensitive"] is not None

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.folder / ENCODER, device=best_device(), **self.description["encoder"])

    def predict(self, inputs: Sequence[str] | np.ndarray, *, groups: Sequence[str] | None = None) -> Prediction:
        """Label texts, or vectors if the model was trained on those. Only `gate` reads `groups`, by their names."""
        if isinstance(inputs, str):
            raise InputError("Give a list of texts, not a single string.")
        if self.takes_texts and (isinstance(inputs, Mapping) or getattr(inputs, "ndim", 1) != 1):
            raise InputError("Give one column of texts. For a whole table, use `fairsearch.predict`.")
        if not len(inputs):
            return Prediction([], np.empty((0, len(self.classes)), np.float32), 0)
        if self.takes_texts:
            if not all(isinstance(text, str) for text in inputs):
                raise InputError("This model reads texts, and was given something else.")
            texts = [text.strip() for text in inputs]
            if self.scores.is_tuned:
                cut = self.encoder.lengths(texts) > self.encoder.max_length
                return self._prediction(self.scores.of_texts(texts, self.encoder), cut)
            vectors, cut = self.encoder.encode(texts)
        else:
            vectors, cut = np.ascontiguousarray(inputs, np.float32), np.zeros(0, bool)
        if vectors.shape[1:] != (width := self.classifier.shapes[0][0],) or not np.isfinite(vectors).all():
            raise InputError(
                f"This model reads finite vectors of {width} numbers; it was given the shape {vectors.shape}."
            )
        rows = to_tensor(vectors)
        return self._prediction(self.scores.of_vectors(rows, self._groups(rows, groups)), cut)

    def columns(self, prediction: Prediction) -> dict[str, list[Any]]:
        """A prediction as the columns of a table."""
        chances = zip(self.classes, prediction.probabilities.astype(float).round(6).T.tolist(), strict=True)
        return {"prediction": prediction.labels, **{f"probability_{name}": values for name, values in chances}}

    def _prediction(self, logits: torch.Tensor, cut: np.ndarray) -> Prediction:
        return Prediction(*self.target.written(logits, self.classes), int(cut.sum()))

    def _networks(self) -> list[dict[str, Any]]:
        # fairsearch 0.1.0 named only the method.
        by_method = "gated" if self.description["params"]["method"] == "gate" else "standard"
        return self.description.get("networks") or [{"file": CLASSIFIER, "classifier": by_method}]

    def _network(self, file: str, classifier: str, tuned_layers: int = 0) -> Network:
        try:
            kind = CLASSIFIERS[classifier]
        except InputError as error:
            raise InputError(f"{self.folder}: {error}") from error
        arrays = load_file(self.folder / Path(file).name)
        return Network(_classifier(kind, arrays), arrays, tuned_layers)

    def _groups(self, rows: torch.Tensor, names: Sequence[str] | None) -> torch.Tensor | None:
        if self.demonic:
            return predict(self.demonic, rows)[0]
        if not self.needs_groups:
            return None
        if names is None or len(names) != len(rows):
            raise InputError("This is a gated model, which needs each row's group.")
        known = {key_of(name): group for group, name in enumerate(self.description["groups"])}
        return torch.tensor([known.get(key_of(name), UNKNOWN) for name in names])


def load_model(folder: str | Path) -> Model:
    """Load what `export_model` wrote."""
    return Model(Path(folder).expanduser())


def _classifier(kind: type[Classifier], arrays: Mapping[str, np.ndarray]) -> Classifier:
    return kind(arrays["shapes"].tolist(), to_tensor(np.atleast_2d(arrays["weights"])))
