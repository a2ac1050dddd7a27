"""Halving in waves, each drawn where a model of the space expects the best results."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from fairsearch.config.space import configuration_id
from fairsearch.search.records import Params
from fairsearch.search.strategies.halving import RUNGS, Halving, Points, points_at, rung_epoch
from fairsearch.search.strategies.strategy import Observation, Request

WAVES = 4
_BY_CHANCE = 0.2
"""The share of a later wave that the model does not choose."""
_LEAST_CANDIDATES = 2000
_HOPELESS = 30
"""In DTO. The model should spend itself on the differences among good configurations."""


class Guided(Halving):
    @cached_property
    def candidates(self) -> dict[str, Params]:
        """By id, in random order: all of a small space, or a sample of a large one."""
        drawn = islice(self.samples(), max(_LEAST_CANDIDATES, WAVES * self.budget))
        return {configuration_id(params): params for params in drawn}

    def propose(self, seen: Sequence[Observation], *, may_start: bool) -> list[Request]:
        """A round starts a wave while earlier ones climb, so that it keeps many workers busy."""
        tried = [each for each in seen if each.id in self.candidates]
        rungs = [points_at(rung, tried) for rung in range(RUNGS)]
        requests = []
        for rung in range(1, RUNGS):
            sound = {id: point for id, point in rungs[rung - 1].items() if point}
            promoted = self.promote(sound, self.candidates) if sound else []
            requests += [self.request(id, rung) for id in promoted if id not in rungs[rung]]
        latest = {id: point for points in rungs for id, point in points.items()}
        count = min(math.ceil(self.budget / WAVES), self.budget - len(latest)) if may_start else 0
        return requests + [self.request(id, 0) for id in (self.wave(latest, count) if count > 0 else [])]

    def request(self, id: str, rung: int) -> Request:
        return Request(self.candidates[id], rung_epoch(self.candidates[id], rung))

    def wave(self, latest: Points, count: int) -> list[str]:
        """New configurations: a few by chance, and those for which a forest predicts the lowest DTO."""
        from sklearn.ensemble import ExtraTreesRegressor

        new = [id for id in self.candidates if id not in latest]
        by_chance = round(_BY_CHANCE * count)
        if not any(latest.values()) or len(new) <= count:
            return new[:count]
        features = dict(zip(self.candidates, _features(list(self.candidates.values())), strict=True))
        seed = int(np.random.default_rng([self.search.sampler_seed, len(latest)]).integers(2**31))
        forest = ExtraTreesRegressor(40, min_samples_leaf=2, max_features=0.7, random_state=seed)
        distances = np.minimum(self.rule.distances(list(latest.values()), soft=True), _HOPELESS)
        forest.fit([features[id] for id in latest], np.log1p(distances))
        predicted = forest.predict([features[id] for id in new[by_chance:]])
        best = by_chance + np.argsort(predicted, kind="stable")[: count - by_chance]
        return new[:by_chance] + [new[index] for index in best]


def _features(configurations: Sequence[Params]) -> np.ndarray:
    """[configurations, features]: a number as its place among the values, and a name as ones and zeros."""
    columns = []
    for name in sorted({name for params in configurations for name in params}):
        values = [params.get(name) for params in configurations]
        if names := sorted({value for value in values if isinstance(value, str)}):
            columns += [[value == each for value in values] for each in names]
        else:
            columns.append(
                np.unique([-1 if value is None else value for value in values], return_inverse=True)[1].tolist()
            )
    features = np.array(columns, float).T
    return features[:, np.ptp(features, axis=0) > 0]
