"""Gaps between groups, from counts (see `counts`).

A gap is, per class, the largest minus the smallest rate among groups, and then the root mean square over
classes. Fairness is 100 minus the gap, so 100 means equal rates. A rate that rests on fewer than `min_cell`
rows is left out, and so is a class with fewer than two rates; if no class is left, the measure is NaN.
`blind_spots` says when what was left out matters.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairsearch.metrics.counts import ROWS, mean_defined, plane, rate
from fairsearch.metrics.rates import Rate, false_positive_rates, selection_rates, true_positive_rates

Score = Callable[[np.ndarray, int], np.ndarray]
"""In points, from counts and the rows that a cell needs."""


@dataclass(frozen=True)
class Gap:
    """A measure of fairness: 100 minus the gap in some rates. Of several, each class takes its widest.

    >>> rows, predicted, hits = [[10], [10], [0]], [[9], [6], [0]], [[9], [6], [0]]
    >>> float(tpr_gap(np.array([rows, predicted, hits]), 1))
    70.0
    """

    rates: tuple[Rate, ...]
    positive: int | None = None
    """The one class that counts, if not all do."""
    is_ratio: bool = False
    """Then it is the lowest group's rate over the highest's, and needs the `positive` class."""

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        return self.score(self.compared(counts, min_cell))

    def score(self, rates: np.ndarray) -> np.ndarray:
        """From what `compared` gives."""
        if not self.is_ratio:
            return 100 - np.minimum(gap_of(rates), 100)
        return 100 - mean_defined(rate(spreads(rates), np.fmax.reduce(rates, (-3, -2))))

    def compared(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """[..., rates, groups, classes]; NaN for what does not count."""
        rates = np.stack([of(counts, min_cell) for of in self.rates], -3)
        return np.where(self.classes(counts)[..., None, None, :], rates, np.nan)

    def classes(self, counts: np.ndarray) -> np.ndarray:
        """[..., classes]: which count. One that no row has would dilute the gap, whatever is predicted."""
        present = plane(counts, ROWS).sum(-2) > 0
        is_all = self.positive is None and not self.is_ratio
        return present if is_all else present & (np.arange(counts.shape[-1]) == self.positive)


def spreads(rates: np.ndarray) -> np.ndarray:
    """[..., classes] from rates [..., rates, groups, classes]; NaN unless each rate is known for two groups."""
    comparable = (~np.isnan(rates)).sum(-2) >= 2
    return np.where(comparable, np.fmax.reduce(rates, -2) - np.fmin.reduce(rates, -2), np.nan).max(-2)


def gap_of(rates: np.ndarray) -> np.ndarray:
    return np.sqrt(mean_defined(spreads(rates) ** 2))


tpr_gap = Gap((true_positive_rates,))
"""Equal opportunity. With two groups this is the paper's GAP."""
fpr_gap = Gap((false_positive_rates,))
equalised_odds = Gap((true_positive_rates, false_positive_rates))
demographic_parity = Gap((selection_rates,))
impact_ratio = Gap((selection_rates,), is_ratio=True)
"""80 is the four-fifths rule."""
