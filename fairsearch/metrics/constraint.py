"""A condition on one score."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Constraint:
    score: str
    relation: str
    bound: float

    def __str__(self) -> str:
        return f"{self.score}{self.relation}{self.bound:g}"

    def holds(self, scores: Mapping[str, float | None]) -> bool:
        return self.allows(scores.get(self.score))

    def allows(self, value: float | None) -> bool:
        """An undefined score meets no constraint."""
        # Rounded, so that 9 of 10 meets a bound of 90 whatever the order of the arithmetic.
        return value is not None and _OPERATORS[self.relation](round(value, 9), self.bound)

    def shortfall(self, scores: Mapping[str, float | None]) -> float:
        """By how many points the scores miss."""
        value = scores.get(self.score)
        return 0.0 if self.holds(scores) else 100.0 if value is None else abs(value - self.bound)
