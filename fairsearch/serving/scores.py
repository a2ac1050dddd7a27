"""An exported model's class scores: the mean of its networks' logits, perhaps shifted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.training.evaluation import logits_of
from fairsearch.training.problem import to_tensor
from fairsearch.training.proxy import Proxy
from fairsearch.training.shifts import shifted
from fairsearch.training.stack import Classifier
from fairsearch.training.tuning import tuned_logits, vectors_of

_TEXTS = 512
"""At a time, since the lower layers' outputs are kept for every set of top layers."""


@dataclass(frozen=True)
class Network:
    classifiers: Classifier
    """One member for each fold."""
    arrays: Mapping[str, np.ndarray]
    """Its file, which holds each fold's top layers of the encoder if those were trained."""
    tuned_layers: int = 0


@dataclass(frozen=True)
class Scores:
    networks: Sequence[Network]
    shifts: Mapping[str, np.ndarray] | None = None

    @property
    def is_tuned(self) -> bool:
        return any(network.tuned_layers for network in self.networks)

    def of_vectors(self, vectors: Tensor, groups: Tensor | None) -> Tensor:
        return self._combined([logits_of(each.classifiers, vectors, groups) for each in self.networks], lambda: vectors)

    def of_texts(self, texts: Sequence[str], encoder: Encoder) -> Tensor:
        """For a model with trained top layers."""
        return torch.cat([self._of_texts(texts[at : at + _TEXTS], encoder) for at in range(0, len(texts), _TEXTS)])

    def _of_texts(self, texts: Sequence[str], encoder: Encoder) -> Tensor:
        rows, top_of = np.arange(len(texts)), cache(lambda layers: TopLayers(encoder, texts, layers))

        @cache
        def frozen() -> Tensor:
            (top := top_of(max(network.tuned_layers for network in self.networks))).reset()
            return vectors_of(top, rows).cpu()

        logits = [
            tuned_logits(top_of(each.tuned_layers), each.classifiers, each.arrays, rows)
            if each.tuned_layers
            else logits_of(each.classifiers, frozen())
            for each in self.networks
        ]
        return self._combined(logits, frozen)

    def _combined(self, logits: list[Tensor], vectors: Callable[[], Tensor]) -> Tensor:
        mean = torch.stack(logits).mean(0)
        if self.shifts is None:
            return mean
        chances = Proxy.from_arrays(self.shifts).chances(vectors().numpy())
        return to_tensor(shifted(mean.numpy(), chances, self.shifts["shifts"]))
