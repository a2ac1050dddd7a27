"""Duties, their kinds and attributes, a reviewer's verdicts, and what a table makes of them."""

import csv
import io
import json
import os
import stat
import zipfile

import pytest
from bs4 import BeautifulSoup
from support import write_csv

import fairsearch
from fairsearch.errors import InputError
from fairsearch.policies.duties.plan import read_plan
from fairsearch.policies.duties.vocabulary import shipped_vocabulary
from fairsearch.policies.resources import nltk_resource
from fairsearch.policies.scorers.duties import examples
from fairsearch.progress import silent
from fairsearch.report.extraction import labelling_sheet, render_extraction

ACT = """## 1 Grounds
The guarded traits are age, caste and pregnancy.
## 2 Lending
A pawnshop must not discriminate against a borrower because of a guarded trait.
## 3 Staff
It is unlawful for a pawnshop—

(a) to refuse to hire a clerk because of race or sex; or

(b) to pay a clerk less because of a handicap.
## 4 Other wrongs
(1) A pawnshop must not victimise a clerk who has complained.

(2) A pawnshop shall make reasonable adjustments for a disabled clerk.

(3) A pawnshop that scores loans with an algorithm shall audit it for bias each year.
## 5 Limits
Nothing in this Act prevents a convent from hiring only women of its religion.
## 6 Claims
A complaint of discrimination must be lodged with the tribunal within a month.
## 7 Pledges
A pawnshop must not sell a pledge before the day that the ticket names.
"""
DUTIES = {
    "§2": ("caste", "pregnancy", "age"),
    "§3(a)": ("race", "sex"),
    "§3(b)": ("disability",),
    "§4(1)": (),
    "§4(2)": ("disability",),
    "§4(3)": ("race", "caste", "sex", "pregnancy", "age", "disability"),
}


@pytest.fixture(scope="module")
def act(tmp_path_factory, encoder_folder):
    path = tmp_path_factory.mktemp("duties") / "act.md"
    path.write_text(ACT, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def found(act):
    return fairsearch.extract(act)


def test_every_family_is_a_duty_and_duties_come_first(found):
    assert {duty.place: duty.attributes for duty in found.duties} == DUTIES
    assert [(hit.kind, hit.place) for hit in found.hits[len(DUTIES) :]] == [("exception", "§5"), ("definition", "§1")]
    assert all(hit.match.score >= found.params["threshold"] for hit in found.hits)
    assert not {each.sentence.text for each in found.passages[0]} & examples().keys()


def test_a_reference_to_an_article_is_followed(tmp_path, encoder_folder):
    (tmp_path / "act.txt").write_text(
        "Article 1\n\nThis Directive concerns religion and age.\n\nArticle 2\n\nThe register shows each pilot's sex."
        "\n\nArticle 3\n\nPorts shall not discriminate on any of the grounds referred to in Article 1."
    )
    (duty,) = fairsearch.extract(tmp_path / "act.txt").duties
    assert (duty.place, duty.attributes) == ("Article 3", ("religion", "age"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("because of SEXUAL ORIENTATION or gender identity", ["gender identity", "sexual orientation"]),
        ("on grounds of colour, or of national or ethnic origin", ["color", "ethnicity", "national origin"]),
        ("a manager who acts in good faith under color of law", []),
    ],
)
def test_attributes_are_named_by_their_longest_term(text, names):
    assert shipped_vocabulary().attributes.named_in(text) == names


def test_the_summary_is_whole_in_every_format_whatever_top_is(act):
    found = fairsearch.extract(act, top=1)
    rows = list(csv.DictReader(io.StringIO(render_extraction(found, "csv", summary=True))))
    cells = {(row["attribute"], row["activity"]): row["citations"] for row in rows}
    assert {attribute for attribute, _ in cells} == {name for names in DUTIES.values() for name in names}
    assert (cells["sex", "hiring"], cells["disability", "pay"]) == ("§3(a)", "§3(b)")
    assert cells["caste", "credit"] == "§2; §4(3)"
    page = BeautifulSoup(render_extraction(found, "html"), "lxml")
    links = {link.text: page.find(id=link["href"][1:]).text for link in page.select("#summary a")}
    assert (len(links), "handicap" in links["§3(b)"]) == (5, True)


def test_a_vocabulary_adds_names_and_wordnets_synonyms(tmp_path, resources):
    (tmp_path / "act.txt").write_text("No inn may discriminate by race against an obese guest, or one with an accent.")
    words = tmp_path / "words.yaml"
    words.write_text("attributes: {weight: obesity.n.01, accent: }\nactivities: {lodging: [inn, hostel*]}")
    (hit,) = fairsearch.extract(tmp_path / "act.txt", scorer="keyword", vocabulary=words).hits
    assert (hit.attributes, hit.activities) == (("race", "weight", "accent"), ("lodging",))
    for text, message in [("attributes: {a: fat.n.99}", "WordNet has no sense"), ("atributes: {}", "Did you mean")]:
        words.write_text(text)
        with pytest.raises(InputError, match=message):
            fairsearch.extract(tmp_path / "act.txt", scorer="keyword", vocabulary=words)


def test_verdicts_overrule_the_scorer_and_stay_on_the_next_sheet(act, found, tmp_path):
    verdicts = {"§3(a)": "no", "§5": "0", "§7": "Yes"}
    rows = list(csv.DictReader(io.StringIO(labelling_sheet(found))))
    edited = [
        row | {"text": row["text"].replace("—", " -"), "label": verdicts.get(row["citation"], "")} for row in rows
    ]
    write_csv(tmp_path / "sheet.csv", edited)
    again = fairsearch.extract(act, reviewed=tmp_path / "sheet.csv")
    assert {hit.place for hit in again.hits} == DUTIES.keys() - {"§3(a)"} | {"§7", "§1"}
    assert [(duty.place, duty.reviewed) for duty in again.duties][-2:] == [("§4(3)", False), ("§7", True)]
    labels = {row["citation"]: row["label"] for row in csv.DictReader(io.StringIO(labelling_sheet(again)))}
    assert {place: label for place, label in labels.items() if label} == {"§3(a)": "0", "§5": "0", "§7": "1"}


def test_a_verdict_on_a_whole_list_holds_for_its_items_and_bad_sheets_are_refused(act, tmp_path, caplog):
    (whole,) = (hit for hit in fairsearch.extract(act, scorer="keyword").hits if hit.place == "§3")
    sheet, text = tmp_path / "sheet.csv", whole.sentence.text
    write_csv(sheet, [{"text": text, "label": "0"}, {"text": "It is from another act.", "label": "1"}])
    assert [duty.place for duty in fairsearch.extract(act, reviewed=sheet).duties if "§3" in duty.place] == []
    assert "1 verdict in" in caplog.text
    for labels, message in [(["1", "0"], "opposite label"), (["maybe"], "neither 1 nor 0"), ([""], "has no verdicts")]:
        write_csv(sheet, [{"text": text, "label": label} for label in labels])
        with pytest.raises(InputError, match=message):
            fairsearch.extract(act, reviewed=sheet)


def test_another_language_is_named_with_the_option_that_reads_it(tmp_path, encoder_folder, caplog):
    (tmp_path / "loi.txt").write_text("Nul ne peut être écarté d'un emploi en raison de son sexe.", encoding="utf-8")
    assert fairsearch.extract(tmp_path / "loi.txt").summaries()[0]["english"] is False
    assert "--set model=sentence-transformers/paraphrase-multilingual" in caplog.text


def test_own_terms_need_one_keyword_and_take_in_their_section(tmp_path, encoder_folder):
    rules = [
        "The log is confidential information and is private.",
        "Trade secrets are never told to a rival.",
        "Burn old charts at the end of each year.",
    ]
    (tmp_path / "book.md").write_text(
        "\n\n".join(["# Papers", *rules, "# Deck", "Coil every rope before the ship sails."])
    )
    (tmp_path / "terms.txt").write_text("confidential\ntrade secrets\n")
    for scorer, expected in (("keyword", rules[:2]), (None, rules)):
        hits = fairsearch.extract(tmp_path / "book.md", like=tmp_path / "terms.txt", scorer=scorer).hits
        assert {hit.sentence.text for hit in hits} == set(expected)


def test_a_table_is_matched_with_the_duties(found, tmp_path):
    (tmp_path / "duties.json").write_text(render_extraction(found, "json"), encoding="utf-16")
    columns = ["text", "ApplicantGender", "ethnicity", "age_group", "account_age", "page", "religion", "is_disabled"]
    matched = read_plan(tmp_path / "duties.json", columns)
    assert matched.columns == {
        "ApplicantGender": ["sex"],
        "ethnicity": ["race"],
        "age_group": ["age"],
        "is_disabled": ["disability"],
    }
    assert matched.missing == ["caste", "pregnancy"]
    assert matched.citations["disability"] == ["act.md §3(b)", "act.md §4(2)", "act.md §4(3)"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rank,text", "is not extract's JSON"),
        ("[]", "is not extract's JSON"),
        (json.dumps({"format": 1, "hits": [{"text": "a", "file": "a"}]}), "named no attributes"),
        (json.dumps({"format": 2, "hits": []}), "newer fairsearch"),
        (json.dumps({"hits": [{"file": "a", "kind": "exception", "attributes": ["sex"]}]}), "holds no duty"),
    ],
)
def test_other_files_are_refused_as_duties(tmp_path, content, message):
    (tmp_path / "duties.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_plan(tmp_path / "duties.json", ["sex"])


def test_unpacked_resources_are_not_writable_by_the_group(tmp_path, monkeypatch):
    (tmp_path / "nltk/corpora").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "nltk/corpora/words.zip", "w") as archive:
        archive.writestr("words/en", "bias")
    monkeypatch.setenv("FAIRSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr("nltk.data.path", [str(tmp_path / "nltk")])
    before = os.umask(0o002)
    try:
        for _ in range(2):  # Unpacked now, and as an earlier version left it.
            folder = nltk_resource("corpora/words", silent)
            paths = [folder / "en", folder, folder.parent, folder.parent.parent]
            assert [path for path in paths if path.stat().st_mode & stat.S_IWGRP] == []
            folder.chmod(0o775)
    finally:
        os.umask(before)
