"""What a pack's Tune trial says that it trains, and the validation scores that it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairsearch.cluster.jobs import TrialSpec
from fairsearch.config.policies import PoliciesFile
from fairsearch.metrics.dto import dto, has_gained, utopia
from fairsearch.search.classify.records import ClassifyHeader
from fairsearch.search.records import Pack, PackResult, Params, Scores, Training
from fairsearch.search.results import Results
from fairsearch.search.rule import flips_of

_AXES = ("performance", "fairness")

Scoring = Callable[[PackResult], dict[str, Any]]


def trial_spec(pack: Pack, params: Sequence[Params], scoring: Scoring) -> TrialSpec:
    """The config has the settings that all members share, and each member's own beside its id."""
    shared = {key: value for key, value in params[0].items() if all(each.get(key) == value for each in params)}
    members = [
        {"id": id} | {key: value for key, value in each.items() if key not in shared}
        for id, each in zip(pack.members, params, strict=True)
    ]
    job = {"job": "score"} if "scorer" in shared else {"job": "train", "seed": pack.seed, "until": pack.until}
    return TrialSpec(shared | job | {"members": members}, scoring)


def scoring_for(results: Results) -> Scoring:
    """How a worker scores its pack, given how the search stands."""
    header = results.header
    if isinstance(header.settings, PoliciesFile):
        return _ByMetric(header.settings.select.metric)
    assert isinstance(header, ClassifyHeader)
    select = header.settings.select
    scoring = _ByDistance(constant=header.facts.constant, min_gain=select.min_gain)
    if select.utopia != "trials":
        return replace(scoring, target=select.utopia, is_fixed=True)
    # Until a configuration is complete, the unfinished ones stand in.
    points = _points([results.utopia] if results.utopia else [entry.validation for entry in results.configurations])
    points = points[~np.isnan(points).any(1)]
    return replace(scoring, target=tuple(utopia(points[scoring.sound(points)]))) if len(points) else scoring


@dataclass(frozen=True)
class _ByMetric:
    metric: str

    def __call__(self, result: PackResult) -> dict[str, Any]:
        members = list(map(_member, result.trainings))
        return _report(result, members, max(members, key=lambda member: member.get(self.metric) or 0, default=None))


@dataclass(frozen=True, kw_only=True)
class _ByDistance:
    constant: float
    min_gain: float
    target: tuple[float, ...] | None = None
    is_fixed: bool = False
    """Otherwise the pack's own members can raise the utopia point."""

    def __call__(self, result: PackResult) -> dict[str, Any]:
        members = list(map(_member, result.trainings))
        scored = [member for member in members if None not in map(member.get, _AXES)]
        if not scored:
            return _report(result, members, None)
        points = _points(scored)
        sound = self.sound(points)
        target = self.target if self.is_fixed else utopia([*points[sound], *([self.target] if self.target else [])])
        distances = np.hypot(dto(points, np.array(target)), [flips_of(member) for member in scored])
        for member, distance in zip(scored, distances.tolist(), strict=True):
            member["dto"] = distance
        best = scored[int(np.argmin(np.where(sound, distances, np.inf)))]
        return _report(result, members, best) | {"utopia": dict(zip(_AXES, np.array(target).tolist(), strict=True))}

    def sound(self, points: np.ndarray) -> np.ndarray:
        """Those that have not collapsed, since a constant model is perfectly fair; all, if every one has."""
        gained = has_gained(points[:, 0], best=points[:, 0].max(), constant=self.constant, min_gain=self.min_gain)
        return gained | ~gained.any()


def _points(scores: Sequence[Scores | dict[str, float]]) -> np.ndarray:
    return np.array([[each.get(axis) for axis in _AXES] for each in scores], float).reshape(-1, 2)


def _member(training: Training) -> dict[str, Any]:
    return {"id": training.id, "status": training.status, **training.measured.validation}


def _report(result: PackResult, members: list[dict[str, Any]], best: dict[str, Any] | None) -> dict[str, Any]:
    """A pack that has paused has no scores yet; a later trial goes on with it."""
    scores = {name: value for name, value in (best or {}).items() if name not in ("id", "status") and value is not None}
    return scores | {"best": best and best["id"], "members": members, "share_done": result.share_done}
