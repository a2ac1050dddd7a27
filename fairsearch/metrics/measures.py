"""Measures of performance and fairness, in points from 0 to 100, from counts (see `counts`).

A gap is, per class, the largest minus the smallest rate among groups, and then the root mean square over
classes. Fairness is 100 minus the gap, so 100 means equal rates. A rate that rests on fewer than `min_cell`
rows is left out, and so is a class with fewer than two rates; if no class is left, the measure is NaN.
`blind_spots` says when what was left out matters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fairsearch.metrics.counts import HITS, PREDICTED, ROWS, mean_defined, number, plane, rate
from fairsearch.metrics.rates import (
    Rate,
    false_positive_rates,
    group_accuracies,
    recalls,
    selection_rates,
    true_positive_rates,
)
from fairsearch.registry import Registry

Score = Callable[[np.ndarray, int], np.ndarray]


class Measure:
    """The base of a plug-in's measure, of performance or of fairness."""

    role: ClassVar[Literal["performance", "fairness"]] = "fairness"

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """[...] from counts [..., 3, groups + 1, classes]: 100 at best, and NaN where it cannot be measured."""
        raise NotImplementedError


def accuracy(counts: np.ndarray, min_cell: int) -> np.ndarray:
    return rate(plane(counts, HITS).sum((-2, -1)), plane(counts, ROWS).sum((-2, -1)))


def balanced_accuracy(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The mean recall of the classes that occur."""
    return mean_defined(recalls(counts))


def macro_f1(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """The mean F1 of the classes that occur or are predicted."""
    rows, predicted, hits = (plane(counts, index).sum(-2) for index in (ROWS, PREDICTED, HITS))
    return mean_defined(rate(2 * hits, rows + predicted))


def worst_group_accuracy(counts: np.ndarray, min_cell: int) -> np.ndarray:
    return np.fmin.reduce(group_accuracies(counts, min_cell), -1)


def lowest_recall(counts: np.ndarray, min_cell: int) -> np.ndarray:
    return np.fmin.reduce(recalls(counts), -1)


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

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        return 100 - gap_of(self.compared(counts, min_cell))

    def compared(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """[..., rates, groups, classes]; NaN for what does not count."""
        rates = np.stack([of(counts, min_cell) for of in self.rates], -3)
        return np.where(self.classes(counts)[..., None, None, :], rates, np.nan)

    def classes(self, counts: np.ndarray) -> np.ndarray:
        """[..., classes]: which count. One that no row has would dilute the gap, whatever is predicted."""
        present = plane(counts, ROWS).sum(-2) > 0
        return present if self.positive is None else present & (np.arange(counts.shape[-1]) == self.positive)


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

PERFORMANCE: dict[str, Score] = {
    measure.__name__: measure for measure in (accuracy, balanced_accuracy, macro_f1, worst_group_accuracy)
}
FAIRNESS = {
    "tpr_gap": tpr_gap,
    "fpr_gap": fpr_gap,
    "equalised_odds": equalised_odds,
    "demographic_parity": demographic_parity,
}
SCORES = ("performance", "fairness", "lowest_recall", *PERFORMANCE, *FAIRNESS)
MEASURES = Registry("measure", Measure, {})
"""The plug-ins."""


@dataclass(frozen=True, kw_only=True)
class Measures:
    """Which measures stand for performance and fairness."""

    performance: str = "accuracy"
    fairness: str = "tpr_gap"
    min_cell: int = 10
    positive: int | None = None
    """The one class whose gaps count, if not all do."""

    def named(self, score: str) -> Score:
        """The measure behind one of `SCORES`."""
        name = {"performance": self.performance, "fairness": self.fairness}.get(score, score)
        if name in FAIRNESS:
            return Gap(FAIRNESS[name].rates, self.positive)
        return lowest_recall if name == "lowest_recall" else PERFORMANCE.get(name) or MEASURES[name]()

    def point(self, counts: np.ndarray) -> np.ndarray:
        """[..., 2]: performance and fairness."""
        return np.stack([self.named(role)(counts, self.min_cell) for role in ("performance", "fairness")], -1)

    def scores(self, counts: np.ndarray) -> dict[str, float | None]:
        """Every score in `SCORES`, for one model."""
        return {name: number(self.named(name)(counts, self.min_cell)) for name in SCORES}

    def constant_performance(self, rows: np.ndarray) -> float:
        """The best performance of a model that always gives one class, on `rows` [groups + 1, classes]."""
        best = -np.inf
        for label in range(rows.shape[1]):
            counts = np.zeros((3, *rows.shape), rows.dtype)
            counts[ROWS], counts[PREDICTED, :, label], counts[HITS, :, label] = rows, rows.sum(1), rows[:, label]
            best = max(best, float(self.named("performance")(counts, self.min_cell)))
        return best
