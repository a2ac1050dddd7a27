"""Which measures stand for performance and fairness. All are in points, 100 at best, and follow from counts."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import number
from fairsearch.metrics.gaps import Gap, Score, demographic_parity, equalised_odds, fpr_gap, tpr_gap
from fairsearch.metrics.rates import (
    false_positive_rates,
    group_accuracies,
    recalls,
    selection_rates,
    true_positive_rates,
)
from fairsearch.metrics.targets import Classes, Target
from fairsearch.metrics.targets.classes import (
    accuracy,
    balanced_accuracy,
    lowest_recall,
    macro_f1,
    worst_group_accuracy,
)
from fairsearch.registry import Registry

__all__ = ["FAIRNESS", "MEASURES", "PERFORMANCE", "SCORES", "Gap", "Measure", "Measures"]
__all__ += ["accuracy", "balanced_accuracy", "lowest_recall", "macro_f1", "worst_group_accuracy"]
__all__ += ["demographic_parity", "equalised_odds", "fpr_gap", "tpr_gap"]
__all__ += ["false_positive_rates", "group_accuracies", "recalls", "selection_rates", "true_positive_rates"]

PERFORMANCE, FAIRNESS, SCORES = Classes.performance, Classes.fairness, Classes.score_names()
"""Of classes."""


class Measure:
    """The base of a plug-in's measure, of performance or of fairness."""

    role: ClassVar[Literal["performance", "fairness"]] = "fairness"

    def __call__(self, counts: np.ndarray, min_cell: int) -> np.ndarray:
        """[...] from counts [..., 3, groups + 1, classes]: 100 at best, and NaN where it cannot be measured."""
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
    target: Target = field(default_factory=Classes)
    attribute: Groups = field(default_factory=Groups)

    @property
    def gap(self) -> Gap:
        """The one behind fairness. For a plug-in's measure, which may read any cell, the target's first stands in."""
        gaps = self.target.fairness
        return Gap(gaps.get(self.fairness, next(iter(gaps.values()))).rates, self.positive)

    def named(self, score: str) -> Score:
        """The measure behind one of the target's scores."""
        name, target = {"performance": self.performance, "fairness": self.fairness}.get(score, score), self.target
        if name in target.fairness:
            return Gap(target.fairness[name].rates, self.positive)
        return target.performance.get(name) or target.guards.get(name) or MEASURES[name]()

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
