"""The predictors that are made of others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsearch.predictors.inputs import Inputs
from fairsearch.predictors.predictor import Arrays, Predictor
from fairsearch.training.feed import chunks
from fairsearch.training.guesser import Guesser
from fairsearch.training.shifts import shifted


@dataclass(frozen=True, eq=False)
class Mean(Predictor):
    """The members count equally, so it has no weights of its own."""

    members: Sequence[Predictor]

    @classmethod
    def load(cls, members: Sequence[Predictor]) -> Predictor:
        return cls(members) if len(members) > 1 else members[0]

    def save(self) -> Arrays:
        return {}

    @property
    def parts(self) -> Sequence[Predictor]:
        return self.members

    def scores(self, inputs: Inputs) -> np.ndarray:
        return np.mean([member.scores(inputs) for member in self.members], axis=0)


@dataclass(frozen=True, eq=False)
class Shifted(Predictor):
    """Another's scores, moved by each row's guessed group; see `training.shifts`."""

    base: Predictor
    shifts: np.ndarray
    guess: Guesser

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], base: Predictor) -> Self:
        return cls(base, arrays["shifts"], Guesser.from_arrays(arrays))

    def save(self) -> Arrays:
        return {"shifts": self.shifts, **self.guess.to_arrays()}

    @property
    def parts(self) -> Sequence[Predictor]:
        return [self.base]

    def scores(self, inputs: Inputs) -> np.ndarray:
        scores = self.base.scores(inputs)
        if (guesses := inputs.guesses) is None:
            guesses = np.concatenate([self.guess.chances(chunk.cpu().numpy()) for chunk in chunks(inputs.vectors)])
        return shifted(scores, guesses, self.shifts)
