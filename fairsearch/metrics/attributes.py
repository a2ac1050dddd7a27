"""The kinds of sensitive attribute: groups, or a number such as age.

A continuous attribute has no bins. A row has a *place*, the share of rows with a lower value, and belongs to each of
some evenly spread *anchors* by a bell curve of its distance. The anchors then stand in for groups: a rate at an anchor
is a kernel-smoothed rate, and the gap is between the highest and the lowest point of that curve.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from fairsearch.metrics.counts import SQUARES, UNKNOWN
from fairsearch.metrics.targets import Classes, Number, Target

ANCHORS = (np.arange(7) + 0.5) / 7
_BANDWIDTH = 0.12
_KNOTS = 50
_DEVIATION_OF_PLACES = 12**-0.5


@dataclass(frozen=True)
class Groups:
    kind: ClassVar[str] = "groups"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @property
    def axis(self) -> list[float] | None:
        """Where each group lies, if they lie on a line."""
        return None

    def correlated(self, noise: np.ndarray) -> np.ndarray:
        """Independent noise [..., groups, parts], made to go together as the groups' errors do."""
        return noise

    def as_separate(self, counts: np.ndarray) -> np.ndarray:
        """Counts whose groups can be redrawn apart, and still give their total the right noise."""
        return counts

    def demonic_task(self, places: np.ndarray | None) -> tuple[Target, np.ndarray | None]:
        """What a demonic model learns, and the rows' targets."""
        return Classes(), None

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

    values: Sequence[float]
    shares: Sequence[float]
    """The places of those values. Others' lie between."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Continuous":
        ordered = np.sort(values[~np.isnan(values)])
        knots = np.unique(np.quantile(ordered, np.linspace(0, 1, _KNOTS + 1), method="nearest"))
        below, up_to = (np.searchsorted(ordered, knots, side) for side in ("left", "right"))
        return cls(knots.tolist(), ((below + up_to) / 2 / len(ordered)).round(6).tolist())

    @property
    def axis(self) -> list[float]:
        return np.interp(ANCHORS, self.shares, self.values).tolist()

    def places(self, values: np.ndarray) -> np.ndarray:
        """NaN stays NaN."""
        return np.interp(values, self.values, self.shares)

    def correlated(self, noise: np.ndarray) -> np.ndarray:
        sizes = np.sqrt(np.diag(_overlap()))
        return np.linalg.cholesky(_overlap() / np.outer(sizes, sizes)) @ noise

    def as_separate(self, counts: np.ndarray) -> np.ndarray:
        counts = counts.copy()
        counts[SQUARES, :-1] /= np.trace(_overlap())
        return counts

    def demonic_task(self, places: np.ndarray | None) -> tuple[Target, np.ndarray | None]:
        assert places is not None
        return (target := Number(0.5, _DEVIATION_OF_PLACES)), target.standardised(places)

    def guesses(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return nearest_anchor(0.5 + _DEVIATION_OF_PLACES * outputs[:, 0]), outputs

    def coarse(self, groups: np.ndarray) -> np.ndarray:
        """The upper or the lower half."""
        return np.where(groups == UNKNOWN, UNKNOWN, groups > len(ANCHORS) // 2)


def attribute_of(stored: dict | None) -> Groups:
    """From `to_json`. What was stored without one has groups."""
    values = dict(stored or {})
    return {each.kind: each for each in (Groups, Continuous)}[values.pop("kind", Groups.kind)](**values)


def nearest_anchor(places: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(places), UNKNOWN, np.abs(np.nan_to_num(places)[:, None] - ANCHORS).argmin(1))


def memberships(places: np.ndarray) -> np.ndarray:
    """[rows, anchors]. A row's add up to one, or to zero if it has no place."""
    nearness = np.exp(-0.5 * ((places[:, None] - ANCHORS) / _BANDWIDTH) ** 2)
    return np.nan_to_num(nearness / nearness.sum(1, keepdims=True))


@cache
def _overlap() -> np.ndarray:
    """[anchors, anchors]: the mean product of a row's memberships."""
    evenly = memberships((np.arange(200) + 0.5) / 200)
    return evenly.T @ evenly / len(evenly)
