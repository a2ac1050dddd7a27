"""Each method's own idea, against a computation by hand or scikit-learn."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from support import toy_problem

from fairsearch.training.graphs import Epochs
from fairsearch.training.leakage import leakage
from fairsearch.training.method import descend
from fairsearch.training.methods import METHODS
from fairsearch.training.trainer import Trainer


@pytest.fixture(scope="module")
def data():
    return toy_problem(dtype=torch.float64)


def settings(name, **changes):
    return METHODS[name].settings_class.pick(
        {"hidden": 8, "critic_hidden": 8, "lr": 0.01, "n_d": 5, "epochs": 50, "eval_every": 50} | changes
    )


def started(name, data, **changes):
    method = METHODS[name]([settings(name, **changes)], data, 0)
    return method, method.batch(torch.arange(24))


def fairness(name, data, **changes):
    trainers = [Trainer(METHODS[name], [settings(name, **changes)], data, seed=seed) for seed in range(3)]
    for trainer in trainers:
        trainer.train()
    return np.mean([data.problem.measures.point(trainer.results()[0].test)[1] for trainer in trainers])


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("wfc", {"beta": 3, "clamp": 0.3, "critic_lr": 0.003, "lr": 0.003}),
        ("wfc", {"beta": 10, "clamp": 1, "critic_lr": 0.01, "independence": "conditional"}),
        ("wfc", {"beta": 3, "clamp": 0.3, "critic_lr": 0.01, "signal": "hard_label"}),
        ("balanced", {}),
        ("balanced", {"groups": "demonic"}),
        ("gate", {}),
        ("soft_gap", {}),
        ("leace", {"independence": "conditional"}),
        ("dfr", {}),
        ("adv", {"beta": 2, "critic_lr": 0.03}),
        ("fairbatch", {"alpha": 0.03}),
        ("eo_glb", {"beta": 0.5}),
        ("con_dp", {}),
        ("con_eo", {}),
        ("inlp", {"projections": 7}),
    ],
    ids=str,
)
def test_it_narrows_the_gap_of_cross_entropy(name, changes, data):
    assert fairness(name, data, **changes) > fairness("ce", data) + 5


def test_conditional_shuffling_stays_within_each_class(data):
    method, batch = started("wfc", data, independence="conditional")
    partners = method.partners(batch, torch.from_numpy(np.random.default_rng(0).permutation(24)))
    assert sorted(partners.tolist()) == list(range(24)) != partners.tolist()
    assert (batch.labels[partners] == batch.labels).all()


def test_balanced_gives_the_groups_of_a_class_equal_weight_and_keeps_the_classes(data):
    method, _ = started("balanced", data)
    rows = method.batch(torch.arange(1000))
    weights = method.weigh(rows, torch.ones(1, 1000, dtype=torch.float64))[0]
    for label in (0, 1):
        totals = [float(weights[(rows.labels == label) & (rows.groups == group)].sum()) for group in (0, 1)]
        assert totals == pytest.approx([float((rows.labels == label).sum()) / 2] * 2)


def test_a_gated_row_passes_through_its_own_groups_layer_only(data):
    method, batch = started("gate", data)
    before = method.classifier.run(batch.inputs, batch.groups)[1]
    method.classifier.layers[-2][0][:, :, 8:] += 1
    moved = (method.classifier.run(batch.inputs, batch.groups)[1] != before).any(2)[0]
    assert moved.tolist() == (batch.groups == 1).tolist()


def test_eo_glb_adds_each_cells_distance_from_the_overall_loss(data):
    method, batch = started("eo_glb", data, beta=0.3)
    losses = torch.rand(1, 24, dtype=torch.float64)
    cells = [losses[0, (batch.labels == label) & (batch.groups == group)] for label in (0, 1) for group in (0, 1)]
    expected = 0.3 * sum(abs(cell.mean() - losses.mean()) for cell in cells if len(cell))
    assert float(method.penalty(batch, None, losses)) == pytest.approx(float(expected))


@pytest.mark.parametrize("name", ["con_dp", "con_eo"])
def test_the_contrastive_terms_follow_their_formula(name, data):
    method, batch = started(name, data, beta=2, temperature=0.5)
    hidden = torch.randn(1, 24, 8, dtype=torch.float64)
    unit = (hidden[0] / hidden[0].norm(dim=1, keepdim=True)).numpy()

    def supervised_contrastive(values, within):
        terms = []
        for i in range(24):
            others = [j for j in range(24) if j != i and within[j] == within[i]]
            total = sum(np.exp(unit[i] @ unit[j] / 0.5) for j in others)
            if logs := [np.log(np.exp(unit[i] @ unit[j] / 0.5) / total) for j in others if values[j] == values[i]]:
                terms.append(-np.mean(logs))
        return np.mean(terms)

    everyone = [0] * 24
    expected = supervised_contrastive(batch.labels, everyone) - supervised_contrastive(
        batch.groups, batch.labels if name == "con_eo" else everyone
    )
    assert float(method.penalty(batch, hidden, None)) == pytest.approx(2 * expected)


def test_the_classifier_gets_the_adversaries_gradient_reversed(data):
    method, batch = started("adv", data, beta=0.7)
    hidden = torch.randn(1, 24, 8, dtype=torch.float64, requires_grad=True)
    guessing = (
        sum(torch.nn.functional.cross_entropy(each.forward(hidden)[-1][0], batch.groups) for each in method.adversaries)
        / 3
    )
    (found,), (plain,) = (torch.autograd.grad(loss, hidden) for loss in (method.penalty(batch, hidden, None), guessing))
    torch.testing.assert_close(found, -0.7 * plain)


def test_the_difference_loss_sets_the_adversaries_apart(data):
    def overlap(diversity):
        method, batch = started("adv", data, diversity=diversity, critic_lr=0.02)
        for _ in range(60):
            with descend(*method.optimisers[1:]) as losses:
                losses.append(method.penalty(batch, batch.inputs[None], None))
        one, other = (each.forward(batch.inputs, 1)[0][0] for each in method.adversaries[:2])
        return (one.T @ other).norm()

    assert overlap(10) < overlap(0) / 5


def test_fairbatch_draws_more_of_the_cells_that_do_worst_and_keeps_the_classes(data):
    method, _ = started("fairbatch", data, alpha=0.02, batch_size=256)
    epochs = Epochs(method)
    for epoch in range(30):
        epochs.run(epoch)
    shares = method.probabilities[0]
    torch.testing.assert_close(shares.sum(1), method.natural.sum(1))
    assert shares[0, 1] > 1.5 * method.natural[0, 1]
    assert shares[1, 0] > 1.5 * method.natural[1, 0]
    torch.testing.assert_close(method.drawn[0] / method.drawn.sum(), shares[:, :2], rtol=0, atol=0.05)


def test_inlp_is_a_projection_that_blinds_a_linear_model(data):
    method, _ = started("inlp", data)
    rows = method.batch(torch.arange(1000))
    projection = method.nullspace(rows.inputs, rows, 4)

    def readable(vectors):
        return LogisticRegression().fit(vectors, rows.groups).score(vectors, rows.groups)

    torch.testing.assert_close(projection @ projection, projection)
    assert round(float(projection.trace())) == 4
    assert readable(rows.inputs) > 0.99
    assert readable(rows.inputs @ projection) < 0.58


def test_inlp_with_a_strong_ridge_evens_out_the_groups_where_a_weak_one_removes_what_hardly_varies(data):
    method, _ = started("inlp", data)
    rows = method.batch(torch.arange(1000))
    noise = torch.randn(1000, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    hidden = (rows.groups[:, None] + noise) * torch.tensor([1, 0.05])

    def distance(ridge):
        left = hidden @ method.nullspace(hidden, rows, 1, ridge)
        return (left[rows.groups == 0].mean(0) - left[rows.groups == 1].mean(0)).norm()

    assert distance(10) < 0.05 < 0.8 < distance(1e-3)


def test_leakage_is_high_if_the_hidden_layer_shows_the_group_and_chance_if_not():
    method, _ = started("ce", toy_problem())
    method.classifier.layers[0][0][:, -1] *= 5
    assert leakage(method, method.classifier) > 95
    method.classifier.layers[0][0][:, [0, 1, -1]] = 0
    assert leakage(method, method.classifier) == pytest.approx(50, abs=5)
