"""What every strategy must do. Scores come from a formula, so nothing is trained."""

import math
from collections import Counter
from typing import Any, ClassVar

import pytest

from fairsearch.config.search import SearchSection
from fairsearch.config.space import build_space, complete, configuration_id
from fairsearch.errors import InputError
from fairsearch.search.records import Params
from fairsearch.search.strategies import STRATEGIES
from fairsearch.search.strategies.strategy import Observation

LISTS: dict[str, list[Any]] = {
    "lr": [1e-5, 1e-4, 1e-3, 1e-2],
    "beta": [0.25, 0.5, 1, 2, 4, 8, 16],
    "clamp": [0.001, 0.01, 0.1, 1],
    "layer": ["first_hidden", "last_hidden", "logits"],
}
RANGES: list[dict[str, Any]] = [
    {"lr": {"low": 1e-5, "high": 1e-2, "log": True}, "n_d": {"low": 2, "high": 9}},
    {"method": "adv", "beta": [1, 2]},
]


def landscape(params: Params, until: int | None) -> tuple[float, float]:
    """Best at beta 2, clamp 0.1 and the last hidden layer; a small learning rate starts slowly."""
    miss = (
        abs(math.log2(params["beta"] / 2))
        + abs(math.log10(params.get("clamp", 0.1) / 0.1))
        + 2 * (params.get("layer") != "last_hidden")
    )
    slow = 15 * (until is not None and params["lr"] < 2e-5)
    return 90 - miss - slow, 95 - 3 * miss - slow


def simulate(
    name: str, space: Any = LISTS, budget: int = 40, seed: int = 0, rounds: int | None = None
) -> list[Observation]:
    """A whole search, in which beta 16 always fails and time is up after `rounds`.

    Each round gets a new strategy, as after a resume.
    """
    seen: dict[str, Observation] = {}
    section = SearchSection(strategy=name, max_configurations=budget, sampler_seed=seed)
    for index in range(1000):
        strategy = STRATEGIES[name](build_space({"epochs": 90}, space), section, constant=50, min_gain=0.5)
        requests = strategy.propose([seen[id] for id in sorted(seen)], may_start=rounds is None or index < rounds)
        assert all(request.params == complete(request.params) for request in requests), "use Subspace.point"
        by_key = {(configuration_id(request.params), request.until): request for request in requests}
        assert len(by_key) == len(requests), "a round asks for one training twice"
        new = [(id, each) for (id, until), each in by_key.items() if id not in seen or until not in seen[id].points]
        if not new:
            return list(seen.values())
        for id, request in new:
            points = seen.setdefault(id, Observation(id=id, params=request.params, points={})).points
            points[request.until] = None if request.params["beta"] == 16 else landscape(request.params, request.until)
    pytest.fail("the strategy never ends")


class StrategyContract:
    name: ClassVar[str]
    """As in a search file."""

    @pytest.fixture
    def strategy(self) -> str:
        return self.name

    def test_it_spends_its_budget_on_distinct_points_of_the_space_and_repeats_from_its_seed(
        self, strategy: str
    ) -> None:
        seen = simulate(strategy)
        assert len(seen) == 40
        assert all(each.params[key] in values for each in seen for key, values in LISTS.items())
        assert any(each.points.get(None) for each in seen)
        assert seen == simulate(strategy) != simulate(strategy, seed=1)

    def test_it_ends_when_a_small_space_is_used_up(self, strategy: str) -> None:
        assert len(simulate(strategy, {"beta": [1, 2, 4], "lr": [1e-3, 1e-2]})) == 6

    def test_out_of_time_it_starts_nothing_but_still_finishes_something(self, strategy: str) -> None:
        assert simulate(strategy, rounds=0) == []
        assert any(each.points.get(None) for each in simulate(strategy, rounds=1))

    def test_it_searches_ranges_and_subspaces_or_refuses_them(self, strategy: str) -> None:
        if not STRATEGIES[strategy].takes_ranges:
            with pytest.raises(InputError, match="needs lists"):
                simulate(strategy, RANGES)
            return
        seen = simulate(strategy, RANGES)
        assert Counter(each.params["method"] for each in seen) == {"wfc": 38, "adv": 2}
        drawn = [each.params for each in seen if each.params["method"] == "wfc"]
        assert all(1e-5 <= params["lr"] <= 1e-2 and params["n_d"] in range(2, 10) for params in drawn)
        assert len({params["lr"] for params in drawn}) > 20
