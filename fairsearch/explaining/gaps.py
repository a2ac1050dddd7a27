"""Explaining a model's gap: from rows and texts to a cell, its terms and its examples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from fairsearch.explaining.association import Contrast, marking_terms, rows_with
from fairsearch.explaining.terms import occurrences, without, words_in
from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.counts import number
from fairsearch.metrics.explanation import Cell, Example, Explanation, Term
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rates import Rate
from fairsearch.metrics.rows import Rows

Predict = Callable[[list[str]], np.ndarray]
"""A model's predictions for some texts, in the terms of the rows' truth."""

_EXAMPLES = 3
_MOST_REMOVALS = 500
"""For each term. Beyond that, a sample of its rows is tried."""
_MARKERS, _LOPSIDED = 3, 0.3
"""A word is a group's marker if the shares of the two groups' rows that hold it differ by this much."""


def explain(
    texts: Sequence[str],
    rows: Rows,
    predictions: np.ndarray,
    *,
    measures: Measures,
    names: Names,
    model: Predict | None = None,
) -> Explanation:
    """The groups of `rows` must be known, not guessed: a guess is made from the same words."""
    found = Explanation(basis="removal" if model else "association")
    counts = rows.tally(predictions)
    if (place := _widest(counts, measures)) is None:
        return found
    rate, part, groups = place
    in_part = rows.target.by_part(rows.truth, rows.n_parts) if rate.is_share else rows.strata[:, None] == [part]
    weights = rows.membership.matrix[:, groups].T * rows.weight * rate.among(1.0 * _column(in_part, part))
    kept = np.flatnonzero(weights.any(0))
    texts = [texts[row] for row in kept.tolist()]

    def values(at: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        truth, given = (rows.target.by_part(each, rows.n_parts) for each in (rows.truth[at], predicted))
        return 1.0 * _column(rate.of_rows(truth, given, counts), part)

    own, rates = values(kept, predictions[kept]), rate(counts, 0)[groups, part]
    means = weights[:, kept] @ own / weights.sum(1)

    def in_points(found: np.ndarray) -> np.ndarray:
        """A rate may be relative to the other groups', so it is taken against the lower one."""
        return rates[1] + np.subtract(*rate.from_means(np.stack([found, np.full(2, means[1])])))

    def reread(changed: list[str], at: np.ndarray) -> np.ndarray:
        assert model is not None
        return values(kept[at], model(changed))

    # A text that is repeated gets the same answer, and is no further evidence.
    units = np.unique(np.array(texts, object) if rows.are_independent else rows.unit[kept], return_inverse=True)[1]
    contrast = Contrast(own, weights[:, kept], units, in_points, np.subtract(*rates) / np.subtract(*means))
    cell = _CellRows(texts, contrast, *occurrences(texts), reread if model else None, 1 if rate.worse > 0 else -1)
    compared = np.isfinite(measures.gap.compared(counts, measures.min_cell)).sum(1)
    may_be_luck = not contrast.gap().is_beyond_luck(gaps := int((compared * (compared - 1)).sum()))
    listed = sorted(cell.listed(gaps, with_markers=not may_be_luck), key=lambda each: -_worth(each[0]))
    named = [names.groups[group] for group in groups]
    return replace(
        found,
        cell=Cell(
            rate=rate.name,
            part=names.classes[part],
            groups=cell.pair(named),
            rates=cell.pair(rates.tolist()),
            rows=cell.pair(np.count_nonzero(weights, 1).tolist()),
            may_be_luck=may_be_luck,
        ),
        terms=[term for term, _, _ in listed],
        rows=[
            Example(term=term.term, row=int(kept[at]), group=named[side], text=texts[at])
            for term, side, examples in listed
            for at in examples
        ],
    )


def _widest(counts: np.ndarray, measures: Measures) -> tuple[Rate, int, list[int]] | None:
    """The rate, the class, and its higher and lower group. A small cell's gap is wide by luck, and is marked down."""
    gap, best, place = measures.gap, -np.inf, None
    for rate, rates in zip(gap.rates, gap.compared(counts, measures.min_cell), strict=True):
        variances = 2500 / np.maximum(rate.evidence(counts), 1e-9)
        gaps = rates[:, None] - rates
        sure = np.where(gaps > 1e-9, gaps - 2 * np.sqrt(variances[:, None] + variances), -np.inf)
        if sure.max(initial=-np.inf) > best:
            high, low, part = map(int, np.unravel_index(sure.argmax(), sure.shape))
            best, place = sure.max(), (rate, part, [high, low])
    return place


def _column(by_part: np.ndarray, part: int) -> np.ndarray:
    return by_part[:, part if by_part.shape[1] > 1 else 0]


def _worth(term: Term) -> float:
    return term.points if term.removal is None else term.removal


@dataclass(frozen=True)
class _CellRows:
    texts: list[str]
    contrast: Contrast
    terms: list[str]
    holds: sparse.csc_array
    reread: Callable[[list[str], np.ndarray], np.ndarray] | None
    """The values that some rows take when the model reads other texts in their place."""
    order: int
    """1 if the higher rate is the worse one, else -1."""

    def pair(self, values: list[Any]) -> Any:
        return tuple(values[:: self.order])

    def listed(self, gaps: int, *, with_markers: bool) -> Iterator[tuple[Term, int, list[int]]]:
        """Each term, the group that shows it, and rows to read."""
        marking = dict(marking_terms(self.contrast, self.terms, self.holds, gaps))
        yield from (self._described(column, side) for column, side in marking.items())
        if self.reread and with_markers:
            markers = (self._described(column, side) for column, side in self._markers() if column not in marking)
            yield from (each for each in markers if each[0].confirmed)

    def _markers(self) -> Iterator[tuple[int, int]]:
        """Words such as "she" come with a whole group, so that only the model can show what they do."""
        shares = self.contrast.weights / self.contrast.weights.sum(1, keepdims=True) @ self.holds
        lopsided = np.abs(np.subtract(*shares)) * [len(words_in(term)) == 1 for term in self.terms]
        for column in np.argsort(-lopsided, kind="stable")[:_MARKERS]:
            if lopsided[column] >= _LOPSIDED:
                yield int(column), int(shares[:, column].argmax())

    def _described(self, column: int, side: int) -> tuple[Term, int, list[int]]:
        contrast, holds = self.contrast, rows_with(self.holds, column)
        term = Term(
            term=self.terms[column],
            rows=self.pair(np.count_nonzero(contrast.weights * holds, 1).tolist()),
            rates=self.pair(list(map(number, contrast.rates(holds)))),
            points=contrast.part_of(holds).points,
        )
        rows, after = np.flatnonzero(holds), np.zeros(holds.sum())
        if self.reread:
            rows = np.random.default_rng(0).permutation(rows)[:_MOST_REMOVALS]
            after = self.reread([without(self.texts[row], term.term) for row in rows], rows)
            part = contrast.narrowing(rows, after, holds.sum() / len(rows))
            term = replace(term, removal=part.points, confirmed=part.is_beyond_luck(_MARKERS))
        # The rows that the term's removal mends come first, then those that widen the gap most, then short ones.
        sign, values = 1 - 2 * side, contrast.values[rows]
        order = np.lexsort([[len(self.texts[row]) for row in rows], -sign * values, -sign * (values - after)])
        distinct = {self.texts[row]: int(row) for row in rows[order] if contrast.weights[side, row]}
        return term, side, list(distinct.values())[:_EXAMPLES]
