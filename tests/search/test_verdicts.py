"""What a search may call fair, and the one rule by which it selects."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from support import Spy, search, toy_rows, write_csv, write_search

import fairsearch
from benchmarks.made_up import CELLS, add, made_up, training
from fairsearch.config.document import parse_value
from fairsearch.config.search import SearchSection
from fairsearch.config.space import build_space, configuration_id
from fairsearch.errors import FairsearchError, InputError, Status
from fairsearch.metrics.constraint import Constraint
from fairsearch.search.classify.records import ClassifyTraining
from fairsearch.search.records import Pack
from fairsearch.search.rule import Point, Rule
from fairsearch.search.strategies import STRATEGIES
from fairsearch.search.strategies.strategy import Observation
from fairsearch.tracking.contents import summary

ONE = {"space": {"lr": 0.02}, "search": {"seeds": 1}}


def test_a_search_that_cannot_compare_a_class_says_so_first_and_recommends_nothing(tmp_path, caplog):
    rows = pd.DataFrame(toy_rows())
    rare = rows.query("split == 'validation' and job == 'nurse' and gender == 'M'").index[9:]
    said = []
    spy = Spy(lambda job, count: said.append("cannot measure fairness" in caplog.text))
    results = search(write_search(tmp_path, rows.drop(rare).to_dict("records"), **ONE), pool=spy)
    assert (said[0], results.best, results.status) == (True, None, Status.PARTIAL)
    assert results.to_json()["verdict"] == "unknown"
    assert "1 more row of nurse / M" in results.warnings[0]
    for where in ((), "fairness>=50"):
        with pytest.raises(FairsearchError, match="verdict is unknown"):
            fairsearch.export_model(results, tmp_path / "model", where=where)
    card = fairsearch.export_model(results, tmp_path / "model", id=results.ranked()[0].id) / "README.md"
    assert "**unknown** on validation" in card.read_text()


def test_confidence_turns_a_bare_pass_into_unknown_and_says_what_would_settle_it(tmp_path):
    ledger = made_up(tmp_path)
    only = add(ledger, 0, [(88, 96)], hits=[[90, 90], [86, 86], [0, 0]])
    ledger.set_progress(finished=True)
    assert fairsearch.choose(tmp_path, where="fairness>=93").id == only
    assert (
        json.loads(fairsearch.export(tmp_path, where="fairness>=80", confidence=0.95, format="json"))["verdict"]
        == "pass"
    )
    with pytest.raises(FairsearchError, match=r"verdict is unknown.*95% interval.*about [\d,]+ such rows"):
        fairsearch.choose(tmp_path, where="fairness>=93", confidence=0.95)
    with pytest.raises(InputError, match=r"from 0\.5 to 0\.99"):
        fairsearch.choose(tmp_path, where="fairness>=93", confidence=95)
    strict = made_up(tmp_path / "strict", select={"where": "fairness>=93", "confidence": 0.95})
    add(strict, 0, [(88, 96)], hits=[[90, 90], [86, 86], [0, 0]])
    results = fairsearch.load_results(tmp_path / "strict")
    assert (results.best, results.to_json()["verdict"]) == (None, "unknown")


def with_test_rows(folder, *fairness, **select):
    """Models that validation ranks in this order, with 100 test rows a cell and these gaps in both classes."""
    ledger, ids = made_up(folder, select={"where": "fairness>=90"} | select), []
    for index, value in enumerate(fairness):
        done = training(index, 0, (90 - index, 100), hits=[[97, 97], [97, 97], [0, 0]]).to_json()
        done["result"]["test"] |= {"fairness": value}
        done["result"]["counts"]["test"] = [CELLS, CELLS, [[97, 97], [value - 3] * 2, [0, 0]]]
        ledger.add_trainings(Pack((done["id"],), 0, 200), [ClassifyTraining(**done)])
        ids.append(done["id"])
    ledger.set_progress(finished=True)
    return fairsearch.load_results(folder), ids


@pytest.mark.parametrize(
    ("fairness", "confidence", "on_test", "overall"),
    [
        (92, None, "pass", "pass"),
        (88, None, "unknown", "pass"),
        (70, None, "fail", "fail"),
        (100, 0.95, "pass", "pass"),
        (92, 0.95, "unknown", "unknown"),
        (70, 0.95, "fail", "fail"),
    ],
)
def test_the_test_rows_judge_the_winner_and_never_pick_another(
    fairness, confidence, on_test, overall, tmp_path, caplog
):
    results, (winner, _) = with_test_rows(tmp_path, fairness, 100, confidence=confidence)
    for shown in (results.to_json(), results.best.to_json(), summary(results).tags):
        assert (shown["test_verdict"], shown["verdict"]) == (on_test, overall)
    assert (results.best.id, results.status) == (winner, Status.DONE if overall == "pass" else Status.PARTIAL)
    text, page = (fairsearch.render_report(results, format=each) for each in ("table", "html"))
    assert f"Verdict on the test rows: {on_test}" in text
    assert ("pass" in text) == (on_test == "pass")
    assert f'class="verdict {on_test}"' in page
    assert ("Not recommended" in text) == (overall == "fail")
    if overall == "pass":
        assert fairsearch.choose(results).id == winner
        assert (f"on the test rows: the score is {fairness}.00" in caplog.text) == (on_test == "unknown")
        return
    with pytest.raises(FairsearchError, match=f"chose {winner}, and its verdict is {overall}.*on the test rows"):
        fairsearch.choose(results)
    assert fairsearch.choose(results, id=winner).verdict.outcome == overall


def test_test_rows_that_refute_reach_the_card_and_stop_an_export(tmp_path):
    rows = toy_rows()
    for row in rows[1100::2]:
        row["job"] = row["job"] if row["gender"] == "F" else {"nurse": "surgeon", "surgeon": "nurse"}[row["job"]]
    space = {"method": "balanced", "lr": 0.02}
    results = search(write_search(tmp_path, rows, **ONE | {"space": space}), {"select.where": "fairness>=80"})
    with pytest.raises(FairsearchError, match="on the test rows: the score is"):
        fairsearch.export_model(results, tmp_path / "model", where="fairness>=80")
    card = (fairsearch.export_model(results, tmp_path / "model", id=results.best.id) / "README.md").read_text()
    assert card.index("**fail** on the test rows") < card.index("**pass** on validation")
    for named in ("toy.csv", "400 test", "attribute is gender", f"baseline, {results.baseline.id}", "## Intended use"):
        assert named in card


@pytest.mark.parametrize(("test_rows", "margin", "winner"), [(100, True, 1), (100_000, True, 0), (100, False, 0)])
def test_a_new_search_aims_past_the_bound_by_what_its_test_rows_need(test_rows, margin, winner, tmp_path):
    cells = {"train": CELLS, "validation": CELLS, "test": [[test_rows] * 2] * 2 + [[0, 0]]}
    ledger = made_up(tmp_path, facts={"margin": margin, "cells": cells}, select={"where": "fairness>=90"})
    points = [(95, 91), (84, 97), (75, 100)]
    ids = [add(ledger, at, [each], hits=[[95, 95], [each[1] - 5] * 2, [0, 0]]) for at, each in enumerate(points)]
    assert fairsearch.load_results(tmp_path).best.id == ids[winner]
    made_up(tmp_path, facts={"margin": margin, "cells": cells})
    assert fairsearch.choose(tmp_path, partial=True).id == ids[0]
    assert fairsearch.choose(tmp_path, where="fairness>=90", partial=True).id == ids[winner]


@pytest.mark.parametrize(
    ("rare", "holdout", "shows_nothing"), [(400, None, False), (130, 0.25, False), (30, None, True)]
)
def test_init_sizes_the_test_split_for_its_smallest_cell_or_says_what_it_cannot_show(
    rare, holdout, shows_nothing, tmp_path
):
    cells = [("nurse", "F")] * 400 + [("surgeon", "M")] * 400 + [("surgeon", "F")] * 400 + [("nurse", "M")] * rare
    rows = [
        {"text": f"Text number {at} of these.", "job": job, "gender": group} for at, (job, group) in enumerate(cells)
    ]
    draft = fairsearch.init(
        write_csv(tmp_path / "rows.csv", rows), tmp_path / "rows.yaml", label="job", sensitive="gender"
    )
    assert parse_value(draft.path.read_text(), "draft")["data"].get("holdout") == holdout
    said = " ".join(draft.findings)
    assert ("nothing of nurse / M" in said) == shows_nothing
    if rare == 400:  # With 60 rows a cell and a recall of 85%, a difference between two has an error of 6.5 points.
        assert "240 test rows" in said
        assert 78 <= int(re.search(r"fairness>=(\d+)", said)[1]) <= 88


def test_a_warning_about_the_data_reaches_the_json_the_page_mlflow_and_the_card(tmp_path):
    rows = toy_rows()
    rows[-1]["embedding"] = rows[0]["embedding"]
    results = search(write_search(tmp_path, rows, **ONE), {"select.positive": "Nurse", "select.where": "fairness>=1"})
    page = fairsearch.render_report(results.folder, format="html")
    card = (fairsearch.export_model(results, tmp_path / "model") / "README.md").read_text()
    for shown in (
        fairsearch.render_report(results.folder, format="json"),
        page,
        card,
        summary(results).tags["warnings"],
    ):
        assert "The train and the test split share 1 embedding" in shown
    assert page.index('class="verdict pass"') < page.index("Recommended: ") < page.index('class="bound y"')
    hits = np.array(results.best.trainings[0].result["counts"]["test"])[:, :2, 0]
    assert results.best.test["fairness"] == pytest.approx(100 - 100 * np.ptp(hits[2] / hits[0]))


@pytest.mark.parametrize("name", ["halving", "guided", "optuna"])
def test_adaptive_strategies_go_where_the_requirement_is_met(name):
    """The nearest to the utopia point lie at a small beta, and only the largest few are fair enough."""
    space = build_space({"epochs": 90}, {"beta": list(range(1, 91))})

    def fair_enough(requirements):
        rule, seen = Rule(constant=50, min_gain=0.1, requirements=requirements), {}
        section = SearchSection(strategy=name, max_configurations=36, seeds=1)
        strategy = STRATEGIES[name](space, section, constant=50, min_gain=0.1, rule=rule)
        while requests := strategy.propose([seen[id] for id in sorted(seen)], may_start=True):
            for request in requests:
                beta, id = request.params["beta"], configuration_id(request.params)
                scores = {"performance": 95 - beta / 4, "fairness": 90 + beta / 10}
                point = Point(list(scores.values()), [each.shortfall(scores) for each in requirements])
                seen.setdefault(id, Observation(id=id, params=request.params, points={})).points[request.until] = point
        return sum(each.params["beta"] >= 75 for each in seen.values() if None in each.points)

    assert fair_enough([Constraint("fairness", ">=", 97.5)]) >= fair_enough([]) + 3


def test_fairness_that_only_lowers_the_better_served_is_named(tmp_path):
    def warnings(folder, hits, before=((99, 99), (80, 80))):
        ledger = made_up(folder)
        add(ledger, 0, [(88, 99)], hits=[*hits, [0, 0]])
        add(ledger, 1, [(90, 80)], method="ce", hits=[*before, [0, 0]])
        return " ".join(fairsearch.load_results(folder).warnings)

    assert "only by serving the better-served groups worse" in warnings(tmp_path / "down", [[80, 80], [80, 80]])
    assert "only by serving" not in warnings(tmp_path / "up", [[88, 88], [88, 88]])
    assert "only by serving" not in warnings(tmp_path / "level", [[88, 88], [88, 88]], [[99, 99], [99, 99]])


@pytest.mark.parametrize(("hits", "winner"), [(87, "ce"), (70, "wfc")])
def test_a_plain_model_that_is_as_fair_as_can_be_measured_wins(hits, winner, tmp_path):
    ledger = made_up(tmp_path, search={"folds": 3})
    add(ledger, 0, [(88, 100)])
    add(ledger, 1, [(89, 10 + hits)], method="ce", hits=[[90, 90], [hits, hits], [0, 0]])
    assert fairsearch.load_results(tmp_path).best.params["method"] == winner


def test_a_plug_in_measure_ranks_a_search_whose_report_does_not_need_it(tmp_path, monkeypatch):
    (tmp_path / "ratio.py").write_text(
        "from fairsearch.plugins import Measure\n"
        "class Ratio(Measure):\n"
        "    def __call__(self, counts, min_cell):\n"
        "        right = counts[..., 2, :-1, :].sum(-1) / counts[..., 0, :-1, :].sum(-1)\n"
        "        return 100 * right.min(-1) / right.max(-1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    file = write_search(tmp_path, **ONE)
    with pytest.raises(InputError, match="is a measure of fairness"):
        search(file, {"select.performance": "ratio:Ratio"})
    results = search(file, {"select.fairness": "ratio:Ratio", "select.where": "fairness>=50", "select.finalists": 1})
    rows, _, hits = np.array(results.best.trainings[0].result["counts"]["test"])[:, :2].sum(-1)
    assert results.best.test["fairness"] == pytest.approx(100 * (hits / rows).min() / (hits / rows).max())
    monkeypatch.setattr("fairsearch.registry.Registry.__getitem__", None)
    assert "Verdict on the test rows: pass" in fairsearch.render_report(results.folder)
