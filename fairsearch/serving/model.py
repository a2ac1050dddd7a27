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

from fairsearch import compat
from fairsearch.encoders.encoder import Encoder
from fairsearch.errors import InputError
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.metrics.targets import target_of
from fairsearch.predictors import Inputs, Network, Predictor, Tuned
from fairsearch.predictors.files import from_files
from fairsearch.tables.values import key_of
from fairsearch.training.devices import best_device
from fairsearch.training.problem import to_tensor
from fairsearch.training.stack import Classifier

FORMAT = 2
"""A model that is a single network is still written in format 1."""
DESCRIPTION, DEMONIC, ENCODER = "fairsearch.json", "demonic.safetensors", "encoder"
WORDS = "words.safetensors"


class Prediction(NamedTuple):
    labels: list[Any]
    """Classes, numbers, or each row's tags as one text."""
    probabilities: np.ndarray
    """[rows, classes], in the order of `Model.classes`."""
    truncated: int
    """How many texts were cut at the encoder's limit."""


class Model:
    def __init__(self, folder: Path, device: str | None = None) -> None:
        """The encoder runs on `device`, or else on a GPU if there is one."""
        self.folder, self.device = folder, device
        if (folder / "search.json").exists():
            raise InputError(f"{folder} is a search. Make its model with `fairsearch export {folder} --model DIR`.")
        try:
            stored = json.loads((folder / DESCRIPTION).read_bytes())
            if stored["format"] > FORMAT:
                raise InputError("it was exported by a newer fairsearch. Upgrade fairsearch.")
            self.description = compat.description(stored)
            self.predictor = from_files(folder, self.description)
            self.demonic = Network.load(load_file(folder / DEMONIC), Classifier) if stored["guesses_groups"] else None
            self.words = load_file(folder / WORDS) if stored.get("words") else None
        except InputError as error:
            raise InputError(f"{folder}: {error}") from error
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            cause = f"{DESCRIPTION} is missing" if not (folder / DESCRIPTION).exists() else error
            raise InputError(f"{folder} is not a whole model from `fairsearch export --model` ({cause}).") from error
        first = next(part for part in self.predictor.walk() if isinstance(part, Network | Tuned))
        self.is_tuned = isinstance(first, Tuned)
        self.classifier = (first.head if isinstance(first, Tuned) else first).classifier()
        self.target = target_of(self.description.get("target"))
        self.classes: list[str] = self.description["classes"]
        self.column: str = self.description["column"]
        self.takes_texts = self.description["encoder"] is not None
        self.needs_groups = self.description["sensitive"] is not None

    @cached_property
    def encoder(self) -> Encoder:
        device = self.device or best_device()
        return Encoder(self.folder / ENCODER, words=self.words, device=device, **self.description["encoder"])

    @cached_property
    def _running(self) -> Predictor:
        return self.predictor.installed(self.encoder) if isinstance(self.predictor, Tuned) else self.predictor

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
            if self.is_tuned:
                cut = self.encoder.lengths(texts) > self.encoder.reach
                return self._prediction(self._running.scores_of_texts(texts, self.encoder), cut)
            vectors, cut = self.encoder.encode(texts)
        else:
            vectors, cut = np.ascontiguousarray(inputs, np.float32), np.zeros(0, bool)
        if vectors.shape[1:] != (width := self.classifier.shapes[0][0],) or not np.isfinite(vectors).all():
            raise InputError(
                f"This model reads finite vectors of {width} numbers; it was given the shape {vectors.shape}."
            )
        rows = to_tensor(vectors)
        return self._prediction(self.predictor.scores(Inputs(encoded=rows, groups=self._groups(rows, groups))), cut)

    def columns(self, prediction: Prediction) -> dict[str, list[Any]]:
        """A prediction as the columns of a table."""
        chances = zip(self.classes, prediction.probabilities.astype(float).round(6).T.tolist(), strict=True)
        return {"prediction": prediction.labels, **{f"probability_{name}": values for name, values in chances}}

    def _prediction(self, scores: np.ndarray, cut: np.ndarray) -> Prediction:
        return Prediction(*self.target.written(to_tensor(scores), self.classes), int(cut.sum()))

    def _groups(self, rows: torch.Tensor, names: Sequence[str] | None) -> torch.Tensor | None:
        if self.demonic:
            return to_tensor(self.demonic.run(rows).argmax(1))
        if not self.needs_groups:
            return None
        if names is None or len(names) != len(rows):
            raise InputError("This is a gated model, which needs each row's group.")
        known = {key_of(name): group for group, name in enumerate(self.description["groups"])}
        return torch.tensor([known.get(key_of(name), UNKNOWN) for name in names])


def load_model(folder: str | Path) -> Model:
    """Load what `export_model` wrote."""
    return Model(Path(folder).expanduser())
