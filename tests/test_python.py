"""fairsearch among scikit-learn, pandas and notebooks."""

import gc
import html
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import ROOT

import fairsearch
from fairsearch import FairClassifier, FairRegressor, FairsearchError, InputError
from fairsearch.api import estimator
from fairsearch.contracts.toy import skewed

X, Y, GROUPS = skewed()
STORED = ROOT / "tests/stored/format-1/runs"
QUICK = {
    "space": {"method": "balanced", "lr": 0.02},
    "search.folds": 2,
    "select.ensemble": False,
    "select.finalists": 0,
    "select.adjust": False,
    "model.epochs": 5,
    "search.confirm": 0,
}


@pytest.mark.parametrize("classes", [np.array([10, 2]), np.array([False, True]), np.array(["b", "A"], object)], ids=str)
def test_a_pipeline_clones_fits_pickles_and_gives_labels_of_their_own_type(classes):
    pipeline = clone(make_pipeline(StandardScaler(), FairClassifier(overrides=QUICK)))
    groups = pd.Series(GROUPS).where(np.arange(len(Y)) % 4 > 0)
    found = pipeline.fit(X, classes[Y], fairclassifier__sensitive_features=groups).predict(X)
    assert (found.dtype, pipeline.classes_.tolist()) == (classes.dtype, sorted(classes))
    assert (found == classes[Y]).mean() > 0.7
    assert pipeline[-1].results_.facts["groups"] == ["0", "1"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict_proba(X), pipeline.predict_proba(X))


def test_columns_are_known_by_name_and_the_fitted_search_exports_after_a_pickle(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    fitted = FairClassifier(overrides=QUICK, random_state=None).fit(frame, Y, pd.Series(GROUPS, name="sex"))
    assert fitted.feature_names_in_.tolist() == list(frame)
    with pytest.raises(InputError, match="same order"):
        fitted.predict(frame.iloc[:, ::-1])
    again = pickle.loads(pickle.dumps(fitted))
    for name, search in {"results": fitted.results_, "estimator": again}.items():
        model = fairsearch.load_model(fairsearch.export_model(search, tmp_path / name))
        np.testing.assert_array_equal(model.predict(X).probabilities, fitted.predict_proba(frame))
        assert [each["column"] for each in model.description["data"]["sensitive"]] == ["sex"]
    folder = again.results_.folder
    del again, search
    gc.collect()
    assert not folder.exists()


def test_the_sensitive_column_is_read_by_its_name_and_by_the_overrides():
    with pytest.raises(InputError, match="'religion' is 'none'"):
        FairClassifier().fit(
            X, Y, pd.Series(np.array(["None", "Hindu", "Sikh"])[np.arange(len(Y)) % 3], name="religion")
        )
    ages = pd.Series(20 + 25 * GROUPS + np.linspace(0, 19, len(Y)), name="age")
    for override in ({"data.sensitive.bins": [40]}, {"data.sensitive": {"column": "sensitive_features", "bins": [40]}}):
        fitted = FairClassifier(overrides=QUICK | override).fit(X, Y, ages)
        assert fitted.results_.facts["groups"] == ["under 40", "40 and over"]


def test_sample_weights_reach_the_training_and_a_row_of_weight_0_is_left_out():
    plain, heavy = (FairClassifier(overrides=QUICK).fit(X, Y, GROUPS, weight) for weight in (None, 1 + 3 * Y))
    assert heavy.predict(X).mean() > plain.predict(X).mean() + 0.05
    zeros = FairClassifier(overrides=QUICK).fit(X, Y, GROUPS, sample_weight=np.arange(len(Y)) < 1000)
    fewer = FairClassifier(overrides=QUICK).fit(X[:1000], Y[:1000], GROUPS[:1000])
    np.testing.assert_allclose(zeros.predict_proba(X), fewer.predict_proba(X), atol=1e-5)


def test_a_regressor_answers_in_the_unit_of_its_target():
    pay = 50_000 + 9000 * X[:, 0].astype(float)
    fitted = FairRegressor(overrides=QUICK | {"model.epochs": 20}).fit(X, pay, GROUPS)
    assert fitted.score(X, pay) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("kind", [FairClassifier, FairRegressor])
def test_scikit_learns_own_checks_fail_only_for_known_causes(kind, monkeypatch):
    def with_groups(inputs, labels, sensitive, data=estimator._data):
        return data(inputs, labels, np.random.default_rng(0).permutation(len(inputs)) % 2)

    def cause(error):
        """They fit on a handful of rows, or on noise, where a search rightly has no winner."""
        while error and not isinstance(error, FairsearchError):
            error = error.__cause__ or error.__context__
        return re.search("too few|alone|always|cannot measure", str(error))

    monkeypatch.setattr(estimator, "_data", with_groups)  # The checks pass none.
    settings = QUICK | {"space": {"lr": 0.1, "hidden_layers": 0, "method": "ce"}, "select.min_cell": 1}
    expected = {"check_methods_subset_invariance": "float32 sums depend on the batch in their last digit"}
    checks = check_estimator(kind(overrides=settings), on_fail=None, on_skip=None, expected_failed_checks=expected)
    assert [each["check_name"] for each in checks if each["status"] == "failed" and not cause(each["exception"])] == []
    assert sum(each["status"] == "passed" for each in checks) > 30


@pytest.mark.slow
def test_the_default_search_with_few_sensitive_labels_is_fairer_than_a_plain_regression():
    from fairlearn.metrics import equalized_odds_difference
    from sklearn.linear_model import LogisticRegression

    groups = [group if row % 3 == 0 else None for row, group in enumerate(GROUPS[:1000])]
    fair, plain = FairClassifier().fit(X[:1000], Y[:1000], groups), LogisticRegression().fit(X[:1000], Y[:1000])
    ours, theirs = (
        equalized_odds_difference(Y[1000:], each.predict(X[1000:]), sensitive_features=GROUPS[1000:])
        for each in (fair, plain)
    )
    assert ours < theirs / 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FairClassifier().fit(X, Y), "needs sensitive_features"),
        (lambda: FairClassifier().fit(X, Y[1:], GROUPS), "same rows"),
        (lambda: FairClassifier().fit("a text", Y, GROUPS), "one column of texts"),
        (lambda: FairClassifier().fit(["a", None], [0, 1], [0, 1]), "row 1 is None"),
        (lambda: FairClassifier().fit(["a", "b"], [0, None], [0, 1]), "label in every row"),
        (lambda: FairClassifier().fit(X, X[:, 0], GROUPS), "use FairRegressor"),
        (lambda: FairRegressor().fit(["a", "b"], ["c", "d"], [0, 1]), "y should be numbers"),
        (lambda: FairClassifier().fit(X, Y, GROUPS, -Y), "sample_weight should have a number of at least 0"),
        (lambda: FairClassifier(where="fairnes>=3").fit(X, Y, GROUPS), "fairness"),
        (lambda: fairsearch.load_model(None), "folder should be"),
        (lambda: fairsearch.plan(3), "file should be"),
        (lambda: fairsearch.render_report(STORED / "toy", top="3"), "top should be"),
        (lambda: fairsearch.choose(STORED / "toy", id=5), "id should be"),
        (lambda: fairsearch.choose(STORED / "toy", where=[90]), "where should be"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_an_unfitted_classifier_says_so():
    with pytest.raises(NotFittedError):
        FairClassifier().predict(X)


@pytest.mark.parametrize(("name", "score"), [("toy", "fairness"), ("policies", "f1")])
def test_results_as_a_frame_a_line_and_a_plot(name, score):
    results = fairsearch.load_results(STORED / name)
    frame, best = results.to_frame(), results.best
    assert frame.index.tolist() == [entry.id for entry in results.configurations]
    assert frame.loc[best.id, f"validation_{score}"] == best.validation[score]
    assert best.id in repr(results)
    assert len(repr(results)) < 160
    assert "<svg" in html.unescape(results._repr_html_())
