"""Each method still narrows the gap when an encoder's layers are trained through it."""

from functools import cache

import numpy as np
import pytest
import torch
from support import split_of

from fairsearch.training.evaluation import logits_of
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.tuning import Tuning, tune, vectors_of

_ROWS = 3000
RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=2 * _ROWS)
GROUPS = LABELS ^ (RNG.random(2 * _ROWS) < 0.2)
TEXTS = (RNG.normal(size=(2 * _ROWS, 8)) + np.pad(np.c_[1.5 * LABELS, 3 * GROUPS], ((0, 0), (0, 6)))).astype("f")


class Top:
    """A layer that starts by hiding the sign of the class, so that only training it can find that."""

    def __init__(self):
        self.layers, self.lengths = torch.nn.ModuleList([torch.nn.Linear(8, 8, bias=False)]), np.ones(len(TEXTS))
        self.layers[0].weight.data = torch.eye(8).index_fill(0, torch.tensor(0), 0) + 0.1 * torch.eye(8).roll(5, 1)

    def __call__(self, rows):
        return self.layers[0](torch.from_numpy(TEXTS[rows]))


@cache
def tuned(name, lr=0.01, **own):
    """The mean recall of the four cells, and the gap, on other rows; and the classifier."""
    top, (train, new), kind = Top(), np.arange(2 * _ROWS).reshape(2, -1), METHODS[name]
    data = Placed(Problem(splits={"train": split_of(vectors_of(top, train).numpy(), LABELS[train], GROUPS[train])}))
    settings = {"hidden_layers": 0, "lr": 0.03, "epochs": 10, "n_d": 10, "batch_size": 512} | own
    classifier = tune(
        top, kind([kind.settings_class.pick(settings)], data, 0), train, Tuning(layers=1, lr=lr, epochs=2)
    )
    right, cells = logits_of(classifier, vectors_of(top, new)).argmax(1).numpy() == LABELS[new], 2 * LABELS + GROUPS
    recalls = (np.bincount(cells[new], right) / np.bincount(cells[new])).reshape(2, 2)
    return recalls.mean(), np.abs(np.diff(recalls)).mean(), classifier


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("soft_gap", {"beta": 10}),
        ("fairbatch", {"alpha": 0.05, "n_d": 2, "epochs": 50}),
        ("dfr", {}),
        ("leace", {"independence": "conditional"}),
    ],
)
def test_the_gap_is_under_half_of_the_plain_models_and_the_layers_are_of_use(name, own):
    recall, gap, _ = tuned(name, **own)
    assert gap < tuned("ce")[1] / 2
    assert recall > tuned(name, lr=1e-9, **own)[0] + 0.1


def test_inlp_projects_the_tuned_network():
    recall, _, classifier = tuned("inlp", hidden_layers=1, hidden=8, projections=2)
    assert torch.linalg.matrix_rank(classifier.layers[-1][0][0], atol=1e-4) == 8 - 2
    assert recall > 0.6
