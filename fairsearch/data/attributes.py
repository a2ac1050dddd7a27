"""Reading the sensitive columns, for each kind of attribute."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairsearch.config.data import Attribute
from fairsearch.data.groups import name_groups, read_groups, read_groups_if_any, read_numbers
from fairsearch.errors import InputError
from fairsearch.metrics.attributes import POINTS, Continuous, Groups
from fairsearch.metrics.blind_spots import AND
from fairsearch.metrics.membership import UNKNOWN, Index, Membership
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import used_first


@dataclass(frozen=True)
class Grouping:
    """Some rows' sensitive values."""

    codes: np.ndarray
    """Each row's combination of the columns that are not continuous, or why it is in no group."""
    combinations: list[str]
    values: np.ndarray | None = None
    """Of the continuous column."""
    attribute: Groups = Groups()  # noqa: RUF009  It is frozen.
    is_learnt: bool = False
    """Whether the scale is a model's, and so stays as it is."""

    def __getitem__(self, rows: Index) -> "Grouping":
        return replace(self, codes=self.codes[rows], values=None if self.values is None else self.values[rows])

    @property
    def membership(self) -> Membership:
        if self.values is None or not isinstance(self.attribute, Continuous):
            return Membership.of(self.codes, len(self.combinations))
        return self.attribute.membership(self.values, self.codes)

    @property
    def names(self) -> list[str]:
        if not isinstance(self.attribute, Continuous):
            return self.combinations
        points = _point_names(self.attribute.points)
        return [AND.join(filter(None, [name, point])) for name in self.combinations for point in points]

    def settled(self, seen: np.ndarray) -> "Grouping":
        """As the `seen` rows alone would have it: other rows' groups come last, and do not stretch a scale."""
        if (self.codes < 0).all():
            return self
        codes, combinations = used_first(np.maximum(self.codes, UNKNOWN), self.combinations, seen)
        return replace(self, codes=np.where(self.codes < 0, self.codes, codes), combinations=combinations).scaled(
            1 * seen
        )

    def scaled(self, weight: np.ndarray) -> "Grouping":
        """With a continuous attribute's points spread over these rows, if they have enough values for that."""
        if self.values is None or self.is_learnt:
            return self
        counted = (weight > 0) & (self.codes >= 0)
        if len(np.unique(self.values[counted])) < len(POINTS):
            return self
        return replace(self, attribute=Continuous.of(self.values[counted], weight[counted], len(self.combinations)))


def read_grouping(
    rows: TableRows,
    attributes: Sequence[Attribute],
    kept: Index,
    *,
    needs_groups: bool = True,
    known: Collection[str] = (),
    learnt: Groups | None = None,
) -> Grouping:
    """Of the `kept` rows. A model's `known` groups and `learnt` scale keep the meaning that they had in training."""
    discrete = [each for each in attributes if not each.continuous]
    if len(discrete) == len(attributes):
        found = read_groups(rows, attributes, known) if needs_groups else read_groups_if_any(rows, attributes, known)
        return Grouping(*found)[kept]
    (scale,), known = [each for each in attributes if each.continuous], {name.rpartition(AND)[0] for name in known}
    codes, names = (
        name_groups(rows, discrete, known=known, check=needs_groups) if discrete else (np.zeros(len(rows), int), [""])
    )
    values, reasons = read_numbers(rows, scale)
    grouping = Grouping(np.where(reasons < 0, np.minimum(codes, reasons), codes), names, values)[kept]
    if isinstance(learnt, Continuous):
        return replace(grouping, attribute=replace(learnt, curves=len(names)), is_learnt=True)
    if not (grouping := grouping.scaled(np.ones(len(grouping.codes)))).attribute.is_smooth:
        raise InputError(
            f"{rows.name}: {scale.column!r} has {len(np.unique(values[kept][grouping.codes >= 0]))} distinct numbers, "
            "too few to be continuous. Take them as groups."
        )
    return grouping


def _point_names(points: list[float]) -> list[str]:
    """Where many rows share a value, several points lie at it, and are numbered."""
    steps = np.diff(np.unique(points))
    unit, seen, names = 10 ** np.floor(np.log10(steps.min())) if len(steps) else 1, Counter[str](), []
    for point in points:
        seen[name := f"near {round(point / unit) * unit:.10g}"] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
