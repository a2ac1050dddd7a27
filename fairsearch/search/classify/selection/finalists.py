"""Which configurations are examined closely, and which keep their weights."""

from collections.abc import Mapping

from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import Origin, origin_of, parts_of
from fairsearch.search.classify.records import HELD_OUT, FinalistAssessment
from fairsearch.search.classify.selection.judging import evidence_of
from fairsearch.search.records import Params
from fairsearch.storage import fingerprint

KEPT_LEADERS = 20


def finalists(results: ClassifyResults) -> list[ClassifyConfiguration]:
    """The leaders, the best for each value of `select.by`, and the baseline."""
    chosen = results.ranked()[: max(1, results.header.settings.select.finalists)]
    for key in results.compared_settings:
        chosen += [entry for entry in results.best_by(key) if entry.trainings]
    if results.baseline:
        chosen.append(results.baseline)
    return list({entry.id: entry for entry in chosen}.values())


def assessment_key(results: ClassifyResults) -> str:
    """An assessment holds only while the finalists, their order and seeds, the utopia point and the labels do."""
    labels = [results.header.facts.labels.fingerprint] if results.header.facts.labels else []
    return fingerprint([[(entry.id, entry.seeds) for entry in finalists(results)], results.utopia, *labels])


def with_estimates(results: ClassifyResults, entry: ClassifyConfiguration) -> FinalistAssessment:
    """The entry's assessment, with what follows from its counts."""
    assert entry.assessment is not None
    evidence = {split: evidence_of(results, entry, split) for split in HELD_OUT}
    fairness = {split: each.estimate("fairness") for split, each in evidence.items()}
    intervals = {
        split: {"performance": each.estimate("performance").interval(), "fairness": fairness[split].interval()}
        | ({"consistency": each.estimate("consistency").interval()} if results.rule.swapped else {})
        for split, each in evidence.items()
    }
    return entry.assessment.model_copy(
        update={
            "intervals": intervals,
            "fairness_corrected": {split: each.corrected for split, each in fairness.items()},
            "fairness_at_best": {split: each.at_best for split, each in fairness.items()},
        }
    )


def worth_keeping(results: ClassifyResults, configurations: Mapping[str, Params]) -> set[str]:
    """The front, the leaders, those that may yet become either, and whatever the later stages made or used."""
    hopeful = [entry for entry in results.configurations if entry.status == "stopped" and not results.finished]
    front = [entry for entry in results.configurations if entry.pareto]
    frozen = [entry for entry in results.ranked() if entry.origin == Origin.FROZEN][:KEPT_LEADERS]
    # Also those of a stage that has been switched off, which come back with it.
    later = {id: params for id, params in configurations.items() if origin_of(params) != Origin.FROZEN}
    parts = {part for params in later.values() for part in parts_of(params)}
    return parts | later.keys() | {entry.id for entry in (*frozen, *finalists(results), *front, *hopeful)}
