"""The pairing penalty: against its closed form, and in every method."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from support import toy_problem

from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Swapped
from fairsearch.training.trainer import Trainer

SMALL = {"hidden": 6, "hidden_layers": 1, "lr": 0.03, "epochs": 4, "eval_every": 4, "n_d": 15, "schedule": "linear"}
SMALL |= {"critic_hidden": 4, "n_c": 1, "adversaries": 2, "projections": 1, "standardise": True}


@pytest.fixture(scope="module")
def data():
    """A swap moves an input that shows the class, so that only pairing can make a model ignore it."""
    problem = toy_problem().problem
    train, rows = problem.splits["train"], np.arange(256)
    vectors = np.stack([train.vectors[rows], train.vectors[rows] + np.eye(8, dtype="f")[0]], 1)
    paired = replace(train, pairs=Swapped(rows, vectors, np.zeros((256, 2), int)))
    return Placed(replace(problem, splits=problem.splits | {"train": paired}))


def trained(name, data, weights, **settings):
    members = [METHODS[name].settings_class.pick(settings | {"pairing": weight}) for weight in weights]
    trainer = Trainer(METHODS[name], members, data, seed=0)
    trainer.train()
    kind = METHODS[name].classifier_class
    return [kind(each.shapes, torch.tensor(each.weights)[None]) for each in trainer.results()]


@pytest.mark.parametrize("name", METHODS)
def test_it_closes_the_difference_in_every_method_and_spares_a_member_without_it(name, data):
    unpaired, paired = trained(name, data, [0, 5], **SMALL)
    (alone,) = trained(name, data, [0], **SMALL)
    pairs, groups = torch.tensor(data.problem.splits["train"].pairs.vectors), torch.zeros(256, dtype=torch.long)

    def difference(classifier):
        return float((classifier.run(pairs[:, 0], groups)[1] - classifier.run(pairs[:, 1], groups)[1]).square().mean())

    assert difference(paired) < difference(unpaired) / 10
    assert difference(unpaired) == pytest.approx(difference(alone), rel=0.02)


def test_a_linear_model_reaches_the_minimum_of_the_stated_loss(data):
    train = data.problem.splits["train"]

    def loss(flat):
        weights = flat[:-2].reshape(8, 2)
        fit = -log_softmax(train.vectors @ weights + flat[-2:], 1)[np.arange(len(train.labels)), train.labels].mean()
        return fit + 0.05 / 2 * (weights**2).sum() + 0.3 * (weights[0] ** 2).sum()

    settings = SMALL | {"hidden_layers": 0, "standardise": False, "weight_decay": 0.05, "batch_size": 1024}
    (found,) = trained("ce", data, [0.3], **settings | {"epochs": 20, "eval_every": 20})
    own, best = (np.diff(each.reshape(9, 2)) for each in (found.weights.numpy(), minimize(loss, np.zeros(18)).x))
    assert own == pytest.approx(best, abs=0.04)


def test_a_pair_stays_in_the_fold_of_its_row(data):
    train = data.problem.splits["train"]
    rows = np.array([5, 0, -1, 3])
    split = replace(train, pairs=Swapped(rows, train.pairs.vectors[:4], np.arange(8).reshape(4, 2)))
    kept = split[np.array([3, 4, 5])].pairs
    assert (kept.rows.tolist(), kept.texts[:, 0].tolist()) == ([2, -1, 0], [0, 4, 6])
