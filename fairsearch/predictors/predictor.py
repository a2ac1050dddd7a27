"""What every predictor can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from fairsearch.encoders.encoder import Encoder
from fairsearch.predictors.inputs import Inputs

Arrays = dict[str, np.ndarray]

_TEXTS = 512
"""At a time, since the lower layers' outputs are kept for every set of top layers."""


class Predictor(ABC):
    """Each kind also has a class method `load`, which takes what `save` gave and whatever else it is made of."""

    @property
    def parts(self) -> Sequence["Predictor"]:
        return ()

    @abstractmethod
    def scores(self, inputs: Inputs) -> np.ndarray:
        """[rows, outputs]: logits, or for a number its value in deviations."""

    @abstractmethod
    def save(self) -> Arrays:
        """Its own weights, without those of its parts."""

    def walk(self) -> Iterator["Predictor"]:
        """Itself, and all that it is made of."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def scores_of_texts(self, texts: Sequence[str], encoder: Encoder) -> np.ndarray:
        """Of any number, in bounded memory."""
        chunks = (texts[start : start + _TEXTS] for start in range(0, len(texts), _TEXTS))
        return np.concatenate([self.scores(Inputs(texts=chunk, encoder=encoder)) for chunk in chunks])
