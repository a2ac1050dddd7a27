"""From rows to an audit: of each model, of their differences, and of each slice of the rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from fairsearch.errors import counted, listed
from fairsearch.metrics.auc import Area, auc
from fairsearch.metrics.audit import Audit, Difference, Ranking
from fairsearch.metrics.constraint import Constraint
from fairsearch.metrics.correction import Guessed, correct
from fairsearch.metrics.counts import PREDICTED, UNKNOWN, UNWEIGHTED, count_shares, number, plane
from fairsearch.metrics.estimates import Estimate
from fairsearch.metrics.guessed import GuessedEvidence
from fairsearch.metrics.intervals import bootstrap, chance_gaps, difference
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rates import true_positive_rates
from fairsearch.metrics.sample import Sample
from fairsearch.metrics.truth import Truth
from fairsearch.metrics.verdict import Evidence, Verdict, judge

_ROLES = ("performance", "fairness")
# Resampling is linear in the rows, and with very many of them fewer resamples say enough.
_RESAMPLED_ROWS = 100_000_000
_LONGEST_QUOTE = 30


class _SliceEvidence(Evidence):
    """A slice may have a single class, in which giving that class to everyone looks fair."""

    def blind_spots(self, score: str = "fairness") -> list[str]:
        present = np.flatnonzero(plane(self.counts[0], UNWEIGHTED).sum(0))
        if len(present) == 1 and self.rests_on_groups(score):
            part = self.measures.target.part
            return [f"Every row has the {part} {self.names.classes[present[0]]!r}. It takes rows of another."]
        return super().blind_spots(score)


@dataclass(frozen=True, kw_only=True)
class Auditor:
    measures: Measures
    requirements: Sequence[Constraint] = ()
    confidence: float | None = None

    def audit(self, sample: Sample) -> Audit:
        measured = {name: self._measure(sample, name) for name in sample.predictions}
        models = {name: audit for name, (audit, _) in measured.items()}
        first = next(iter(models.values()))
        if len(models) == 1:
            return first
        estimates = {name: found for name, (_, found) in measured.items()}
        whole = _covering(first, {repr(name): each for name, each in models.items()})
        return replace(whole, models=models, differences=list(self._differences(sample, estimates)))

    def audit_by(self, sample: Sample, column: str, slices: Mapping[str, np.ndarray]) -> Audit:
        """`slices` has the rows of each value of `column`."""
        pooled, by = self.audit(sample), {value: self.audit(sample.take(rows)) for value, rows in slices.items()}
        parts = {"all rows": pooled} | {f"{column} {value!r}": each for value, each in by.items()}
        return replace(_covering(pooled, parts), by_column=column, by=by)

    def _measure(self, sample: Sample, name: str) -> tuple[Audit, dict[str, Estimate]]:
        measures, predictions = self.measures, sample.predictions[name]
        evidence = self._evidence(sample, predictions)
        counts = evidence.counts[0]
        estimates, ranking = {role: evidence.estimate(role) for role in _ROLES}, None
        scores = measures.scores(counts) | {"fairness_corrected": estimates["fairness"].corrected}
        if name in sample.scores:
            estimates["auc"] = _auc(sample, name)
            scores["auc"], ranking = estimates["auc"].measured, self._ranking(sample, name, estimates["auc"])
        verdict = judge(self.requirements, replace(evidence, scores=scores, given=estimates), self.confidence)
        shuffles = max(40, _resamples(sample) // 5)
        gaps = chance_gaps(
            sample.labels, predictions[None], sample.likeliest, measures=measures, shuffles=shuffles, **sample.layout
        )
        # Whatever was required, a fairness that shows too little must not stand without its reason.
        said = " ".join([*(f"{finding}." for finding in verdict.findings), *verdict.blind_spots])
        unsaid = [spot for spot in evidence.blind_spots() if spot not in said]
        audit = Audit(
            name=name,
            counts=counts,
            classes=sample.names.classes,
            groups=sample.names.groups,
            measures=measures,
            confidence=self.confidence,
            intervals={score: found.interval() for score, found in estimates.items()},
            fairness_corrected=estimates["fairness"].corrected,
            fairness_at_best=estimates["fairness"].at_best,
            noise_floor=number(np.percentile(gaps, 95)),
            ranking=ranking,
            labelled=evidence.labelled if isinstance(evidence, GuessedEvidence) else None,
            verdict=verdict,
            unmet=[finding.brief for finding in verdict.unmet],
            warnings=unsaid,
        )
        return replace(audit, warnings=[*unsaid, *_cautions(audit)]), estimates

    def _evidence(self, sample: Sample, predictions: np.ndarray) -> Evidence:
        common: dict[str, Any] = {"scores": {}, "measures": self.measures, "names": sample.names}
        if sample.guessed is None:
            truth = Truth(labels=sample.labels, groups=sample.groups, target=self.measures.target, **sample.layout)
            return _SliceEvidence(counts=truth.count(predictions)[None], **common)
        n_classes, labelled = len(sample.names.classes), int((sample.groups != UNKNOWN).sum())
        rows = Guessed.at_random(sample.labels, sample.guessed, sample.groups)
        return GuessedEvidence(
            counts=count_shares(sample.labels, predictions, sample.shares, n_classes=n_classes)[None],
            labelled=labelled,
            corrected=correct(rows, predictions, n_classes) if labelled else None,
            **common,
        )

    def _ranking(self, sample: Sample, name: str, overall: Estimate) -> Ranking:
        scores, groups = sample.scores[name], range(len(sample.names.groups))
        return Ranking(
            positive=sample.names.classes[scores.positive],
            threshold=scores.threshold,
            auc=overall.measured,
            by_group=[_auc(sample.take(sample.likeliest == g), name, self.measures.min_cell).measured for g in groups],
        )

    def _differences(self, sample: Sample, estimates: Mapping[str, Mapping[str, Estimate]]) -> Iterator[Difference]:
        options = {"measures": self.measures, "resamples": _resamples(sample), **sample.layout}
        paired: dict[str, dict[str, np.ndarray]] = {}
        for name, predictions in sample.predictions.items():
            resampled = bootstrap(sample.labels, predictions[None], sample.likeliest, **options)
            paired[name] = dict(zip(_ROLES, resampled.T, strict=True))
            if isinstance(area := estimates[name].get("auc"), Area):
                paired[name]["auc"] = np.add(area.influence, area.measured or 0)
        for earlier, later in combinations(paired, 2):
            scores, intervals = {}, {}
            for score in [score for score in paired[later] if score in paired[earlier]]:
                one, other = estimates[later][score], estimates[earlier][score]
                scores[score] = _minus(one.measured, other.measured)
                together = np.stack([paired[later][score], paired[earlier][score]])
                # The rows say nothing of how two models' corrections go together.
                is_guessed = sample.guessed is not None and score == "fairness"
                intervals[score] = difference(one, other, together[:, :0] if is_guessed else together)
            scores["fairness_corrected"] = _minus(*(estimates[each]["fairness"].corrected for each in (later, earlier)))
            yield Difference(model=later, minus=earlier, scores=scores, intervals=intervals)


def _minus(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else one - other


def _resamples(sample: Sample) -> int:
    return max(100, min(1000, _RESAMPLED_ROWS // len(sample.labels)))


def _auc(sample: Sample, name: str, min_cell: int = 1) -> Estimate:
    scores = sample.scores[name]
    return auc(sample.labels == scores.positive, scores.values, sample.weights, min_cell)


def _covering(audit: Audit, parts: Mapping[str, Audit]) -> Audit:
    """With the findings and warnings of all `parts`, each under its name."""
    findings = [
        replace(finding, reason=f"for {name}, {finding.reason}")
        for name, part in parts.items()
        for finding in part.verdict.findings
    ]
    verdict = Verdict(findings, _placed({name: part.verdict.blind_spots for name, part in parts.items()}))
    warnings = _placed({name: part.warnings for name, part in parts.items()})
    return replace(audit, verdict=verdict, unmet=[finding.brief for finding in verdict.unmet], warnings=warnings)


def _placed(texts: Mapping[str, Sequence[str]]) -> list[str]:
    """What holds for every part is said once, and the rest with its part's name."""
    common = [text for text in next(iter(texts.values())) if all(text in others for others in texts.values())]
    return common + [f"For {name}: {text}" for name, own in texts.items() for text in own if text not in common]


def _cautions(audit: Audit) -> Iterator[str]:
    classes, groups, min_cell, sizes = audit.classes, audit.groups, audit.measures.min_cell, audit.sizes[:-1]
    if audit.labelled is not None:
        yield (
            f"Only {audit.labelled:,} rows have a sensitive label and the others' groups are guessed, so every "
            "figure by group is an estimate. Only the interval and fairness_corrected are corrected for that."
        )
    target, part = audit.measures.target, audit.measures.target.part
    present, predicted = audit.sizes.sum(0) > 0, audit.counts[PREDICTED].sum(0) > 0
    if small := [f"{classes[c]} / {groups[g]} ({sizes[g, c]})" for g, c in np.argwhere((sizes < min_cell) & present)]:
        gaps = "True-positive gaps" if true_positive_rates in target.rates else "Gaps"
        yield f"{gaps} leave out {counted(len(small), 'cell')} of under {min_cell} rows: {listed(small)}."
    if "lowest_recall" not in target.guards:
        return
    if never := [repr(classes[label]) for label in np.flatnonzero(present & ~predicted)]:
        yield f"No row is given the {part} {listed(never)}. Giving up on one looks fair; require lowest_recall too."
    # A language model's long answer may repeat the user's text, which no warning quotes.
    foreign = [classes[label] for label in np.flatnonzero(predicted & ~present)]
    if quoted := dict.fromkeys(repr(name) if len(name) <= _LONGEST_QUOTE else "a long text" for name in foreign):
        yield f"Some rows are given {listed(quoted)}, which is no row's label. They count as wrong."
