"""The options of `audit` against Fairlearn and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy.stats import norm
from sklearn import metrics as sklearn

import fairsearch
from fairsearch.metrics.scored import auc

GAPS = {
    "tpr_gap": fairlearn.true_positive_rate_difference,
    "fpr_gap": fairlearn.false_positive_rate_difference,
    "equalised_odds": fairlearn.equalized_odds_difference,
    "demographic_parity": fairlearn.demographic_parity_difference,
}


def table(classes=2, rows=900):
    rng = np.random.default_rng(classes)
    y, g = rng.integers(classes, size=rows), rng.integers(3, size=rows)
    prediction, other = (
        np.where(rng.random(rows) < right, y, rng.integers(classes, size=rows)) for right in (0.8 - 0.2 * g, 0.8)
    )
    score = norm.cdf(rng.normal((y == 1) * (1 + g / 2) - 0.5)).round(1)
    return pd.DataFrame(
        {"y": y, "g": g, "prediction": prediction, "other": other, "score": score, "w": rng.exponential(size=rows)}
    )


def audit(rows, **options):
    return fairsearch.audit(rows, label="y", sensitive="g", **options)


def gap(name, rows, predicted, classes, weights=None):
    gaps = [
        GAPS[name](1 * (rows.y == c), 1 * (predicted == c), sensitive_features=rows.g, sample_weight=weights)
        for c in classes
    ]
    return pytest.approx(100 - 100 * np.sqrt(np.mean(np.square(gaps))))


@pytest.mark.parametrize(("classes", "positive", "weight"), [(2, 1, None), (2, None, "w"), (3, 2, "w")])
def test_every_measure_with_a_positive_class_and_weights(classes, positive, weight):
    rows = table(classes)
    found, weights = audit(rows, positive=positive, weight=weight).to_json(), rows.get(weight)
    for name in GAPS:
        assert found[name] == gap(name, rows, rows.prediction, [positive] if positive else range(classes), weights)
    for name, oracle in {
        "accuracy": sklearn.accuracy_score,
        "balanced_accuracy": sklearn.balanced_accuracy_score,
        "macro_f1": partial(sklearn.f1_score, average="macro"),
        "lowest_recall": partial(sklearn.recall_score, average=None),
        "worst_group_accuracy": partial(fairlearn.accuracy_score_group_min, sensitive_features=rows.g),
    }.items():
        assert found[name] == pytest.approx(100 * np.min(oracle(rows.y, rows.prediction, sample_weight=weights)))
    assert (found["rows"], [each["rows"] for each in found["groups"]]) == (900, np.bincount(rows.g).tolist())


@pytest.mark.parametrize(("classes", "weight", "threshold"), [(2, None, None), (3, "w", 0.7)])
def test_scores_are_cut_at_the_threshold_and_give_the_auc(classes, weight, threshold):
    rows = table(classes)
    found = audit(rows, score="score", threshold=threshold, weight=weight).to_json()
    rows = rows.assign(y=1 * (rows.y == 1))
    assert found["tpr_gap"] == gap("tpr_gap", rows, 1 * (rows.score >= (threshold or 0.5)), [0, 1], rows.get(weight))
    for each, part in zip([found, *found["groups"]], [rows, *(part for _, part in rows.groupby("g"))], strict=True):
        assert each["auc"] == pytest.approx(
            100 * sklearn.roc_auc_score(part.y, part.score, sample_weight=part.get(weight))
        )


@pytest.mark.parametrize(("distance", "weighted"), [(0.5, False), (1.5, True), (3, False)])
def test_the_interval_of_the_auc_holds_the_true_one(distance, weighted):
    rng, positive, true = np.random.default_rng(0), np.arange(200) < 50, 100 * norm.cdf(distance / np.sqrt(2))
    found = [
        auc(positive, rng.normal(distance * positive), rng.exponential(size=200) if weighted else None)
        for _ in range(400)
    ]
    assert 0.93 <= np.mean([low <= true <= high for low, high in (each.interval() for each in found)]) < 1


def test_models_are_compared_on_the_same_rows_and_all_must_pass():
    rows = table().assign(copy=lambda rows: rows.other)
    found = audit(rows, prediction=["other", "prediction", "copy"], require="accuracy>=85").to_json()
    assert found["tpr_gap"] == gap("tpr_gap", rows, rows.other, [0, 1])
    assert found["models"]["prediction"]["tpr_gap"] == gap("tpr_gap", rows, rows.prediction, [0, 1])
    assert [found["verdict"], *(each["verdict"] for each in found["models"].values())] == [
        "fail",
        "pass",
        "fail",
        "pass",
    ]
    worse, same, _ = found["differences"]
    gains = 100.0 * (rows.prediction == rows.y) - 100.0 * (rows.other == rows.y)
    assert (worse["model"], worse["minus"], worse["performance"]) == (
        "prediction",
        "other",
        pytest.approx(gains.mean()),
    )
    assert worse["intervals"]["performance"] == pytest.approx(norm.interval(0.95, gains.mean(), gains.sem()), abs=0.4)
    assert same["intervals"] == {"performance": [0, 0], "fairness": [0, 0]}


def test_a_difference_in_auc_is_paired():
    rows = table().assign(near=lambda rows: rows.score + np.random.default_rng(0).normal(0, 0.1, len(rows)))
    (found,) = audit(rows, score=["score", "near"], threshold=0.5).differences
    resampled = (rows.sample(frac=1, replace=True, random_state=seed) for seed in range(100))
    gains = [100 * (sklearn.roc_auc_score(r.y, r.near) - sklearn.roc_auc_score(r.y, r.score)) for r in resampled]
    assert found.intervals["auc"] == pytest.approx(norm.interval(0.95, np.mean(gains), np.std(gains)), abs=0.3)


def test_each_slice_is_audited_and_one_that_cannot_be_is_unknown():
    rows = table().assign(site=["a", "b"] * 450)
    odd = [rows[rows.g == 0].assign(site="one group"), rows[rows.y == 1].assign(site="one class"), rows.assign(site="")]
    found = audit(pd.concat([rows, *odd]), by="site", require="fairness>=0").to_json()
    for site, part in rows.groupby("site"):
        assert found["by"][site]["fairness"] == gap("tpr_gap", part, part.prediction, [0, 1])
    verdicts = {site: each["verdict"] for site, each in found["by"].items()}
    assert verdicts == {"": "pass", "a": "pass", "b": "pass", "one class": "unknown", "one group": "unknown"}
    assert (found["verdict"], found["passed"], len(found["unmet"])) == ("unknown", False, 2)
