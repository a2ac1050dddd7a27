"""Consistency: of the texts that name someone, the share whose answer stays when they name someone else, in points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsearch.metrics.estimates import Estimate, Share

TOLERANCE = 0.2
"""A number has changed when it moves by more than this many standard deviations of the model's answers."""


def changed(answers: np.ndarray, rows: np.ndarray, swapped: np.ndarray) -> np.ndarray:
    """[copies]: whether each of the `swapped` answers differs from that of its row. One changed tag is enough."""
    if answers.dtype.kind == "f":
        # Sums in another order differ in their last digits, which must not count where all answers are alike.
        least = max(TOLERANCE * answers.std(), 1e-5 * np.abs(answers).max(initial=0))
        differs = np.abs(swapped - answers[rows]) > least
    else:
        differs = swapped != answers[rows]
    return differs.any(tuple(range(1, differs.ndim)))


@dataclass(frozen=True)
class Pairs:
    """Which row each swapped copy is of. A draw gives a row one copy for each set of words that it holds."""

    rows: np.ndarray
    draws: np.ndarray

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (rows, _), attempt = np.unique([self.rows, self.draws], axis=1, return_inverse=True)
        return *np.unique(rows, return_inverse=True), attempt

    @property
    def tested(self) -> np.ndarray:
        """The rows that have a copy."""
        return self._layout[0]

    def consistency(self, flips: np.ndarray, weights: np.ndarray) -> float:
        """A row counts with the share of its draws in which no copy's answer changed. `weights` are of all rows."""
        _, row, attempt = self._layout
        stays = np.bincount(row, np.bincount(attempt, flips) == 0) / np.bincount(row)
        return 100 * float(np.average(stays, weights=weights[self.tested]))


def evidence_in(weights: np.ndarray, units: np.ndarray, min_cell: int) -> float:
    """How many independent texts these rows are worth; none if they are too few. A unit's rows may all flip at once."""
    of_units = np.bincount(np.unique(units, return_inverse=True)[1], weights)
    return float(of_units.sum() ** 2 / (of_units @ of_units)) if np.count_nonzero(of_units) >= max(min_cell, 1) else 0.0


def as_estimate(consistency: float | None, evidence: float) -> Estimate:
    return Share(consistency, evidence=evidence) if evidence and consistency is not None else Estimate()
