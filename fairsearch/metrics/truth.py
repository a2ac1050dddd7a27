"""Some rows' true labels and groups, against which any predictions are counted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairsearch.metrics.attributes import memberships
from fairsearch.metrics.counts import UNKNOWN, count, tally
from fairsearch.metrics.targets import Classes, Target

Index = np.ndarray | slice
ALL = slice(None)


@dataclass(frozen=True, kw_only=True)
class Truth:
    labels: np.ndarray
    groups: np.ndarray
    n_classes: int
    n_groups: int
    weights: np.ndarray | None = None
    target: Target = field(default_factory=Classes)
    targets: np.ndarray | None = None
    """See `targets.target`."""
    places: np.ndarray | None = None
    """For a continuous attribute; see `attributes`."""

    @property
    def answers(self) -> np.ndarray:
        """What a perfect model predicts."""
        return self.labels if self.targets is None else self.targets

    def count(self, predictions: np.ndarray) -> np.ndarray:
        return self.counter(predictions)(ALL, ALL)

    def counter(self, predictions: np.ndarray) -> Callable[[Index, Index], np.ndarray]:
        """Counts the rows of its first argument, after each row has been given the group of a row in the second."""
        if self.targets is None and self.places is None:  # Each row is in one cell, which is much quicker to count.
            sizes = {"n_classes": self.n_classes, "n_groups": self.n_groups}
            return lambda rows, lenders: count(
                self.labels[rows],
                predictions[rows],
                self.groups[lenders][rows],
                weights=None if self.weights is None else self.weights[rows],
                **sizes,
            )
        statistics = self.target.statistics(self.labels, self.answers, predictions, self.n_classes)
        # In any other order, each of the many counts would begin by copying them.
        statistics, every = np.ascontiguousarray(statistics, float), np.arange(len(self.labels))
        return lambda rows, lenders: tally(
            statistics, self._memberships[lenders], self.weights, np.bincount(every[rows], minlength=len(every))
        )

    @cached_property
    def _memberships(self) -> np.ndarray:
        known = self.groups[:, None] == np.arange(self.n_groups) if self.places is None else memberships(self.places)
        return np.column_stack([known, self.groups == UNKNOWN]).astype(float)
