"""Who must do what, on which grounds, and with which exceptions."""

import csv
import io

import pytest
from bs4 import BeautifulSoup

import fairsearch
from fairsearch.errors import InputError
from fairsearch.policies.duties.clauses import read_clause, settled
from fairsearch.policies.duties.lists import unknown_members
from fairsearch.policies.duties.references import References
from fairsearch.policies.duties.vocabulary import shipped_vocabulary
from fairsearch.policies.reading.sentences import Sentence
from fairsearch.policies.scorers.duties import examples
from fairsearch.report.extraction import render_extraction

ACT = """## 1 Lifts
(1) A maker shall not sell a lift that discriminates against riders because of race, age, height or credit score.

(2) An attendant must not treat a rider worse because of sex or any other protected characteristic.

(3) It is an unlawful discriminatory practice for an attendant to reveal where a rider sleeps.

(4) An attendant must not harass a rider.

(5) Subsection (1) does not make it unlawful to discriminate by age in the design of a child's lift.

(6) An attendant of a goods lift is exempt from subsection (4).
## 2 Signs
A person commits an offence if the person puts up a sign that invites anything unlawful under section 1.
## 3 Papers
(1) A maker must tell each buyer, within a month, how the lift was tested.

(2) The Minister must publish a list of all lifts.

(3) Must a maker audit its lifts for bias?

Example: A maker must not discriminate against Ann because of her religion.
## 4 Fees
This section does not apply to a lift in a lighthouse.
"""
LISTED = ("race", "age", "height", "credit score")


@pytest.fixture(scope="module")
def act(tmp_path_factory, encoder_folder):
    path = tmp_path_factory.mktemp("meaning") / "act.md"
    path.write_text(ACT, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def found(act):
    return fairsearch.extract(act)


def test_each_duty_has_its_party_force_and_grounds(found):
    assert {hit.place: (hit.kind, hit.party, hit.force) for hit in found.binding} == {
        "§1(1)": ("duty", "maker", "must_not"),
        "§1(2)": ("duty", "attendant", "must_not"),
        "§1(3)": ("duty", "attendant", "must_not"),
        "§1(4)": ("duty", "attendant", "must_not"),
        "§2": ("duty", "anyone", "must_not"),
        "§3(1)": ("disclosure", "maker", "must"),
    }
    every = ("race", "sex", *LISTED[1:])
    assert [(hit.attributes, hit.inherited) for hit in found.duties] == [
        (LISTED, ()),
        (every, LISTED),
        ((), ()),
        (every, every),
        (every, every),
    ]
    assert "credit" not in found.duties[0].activities


def test_an_exception_is_linked_to_what_it_limits(found):
    exceptions = {hit.place: hit.limits for hit in found.hits if hit.kind == "exception"}
    assert exceptions == {"§1(5)": ("§1(1)",), "§1(6)": ("§1(4)",)}


def test_a_party_keeps_its_own_duties_everyones_and_their_exceptions(act, tmp_path):
    kept = fairsearch.extract(act, party="Makers")
    assert {hit.place for hit in kept.hits} == {"§1(1)", "§2", "§3(1)", "§1(5)"}
    assert {each for cell in kept.to_json()["summary"] for each in cell["citations"]} == {"§1(1)", "§2"}
    (tmp_path / "act.md").write_text(ACT.partition("## 2")[0])
    with pytest.raises(InputError, match=r"No duty names the party 'makr'\. They name: maker; attendant"):
        fairsearch.extract(tmp_path / "act.md", party="makr")


def test_the_page_marks_what_is_inherited_and_quotes_only_the_law(found):
    page = BeautifulSoup(render_extraction(found, "html"), "lxml")
    assert {"§1(1)", "§1(2)", "§1(2)*", "§1(4)*"} <= {link.text for link in page.select("#summary a")}
    assert "sex; inherited: race, age" in page.select_one("#hits").text
    assert not [example for example in examples() if example[:60] in str(page)]
    rows = {row["citation"]: row for row in csv.DictReader(io.StringIO(render_extraction(found, "csv")))}
    assert (rows["§1(2)"]["party"], rows["§1(6)"]["limits"]) == ("attendant", "§1(4)")


def test_files_of_the_same_name_are_kept_apart(tmp_path, encoder_folder):
    for state in ("north", "south"):
        (tmp_path / state).mkdir()
        (tmp_path / state / "act.md").write_text("## 1 Inns\nAn inn must not discriminate because of race.")
    page = BeautifulSoup(render_extraction(fairsearch.extract(tmp_path), "html"), "lxml")
    assert [link.text for link in page.select("#summary a")] == ["north/act.md §1", "south/act.md §1"]


@pytest.mark.parametrize(
    ("text", "party", "force", "discloses"),
    [
        (
            "No owner, lessee, or agent of a mill shall, because of sex, evict.",
            "owner, lessee, or agent",
            "must_not",
            False,
        ),
        ("If a mill does not open, its foreman, as the case may be, shall post a notice.", "foreman", "must", True),
        (
            "It shall be unlawful, in relation to work, for any guild that trains to bar anyone.",
            "guild",
            "must_not",
            False,
        ),
        ("It is unlawful to bar anyone for profit.", "anyone", "must_not", False),
        ("No one shall be barred by a guild.", "guild", "must_not", False),
        ("Mills are required to keep records of wages.", "mills", "must", True),
        ("It is unlawful for a mill to fail to notify its hands.", "mill", "must_not", True),
        ("A mill must not publish a notice that prefers men.", "mill", "must_not", False),
        ("A mill that may hire shall not limit or classify its hands.", "mill", "must_not", False),
        ("The summary must name the tester.", None, "must", True),
        ("False complaints will lead to dismissal.", None, None, False),
    ],
)
def test_the_main_clause(text, party, force, discloses):
    clause = read_clause(text)
    assert (clause.party, clause.force, clause.discloses) == (party, force, discloses)


@pytest.mark.parametrize(
    ("text", "is_duty"),
    [
        ("This Part shall not require a mill to hire by race.", False),
        ("Neither section 1 nor 2 makes it unlawful to hire by race.", False),
        ("A mill shall not require a hand to state a religion.", None),
        ("A mill does not discriminate if it pays by output.", False),
        ("The mill does not discriminate because of race.", None),
        ("The mill asks a vendor for a bias audit.", False),
    ],
)
def test_some_forms_are_never_duties(text, is_duty):
    assert settled(text) is is_duty


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("because of a hand's height, race or accent, or to retaliate", ["height", "accent"]),
        ("no mill shall, because of sex, demote, fine or dismiss", []),
        ("because of sex, the mill must pay", []),
        ("on grounds of physical or mental disability, political belief or activity, dress, or age", ["dress"]),
        ("any limit as to age, hairstyle, sex or any other status", ["hairstyle"]),
        (
            "the grounds are— (a) age; (b) weight; (c) race; (d) sex; (e) place of residence.",
            ["weight", "place of residence"],
        ),
        ("on the basis of disability in hiring, pay, training and promotion", []),
        ("in wages, including bonuses, because of race, color or sex", []),
        ("because of the hand's weight.", ["weight"]),
        ("because of a protected characteristic", []),
    ],
)
def test_a_list_keeps_its_unknown_members_and_nothing_else(text, unknown):
    assert unknown_members(text, shipped_vocabulary().attributes.named_in, is_ban=True) == unknown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("paragraph (1)", "§2(b)(1)"),
        ("paragraphs (1) and (2) of subsection (a)", "§2(a)(1) §2(a)(2)"),
        ("subsection (a) of this section and section 3", "§2(a)(1) §2(a)(2) §3"),
        ("sections 1 to 2(a)(1)", "§1 §2(a)(1)"),
        ("paragraphs (a)(1) and (2)", "§2(a)(1) §2(a)(2)"),
        ("section 3(c)", "§3"),
        ("section 3 of the Harbours Act, or section 9", ""),
    ],
)
def test_references(text, expected):
    citations = ["§1", "§2(a)(1)", "§2(a)(2)", "§2(b)(1)", "§2(b)(2)", "§3"]
    provisions = [Sentence(text, citation=each, position=index) for index, each in enumerate(citations)]
    assert [each.citation for each in References(provisions).named_by(provisions[4])] == expected.split()
