"""Gaps from guessed groups, corrected by the rows whose group is known: prediction-powered inference.

Rates by guessed group are steady, but too alike when the guess is poor. On a labelled row the guess's error can be
seen. Each such error, divided by the row's probability of having been labelled, is added back. That removes the bias
however poor the guess is; a poor guess only makes the interval wide.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsearch.metrics.counts import number
from fairsearch.metrics.estimates import Estimate, gap_estimate
from fairsearch.metrics.gaps import Gap
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rates import Rate
from fairsearch.metrics.rows import Rows

_LEAST_DOUBT = 0.01
"""No guess is taken to be surer than this."""
_SHARE_AT_RANDOM = 0.2


@dataclass(frozen=True, kw_only=True)
class Guessed:
    """Rows with guessed groups, some of which were labelled, in one or more draws."""

    rows: Rows
    """With the sensitive labels that there are."""
    guess: Membership
    """It does not rest on the row's own sensitive label."""
    draws: np.ndarray
    """Of a labelled row, the draw that it came from. 0 is the table's own labels, which are taken to be random."""
    probabilities: np.ndarray
    """Of a labelled row, that of its being drawn."""

    @classmethod
    def at_random(cls, rows: Rows, guess: Membership) -> "Guessed":
        probabilities = np.full(len(rows), rows.membership.labelled.mean())
        return cls(rows=rows, guess=guess, draws=np.zeros(len(rows), int), probabilities=probabilities)

    @cached_property
    def filled(self) -> Rows:
        """With the guess wherever there is no label."""
        return self.rows.regrouped(self.rows.membership.filled(self.guess))

    @property
    def doubt(self) -> np.ndarray:
        """[rows, groups]: the variance of a guess's error."""
        guessed = self.guess.matrix[:, :-1]
        return np.maximum(guessed * (1 - guessed), _LEAST_DOUBT)


def correct(sample: Guessed, predictions: np.ndarray) -> np.ndarray:
    """[2, rates, groups, classes]: each of the target's rates, and how many labelled rows would be as precise."""
    return np.stack([_correct(sample, _ByGuess(rate, sample, predictions)) for rate in sample.rows.target.rates], 1)


def corrected_estimate(corrected: np.ndarray, counts: np.ndarray, gap: Gap, measures: Measures) -> Estimate:
    """From `correct`'s result and the `counts` by guessed group, which say what cells are large enough."""
    rates, evidence = corrected[:, [measures.target.rates.index(rate) for rate in gap.rates]]
    rates = np.where(np.isnan(gap.compared(counts, measures.min_cell)), np.nan, rates)
    measured = number(gap.score(rates))
    return Estimate() if measured is None else gap_estimate(measured, rates, evidence, gap, measures.attribute)


def worth_asking(sample: Guessed, predictions: np.ndarray, gap: Gap, count: int) -> np.ndarray:
    """For each row, the probability with which to draw it among `count`, so that the gap's interval narrows most.

    That is in proportion to how far a wrong guess would move a rate, times the doubt in the guess. A part is spread
    evenly, since a guess can be sure and wrong.
    """
    classes = slice(None) if gap.positive is None else [gap.positive]
    variances = [_ByGuess(rate, sample, predictions).by_row(sample.doubt)[:, classes].sum(1) for rate in gap.rates]
    open_rows = ~sample.rows.membership.labelled
    worth = np.sqrt(np.sum(variances, axis=0)) * open_rows + 1e-300 * open_rows
    worth = (1 - _SHARE_AT_RANDOM) * worth / worth.sum() + _SHARE_AT_RANDOM * open_rows / open_rows.sum()
    certain = np.zeros(len(worth), bool)
    while (over := ~certain & (worth * (count - certain.sum()) >= worth[~certain].sum()) & open_rows).any():
        certain |= over
    return np.where(certain, 1, worth * (count - certain.sum()) / max(worth[~certain].sum(), 1e-300))


def draw(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many rows as the probabilities add up to, each with its own, in random order (systematic sampling)."""
    order = rng.permutation(len(probabilities))
    passed = np.floor(np.cumsum(probabilities[order]) + rng.uniform(1e-6, 1 - 1e-6))
    return order[np.diff(passed, prepend=0) > 0]


class _ByGuess:
    """The means behind one rate, by guessed group, and how each row moves them."""

    def __init__(self, rate: Rate, sample: Guessed, predictions: np.ndarray) -> None:
        rows, guessed = sample.rows, sample.guess.matrix[:, :-1]
        self.rate, self.counts = rate, rows.regrouped(sample.guess).tally(predictions)
        truth, given = (rows.target.by_part(each, rows.n_parts) for each in (rows.truth, predictions))
        in_class = truth if truth.shape[1] == rows.n_parts else rows.strata[:, None] == np.arange(rows.n_parts)
        self.weights = rate.among(1.0 * in_class) * rows.weight[:, None]
        self.values = 1.0 * rate.of_rows(truth, given, self.counts)
        self.sizes = np.maximum(guessed.T @ self.weights, 1e-9)
        self.means = guessed.T @ (self.weights * self.values) / self.sizes

    def moved_by(self, errors: np.ndarray) -> np.ndarray:
        """[G, C]: the first-order change of the means from the guesses' `errors` [rows, G]."""
        return (errors.T @ (self.weights * self.values) - self.means * (errors.T @ self.weights)) / self.sizes

    def variance(self, doubt: np.ndarray) -> np.ndarray:
        """[G, C]: that of the means, from that of the guesses [rows, G]."""
        return np.sum([factor * (doubt.T @ of_rows) for of_rows, factor in self._squares()], 0).clip(min=0)

    def by_row(self, doubt: np.ndarray) -> np.ndarray:
        """[rows, C]: the same, summed over the groups instead of the rows."""
        return np.sum([of_rows * (doubt @ factor) for of_rows, factor in self._squares()], 0).clip(min=0)

    def _squares(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(weight * (value - mean) / size) ** 2 multiplied out, so that nothing has the shape [rows, G, C]."""
        for power, factor in enumerate([self.means**2, -2 * self.means, 1]):
            yield self.weights**2 * self.values**power, factor / self.sizes**2


def _correct(sample: Guessed, found: _ByGuess) -> np.ndarray:
    estimates, variances, expected = map(np.array, zip(*_by_draw(sample, found), strict=True))
    # The draws are weighed by their expected precision. Their seen errors would favour a lucky one.
    weights = 1 / (expected.sum((1, 2), keepdims=True) + 1e-12)
    weights /= weights.sum()
    error, rate = np.sqrt((weights**2 * np.maximum(variances, expected)).sum(0)), found.rate
    error *= rate.slope(found.means)
    # A row that is missing from one group is surplus in another, so the groups' errors add up in a gap.
    variance = error**2 + error * (error.sum(0) - error) / (len(error) - 1) ** 2
    of_one_row = rate.error(rate.from_means(found.means).clip(2, 98), np.ones(1)) ** 2
    evidence = 1 / (1 / np.maximum(rate.evidence(found.counts), 1e-9) + variance / of_one_row)
    return np.stack([rate.from_means((weights * estimates).sum(0)), evidence])


def _by_draw(sample: Guessed, found: _ByGuess) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each draw gives the means without bias, with the variance seen and expected. Earlier labels are just known."""
    rows, known = sample.rows, sample.rows.membership.labelled
    errors = (rows.membership.matrix - sample.guess.matrix)[:, :-1] * known[:, None]
    for each in np.unique(sample.draws[known]):
        drawn = known & (sample.draws == each)
        stands_for = np.where(drawn, 1 / np.where(drawn, sample.probabilities, 1), 0)[:, None]
        estimate = found.means + found.moved_by(errors * (stands_for + (sample.draws < each)[:, None]))
        # The guesses for one unit are wrong together, so at worst its labels are worth one.
        spread = stands_for * (stands_for - 1) * np.bincount(rows.units, drawn)[rows.units, None]
        # In a random draw every row had the same probability, so all rows say what to expect, not only the few drawn.
        expected = sample.doubt * (spread if each else stands_for.max() - 1)
        yield estimate, found.variance(errors**2 * spread), found.variance(expected)
