import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn
from support import count

from fairsearch.metrics.intervals import bootstrap, chance_gaps, interval
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rows import Rows


@st.composite
def tables(draw):
    """Labels, predictions and groups, with at least one row in every cell."""
    classes, groups = draw(st.integers(2, 4)), draw(st.integers(2, 4))
    cells = [(label, group) for label in range(classes) for group in range(groups)]
    rows = np.array(cells + draw(st.lists(st.sampled_from(cells), max_size=40)))
    predictions = draw(st.lists(st.integers(0, classes - 1), min_size=len(rows), max_size=len(rows)))
    return rows[:, 0], np.array(predictions), rows[:, 1]


def scores(labels, predictions, groups, min_cell=1):
    counts = count(labels, predictions, groups, n_classes=labels.max() + 1, n_groups=groups.max() + 1)
    return Measures(min_cell=min_cell).scores(counts)


@pytest.mark.parametrize(
    ("name", "difference"),
    [
        ("tpr_gap", fairlearn.true_positive_rate_difference),
        ("fpr_gap", fairlearn.false_positive_rate_difference),
        ("equalised_odds", fairlearn.equalized_odds_difference),
        ("demographic_parity", fairlearn.demographic_parity_difference),
    ],
)
@given(table=tables())
def test_gaps_agree_with_fairlearn(name, difference, table):
    labels, predictions, groups = table
    gaps = [difference(1 * (labels == c), 1 * (predictions == c), sensitive_features=groups) for c in np.unique(labels)]
    assert scores(*table)[name] == pytest.approx(100 - 100 * np.sqrt(np.mean(np.square(gaps))))


@given(table=tables())
def test_performance_agrees_with_scikit_learn_and_fairlearn(table):
    labels, predictions, groups = table
    found = scores(*table)
    assert found["accuracy"] == pytest.approx(100 * sklearn.accuracy_score(labels, predictions))
    assert found["balanced_accuracy"] == pytest.approx(100 * sklearn.balanced_accuracy_score(labels, predictions))
    assert found["macro_f1"] == pytest.approx(100 * sklearn.f1_score(labels, predictions, average="macro"))
    assert found["lowest_recall"] == pytest.approx(100 * sklearn.recall_score(labels, predictions, average=None).min())
    worst = fairlearn.accuracy_score_group_min(labels, predictions, sensitive_features=groups)
    assert found["worst_group_accuracy"] == pytest.approx(100 * worst)


def test_a_small_cell_is_left_out_and_never_counted_as_fair():
    labels = np.array([0] * 20 + [1] * 12)
    groups = np.array([0] * 10 + [1] * 10 + [0] * 10 + [1] * 2)
    predictions = labels.copy()
    predictions[:3] = 1
    assert scores(labels, predictions, groups, min_cell=10)["fairness"] == pytest.approx(70)
    assert scores(labels, predictions, groups, min_cell=1)["fairness"] == pytest.approx(100 - 30 / np.sqrt(2))
    assert scores(labels, predictions, groups, min_cell=11)["fairness"] is None


def test_rows_of_unknown_group_count_for_performance_only():
    found = scores(np.array([0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 0]), np.array([0, 1, 0, 1, -1]))
    assert (found["performance"], found["fairness"]) == (80, 100)


@pytest.mark.parametrize(
    ("measure", "expected"), [("accuracy", 70), ("balanced_accuracy", 50), ("macro_f1", 100 * 7 / 17)]
)
def test_the_best_constant_predictor(measure, expected):
    rows = np.array([[40, 10], [30, 20], [0, 0]])
    assert Measures(performance=measure).constant_performance(rows) == pytest.approx(expected)


def noisy(rows=2000):
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(2, size=(2, rows))
    predictions = np.where(rng.random(rows) < 0.8, labels, 1 - labels)[None]
    return Rows.of_classes(labels, groups, n_classes=2, n_groups=2), predictions


def test_the_bootstrap_gives_the_binomial_interval_and_is_paired():
    rows, predictions = noisy()
    samples, share = bootstrap(rows, predictions, Measures()), np.mean(predictions == rows.truth)
    half = 196 * np.sqrt(share * (1 - share) / len(rows))
    assert interval(samples[:, 0]) == pytest.approx([100 * share - half, 100 * share + half], abs=0.2)
    opposite = bootstrap(rows, 1 - predictions, Measures())
    assert samples[:, 0] + opposite[:, 0] == pytest.approx(100)


def test_cells_of_one_row_still_give_the_binomial_interval():
    labels, groups = np.arange(100) // 2, np.arange(100) % 2
    predictions = np.where(np.random.default_rng(0).permutation(100) < 50, labels, (labels + 1) % 50)
    samples = bootstrap(
        Rows.of_classes(labels, groups, n_classes=50, n_groups=2), predictions[None], Measures(min_cell=1)
    )
    assert interval(samples[:, 0]) == pytest.approx([50 - 9.8, 50 + 9.8], abs=1.5)
    assert np.ptp(interval(samples[:, 1])) > 10


@pytest.mark.parametrize("most_shuffled", [2000, 1999])
def test_the_noise_floor_is_the_sampling_error_of_a_difference_in_rates(most_shuffled, monkeypatch):
    monkeypatch.setattr("fairsearch.metrics.intervals._MOST_SHUFFLED_ROWS", most_shuffled)
    gaps = chance_gaps(*noisy(), Measures(), shuffles=1000)
    assert np.sqrt(np.mean(gaps**2)) == pytest.approx(100 * np.sqrt(2 * 0.8 * 0.2 / 500), rel=0.08)
