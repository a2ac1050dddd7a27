"""Linear classifiers, their regularisation, folds and shifts, against scikit-learn and plain PyTorch."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import count, toy_problem

from fairsearch.metrics.measures import Measures
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods import METHODS
from fairsearch.training.optimisers import Adam
from fairsearch.training.problem import Placed
from fairsearch.training.smooth import squared_gap
from fairsearch.training.stack import Classifier, Stack
from fairsearch.training.trainer import Trainer

LINEAR = {"hidden_layers": 0, "standardise": True, "schedule": "linear", "lr": 0.05, "weight_decay": 0.05}
LINEAR |= {"epochs": 30, "eval_every": 30, "n_d": 10, "batch_size": 1024}


@pytest.fixture(scope="module")
def data():
    problem = toy_problem(classes=3).problem
    stretched = {
        name: replace(rows, vectors=rows.vectors * np.arange(1, 9, dtype="f") + 5)
        for name, rows in problem.splits.items()
    }
    return Placed(replace(problem, splits=stretched), dtype=torch.float64)


def trained(name, data, **settings):
    trainer = Trainer(METHODS[name], [METHODS[name].settings_class.pick(settings)], data, seed=0)
    trainer.train()
    return trainer.results()[0]


def logits(result, data, vectors):
    return Classifier(result.shapes, data.new(np.atleast_2d(result.weights))).run(data.new(vectors))[1].mean(0)


def regression(rows):
    return make_pipeline(StandardScaler(), LogisticRegression(C=1 / (LINEAR["weight_decay"] * rows)))


def test_balanced_without_hidden_layers_is_a_weighted_logistic_regression(data):
    rows = data.problem.splits["train"]
    cells = count(rows.labels, rows.labels, rows.groups, n_classes=3, n_groups=2)[0, :2]
    weights = (cells.mean(0) / cells)[rows.groups, rows.labels] ** 1.3
    expected = regression(1000).fit(rows.vectors, rows.labels, logisticregression__sample_weight=weights)
    found = logits(trained("balanced", data, **LINEAR, strength=1.3), data, rows.vectors).softmax(1)
    weaker = regression(1000).fit(rows.vectors, rows.labels, logisticregression__sample_weight=weights ** (1 / 1.3))
    near, far = (np.abs(found.numpy() - each.predict_proba(rows.vectors)).mean() for each in (expected, weaker))
    assert near < 0.008 < 0.016 < far


def test_folds_are_scored_on_pooled_held_out_rows_and_tested_as_their_mean(data):
    rows, test, folds = data.problem.splits["train"], data.problem.splits["test"], np.arange(1000) % 3
    folded = Placed(replace(data.problem, splits={"train": rows, "validation": rows, "test": test}, folds=folds))
    result = trained("ce", folded, **LINEAR)
    held_out = cross_val_predict(regression(667), rows.vectors, rows.labels, cv=PredefinedSplit(folds))
    assert np.abs(result.validation - count(rows.labels, held_out, rows.groups, n_classes=3, n_groups=2)).max() <= 4
    mean = logits(result, folded, test.vectors).argmax(1).numpy()
    assert (len(result.weights), result.test.tolist()) == (3, test.rows.tally(mean).tolist())


def test_weight_decay_and_the_schedule_are_pytorchs():
    stack = Stack([(3, 2)], torch.linspace(-1, 1, 8, dtype=torch.float64)[None].clone())
    weights, bias = (each[0].clone().requires_grad_() for each in stack.layers[0])
    plain = torch.optim.Adam([{"params": [weights], "weight_decay": 0.3}, {"params": [bias]}], lr=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(plain, 1, 0, total_iters=5)
    own = Adam(stack, torch.tensor([0.1]).double(), weight_decay=torch.tensor([0.3]).double(), last_step=5)
    for step in range(5):
        own.gradient.copy_(torch.arange(8.0).cos() * (step - 2))
        weights.grad, bias.grad = (each[0].clone() for each in own.gradients[0])
        for each in (own, plain, schedule):
            each.step()
    torch.testing.assert_close([each[0] for each in stack.layers[0]], [weights, bias], atol=1e-6, rtol=0)


def test_dropout_zeroes_its_share_of_a_row_anew_at_each_step_and_keeps_the_mean(data):
    method = METHODS["ce"]([METHODS["ce"].settings_class(dropout=0.25, n_d=1, hidden=4)], data, 0)
    rows, epochs = torch.arange(1000), Epochs(method)
    kept = [method.batch(rows).inputs / method.inputs, epochs.run(0) or method.batch(rows).inputs / method.inputs]
    assert ((kept[0] == 0).double().mean(), kept[0].mean()) == pytest.approx((0.25, 1), abs=0.02)
    assert ((kept[0] == 0) & (kept[1] == 0)).double().mean() == pytest.approx(0.25**2, abs=0.02)


@pytest.mark.parametrize("independence", ["marginal", "conditional"])
def test_leace_leaves_scores_that_are_uncorrelated_with_the_group(independence, data):
    rows = data.problem.splits["train"]
    scores = logits(trained("leace", data, **LINEAR, independence=independence), data, rows.vectors).numpy()
    strata = rows.labels * (independence == "conditional")
    residual = rows.groups - (np.bincount(strata, rows.groups) / np.bincount(strata))[strata]
    assert np.abs(residual @ scores / 1000).max() < 1e-8 < 0.1 < scores.std(0).min()


def test_dfr_refits_on_rows_that_its_network_has_not_seen(data):
    method = METHODS["dfr"]([METHODS["dfr"].settings_class(hidden_layers=0)], data, 0)
    assert set(method.sample(0)["rows"].ravel() % 4) == {1, 2, 3}
    rows = data.problem.splits["train"]
    cells = count(rows.labels, rows.labels, rows.groups, n_classes=3, n_groups=2)[0, :2]
    vectors, weights = StandardScaler().fit_transform(rows.vectors), (cells.mean(0) / cells)[rows.groups, rows.labels]
    expected = LogisticRegression().fit(vectors[::4], rows.labels[::4], weights[::4]).predict_proba(vectors)
    found = logits(trained("dfr", data, hidden_layers=0, standardise=True, epochs=1), data, rows.vectors).softmax(1)
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [("equalised_odds", equalized_odds_difference), ("demographic_parity", demographic_parity_difference)],
)
def test_the_smooth_gap_of_sure_predictions_is_the_gap(name, oracle):
    labels, predictions, groups = np.random.default_rng(0).integers(3, size=(3, 200))
    in_class, given, in_group = (torch.eye(3)[each] for each in (labels, predictions, groups))
    found = squared_gap(
        50 * given.T, in_class, in_class.T, in_group, Measures(fairness=name, positive=1), least=2
    ).sqrt()
    assert found == pytest.approx(
        oracle(1 * (labels == 1), 1 * (predictions == 1), sensitive_features=groups), abs=1e-6
    )


@pytest.mark.parametrize("hidden_layers", [1, 2])
def test_a_standardised_gate_reads_raw_vectors_as_it_read_standardised_ones(hidden_layers, data):
    method = METHODS["gate"](
        [METHODS["gate"].settings_class(hidden=4, hidden_layers=hidden_layers, standardise=True)], data, 0
    )
    batch, raw = method.batch(torch.arange(20)), method.for_raw_inputs(method.classifier.weights)
    torch.testing.assert_close(
        raw.run(method.inputs[:20], batch.groups), method.classifier.run(batch.inputs, batch.groups)
    )
