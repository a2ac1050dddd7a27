"""What needs the rows themselves: differences between models on the same rows, and the gap that chance gives."""

from typing import Any

import numpy as np

from fairsearch.metrics.counts import UNKNOWN, mean_defined, number
from fairsearch.metrics.estimates import Estimate, Interval
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.truth import ALL, Truth

RESAMPLES = 1000
_LEAST_STRATUM = 5
_AT_ONCE = 20
"""Measuring so many resamples takes little longer than measuring one."""


def interval(samples: np.ndarray) -> Interval:
    """The central 95% of the samples that are defined."""
    defined = samples[~np.isnan(samples)]
    return [number(end) for end in np.percentile(defined, [2.5, 97.5])] if len(defined) else [None, None]


def bootstrap(
    labels: np.ndarray,
    predictions: np.ndarray,
    groups: np.ndarray,
    *,
    measures: Measures,
    n_classes: int,
    resamples: int = RESAMPLES,
    **layout: Any,
) -> np.ndarray:
    """[resamples, 2]: performance and fairness on resampled rows, as means over the seeds' `predictions`.

    Rows are redrawn within their class-by-group cell, so the same cells are large enough in every resample.
    Cells of a few rows would hardly change that way, so they are redrawn together.
    The draws depend on the rows alone, so two calls on the same rows are paired. `layout` is the rest of `Truth`.
    """
    cells = (groups + 1) * n_classes + labels
    cells = np.where(np.bincount(cells)[cells] < _LEAST_STRATUM, -1, cells)
    order = np.argsort(cells, kind="stable")
    _, starts, sizes = np.unique(cells[order], return_index=True, return_counts=True)
    starts, sizes = np.repeat(starts, sizes), np.repeat(sizes, sizes)
    truth = Truth(labels=labels, groups=groups, n_classes=n_classes, target=measures.target, **layout)
    rng, counters = np.random.default_rng(0), list(map(truth.counter, predictions))
    points = []
    for done in range(0, resamples, _AT_ONCE):
        drawn = order[starts + (rng.random((min(_AT_ONCE, resamples - done), len(labels))) * sizes).astype(np.int64)]
        points.append(measures.point(np.array([[counter(rows, ALL) for counter in counters] for rows in drawn])))
    return np.concatenate(points).mean(1)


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


def chance_gaps(
    labels: np.ndarray,
    predictions: np.ndarray,
    groups: np.ndarray,
    *,
    measures: Measures,
    shuffles: int = 200,
    **layout: Any,
) -> np.ndarray:
    """The gaps of the same predictions when groups are shuffled, as means over seeds: the noise floor.

    Groups are shuffled within each class, which keeps the cells' sizes. Demographic parity is the exception:
    it is about the link between class and group, which that would keep.
    """
    known = np.flatnonzero(groups != UNKNOWN)
    strata = np.zeros(len(known)) if measures.fairness == "demographic_parity" else labels[known]
    places = known[np.argsort(strata, kind="stable")]
    truth = Truth(labels=labels, groups=groups, target=measures.target, **layout)
    rng, counters = np.random.default_rng(0), list(map(truth.counter, predictions))
    gaps, lenders = np.empty(shuffles), np.arange(len(groups))
    for shuffle in range(shuffles):
        lenders[places] = known[np.argsort(strata + rng.random(len(known)))]
        counts = np.stack([counter(ALL, lenders) for counter in counters])
        gaps[shuffle] = 100 - mean_defined(measures.point(counts)[:, 1])
    return gaps
