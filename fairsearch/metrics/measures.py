"""Which measures stand for performance and fairness. All are in points, 100 at best, and follow from counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import number
from fairsearch.metrics.gaps import Gap, Score
from fairsearch.metrics.targets import Classes, Target
from fairsearch.registry import Registry

SCORES = Classes.score_names()
"""Of classes."""
_YES, _NO = {"1", "1.0", "yes", "true"}, {"0", "0.0", "-1", "no", "false"}


class Measure:
    """The base of a plug-in's measure, of performance or of fairness."""

    role: ClassVar[Literal["performance", "fairness"]] = "fairness"

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """[...] from counts [..., planes, groups + 1, classes]: 100 at best, and NaN where it cannot be measured."""
        raise NotImplementedError


MEASURES = Registry("measure", Measure, {})
"""The plug-ins."""


@dataclass(frozen=True, kw_only=True)
class Measures:
    performance: str = "accuracy"
    fairness: str = "tpr_gap"
    min_cell: int = 10
    positive: int | None = None
    """The one class whose gaps count, if not all do."""
    favoured: int | None = None
    """Without `positive`, the class that a ratio is of; see `favoured_class`."""
    target: Target = field(default_factory=Classes)
    attribute: Groups = field(default_factory=Groups)

    @property
    def gap(self) -> Gap:
        """The one behind fairness. For a plug-in's measure, which may read any cell, the target's first stands in."""
        gaps = self.target.fairness
        return self._of_class(gaps.get(self.fairness, next(iter(gaps.values()))))

    def name_of(self, score: str) -> str:
        return {"performance": self.performance, "fairness": self.fairness}.get(score, score)

    def named(self, score: str) -> Score:
        """The measure behind one of the target's scores."""
        name, target = self.name_of(score), self.target
        if name in target.fairness:
            return self._of_class(target.fairness[name])
        if score == "performance" and not target.performance:
            return lambda counts, min_cell: np.full(counts.shape[:-3], np.nan)
        return target.performance.get(name) or target.guards.get(name) or MEASURES[name]()

    def _of_class(self, gap: Gap) -> Gap:
        return replace(gap, positive=self.favoured if gap.is_ratio and self.positive is None else self.positive)

    def point(self, counts: np.ndarray) -> np.ndarray:
        """[..., 2]: performance and fairness."""
        return np.stack([self.named(role)(counts, self.min_cell) for role in ("performance", "fairness")], -1)

    def scores(self, counts: np.ndarray) -> dict[str, float | None]:
        """Every score of the target, for one model."""
        return {name: number(self.named(name)(counts, self.min_cell)) for name in self.target.score_names()}

    def constant_performance(self, rows: np.ndarray) -> float:
        """The best performance of a model that gives every row the same.

        `rows` are a perfect model's counts, or for classes just the cells' sizes [groups + 1, classes].
        """
        constants = self.target.constants(rows if rows.ndim == 3 else rows[None])
        return max([-np.inf, *(float(self.named("performance")(each, self.min_cell)) for each in constants)])


def favoured_class(names: Sequence[str]) -> int | None:
    """The one called 1, yes or true, unless it is one of several numbered classes."""
    found = [label for label, name in enumerate(names) if name.casefold() in _YES]
    is_a_code = len(names) > 2 and any(name[:1].isdigit() and name not in _YES | _NO for name in names)
    return found[0] if len(found) == 1 and not is_a_code else None
