"""How sure the result is: intervals, leakage and the noise floor, for the finalists."""

from typing import Any

import numpy as np

from fairsearch.cluster.jobs import Pool, Shared, run_all
from fairsearch.metrics.counts import UNKNOWN, number
from fairsearch.metrics.dto import dto
from fairsearch.metrics.intervals import bootstrap, chance_gaps, interval
from fairsearch.progress import Progress
from fairsearch.search.arrays import weights_of
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.finalists import assessment_key, finalists
from fairsearch.search.classify.jobs import Examine, Examined
from fairsearch.search.classify.records import (
    HELD_OUT,
    AssessmentNote,
    FinalistAssessment,
    NoiseFloor,
    SearchAssessment,
)
from fairsearch.search.records import Interval
from fairsearch.training.demonic import majority_rate
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Problem

LABEL = "Examining the finalists"


def assess(
    results: ClassifyResults, problem: Problem, shared: Shared[Problem], pool: Pool, progress: Progress
) -> AssessmentNote:
    """The search must have a winner."""
    assert results.best is not None and results.utopia is not None  # noqa: PT018
    store, entries = weights_of(results.folder), finalists(results)
    jobs = [
        Examine(
            problem=shared,
            id=entry.id,
            params=entry.params,
            reference=METHODS.reference(entry.params["method"]),
            weights={training.seed: store.get(entry.id, training.seed) for training in entry.trainings},
        )
        for entry in entries
    ]
    examined: dict[str, Examined] = {}
    samples: dict[str, dict[str, np.ndarray]] = {}
    progress(LABEL, 0, len(jobs))
    for index, found in run_all(pool, jobs):
        examined[entries[index].id] = found
        samples[entries[index].id] = {split: _on(bootstrap, problem, split, found) for split in HELD_OUT}
        progress(LABEL, len(examined), len(jobs))
    target, winner = list(results.utopia.values()), samples[results.best.id]
    described = {}
    for entry in entries:
        own, found = samples[entry.id], examined[entry.id]
        behind = interval(dto(own["validation"], target) - dto(winner["validation"], target))
        leaks = np.array(found.leakage, float)
        described[entry.id] = FinalistAssessment(
            intervals={split: _intervals(own[split]) for split in HELD_OUT},
            leakage=number(leaks.mean()),
            leakage_std=number(leaks.std(ddof=1)) if len(leaks) > 1 else None,
            tied_with_best=behind[0] is not None and behind[0] <= 0,
            retrained=found.retrained,
        )
    reference = results.baseline or results.best
    chance = _on(chance_gaps, problem, "validation", examined[reference.id])
    test_groups = problem.splits["test"].groups
    gains = {split: _intervals(winner[split] - samples[reference.id][split]) for split in HELD_OUT}
    overall = SearchAssessment(
        noise_floor=NoiseFloor(mean=number(chance.mean()), high=number(np.percentile(chance, 95))),
        leakage_majority=majority_rate(test_groups) if (test_groups != UNKNOWN).any() else None,
        best_minus_baseline=gains if results.baseline else None,
    )
    return AssessmentNote(key=assessment_key(results), configurations=described, search=overall)


def _on(resample: Any, problem: Problem, split: str, found: Examined) -> np.ndarray:
    rows = problem.splits[split]
    sizes = {"n_classes": problem.n_classes, "n_groups": problem.n_groups}
    return resample(rows.labels, found.predictions[split], rows.groups, measures=problem.measures, **sizes)


def _intervals(samples: np.ndarray) -> dict[str, Interval]:
    return {"performance": interval(samples[:, 0]), "fairness": interval(samples[:, 1])}
