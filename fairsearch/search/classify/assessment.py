"""How sure the result is: intervals, leakage and the noise floor, for the finalists."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fairsearch.cluster.jobs import Pool, Shared, Worker, run_all
from fairsearch.metrics.correction import Guessed, correct
from fairsearch.metrics.counts import number
from fairsearch.metrics.dto import dto
from fairsearch.metrics.intervals import bootstrap, chance_gaps, difference, interval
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
from fairsearch.search.classify.selection.harms import Named, Served, served, worse_served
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
    """Nothing in it grows with the rows."""

    resampled: dict[str, np.ndarray]
    """By held-out split, the `bootstrap`."""
    corrections: dict[str, list]
    leakage: list[float | None]
    retrained: bool
    served: Served
    chance: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Examine:
    """Everything about a finalist that needs its predictions, which stay on the worker."""

    problem: Shared[Problem]
    seeds: list[Stored]
    samples: Shared[Mapping[str, Guessed]]
    named: Named
    is_compared: bool
    """It is the leader or the reference."""
    is_reference: bool

    def __call__(self, worker: Worker) -> Examined:
        data, retrained = place(self.problem, worker), any(stored.lost for stored in self.seeds)
        rows, measures = data.problem.rows, data.problem.measures
        by_seed = [
            [measures.target.decide(outputs[split]) for split in HELD_OUT]
            for outputs in (stored.outputs(self.problem, worker) for stored in self.seeds)
        ]
        predictions = dict(zip(HELD_OUT, map(np.stack, zip(*by_seed, strict=True)), strict=True))
        return Examined(
            resampled={
                split: bootstrap(rows[split], predictions[split], measures, _RESAMPLES)
                for split in (HELD_OUT if self.is_compared else ["validation"])
            },
            corrections={
                split: [correct(sample, seed).tolist() for seed in predictions[split]]
                for split, sample in self.samples.get().items()
                if sample.rows.membership.labelled.any()
            },
            leakage=[_leakage(each, data) for each in self.seeds],
            retrained=retrained,
            served=served(rows, predictions, self.named) if self.is_compared else {},
            chance=chance_gaps(rows["validation"], predictions["validation"], measures) if self.is_reference else None,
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
    entries, guessed = finalists(results), pool.share(samples)
    leader, reference, target = entries[0], results.baseline or entries[0], list(results.utopia.values())
    jobs = [
        Examine(
            problem=shared[encoder_of(entry.params)],
            seeds=[Stored.read(results.folder, results.params, entry.id, each.seed) for each in entry.trainings],
            samples=guessed,
            named=named,
            is_compared=entry.id in (leader.id, reference.id),
            is_reference=entry.id == reference.id,
        )
        for entry in entries
    ]
    examined: dict[str, Examined] = {}
    progress(LABEL, 0, len(jobs))
    for index, found in run_all(pool, jobs):
        examined[entries[index].id] = found
        progress(LABEL, len(examined), len(jobs))

    def distances(entry: ClassifyConfiguration) -> np.ndarray:
        return np.hypot(dto(examined[entry.id].resampled["validation"], target), flips_of(entry.validation))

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
            corrections=found.corrections,
        )
        described[entry.id] = with_estimates(results, entry)

    def gain(split: str) -> dict[str, Interval]:
        paired = np.stack([examined[entry.id].resampled[split] for entry in (leader, reference)])
        own, plain = (evidence_of(results, entry, split).estimate("fairness") for entry in (leader, reference))
        # The rows say nothing of how two models' corrections go together.
        together = np.empty((2, 0)) if samples else paired[..., 1]
        return {"performance": interval(np.subtract(*paired[..., 0])), "fairness": difference(own, plain, together)}

    chance, tested = examined[reference.id].chance, next(iter(shared.values())).get().splits["test"].groups
    assert chance is not None
    overall = SearchAssessment(
        noise_floor=NoiseFloor(mean=number(chance.mean()), high=number(np.percentile(chance, 95))),
        leakage_majority=majority_rate(tested) if (tested >= 0).any() else None,
        best_minus_baseline={split: gain(split) for split in HELD_OUT} if results.baseline else None,
        worse_served=worse_served(examined[leader.id].served, examined[reference.id].served, results.header.facts),
    )
    return AssessmentNote(key=assessment_key(results), configurations=described, search=overall)
