"""Which one training of a configuration ships, with its weights."""

import logging
from dataclasses import dataclass, replace
from functools import cache

from fairsearch.cluster.jobs import InProcess, Local
from fairsearch.errors import FairsearchError, InputError, listed
from fairsearch.metrics.verdict import Evidence
from fairsearch.progress import Progress
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.preparation import prepare_again
from fairsearch.search.classify.records import HELD_OUT, ClassifyTraining
from fairsearch.search.classify.selection.judging import evidence_of
from fairsearch.search.classify.selection.ranking import distance
from fairsearch.search.classify.selection.verdicts import Verdicts, check_on_test
from fairsearch.search.classify.stored import Stored
from fairsearch.search.rule import Rule
from fairsearch.training.kernels import one_thread

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shipped:
    training: ClassifyTraining
    stored: Stored
    evidence: dict[str, Evidence]
    """By held-out split, of this training alone."""
    retrained: bool


def choose_training(
    results: ClassifyResults, entry: ClassifyConfiguration, rule: Rule, seed: int | None, progress: Progress
) -> Shipped:
    """The median by validation DTO among the seeds that pass there; of two middle ones, the better."""
    trainings = [training for training in entry.trainings if seed in (None, training.seed)]
    if not entry.trainings:
        raise FairsearchError(f"{entry.id} has no trained model: {entry.error}")
    if not trainings:
        raise InputError(f"{entry.id} has no seed {seed}; it has {listed(each.seed for each in entry.trainings)}.")
    problem = cache(lambda: Local(prepare_again(results, progress, encoder_of(entry.params))[1]))

    def passes(training: ClassifyTraining) -> bool:
        return rule.verdict(_evidence(results, entry, training)["validation"]).passed

    def place(training: ClassifyTraining) -> tuple[float, int]:
        return _distance(results, training), training.seed

    candidates = sorted(filter(passes, trainings), key=place)
    while candidates:
        training = candidates.pop((len(candidates) - 1) // 2)
        stored = Stored.read(results.folder, results.params, entry.id, training.seed)
        if retrained := entry.id in stored.lost:
            log.warning(
                "The weights of %s were not kept, so seed %s is trained and measured again.", entry.id, stored.seed
            )
            with one_thread():
                training = stored.restore(problem(), InProcess().worker)[entry.id]
        if not retrained or passes(training):
            evidence = _evidence(results, entry, training)
            check_on_test(f"{entry.id} with seed {training.seed}", Verdicts.of(rule, evidence))
            return Shipped(training, stored, evidence, retrained)
    wanted = " and ".join(map(str, rule.requirements))
    raise FairsearchError(
        f"No single training of {entry.id} meets {wanted} on validation. Loosen it, or choose with --id."
    )


def _distance(results: ClassifyResults, training: ClassifyTraining) -> float:
    return distance(training.measured.validation, list((results.utopia or {}).values()) or [100, 100])


def _evidence(
    results: ClassifyResults, entry: ClassifyConfiguration, training: ClassifyTraining
) -> dict[str, Evidence]:
    assessment = None
    if entry.assessment and training in entry.trainings:  # Its corrections do not hold for one that was retrained.
        at = entry.trainings.index(training)
        own = {split: by_seed[at : at + 1] for split, by_seed in entry.assessment.corrections.items()}
        assessment = entry.assessment.model_copy(update={"corrections": own})
    validation = training.measured.validation | {"dto": _distance(results, training)}
    alone = replace(
        entry, trainings=[training], validation=validation, test=training.measured.test, assessment=assessment
    )
    return {split: evidence_of(results, alone, split) for split in HELD_OUT}
