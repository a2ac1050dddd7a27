"""Whether a model meets its requirements: pass, fail, or unknown. `audit`, `tune` and `export` all ask here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fairsearch.metrics.blind_spots import AND, Names, beyond_chance, classes_not_compared, groups_not_compared
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.estimates import Estimate, Interval, Share, estimate
from fairsearch.metrics.gaps import Gap, tpr_gap
from fairsearch.metrics.left_out import Doubt, unanswered_rows, unknown_rows
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.targets.classes import worst_group_accuracy

Outcome = Literal["pass", "unknown", "fail"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "unknown", "fail")
"""From best to worst."""
_IN_WORDS = {"pass": "is met", "unknown": "is not settled", "fail": "is not met"}

# These are no gaps, but leave out the same rows as one.
_RESTS_ON = {"worst_group_accuracy": "demographic_parity", "dto": "fairness", "fairness_corrected": "fairness"}


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one model on one set of rows."""

    scores: Mapping[str, float | None]
    counts: np.ndarray
    """[seeds, planes, groups + 1, classes]; see `counts`."""
    measures: Measures
    names: Names
    given: Mapping[str, Estimate] = field(default_factory=dict)
    """The estimates that do not follow from the counts, such as that of `auc`."""
    fitted: bool = False
    """Whether the model was fitted to close its gaps on these very rows."""
    others: Mapping[str, "Evidence"] = field(default_factory=dict)
    """For a score that is the fairness of other counts, such as `calibration_gap`."""
    apart: np.ndarray | None = None
    """The counts of `Rows.apart`, if some rows are in no group."""
    unanswered: np.ndarray | None = None
    """The counts of the rows without a prediction, if there are any."""
    columns: Sequence[str] = ()
    """Those whose intersection the groups are, if each must pass alone too."""

    def alone(self, column: str) -> "Evidence":
        """For one of `columns`, whose groups are sums of the intersection's."""
        parts = [name.split(AND, len(self.columns) - 1)[self.columns.index(column)] for name in self.names.groups]
        groups = list(dict.fromkeys(parts))

        def merged(counts: np.ndarray) -> np.ndarray:
            sums = np.equal.outer(groups, parts) @ counts[..., : len(parts), :]
            return np.concatenate([sums, counts[..., len(parts) :, :]], -2)

        counts, measures = merged(self.counts), self.measures
        own = {
            name: number(measures.named(name)(counts, measures.min_cell).mean())
            for name in measures.target.score_names()
        }
        names, apart = (
            Names(classes=self.names.classes, groups=groups),
            None if self.apart is None else merged(self.apart),
        )
        return replace(self, scores={**self.scores, **own}, counts=counts, names=names, apart=apart, columns=())

    def estimate(self, score: str) -> Estimate:
        score = "fairness" if score == "fairness_corrected" else score
        if score in self.given or not self.has(score):
            return self.given.get(score, Estimate())
        return estimate(self.counts, self.measures, score, fitted=self.fitted)

    def blind_spots(self, score: str = "fairness") -> list[str]:
        """Why a high score would show nothing."""
        if score in self.others:
            return self.others[score].blind_spots()
        if score == "consistency" and self.scores.get(score) is None:
            return ["Too few texts hold a word to swap."]
        if (gap := self._gap_behind(score)) is None:
            return []
        found = gap, self.counts.mean(0), self.measures.min_cell, self.names
        return [*beyond_chance(*found), *(classes_not_compared(*found) or groups_not_compared(*found))]

    def doubts(self, score: str = "fairness") -> list[Doubt]:
        """What the score might be with the rows that it leaves out."""
        if score in self.others:
            return self.others[score].doubts()
        measures, gap, found = self.measures, self._gap_behind(score), []
        measure = measures.named(score.removesuffix("_corrected")) if self.has(score) else gap
        if gap and measure and score != "dto" and self.apart is not None and self.apart[ROWS, -3].any():
            gap = tpr_gap if measure is worst_group_accuracy else gap  # What shows that they are served worse.
            found.append(unknown_rows(self.apart, measure, gap, measures.target, measures.min_cell, self.names))
        if measure and self.unanswered is not None:
            found.append(unanswered_rows(self.counts[0], self.unanswered, measure, measures.target, measures.min_cell))
        return [each for each in found if each]

    def harmless_cells(self, requirement: Constraint) -> list[str]:
        """The blind spots about small cells that differ, if the requirement holds with every small cell counted."""
        score = requirement.score.removesuffix("_corrected")
        if not (self.has(score) and isinstance(gap := self.measures.named(score), Gap)):
            return []
        counts = self.counts.mean(0)
        holds = requirement.allows(number(gap(counts, 1)))
        return list(beyond_chance(gap, counts, self.measures.min_cell, self.names)) if holds else []

    def rests_on_groups(self, score: str) -> bool:
        return score in self.others or self._gap_behind(score) is not None

    def needs_interval(self, score: str) -> bool:
        """Whether the measured score is so rough that it proves nothing by itself."""
        return False

    def more_evidence(self, factor: float, score: str) -> str:
        """What would make an interval as narrow as `factor` times the rows would."""
        if score == "consistency" and isinstance(share := self.given.get(score), Share):
            return f"about {about(factor * share.evidence):,} texts with a word to swap"
        return f"about {about(factor * self.measures.target.rows(self.counts[0])[:-1].sum()):,} such rows in all"

    def has(self, score: str) -> bool:
        """Whether a built-in measure gives it. A plug-in is not imported here, so its score has no interval."""
        return (
            self.measures.name_of("fairness" if score == "fairness_corrected" else score)
            in self.measures.target.score_names()
        )

    def _gap_behind(self, score: str) -> Gap | None:
        name = self.measures.name_of(_RESTS_ON.get(self.measures.name_of(score), score))
        if name == self.measures.fairness:
            return self.measures.gap
        return replace(self.measures, fairness=name).gap if name in self.measures.target.fairness else None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The outcome of one requirement."""

    requirement: Constraint
    outcome: Outcome
    value: float | None
    interval: Interval | None = None
    """Where the requirement had to hold throughout one."""
    reason: str
    where: str = ""
    """Such as ` for 'sex'`."""

    def __str__(self) -> str:
        return f"{self.requirement} {self.judgement}"

    @property
    def judgement(self) -> str:
        return f"{_IN_WORDS[self.outcome]}{self.where}: {self.reason}"

    @property
    def brief(self) -> str:
        return str(self) if self.value is not None else str(self).partition(". ")[0]

    def to_json(self) -> dict[str, Any]:
        figures = {"outcome": self.outcome, "value": self.value, "interval": self.interval}
        return {"requirement": str(self.requirement), **figures, "reason": str(self)}


@dataclass(frozen=True)
class Verdict:
    findings: Sequence[Finding] = ()
    blind_spots: Sequence[str] = ()
    """Of fairness, when nothing was required."""

    @property
    def outcome(self) -> Outcome | None:
        """That of the worst finding. Without a requirement nothing passes or fails."""
        otherwise: Outcome | None = "unknown" if self.blind_spots else None
        return worst(finding.outcome for finding in self.findings) or otherwise

    @property
    def passed(self) -> bool:
        return not self.unmet

    @property
    def unmet(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome != "pass"]

    @property
    def reason(self) -> str:
        decisive = [f"{finding}." for finding in self.findings if finding.outcome == self.outcome]
        return " ".join(decisive or self.blind_spots) or "Nothing was required."

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        return {"verdict": self.outcome, "reason": self.reason, "requirements": findings}


def worst(outcomes: Iterable[Outcome | None]) -> Outcome | None:
    return max(filter(None, outcomes), key=OUTCOMES.index, default=None)


def judge(requirements: Sequence[Constraint], evidence: Evidence, confidence: float | None = None) -> Verdict:
    """With `confidence`, a requirement must hold throughout the interval of that level, and not only as measured."""
    if not requirements:
        return Verdict(blind_spots=evidence.blind_spots())
    verdict = Verdict([_find(requirement, evidence, confidence) for requirement in requirements])
    by_group = [each for each in requirements if evidence.rests_on_groups(each.score) and each.score != "dto"]
    if len(evidence.columns) < 2 or not by_group:
        return verdict
    alone = covering({repr(column): judge(by_group, evidence.alone(column), confidence) for column in evidence.columns})
    return Verdict([*verdict.findings, *alone.findings])


def covering(parts: Mapping[str, Verdict]) -> Verdict:
    """One verdict with the findings of all `parts`, each under its name."""
    findings = [
        replace(finding, where=f" for {name}{finding.where.replace(' for ', ' and ', 1)}")
        for name, part in parts.items()
        for finding in part.findings
    ]
    return Verdict(findings, placed({name: part.blind_spots for name, part in parts.items()}))


def placed(texts: Mapping[str, Sequence[str]]) -> list[str]:
    """What holds for every part is said once, and the rest with its part's name."""
    common = [text for text in next(iter(texts.values())) if all(text in others for others in texts.values())]
    return common + [f"For {name}: {text}" for name, own in texts.items() for text in own if text not in common]


def about(count: float) -> int:
    """Rounded up to two significant digits."""
    unit = 10 ** max(0, len(str(math.ceil(count))) - 2)
    return math.ceil(count / unit) * unit


def _find(requirement: Constraint, evidence: Evidence, confidence: float | None) -> Finding:
    score, value = requirement.score, evidence.scores.get(requirement.score)

    def finding(outcome: Outcome, reason: str, interval: Interval | None = None) -> Finding:
        return Finding(requirement=requirement, outcome=outcome, value=value, interval=interval, reason=reason)

    holds, level = requirement.allows(value), confidence or (0.95 if evidence.needs_interval(score) else None)
    if value is None:
        return finding("unknown", " ".join(["the score is undefined.", *evidence.blind_spots(score)[:1]]).rstrip("."))
    measured = f"the score is {value:.2f}"
    # DTO is relative to the other configurations, so it has no true value to be sure of.
    at_face_value = level is None or score == "dto"
    if at_face_value and not holds:
        return finding("fail", measured)
    blind_spots = evidence.blind_spots(score)
    harmless = evidence.harmless_cells(requirement) if blind_spots and at_face_value else []
    if blind_spots := [spot for spot in blind_spots if spot not in harmless]:
        return finding("unknown", f"{measured}, but it shows too little. {' '.join(blind_spots[:3])}".rstrip("."))
    for doubt in evidence.doubts(score) if holds else ():
        if not requirement.allows(doubt.value):
            return finding("unknown", f"{measured}, but it leaves rows out. {doubt.reason}")
    if level is None or at_face_value:
        return finding("pass", measured)
    found = evidence.estimate(score)
    low, high = interval = found.interval(level)
    if low is None or high is None or found.corrected is None:
        return finding("unknown", f"{measured}, but it has no interval")
    measured += f", with a {100 * level:g}% interval of {low:.1f} to {high:.1f}"
    if not (requirement.allows(low) or requirement.allows(high)):
        return finding("fail", measured, interval)
    if holds and requirement.allows(low) and requirement.allows(high):
        return finding("pass", measured, interval)
    # An interval narrows with the root of the rows. Very near the bound, no number of them is enough.
    margin = max(abs(found.corrected - requirement.bound), 0.1 * (high - low))
    reach = found.corrected - low if requirement.bound <= found.corrected else high - found.corrected
    needed = evidence.more_evidence(max(1.2, (reach / max(margin, 1e-9)) ** 2), score)
    return finding("unknown", f"{measured}. Settling that would take {needed}", interval)
