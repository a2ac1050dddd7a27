"""`audit --explain`, on tables in which the cause is known, or known to be absent."""

import json

import numpy as np
import pandas as pd
import pytest

import fairsearch
from fairsearch.errors import InputError
from fairsearch.explaining.gaps import explain
from fairsearch.explaining.terms import places_of_terms
from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rows import Rows
from fairsearch.report.audit_page import audit_page
from fairsearch.report.audit_terminal import terminal_audit
from fairsearch.report.grid import plain_text

COLUMNS = {"label": "label", "sensitive": "group", "explain": True}
ROWS = 1200


def table_of(seed, error_rate, *, planted="night shift"):
    """Each group has words of its own beside the shared ones. `error_rate` is a function of the table."""
    rng = np.random.default_rng(seed)
    group, holds = rng.choice(["F", "M"], ROWS), rng.random(ROWS) < 0.15
    texts = [
        " ".join([*(f"w{n}" for n in rng.zipf(1.3, 8) % 300), *[planted] * has, *(f"{g}{n}" for n in rng.choice(9, 2))])
        for g, has in zip(group, holds.tolist(), strict=True)
    ]
    table = pd.DataFrame({"text": texts, "group": group, "holds": holds, "label": rng.choice(2, ROWS)})
    table["author"] = table["group"] + rng.choice(20, ROWS).astype(str)
    table["wrong"] = rng.random(ROWS) < error_rate(table)
    return table.assign(prediction=table["label"] ^ table["wrong"])


def harms_women(table):
    return np.where(table["holds"] & (table["group"] == "F") & (table["label"] == 1), 0.85, 0.08)


def explanation(table, **options):
    return fairsearch.audit(table, **COLUMNS | options).to_json()["explanation"]


def terms(table, **options):
    return [each["term"] for each in explanation(table, **options)["terms"]]


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_cause_leads_with_the_part_of_the_gap_that_its_rows_make(seed):
    table = table_of(seed, harms_women)
    table.loc[0, "label"] = None
    found, cell = explanation(table), table[table["label"] == 1]

    def gap(rows):
        return 100 * np.subtract(*rows.groupby("group")["wrong"].mean())

    assert (found["basis"], found["cell"]["class"], found["cell"]["groups"]) == ("association", "1", ("F", "M"))
    assert found["cell"]["gap"] == pytest.approx(gap(cell))
    assert [each["term"] for each in found["terms"]] == ["night shift"]
    assert found["terms"][0]["points"] == pytest.approx(gap(cell) - gap(cell[~cell["holds"]]))
    read = table.iloc[[each["row"] for each in found["rows"]]]
    assert read["text"].tolist() == [each["text"] for each in found["rows"]]
    assert (read["holds"] & read["wrong"] & (read["group"] == "F")).tolist() == [True] * 3


@pytest.mark.parametrize(
    "error_rate",
    [
        lambda table: np.where(table["group"] == "F", 0.3, 0.05),
        lambda table: np.where(table["holds"], 0.7, 0.05),
    ],
    ids=["the groups only use different words", "a word harms both groups alike"],
)
def test_nothing_is_listed_without_a_cause(error_rate):
    def listed(table):
        rows = Rows.of_classes(table.label.to_numpy(), 1 * (table.group == "M").to_numpy(), n_classes=2, n_groups=2)
        names = Names(classes=["0", "1"], groups=["F", "M"])
        return explain(table.text.tolist(), rows, table.prediction.to_numpy(), measures=Measures(), names=names).terms

    assert sum(bool(listed(table_of(seed, error_rate))) for seed in range(20)) <= 1


def test_an_authors_own_word_is_no_cause_once_units_are_known():
    table = table_of(0, lambda table: np.where(table["author"].isin(["F1", "F2"]), 0.95, 0.05))
    table["text"] += " " + table["author"] + "x"
    assert {"f1x", "f2x"} & set(terms(table))
    assert terms(table, unit="author") == []


def test_a_weight_equals_repeated_rows():
    table = table_of(0, harms_women).assign(weight=np.arange(ROWS) % 3 + 1)
    weighted, repeated = explanation(table, weight="weight"), explanation(table.loc[table.index.repeat(table.weight)])
    assert weighted["terms"][0]["points"] == pytest.approx(repeated["terms"][0]["points"])


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"prediction": lambda t: t.label & ~t.wrong}, {"label": None}),
        ({}, {"fairness": "fpr_gap"}),
        (
            {"age": lambda t: 30 * (t.group == "F") + np.arange(ROWS) % 20},
            {"sensitive": {"column": "age", "bins": [25]}},
        ),
        (
            {"age": lambda t: 30 * (t.group == "F") + np.arange(ROWS) % 20},
            {"sensitive": {"column": "age", "continuous": True}},
        ),
        (
            {
                "label": lambda t: np.where(t.label, "a|b", "b"),
                "prediction": lambda t: np.where(t.prediction, "a", "b"),
            },
            {"kind": "tags"},
        ),
        *(
            (
                {"label": lambda t: t.label + np.arange(ROWS) / ROWS, "prediction": lambda t: t.label - 1.0 * t.wrong},
                {"kind": "number", "fairness": fairness},
            )
            for fairness in ("conditional_gap", "error_gap")
        ),
    ],
    ids=["no label", "false alarms", "bins", "continuous", "tags", "number", "size of errors"],
)
def test_it_is_found_for_every_kind(changes, options):
    table = table_of(1, lambda t: np.where(t["holds"] & (t["group"] == "F"), 0.95, 0.03))
    assert terms(table.assign(**changes), **options)[0] == "night shift"


def test_each_model_has_its_own_and_a_text_stays_text(cli, tmp_path):
    table = table_of(0, harms_women, planted="<b>zebra [red]").rename(columns={"text": "said"})
    table.assign(better=table["label"]).to_csv(tmp_path / "table.csv")
    options = "--label label --sensitive group --explain --prediction prediction --prediction better"
    found = json.loads(cli("audit", "table.csv", *options.split(), "--format", "json").stdout)
    assert found["explanation"] == found["models"]["prediction"]["explanation"]
    assert found["models"]["better"]["explanation"] == {"basis": "association", "cell": None, "terms": [], "rows": []}
    audit = fairsearch.audit(table, **COLUMNS)
    page, printed = audit_page(audit, "table"), plain_text(terminal_audit(audit))
    assert ("That is association" in page, "<b>zebra" in page, "zebra [red]" in page) == (True, False, True)
    assert "<b>zebra [red]" in printed
    with pytest.raises(InputError, match="name it with --column"):
        fairsearch.audit(table.drop(columns="said"), **COLUMNS)


def test_terms_of_other_scripts():
    found = [term for term, *_ in places_of_terms("Don't,  Co-op 夜班 हिंदी 🙂")]
    assert found[:7] == ["don't", "co", "op", "co-op", "夜", "op 夜", "班"]
    assert {"夜班", "हिंदी", "🙂"} <= set(found)
