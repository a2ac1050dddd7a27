"""The rows that a predictor is asked about."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from torch import Tensor

from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers
from fairsearch.training.feed import Source
from fairsearch.training.problem import to_tensor
from fairsearch.training.tuning import vectors_of


@dataclass(kw_only=True)
class Inputs:
    """Either `encoded`, or `texts` with their `encoder`. The parts of a predictor share what is computed from them."""

    encoded: Source | None = None
    texts: Sequence[str] = ()
    encoder: Encoder | None = None
    groups: Tensor | None = None
    """For the few networks that read them."""
    name: str = ""
    """Of a search's own rows, such as `test`."""
    folds: Sequence[np.ndarray] | None = None
    """If some folds trained on these rows: for each fold, those that it did not, and therefore scores alone."""
    guesses: np.ndarray | None = None
    """If the guess of groups learnt from these rows: what it says of each without having seen it."""
    tops: dict[int, TopLayers] = field(default_factory=dict, repr=False)
    """The encoder over the texts, by its number of top layers."""

    @cached_property
    def vectors(self) -> Source:
        """The frozen encoder's."""
        if self.encoded is not None:
            return self.encoded
        assert self.encoder is not None
        if not self.tops:
            return to_tensor(self.encoder.encode(self.texts).vectors)
        (top := self.tops[min(self.tops)]).reset()  # It has the lower layers' outputs already.
        return vectors_of(top, np.arange(len(self.texts))).cpu()

    def top(self, layers: int) -> TopLayers:
        assert self.encoder is not None, "trained top layers need texts"
        if layers not in self.tops:
            self.tops[layers] = TopLayers(self.encoder, self.texts, layers)
        return self.tops[layers]
