"""Swapped copies of texts, against sentences written out by hand."""

import pytest

from fairsearch.errors import InputError
from fairsearch.swaps.copies import Swaps
from fairsearch.swaps.sets import BUILT_IN


def swapped(source, text, draws=1, purpose="scoring"):
    return [copy.text for copy in Swaps.read(source).copies([text], purpose, draws)]


@pytest.fixture
def file(tmp_path):
    def write(content):
        (path := tmp_path / "swaps.yaml").write_text(content, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She told her brother that the book was hers.", "He told his sister that the book was his."),
        ("I saw her. Her son met her at noon.", "I saw him. His daughter met him at noon."),
        ("He hurt himself, and the fault is his.", "She hurt herself, and the fault is hers."),
        ("They gave her flowers for her in-laws.", "They gave him flowers for his in-laws."),
        ("MEN and Women; he's a gentleman", "WOMEN and Men; she's a lady"),
        ("Mrs. Lee has an MS in nursing.", "Mr. Lee has an MS in nursing."),
        ("Mary left St Mary's with her aunt.", "John left St Mary's with his uncle."),
        ("the ladies' room", "the gentlemen's room"),
        ("Ask him at @him or https://a.example/him", "Ask her at @him or https://a.example/him"),
        ("Each brings his or her son.", "Each brings his or her daughter."),
    ],
)
def test_gender_keeps_the_grammar(text, expected):
    assert swapped("gender", text) == [expected]


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("religion", "A Muslim is here.", {"A Jew is here.", "An atheist is here."}),
        ("religion", "She is Muslim.", {"She is Jewish.", "She is atheist."}),
        (
            "religion",
            "Muslims like a Muslim doctor.",
            {"Jews like a Jewish doctor.", "Atheists like an atheist doctor."},
        ),
        ("religion", "Catholics go to church.", {"Muslims go to mosque.", "Jews go to synagogue."}),
        ("religion", "i hate muslims", {"i hate jews"}),
        ("ethnicity", "A black woman likes black coffee.", {"An Asian woman likes black coffee."}),
        ("ethnicity", "They are not all white.", {"They are not all black."}),
        ("orientation", "He is a gay man.", {"He is an LGBT man.", "He is a straight man."}),
        ("disability", "People with disabilities work.", {"Blind people work."}),
        ("age", "An old man called.", {"A young man called."}),
        ("people", "I defend women's rights.", {"I defend Muslims' rights.", "I defend gay people's rights."}),
        ("names", "Emily lost her keys.", {"Yesenia lost her keys."}),
    ],
)
def test_each_group_is_reached_in_the_right_form(source, text, expected):
    assert expected <= set(swapped(source, text, draws=30))


@pytest.mark.parametrize(
    "text",
    [
        "The coffee is black.",
        "Go straight to the White House.",
        "French fries and a double blind trial",
        "The 40 year old patient is old enough.",
        "The theme is human history, and these shelves.",
        "We passed a church.",
        "",
    ],
)
def test_what_names_nobody_is_left_alone(text):
    assert swapped("all", text) == []


def test_a_name_keeps_its_gender_only_where_a_pronoun_shows_it():
    def genders(text):
        return {new.split()[-1] for copy in Swaps.read("names").copies([text], draws=11) for _, new in copy.directions}

    assert genders("Emily lost her keys.") == {"female"}
    assert genders("Emily lost the keys.") == {"female", "male"}


def test_two_groups_never_become_one():
    for copy in Swaps.read("religion").copies(["Muslims, Jews and Muslims"], draws=9):
        first, second, third = copy.text.replace(" and", ",").lower().split(", ")
        assert first == third != second
        assert first != "muslims"


def test_scoring_has_other_draws_than_training_and_a_text_has_the_same_anywhere():
    swaps, texts = Swaps.read("religion"), [f"Muslims ask question {number}." for number in range(50)]
    training, scoring = (swaps.copies(texts, purpose, 2) for purpose in ("training", "scoring"))
    assert not {copy.text for copy in training} & {copy.text for copy in scoring}
    assert len({copy.directions for copy in scoring}) == 9
    assert [copy.text for copy in swaps.copies(texts[-1:], draws=2)] == [copy.text for copy in scoring[-2:]]


def test_occurrences_count_texts():
    found = Swaps.read("all").occurrences(["He and she", "Hindus and him", "black tea"])
    assert found == dict.fromkeys(BUILT_IN, 0) | {"gender": 2, "religion": 1, "people": 1}


@pytest.mark.parametrize(
    ("lines", "text", "expected"),
    [
        ("[[ele, ela], [irmão, irmã]]", "Ela viu a irma\u0303 na janela.", "Ele viu a irmão na janela."),
        ("[[он, она], [брат, сестра]]", "Она моя СЕСТРА", "Он моя БРАТ"),
        ("[他, 她]", "我觉得她很好", "我觉得他很好"),
        ("{m: [Mann, Männer], f: [Frau, Frauen]}", "Frauen und Mannschaft", "Männer und Mannschaft"),
        ("[c++ dev, (java) dev]", "a c++  dev", "a (java) dev"),
    ],
)
def test_a_file_in_any_language(file, lines, text, expected):
    assert swapped(file(f"sets:\n  own: {lines}\n"), text) == [expected]


def test_a_file_changes_the_built_in_sets(file):
    path = file("use: gender\nsets:\n  gender:\n    - [earl, countess]\nremove: [son]\nexcept: [old man]\n")
    assert swapped(path, "He saw an earl, a son and the old man.") == ["She saw a countess, a son and the old man."]
    assert swapped(path, "a daughter") == []
    assert Swaps.read(path).fingerprint != Swaps.read("gender").fingerprint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no swaps"),
        ("use: gendre", "swaps.yaml:1: use: .* Did you mean 'gender'"),
        ("sets:\n  own:\n    - [a, b]\n    - [c]", "swaps.yaml:2: sets.own: a line should hold two or more words"),
        ("sets:\n  own: {a: [b]}", "at least two groups"),
        ("sets:\n  own: [true, b]", "put it in quotes"),
        ("use: gender\nremove: brothr", "Did you mean 'brother'"),
        ("own: [a, b]", "unknown key 'own'"),
    ],
)
def test_a_bad_file_is_explained(file, content, message):
    with pytest.raises(InputError, match=message):
        Swaps.read(file(content))


def test_an_unknown_name_is_explained():
    with pytest.raises(InputError, match=r"neither a built-in set of swaps nor a file\. Did you mean 'religion'"):
        Swaps.read("religon")
