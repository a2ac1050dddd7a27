"""What the ranking of policy scorers has beyond every task's."""

from dataclasses import dataclass, field
from typing import Any

from fairsearch.search.ledger import Ledger
from fairsearch.search.policies.records import PoliciesHeader, PoliciesTraining
from fairsearch.search.records import Interval
from fairsearch.search.results import Configuration, Results

PoliciesLedger = Ledger[PoliciesHeader, PoliciesTraining]


@dataclass(frozen=True, kw_only=True)
class Selected:
    """Pooled test scores when the variant too is chosen without each fold, and each fold's choice."""

    winners: list[str]
    test: dict[str, float]


@dataclass(kw_only=True)
class PoliciesConfiguration(Configuration[PoliciesTraining]):
    intervals: dict[str, Interval]
    """Of the test scores."""

    def _details(self) -> dict[str, Any]:
        return ({"intervals": {"test": self.intervals}} if self.trainings else {}) | super()._details()


@dataclass(kw_only=True)
class PoliciesResults(Results[PoliciesConfiguration]):
    header: PoliciesHeader = field(repr=False)
    selected: Selected | None = None

    def _details(self) -> dict[str, Any]:
        return ({"selected": vars(self.selected)} if self.selected else {}) | super()._details()
