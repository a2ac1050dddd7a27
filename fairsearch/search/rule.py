"""The one rule of selection: which models may win, and in what order. Strategies, ranking and export all ask it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.consistency import as_estimate
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.dto import dto, has_gained, utopia
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.verdict import Evidence, Verdict, judge
from fairsearch.search.records import Scores

_INELIGIBLE, _COLLAPSED = 200, 10_000
"""Added to a distance, so that it comes after every one without it."""


class Point(tuple[float, float]):
    """Performance and fairness, as a strategy sees them."""

    shortfalls: tuple[float, ...]
    """For each requirement, by how many points it is missed; 0 if it passes."""
    flips: float
    """100 minus its consistency, in a search with swaps."""

    def __new__(cls, scores: Sequence[float], shortfalls: Sequence[float] = (), flips: float = 0) -> Self:
        point = super().__new__(cls, scores)
        point.shortfalls, point.flips = tuple(shortfalls), flips
        return point


def flips_of(scores: Scores) -> float:
    """What consistency adds to DTO, as a third direction whose best is always 100. Without swaps, nothing."""
    return 0.0 if (consistency := scores.get("consistency")) is None else 100 - consistency


@dataclass(frozen=True, kw_only=True)
class Rule:
    constant: float
    """The validation performance of always giving one class."""
    min_gain: float
    fixed_utopia: tuple[float, float] | None = None
    requirements: Sequence[Constraint] = ()
    confidence: float | None = None
    measures: Measures = field(default_factory=Measures)
    names: Names = field(default_factory=lambda: Names(classes=[], groups=[]))
    estimated: bool = False
    """Whether the counts are by guessed group."""
    excludes: bool = False
    """Whether rows may be in no group on purpose. If not, those in none are all of unknown group."""
    each: Sequence[str] = ()
    """The columns of an intersection, if each must pass alone too."""
    margin: bool = False
    """Whether it aims past the requirements. If so, `confidence` is asked of the test rows alone."""
    swapped: Mapping[str, float] = field(default_factory=dict)
    """With swaps: by split, how many independent texts consistency is measured on."""

    @property
    def score_names(self) -> tuple[str, ...]:
        return *self.measures.target.score_names(), *["consistency"] * bool(self.swapped)

    def also(self, requirements: Sequence[Constraint], confidence: float | None = None) -> "Rule":
        together = list(dict.fromkeys([*requirements, *self.requirements]))
        return replace(self, requirements=together, confidence=confidence or self.confidence)

    def has_gained(self, performance: ArrayLike, best: float) -> np.ndarray:
        """A model that has not is collapsed: it is fair only because it predicts next to nothing."""
        return has_gained(performance, best=best, constant=self.constant, min_gain=self.min_gain)

    def utopia(self, points: np.ndarray) -> np.ndarray | None:
        """Of the `points` that have gained."""
        return np.array(self.fixed_utopia) if self.fixed_utopia else utopia(points) if len(points) else None

    def evidence(
        self, scores: Scores, counts: np.ndarray, *, fitted: bool = False, split: str = "validation"
    ) -> Evidence:
        apart = None if self.excludes or not len(counts) else np.pad(counts.mean(0), ((0, 0), (0, 2), (0, 0)))
        common: dict[str, Any] = {"measures": self.measures, "names": self.names, "columns": self.each}
        common["given"] = {"consistency": as_estimate(scores.get("consistency"), self.swapped.get(split, 0))}
        return Evidence(scores=scores, counts=counts, fitted=fitted, apart=apart, **common)

    def verdict(self, evidence: Evidence) -> Verdict:
        """On validation."""
        return judge(self.requirements, evidence, None if self.margin else self.confidence)

    def shortfalls(self, evidence: Evidence) -> list[float]:
        """A model is eligible if all are 0. Guessed groups are taken at their word here, and checked afterwards."""
        found = []
        for requirement in self.requirements:
            shortfall = requirement.shortfall(evidence.scores)
            passes = requirement.holds(evidence.scores) and (
                self.estimated or replace(self, requirements=[requirement]).verdict(evidence).passed
            )
            found.append(0.0 if passes else max(shortfall, 0.01))
        return found

    def order(self, scores: Scores, id: str) -> tuple[Any, ...]:
        """Among models that are equally eligible: by DTO. Ties go to the fairer, and then to the smaller id."""
        distance = scores["dto"]
        return np.inf if distance is None else round(distance, 9), -(scores["fairness"] or 0), id

    @cached_property
    def without_dto(self) -> "Rule":
        """For whoever has no ranking yet to take DTO from."""
        return replace(self, requirements=[each for each in self.requirements if each.score != "dto"])

    def distances(self, points: Sequence[tuple[float, float] | None], *, soft: bool = False) -> np.ndarray:
        """What orders these points, for a strategy: DTO among them, then the ineligible, the collapsed, and failures.

        The ineligible are ordered by how near they come. With `soft` they are only pushed back by that much.
        """
        known = np.array([point or (-np.inf, -np.inf) for point in points]).reshape(-1, 2)
        gained = self.has_gained(known[:, 0], known[:, 0].max())
        target = self.utopia(known[gained])
        missed = np.array([sum(point.shortfalls) if isinstance(point, Point) else 0 for point in points])
        behind = 3 * missed if soft else (missed > 0) * _INELIGIBLE + 10 * missed
        flips = [point.flips if isinstance(point, Point) else 0 for point in points]
        distances = np.hypot(dto(known, (100, 100) if target is None else target), flips)
        return distances + behind + np.where(gained, 0, _COLLAPSED)
