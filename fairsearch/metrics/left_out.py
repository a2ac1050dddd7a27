"""Rows without a group or a prediction: whether a requirement holds only because they are left out."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fairsearch.errors import counted
from fairsearch.metrics.blind_spots import STRAY_ROWS, Names
from fairsearch.metrics.counts import UNWEIGHTED, number, stacked, with_sizes
from fairsearch.metrics.gaps import Gap, Score
from fairsearch.metrics.targets import Target

_FALSE_ALARMS = 0.025


@dataclass(frozen=True)
class Doubt:
    """What a score might be if some rows were not left out."""

    value: float
    reason: str


def unknown_rows(
    apart: np.ndarray, measure: Score, gap: Gap, target: Target, min_cell: int, names: Names
) -> Doubt | None:
    """If the rows of unknown group are served worse than chance explains: the score with them as one more group.

    `apart` are the counts of `Rows.apart`. The rows that were excluded on purpose play no part.
    """
    counts, own = with_sizes(np.delete(apart, -2, -2)), apart.shape[-2] - 3
    tests = []
    for rate in gap.rates:
        rows, (above, variance) = rate.rows(counts), rate.apart(counts, own)
        labels = np.flatnonzero(gap.classes(counts) & (rows[own] > STRAY_ROWS) & (rows[:own].sum(0) >= min_cell))
        direction = -1 if gap.is_ratio else rate.worse
        for each in [*labels[:, None], *[labels] * (len(labels) > 1)]:
            errors = above[each].sum() / np.sqrt(variance[each].sum())
            tests.append((errors * direction if direction else abs(errors), rate, each))
    if not tests or max(test[0] for test in tests) < NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(tests)):
        return None
    _, rate, labels = max(tests, key=lambda test: test[0])
    size, theirs = target.rows(counts)[own], rate.values(counts)[own, labels].mean()
    others = theirs - rate.apart(counts, own)[0][labels].mean()
    where = f" in {names.classes[labels[0]]!r}" if len(labels) == 1 else ""
    # Chance has been ruled out, so their small cells count too.
    counts[UNWEIGHTED, own] = np.where(counts[UNWEIGHTED, own] > STRAY_ROWS, counts[UNWEIGHTED, own].clip(min_cell), 0)
    if (value := number(measure(counts, min_cell))) is None:
        return None
    return Doubt(
        value,
        f"The group of {counted(round(size), 'row')} is unknown, and their {rate.name.replace('_', ' ')}{where} is "
        f"{theirs:.1f}, against {others:.1f} for the others. Counted as a group, they would make it {value:.2f}. Find "
        "out their groups, or leave them out on purpose by naming their value as missing (--missing VALUE, with '' "
        "for a blank)",
    )


def unanswered_rows(
    counts: np.ndarray, blank: np.ndarray, measure: Score, target: Target, min_cell: int
) -> Doubt | None:
    """A model can raise any score by giving no answer. `blank` are the counts of those rows, as the target has them."""
    if (value := number(measure(stacked([with_sizes(counts), with_sizes(blank)]).sum(0), min_cell))) is None:
        return None
    return Doubt(
        value,
        f"There is no prediction for {counted(round(target.rows(blank).sum()), 'row')}. Counted as given "
        f"{target.no_answer}, they would make it {value:.2f}. Fill in what was decided for them",
    )
