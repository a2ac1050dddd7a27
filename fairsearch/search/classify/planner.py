"""From a strategy's requests to the trainings that the ledger still lacks."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from fairsearch.config.classify import ClassifyFile
from fairsearch.config.space import BASELINE_METHOD, configuration_id
from fairsearch.errors import InputError
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.lineage import Stage, stage_of
from fairsearch.search.classify.planning.packing import cost_of
from fairsearch.search.classify.records import ClassifyTraining
from fairsearch.search.classify.selection.ranking import FRESH_SEEDS, mean_scores, point, to_confirm
from fairsearch.search.classify.stages import later_rounds
from fairsearch.search.records import Key, Params
from fairsearch.search.rule import Point, Rule
from fairsearch.search.strategies import STRATEGIES
from fairsearch.search.strategies.strategy import Observation, Request

_MOST_BASELINES = 36


class Planner:
    def __init__(self, file: ClassifyFile, *, constant: float, rule: Rule | None = None) -> None:
        rule = replace(rule or Rule(constant=constant, min_gain=file.select.min_gain), constant=constant)
        self.file, self.rule = file, rule.without_dto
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
        spaces = [subspace.for_method(BASELINE_METHOD) for subspace in self.file.subspaces]
        points = {configuration_id(params): params for space in spaces for params in islice(space.grid(), 5000)}
        # Ids are hashes, so the first few are a sample.
        return {id: points[id] for id in sorted(points)[:_MOST_BASELINES]}

    @cached_property
    def expected_cost(self) -> float:
        sample = [cost_of(params) for params in islice(self.strategy.samples(), 200)]
        searched = self.strategy.budget * self.strategy.share_trained() * float(np.mean(sample))
        return self.file.search.seeds * (searched + sum(map(cost_of, self.baselines.values())))

    def wanted(self, ledger: ClassifyLedger, *, out_of_time: bool) -> tuple[list[Key], dict[str, Params]]:
        """The next round's trainings, and their configurations."""
        seeds = self.file.search.seeds
        requests = [Request(params) for params in self.baselines.values()]
        # What was trained to its end gets any seeds that were added, even if it has left the space.
        requests += [Request(each.params) for each in _frozen(ledger) if each.until == each.params["epochs"]]
        requests += self.strategy.propose(self.observations(ledger), may_start=not out_of_time or not ledger.rounds)
        configurations: dict[str, Params] = {}
        keys: list[Key] = []
        for request in requests:
            configurations[id := configuration_id(request.params)] = request.params
            until = request.until or request.params["epochs"]
            keys += [(id, seed, until) for seed in range(seeds if until == request.params["epochs"] else 1)]
        keys = _missing(keys, ledger)
        if not keys:
            leaders = to_confirm(ledger)
            configurations = {entry.id: entry.params for entry in leaders}
            fresh = range(FRESH_SEEDS, FRESH_SEEDS + self.file.search.confirm.seeds)
            keys = _missing([(entry.id, seed, entry.params["epochs"]) for entry in leaders for seed in fresh], ledger)
        for configurations in () if keys else later_rounds(ledger, self.file):
            if out_of_time:  # Only fine-tuning takes long.
                configurations = {id: each for id, each in configurations.items() if stage_of(each) != Stage.FINETUNED}
            if keys := _missing([(id, 0, params["epochs"]) for id, params in configurations.items()], ledger):
                break
        return keys, {id: configurations[id] for id, _, _ in keys}

    def observations(self, ledger: ClassifyLedger) -> list[Observation]:
        stages: dict[str, dict[int | None, list[ClassifyTraining]]] = {}
        for training in sorted(_frozen(ledger), key=lambda training: training.key):
            if training.seed < self.file.search.seeds:
                stage = None if training.until == training.params["epochs"] else training.until
                stages.setdefault(training.id, {}).setdefault(stage, []).append(training)
        return [
            Observation(
                id=id,
                params=ledger.configurations[id],
                points={stage: self._mean_point(trainings) for stage, trainings in by_stage.items()},
            )
            for id, by_stage in stages.items()
        ]

    def _mean_point(self, trainings: list[ClassifyTraining]) -> Point | None:
        if any(training.status != "done" for training in trainings):
            return None
        scores = mean_scores(trainings, self.rule.measures.target.score_names())[0]["validation"]
        if not self.rule.requirements:
            return Point(point(scores))
        counts = np.array([training.measured.counts["validation"] for training in trainings])
        return Point(point(scores), self.rule.shortfalls(self.rule.evidence(scores, counts)))


def _frozen(ledger: ClassifyLedger) -> list[ClassifyTraining]:
    return [training for training in ledger.trainings.values() if stage_of(training.params) == Stage.FROZEN]


def _missing(keys: Iterable[Key], ledger: ClassifyLedger) -> list[Key]:
    known = ledger.known()
    return [key for key in dict.fromkeys(keys) if key not in known]
