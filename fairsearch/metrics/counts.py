"""The one array of counts from which every measure follows. `Rows.tally` makes it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

ROWS, PREDICTED, HITS, UNWEIGHTED, SQUARES = range(5)
"""Counts have the shape [..., planes, groups + 1, classes]; the last group is "no group".

The first three planes sum the weights of the rows that have the class, that were given it, and both. The next two say
how much evidence a cell holds: the plain number of rows, and the variance of their sum, which is the sum of the
squared weights if the rows are independent. A target may add more, and planes that would only repeat others are left
off the end.
"""


def plane(counts: np.ndarray, *indices: int) -> np.ndarray:
    """[..., groups + 1, classes]: the first of these planes that was not left off, or else `ROWS`."""
    return counts[..., next((index for index in indices if index < counts.shape[-3]), ROWS), :, :]


def with_sizes(counts: np.ndarray) -> np.ndarray:
    """A copy in floats that has `UNWEIGHTED` and `SQUARES`."""
    return np.stack([plane(counts, index) for index in range(max(SQUARES + 1, counts.shape[-3]))], -3).astype(float)


def stacked(counts: Sequence[Any]) -> np.ndarray:
    """Several counts along a new first axis, with the planes that all of them have."""
    planes = min(map(len, counts), default=0)
    return np.array([each[:planes] for each in counts])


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
