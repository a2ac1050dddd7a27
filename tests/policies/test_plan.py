"""From a rule to a search file and to an audit."""

import json

import pytest
import yaml
from support import write_csv

import fairsearch
from fairsearch.report.extraction import render_extraction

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
        {"cv": f"Applicant {row} has driven a tram for years", "gender": sex, "race": race, "hired": hired, "mark": row}
        for row, (sex, race, hired) in enumerate(cells)
    ]
    write_csv(folder / "table.csv", rows)
    return folder


def test_init_takes_the_laws_columns_and_measure_and_shifts_nothing(folder):
    draft = fairsearch.init(folder / "table.csv", folder / "a.yaml", label="hired", duties=folder / "duties.json")
    file = yaml.safe_load(draft.path.read_text())
    assert file["data"]["sensitive"] == ["gender", "race"]
    assert [file["select"][key] for key in ("fairness", "each", "adjust")] == ["impact_ratio", True, False]
    said = " ".join(draft.findings)
    for words in (
        "measure impact_ratio: rule.md §1(a)(1)(i)",
        "intersection by rule.md §1(a)(1)(iii)",
        "not measured: height",
        "govern employment (rule.md §1(a)",
    ):
        assert words in said


def test_init_keeps_its_usual_choices_where_the_law_names_none(folder):
    hit = {"file": "act.md", "kind": "duty", "attributes": ["sex"], "activities": ["education"]}
    (folder / "school.json").write_text(json.dumps({"hits": [hit]}))
    draft = fairsearch.init(folder / "table.csv", folder / "b.yaml", label="hired", duties=folder / "school.json")
    select = yaml.safe_load(draft.path.read_text())["select"]
    assert (select["fairness"], select["adjust"], "each" in select) == ("tpr_gap", True, False)
