"""The evidence for a verdict when most rows' groups are guessed."""

from dataclasses import dataclass

import numpy as np

from fairsearch.metrics.correction import corrected_estimate
from fairsearch.metrics.estimates import Estimate
from fairsearch.metrics.gaps import Gap
from fairsearch.metrics.verdict import Evidence, about

LEAST_LABELS = 30
"""With fewer, nothing is known of how the guess errs."""


@dataclass(frozen=True, kw_only=True)
class GuessedEvidence(Evidence):
    """Its `counts` and `scores` are by guessed group. Alone they prove nothing, so a verdict needs the interval."""

    labelled: int
    corrected: np.ndarray | None
    """See `correction.correct`; None if that has not been worked out for this model."""
    is_test: bool = False
    """`fairsearch label` never asks about these rows."""

    def estimate(self, score: str) -> Estimate:
        if score in self.given or not self.rests_on_groups(score):
            return super().estimate(score)
        gap = self.measures.named("fairness" if score == "fairness_corrected" else score) if self.has(score) else None
        if self.corrected is None or self.labelled < LEAST_LABELS or not isinstance(gap, Gap):
            return Estimate()
        return corrected_estimate(self.corrected, self.counts.mean(0), gap, self.measures)

    def blind_spots(self, score: str = "fairness") -> list[str]:
        if self.rests_on_groups(score) and self.labelled < LEAST_LABELS:
            return [
                f"The groups are guessed, and {self.labelled or 'none'} of these rows have a sensitive label. Checking "
                f"the guess takes about 100. {self._how_to_label}."
            ]
        if self.rests_on_groups(score) and self.corrected is None:
            return ["The groups are guessed, and only finalists are checked against the labels (select.finalists)."]
        return super().blind_spots(score)

    def needs_interval(self, score: str) -> bool:
        return self.rests_on_groups(score)

    def more_evidence(self, factor: float, score: str) -> str:
        if not self.rests_on_groups(score):
            return super().more_evidence(factor, score)
        if (needed := about(factor * self.labelled)) >= self.measures.target.rows(self.counts[0]).sum():
            return "a sensitive label for nearly every row, and perhaps more rows"
        return f"about {needed:,} sensitive labels in all. {self._how_to_label}"

    @property
    def _how_to_label(self) -> str:
        if self.is_test:
            return "Sheets never hold test rows, so audit the model on new rows that have such labels"
        return "In a search, `fairsearch label` chooses the rows that help most"
