"""The rates that are compared between groups, from counts (see `counts`)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from fairsearch.metrics.counts import HITS, PREDICTED, ROWS, SQUARES, UNWEIGHTED, plane, rate


@dataclass(frozen=True)
class Rate:
    """A share of rows, for each group and class. Every result has the shape [..., groups, classes]."""

    name: str
    counted: Callable[[np.ndarray], np.ndarray]
    """From counts, the rows that the rate counts."""
    among: Callable[[np.ndarray], np.ndarray]
    """From the rows of each cell, those that it is a share of."""
    low: ClassVar[int] = 0
    """Its values lie between this and 100 more."""

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """In points; NaN where it rests on fewer than `min_cell` rows."""
        shares = rate(self.counted(counts)[..., :-1, :], self._sum(counts, ROWS))
        return np.where(self.rows(counts) >= min_cell, shares, np.nan)

    def rows(self, counts: np.ndarray) -> np.ndarray:
        return self._sum(counts, UNWEIGHTED)

    def evidence(self, counts: np.ndarray) -> np.ndarray:
        """How many unweighted rows would be as precise: Kish's effective sample size."""
        return self._sum(counts, ROWS) ** 2 / np.maximum(self._sum(counts, SQUARES), 1e-300)

    def error(self, rates: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The standard error, if these were the true rates."""
        return np.sqrt(np.maximum(rates * (100 - rates), 0) / evidence)

    def surprise(self, counts: np.ndarray, group: int, labels: np.ndarray) -> tuple[float, str]:
        """The chance that a group's cells would differ so much from the rest of their classes, and that in words."""
        rows = self.rows(counts).round().astype(int)[:, labels]
        hits = np.nan_to_num(rows * self(counts, 1)[:, labels] / 100).round().astype(int)
        other_rows, other_hits = np.maximum(rows.sum(0) - rows[group], 1), hits.sum(0) - hits[group]
        chances = reduce(np.convolve, map(_beta_binomial, rows[group], other_hits, other_rows))
        seen, usual = hits[group].sum(), 100 * (rows[group] * other_hits / other_rows).sum() / rows[group].sum()
        chance = 2 * min(chances[: seen + 1].sum(), chances[seen:].sum())
        return chance, f"{seen} of {rows[group].sum()}, against {usual:.0f}% for the others"

    def _sum(self, counts: np.ndarray, index: int) -> np.ndarray:
        return self.among(plane(counts, index)[..., :-1, :])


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


true_positive_rates = Rate("true_positive_rate", lambda counts: plane(counts, HITS), lambda rows: rows)
"""P(prediction = c | label = c, group)."""

false_positive_rates = Rate(
    "false_positive_rate",
    lambda counts: plane(counts, PREDICTED) - plane(counts, HITS),
    lambda rows: rows.sum(-1, keepdims=True) - rows,
)
"""P(prediction = c | label != c, group)."""

selection_rates = Rate(
    "selection_rate",
    lambda counts: plane(counts, PREDICTED),
    lambda rows: np.broadcast_to(rows.sum(-1, keepdims=True), rows.shape),
)
"""P(prediction = c | group)."""

RATES = true_positive_rates, false_positive_rates, selection_rates


def recalls(counts: np.ndarray) -> np.ndarray:
    """[..., classes]: the share of each class that was found."""
    return rate(plane(counts, HITS).sum(-2), plane(counts, ROWS).sum(-2))


def group_accuracies(counts: np.ndarray, min_cell: int) -> np.ndarray:
    """[..., groups]: the accuracy within each group."""
    hits, rows, sizes = (plane(counts, index)[..., :-1, :].sum(-1) for index in (HITS, ROWS, UNWEIGHTED))
    return np.where(sizes >= min_cell, rate(hits, rows), np.nan)
