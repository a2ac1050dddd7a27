"""What the ranking of classifiers has beyond every task's."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairsearch.errors import Status
from fairsearch.metrics.changes import described_changes
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.explanation import Explanation
from fairsearch.metrics.verdict import Verdict
from fairsearch.search.classify.lineage import HIDDEN, SHOWN, Origin, is_unmoved, origin_of
from fairsearch.search.classify.records import (
    ClassifyHeader,
    ClassifyTraining,
    FinalistAssessment,
    NeedsGroups,
    SearchAssessment,
)
from fairsearch.search.classify.selection.verdicts import Verdicts
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Params, Scores
from fairsearch.search.results import Configuration, Results
from fairsearch.search.rule import Rule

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
    eligible: bool = False
    """Whether it is complete and meets `select.where`."""
    verdicts: Verdicts | None = None
    """Only the leader's, and those of a configuration that is exported."""

    @property
    def verdict(self) -> Verdict | None:
        return self.verdicts.overall if self.verdicts else None

    @property
    def origin(self) -> Origin:
        return origin_of(self.params)

    def _details(self) -> dict[str, Any]:
        found: dict[str, Any] = {"std": self.std, "needs_groups": self.needs_groups}
        if self.confirmation:
            found["confirmation"] = vars(self.confirmation)
        if self.confirmation_error:
            found["confirmation_error"] = self.confirmation_error
        if self.assessment:
            found |= {name: value for name, value in self.assessment.to_json().items() if name != "corrections"}
        return found | (self.verdicts.to_json() if self.verdicts else {}) | super()._details()


@dataclass(kw_only=True)
class ClassifyResults(Results[ClassifyConfiguration]):
    header: ClassifyHeader = field(repr=False)
    rule: Rule = field(repr=False)
    assessment: SearchAssessment | None = None
    explanation: Explanation | None = None
    """Of the baseline's gap. It quotes users' texts."""
    verdicts: Verdicts = field(default_factory=Verdicts)
    """The winner's, or on validation those of whatever came closest."""
    aims: list[Constraint] = field(default_factory=list, repr=False)
    """The requirements with their margins; see `selection.margin`."""

    @property
    def verdict(self) -> Verdict:
        return self.verdicts.overall

    @property
    def test_verdict(self) -> Verdict:
        return self.verdicts.test

    def _details(self) -> dict[str, Any]:
        found = self.verdicts.to_json() | {"estimated": self.rule.estimated}
        found |= {"explanation": self.explanation.to_json()} if self.explanation else {}
        found |= {"changes": self.changes} if self.changes else {}
        return found | (self.assessment.to_json() if self.assessment else {}) | super()._details()

    @property
    def changes(self) -> dict[str, Any] | None:
        """In a repair: how many test rows get another answer from the winner, as a mean over its seeds."""
        if not (counts := [each.measured.changes for each in self.best.trainings] if self.best else []) or not all(
            counts
        ):
            return None
        return described_changes(np.mean(np.array(counts), 0), self.header.facts.groups, self.header.facts.classes)

    @property
    def params(self) -> dict[str, Params]:
        """By id."""
        return {entry.id: entry.params for entry in self.configurations}

    @property
    def status(self) -> Status:
        return super().status if self.verdict.passed else Status.PARTIAL

    @property
    def varied(self) -> list[str]:
        hidden = (*HIDDEN, *SHOWN)
        trained = replace(self, configurations=[each for each in self.configurations if not is_unmoved(each.params)])
        return [name for name in super(ClassifyResults, trained).varied if name not in hidden] + list(
            filter(self.has_setting, SHOWN)
        )

    @property
    def compared_settings(self) -> list[str]:
        return [key for key in self.header.settings.select.by if self.has_setting(key)]
