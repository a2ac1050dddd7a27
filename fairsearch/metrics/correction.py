"""Gaps from guessed groups, corrected by the rows whose group is known: prediction-powered inference.

Rates by guessed group are steady, but too alike when the guess is poor. On a labelled row the guess's error can be
seen. Each such error, divided by the row's chance of having been labelled, is added back. That removes the bias
however poor the guess is; a poor guess only makes the interval wide.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairsearch.metrics.counts import UNKNOWN, number
from fairsearch.metrics.estimates import Estimate, Inverted
from fairsearch.metrics.gaps import Gap, gap_of
from fairsearch.metrics.rates import RATES, Rate, false_positive_rates, selection_rates, true_positive_rates

_LEAST_DOUBT = 0.01
"""No guess is taken to be surer than this."""
_SHARE_AT_RANDOM = 0.2


@dataclass(frozen=True, kw_only=True)
class Guessed:
    """Rows with guessed groups, some of which were labelled, in one or more draws."""

    labels: np.ndarray
    guessed: np.ndarray
    """[rows, groups]: chances that do not rest on the row's own sensitive label."""
    groups: np.ndarray
    draws: np.ndarray
    """Of a labelled row, the draw that it came from. 0 is the table's own labels, which are taken to be random."""
    chances: np.ndarray
    """Of a labelled row, its chance in that draw."""

    @classmethod
    def at_random(cls, labels: np.ndarray, guessed: np.ndarray, groups: np.ndarray) -> "Guessed":
        chances = np.full(len(groups), np.mean(groups != UNKNOWN))
        return cls(labels=labels, guessed=guessed, groups=groups, draws=np.zeros(len(groups), int), chances=chances)

    @property
    def doubt(self) -> np.ndarray:
        return np.maximum(self.guessed * (1 - self.guessed), _LEAST_DOUBT)


def correct(rows: Guessed, predictions: np.ndarray, n_classes: int) -> np.ndarray:
    """[2, rates, groups, classes]: each of `RATES` in points, and how many labelled rows would be as precise."""
    found = [_correct(rows, _Shares(rate, rows, predictions, n_classes)) for rate in RATES]
    return np.stack(found, 1)


def corrected_estimate(corrected: np.ndarray, counts: np.ndarray, gap: Gap, min_cell: int) -> Estimate:
    """From `correct`'s result and the `counts` by guessed group, which say what cells are large enough."""
    rates, evidence = corrected[:, [RATES.index(rate) for rate in gap.rates]]
    rates = np.where(np.isnan(gap.compared(counts, min_cell)), np.nan, rates)
    measured = number(100 - gap_of(rates))
    return Estimate() if measured is None else Inverted(measured, rates=rates, evidence=evidence, gap=gap)


def worth_asking(rows: Guessed, predictions: np.ndarray, gap: Gap, n_classes: int, count: int) -> np.ndarray:
    """For each row, the chance with which to draw it among `count`, so that the gap's interval narrows most.

    That is in proportion to how far a wrong guess would move a rate, times the doubt in the guess. A part is spread
    evenly, since a guess can be sure and wrong.
    """
    classes = slice(None) if gap.positive is None else [gap.positive]
    variances = [_Shares(rate, rows, predictions, n_classes).by_row(rows.doubt, classes) for rate in gap.rates]
    open_rows = rows.groups == UNKNOWN
    worth = np.sqrt(np.sum(variances, axis=0)) * open_rows + 1e-300 * open_rows
    worth = (1 - _SHARE_AT_RANDOM) * worth / worth.sum() + _SHARE_AT_RANDOM * open_rows / open_rows.sum()
    certain = np.zeros(len(worth), bool)
    while (over := ~certain & (worth * (count - certain.sum()) >= worth[~certain].sum()) & open_rows).any():
        certain |= over
    return np.where(certain, 1, worth * (count - certain.sum()) / max(worth[~certain].sum(), 1e-300))


def draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many rows as the chances add up to, each with its own chance, in random order (systematic sampling)."""
    order = rng.permutation(len(chances))
    passed = np.floor(np.cumsum(chances[order]) + rng.uniform(1e-6, 1 - 1e-6))
    return order[np.diff(passed, prepend=0) > 0]


class _Shares:
    """One rate by guessed group, and how each row moves it."""

    def __init__(self, rate: Rate, rows: Guessed, predictions: np.ndarray, n_classes: int) -> None:
        in_class = rows.labels[:, None] == np.arange(n_classes)
        among = {true_positive_rates: in_class, false_positive_rates: ~in_class, selection_rates: in_class | True}[rate]
        counted = predictions[:, None] == np.arange(n_classes)
        self.hits, self.misses = among & counted, among & ~counted
        self.rows = np.maximum(rows.guessed.T @ among, 1e-9)
        self.rates = rows.guessed.T @ self.hits / self.rows

    def moved_by(self, errors: np.ndarray, power: int = 1) -> np.ndarray:
        """[G, C]: the first-order change of the rates from `errors` [rows, G]; with `power` 2, from variances."""
        up, down = (1 - self.rates) / self.rows, -self.rates / self.rows
        return up**power * (errors.T @ self.hits) + down**power * (errors.T @ self.misses)

    def by_row(self, doubt: np.ndarray, classes: slice | Sequence[int]) -> np.ndarray:
        """[rows]: the variance that each row's guess adds to the rates."""
        up, down = ((1 - self.rates) / self.rows) ** 2, (self.rates / self.rows) ** 2
        return (self.hits * (doubt @ up) + self.misses * (doubt @ down))[:, classes].sum(1)


def _correct(rows: Guessed, shares: _Shares) -> np.ndarray:
    estimates, variances, expected = map(np.array, zip(*_by_draw(rows, shares), strict=True))
    # The draws are weighed by their expected precision. Their seen errors would favour a lucky one.
    weights = 1 / (expected.sum((1, 2), keepdims=True) + 1e-12)
    weights /= weights.sum()
    error = np.sqrt((weights**2 * np.maximum(variances, expected)).sum(0))
    # A row that is missing from one group is surplus in another, so the groups' errors add up in a gap.
    variance = error**2 + error * (error.sum(0) - error) / (len(error) - 1) ** 2
    usual = np.clip(shares.rates, 0.02, 0.98)
    evidence = 1 / (1 / shares.rows + variance / (usual * (1 - usual)))
    return np.stack([100 * np.clip((weights * estimates).sum(0), 0, 1), evidence])


def _by_draw(rows: Guessed, shares: _Shares) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each draw gives the rates without bias, with the variance seen and expected. Earlier labels are just known."""
    known = rows.groups != UNKNOWN
    errors = ((rows.groups[:, None] == np.arange(rows.guessed.shape[1])) - rows.guessed) * known[:, None]
    for each in np.unique(rows.draws[known]):
        drawn = known & (rows.draws == each)
        stands_for = np.where(drawn, 1 / np.where(drawn, rows.chances, 1), 0)[:, None]
        estimate = shares.rates + shares.moved_by(errors * (stands_for + (rows.draws < each)[:, None]))
        spread = stands_for * (stands_for - 1)
        # In a random draw every row had the same chance, so all rows say what to expect, not only the few drawn.
        expected = rows.doubt * (spread if each else stands_for.max() - 1)
        yield estimate, shares.moved_by(errors**2 * spread, 2), shares.moved_by(expected, 2)
