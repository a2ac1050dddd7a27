"""Whom the winner serves much worse than the baseline does: a group, or the people whom some texts name."""

from collections.abc import Mapping, Sequence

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

Named = Mapping[str, Mapping[str, Sequence[int]]]
"""By split and by group, the rows whose texts name it."""
Served = dict[str | None, np.ndarray]
"""A model's counts on all held-out rows: under None by group, and of the rows that name each group."""


def served(rows: Mapping[str, Rows], predictions: Mapping[str, np.ndarray], named: Named) -> Served:
    """From each split's `predictions` [seeds, rows]."""
    found: Served = {}
    if true_positive_rates not in next(iter(rows.values())).target.rates:
        return found
    for split, seeds in predictions.items():
        found[None] = found.get(None, 0) + _tally(rows[split], seeds)
        for who, places in named.get(split, {}).items():
            own = rows[split][at := np.array(places)].regrouped(Membership.of(np.zeros(len(at), int), 1))
            found[who] = found.get(who, 0) + _tally(own, seeds[:, at])
    return found


def worse_served(winner: Served, baseline: Served, facts: ClassifyFacts) -> list[WorseServed]:
    """The worst first."""
    found = []
    for who in sorted(winner, key=lambda who: who or ""):
        new, old = (true_positive_rates(each[who], 1) for each in (winner, baseline))
        sizes, names = plane(winner[who], UNWEIGHTED)[:-1], facts.groups if who is None else [who]
        for g, c in np.argwhere((old - new >= _MUCH) & ((old - new) * sizes >= 100 * _LEAST_LOST)):
            cell = {"who": names[g], "named": who is not None, "part": facts.classes[c], "rows": round(sizes[g, c])}
            found.append(WorseServed(**cell, baseline=float(old[g, c]), winner=float(new[g, c])))
    return sorted(found, key=lambda each: each.winner - each.baseline)


def _tally(rows: Rows, seeds: np.ndarray) -> np.ndarray:
    """The mean over the seeds, with as many planes for any rows."""
    counts = np.mean(list(map(rows.tally, seeds)), 0)
    return np.stack([plane(counts, index) for index in range(UNWEIGHTED + 1)])
