"""What an audit measures: some rows, and what each model made of them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rows import Rows


@dataclass(frozen=True, kw_only=True)
class Scores:
    values: np.ndarray
    threshold: float
    positive: int
    """The class of a row at or above the threshold."""
    is_median: bool = False
    """Then a row must be above it."""

    @property
    def are_positive(self) -> np.ndarray:
        return self.values > self.threshold if self.is_median else self.values >= self.threshold


@dataclass(frozen=True, kw_only=True)
class Sample:
    rows: Rows
    """With the sensitive labels that there are."""
    names: Names
    """The classes are those of the labels, and then whatever else was predicted."""
    predictions: dict[str, np.ndarray]
    """By model."""
    scores: dict[str, Scores] = field(default_factory=dict)
    """For the models whose predictions were cut from scores."""
    guess: Membership | None = None
    """If the rows without a sensitive label are to count too."""
    unanswered: Rows
    """The rows that some model gave no prediction, which are in no figure."""

    @cached_property
    def measured(self) -> Rows:
        return self.rows if self.guess is None else self.rows.regrouped(self.rows.membership.filled(self.guess))
