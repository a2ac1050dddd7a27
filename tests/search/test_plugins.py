"""Methods, strategies and scorers from outside the package, in this process."""

import pickle
import sys

import pandas as pd
import pytest
from support import ROOT, Spy, search, toy_rows, write_search

import fairsearch
from fairsearch.config.cluster import ClusterFile
from fairsearch.config.files import open_search
from fairsearch.errors import InputError, Status
from fairsearch.policies.scorers import SCORERS
from fairsearch.predictors import CLASSIFIERS
from fairsearch.search.classify.task import open_task
from fairsearch.search.ledger import Ledger
from fairsearch.search.strategies import STRATEGIES
from fairsearch.training.methods import METHODS

CODE = """
from dataclasses import dataclass
from fairsearch.policies.scorers.scorer import Match, Scorer, ScorerSettings
from fairsearch.search.strategies.strategy import Request, Strategy
from fairsearch.training.method import Method
from fairsearch.training.settings import Settings, setting
from fairsearch.training.stack import Classifier

@dataclass(frozen=True, kw_only=True)
class ShrinkSettings(Settings):
    shrink: float = setting(0.1, most=1, own=True)
    beta: int = setting(1, least=-5)

class Shrink(Method):
    settings_class = ShrinkSettings

@dataclass(frozen=True, kw_only=True)
class BareSettings(Settings):
    weight: float = 1.0

class Bare(Method):
    settings_class = BareSettings

class Flipped(Classifier):
    def run(self, inputs, groups=None):
        hidden, logits = super().run(inputs, groups)
        return hidden, -logits

class Flip(Method):
    classifier_class = Flipped

class First(Strategy):
    def propose(self, seen, *, may_start):
        return [Request(next(self.space[0].grid()))]

class Length(Scorer):
    settings_class, threshold = ScorerSettings, 0.5
    def score(self, sentences):
        return [Match(min(1, len(each) / 300)) for each in sentences]
"""
SHRINK = "outside.parts:Shrink"


def forget():
    for name in ("outside", "outside.parts"):
        sys.modules.pop(name, None)
    for registry in (METHODS, SCORERS, STRATEGIES, CLASSIFIERS):
        registry._imported.clear()
        vars(registry).pop("_installed", None)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """A folder on the path with the package `outside`, installed under the short name `shrink`."""
    files = {
        "outside/__init__.py": "",
        "outside/parts.py": CODE,
        "outside/broken.py": "1 / 0",
        "outside-1.dist-info/METADATA": "Name: outside\nVersion: 1\n",
        "outside-1.dist-info/entry_points.txt": f"[fairsearch.methods]\nshrink = {SHRINK}\n",
    }
    for name, text in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    forget()
    yield tmp_path / "site"
    forget()


def uninstall(site):
    sys.path.remove(str(site))
    forget()


def labels(model):
    return next(fairsearch.predict(model, pd.DataFrame(toy_rows()[-400:])))["prediction"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.method": "absent.parts:Shrink"}, "cannot import the method .*No module named 'absent'.*PYTHONPATH"),
        ({"model.method": "outside.parts:Shrunk"}, "has no attribute 'Shrunk'"),
        ({"space.method": ["ce", "outside.broken:Any"]}, "ZeroDivisionError"),
        ({"model.method": "outside.parts:First"}, "must be a subclass of fairsearch.plugins.Method"),
        ({"model.method": "__main__:Mine"}, "Move the class to a module"),
        ({"model.method": "outside.parts:Bare"}, "a number's through setting"),
        ({"model.method": "shrunk"}, "Did you mean 'shrink'"),
        ({"search.strategy": SHRINK}, "search.strategy: .*subclass of fairsearch.plugins.Strategy"),
        ({"model.shrink": 0.5}, "unknown key 'shrink'"),
        ({"model.method": "shrink", "space": {"shrink": [0.5, 2]}}, "space.shrink: must be at most 1"),
        ({"space.method": ["wfc", "shrink"]}, "space.beta: must be a whole number, not 0.5"),
    ],
    ids=str,
)
def test_a_bad_plugin_or_setting_is_refused_before_anything_starts(changes, message, search_file, tmp_path):
    with pytest.raises(InputError, match=message):
        fairsearch.tune(search_file, overrides=changes, runs=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_a_method_and_a_strategy_train_and_the_model_predicts_without_them(site, tmp_path):
    file = write_search(tmp_path, space={"method": "shrink", "lr": 0.02, "beta": [-2, 3]})
    results = search(file, {"search.strategy": "outside.parts:First", "search.baseline": False})
    assert [(entry.params["method"], entry.params["beta"]) for entry in results.ranked()] == [("shrink", -2)]
    task = open_task(open_search(file, {"space": {"method": "ce"}}), ClusterFile())
    assert task.plugin_modules(Ledger(tmp_path / "new")) == set()
    assert task.plugin_modules(Ledger(results.folder)) == {"outside.parts"}
    expected = labels(model := fairsearch.export_model(results, tmp_path / "model"))
    uninstall(site)
    assert labels(model) == expected
    with pytest.raises(InputError, match="needs its plug-in"):
        fairsearch.export_model(results, tmp_path / "again")
    with pytest.raises(InputError, match="has trainings of a plug-in: there is no method 'shrink'"):
        task.plugin_modules(Ledger(results.folder))


def test_a_worker_needs_the_module_but_not_its_entry_point(site, tmp_path):
    spy, file = Spy(), write_search(tmp_path, space={"method": "shrink", "lr": 0.02})
    search(file, {"search.baseline": False, "select.finalists": 1}, pool=spy)
    sent = pickle.dumps(spy.jobs)
    (site / "outside-1.dist-info/entry_points.txt").unlink()
    forget()
    train, _, examine, _ = (job(spy.worker) for job in pickle.loads(sent))
    assert ("shrink" in METHODS, train.trainings[0].status, len(examine.leakage)) == (False, "done", 2)


def test_a_model_with_a_classifier_of_its_own_uses_it_or_says_that_it_is_missing(site, tmp_path):
    results = search(
        write_search(tmp_path, space={"method": "outside.parts:Flip", "lr": 0.02}), {"search.baseline": False}
    )
    model = fairsearch.export_model(results, tmp_path / "model", seed=0)
    right = sum(found == row["job"] for found, row in zip(labels(model), toy_rows()[-400:], strict=True))
    assert right / 4 == results.best.trainings[0].measured.test["accuracy"] > 80
    uninstall(site)
    with pytest.raises(InputError, match=r"cannot import the classifier 'outside\.parts:Flipped'"):
        fairsearch.load_model(model)


def test_a_scorer_is_searched_and_its_settings_can_be_set(tmp_path):
    file, name = ROOT / "tests/stored/format-1/policies.yaml", "outside.parts:Length"
    results = search(file, {f"scorers.{name}.seeds": ["any"]}, runs=tmp_path)
    assert results.status == Status.DONE
    assert {entry.params["scorer"] for entry in results.ranked()} == {"keyword", name, "combined"}
    with pytest.raises(InputError, match=r"subclass of fairsearch\.plugins\.Scorer"):
        search(file, {"scorers": {SHRINK: {}}}, runs=tmp_path)
