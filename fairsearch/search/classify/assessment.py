"""How sure the result is: intervals, leakage and the noise floor, for the finalists."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fairsearch.cluster.jobs import Pool, Shared, Worker, run_all
from fairsearch.metrics.correction import Guessed, correct
from fairsearch.metrics.counts import number
from fairsearch.metrics.dto import dto
from fairsearch.metrics.intervals import bootstrap, chance_gaps, difference, interval
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.predictors import Network
from fairsearch.progress import Progress
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.jobs import place
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.records import (
    HELD_OUT,
    AssessmentNote,
    FinalistAssessment,
    NoiseFloor,
    SearchAssessment,
)
from fairsearch.search.classify.selection.finalists import assessment_key, finalists, with_estimates
from fairsearch.search.classify.selection.harms import Named, worse_served
from fairsearch.search.classify.selection.judging import evidence_of
from fairsearch.search.classify.stored import Stored
from fairsearch.search.records import Interval
from fairsearch.search.rule import flips_of
from fairsearch.training.demonic import majority_rate
from fairsearch.training.leakage import leakage
from fairsearch.training.problem import Placed, Problem

LABEL = "Examining the finalists"
_RESAMPLES = 400

Problems = Mapping[str, Shared[Problem]]
"""By encoder. They differ only in their vectors."""


@dataclass(frozen=True, kw_only=True)
class Examined:
    predictions: dict[str, np.ndarray]
    """Per held-out split, [seeds, rows]."""
    leakage: list[float | None]
    retrained: bool


@dataclass(frozen=True, kw_only=True)
class Examine:
    """A finalist's predictions and leakage for each seed."""

    problem: Shared[Problem]
    seeds: list[Stored]

    def __call__(self, worker: Worker) -> Examined:
        data, retrained = place(self.problem, worker), any(stored.lost for stored in self.seeds)
        outputs = [stored.outputs(self.problem, worker) for stored in self.seeds]
        decide = data.problem.measures.target.decide
        predictions = {split: np.stack([decide(each[split]) for each in outputs]) for split in HELD_OUT}
        return Examined(
            predictions=predictions, leakage=[_leakage(each, data) for each in self.seeds], retrained=retrained
        )


def _leakage(stored: Stored, data: Placed) -> float | None:
    """Of the first fold's network. What a later stage has made has no one hidden layer."""
    if not isinstance(network := stored.predictor(), Network):
        return None
    kind = stored.kinds[stored.id]
    method = kind([kind.settings_class.pick(stored.params[stored.id])], data.folds[0], stored.seed)
    return leakage(method, network.classifier(0, data.device))


def assess(
    results: ClassifyResults,
    shared: Problems,
    samples: Mapping[str, Guessed],
    named: Named,
    pool: Pool,
    progress: Progress,
) -> AssessmentNote:
    """Some configuration must be complete. `samples` are by held-out split, and empty unless groups are guessed."""
    assert results.utopia is not None
    problem, entries = next(iter(shared.values())).get(), finalists(results)
    examined = _examine(results, shared, pool, progress)
    leader, reference, target = entries[0], results.baseline or entries[0], list(results.utopia.values())

    def resampled(entry: ClassifyConfiguration, split: str) -> np.ndarray:
        return bootstrap(problem.rows[split], examined[entry.id].predictions[split], problem.measures, _RESAMPLES)

    def distances(entry: ClassifyConfiguration) -> np.ndarray:
        return np.hypot(dto(resampled(entry, "validation"), target), flips_of(entry.validation))

    leaders_distance, described = distances(leader), {}
    for entry in entries:
        found, leaks = examined[entry.id], np.array(examined[entry.id].leakage, float)
        behind = interval(distances(entry) - leaders_distance)
        entry.assessment = FinalistAssessment(
            intervals={},
            leakage=number(leaks.mean()),
            leakage_std=number(leaks.std(ddof=1)) if len(leaks) > 1 else None,
            tied_with_best=behind[0] is not None and behind[0] <= 0,
            retrained=found.retrained,
            corrections={
                split: [correct(sample, seed).tolist() for seed in found.predictions[split]]
                for split, sample in samples.items()
                if sample.rows.membership.labelled.any()
            },
        )
        described[entry.id] = with_estimates(results, entry)

    def gain(split: str) -> dict[str, Interval]:
        paired = np.stack([resampled(entry, split) for entry in (leader, reference)])
        own, plain = (evidence_of(results, entry, split).estimate("fairness") for entry in (leader, reference))
        # The rows say nothing of how two models' corrections go together.
        together = np.empty((2, 0)) if samples else paired[..., 1]
        return {"performance": interval(np.subtract(*paired[..., 0])), "fairness": difference(own, plain, together)}

    chance = chance_gaps(problem.rows["validation"], examined[reference.id].predictions["validation"], problem.measures)
    test_groups = problem.splits["test"].groups
    overall = SearchAssessment(
        noise_floor=NoiseFloor(mean=number(chance.mean()), high=number(np.percentile(chance, 95))),
        leakage_majority=majority_rate(test_groups) if (test_groups != UNKNOWN).any() else None,
        best_minus_baseline={split: gain(split) for split in HELD_OUT} if results.baseline else None,
        worse_served=worse_served(
            problem.rows,
            examined[leader.id].predictions,
            examined[reference.id].predictions,
            named,
            results.header.facts,
        ),
    )
    return AssessmentNote(key=assessment_key(results), configurations=described, search=overall)


def _examine(results: ClassifyResults, shared: Problems, pool: Pool, progress: Progress) -> dict[str, Examined]:
    entries, examined = finalists(results), {}
    jobs = [
        Examine(
            problem=shared[encoder_of(entry.params)],
            seeds=[Stored.read(results.folder, results.params, entry.id, each.seed) for each in entry.trainings],
        )
        for entry in entries
    ]
    progress(LABEL, 0, len(jobs))
    for index, found in run_all(pool, jobs):
        examined[entries[index].id] = found
        progress(LABEL, len(examined), len(jobs))
    return examined
