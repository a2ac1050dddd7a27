"""From a rule to a search file and to an audit."""

import json

import pytest
import yaml
from bs4 import BeautifulSoup
from support import write_csv
from tiny_models import tiny_model

import fairsearch
from fairsearch.report.audit_page import audit_page
from fairsearch.report.audit_terminal import terminal_audit
from fairsearch.report.extraction import render_extraction
from fairsearch.report.grid import plain_text

RULE = """## 1 Testing
(a) Where a hiring tool selects applicants, a bias audit must:

(1) Give the impact ratio of the tool separately for:

i. Sex groups, as the applicants state them,

ii. Race groups, as the applicants state them, and

iii. Intersectional groups of sex and race together;

(2) Give the number of applicants whose group is unknown.

(b) Where a hiring tool scores applicants, a bias audit must give the scoring rate for each race.
## 2 Conduct
(a) An employer must not discriminate against an applicant because of sex or height.

(b) An employer must not harass an applicant.

(c) Subsection (a) does not apply to the casting of a play.
## 3 Publication
An employer must post the results of the bias audit on its website.
"""
# Applicants, and how many of them were selected.
CELLS = {("F", "x"): (40, 10), ("F", "y"): (60, 30), ("M", "x"): (50, 25), ("M", "y"): (50, 40), ("", ""): (7, 7)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, encoder_folder):
    folder = tmp_path_factory.mktemp("plan")
    (folder / "rule.md").write_text(RULE)
    (folder / "duties.json").write_text(render_extraction(fairsearch.extract(folder / "rule.md"), "json"))
    cells = [(*cell, int(row < selected)) for cell, (rows, selected) in CELLS.items() for row in range(rows)]
    rows = [
        {"cv": f"She has driven tram {row} for years", "gender": sex, "race": race, "hired": hired, "mark": row}
        for row, (sex, race, hired) in enumerate(cells)
    ]
    write_csv(folder / "table.csv", rows)
    return folder


def test_init_takes_the_laws_columns_and_measure_and_shifts_nothing(folder):
    draft = fairsearch.init(folder / "table.csv", folder / "a.yaml", label="hired", duties=folder / "duties.json")
    file = yaml.safe_load(draft.path.read_text())
    assert file["data"]["sensitive"] == ["gender", "race"]
    assert [file["select"][key] for key in ("fairness", "each", "adjust")] == ["impact_ratio", True, False]
    assert file["swaps"] == ["gender"]
    said = " ".join(draft.findings)
    for words in (
        "measure impact_ratio: rule.md §1(a)(1)(i)",
        "intersection by rule.md §1(a)(1)(iii)",
        "protects height, which no column holds",
        "the set gender gives evidence for rule.md §1(a)(1)(i)",
        "govern employment (rule.md §1(a)",
    ):
        assert words in said


def test_init_keeps_its_usual_choices_where_the_law_names_none(folder):
    hit = {"file": "act.md", "kind": "duty", "attributes": ["sex"], "activities": ["education"]}
    (folder / "school.json").write_text(json.dumps({"hits": [hit]}))
    draft = fairsearch.init(folder / "table.csv", folder / "b.yaml", label="hired", duties=folder / "school.json")
    select = yaml.safe_load(draft.path.read_text())["select"]
    assert (select["fairness"], select["adjust"], "each" in select) == ("tpr_gap", True, False)


@pytest.fixture(scope="module")
def audit(folder):
    return fairsearch.audit(folder / "table.csv", prediction="hired", duties=folder / "duties.json")


def test_an_audit_gives_the_three_tables_each_with_its_provision(audit):
    found = audit.to_json()
    assert found["plan"]["tables"] == {
        "gender": ["rule.md §1(a)(1)(i)", "rule.md §2(a)"],
        "race": ["rule.md §1(a)(1)(ii)"],
        "gender & race": ["rule.md §1(a)(1)(iii)"],
    }
    ratios = [found["attributes"]["gender"]["fairness"], found["attributes"]["race"]["fairness"], found["fairness"]]
    assert ratios == pytest.approx([100 * 40 / 65, 100 * (35 / 90) / (70 / 110), 100 * 0.25 / 0.8])
    assert found["plan"]["missing"] == {"height": ["rule.md §2(a)", "rule.md §2(b)", "rule.md §3"]}
    assert (found["verdict"], "protects height, which no column holds" in found["warnings"][0]) == (None, True)
    assert plain_text(terminal_audit(audit)).count("which no column holds") == 1


def test_each_duty_has_its_evidence_or_is_not_checked(audit, folder):
    found = {each["citation"].removeprefix("rule.md "): each for each in audit.to_json()["duties"]}
    assert {place: each["status"] for place, each in found.items()} == {
        **dict.fromkeys(["§1(a)(1)(i)", "§1(a)(1)(ii)", "§1(a)(1)(iii)", "§1(a)(2)"], "measured"),
        "§1(b)": "not checked",
        "§2(a)": "partly measured",
        "§2(b)": "not checked",
    }
    assert found["§1(a)(1)(i)"]["evidence"] == ["by gender, the lowest impact ratio is 61.5"]
    assert "by race, the group of 7 rows is unknown" in found["§1(a)(2)"]["evidence"]
    assert (found["§2(a)"]["not_checked"], found["§2(a)"]["exceptions"]) == ("no figure by height", ["§2(c)"])
    scored = fairsearch.audit(folder / "table.csv", score="mark", duties=folder / "duties.json").to_json()
    assert scored["score"]["threshold"] == 103
    assert [each["citation"] for each in scored["duties"] if each["evidence"]] == ["rule.md §1(b)", "rule.md §2(a)"]


def test_another_measure_is_no_evidence_for_the_one_that_the_law_names(folder):
    options = {"label": "hired", "prediction": "mark", "kind": "number", "duties": folder / "duties.json"}
    first = fairsearch.audit(folder / "table.csv", **options).to_json()["duties"][0]
    assert (first["status"], first["not_checked"]) == ("not checked", "this audit cannot measure impact_ratio")


def test_the_page_and_the_terminal_list_what_must_be_published(audit):
    for text in (BeautifulSoup(audit_page(audit, "table"), "lxml").text, plain_text(terminal_audit(audit))):
        before, after = " ".join(text.split()).split("What must be published")
        assert "by gender & race is evidence for rule.md §1(a)(1)(iii)" in before
        assert all(words in after for words in ("rule.md §3", "employer must", "no figure shows that a duty is met"))


def test_what_the_user_gives_overrules_the_law_and_is_said(folder):
    found = fairsearch.audit(
        folder / "table.csv",
        prediction="hired",
        sensitive="race",
        fairness="demographic_parity",
        duties=folder / "duties.json",
    )
    assert (list(found.attributes), found.measures.fairness) == (["race"], "demographic_parity")
    assert sum(each.endswith(("It is not measured here.", "This audit uses another.")) for each in found.choices) == 2


def test_a_model_is_also_tested_with_the_swaps_that_its_texts_allow(folder):
    model = tiny_model(folder / "model", "BertForSequenceClassification", id2label={0: "0", 1: "1"})
    options = {"label": "hired", "column": "cv", "duties": folder / "duties.json"}
    found = fairsearch.audit(folder / "table.csv", model=model, **options).to_json()
    assert [(each["set"], each["texts"]) for each in found["swaps"]["sets"]] == [("gender", 207)]
    assert found["plan"]["choices"][-1].endswith("none of their words: names, ethnicity.")
    (ban,) = (each for each in found["duties"] if each["citation"] == "rule.md §2(a)")
    assert ban["evidence"][-1].startswith("swapping the words of gender changes")
