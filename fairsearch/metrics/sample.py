"""The rows of an audit, as arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.counts import shares_of


@dataclass(frozen=True, kw_only=True)
class Scores:
    values: np.ndarray
    threshold: float
    positive: int
    """The class of a row at or above the threshold."""


@dataclass(frozen=True, kw_only=True)
class Sample:
    labels: np.ndarray
    groups: np.ndarray
    names: Names
    """The classes are those of the labels, and then whatever else was predicted."""
    predictions: dict[str, np.ndarray]
    """By model."""
    scores: dict[str, Scores]
    """For the models whose predictions were cut from scores."""
    weights: np.ndarray | None = None
    guessed: np.ndarray | None = None
    """[rows, groups]: the chance of each group, if the rows without a sensitive label are to count too."""
    targets: np.ndarray | None = None
    places: np.ndarray | None = None

    @property
    def shares(self) -> np.ndarray:
        assert self.guessed is not None
        return shares_of(self.groups, self.guessed)

    @property
    def likeliest(self) -> np.ndarray:
        return self.groups if self.guessed is None else self.shares.argmax(1)

    @property
    def layout(self) -> dict[str, Any]:
        """The arguments that every function of rows takes."""
        sizes = {"n_classes": len(self.names.classes), "n_groups": len(self.names.groups)}
        return sizes | {"weights": self.weights, "targets": self.targets, "places": self.places}

    def take(self, rows: np.ndarray) -> "Sample":
        optional = {name: getattr(self, name) for name in ("weights", "guessed", "targets", "places")}
        return replace(
            self,
            labels=self.labels[rows],
            groups=self.groups[rows],
            predictions={name: each[rows] for name, each in self.predictions.items()},
            scores={name: replace(each, values=each.values[rows]) for name, each in self.scores.items()},
            **{name: each[rows] for name, each in optional.items() if each is not None},
        )
