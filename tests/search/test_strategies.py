"""What every strategy must do, and then each one's own idea."""

import math
from collections import Counter
from contextlib import suppress

import pytest
from support import Spy, ranking, search, start_epochs, write_search

from fairsearch.config.search import SearchSection
from fairsearch.config.space import build_space, configuration_id
from fairsearch.search.strategies import STRATEGIES
from fairsearch.search.strategies.strategy import Observation

LISTS = {
    "lr": [1e-5, 1e-4, 1e-3, 1e-2],
    "beta": [0.25, 0.5, 1, 2, 4, 8, 16],
    "clamp": [0.001, 0.01, 0.1, 1],
    "layer": ["first_hidden", "last_hidden", "logits"],
}
RANGES = [
    {"lr": {"low": 1e-5, "high": 1e-2, "log": True}, "n_d": {"low": 2, "high": 9}},
    {"method": "adv", "beta": [1, 2]},
]
each_strategy = pytest.mark.parametrize("name", STRATEGIES)


def landscape(params, until):
    """Best at beta 2, clamp 0.1 and the last hidden layer; a small learning rate starts slowly."""
    miss = (
        abs(math.log2(params["beta"] / 2))
        + abs(math.log10(params.get("clamp", 0.1) / 0.1))
        + 2 * (params.get("layer") != "last_hidden")
    )
    slow = 15 * (until is not None and params["lr"] < 2e-5)
    return 90 - miss - slow, 95 - 3 * miss - slow


def run(name, space=LISTS, budget=40, seed=0, rounds=None):
    """A new strategy for each round, as after a resume."""
    seen = {}
    for index in range(1000):
        section = SearchSection(strategy=name, max_configurations=budget, sampler_seed=seed)
        strategy = STRATEGIES[name](build_space({"epochs": 90}, space), section, constant=50, min_gain=0.5)
        requests = strategy.propose([seen[id] for id in sorted(seen)], may_start=rounds is None or index < rounds)
        keys = [(configuration_id(request.params), request.until) for request in requests]
        assert len(set(keys)) == len(keys)
        new = [
            (id, request)
            for (id, until), request in zip(keys, requests, strict=True)
            if id not in seen or until not in seen[id].points
        ]
        if not new:
            return list(seen.values())
        for id, request in new:
            points = seen.setdefault(id, Observation(id=id, params=request.params, points={})).points
            points[request.until] = None if request.params["beta"] == 16 else landscape(request.params, request.until)
    pytest.fail("the strategy never ends")


@each_strategy
def test_it_spends_its_budget_on_distinct_points_of_the_space_and_repeats_from_its_seed(name):
    seen = run(name)
    assert len(seen) == 40
    assert all(each.params[key] in values for each in seen for key, values in LISTS.items())
    assert any(each.points.get(None) for each in seen)
    assert seen == run(name) != run(name, seed=1)


@each_strategy
def test_it_ends_when_a_small_space_is_used_up(name):
    assert len(run(name, {"beta": [1, 2, 4], "lr": [1e-3, 1e-2]})) == 6


@each_strategy
def test_out_of_time_it_starts_nothing_but_still_finishes_something(name):
    assert run(name, rounds=0) == []
    assert any(each.points.get(None) for each in run(name, rounds=1))


@pytest.mark.parametrize("name", [name for name, kind in STRATEGIES.items() if kind.takes_ranges])
def test_ranges_and_subspaces(name):
    seen = run(name, RANGES)
    assert Counter(each.params["method"] for each in seen) == {"wfc": 38, "adv": 2}
    drawn = [each.params for each in seen if each.params["method"] == "wfc"]
    assert all(1e-5 <= params["lr"] <= 1e-2 and params["n_d"] in range(2, 10) for params in drawn)
    assert len({params["lr"] for params in drawn}) > 20


def test_optuna_draws_nearer_to_the_best_than_random():
    def mean_fairness(name):
        return sum((each.points[None] or (0, 60))[1] for each in run(name, budget=96)[48:]) / 48

    assert mean_fairness("optuna") > mean_fairness("random") + 2


def test_halving_keeps_the_best_third_and_does_not_starve_a_small_learning_rate():
    seen = run("halving", budget=336)
    assert Counter(stage for each in seen for stage in each.points) == {10: 336, 30: 96, None: 32}
    finished = [each for each in seen if None in each.points]
    assert max(each.points[None] for each in finished) == (90, 95)
    assert {each.params["lr"] for each in finished} == set(LISTS["lr"])


def test_guided_draws_nearer_to_the_best_than_halving_and_stops_most_of_them_early():
    def mean_fairness(seen):
        return sum(landscape(each.params, None)[1] for each in seen) / len(seen)

    guided, halving = run("guided", budget=96), run("halving", budget=96)
    assert [each.id for each in guided[:24]] == [each.id for each in halving[:24]]
    assert mean_fairness(guided[24:]) > mean_fairness(halving[24:]) + 3
    finished = [each for each in guided if None in each.points]
    assert len(finished) < 96 / 4
    assert max(each.points[None] for each in finished) == (90, 95)


def test_halving_repacks_its_survivors_and_goes_on_from_their_states(tmp_path):
    space = {"lr": [0.003, 0.01, 0.03], "beta": [0.5, 1, 2], "clamp": [0.1, 0.3]}
    spy = Spy()
    results = search(write_search(tmp_path, space=space), {"search.strategy": "halving", "model.epochs": 27}, pool=spy)
    first_seed = [job for job in spy.jobs if job.params[0]["method"] == "wfc" and job.pack.seed == 0]
    assert [(job.pack.until, len(job.pack.members), set(start_epochs(job))) for job in first_seed] == [
        (3, 18, {0}),
        (9, 6, {3}),
        (27, 3, {9}),
    ]
    assert Counter(entry.status for entry in results.configurations)["stopped"] == 15
    assert not (results.folder / "states").exists()


@each_strategy
def test_a_search_that_is_interrupted_again_and_again_makes_the_same_choices(name, tmp_path):
    file = write_search(tmp_path, space={"lr": [0.003, 0.01, 0.03], "beta": [0.5, 1, 2, 4], "n_d": [3, 5]})
    changes = {
        "search.strategy": name,
        "search.max_configurations": 16,
        "search.seeds": 1,
        "search.confirm": {"top": 2, "seeds": 1},
    }

    def third(job, count):
        if count == 3:
            raise KeyboardInterrupt

    spies, results = [], None
    while results is None:
        spies.append(Spy(third))
        with suppress(KeyboardInterrupt):
            results = search(file, changes, pool=spies[-1])
    assert len(spies) > 2
    assert ranking(results) == ranking(search(file, changes, runs=tmp_path / "undisturbed"))
    assert results.best.details["confirmation"]["seeds"] == 1
