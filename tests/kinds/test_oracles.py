"""The measures of numbers, tags and continuous attributes, against other implementations and known truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn.metrics import true_positive_rate_difference
from scipy.stats import norm, pearsonr, rankdata
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score, r2_score
from torch.nn import functional

import fairsearch
from fairsearch.metrics.attributes import Continuous
from fairsearch.metrics.estimates import estimate
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rows import Rows
from fairsearch.metrics.targets import Classes, Number, Tags

AGE = {"column": "age", "continuous": True}


def numbers(rows=900, shift=0.3, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=rows)
    truth = 50 + 10 * (rng.normal(size=rows) + 0.4 * group)
    noise = rng.normal(size=rows) * (3 + group)
    return pd.DataFrame({"y": truth, "g": group, "prediction": 25 + 0.5 * truth + 10 * shift * (group == 1) + noise})


def tags(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    group, truth = rng.integers(2, size=rows), rng.random((rows, 4)) < [0.5, 0.3, 0.2, 0.1]
    return truth, truth ^ (rng.random((rows, 4)) < 0.05 + 0.1 * group[:, None]), group


def joined(matrix):
    return ["|".join(np.array(list("abcd"))[row]) for row in matrix]


def ages(rows=3000, tilt=0.3, seed=0):
    rng = np.random.default_rng(seed)
    age, label = rng.gamma(2, 15, rows), rng.integers(2, size=rows)
    right = rng.random(rows) < 0.7 + tilt * (rankdata(age) / rows - 0.5) * label
    return pd.DataFrame({"age": age, "y": label, "prediction": np.where(right, label, 1 - label)})


@pytest.mark.parametrize("weighted", [False, True])
def test_a_numbers_scores_agree_with_scikit_learn(weighted):
    table = numbers().assign(w=np.resize([1, 2, 5], 900) if weighted else 1)
    found = fairsearch.audit(table, label="y", kind="number", sensitive="g", weight="w" if weighted else None).scores
    assert found["r2"] == pytest.approx(100 * r2_score(table.y, table.prediction, sample_weight=table.w))
    repeated = table.loc[table.index.repeat(table.w)]
    assert found["correlation"] == pytest.approx(100 * pearsonr(repeated.y, repeated.prediction)[0])
    cells = pd.get_dummies(3 * pd.qcut(repeated.y, 3, labels=False) + repeated.g)
    fit = LinearRegression(fit_intercept=False).fit(np.column_stack([cells, repeated.y]), repeated.prediction)
    gaps = np.ptp(fit.coef_[:9].reshape(3, 3), axis=1) / repeated.y.std(ddof=0)
    errors = np.sqrt([((repeated.y - repeated.prediction)[cells[cell]] ** 2).mean() for cell in cells])
    error_gaps = np.ptp(errors.reshape(3, 3), axis=1) / repeated.y.std(ddof=0)
    assert found["error_gap"] == pytest.approx(100 - 100 * np.sqrt(np.mean(error_gaps**2)))
    assert found["conditional_gap"] == pytest.approx(100 - 100 * np.sqrt(np.mean(gaps**2)))


def test_a_difference_in_the_true_values_is_no_gap_and_opposite_differences_do_not_cancel():
    table = numbers(30_000, shift=0)
    options = {"label": "y", "kind": "number", "sensitive": "g"}
    assert table.groupby("g").prediction.mean().diff().min() > 1.5
    assert fairsearch.audit(table, **options).scores["fairness"] > 98
    table["prediction"] += 2 * np.sign(table.y - table.y.median()) * (table.g == 1)
    assert fairsearch.audit(table, **options).scores["fairness"] < 90


def test_a_few_rows_with_numbers_far_off_leave_the_verdict_open():
    table, options = numbers(shift=0), {"label": "y", "kind": "number", "sensitive": "g", "require": "fairness>=70"}
    few = table.index[(table.g == 0) & (table.y > table.y.quantile(2 / 3) + 1)]
    table = table.drop(table.index[(table.g == 0) & (table.y > table.y.quantile(0.6))].difference(few[:6]))
    assert fairsearch.audit(table, **options).verdict.outcome == "pass"
    table.loc[few[:6], "prediction"] -= 15
    assert "Chance does not explain that" in fairsearch.audit(table, **options).verdict.reason


def test_the_scores_of_tags_agree_with_scikit_learn_and_fairlearn():
    truth, given, group = tags()
    table = pd.DataFrame({"y": joined(truth), "prediction": joined(given), "g": group})
    found = fairsearch.audit(table, label="y", kind="tags", sensitive="g")
    for average in ("micro", "macro"):
        assert found.scores[f"{average}_f1"] == pytest.approx(100 * f1_score(truth, given, average=average))
    gaps = [
        true_positive_rate_difference(*each, sensitive_features=group) for each in zip(truth.T, given.T, strict=True)
    ]
    assert found.scores["tpr_gap"] == pytest.approx(100 - 100 * np.sqrt(np.mean(np.square(gaps))))
    one = fairsearch.audit(table, label="y", kind="tags", sensitive="g", positive="c")
    assert (one.scores["fairness"], one.to_json()["rows"]) == (pytest.approx(100 - 100 * gaps[2]), 900)


def test_recall_by_age_is_a_kernel_regression_on_ranks_whatever_the_unit():
    table = ages()
    near = norm.pdf((rankdata(table.age) - 0.5)[:, None] / len(table), (np.arange(7) + 0.5) / 7, 0.12)
    near /= near.sum(1, keepdims=True)
    curves = [
        [np.average((table.prediction == label)[table.y == label], weights=each[table.y == label]) for each in near.T]
        for label in (0, 1)
    ]
    expected = 100 - 100 * np.sqrt(np.mean(np.ptp(curves, axis=1) ** 2))
    for age in (table.age, np.log(table.age), -table.age):
        found = fairsearch.audit(table.assign(age=age), label="y", sensitive=AGE).scores
        assert found["fairness"] == pytest.approx(expected, abs=0.1)
        assert found["accuracy"] == pytest.approx(100 * np.mean(table.y == table.prediction))


def test_a_dip_in_the_middle_ages_shows_though_two_bins_miss_it():
    table = ages(20_000, tilt=0)
    dip = (np.abs(rankdata(table.age) / len(table) - 0.5) < 0.1) & (table.y == 1)
    table.loc[dip, "prediction"] = 0
    halves = fairsearch.audit(table, label="y", sensitive={"column": "age", "bins": [table.age.median()]})
    assert halves.scores["fairness"] > 97
    assert fairsearch.audit(table, label="y", sensitive=AGE).scores["fairness"] < 75


def counted_numbers(rows, seed, size):
    table, target = numbers(rows, size, seed), Number(54, 10, [50, 58])
    truth = Rows.of(target.standardised(table.y.to_numpy()), Membership.of(table.g.to_numpy(), 3), 3, target)
    measures = Measures(performance="r2", fairness="conditional_gap", target=target)
    return truth.tally(target.standardised(table.prediction.to_numpy())), measures


def counted_ages(rows, seed, size):
    table = ages(rows, size, seed)
    attribute = Continuous.of(table.age.to_numpy(), np.ones(rows))
    truth = Rows.of(table.y.to_numpy(), attribute.membership(table.age.to_numpy(), np.zeros(rows, int)), 2)
    truth = replace(truth, attribute=attribute)
    return truth.tally(table.prediction.to_numpy()), Measures(attribute=attribute)


def counted_tags(rows, seed, size):
    has, given, group = tags(rows, seed)
    truth = Rows.of(has, Membership.of(group, 2), 4, Tags())
    return truth.tally(given), Measures(performance="micro_f1", target=Tags())


@pytest.mark.parametrize(
    ("counted", "size"),
    [(counted_numbers, 0), (counted_numbers, 0.3), (counted_ages, 0), (counted_ages, 0.3), (counted_tags, 0)],
)
def test_the_intervals_hold_the_true_scores_and_are_not_idle(counted, size):
    whole, measures = counted(200_000, 1000, size)
    for role, truth in zip(("performance", "fairness"), measures.point(whole), strict=True):
        counts = (counted(1200, seed, size)[0][None] for seed in range(40))
        low, high = np.array([estimate(each, measures, role).interval() for each in counts]).T
        assert np.mean((low <= truth) & (truth <= high)) >= 0.85
        assert np.median(high - low) < 20


@pytest.mark.parametrize(
    ("target", "truth", "loss"),
    [
        (Classes(), torch.tensor([0, 2, 1]), lambda o, t: functional.cross_entropy(o, t, reduction="sum")),
        (Tags(), torch.eye(3), lambda o, t: functional.binary_cross_entropy_with_logits(o, t, reduction="sum")),
        (Number(), torch.tensor([[0.5], [-1], [2]]), lambda o, t: functional.mse_loss(o, t, reduction="sum") / 2),
    ],
)
def test_a_targets_loss_and_its_written_out_slope_are_torchs(target, truth, loss):
    width = 3 if truth.dim() == 1 else truth.shape[1]
    outputs = torch.randn(2, 3, width, generator=torch.Generator().manual_seed(0), requires_grad=True)
    (expected := sum(loss(member, truth) for member in outputs)).backward()
    torch.testing.assert_close(target.losses(outputs, truth).sum(), expected)
    torch.testing.assert_close(target.errors(outputs.detach(), truth).mT, outputs.grad)
