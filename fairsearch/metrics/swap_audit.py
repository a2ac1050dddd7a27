"""What a swap test finds, and the verdict on it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.estimates import Estimate, Interval
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.verdict import Evidence, Verdict, covering, judge


@dataclass(frozen=True)
class Flips:
    """Of the texts in which one set was swapped, or one group for another."""

    set: str
    texts: int
    flips: float
    """The share whose answer changed, in points."""
    old: str | None = None
    new: str | None = None


@dataclass(frozen=True)
class WordEffect:
    word: str
    texts: int
    output: str
    change: float
    """The mean of that output's score with the word, minus its score with another word in the same place."""


@dataclass(frozen=True)
class Pair:
    row: int
    set: str
    text: str
    swapped: str
    answer: Any
    swapped_answer: Any
    output: str
    """The one that moved most."""
    score: float
    swapped_score: float


@dataclass(frozen=True, kw_only=True)
class SwapTest:
    consistency: Estimate
    tested: int
    untested: int
    """The texts that hold no word to swap."""
    sets: Sequence[Flips]
    directions: Sequence[Flips]
    words: Sequence[WordEffect]
    pairs: Sequence[Pair]
    """All four have the worst first."""

    def to_json(self) -> dict[str, Any]:
        lists = {name: list(map(asdict, getattr(self, name))) for name in ("sets", "directions", "words", "pairs")}
        scores = {"consistency": self.consistency.measured, "interval": self.consistency.interval()}
        return scores | {"tested": self.tested, "untested": self.untested} | lists


@dataclass(frozen=True, kw_only=True)
class SwapAudit:
    """The test is that of the first model on all rows. The verdict also covers `models` and `by`."""

    name: str
    test: SwapTest
    verdict: Verdict
    models: Mapping[str, "SwapAudit"] = field(default_factory=dict)
    """Each model's own, if there are several."""
    by: Mapping[str, "SwapAudit"] = field(default_factory=dict)
    """For each value of a column."""
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, tests: Mapping[str, SwapTest], requirements: Sequence[Constraint], confidence: float | None) -> Self:
        """`tests` are by model."""
        models = {
            name: cls(name=name, test=test, verdict=_judged(test, requirements, confidence))
            for name, test in tests.items()
        }
        first, verdicts = next(iter(models.values())), {repr(name): each.verdict for name, each in models.items()}
        return first if len(models) == 1 else replace(first, verdict=covering(verdicts), models=models)

    def sliced(self, column: str, by: Mapping[str, "SwapAudit"]) -> Self:
        parts = {"all rows": self.verdict} | {f"{column} {value!r}": each.verdict for value, each in by.items()}
        return replace(self, verdict=covering(parts), by=by)

    @property
    def scores(self) -> dict[str, float | None]:
        return {"consistency": self.test.consistency.measured}

    @property
    def intervals(self) -> dict[str, Interval]:
        return {"consistency": self.test.consistency.interval()}

    @property
    def unmet(self) -> list[str]:
        """The requirements that fail or are unknown."""
        return [finding.brief for finding in self.verdict.unmet]

    def to_json(self) -> dict[str, Any]:
        found = {"format": 1, **self.verdict.to_json(), **self.scores, "intervals": self.intervals}
        found |= {"rows": self.test.tested + self.test.untested, "passed": not self.unmet, "unmet": self.unmet}
        found |= {"warnings": list(self.warnings), "swaps": self.test.to_json()}
        parts = {key: getattr(self, key) for key in ("models", "by")}
        return found | {key: {name: each.to_json() for name, each in own.items()} for key, own in parts.items() if own}


def _judged(test: SwapTest, requirements: Sequence[Constraint], confidence: float | None) -> Verdict:
    evidence = Evidence(
        scores={"consistency": test.consistency.measured},
        given={"consistency": test.consistency},
        counts=np.empty(0),
        measures=Measures(),
        names=Names(classes=[], groups=[]),
    )
    return (
        judge(requirements, evidence, confidence) if requirements else Verdict((), evidence.blind_spots("consistency"))
    )
