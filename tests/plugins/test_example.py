"""The example package, built and installed outside the checkout, and the suites that it runs."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, write_search

from fairsearch.contracts.methods import MethodContract
from fairsearch.contracts.scorers import ScorerContract
from fairsearch.contracts.strategies import simulate
from fairsearch.contracts.toy import toy_problem
from fairsearch.plugins import Match, Method, Request, Scorer, ScorerSettings, Strategy


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return shutil.copytree(ROOT / "examples/plugin", tmp_path_factory.mktemp("example") / "plugin")


@pytest.fixture(scope="module")
def installed(example):
    """The environment of a process that has the package."""
    site = example.parent / "site"
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, example], check=True, capture_output=True)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


@pytest.mark.slow
def test_it_passes_the_contract_suites(example, installed):
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=example, env=os.environ | installed, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_it_runs_on_ray_and_its_results_and_model_need_no_plugin(example, installed, cli, tmp_path):
    write_search(
        tmp_path,
        space={"method": "mean_matching", "lr": [0.01, 0.03], "pull": [1, 10]},
        select={},
        search={"strategy": "climb", "seeds": 1},
    )
    rules = {
        "task": "policies",
        "data": {"path": str(ROOT / "search_spaces/policies_model_labelled.csv"), "folds": 3},
        "scorers": {"fairsearch_example.scorer:Spelling": {"shortest": [3, 5]}},
    }
    (tmp_path / "rules.yaml").write_text(json.dumps(rules))
    assert "there is no method 'mean_matching'" in cli("tune", "toy.yaml", status=2).stderr
    cli("tune", "toy.yaml", "rules.yaml", env=installed)
    cli("export", "runs/toy", "--model", "model", env=installed)

    report = cli.report()
    by_id = {entry["id"]: entry for entry in report["configurations"]}
    best, baseline = by_id[report["best"]], by_id[report["baseline"]]
    assert (best["params"]["method"], len(by_id)) == ("mean_matching", 6)
    assert best["test"]["fairness"] > baseline["test"]["fairness"] + 5
    assert best["leakage"] is not None
    assert [entry["test"]["auc"] > 60 for entry in cli.report("runs/rules")["configurations"]] == [True, True]
    assert len(cli("predict", "model", "toy.csv").stdout.splitlines()) == 1501


class Peeks(Method):
    def penalty(self, batch, hidden, losses):
        return losses[:, self.data.tensor(self.data.problem.splits["train"].groups)[batch.rows] == 0].sum(1) / 32


class Repeats(Strategy):
    def propose(self, seen, *, may_start):
        return [Request(next(self.samples()))] * 2


class Relative(Scorer):
    settings_class, threshold = ScorerSettings, 0.5

    def score(self, sentences):
        return [Match(len(each) / len("".join(sentences))) for each in sentences]


def test_the_suites_catch_classes_that_break_them():
    class RelativeContract(ScorerContract):
        name, settings = f"{__name__}:Relative", {"seeds": "any"}

    with pytest.raises(AssertionError, match="True == False"):
        MethodContract().test_it_reads_sensitive_labels_only_if_it_says_so(Peeks, toy_problem())
    with pytest.raises(AssertionError, match="one training twice"):
        simulate(f"{__name__}:Repeats")
    with pytest.raises(AssertionError, match="approx"):
        RelativeContract().test_a_score_repeats_and_does_not_depend_on_the_other_sentences()
