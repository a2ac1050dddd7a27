"""Workers keep to themselves only the weights that the driver would delete."""

import numpy as np
import pytest

from benchmarks.made_up import add, made_up, training
from fairsearch.cluster.jobs import Worker
from fairsearch.search.classify.results import read_results
from fairsearch.search.classify.selection.finalists import worth_keeping
from fairsearch.search.classify.selection.outclassed import Rivals, Sifted
from fairsearch.search.records import PackResult


@pytest.mark.parametrize(("seeds", "select"), [(1, {}), (1, {"where": ["fairness>=83"]}), (2, {})])
def test_most_are_outclassed_and_none_that_is_worth_keeping(seeds, select, tmp_path):
    rng, ledger = np.random.default_rng(0), made_up(tmp_path, search={"seeds": seeds}, select=select)
    points = 80 + 3 * rng.normal(size=(200, 1, 2)) + 0.1 * rng.normal(size=(200, seeds, 2))
    for index in range(200):
        add(ledger, index, points[index])
        if index == 120:
            rivals = Rivals.of(read_results([ledger]))
    behind = {each.id for each in ledger.trainings.values() if rivals.outclass(each)}
    assert len(behind) > 80
    assert not behind & worth_keeping(read_results([ledger]), ledger.configurations)


def test_the_plain_model_a_confirmation_and_a_compared_settings_best_are_sent_however_poor(tmp_path):
    ledger = made_up(tmp_path, select={"by": ["method"]})
    for index in range(20):
        assert not index or Rivals.of(read_results([ledger])) is None
        add(ledger, index, [(90, 90)])
    poor = [(50, 0, "wfc"), (51, 0, "ce"), (52, 1000, "wfc"), (53, 0, "adv")]
    trainings = [training(index, seed, (70, 70), method=method) for index, seed, method in poor]
    whole = PackResult(trainings=trainings, weights={each.id: b"weights" for each in trainings})
    sent = Sifted(lambda worker: whole, Rivals.of(read_results([ledger])))(Worker())
    assert (sent.trainings, list(sent.weights)) == (trainings, [each.id for each in trainings[1:]])
