"""The kinds of sensitive attribute: groups, or a number such as age.

A continuous attribute has no bins. A row has a *quantile*, the share of rows with a lower value, and belongs to each
of some evenly spread *points* by a bell curve of its distance. The points then stand in for groups: a rate at a point
is a kernel-smoothed rate, and the gap is between the highest and the lowest point of that curve. In an intersection,
each combination of the other attributes has a curve of its own.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from fairsearch.metrics.counts import SQUARES
from fairsearch.metrics.membership import UNKNOWN, Membership
from fairsearch.metrics.targets import Classes, Number, Target

POINTS = (np.arange(7) + 0.5) / 7
_BANDWIDTH = 0.12
_KNOTS = 50
_QUANTILES = Number(0.5, 12**-0.5)


@dataclass(frozen=True)
class Groups:
    kind: ClassVar[str] = "groups"
    is_smooth: ClassVar[bool] = False
    """Whether neighbouring groups share their rows."""

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @property
    def axis(self) -> list[float] | None:
        """Where each group lies, if they lie on one line."""
        return None

    def correlated(self, noise: np.ndarray) -> np.ndarray:
        """Independent noise [..., groups, parts], made to go together as the groups' errors do."""
        return noise

    def as_separate(self, counts: np.ndarray) -> np.ndarray:
        """Counts whose groups can be redrawn apart, and still give their total the right noise."""
        return counts

    def demonic_task(self, membership: Membership) -> tuple[Target, np.ndarray]:
        """What a demonic model learns from these rows."""
        return Classes(), membership.likeliest

    def guesses(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a demonic model's outputs: each row's group, and the signal `hard_label`."""
        groups = outputs.argmax(1)
        return groups, np.eye(outputs.shape[1], dtype=np.float32)[groups]

    def coarse(self, groups: np.ndarray) -> np.ndarray:
        """What a guess must get right."""
        return groups


@dataclass(frozen=True)
class Continuous(Groups):
    kind: ClassVar[str] = "continuous"
    is_smooth: ClassVar[bool] = True
    values: Sequence[float]
    shares: Sequence[float]
    """The quantiles of those values. Others' lie between."""
    curves: int = 1
    """The combinations of the attributes that it is intersected with."""

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray, curves: int = 1) -> "Continuous":
        """A whole weight counts as that many rows."""
        known = np.flatnonzero(~np.isnan(values))
        distinct, index = np.unique(values[known], return_inverse=True)
        sizes = np.bincount(index, weight[known] / min(1, weight[known].mean()))
        up_to = sizes.cumsum()
        ranks = np.round(np.linspace(0, 1, _KNOTS + 1) * (up_to[-1] - 1))
        knots = np.unique(np.searchsorted(up_to[:-1], ranks, side="right"))
        return cls(distinct[knots].tolist(), ((up_to - sizes / 2) / up_to[-1])[knots].round(6).tolist(), curves)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if (key, value) != ("curves", 1)}

    @property
    def points(self) -> list[float]:
        """In the attribute's own unit."""
        return np.interp(POINTS, self.shares, self.values).tolist()

    @property
    def axis(self) -> list[float] | None:
        return self.points if self.curves == 1 else None

    def quantiles(self, values: np.ndarray) -> np.ndarray:
        """NaN stays NaN."""
        return np.interp(values, self.values, self.shares)

    def membership(self, values: np.ndarray, curve: np.ndarray) -> Membership:
        """`curve` is each row's combination of the other attributes, or why it is in no group."""
        first = len(POINTS) * curve[:, None]
        groups = np.where(first < 0, curve[:, None], first + np.arange(len(POINTS)))
        shares = np.where(first < 0, POINTS[0] == POINTS, _nearness(np.nan_to_num(self.quantiles(values))))
        return Membership(groups, shares, self.curves * len(POINTS))

    def correlated(self, noise: np.ndarray) -> np.ndarray:
        sizes = np.sqrt(np.diag(_overlap()))
        return np.kron(np.eye(self.curves), np.linalg.cholesky(_overlap() / np.outer(sizes, sizes))) @ noise

    def as_separate(self, counts: np.ndarray) -> np.ndarray:
        counts = counts.copy()
        counts[SQUARES, :-1] /= np.trace(_overlap())
        return counts

    def demonic_task(self, membership: Membership) -> tuple[Target, np.ndarray]:
        if self.curves > 1:
            return super().demonic_task(membership)
        return _QUANTILES, _QUANTILES.standardised(membership.matrix[:, :-1] @ POINTS)

    def guesses(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.curves > 1:
            return super().guesses(outputs)
        return np.abs(_QUANTILES.mean + _QUANTILES.deviation * outputs - POINTS).argmin(1), outputs

    def coarse(self, groups: np.ndarray) -> np.ndarray:
        """The upper or the lower half of its curve."""
        curve, point = np.divmod(groups, len(POINTS))
        return np.where(groups == UNKNOWN, UNKNOWN, 2 * curve + (point > len(POINTS) // 2))


def attribute_of(stored: dict | None) -> Groups:
    """From `to_json`. What was stored without one has groups."""
    values = dict(stored or {})
    return {each.kind: each for each in (Groups, Continuous)}[values.pop("kind", Groups.kind)](**values)


def _nearness(quantiles: np.ndarray) -> np.ndarray:
    """[rows, points]; each row adds up to one."""
    nearness = np.exp(-0.5 * ((quantiles[:, None] - POINTS) / _BANDWIDTH) ** 2)
    return nearness / nearness.sum(1, keepdims=True)


@cache
def _overlap() -> np.ndarray:
    """[points, points]: the mean product of a row's shares."""
    evenly = _nearness((np.arange(200) + 0.5) / 200)
    return evenly.T @ evenly / len(evenly)
