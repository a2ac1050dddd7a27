"""Whom the winner serves much worse than the baseline does: a group, or the people whom some texts name."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairsearch.metrics.counts import UNWEIGHTED, plane
from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.metrics.rows import Rows
from fairsearch.search.classify.records import ClassifyFacts, WorseServed

_MUCH = 15
"""Points of recall."""
_LEAST_LOST = 10
"""Rows. Fewer could be luck."""

BySplit = Mapping[str, np.ndarray]
Named = Mapping[str, Mapping[str, Sequence[int]]]
"""By split and by group, the rows whose texts name it."""


def worse_served(
    rows: Mapping[str, Rows],
    winner: BySplit,
    baseline: BySplit,
    named: Named,
    facts: ClassifyFacts,
) -> list[WorseServed]:
    """The worst first. `winner` and `baseline` are predictions [seeds, rows]."""

    def compared(
        parts: Mapping[str, tuple[Rows, np.ndarray]], names: Sequence[str], is_named: bool
    ) -> Iterator[WorseServed]:
        after, before = (
            np.sum(
                [np.mean([_tally(own, each[at]) for each in model[split]], 0) for split, (own, at) in parts.items()], 0
            )
            for model in (winner, baseline)
        )
        new, old, sizes = true_positive_rates(after, 1), true_positive_rates(before, 1), plane(after, UNWEIGHTED)[:-1]
        for g, c in np.argwhere((old - new >= _MUCH) & ((old - new) * sizes >= 100 * _LEAST_LOST)):
            recalls = {"baseline": float(old[g, c]), "winner": float(new[g, c])}
            yield WorseServed(who=names[g], named=is_named, part=facts.classes[c], rows=round(sizes[g, c]), **recalls)

    if true_positive_rates not in next(iter(rows.values())).target.rates:
        return []
    found = list(compared({split: (rows[split], np.arange(len(rows[split]))) for split in winner}, facts.groups, False))
    for who in sorted({who for each in named.values() for who in each}):
        places = {split: np.array(each[who]) for split, each in named.items() if who in each}
        parts = {
            split: (rows[split][at].regrouped(Membership.of(np.zeros(len(at), int), 1)), at)
            for split, at in places.items()
        }
        found += compared(parts, [who], True)
    return sorted(found, key=lambda each: each.winner - each.baseline)


def _tally(rows: Rows, predictions: np.ndarray) -> np.ndarray:
    """With as many planes for any rows."""
    counts = rows.tally(predictions)
    return np.stack([plane(counts, index) for index in range(UNWEIGHTED + 1)])
