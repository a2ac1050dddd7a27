"""Programs written against the released `Results` and `Configuration`, which were dataclasses of plain values."""

import json
import pickle
from dataclasses import replace

import pytest
from support import ROOT

import fairsearch

RUNS = ROOT / "tests/stored/format-1/runs"


@pytest.fixture(params=["toy", "policies"])
def results(request):
    return fairsearch.load_results(RUNS / request.param)


def test_results_are_built_from_plain_values(tmp_path):
    entry = fairsearch.Configuration(
        id="a", rank=1, status="complete", seeds=1, params={}, validation={}, test={}, details={"leakage": 60}
    )
    given = {"warnings": ["few rows"], "details": {"note": 1}, "settings": {"a": 2}, "facts": {"rows": 3}, "uid": "u"}
    built = fairsearch.Results(
        name="mine", task="classify", folder=tmp_path, finished=True, configurations=[entry], best=entry, **given
    )
    assert {name: getattr(built, name) for name in given} == given
    written = built.to_json()
    assert (written["warnings"], written["note"], written["facts"]) == (["few rows"], 1, {"rows": 3})
    assert written["configurations"][0]["leakage"] == 60


def test_edits_in_place_reach_the_report_and_a_pickle(results):
    results.warnings.append("Checked by the team.")
    results.details["ticket"] = results.best.details["ticket"] = results.facts["ticket"] = 7
    results.settings["data"]["ticket"] = 7
    for each in (results, pickle.loads(pickle.dumps(results))):
        written = json.loads(fairsearch.render_report(each, format="json"))
        assert (written["ticket"], written["facts"]["ticket"], each.best.to_json()["ticket"]) == (7, 7, 7)
        assert (written["warnings"][-1], each.settings["data"]["ticket"]) == ("Checked by the team.", 7)


@pytest.mark.parametrize(
    ("name", "value"),
    [("warnings", ["w"]), ("details", {"a": 1}), ("settings", {"b": 2}), ("facts", {"c": 3}), ("uid", "u")],
)
def test_a_field_is_replaced_or_set(results, name, value):
    assert getattr(replace(results, **{name: value}), name) == value != getattr(results, name)
    setattr(results, name, value)
    assert getattr(results, name) == value
