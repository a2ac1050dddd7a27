"""A model's verdicts: on the rows that chose it, on the rows that chose nothing, and what follows from both."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fairsearch.errors import FairsearchError
from fairsearch.metrics.estimates import CONFIDENCE
from fairsearch.metrics.verdict import OUTCOMES, Evidence, Finding, Outcome, Verdict, judge, worst
from fairsearch.search.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Verdicts:
    validation: Verdict = field(default_factory=Verdict)
    test: Verdict = field(default_factory=Verdict)
    """Empty for a model that validation did not choose."""
    must_confirm: bool = False
    """Whether the test rows must show each requirement. Otherwise it is enough that they do not refute it."""

    @classmethod
    def of(cls, rule: Rule, evidence: Mapping[str, Evidence]) -> Self:
        """`evidence` is by split. DTO is relative to the other configurations on validation, so only that judges it."""
        required, tested = rule.without_dto.requirements, evidence["test"]
        test = judge(required, tested, rule.confidence)
        if test.outcome == "fail" and not rule.confidence:
            both = zip(test.findings, judge(required, tested, CONFIDENCE).findings, strict=True)
            test = Verdict([_unless_luck(measured, careful, tested) for measured, careful in both])
        return cls(validation=rule.verdict(evidence["validation"]), test=test, must_confirm=bool(rule.confidence))

    @property
    def overall(self) -> Verdict:
        """What lets a model be exported."""
        return self._with_test(OUTCOMES if self.must_confirm else ("fail",))

    @property
    def headline(self) -> Verdict:
        """What a report leads with: it passes only where both splits do."""
        return self._with_test(OUTCOMES)

    def to_json(self) -> dict[str, Any]:
        by_split = {"test_": self.test, "": self.overall, "validation_": self.validation}
        found = {split + key: value for split, each in by_split.items() for key, value in each.to_json().items()}
        is_judged = self.test.outcome or not self.validation.findings
        return found if is_judged else found | {"test_reason": "The test rows have judged nothing."}

    def _with_test(self, binding: Collection[Outcome]) -> Verdict:
        """Validation's, with each finding of the test rows that is binding in place of one that is no worse."""
        findings = list(self.validation.findings)
        judged = [at for at, each in enumerate(findings) if each.requirement.score != "dto"]
        for at, found in zip(judged, self.test.findings, strict=False):
            if found.outcome in binding and worst([found.outcome, findings[at].outcome]) == found.outcome:
                findings[at] = replace(found, where=f"{found.where} on the test rows")
        return replace(self.validation, findings=findings)


def check_on_test(name: str, verdicts: Verdicts) -> None:
    """Refuse what validation has chosen, if the test rows do not allow it. Taking the next would let them choose."""
    if not (verdict := verdicts.overall).passed:
        raise FairsearchError(
            f"The validation rows chose {name}, and its verdict is {verdict.outcome}. {verdict.reason} The test rows "
            "never choose another model. To take this one all the same, export it with --id and no --where."
        )


def _unless_luck(measured: Finding, careful: Finding, evidence: Evidence) -> Finding:
    """A few hundred rows often measure a little under the truth. They refute only what their whole interval misses."""
    if measured.outcome != "fail":
        return measured
    ends = careful.interval or evidence.estimate(measured.requirement.score).interval(CONFIDENCE)
    return careful if careful.interval or any(map(measured.requirement.allows, ends)) else measured
