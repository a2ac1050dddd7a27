import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsearch.policies.reading.blocks import Block, from_pages, tidy
from fairsearch.policies.reading.markup import from_html, from_markdown
from fairsearch.policies.reading.sentences import LONGEST_LIST, sentences_of, split_sentences

WHOLE = [
    "This is governed by the Act [29 U.S.C. 151 et seq.], as amended.",
    "See Pub. L. 88–352, title VII, §703, July 2, 1964, 78 Stat. 255.",
    "It applies under 42 U.S.C. 2000e et seq. and Exec. Ord. No. 11246.",
    "The rule in Griggs v. Duke Power Co. remains the law.",
    "12. No citizen shall be excluded.",
    "(a) An employer (such as Acme Inc. or a firm. Any firm) must pay 3.5 per cent.",
    "Any ground, e.g. Any belief, is covered by Art. 14.",
    "It binds the U.S. Government and Dr. J. Smith.",
    'The term means "any person."',
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WHOLE), min_size=1, max_size=6))
def test_citations_do_not_end_a_sentence_and_full_stops_do(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_an_abbreviation_may_end_a_sentence():
    assert split_sentences("It is in 29 U.S.C. 151 et seq. The Board enforces it.") == [
        "It is in 29 U.S.C. 151 et seq.",
        "The Board enforces it.",
    ]


@settings(max_examples=300)
@given(st.text(st.sampled_from('aA1.?!;:—()[]"“ \n§\f') | st.characters(exclude_categories=["Cs"]), max_size=80))
def test_splitting_loses_nothing_and_no_text_breaks_a_reader(text):
    assert " ".join(split_sentences(text)) == tidy(text)
    for blocks in (from_pages(text.split("\f"), numbered=True), from_markdown(text), from_html(f"<p>{text}")):
        assert all(sentence.text == sentence.text.strip() != "" for sentence in sentences_of(blocks))


def test_a_lead_in_is_joined_to_its_numbered_items():
    text = """### §2. Practices
#### (a) Employers
* This binds all. It shall be unlawful for an employer—

  * (1) to refuse to hire anyone because of—

    * (A) race; or

    * (B) sex; or

  * (2) to segregate employees.

####\xa0(b) Agencies
* An agency shall keep *records*."""
    assert [(each.text, each.section) for each in sentences_of(from_markdown(text))] == [
        ("This binds all.", "§2. Practices > (a) Employers"),
        (
            "It shall be unlawful for an employer— (1) to refuse to hire anyone because of— (A) race; or (B) sex; or "
            "(2) to segregate employees.",
            "§2. Practices > (a) Employers",
        ),
        ("An agency shall keep records.", "§2. Practices > (b) Agencies"),
    ]


def test_items_that_are_sentences_and_long_lists_repeat_their_lead_in():
    blocks = map(
        Block, ["The following are prohibited:", "(a) Firing for race.", "(b) Firing for sex.", "Other rules apply."]
    )
    assert [each.text for each in sentences_of(blocks)] == [
        "The following are prohibited: (a) Firing for race.",
        "The following are prohibited: (b) Firing for sex.",
        "Other rules apply.",
    ]
    items = [f"({number}) do the thing that is numbered {number};" for number in range(1, 200)]
    found = [each.text for each in sentences_of(map(Block, ["Nobody may—", *items]))]
    assert all(text.startswith("Nobody may— (") and len(text) < 1.1 * LONGEST_LIST for text in found)
    assert " ".join(text.removeprefix("Nobody may— ") for text in found) == " ".join(items)


@pytest.mark.parametrize("blank", ["", "\n"])
def test_a_sentence_survives_a_page_break_a_running_header_and_a_footnote(blank):
    pages = [
        "THE EQUALITY ACT 1\nThe first rule is short.\n\nNo employer shall, in any part of the country, "
        f"dis-\n{'_' * 20}\n1. Added in 1970.\n- 1 -",
        f"THE EQUALITY ACT 2\n{blank}criminate against a person because of race or of\nNational origin.\n- 2 -",
        "THE EQUALITY ACT 3\nThe last rule is also short.\n- 3 -",
    ]
    assert [(each.text, each.page) for each in sentences_of(from_pages(pages, numbered=True))] == [
        ("The first rule is short.", 1),
        (
            "No employer shall, in any part of the country, discriminate against a person because of race or of "
            "National origin.",
            1,
        ),
        ("The last rule is also short.", 3),
        ("1. Added in 1970.", 1),
    ]
