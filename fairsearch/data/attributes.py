"""Reading the sensitive columns, for each kind of attribute."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fairsearch.config.data import Attribute
from fairsearch.data.groups import read_groups, read_groups_if_any, read_numbers
from fairsearch.errors import InputError
from fairsearch.metrics.attributes import ANCHORS, Continuous, Groups, nearest_anchor
from fairsearch.metrics.counts import UNKNOWN
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import used_first


@dataclass(frozen=True)
class Grouping:
    groups: np.ndarray
    names: list[str]
    attribute: Groups = field(default_factory=Groups)
    places: np.ndarray | None = None

    def settled(self, seen: np.ndarray) -> "Grouping":
        """As the `seen` rows alone would have it."""
        if (self.groups == UNKNOWN).all():
            return self
        groups, names = used_first(self.groups, self.names, seen)
        return replace(self, groups=groups, names=names)


@dataclass(frozen=True, kw_only=True)
class _Placing(Grouping):
    values: np.ndarray
    source: str

    @classmethod
    def of(cls, values: np.ndarray, seen: np.ndarray, source: str, attribute: Continuous | None = None) -> "_Placing":
        if attribute is None and (distinct := len(np.unique(seen[~np.isnan(seen)]))) < len(ANCHORS):
            raise InputError(
                f"{source} has {distinct} distinct numbers, too few to be continuous. Take them as groups."
            )
        attribute = attribute or Continuous.of(seen)
        places, unit = attribute.places(values), 10 ** np.floor(np.log10(np.diff(attribute.axis).min()))
        names = [f"near {round(value / unit) * unit:.10g}" for value in attribute.axis]
        return cls(nearest_anchor(places), names, attribute, places, values=values, source=source)

    def settled(self, seen: np.ndarray) -> "Grouping":
        return self.of(self.values, self.values[seen], self.source)


def read_grouping(
    rows: TableRows,
    attributes: Sequence[Attribute],
    kept: np.ndarray,
    *,
    needs_groups: bool = True,
    known: Collection[str] = (),
    learnt: Groups | None = None,
) -> Grouping:
    """Of the `kept` rows. A model's `known` groups and `learnt` places keep the meaning that they had in training."""
    if attributes[0].continuous:
        values, source = read_numbers(rows, attributes[0])[kept], f"{rows.name}: {attributes[0].column!r}"
        return _Placing.of(values, values, source, learnt if isinstance(learnt, Continuous) else None)
    groups, names = read_groups(rows, attributes, known) if needs_groups else read_groups_if_any(rows, attributes)
    return Grouping(groups[kept], names)
