"""The predictors that are trained: a network on frozen vectors, and one with top layers of the encoder of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.predictors.inputs import Inputs
from fairsearch.predictors.predictor import Arrays, Predictor
from fairsearch.registry import Registry
from fairsearch.spool import slices
from fairsearch.training.evaluation import logits_of
from fairsearch.training.feed import Source
from fairsearch.training.methods.gate import GatedClassifier
from fairsearch.training.problem import to_tensor
from fairsearch.training.stack import Classifier
from fairsearch.training.tuning import Tuning, distil, vectors_of

# A model names its classifier apart from its method, so that most plug-in methods are not needed to predict.
CLASSIFIERS = Registry("classifier", Classifier, {"standard": Classifier, "gated": GatedClassifier})

_BLOCK = 1 << 13
"""Rows that all folds score before the next are read, so that a table on disk is read once."""


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """With folds, there is a row of weights for each, and new rows get the mean of their scores."""

    kind: type[Classifier]
    shapes: list[tuple[int, int]]
    weights: np.ndarray
    """[N], or [folds, N]."""

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], kind: type[Classifier]) -> Self:
        return cls(kind, arrays["shapes"].tolist(), arrays["weights"])

    def save(self) -> Arrays:
        return {"weights": self.weights, "shapes": np.array(self.shapes)}

    def classifier(self, fold: int | None = None, device: torch.device | str = "cpu") -> Classifier:
        """Of one fold, or with a member for each."""
        weights = np.atleast_2d(self.weights)
        return self.kind(self.shapes, to_tensor(weights if fold is None else weights[[fold]], device))

    def run(self, vectors: Source, groups: Tensor | None = None, fold: int | None = None) -> np.ndarray:
        return logits_of(self.classifier(fold, vectors.device), vectors, groups).cpu().numpy()

    def scores(self, inputs: Inputs) -> np.ndarray:
        vectors, groups = inputs.vectors, inputs.groups
        if inputs.folds is None:
            return self.run(vectors, groups)
        scores = np.empty((len(vectors), self.shapes[-1][1]), self.weights.dtype)
        for block in slices(len(vectors), _BLOCK):
            part = vectors[block]
            for fold, own in enumerate(inputs.folds):
                if len(rows := own[slice(*np.searchsorted(own, [block.start, block.stop]))]):
                    at = to_tensor(rows, vectors.device)
                    scores[rows] = self.run(part[at - block.start], None if groups is None else groups[at], fold)
        return scores


@dataclass(frozen=True, eq=False)
class Tuned(Predictor):
    """Each fold runs its own top layers, and then its own row of the `head`."""

    head: Network
    layers: int
    tops: Sequence[Arrays]
    known: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Its scores of a search's own rows, by `Inputs.name`. With these, later stages never run the encoder."""

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], kind: type[Classifier], layers: int) -> Self:
        def under(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

        tops = [under(f"top/{fold}/") for fold in range(len(arrays["weights"]))]
        return cls(Network.load(arrays, kind), layers, tops, under("logits/"))

    @classmethod
    def distilled(cls, teacher: Predictor, inputs: Inputs, tuning: Tuning, seed: int) -> Self:
        """One set of layers and a linear head that give the teacher's scores, as learnt on these texts.

        It starts from the mean of the teacher's own layers, which all grew from the encoder's.
        """
        top, scores = inputs.top(tuning.layers), teacher.scores(inputs)
        deepest = [part for part in teacher.walk() if isinstance(part, Tuned) and part.layers == tuning.layers]
        tops = [each for part in deepest for each in part.tops]
        top.reset({name: np.mean([each[name] for each in tops], axis=0) for name in tops[0]})
        top.layers.requires_grad_()
        layer = distil(top, to_tensor(scores, top.encoder.device), tuning, seed).cpu().numpy()
        head = Network(Classifier, [(len(layer) - 1, layer.shape[1])], layer.reshape(1, -1))
        return cls(head, tuning.layers, [top.weights()])

    def save(self) -> Arrays:
        tops = {f"top/{fold}/{name}": values for fold, top in enumerate(self.tops) for name, values in top.items()}
        return self.head.save() | tops | {f"logits/{name}": values for name, values in self.known.items()}

    def installed(self, encoder: Encoder) -> Predictor:
        """What is left to run once a single set of layers has replaced the encoder's own, for good.

        Otherwise each call copies the layers, which takes longer than a short text does.
        """
        if len(self.tops) > 1 or encoder.precision != "float32":  # Trained layers are never rounded.
            return self
        (top := TopLayers(encoder, [""], self.layers)).reset(self.tops[0])
        top.all[top.cut :].load_state_dict(top.layers.state_dict())
        return self.head

    def scores(self, inputs: Inputs) -> np.ndarray:
        if inputs.name in self.known:
            return self.known[inputs.name]
        top, by_fold = inputs.top(self.layers), []
        for fold, weights in enumerate(self.tops):
            top.reset(weights)
            rows = np.arange(len(inputs.texts)) if inputs.folds is None else inputs.folds[fold]
            by_fold.append(self.head.run(vectors_of(top, rows), fold=fold))
        return np.mean(by_fold, axis=0) if inputs.folds is None else in_order(by_fold, inputs.folds)


def in_order(by_fold: Sequence[np.ndarray], folds: Sequence[np.ndarray]) -> np.ndarray:
    """The folds' scores of their own rows, in the order of the rows."""
    return np.concatenate(by_fold)[np.argsort(np.concatenate(folds))]
