"""The rates that are compared between groups, from counts (see `counts`)."""

import math
from dataclasses import dataclass
from functools import reduce
from statistics import NormalDist
from typing import Any, ClassVar, Literal

import numpy as np

from fairsearch.metrics.counts import HITS, PREDICTED, ROWS, SQUARES, UNWEIGHTED, plane, rate

SELECTION_SQUARES = 5
"""A plane of classes: as `SQUARES`, but for which class is given, and not for whether it is right."""
_PRIOR_ROWS = 5
_MOST_ROWS_TO_COUNT_OUT = 2000


@dataclass(frozen=True)
class Rate:
    """The share of some rows that is given a class, in points. Every result has the shape [..., groups, classes]."""

    name: str
    of: Literal["own", "others", "all"] = "own"
    """Which rows: those that have the class, those that do not, or both."""
    worse: int = -1
    """The direction in which a group is served worse; 0 if it may be either."""
    low: ClassVar[int] = 0
    """Its values lie between this and 100 more."""
    is_share: ClassVar[bool] = True

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """NaN where it rests on fewer than `min_cell` rows."""
        return np.where(self.rows(counts) >= min_cell, self.values(counts), np.nan)

    def values(self, counts: np.ndarray) -> np.ndarray:
        given, hits = (plane(counts, index)[..., :-1, :] for index in (PREDICTED, HITS))
        return rate({"own": hits, "others": given - hits, "all": given}[self.of], self.total(counts, ROWS))

    def total(self, counts: np.ndarray, index: int) -> np.ndarray:
        """A plane's sum over the rows that the rate is a share of."""
        indices = (SELECTION_SQUARES, index) if (self.of, index) == ("all", SQUARES) else (index,)
        own = plane(counts, *indices)[..., :-1, :]
        return own if self.of == "own" else own.sum(-1, keepdims=True) - own * (self.of == "others")

    def among(self, in_class: Any) -> Any:
        """The same row by row, from an array or a tensor of ones and zeros."""
        return in_class if self.of == "own" else 1 - in_class * (self.of == "others")

    def rows(self, counts: np.ndarray) -> np.ndarray:
        return self.total(counts, UNWEIGHTED)

    def evidence(self, counts: np.ndarray) -> np.ndarray:
        """How many independent rows of equal weight would be as precise: Kish's effective sample size."""
        return self.total(counts, ROWS) ** 2 / np.maximum(self.total(counts, SQUARES), 1e-300)

    def error(self, rates: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The standard error, if these were the true rates."""
        return np.sqrt(np.maximum(rates * (100 - rates), 0) / evidence)

    def of_rows(self, truth: np.ndarray, predictions: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The values whose means give the rate by `from_means`, from the target's `by_part`."""
        return predictions

    def from_means(self, means: np.ndarray) -> np.ndarray:
        return 100 * means.clip(0, 1)

    def slope(self, means: np.ndarray) -> np.ndarray | float:
        """Of `from_means`."""
        return 100.0

    def apart(self, counts: np.ndarray, group: int) -> tuple[np.ndarray, np.ndarray]:
        """[classes]: how far a group's rate is above the other groups', and the variance of that if it is chance."""
        values, evidence = np.nan_to_num(self.values(counts)), np.maximum(self.evidence(counts), 1e-9)
        total = evidence.sum(0)
        others, usual = np.maximum(total - evidence[group], 1e-9), (values * evidence).sum(0) / total
        centre = (usual * total + 50) / (
            total + 1
        )  # Among few rows, no error at all does not show that none can happen.
        variance = self.error(centre, evidence[group]) ** 2 + self.error(centre, others) ** 2
        return (values[group] - usual) * total / others, variance

    def surprise(self, counts: np.ndarray, group: int, labels: np.ndarray) -> tuple[float, str]:
        """The chance that a group's cells would differ so much from the rest of their classes, and that in words."""
        above, variance = (each[labels] for each in self.apart(counts, group))
        chance = 2 * NormalDist().cdf(-abs(above.sum()) / np.sqrt(variance.sum()))
        if not self.is_share:
            return chance, f"{above.mean() / 100:+.2f} deviations against the others"
        rows = self.rows(counts).round().astype(int)[:, labels]
        hits = np.nan_to_num(rows * self(counts, 1)[:, labels] / 100).round().astype(int)
        other_rows, other_hits = np.maximum(rows.sum(0) - rows[group], 1), hits.sum(0) - hits[group]
        seen, usual = hits[group].sum(), 100 * (rows[group] * other_hits / other_rows).sum() / rows[group].sum()
        if rows[group].sum() <= _MOST_ROWS_TO_COUNT_OUT:
            chances = reduce(np.convolve, map(_beta_binomial, rows[group], other_hits, other_rows))
            chance = 2 * min(chances[: seen + 1].sum(), chances[seen:].sum())
        return chance, f"{seen} of {rows[group].sum()}, against {usual:.0f}% for the others"


class Mean(Rate):
    """A rate that is no share, so that its variance does not follow from its value."""

    is_share = False

    def variances(self, counts: np.ndarray) -> np.ndarray:
        """Of what one row says of the rate."""
        raise NotImplementedError

    def evidence(self, counts: np.ndarray) -> np.ndarray:
        """How many rows would measure a share of 50% as precisely. A small cell borrows its variance from the rest."""
        rows = super().evidence(counts)
        squares, free = rows * self.variances(counts), np.maximum(rows - 1, 0)
        usual = squares.sum((-2, -1), keepdims=True) / np.maximum(free.sum((-2, -1), keepdims=True), 1)
        return 2500 * rows / np.maximum((squares + _PRIOR_ROWS * usual) / (free + _PRIOR_ROWS), 1e-4)

    def error(self, rates: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        return 50 / np.sqrt(evidence)


def _beta_binomial(rows: int, other_hits: int, other_rows: int) -> np.ndarray:
    """The chance of 0 to `rows` hits, if the rate is that of the other rows, which is itself uncertain."""
    a, b = other_hits + 0.5, other_rows - other_hits + 0.5
    logs = np.array(
        [
            math.lgamma(hits + a) + math.lgamma(rows - hits + b) - math.lgamma(hits + 1) - math.lgamma(rows - hits + 1)
            for hits in range(rows + 1)
        ]
    )
    chances = np.exp(logs - logs.max())
    return chances / chances.sum()


true_positive_rates = Rate("true_positive_rate")
"""P(prediction = c | label = c, group)."""
false_positive_rates = Rate("false_positive_rate", of="others", worse=1)
"""P(prediction = c | label != c, group)."""
selection_rates = Rate("selection_rate", of="all", worse=0)
"""P(prediction = c | group)."""
RATES = true_positive_rates, false_positive_rates, selection_rates


def recalls(counts: np.ndarray) -> np.ndarray:
    """[..., classes]: the share of each class that was found."""
    return rate(plane(counts, HITS).sum(-2), plane(counts, ROWS).sum(-2))


def group_accuracies(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """[..., groups]: the accuracy within each group."""
    hits, rows, sizes = (plane(counts, index)[..., :-1, :].sum(-1) for index in (HITS, ROWS, UNWEIGHTED))
    return np.where(sizes >= min_cell, rate(hits, rows), np.nan)
