"""What needs the rows themselves: differences between models on the same rows, and the gap that chance gives."""

from collections.abc import Sequence

import numpy as np

from fairsearch.metrics.counts import UNWEIGHTED, mean_defined, number, stacked, with_sizes
from fairsearch.metrics.estimates import Estimate, Interval, estimate
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rows import Rows

RESAMPLES = 1000
_BUNDLES = 400
_MOST_VALUES = 10_000_000
"""In the counts that are held at once."""
_MOST_SHUFFLED_ROWS = 1_000_000
_SHUFFLED_SUMS = 60_000_000
"""A shuffle is linear in the rows, and with many of them fewer say enough."""

Seeds = Sequence[np.ndarray] | np.ndarray
"""Each seed's predictions."""


def interval(samples: np.ndarray) -> Interval:
    """The central 95% of the samples that are defined."""
    defined = samples[~np.isnan(samples)]
    return [number(end) for end in np.percentile(defined, [2.5, 97.5])] if len(defined) else [None, None]


def bootstrap(rows: Rows, predictions: Seeds, measures: Measures, resamples: int = RESAMPLES) -> np.ndarray:
    """[resamples, 2]: performance and fairness on resampled rows, as means over the seeds' `predictions`.

    What is redrawn is bundles of whole units, which are counted once, so a resample costs the same for any number of
    rows. The numbers of rows stay as they are, so the same cells are large enough in every resample.
    The draws depend on the rows alone, so two calls on the same rows are paired.
    """
    rng, size = np.random.default_rng(0), 5 * (rows.n_groups + 1) * rows.n_parts
    count = min(units := int(rows.units.max()) + 1, int(np.clip(_MOST_VALUES // size, 30, _BUNDLES)))
    bundle = (rng.permutation(units) % count).astype(np.int16)[rows.units]
    bundles = np.split(np.argsort(bundle, kind="stable"), np.bincount(bundle).cumsum()[:-1])
    weights, points = rng.multinomial(count, np.ones(count) / count, resamples), np.zeros((resamples, 2))
    for seed in predictions:
        counts = stacked([with_sizes(rows[at].independent().tally(seed[at])) for at in bundles])
        for at in np.array_split(np.arange(resamples), 1 + resamples * size // _MOST_VALUES):
            drawn = np.tensordot(weights[at], counts, 1)
            drawn[:, UNWEIGHTED] = counts[:, UNWEIGHTED].sum(0)
            points[at] += measures.point(drawn)
    return points / len(predictions)


def difference(one: Estimate, other: Estimate, samples: np.ndarray) -> Interval:
    """A 95% interval for the true score of `one` minus that of `other`; `samples` [2, resamples] are paired.

    Resampling widens a small gap more than a large one, so the resampled differences are off centre. They give
    only the correlation, with which the two models' own intervals are combined (Zou and Donner's MOVER).
    """
    ends = np.array([[each.corrected, *each.interval()] for each in (one, other)], float)
    if np.isnan(ends).any():
        return [None, None]
    if samples.size and np.array_equal(*samples):
        return [0.0, 0.0]
    samples = samples[:, np.isfinite(samples).all(0)]
    correlation = max(0.0, np.corrcoef(samples)[0, 1]) if samples.size and np.ptp(samples, axis=1).all() else 0.0
    below, above = ends[:, 0] - ends[:, 1], ends[:, 2] - ends[:, 0]
    # An interval that ends at 100 was cut short there, and its upper part understates the error.
    above = np.where(ends[:, 2] >= 100, np.maximum(above, below), above)
    down, up = (
        np.sqrt(max(0, a**2 + b**2 - 2 * correlation * a * b)) for a, b in ((below[0], above[1]), (above[0], below[1]))
    )
    centre = ends[0, 0] - ends[1, 0]
    return [float(max(centre - down, ends[0, 1] - ends[1, 2])), float(min(centre + up, ends[0, 2] - ends[1, 1]))]


def chance_gaps(rows: Rows, predictions: Seeds, measures: Measures, shuffles: int | None = None) -> np.ndarray:
    """Gaps that the same predictions would show by chance alone, as means over seeds: the noise floor.

    Units swap their groups. With very many rows the gaps are drawn from the counts instead, which costs the same for
    any number of them.
    """
    counts = np.stack(list(map(rows.tally, predictions)))
    if len(rows) > _MOST_SHUFFLED_ROWS and (draws := estimate(counts, measures, "fairness").by_chance) is not None:
        return 100 - draws
    sums = counts.shape[1] * rows.truth.size * rows.membership.groups.shape[1]
    return _shuffled(rows, predictions, measures, shuffles or int(np.clip(_SHUFFLED_SUMS // sums, 40, 200)))


def _shuffled(rows: Rows, predictions: Seeds, measures: Measures, shuffles: int) -> np.ndarray:
    """Units swap within each class, which keeps the cells' sizes.

    Selection rates are the exception: they are about the link between class and group, which that would keep.
    """
    alone, first = rows.independent(), np.unique(rows.units, return_index=True)[1]
    if (rows.membership.likeliest[first][rows.units] != rows.membership.likeliest).any():  # A unit has no one group.
        return _shuffled(alone, predictions, measures, shuffles)
    known = np.flatnonzero(rows.membership.likeliest[first] >= 0)
    strata = rows.strata[first[known]] * (measures.gap.rates[0].of != "all")
    in_order = known[np.argsort(strata, kind="stable")]
    rng, gaps, source = np.random.default_rng(0), np.empty(shuffles), first.copy()
    for shuffle in range(shuffles):
        source[in_order] = first[known[np.argsort(strata + rng.random(len(known)))]]
        shuffled = alone.regrouped(rows.membership[source[rows.units]])
        gaps[shuffle] = 100 - mean_defined(measures.point(np.stack(list(map(shuffled.tally, predictions))))[:, 1])
    return gaps
