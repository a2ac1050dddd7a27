"""The strategy's rounds: networks on frozen vectors, trained in packs, with the baseline beside them."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from fairsearch.cluster.jobs import Job
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.space import Range, Subspace, configuration_id
from fairsearch.errors import InputError, counted
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.jobs import Train
from fairsearch.search.classify.lineage import UNMOVED, Origin, origin_of
from fairsearch.search.classify.planning.packing import Packer, cost_of
from fairsearch.search.classify.records import ClassifyTraining
from fairsearch.search.classify.selection.ranking import mean_scores, point
from fairsearch.search.classify.stages.stage import Context, Stage, Wanted
from fairsearch.search.records import Pack, Params
from fairsearch.search.rule import Point, Rule, flips_of
from fairsearch.search.strategies import STRATEGIES
from fairsearch.search.strategies.strategy import Observation, Request
from fairsearch.training.methods import METHODS

log = logging.getLogger(__name__)

_MOST_BASELINES = 36


class Rounds(Stage):
    def __init__(self, file: ClassifyFile, *, constant: float, rule: Rule | None = None) -> None:
        super().__init__(file)
        rule = replace(rule or Rule(constant=constant, min_gain=file.select.min_gain), constant=constant)
        self.rule = rule.without_dto
        try:
            kind = STRATEGIES[file.search.strategy]
        except InputError as error:
            raise InputError(f"search.strategy: {error}") from error
        self.strategy = kind(
            file.subspaces, file.search, constant=rule.constant, min_gain=rule.min_gain, rule=self.rule
        )

    @cached_property
    def baselines(self) -> dict[str, Params]:
        """Cross-entropy over the part of the space that it uses, so that the baseline is tuned too."""
        if not self.file.search.baseline:
            return {}
        spaces = (
            [Subspace(UNMOVED, {})] if self.file.is_repair else [each.as_baseline() for each in self.file.subspaces]
        )
        points = {configuration_id(params): params for space in spaces for params in islice(space.grid(), 5000)}
        # Ids are hashes, so the first few are a sample.
        return {id: points[id] for id in sorted(points)[:_MOST_BASELINES]}

    def propose(self, ledger: ClassifyLedger, *, out_of_time: bool) -> Wanted:
        requests = [Request(params) for params in self.baselines.values()]
        # What was trained to its end gets any seeds that were added, even if it has left the space.
        requests += [Request(each.params) for each in frozen_trainings(ledger) if each.until == each.params["epochs"]]
        requests += self.strategy.propose(self.observations(ledger), may_start=not out_of_time or not ledger.rounds)
        wanted: Wanted = {}
        for request in requests:
            id, until = configuration_id(request.params), request.until or request.params["epochs"]
            seeds = self.file.search.seeds if until == request.params["epochs"] else 1
            wanted |= {(id, seed, until): request.params for seed in range(seeds)}
        return wanted

    def packs(self, wanted: Wanted, packer: Packer) -> list[Pack]:
        return packer.pack(wanted, {key[0]: params for key, params in wanted.items()})

    def job(self, pack: Pack, states: Mapping[str, bytes], context: Context) -> Job:
        cluster = context.cluster
        return Train(
            **context.of_pack(pack),
            reference=METHODS.reference(context.ledger.configurations[pack.members[0]]["method"]),
            states=states,
            seconds=60 * cluster.checkpoint_minutes,
            tf32=cluster.precision == "tf32",
            cuda_graphs=cluster.cuda_graphs,
        )

    def cost(self, params: Params, until: int) -> float:
        return cost_of(params, until)

    def expected_cost(self) -> float:
        return self.file.search.seeds * self._cost_of_a_seed

    @cached_property
    def _cost_of_a_seed(self) -> float:
        sample = [cost_of(params) for params in islice(self.strategy.samples(), 200)]
        searched = self.strategy.budget * self.strategy.share_trained() * float(np.mean(sample))
        return searched + sum(map(cost_of, self.baselines.values()))

    def warn_of_leftovers(self, ledger: ClassifyLedger) -> None:
        trained = {each.id: each.params for each in frozen_trainings(ledger) if each.id not in self.baselines}
        if count := sum(not any(_holds(space, each) for space in self.file.subspaces) for each in trained.values()):
            log.warning(
                "The search file no longer has %s that it has trained. Finished work stays in the ranking, and may "
                "win; to rank without it, start a new search with --set name=NAME.",
                counted(count, "configuration"),
            )

    def observations(self, ledger: ClassifyLedger) -> list[Observation]:
        trained: dict[str, dict[int | None, list[ClassifyTraining]]] = {}
        for training in sorted(frozen_trainings(ledger), key=lambda training: training.key):
            if training.seed < self.file.search.seeds:
                until = None if training.until == training.params["epochs"] else training.until
                trained.setdefault(training.id, {}).setdefault(until, []).append(training)
        return [
            Observation(
                id=id,
                params=ledger.configurations[id],
                points={until: self._mean_point(trainings) for until, trainings in by_epoch.items()},
            )
            for id, by_epoch in trained.items()
        ]

    def _mean_point(self, trainings: list[ClassifyTraining]) -> Point | None:
        if any(training.status != "done" for training in trainings):
            return None
        scores = mean_scores(trainings, self.rule.score_names)[0]["validation"]
        if not self.rule.requirements:
            return Point(point(scores), flips=flips_of(scores))
        counts = np.array([training.measured.counts["validation"] for training in trainings])
        return Point(point(scores), self.rule.shortfalls(self.rule.evidence(scores, counts)), flips_of(scores))


def frozen_trainings(ledger: ClassifyLedger) -> list[ClassifyTraining]:
    return [training for training in ledger.trainings.values() if origin_of(training.params) == Origin.FROZEN]


def _holds(space: Subspace, params: Params) -> bool:
    own = {name: params[name] for name in space.axes if name in params}
    return space.fixed["method"] == params["method"] and all(
        axis.low <= value <= axis.high if isinstance(axis := space.axes[name], Range) else value in axis
        for name, value in own.items()
    )
