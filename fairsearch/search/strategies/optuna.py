"""Optuna's multi-objective TPE, asked and told a round at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsearch.config.space import Axis, Range, Subspace, configuration_id
from fairsearch.search.records import Params
from fairsearch.search.rule import Point
from fairsearch.search.strategies.strategy import Observation, Request, Strategy

if TYPE_CHECKING:
    from optuna import Study
    from optuna.distributions import BaseDistribution

ROUND = 32
_NUDGES = 20


class Optuna(Strategy):
    adaptive = True

    def propose(self, seen: Sequence[Observation], *, may_start: bool) -> list[Request]:
        tried = [each for each in seen if None in each.points and self._locate(each.params)]
        count = min(ROUND, max(4, self.budget // 4), self.budget - len(tried)) if may_start else 0
        if count <= 0:
            return []
        taken = {each.id for each in tried}
        unseen = (params for params in self.samples() if configuration_id(params) not in taken)
        asked = self._ask(tried, taken) if len(tried) >= min(ROUND, self.budget // 4) else None
        requests = []
        for _ in range(count):
            params = (next(asked) if asked else None) or next(unseen, None)
            if params is not None:
                taken.add(configuration_id(params))
                requests.append(Request(params))
        return requests

    def _ask(self, tried: Sequence[Observation], taken: set[str]) -> Iterator[Params | None]:
        """TPE repeats itself on a grid. A repeat is nudged, a setting at a time, to a new point nearby."""
        # A study rebuilt with the same seed would repeat its first suggestions.
        rng = np.random.default_rng([self.search.sampler_seed, len(tried)])
        study = self._study(tried, int(rng.integers(2**31)))
        while True:
            trial = study.ask(self._distributions(None))
            index = trial.params.get("subspace", 0)
            subspace = self.space[index]
            values = {name: _suggest(trial, f"{index}.{name}", axis) for name, axis in subspace.axes.items()}
            for name in islice(_names(subspace, rng), _NUDGES):
                if configuration_id(subspace.point(values)) not in taken:
                    break
                values[name] = _nudge(values[name], subspace.axes[name], rng)
            yield None if configuration_id(params := subspace.point(values)) in taken else params

    def _study(self, tried: Sequence[Observation], seed: int) -> "Study":
        import optuna

        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0, constant_liar=False)
        with _quietly():
            study = optuna.create_study(directions=["maximize", "maximize"], sampler=sampler)
        points = np.array([each.points[None] or (0, 0) for each in tried], float).reshape(-1, 2)
        gained = self.rule.has_gained(points[:, 0], points[:, 0].max(initial=0))
        for each, (performance, fairness), is_sound in zip(tried, points.tolist(), gained, strict=True):
            index, params = self._locate(each.params) or (0, {})
            # A collapsed model's perfect fairness would put it on the front, and draw the sampler to it.
            flips = point.flips if isinstance(point := each.points[None], Point) else 0
            values = [performance, fairness - flips if is_sound else 0]
            trial = optuna.trial.create_trial(
                params=params, distributions=self._distributions(index), values=values, constraints=self._missed(each)
            )
            study.add_trial(trial)
        return study

    def _missed(self, observation: Observation) -> dict[str, float]:
        """Optuna's constraints: a trial is feasible if none is above 0."""
        point, names = observation.points[None], map(str, self.rule.requirements)
        return dict(zip(names, point.shortfalls if isinstance(point, Point) else repeat(100.0), strict=False))

    def _distributions(self, index: int | None) -> dict[str, "BaseDistribution"]:
        """The choice of a subspace, and with `index` that subspace's own."""
        from optuna.distributions import CategoricalDistribution

        choice: dict[str, Any] = (
            {"subspace": CategoricalDistribution(range(len(self.space)))} if len(self.space) > 1 else {}
        )
        axes = {} if index is None else self.space[index].axes
        return choice | {f"{index}.{name}": _distribution(axis) for name, axis in axes.items()}

    def _locate(self, params: Params) -> tuple[int, dict[str, Any]] | None:
        """The subspace that holds a configuration, and its coordinates there."""
        for index, subspace in enumerate(self.space):
            if subspace.fixed["method"] != params["method"]:
                continue
            values = {
                name: params.get(name, axis.low if isinstance(axis, Range) else axis[0])
                for name, axis in subspace.axes.items()
            }
            found = {f"{index}.{name}": _coordinate(values[name], axis) for name, axis in subspace.axes.items()}
            if None not in found.values() and configuration_id(subspace.point(values)) == configuration_id(params):
                return index, found | ({"subspace": index} if len(self.space) > 1 else {})
        return None


@contextmanager
def _quietly() -> Iterator[None]:
    """Optuna announces each new study. The caller's verbosity comes back afterwards."""
    from optuna import logging

    before = logging.get_verbosity()
    logging.set_verbosity(logging.WARNING)
    try:
        yield
    finally:
        logging.set_verbosity(before)


def _ordered(axis: Axis) -> list[Any] | None:
    """A list of numbers is searched by its order, so that the sampler knows which values are neighbours."""
    return sorted(axis) if isinstance(axis, tuple) and not isinstance(axis[0], str | bool) else None


def _distribution(axis: Axis) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if isinstance(axis, Range):
        return (
            IntDistribution(int(axis.low), int(axis.high), axis.log)
            if axis.whole
            else FloatDistribution(axis.low, axis.high, axis.log)
        )
    return IntDistribution(0, len(axis) - 1) if _ordered(axis) else CategoricalDistribution(axis)


def _coordinate(value: Any, axis: Axis) -> Any:
    if isinstance(axis, Range):
        return value if axis.low <= value <= axis.high else None
    return None if value not in axis else ordered.index(value) if (ordered := _ordered(axis)) else value


def _suggest(trial: Any, name: str, axis: Axis) -> Any:
    if isinstance(axis, Range):
        return axis.tidy(
            (trial.suggest_int if axis.whole else trial.suggest_float)(name, axis.low, axis.high, log=axis.log)
        )
    ordered = _ordered(axis)
    return ordered[trial.suggest_int(name, 0, len(axis) - 1)] if ordered else trial.suggest_categorical(name, axis)


def _names(subspace: Subspace, rng: np.random.Generator) -> Iterator[str]:
    while names := list(subspace.axes):
        yield names[rng.integers(len(names))]


def _nudge(value: Any, axis: Axis, rng: np.random.Generator) -> Any:
    if isinstance(axis, Range):
        return axis.at(rng.random())
    if ordered := _ordered(axis):
        return ordered[int(np.clip(ordered.index(value) + rng.choice([-1, 1]), 0, len(axis) - 1))]
    return axis[rng.integers(len(axis))]
