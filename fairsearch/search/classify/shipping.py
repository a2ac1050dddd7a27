"""Which one training of a configuration ships, with its weights."""

import logging
from dataclasses import dataclass
from functools import cached_property

from fairsearch.cluster.jobs import InProcess, Local
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.constraints import Constraint
from fairsearch.errors import FairsearchError, InputError, listed
from fairsearch.metrics.dto import dto
from fairsearch.progress import Progress
from fairsearch.search.arrays import weights_of
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.export import search_file
from fairsearch.search.classify.jobs import retrain
from fairsearch.search.classify.preparation import Preparation
from fairsearch.search.classify.ranking import point
from fairsearch.search.classify.records import ClassifyTraining
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Scores
from fairsearch.training.kernels import one_thread
from fairsearch.training.problem import Problem

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shipped:
    training: ClassifyTraining
    weights: bytes
    retrained: bool


def choose_training(
    results: ClassifyResults,
    entry: ClassifyConfiguration,
    constraints: list[Constraint],
    seed: int | None,
    progress: Progress,
) -> Shipped:
    """The median by validation DTO among the seeds that meet the constraints; of two middle ones, the better."""
    trainings = [training for training in entry.trainings if seed in (None, training.seed)]
    if not entry.trainings:
        raise FairsearchError(f"{entry.id} has no trained model: {entry.error}")
    if not trainings:
        raise InputError(f"{entry.id} has no seed {seed}; it has {listed(each.seed for each in entry.trainings)}.")

    def scores(training: ClassifyTraining) -> Scores:
        own = training.measured.validation
        return own | {"dto": float(dto(point(own), list((results.utopia or {}).values()) or [100, 100]))}

    def meets(training: ClassifyTraining) -> bool:
        return all(constraint.holds(scores(training)) for constraint in constraints)

    candidates = sorted(filter(meets, trainings), key=lambda training: (scores(training)["dto"], training.seed))
    again = _Retrainer(results, entry, progress)
    while candidates:
        training = candidates.pop((len(candidates) - 1) // 2)
        if weights := weights_of(results.folder).get(entry.id, training.seed):
            return Shipped(training, weights, retrained=False)
        if meets((shipped := again(training.seed)).training):
            return shipped
    wanted = " and ".join(map(str, constraints))
    raise FairsearchError(
        f"No single training of {entry.id} meets {wanted} on validation. Loosen it, or choose with --id."
    )


@dataclass
class _Retrainer:
    results: ClassifyResults
    entry: ClassifyConfiguration
    progress: Progress

    def __call__(self, seed: int) -> Shipped:
        log.warning("The weights of %s were not kept, so seed %s is trained and measured again.", self.entry.id, seed)
        with one_thread():
            training, weights = retrain(Local(self.problem), self.entry.id, self.entry.params, seed, InProcess().worker)
        return Shipped(training, weights, retrained=True)

    @cached_property
    def problem(self) -> Problem:
        values = {key: value for key, value in search_file(self.results, self.entry).items() if value is not None}
        preparation = Preparation(ClassifyFile(name=self.results.name, **values))
        if preparation.facts.fingerprint != self.results.header.facts.fingerprint:
            raise InputError(
                f"The data has changed since the search, so {self.entry.id} cannot be trained again as it was."
            )
        return preparation.problem(Ledger.open(self.results.folder), InProcess(), self.progress)
