"""The one array of counts from which every measure follows."""

import numpy as np

UNKNOWN = -1
"""The group of a row without a sensitive label. It counts for performance, but in no gap."""

ROWS, PREDICTED, HITS, UNWEIGHTED, SQUARES = range(5)
"""Counts have the shape [..., 3, groups + 1, classes]; the last group is the unknown one.

With row weights, the first three planes are sums of weights, and two more follow: the plain number of rows, and
the sum of the squared weights. They say how much evidence a cell holds.

Other kinds of target and attribute always have those five, and a target may add more; see `tally`.
"""


def count(
    labels: np.ndarray,
    predictions: np.ndarray,
    groups: np.ndarray,
    *,
    n_classes: int,
    n_groups: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Per group and class: the rows that have the label, that were given it, and both.

    >>> count(np.array([0, 1, 1]), np.array([0, 0, 1]), np.array([0, 0, 0]), n_classes=2, n_groups=1)[:, 0]
    array([[1, 2],
           [2, 1],
           [1, 1]])
    """
    first_cell = np.where(groups == UNKNOWN, n_groups, groups) * n_classes
    cells, right = first_cell + labels, labels == predictions
    planes = [(cells, weights), (first_cell + predictions, weights)]
    if weights is None:
        planes += [(cells[right], None)]
    else:
        planes += [(cells, weights * right), (cells, None), (cells, weights**2)]
    sums = [np.bincount(cell, weight, minlength=(n_groups + 1) * n_classes) for cell, weight in planes]
    return np.stack(sums).reshape(-1, n_groups + 1, n_classes)


def shares_of(groups: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """[rows, groups]: the sensitive label as ones and zeros, or where there is none the `guessed` chances."""
    known = groups[:, None] == np.arange(guessed.shape[1])
    return np.where(known.any(1, keepdims=True), known, guessed).astype(np.float32)


def count_shares(labels: np.ndarray, predictions: np.ndarray, shares: np.ndarray, *, n_classes: int) -> np.ndarray:
    """The same, when each row belongs to each group by its `shares` [rows, groups]. No row's group is unknown."""
    planes = [(labels, 1), (predictions, 1), (labels, labels == predictions)]
    sums = [[np.bincount(classes, share * kept, n_classes) for share in shares.T] for classes, kept in planes]
    return np.pad(sums, ((0, 0), (0, 1), (0, 0)))


def tally(statistics: np.ndarray, memberships: np.ndarray, weights: np.ndarray | None, times: np.ndarray) -> np.ndarray:
    """The counts of any kind: the sums of the rows' `statistics` [rows, planes, classes], each taken so many `times`.

    A row is shared among the groups by its `memberships` [rows, groups + 1]. The first plane says where it counts.
    """
    weighted = memberships if weights is None else memberships * weights[:, None]
    sums = np.tensordot(weighted.T * times, statistics, 1).swapaxes(0, 1)
    sizes = np.stack([memberships.T * times, weighted.T**2 * times]) @ statistics[:, ROWS]
    return np.concatenate([sums[:UNWEIGHTED], sizes, sums[UNWEIGHTED:]])


def plane(counts: np.ndarray, index: int) -> np.ndarray:
    """[..., groups + 1, classes]. Without weights, `UNWEIGHTED` and `SQUARES` both equal `ROWS`."""
    return counts[..., index if index < counts.shape[-3] else ROWS, :, :]


def cell_sizes(labels: np.ndarray, groups: np.ndarray, *, n_classes: int, n_groups: int) -> np.ndarray:
    """[groups + 1, classes]: the rows of each group and class."""
    return count(labels, labels, groups, n_classes=n_classes, n_groups=n_groups)[ROWS]


def rate(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole` in points; NaN where `whole` is nothing."""
    return 100 * part / np.where(whole > 1e-12, whole, np.nan)


def mean_defined(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis of what is not NaN."""
    defined = (~np.isnan(values)).sum(-1)
    return np.where(defined > 0, np.nansum(values, -1) / np.maximum(defined, 1), np.nan)


def number(value: float | np.ndarray) -> float | None:
    """A float for JSON, where an undefined number is null."""
    return float(value) if np.isfinite(value) else None
