"""A search's rule, and the verdicts on its configurations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.search import ClassifySettings
from fairsearch.config.selection import CONSTRAINABLE
from fairsearch.errors import FairsearchError
from fairsearch.metrics.attributes import attribute_of
from fairsearch.metrics.blind_spots import Names, classes_not_compared
from fairsearch.metrics.counts import stacked
from fairsearch.metrics.guessed import GuessedEvidence
from fairsearch.metrics.measures import favoured_class
from fairsearch.metrics.targets import target_of
from fairsearch.metrics.verdict import Evidence, Verdict
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import is_shifted
from fairsearch.search.classify.records import HELD_OUT, ClassifyFacts
from fairsearch.search.classify.selection.verdicts import Verdicts
from fairsearch.search.results import none_meets
from fairsearch.search.rule import Rule, flips_of

_EXPECTED_CELLS = 5
"""A group must be compared if its training rows would fill this many of the smallest cells."""
_CLEARLY_BETTER = 1.0
"""In points of performance, or of consistency."""


def rule_of(settings: ClassifySettings, facts: ClassifyFacts) -> Rule:
    select, trained = settings.select, np.sum(facts.cells["train"], axis=1)[:-1]
    expected = np.flatnonzero(trained >= _EXPECTED_CELLS * select.min_cell).tolist()
    return Rule(
        constant=facts.constant,
        min_gain=select.min_gain,
        fixed_utopia=None if select.utopia == "trials" else select.utopia,
        requirements=parse_constraints(select.where, CONSTRAINABLE),
        confidence=select.confidence,
        measures=replace(
            select.measures,
            positive=facts.positive,
            favoured=favoured_class(facts.classes),
            target=target_of(facts.target),
            attribute=attribute_of(facts.attribute),
        ),
        names=Names(classes=facts.classes, groups=facts.groups, expected=expected),
        estimated=select.groups == "estimated",
        margin=facts.margin,
        swapped=facts.swaps.evidence if facts.swaps else {},
        excludes=any(each.groups or each.missing for each in settings.data.sensitive),
        each=[attribute.column for attribute in settings.data.sensitive] if select.each else [],
    )


def unmeasurable(rule: Rule, facts: ClassifyFacts) -> list[str]:
    """Why the validation rows cannot measure any model's fairness, if they cannot."""
    if rule.estimated:
        return []
    return classes_not_compared(rule.measures.gap, facts.sizes("validation")[None], rule.measures.min_cell, rule.names)


def counts_of(entry: ClassifyConfiguration, split: str) -> np.ndarray:
    """[seeds, planes, groups + 1, classes]"""
    return stacked([training.measured.counts[split] for training in entry.trainings])


def evidence_of(results: ClassifyResults, entry: ClassifyConfiguration, split: str = "validation") -> Evidence:
    fitted = split == "validation" and is_shifted(entry.params)
    plain = results.rule.evidence(getattr(entry, split), counts_of(entry, split), fitted=fitted, split=split)
    if entry.trainings and all(f"{split} apart" in each.measured.counts for each in entry.trainings):
        plain = replace(plain, apart=counts_of(entry, f"{split} apart").mean(0))
    if (labels := results.header.facts.labels) is None:
        return plain
    by_seed = entry.assessment.corrections.get(split) if entry.assessment else None
    corrected = np.mean(by_seed, 0) if by_seed else None
    return GuessedEvidence(**vars(plain), labelled=labels.rows[split], corrected=corrected, is_test=split == "test")


def verdicts_of(results: ClassifyResults, entry: ClassifyConfiguration, rule: Rule) -> Verdicts:
    return Verdicts.of(rule, {split: evidence_of(results, entry, split) for split in HELD_OUT})


def is_fair_already(results: ClassifyResults) -> bool:
    """Whether the plain model is as fair as can be measured, and nothing performs clearly better.

    Any other winner would then have been chosen by noise. One validation split shows too little to say so.
    """
    plain = results.baseline
    if not (results.header.settings.search.folds and plain and plain.eligible) or results.rule.estimated:
        return False
    best = max(entry.validation["performance"] or 0 for entry in results.configurations if entry.eligible)
    if best > (plain.validation["performance"] or 0) + _CLEARLY_BETTER:
        return False
    if (
        flips_of(plain.validation)
        > min(flips_of(each.validation) for each in results.configurations if each.eligible) + _CLEARLY_BETTER
    ):
        return False
    evidence = evidence_of(results, plain)
    return evidence.estimate("fairness").interval(0.8)[1] == 100 and not evidence.blind_spots()


def first_to_pass(
    results: ClassifyResults, candidates: Sequence[ClassifyConfiguration], rule: Rule
) -> tuple[ClassifyConfiguration, Verdict]:
    """The first whose verdict is a pass, or else the one that comes closest."""
    judged: list[tuple[float, int, ClassifyConfiguration]] = []
    for entry in candidates:
        shortfall = sum(each.shortfall(entry.validation) for each in rule.requirements)
        if not shortfall and (verdict := rule.verdict(evidence_of(results, entry))).passed:
            return entry, verdict
        judged.append((shortfall, len(judged), entry))
    closest = min(judged)[2]
    return closest, rule.verdict(evidence_of(results, closest))


def refusal(entry: ClassifyConfiguration, verdict: Verdict) -> FairsearchError:
    """Why `entry`, which came closest, does not pass."""
    requirements = [finding.requirement for finding in verdict.findings]
    if verdict.outcome == "fail" and not all(each.holds(entry.validation) for each in requirements):
        return none_meets([entry], requirements)
    wanted = " and ".join(map(str, requirements))
    return FairsearchError(
        f"No configuration is shown to meet {wanted} on validation. For the closest, {entry.id}, the verdict is "
        f"{verdict.outcome}. {verdict.reason} To take it all the same, export it with --id and no --where."
    )
