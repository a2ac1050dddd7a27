"""From rows to an audit: of each model, of their differences, of each slice, and of each attribute."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from fairsearch.metrics.audit import Audit, Difference, Ranking
from fairsearch.metrics.audit_cautions import cautions
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.correction import Guessed, correct
from fairsearch.metrics.counts import UNWEIGHTED, number, plane
from fairsearch.metrics.estimates import Estimate
from fairsearch.metrics.guessed import GuessedEvidence
from fairsearch.metrics.intervals import bootstrap, chance_gaps, difference
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rows import Rows
from fairsearch.metrics.sample import Sample, Scores
from fairsearch.metrics.scored import Area, auc, calibration
from fairsearch.metrics.targets import Decisions
from fairsearch.metrics.verdict import Evidence, covering, judge, placed

_ROLES = ("performance", "fairness")


class _AuditEvidence(Evidence):
    """A slice may have a single class, in which giving that class to everyone looks fair."""

    def blind_spots(self, score: str = "fairness") -> list[str]:
        present = np.flatnonzero(plane(self.counts[0], UNWEIGHTED).sum(0))
        if len(present) == 1 and self.rests_on_groups(score) and score not in self.others:
            part = self.measures.target.part
            return [f"Every row has the {part} {self.names.classes[present[0]]!r}. It takes rows of another."]
        return super().blind_spots(score)


@dataclass(frozen=True, kw_only=True)
class Auditor:
    measures: Measures
    """Their target and attribute are taken from each sample."""
    requirements: Sequence[Constraint] = ()
    confidence: float | None = None
    least_share: float | None = None
    """`min_cell` as a share of a sample's rows that have a group."""

    def audit(self, sample: Sample) -> Audit:
        measures = replace(self.measures, target=sample.rows.target, attribute=sample.rows.attribute)
        if self.least_share is not None:
            least = round(self.least_share * (sample.measured.membership.likeliest >= 0).sum(), 9)
            measures = replace(measures, min_cell=max(1, math.ceil(least)))
        measured = {name: self._measure(sample, name, measures) for name in sample.predictions}
        models = {name: audit for name, (audit, _) in measured.items()}
        first = next(iter(models.values()))
        if len(models) == 1:
            return first
        whole = _covering(first, {repr(name): each for name, each in models.items()})
        return replace(whole, models=models, differences=list(_differences(sample, measures, measured)))

    def audit_by(self, sample: Sample, column: str, slices: Iterable[tuple[str, Sample]]) -> Audit:
        """`slices` has each value of `column` with its rows."""
        by, pooled = {value: self.audit(each) for value, each in slices}, self.audit(sample)
        parts = {"all rows": pooled} | {f"{column} {value!r}": each for value, each in by.items()}
        return replace(_covering(pooled, parts), by_column=column, by=by)

    def _measure(self, sample: Sample, name: str, measures: Measures) -> tuple[Audit, dict[str, Estimate]]:
        predictions, ranking = sample.predictions[name], None
        if isinstance(measures.target, Decisions):
            sample = replace(sample, rows=replace(sample.rows, truth=predictions, strata=predictions))
        rows = sample.measured
        evidence = _evidence(sample, predictions, measures)
        counts, has_label = evidence.counts[0], bool(measures.target.performance)
        scores = measures.scores(counts)
        shown = ["performance"] * has_label + ["fairness"] + ["impact_ratio"] * (scores.get("impact_ratio") is not None)
        shown += [each for each in measures.target.harms if scores[each] is not None]
        shown += [each.score for each in self.requirements if each.score in measures.target.fairness]
        estimates = {score: evidence.estimate(score) for score in dict.fromkeys(shown)}
        if name in sample.scores:
            ranking = _ranking(sample, name, measures, has_label=has_label)
        if name in sample.scores and has_label:
            own = sample.scores[name]
            evidence = replace(
                evidence, others={"calibration_gap": (calibrated := _calibration(sample, own, measures))}
            )
            estimates["auc"] = auc(rows.strata == own.positive, own.values, rows.weight, units=rows.units)
            estimates["calibration_gap"] = calibrated.estimate("fairness")
            scores["auc"] = estimates["auc"].measured
            scores["calibration_gap"] = number(calibrated.measures.gap(calibrated.counts[0], measures.min_cell))
        corrected = estimates["fairness"].corrected
        evidence = replace(evidence, scores=scores | {"fairness_corrected": corrected}, given=estimates)
        verdict = judge(self.requirements, evidence, self.confidence)
        # Whatever was required, a fairness that shows too little must not stand without its reason.
        said = " ".join([*(f"{finding}." for finding in verdict.findings), *verdict.blind_spots])
        doubts = [f"{each.reason}." for each in evidence.doubts() if each.value < (scores["fairness"] or 0) - 1]
        audit = Audit(
            name=name,
            counts=counts,
            apart=rows.apart().tally(predictions) if evidence.apart is None else evidence.apart,
            scores=scores,
            classes=sample.names.classes,
            groups=sample.names.groups,
            measures=measures,
            confidence=self.confidence,
            intervals={score: found.interval() for score, found in estimates.items()},
            fairness_corrected=corrected,
            fairness_at_best=estimates["fairness"].at_best,
            noise_floor=None if scores["fairness"] is None else _noise_floor(rows, predictions, measures),
            ranking=ranking,
            labelled=evidence.labelled if isinstance(evidence, GuessedEvidence) else None,
            units=None if rows.are_independent else int(rows.units.max()) + 1,
            verdict=verdict,
            warnings=[spot for spot in [*evidence.blind_spots(), *doubts] if spot not in said],
        )
        return replace(audit, warnings=[*audit.warnings, *cautions(audit)]), estimates


def of_each(attributes: Mapping[str, Audit], together: Audit | None) -> Audit:
    """One verdict on several attributes. The figures are those of their intersection, or else of the least fair."""
    shown = together or min(attributes.values(), key=lambda each: each.scores["fairness"] or 0)
    parts = {repr(name): each for name, each in attributes.items()} | (
        {"the intersection": together} if together else {}
    )
    return replace(_covering(shown, parts), attributes=dict(attributes), is_intersection=together is not None)


def _evidence(sample: Sample, predictions: np.ndarray, measures: Measures) -> Evidence:
    common: dict[str, Any] = {"scores": {}, "measures": measures, "names": sample.names}
    common["counts"], blank = sample.measured.tally(predictions)[None], sample.unanswered
    if len(blank):
        common["unanswered"] = blank.target.unanswered(blank.tally(np.zeros_like(blank.truth)))
    if sample.guess is None:
        return _AuditEvidence(apart=sample.rows.apart().tally(predictions), **common)
    labelled = int(sample.rows.membership.labelled.sum())
    corrected = correct(Guessed.at_random(sample.rows, sample.guess), predictions) if labelled else None
    return GuessedEvidence(labelled=labelled, corrected=corrected, **common)


def _calibration(sample: Sample, scores: Scores, measures: Measures) -> Evidence:
    rows, outcomes, ranges = calibration(sample.rows, scores)
    own = replace(sample, rows=rows, names=replace(sample.names, classes=ranges), unanswered=rows[:0])
    return _evidence(own, outcomes, replace(measures, fairness="conditional_gap", positive=None, target=rows.target))


def _noise_floor(rows: Rows, predictions: np.ndarray, measures: Measures) -> float | None:
    return number(np.percentile(chance_gaps(rows, [predictions], measures), 95))


def _ranking(sample: Sample, name: str, measures: Measures, *, has_label: bool) -> Ranking:
    rows, scores = sample.measured, sample.scores[name]

    def area(at: np.ndarray) -> float | None:
        return auc(rows.strata[at] == scores.positive, scores.values[at], rows.weight[at], measures.min_cell).measured

    return Ranking(
        positive=sample.names.classes[scores.positive],
        threshold=scores.threshold,
        is_median=scores.is_median,
        by_group=[area(rows.membership.likeliest == group) for group in range(rows.n_groups)] if has_label else [],
    )


def _differences(
    sample: Sample, measures: Measures, models: Mapping[str, tuple[Audit, Mapping[str, Estimate]]]
) -> Iterator[Difference]:
    paired: dict[str, dict[str, np.ndarray]] = {}
    for name, (_, estimates) in models.items():
        resampled = bootstrap(sample.measured, [sample.predictions[name]], measures)
        paired[name] = {role: each for role, each in zip(_ROLES, resampled.T, strict=True) if role in estimates}
        if isinstance(area := estimates.get("auc"), Area):
            paired[name]["auc"] = np.add(area.influence, area.measured or 0)
    for earlier, later in combinations(paired, 2):
        (before, old), (after, new), scores, intervals = models[earlier], models[later], {}, {}
        for score in [score for score in paired[later] if score in paired[earlier]]:
            scores[score] = _minus(new[score].measured, old[score].measured)
            together = np.stack([paired[later][score], paired[earlier][score]])
            # The rows say nothing of how two models' corrections go together.
            is_guessed = sample.guess is not None and score == "fairness"
            intervals[score] = difference(new[score], old[score], together[:, :0] if is_guessed else together)
        scores["fairness_corrected"] = _minus(after.fairness_corrected, before.fairness_corrected)
        changes = {
            one["group"]: _minus(one[after.group_score], other[after.group_score])
            for one, other in zip(after.by_group(), before.by_group(), strict=True)
        }
        worse = {group: change for group, change in changes.items() if change and change <= -0.05}
        yield Difference(model=later, minus=earlier, scores=scores, intervals=intervals, worse=worse)


def _minus(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else one - other


def _covering(audit: Audit, parts: Mapping[str, Audit]) -> Audit:
    """With the findings and warnings of all `parts`, each under its name."""
    verdict = covering({name: part.verdict for name, part in parts.items()})
    return replace(audit, verdict=verdict, warnings=placed({name: part.warnings for name, part in parts.items()}))
