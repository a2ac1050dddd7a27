"""Which terms go with a gap between two groups' rates, beyond what luck gives.

A term must pass two tests. *Within* one of the groups, the rows that hold it must fare otherwise than the rest: a word
that only tells the groups apart fails this. And leaving its rows out must narrow the gap: a word that harms both
groups alike fails that. Each test allows for the number of terms that it is tried on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats

from fairsearch.explaining.terms import words_in

LUCK = 0.01
"""The share of tables without a cause in which some term may be listed all the same."""
MOST_TERMS, _MOST_CANDIDATES = 10, 200


class Part(NamedTuple):
    """Of a gap, in points."""

    points: float
    error: float

    def is_beyond_luck(self, tries: int = 1) -> bool:
        return bool(self.points > max(1e-9, self.error * stats.norm.isf(LUCK / tries)))


@dataclass(frozen=True)
class Contrast:
    """A gap, row by row: the first group's rate minus the second's. A rate follows from the mean of `values`."""

    values: np.ndarray
    """[rows]"""
    weights: np.ndarray
    """[2, rows]: how much each row counts in the two groups."""
    units: np.ndarray
    """[rows]: rows of one unit are not independent."""
    in_points: Callable[[np.ndarray], np.ndarray]
    """From means to rates."""
    slope: float
    """Of that function."""

    def rates(self, among: np.ndarray | bool = True) -> np.ndarray:
        """[2]; NaN for a group without such rows."""
        return self.in_points(self._means(among))

    def gap(self) -> Part:
        return self._part(float(np.subtract(*self.rates())), self._influence(True))

    def part_of(self, holds: np.ndarray) -> Part:
        """How much narrower the gap is without some rows. A group in which all rows hold the term stays as it is."""
        others = ~holds | ~(self.weights * ~holds).any(1, keepdims=True)
        narrowing = np.subtract(*(self.rates() - self.rates(others)))
        return self._part(float(narrowing), self._influence(True) - self._influence(others))

    def narrowing(self, rows: np.ndarray, values: np.ndarray, scale: float) -> Part:
        """How much narrower it is if some `rows`, each of which stands for `scale` rows, take other `values`."""
        moves = np.zeros(len(self.values))
        moves[rows] = scale * (self.values[rows] - values)
        shares = np.subtract(*(self.weights / self.weights.sum(1, keepdims=True)))
        narrowing = np.subtract(*(self.rates() - replace(self, values=self.values - moves).rates()))
        return self._part(float(narrowing), shares * moves)

    def evidence(self, holds: sparse.csc_array) -> np.ndarray:
        """[2, terms]: in standard errors, how far the rows that hold a term widen the gap within each group."""
        return np.stack([self._within(self.weights[0], holds), -self._within(self.weights[1], holds)])

    def _within(self, weights: np.ndarray, holds: sparse.csc_array) -> np.ndarray:
        """The signed root of a likelihood ratio, which unlike a plain z is not fooled by rare words and rare errors."""
        values, total = self._shares, weights.sum()
        mean = weights @ values / total if total else 0
        if (variance := weights @ (values - mean) ** 2 / (total or 1)) < 1e-12:
            return np.zeros(holds.shape[1])
        in_units = sparse.csr_array((weights, (self.units, np.arange(len(weights)))))
        held, whole = in_units @ holds, in_units.sum(1)
        inside, squares = held.sum(0), (held * held).sum(0)
        sums = np.stack([inside, total - inside]).clip(0)
        # Kish's effective number of rows, in which a unit counts once.
        sizes = sums**2 / np.stack([squares, whole @ whole - 2 * whole @ held + squares]).clip(1e-9 * whole @ whole)
        marked = weights * values @ holds
        rates = (np.stack([marked, total * mean - marked]) / sums.clip(1e-12 * total)).clip(0, 1)
        pooled = ((sizes * rates).sum(0) / sizes.sum(0)).clip(1e-12, 1 - 1e-12)
        ratio = 2 * (sizes * (special.rel_entr(rates, pooled) + special.rel_entr(1 - rates, 1 - pooled))).sum(0)
        return np.sign(rates[0] - rates[1]) * np.sqrt(ratio.clip(0) * mean * (1 - mean) / variance)

    @cached_property
    def _shares(self) -> np.ndarray:
        """The values from 0 to 1, by rank, so that a few outliers cannot make a term."""
        ranks = stats.rankdata(self.values)
        return (ranks - ranks.min()) / (np.ptp(ranks) or 1)

    def _means(self, among: np.ndarray | bool) -> np.ndarray:
        weights = self.weights * among
        return weights @ self.values / np.where(weights.any(1), weights.sum(1), np.nan)

    def _influence(self, among: np.ndarray | bool) -> np.ndarray:
        weights = self.weights * among
        return np.subtract(*(weights / weights.sum(1, keepdims=True) * (self.values - self._means(among)[:, None])))

    def _part(self, points: float, influence: np.ndarray) -> Part:
        return Part(points, self.slope * float(np.linalg.norm(np.bincount(self.units, influence))))


def marking_terms(
    contrast: Contrast, terms: Sequence[str], holds: sparse.csc_array, gaps: int
) -> Iterator[tuple[int, int]]:
    """Each term's column, and the group that shows it. A term's rows are set aside before the next is sought.

    `gaps` is the number of those from which this one was picked, for being wide.
    """
    if not terms:
        return
    least, left, tries = stats.norm.isf(LUCK / (2 * len(terms))), contrast, 0
    for _ in range(MOST_TERMS):
        by_group = left.evidence(holds)
        evidence = by_group.max(0)
        strongest = [at for at in np.argsort(-evidence, kind="stable")[:_MOST_CANDIDATES] if evidence[at] > least]
        # A pair that says less than one of its words is just some of that word's rows.
        own = {terms[at]: evidence[at] for at in strongest}
        candidates = [at for at in strongest if all(own.get(word, 0) <= evidence[at] for word in words_in(terms[at]))]
        tries = tries or gaps * len(candidates)
        passed = (at for at in candidates if contrast.part_of(rows_with(holds, at)).is_beyond_luck(tries))
        if (best := next(passed, None)) is None:
            return
        rows = rows_with(holds, best)
        alike = {terms[at]: int(at) for at in candidates if np.array_equal(rows_with(holds, at), rows)}
        # Of terms with the same rows: a pair whose words come only together, or else the word alone.
        name = min(alike, key=lambda term: (-len(words_in(term)) * (set(words_in(term)) <= alike.keys()), len(term)))
        yield alike[name], int(by_group[:, best].argmax())
        left = replace(left, weights=left.weights * ~rows)


def rows_with(holds: sparse.csc_array, term: int) -> np.ndarray:
    return holds[:, [term]].toarray()[:, 0] > 0
