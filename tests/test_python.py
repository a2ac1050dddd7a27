"""fairsearch among scikit-learn, pandas and notebooks."""

import html
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ROOT

import fairsearch
from fairsearch import FairClassifier, InputError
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
