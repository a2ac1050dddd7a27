"""Searching with guessed groups, asking for more labels, and taking the answers in."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import Spy, ranking, search, split_of, toy_rows, write_search

import fairsearch
from fairsearch.cli.live import next_commands
from fairsearch.errors import FairsearchError, InputError, Status
from fairsearch.search.classify.groups.fitting import fit_guess
from fairsearch.tracking.contents import standing, summary
from fairsearch.training.guesser import Guesser

TRUTH = pd.DataFrame(toy_rows())
FEW = TRUTH.assign(gender=TRUTH["gender"].where(TRUTH.index % 25 == 0, ""))
SECTIONS = {
    "model": {"method": "balanced", "groups": "estimated", "hidden_layers": 0, "lr": 0.03, "epochs": 6, "n_d": 8},
    "space": {"strength": [0.5, 1]},
    "search": {"seeds": 1, "folds": 3},
    "select": {"groups": "estimated", "finalists": 1},
}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return search(write_search(tmp_path_factory.mktemp("search"), FEW.to_dict("records"), **SECTIONS))


@pytest.fixture(scope="module")
def sheet(first):
    asked = pd.DataFrame(fairsearch.label(first, rows=120))
    return asked.assign(gender=TRUTH["gender"][asked["table_row"] - 1].to_numpy())


def answered(first, folder, sheet, pool=None, **options):
    shutil.copytree(first.folder.parents[1], folder)
    sheet.to_csv(folder / "sheet.csv", index=False, **options)
    return search(folder / "toy.yaml", {"data.answers": str(folder / "sheet.csv")}, pool=pool)


def interval(results):
    return results.best.details["intervals"]["validation"]["fairness"]


def test_a_few_labels_give_a_fair_model_and_its_figures_are_marked_everywhere(first, tmp_path):
    model = fairsearch.export_model(first, tmp_path / "model")
    plain = fairsearch.export_model(first, tmp_path / "plain", id=first.baseline.id)
    fairness = [fairsearch.audit(TRUTH, model=each).scores["fairness"] for each in (plain, model)]
    assert fairness[0] + 20 < fairness[1]
    assert interval(first)[0] < fairness[1]
    assert first.to_json()["estimated"] is True
    assert standing(first.best, first).tags["groups"] == summary(first).tags["groups"] == "estimated"
    for format in ("table", "html", "markdown"):
        assert "stimated fairness" in fairsearch.render_report(first, format=format)
    assert "every gap is an estimate" in (model / "README.md").read_text()


def test_a_guess_alone_never_passes(first):
    bound = int(first.best.validation["fairness"])
    with pytest.raises(FairsearchError, match=r"verdict is unknown.*sensitive label"):
        fairsearch.choose(first, where=f"fairness>={bound}")
    assert fairsearch.choose(first, where=f"fairness>={int(interval(first)[0])}") is first.best


def test_an_open_verdict_leads_to_more_labels_and_not_to_an_export(first, tmp_path):
    folder = shutil.copytree(first.folder.parents[1], tmp_path / "search")
    bound = int(first.best.validation["fairness"])
    unsettled = search(folder / "toy.yaml", {"select.where": f"fairness>={bound}"})
    steps = [[command.split()[1] for command in next_commands(each)[2:]] for each in (first, unsettled)]
    assert steps == [["export", "export"], ["label"]]


def test_the_sheet_asks_for_unlabelled_rows_outside_the_test_split_and_gives_no_guess_away(first):
    asked = pd.DataFrame(fairsearch.label(first, rows=120))
    rows = FEW.loc[asked["table_row"] - 1]
    assert list(asked) == ["table_row", "gender", "fairsearch_key", "fairsearch_chance"]
    assert (len(set(rows.index)), set(rows["gender"]), set(asked["gender"])) == (120, {""}, {""})
    assert "test" not in set(rows["split"])
    with pytest.raises(InputError, match="1,056 validation rows lack"):
        fairsearch.label(first, rows=2000)


def test_answers_narrow_the_interval_and_nothing_is_trained_again(first, sheet, tmp_path):
    results = answered(first, tmp_path / "clean", sheet, spy := Spy())
    assert (spy.trained, results.facts["labels"]["rows"]["validation"]) == ([], 44 + 120)
    assert np.ptp(interval(results)) < np.ptp(interval(first))
    following = pd.DataFrame(fairsearch.label(results, rows=50))
    assert following["fairsearch_key"][0].startswith("sheet2-")
    assert not set(following["table_row"]) & set(sheet["table_row"])
    resaved = sheet.assign(gender=sheet["gender"].str.lower() + " ", note="seen").sort_values("table_row").iloc[:, ::-1]
    again = answered(first, tmp_path / "resaved", resaved, sep=";", decimal=",", encoding="utf-16")
    assert interval(again) == pytest.approx(interval(results))


def test_with_relearn_new_answers_train_the_models_again_once_and_the_earlier_results_are_kept(first, sheet, tmp_path):
    measured = answered(first, tmp_path / "copy", sheet)
    file, changes = tmp_path / "copy/toy.yaml", {"data.answers": str(tmp_path / "copy/sheet.csv")}
    results = search(file, changes | {"search.relearn": True})
    fresh = search(file, changes, runs=tmp_path / "fresh")
    assert ranking(results) == ranking(fresh) != ranking(measured)
    assert (measured.facts["proxy"]["taught"], results.facts["proxy"]["taught"]) == (44, 44 + 120)
    assert ranking(fairsearch.load_results(results.folder / "earlier" / measured.uid)) == ranking(measured)
    assert search(file, changes | {"search.relearn": True}, pool=(spy := Spy())).uid == results.uid != measured.uid
    assert spy.trained == []


def test_labels_build_on_an_earlier_guess_even_if_it_has_the_groups_reversed():
    rng = np.random.default_rng(0)
    vectors, weights = rng.normal(size=(1000, 200)).astype("f"), rng.normal(size=(200, 2)).astype("f")
    groups = (vectors @ weights).argmax(1)
    rows = split_of(vectors, rng.integers(2, size=1000), np.where(np.arange(1000) < 50, groups, -1)).rows
    alone, helped = (
        np.mean(fit_guess(vectors, rows, earlier=earlier).chances[:, 0].argmax(1) == groups)
        for earlier in (None, Guesser(-weights, np.zeros((2, 2))))
    )
    assert alone < 0.7 < 0.85 < helped


def test_a_half_filled_sheet_counts_the_same_with_its_blank_rows_or_without(first, sheet, tmp_path):
    blanks = answered(first, tmp_path / "blanks", sheet.assign(gender=sheet["gender"].where(sheet.index < 60, "")))
    assert interval(blanks) == interval(answered(first, tmp_path / "cut", sheet[:60])) != interval(first)
    assert "Sheet 1 has answers for 60 of its 120 rows" in " ".join(blanks.warnings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gender": "woman"}, "line 2: 'woman' is none of the search's groups"),
        ({"fairsearch_chance": 0}, "not a chance from 0 to 1"),
        ({"fairsearch_key": "sheet1-of120-row3-abcdef"}, "drawn for other data"),
        ({"fairsearch_key": "7"}, "`fairsearch label` did not write"),
    ],
)
def test_a_spoilt_sheet_is_refused_with_its_cause(change, message, first, sheet, tmp_path):
    with pytest.raises(InputError, match=message):
        answered(first, tmp_path / "search", sheet.assign(**change))


def test_a_later_run_that_would_forget_the_answers_is_refused(first, sheet, tmp_path):
    before = answered(first, tmp_path / "copy", sheet).verdict.reason
    file = tmp_path / "copy/toy.yaml"
    with pytest.raises(InputError, match=r"data\.answers was .*sheet\.csv.* and is now \[\]"):
        search(file)
    assert fairsearch.load_results(file.parent / "runs/toy").verdict.reason == before


def test_without_any_label_a_search_recommends_and_its_verdict_waits_for_answers(tmp_path):
    TRUTH[:200].to_csv(other := tmp_path / "other.csv")
    demonic = {"data": {"path": str(other), "embedding": "embedding", "sensitive": "gender"}}
    sections = SECTIONS | {"demonic": demonic, "select": {"where": "fairness>=60", "finalists": 1}}
    file = write_search(tmp_path, TRUTH.drop(columns="gender").to_dict("records"), **sections)
    results = search(file)
    assert (results.best.params["method"], results.verdict.outcome, results.status) == (
        "balanced",
        "unknown",
        Status.PARTIAL,
    )
    asked = pd.DataFrame(fairsearch.label(results, rows=200))
    asked.assign(gender=TRUTH["gender"][asked["table_row"] - 1].to_numpy()).to_csv(tmp_path / "sheet.csv")
    results = search(file, {"data.answers": str(tmp_path / "sheet.csv")})
    assert (results.verdict.outcome, results.status) == ("pass", Status.DONE)


def test_a_label_cannot_sway_its_own_guess():
    rng = np.random.default_rng(0)
    rows = split_of(rng.normal(size=(200, 300)).astype("f"), rng.integers(2, size=200), rng.integers(2, size=200))
    fitted = fit_guess(rows.vectors, rows.rows)

    def accuracy(chances):
        return np.mean(chances[np.arange(200), rows.labels].argmax(1) == rows.groups)

    assert accuracy(fitted.chances) < 0.6 < 0.7 < accuracy(fitted.guesser.chances(rows.vectors))


def test_an_audit_with_a_partly_filled_column_guesses_the_rest():
    predictions = np.where((TRUTH["gender"] == "M") & (TRUTH.index % 3 == 0), "surgeon", TRUTH["job"])
    options = {"label": "job", "sensitive": "gender", "require": "fairness>=90"}
    truth = fairsearch.audit(TRUTH.assign(prediction=predictions), **options).scores["fairness"]
    alone = fairsearch.audit(FEW.assign(prediction=predictions), **options)
    found = fairsearch.audit(FEW.assign(prediction=predictions), embedding="embedding", **options).to_json()
    assert (alone.verdict.outcome, found["verdict"], found["estimated"]) == ("unknown", "fail", True)
    assert found["intervals"]["fairness"][0] < truth < found["intervals"]["fairness"][1]
