"""What the ranking of classifiers has beyond every task's."""

from dataclasses import dataclass, field
from typing import Any

from fairsearch.search.classify.records import (
    ClassifyHeader,
    ClassifyTraining,
    FinalistAssessment,
    NeedsGroups,
    SearchAssessment,
)
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Scores
from fairsearch.search.results import Configuration, Results

ClassifyLedger = Ledger[ClassifyHeader, ClassifyTraining]


@dataclass(frozen=True, kw_only=True)
class Confirmed:
    """Mean scores on the fresh seeds of `search.confirm`."""

    seeds: int
    validation: Scores
    test: Scores


@dataclass(kw_only=True)
class ClassifyConfiguration(Configuration[ClassifyTraining]):
    std: dict[str, Scores]
    """By split, the sample standard deviations over seeds."""
    needs_groups: NeedsGroups
    confirmation: Confirmed | None = None
    confirmation_error: str | None = None
    assessment: FinalistAssessment | None = None

    @property
    def details(self) -> dict[str, Any]:
        found: dict[str, Any] = {"std": self.std, "needs_groups": self.needs_groups}
        if self.confirmation:
            found["confirmation"] = vars(self.confirmation)
        if self.confirmation_error:
            found["confirmation_error"] = self.confirmation_error
        return found | (self.assessment.to_json() if self.assessment else {}) | super().details


@dataclass(kw_only=True)
class ClassifyResults(Results[ClassifyConfiguration]):
    header: ClassifyHeader = field(repr=False)
    assessment: SearchAssessment | None = None

    @property
    def details(self) -> dict[str, Any]:
        return (self.assessment.to_json() if self.assessment else {}) | super().details

    @property
    def compared_settings(self) -> list[str]:
        return [key for key in self.header.settings.select.by if self.has_setting(key)]
