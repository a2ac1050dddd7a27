"""What every strategy must do, and then each one's own idea."""

from collections import Counter
from contextlib import suppress

import pytest
from support import Spy, ranking, search, start_epochs, write_search

from fairsearch.contracts.strategies import LISTS, StrategyContract, landscape, simulate
from fairsearch.search.strategies import STRATEGIES

each_strategy = pytest.mark.parametrize("name", STRATEGIES)


class TestBuiltIn(StrategyContract):
    @pytest.fixture(params=STRATEGIES)
    def strategy(self, request):
        return request.param


def test_optuna_draws_nearer_to_the_best_than_random():
    def mean_fairness(name):
        return sum((each.points[None] or (0, 60))[1] for each in simulate(name, budget=96)[48:]) / 48

    assert mean_fairness("optuna") > mean_fairness("random") + 2


def test_halving_keeps_the_best_third_and_does_not_starve_a_small_learning_rate():
    seen = simulate("halving", budget=336)
    assert Counter(stage for each in seen for stage in each.points) == {10: 336, 30: 96, None: 32}
    finished = [each for each in seen if None in each.points]
    assert max(each.points[None] for each in finished) == (90, 95)
    assert {each.params["lr"] for each in finished} == set(LISTS["lr"])


def test_guided_draws_nearer_to_the_best_than_halving_and_stops_most_of_them_early():
    def mean_fairness(seen):
        return sum(landscape(each.params, None)[1] for each in seen) / len(seen)

    guided, halving = simulate("guided", budget=96), simulate("halving", budget=96)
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
