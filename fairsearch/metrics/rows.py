"""The rows against which predictions are counted, in training, in a search and in an audit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import UNWEIGHTED
from fairsearch.metrics.membership import UNKNOWN, Index, Membership
from fairsearch.metrics.targets import Classes, Target
from fairsearch.metrics.targets.target import Outcomes, Plane

_CHUNK = 1 << 13


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Every array is always there, so that whatever reads rows works for any kind, weights, units and groups."""

    truth: np.ndarray
    """What a perfect model predicts: classes [rows], or numbers or tags [rows, outputs]."""
    strata: np.ndarray
    """[rows]: the class, or what stands in for one wherever rows are split or reweighted within each class."""
    membership: Membership
    weight: np.ndarray
    unit: np.ndarray
    """[rows]: rows with the same number belong together, as an author's do, and so hold less evidence."""
    n_parts: int
    """Classes, ranges of a number, or tags: the last axis of the counts."""
    target: Target = field(default_factory=Classes)
    attribute: Groups = field(default_factory=Groups)

    @classmethod
    def of(cls, truth: np.ndarray, membership: Membership, n_parts: int, target: Target = Classes()) -> "Rows":  # noqa: B008
        """Independent rows of equal weight."""
        weight, unit, strata = np.ones(len(truth)), np.arange(len(truth)), target.strata(truth)
        return cls(
            truth=truth, strata=strata, membership=membership, weight=weight, unit=unit, n_parts=n_parts, target=target
        )

    @classmethod
    def of_classes(cls, labels: np.ndarray, groups: np.ndarray, *, n_classes: int, n_groups: int) -> "Rows":
        """The same, with one class and at most one group a row."""
        return cls.of(labels, Membership.of(groups, n_groups), n_classes)

    def __len__(self) -> int:
        return len(self.strata)

    def __getitem__(self, rows: Index) -> "Rows":
        names = "truth", "strata", "membership", "weight", "unit"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def regrouped(self, membership: Membership) -> "Rows":
        return replace(self, membership=membership)

    def apart(self) -> "Rows":
        """With two more groups: the rows whose group is unknown, and those that were excluded on purpose."""
        own, last = self.membership, self.n_groups
        groups = np.where(own.groups == UNKNOWN, last, own.groups)
        groups[groups < 0] = last + 1
        return self.regrouped(Membership(groups, own.shares, last + 2))

    @property
    def n_groups(self) -> int:
        return self.membership.n_groups

    @cached_property
    def cells(self) -> np.ndarray:
        """[rows]: a number for each pair of a stratum and a likeliest group."""
        return (self.membership.likeliest + 1) * self.n_parts + self.strata

    @cached_property
    def units(self) -> np.ndarray:
        """[rows]: `unit`, numbered from 0 without gaps."""
        return (self._units_in_use().cumsum(dtype=self.unit.dtype) - 1)[self.unit]

    @cached_property
    def are_independent(self) -> bool:
        return np.count_nonzero(self._units_in_use()) == len(self)

    def _units_in_use(self) -> np.ndarray:
        used = np.zeros(self.unit.max(initial=0) + 1, bool)
        used[self.unit] = True
        return used

    def independent(self) -> "Rows":
        """With each row as a unit of its own."""
        return replace(self, unit=np.arange(len(self)))

    def tally(self, predictions: np.ndarray) -> np.ndarray:
        """[planes, groups + 1, parts]; see `counts`.

        >>> rows = Rows.of_classes(np.array([0, 1, 1]), np.array([0, 0, 0]), n_classes=2, n_groups=1)
        >>> rows.tally(np.array([0, 0, 1]))[:, 0]
        array([[1, 2],
               [2, 1],
               [1, 1]])
        """

        def planes_of(at: slice) -> list[Plane]:
            planes = self.target.planes(np.asarray(self.truth[at]), self.strata[at], np.asarray(predictions[at]))
            while self._are_plain and planes[-1].by != "weight":
                planes.pop()
            return planes

        outcomes = () if self.are_independent else {each.outcomes for each in planes_of(slice(0)) if each.outcomes}
        counts = self._sums(planes_of, {each: self._variances(each, predictions) for each in outcomes})
        return counts.astype(int) if len(counts) == UNWEIGHTED and self.membership.groups.shape[1] == 1 else counts

    def sizes(self, by: Literal["row", "weight"] = "row") -> np.ndarray:
        """[groups + 1, parts]: the rows of each group and stratum."""
        return self._sums(lambda at: [Plane(self.strata[at], by=by)], {})[0]

    @cached_property
    def _are_plain(self) -> bool:
        """Whether the planes that say how much evidence a cell holds would repeat its rows."""
        return bool((self.weight == 1).all()) and self.are_independent and not self.attribute.is_smooth

    def _sums(self, planes_of: Callable[[slice], list[Plane]], variances: dict[Outcomes, np.ndarray]) -> np.ndarray:
        """A chunk of rows at a time. Without `variances`, a row adds its squared weight to that of a sum."""
        sums: np.ndarray | None = None
        for start in range(0, max(1, len(self)), _CHUNK):
            at = slice(start, start + _CHUNK)
            members, weight, planes = self.membership[at], self.weight[at], planes_of(at)
            sums = np.zeros((len(planes), self.n_groups + 1, self.n_parts)) if sums is None else sums
            for total, plane in zip(sums, planes, strict=True):
                own, shares = np.ones(len(weight)) if plane.by == "row" else weight, members.shares
                if plane.by == "variance":
                    own = variances[plane.outcomes][at] if plane.outcomes in variances else weight**2
                    # A guess's share is the probability of the whole weight. A share by nearness is itself a weight.
                    shares = shares**2 if self.attribute.is_smooth else shares
                _add(total, plane, members.columns, shares * (own * plane.values)[:, None])
        assert sums is not None
        return sums

    def _variances(self, outcomes: Outcomes, predictions: np.ndarray) -> np.ndarray:
        """[rows]: what each adds to the variance of a sum, by itself and by going with the rest of its unit."""
        values, groups = outcomes.of(self.truth, predictions), self.membership.likeliest
        cells, alike = self.cells if outcomes.within_strata else groups + 1, np.zeros(len(self))
        # One group's units may be more alike than the rest's, but its own rows are too few to show that they are less.
        for rows in (slice(None), *(groups == group for group in np.unique(groups))):
            own = max(_likeness(each[rows], cells[rows], self.units[rows]) for each in values)
            alike[rows] = np.maximum(alike[rows], own)
        return self.weight * (self.weight + alike * (np.bincount(self.units, self.weight)[self.units] - self.weight))


def _add(total: np.ndarray, plane: Plane, groups: np.ndarray, amounts: np.ndarray) -> None:
    """To one plane of the counts, each row's `amounts` for its `groups`, both [rows, entries]."""
    if (parts := plane.parts) is None:
        total += np.bincount(groups.ravel(), amounts.ravel(), len(total))[:, None]
        return
    if parts.ndim == 2:
        rows = (flat := np.flatnonzero(parts)) // parts.shape[1]
        groups, amounts, parts = groups.take(rows, 0), amounts.take(rows, 0), flat - rows * parts.shape[1]
    cells = groups * total.shape[1] + parts[:, None]
    total += np.bincount(cells.ravel(), amounts.ravel(), total.size).reshape(total.shape)


def _likeness(outcomes: np.ndarray, cells: np.ndarray, units: np.ndarray) -> float:
    """From 0 to 1: the correlation of `outcomes` [rows, ...] within a unit, once each cell's mean is taken out.

    It errs upward when units are few, as Student's t does, because the cells' means then hide much of it.
    """
    sizes, together, apart = np.bincount(units), 0.0, 0.0
    if (size := sizes @ sizes / len(units)) == 1:
        return 0.0
    for column in outcomes.reshape(len(outcomes), -1).T:
        rest = column - (np.bincount(cells, column) / np.maximum(np.bincount(cells), 1))[cells]
        together, apart = together + np.square(np.bincount(units, rest)).sum(), apart + rest @ rest
    count = len(units) / size
    if (free := count - 1) < 1e-9 or apart < 1e-12:
        return 1.0
    return float(np.clip((max(together / apart, 1) * count / free * (1 + 2.7 / free) - 1) / (size - 1), 0, 1))
