"""Every row is accounted for: by its weight, in its slice, with its unit, or as left out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import search, toy_rows, write_search

import fairsearch
from fairsearch.report.audit_terminal import terminal_audit
from fairsearch.report.grid import plain_text

COLUMNS = {"class": ("job", "given_job"), "number": ("pay", "given_pay"), "tags": ("tags", "given_tags")}
SENSITIVE = ["g", {"column": "age", "continuous": True}]


def table_from(seed, size=420):
    rng = np.random.default_rng(seed)
    job, pay, has = rng.integers(2, size=size), rng.normal(50, 10, size).round(), rng.random((size, 3)) < 0.5
    table = {
        "g": rng.choice(list("ABC"), size),
        "age": rng.integers(18, 70, size),
        "site": rng.choice(list("NS"), size),
    }
    for prefix, noise in (("", 0), ("given_", 1)):
        wrong = rng.random((size, 4)) < 0.2 * noise
        table[f"{prefix}job"], table[f"{prefix}pay"] = job ^ wrong[:, 0], pay + noise * rng.normal(0, 5, size)
        table[f"{prefix}tags"] = ["|".join(np.array(list("xyz"))[row]) for row in has ^ wrong[:, 1:]]
    score = np.where(table["given_job"], 0.6, 0.1) + 0.3 * rng.random(size)
    return pd.DataFrame(table | {"score": score.round(2), "w": np.where(pay > 55, 1, rng.integers(1, 6, size))})


def measured(table, kind, sensitive, **options):
    label, prediction = COLUMNS[kind]
    output = {"score": "score", "threshold": "median"} if kind == "class" else {"prediction": prediction}
    return fairsearch.audit(table, label=label, kind=kind, sensitive=sensitive, min_cell=1, **output | options)


@pytest.mark.parametrize("sensitive", SENSITIVE, ids=["groups", "continuous"])
@pytest.mark.parametrize("kind", COLUMNS)
@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_a_weight_equals_repeated_rows(kind, sensitive, seed):
    table = table_from(seed)
    weighted, repeated = measured(table, kind, sensitive, weight="w"), table.loc[table.index.repeat(table.w)]
    assert None not in weighted.scores.values()
    assert weighted.scores == pytest.approx(measured(repeated, kind, sensitive).scores)
    assert weighted.to_json()["rows"] == len(table)


@pytest.mark.parametrize("sensitive", SENSITIVE, ids=["groups", "continuous"])
@pytest.mark.parametrize("kind", COLUMNS)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_a_slice_equals_its_rows_alone(kind, sensitive, seed):
    table, fixed = table_from(seed), {"threshold": 0.5} if kind == "class" else {}
    table.loc[table.site == "S", ["pay", "given_pay", "age"]] *= 2
    sliced = measured(table, kind, sensitive, by="site", weight="w", **fixed).by["N"]
    alone = measured(table[table.site == "N"], kind, sensitive, weight="w", **fixed)
    assert (sliced.scores, sliced.groups) == (pytest.approx(alone.scores), alone.groups)


def served(*groups):
    """From (group, rows, the share that is right)."""
    rows = [
        (label, group, label if row < round(share * size / 2) else 1 - label)
        for group, size, share in groups
        for label in (0, 1)
        for row in range(size // 2)
    ]
    return pd.DataFrame(rows, columns=["y", "sex", "prediction"])


FAIR = ("F", 400, 0.9), ("M", 400, 0.9)


@pytest.mark.parametrize(
    ("others", "options", "outcome"),
    [
        ([("None", 300, 0.34)], {}, "unknown"),
        ([("", 300, 0.34)], {}, "unknown"),
        ([("", 16, 0.0)], {}, "unknown"),
        ([("", 4, 0.5)], {}, "pass"),  # Chance explains it.
        ([("", 4000, 0.85)], {}, "pass"),  # It does not matter to the requirement.
        ([("", 300, 1.0)], {"require": "fairness>=95"}, "pass"),  # They are served better.
        ([("None", 300, 0.34)], {"groups": "F,M"}, "unknown"),  # That does not name them.
        ([("None", 300, 0.34)], {"require": "worst_group_accuracy>=85"}, "unknown"),
        ([("None", 300, 0.34)], {"missing": "None"}, "pass"),
        ([("", 300, 0.34)], {"missing": ""}, "pass"),
        ([("X", 300, 0.34)], {"groups": "F,M"}, "pass"),
        ([("X", 3000, 0.95), ("", 100, 0.34)], {"groups": "F,M"}, "unknown"),  # The excluded do not hide them.
    ],
)
def test_rows_in_no_group_block_a_pass_if_they_are_served_worse_unless_they_are_excluded(others, options, outcome):
    options = {"require": "fairness>=90"} | options
    found = fairsearch.audit(served(*FAIR, *others), label="y", sensitive="sex", **options)
    assert (found.scores["fairness"], found.verdict.outcome) == (100, outcome)
    lines = found.to_json()["left_out"]["groups"]
    assert sorted(line["rows"] for line in lines) == sorted(size for _, size, _ in others)
    if others[-1][1] >= 10:
        assert lines[0]["accuracy"] == pytest.approx(100 * others[-1][2])


def test_numbers_that_cannot_be_read_are_accounted_for_too():
    table = served(("25", 400, 0.9), ("60", 400, 0.9), ("forty", 200, 0.4))
    found = fairsearch.audit(table, label="y", sensitive={"column": "sex", "bins": [40]}, require="fairness>=90")
    assert "The group of 200 rows is unknown" in found.verdict.reason
    assert "make it 50.00" in found.verdict.reason


def abstaining(where):
    table = served(("F", 400, 1), ("M", 400, 1)).assign(site=np.resize(["N", "S"], 800), w=1)
    return table.assign(prediction=table.prediction.mask(table.eval(where)).astype("Int64"))


@pytest.mark.parametrize(
    ("where", "options", "outcome"),
    [
        ("sex == 'F' and y == 1 and index % 5 > 1", {}, "unknown"),
        ("(sex == 'F') == (y == 1) and index % 5 > 1", {}, "unknown"),  # As many of each group.
        ("index % 5 > 1", {}, "pass"),
        ("index % 5 > 1", {"require": "accuracy>=90"}, "unknown"),
        ("(sex == 'F') == (site == 'N') and index % 5 > 1", {}, "pass"),
        ("(sex == 'F') == (site == 'N') and index % 5 > 1", {"by": "site"}, "unknown"),
        ("sex == 'F' and y == 1 and index % 5 > 1", {"label": None, "require": "impact_ratio>=50"}, "unknown"),
    ],
)
def test_a_model_cannot_pass_by_giving_no_answer(where, options, outcome):
    found = fairsearch.audit(abstaining(where), sensitive="sex", **{"label": "y", "require": "fairness>=90"} | options)
    assert found.verdict.outcome == outcome


def test_rows_without_a_prediction_are_counted_and_weighed():
    table, options = abstaining("index < 10"), {"label": "y", "sensitive": "sex", "require": "fairness>=90"}
    assert fairsearch.audit(table, weight="w", **options).verdict.outcome == "pass"
    found = fairsearch.audit(table.assign(w=np.where(table.index < 10, 19, 1)), weight="w", **options)
    assert (
        f"no prediction for 10 rows. Counted as given nothing, they would make it {100 - 50 / 2**0.5:.2f}"
        in found.verdict.reason
    )
    assert found.to_json()["read"]["left_out"] == {"no prediction": 10}
    assert "Read 800 rows: label 'y'; weight 'w'; prediction 'prediction'." in plain_text(terminal_audit(found))
    with pytest.raises(fairsearch.InputError, match="no row whose 'site' is 'S' has a prediction"):
        fairsearch.audit(abstaining("site == 'S'"), by="site", **options)


@pytest.mark.parametrize(
    ("sensitive", "outcome"), [("gender", "unknown"), ({"column": "gender", "missing": ""}, "pass")]
)
def test_a_search_accounts_for_them_in_the_same_way(sensitive, outcome, tmp_path):
    rows = toy_rows()
    for row in rows[700::4]:  # No model can know that their labels are turned round.
        row |= {"gender": "", "job": {"nurse": "surgeon", "surgeon": "nurse"}[row["job"]]}
    changes = {"data.sensitive": sensitive, "select.where": "fairness>=55", "space": {"beta": 3}, "model.lr": 0.03}
    assert search(write_search(tmp_path, rows), changes).verdict.outcome == outcome


@pytest.mark.parametrize("blank", [0, 0.7])
def test_a_group_that_is_not_compared_is_never_guessed_into_the_others(blank):
    table, rng = served(("A", 1200, 0.96), ("B", 600, 0.7), ("C", 3000, 1.0)), np.random.default_rng(0)
    centres = table.sex.map({"A": [4, 0], "B": [0, 4], "C": [-3, 7]}).tolist()
    table = table.assign(vec=list(rng.normal(centres)), sex=table.sex.where(rng.random(len(table)) >= blank))
    found = fairsearch.audit(table, label="y", sensitive="sex", groups="A,B", embedding="vec", require="fairness>=90")
    assert (found.verdict.outcome, found.fairness_corrected) == ("fail", pytest.approx(74, abs=3))
    assert found.rows[-1] == pytest.approx(3000, rel=0.02)


def by_authors(rng, alike=0.3):
    """True fairness is 90."""
    author = np.repeat(np.arange(80), rng.integers(10, 31, 80))
    recalls = np.where(np.arange(80) % 2, 0.75, 0.85)
    recalls = rng.beta(recalls * (1 / alike - 1), (1 - recalls) * (1 / alike - 1))
    y = rng.integers(2, size=len(author))
    right = rng.random(len(author)) < recalls[author]
    return pd.DataFrame({"y": y, "g": author % 2, "author_id": author, "prediction": np.where(right, y, 1 - y)})


def test_intervals_hold_for_rows_by_one_author_only_if_the_unit_is_named():
    rng, held = np.random.default_rng(0), []
    for _ in range(30):
        table = by_authors(rng)
        both = [fairsearch.audit(table, label="y", sensitive="g", unit=unit) for unit in (None, "author_id")]
        held.append([low <= 90 <= high for low, high in (each.intervals["fairness"] for each in both)])
    assert np.mean(held, 0)[0] < 0.7 < 0.89 < np.mean(held, 0)[1]
    assert ["give --unit 'author_id'" in " ".join(each.warnings) for each in both] == [True, False]


def test_a_small_groups_authors_are_not_taken_to_be_as_independent_as_a_large_groups():
    rng, held, author = np.random.default_rng(0), [], np.repeat(np.arange(170), 20)
    for _ in range(30):
        shares = np.append(rng.beta(0.4 * 7 / 3, 0.6 * 7 / 3, 20), np.full(150, 0.5))
        table = pd.DataFrame({"g": author < 20, "a": author, "prediction": 1 * (rng.random(3400) < shares[author])})
        low, high = fairsearch.audit(table, sensitive="g", unit="a").intervals["impact_ratio"]
        held.append(low <= 80 <= high)
    assert np.mean(held) >= 0.9


def test_a_unit_whose_rows_are_not_alike_costs_little_and_two_authors_show_nothing():
    table = by_authors(np.random.default_rng(1), alike=1e-6)
    plain, units, two = (
        np.ptp(fairsearch.audit(table.assign(only=table.g), label="y", sensitive="g", unit=unit).intervals["fairness"])
        for unit in (None, "author_id", "only")
    )
    assert plain <= units < 1.25 * plain < 50 < two


def test_init_notices_a_unit_and_the_search_keeps_it_whole_and_counts_it_once(tmp_path):
    rows = [row | {"author": index // 4} for index, row in enumerate(row for row in toy_rows()[:300] for _ in range(4))]
    file = write_search(tmp_path, [{key: value for key, value in row.items() if key != "split"} for row in rows])
    assert 'unit: "author"' in fairsearch.init(tmp_path / "toy.csv", tmp_path / "first.yaml", label="job").findings
    changes = {"data.split": None, "select.finalists": 1, "search.seeds": 1, "data.holdout": 0.3}
    widths = [
        np.ptp(search(file, changes | own).best.details["intervals"]["test"]["performance"])
        for own in ({"name": "rows"}, {"name": "units", "data.unit": "author"})
    ]
    assert widths[1] / widths[0] == pytest.approx(2, abs=0.4)


def test_a_gap_beyond_one_deviation_has_an_interval_around_it():
    rng = np.random.default_rng(0)
    y, g = rng.normal(size=600), np.arange(600) % 2
    table = pd.DataFrame({"y": y, "g": g, "prediction": y + 1.6 * g * (y > 0.43) + rng.normal(0, 0.3, 600)})
    found = fairsearch.audit(table, label="y", sensitive="g", kind="number")
    for score in ("fairness", "error_gap"):
        low, high = found.intervals[score]
        assert found.scores[score] - 15 < low < found.scores[score] < high < found.scores[score] + 15
