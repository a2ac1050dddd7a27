"""Provisions and their citations, in each way that documents are numbered and stored."""

import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsearch.policies.documents import Document, LegalText, read_document
from fairsearch.policies.duties.passages import can_be_hit
from fairsearch.policies.reading.blocks import from_pages
from fairsearch.policies.reading.markup import from_markdown
from fairsearch.policies.reading.outline import Outline
from fairsearch.policies.reading.provisions import provisions_of
from fairsearch.policies.reading.sentences import sentences_of

RULE = "A pilot must not refuse a ship because of its flag."


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_document(tmp_path / name)

    return read


def cited(document):
    return [(each.citation, each.text) for each in document.provisions]


ROMAN = "i ii iii iv v vi vii viii ix x xi".split()
STYLES = ["abcdefghijk", [str(n) for n in range(1, 12)], "ABCDEFGHIJK", ROMAN]
trees = st.recursive(st.just([]), lambda below: st.lists(below, min_size=1, max_size=10), max_leaves=25)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(trees, min_size=1, max_size=11), st.sampled_from(["\n", "\n\n"]))
def test_a_generated_statute_is_cited_as_it_was_numbered(tree, gap):
    lines, expected = ["Section 12. Pilots"], []

    def write(units, depth, citation):
        for number, unit in zip(STYLES[depth], units, strict=False):
            own = f"{citation}({number})"
            if unit and depth < 3:
                lines.append(f"({number}) In such a case a pilot must—")
                write(unit, depth + 1, own)
            else:
                lines.append(f"({number}) Keep the log that is numbered {len(expected)}.")
                expected.append((own, lines[-1], depth))

    write(tree, 0, "§12")
    found = provisions_of(Outline(from_pages([gap.join(lines)], numbered=False)))
    assert [each.citation for each in found] == [citation for citation, _, _ in expected]
    for each, (_, line, depth) in zip(found, expected, strict=True):
        assert (each.text.endswith(line), each.text.count("a pilot must—")) == (True, depth)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"—:;.\n\f# ", "\n\n", "(a)", "(i)", "1.", "§2", "Article 3", "Contents", "rule", "A"]))
)
def test_no_text_breaks_the_outline(parts):
    text = "".join(parts)
    for blocks in (from_pages(text.split("\f"), numbered=True), from_markdown(text)):
        document = LegalText(None, sentences_of(blocks), blocks=blocks)
        assert all(each.text == each.text.strip() != "" for each in (*document.provisions, *document.whole_sentences))


def test_items_keep_their_lead_in_through_nested_lists_and_terms_stay_with_theirs(read):
    text = """### §9. Tugs
It shall be unlawful for a port—

(a) To idle a tug.

(b)(1) To bar a tug because of the age of—

(A) its master, or

(B) its mate.

(2) To fine a tug.

(3) This section binds the navy too."""
    assert cited(read("act.md", text)) == [
        ("§9(a)", "It shall be unlawful for a port— (a) To idle a tug."),
        (
            "§9(b)(1)",
            "It shall be unlawful for a port— (b)(1) To bar a tug because of the age of— "
            "(A) its master, or (B) its mate.",
        ),
        ("§9(b)(2)", "It shall be unlawful for a port— (2) To fine a tug."),
        ("§9(b)(3)", "(3) This section binds the navy too."),
    ]


@pytest.mark.parametrize(
    ("name", "text", "citation"),
    [
        ("a.md", f"# §7. Crew\n## (a) Work\n### (1) All\nNone.\n## (b) Pay\n### (1) All\n{RULE}", "§7(b)(1)"),
        ("a.md", f"## Article 5\n1. It is short.\n2. {RULE}", "Article 5(2)"),
        ("a.md", f"# 3 Leave\nAsk first.\n# Conduct\n{RULE}", "Conduct"),
        ("a.txt", f"13Pilots\n(1)It is short.\n(1A){RULE}", "§13(1A)"),
        ("a.txt", f"29 Pilots, tugs, etc.\n(1) {RULE}", "§29(1)"),
        ("a.txt", f"15. Duties of pilots.—(1) It is short.\n(2) {RULE}", "§15(2)"),
        ("a.txt", f"SEC. 4. PILOTS.\n(a) In General.—(1) {RULE}", "§4(a)(1)"),
        ("a.txt", f"6-1-1702. Pilots. (1) (a) {RULE}", "§6-1-1702(1)(a)"),
        ("a.txt", f"4 Conduct\n\n4.2 {RULE}", "§4.2"),
        ("a.txt", f"Section 1\nIt must be so.\nSCHEDULE 2\n3 Pilots\n(1) {RULE}", "Schedule 2, §3(1)"),
        ("a.txt", f"Section 2\n\nSection 5 applies to tugs.\n\n{RULE}", "§2"),
        ("a.html", f"<p>Article 4</p><p>Pilots</p><p>1. It is short.</p><p>{RULE}</p>", "Article 4(1)"),
        ("a.html", f"<p>Whereas:</p><p>(1) It is short.</p><p>(2) {RULE}</p>", "Recital (2)"),
    ],
)
def test_ways_of_numbering(read, name, text, citation):
    last = read(name, text).provisions[-1]
    assert (last.citation, last.text.endswith(RULE)) == (citation, True)


def test_a_sentence_has_its_own_page_and_headings_at_the_edges_of_pages_count(read):
    pages = [
        "Article 3\nFees\nThe port shall display its fees at the gate and on each quay, and shall send them to",
        f"every agent who asks for them before the first day of May in the year after that.\n{RULE}\n"
        "Article 4\nTugs\nTugs are free of charge on Sundays.",
    ]
    document = read("act.txt", "\f".join(pages))
    for sentences in (document.provisions, document.whole_sentences):
        assert [(each.page, each.citation) for each in sentences if can_be_hit(document, each)] == [
            (1, "Article 3"),
            (2, "Article 3"),
            (2, "Article 4"),
        ]
        assert sentences[1].section == "Article 3 > Fees"


@pytest.mark.parametrize(
    "contents",
    [
        "Contents\n\nEqual treatment of the staff and the crew\n\nHours",
        "1 Policy on equal treatment of staff and crew 4",
        "Policy on equal treatment of staff and crew ........ 4",
        "1. Equal treatment of the staff and the crew.",
    ],
)
def test_a_line_of_the_contents_is_never_a_hit(read, contents):
    document = read("book.txt", f"{contents}\n\n1. Equal treatment of the staff and the crew\n\n{RULE}")
    for sentences in (document.provisions, document.whole_sentences):
        assert [(each.citation, each.text) for each in sentences if can_be_hit(document, each)] == [("§1", RULE)]


def test_a_cell_without_a_full_stop_is_text(read):
    cell = "No worse terms for anyone because of sex"
    document = read(
        "book.html", f"<h2>Conduct</h2><table><tr><td>Fair pay</td><td>{cell}</td></tr></table><p>{RULE}</p>"
    )
    assert (
        [each.text for each in document.provisions] == [each.text for each in document.whole_sentences] == [cell, RULE]
    )


@pytest.mark.parametrize(
    ("xml", "citation"),
    [
        (
            "<Statute><Section><MarginalNote>Pilots</MarginalNote><Label>4</Label><Subsection><Label>(2)</Label>"
            "<Text>{}</Text></Subsection><HistoricalNote>1985, c. 3</HistoricalNote></Section></Statute>",
            "§4(2)",
        ),
        (
            "<akomaNtoso xmlns='urn:a'><meta><p>Made by us.</p></meta><article><num>Article 4</num>"
            "<heading>Pilots</heading><paragraph><num>2.</num><content><p>{}</p></content></paragraph></article>"
            "</akomaNtoso>",
            "Article 4(2)",
        ),
        (
            "<title><num>Title 46</num><heading>Ships</heading><section><num>§ 4.</num><heading>Pilots</heading>"
            "<subsection><num>(b)</num><heading>Flags</heading><content>{}</content></subsection></section>"
            "</title>",
            "§4(b)",
        ),
        (
            "<Body><P1group><Title>Pilots</Title><P1><Pnumber>4</Pnumber><P1para><P2><Pnumber>2</Pnumber>"
            "<P2para><Text>{}</Text></P2para></P2></P1para></P1></P1group></Body>",
            "§4(2)",
        ),
        (
            "<ACT><ARTICLE><TI.ART>Article 4</TI.ART><STI.ART>Pilots</STI.ART><PARAG><NO.PARAG>2.</NO.PARAG>"
            "<ALINEA>{}</ALINEA></PARAG></ARTICLE></ACT>",
            "Article 4(2)",
        ),
    ],
)
def test_xml_is_read_by_its_structure(read, xml, citation):
    (provision,) = read("act.xml", xml.format(RULE.replace("ship", "<ref>ship</ref>"))).provisions
    assert (provision.citation, provision.text.removeprefix("(2) ")) == (citation, RULE)


def test_broken_xml_is_named_and_entities_are_not_fetched(read, tmp_path):
    assert read("act.xml", "<act><p>").problem.startswith("is not well-formed XML")
    (tmp_path / "other.txt").write_text("elsewhere")
    declared = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]><a><p>{RULE} &e;</p></a>'
    assert [each.text for each in read("act.xml", declared).provisions] == [f"{RULE} &e;"]


def test_languages_without_spaces_have_sentences(read):
    document = read("act.md", "## 第四条\n\n港口不得因国籍或者宗教拒绝任何船舶。引航员应当每年参加一次健康检查。")
    assert [(each.citation, can_be_hit(document, each)) for each in document.provisions] == [("第四条", True)] * 2
    assert (document.is_english, read("act.txt", RULE).is_english) == (False, True)


def test_word_files_are_read_once_whatever_their_main_part_is_called(read):
    def run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    box = f"<w:txbxContent><w:p>{run('It is in a box.')}</w:p></w:txbxContent>"
    spaces = (
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    )
    word, saved, renamed = docx.Document(), io.BytesIO(), io.BytesIO()
    for content in (
        f"<w:moveFrom>{run('It was moved.')}</w:moveFrom>",
        f"{run('It has a box.')}<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r>",
        f"<w:moveTo>{run('It was moved.')}</w:moveTo>",
    ):
        word.element.body.append(parse_xml(f"<w:p {spaces}>{content}</w:p>"))
    word.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(renamed, "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"word/document.xml", b"word/document2.xml")
            new.writestr(name.replace("document.xml", "document2.xml"), content)
    for content in (saved, renamed):
        texts = [each.text for each in read("act.docx", content.getvalue()).sentences]
        assert texts == ["It has a box.", "It is in a box.", "It was moved."]


def test_the_released_name_of_the_class_still_imports():
    assert Document is LegalText


ACTS = ["Turn away a ship because of its flag;", "Delay a ship because of its owner; or", "Charge a ship twice."]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    ("numbers", "citations"),
    [
        ("i. ii. iii.", "§4.2(i) §4.2(ii) §4.2(iii)"),
        ("I. II. III.", "§4.2(I) §4.2(II) §4.2(III)"),
        ("A. B. C.", "§4.2(A) §4.2(B) §4.2(C)"),
        ("1) 2) 3)", "§4.2(1) §4.2(2) §4.2(3)"),
        ("(a) (a-1) (b)", "§4.2(a) §4.2(a-1) §4.2(b)"),
        ("4.2.1 4.2.2 4.2.3", "§4.2.1 §4.2.2 §4.2.3"),
        ("• • •", "§4.2 §4.2 §4.2"),
    ],
)
def test_items_keep_their_lead_in_under_any_numbering(read, numbers, citations, gap):
    items = [f"{number} {act}" for number, act in zip(numbers.split(), ACTS, strict=True)]
    document = read("act.txt", gap.join(["4.2 A pilot must not:", *items, f"4.3 {RULE}"]))
    expected = zip(citations.split(), (f"A pilot must not: {item}" for item in items), strict=True)
    assert cited(document) == [*expected, ("§4.3", RULE)]
    assert [each.text[each.own_start :] for each in document.provisions] == [*items, RULE]


def test_words_automatic_numbers_are_counted_as_word_draws_them(read):
    spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    shapes = [(7, "decimal", "Article %1"), (1, "lowerLetter", "(%2)"), (1, "lowerRoman", "%3.")]
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/>'
        "</w:lvl>"
        for depth, (start, style, text) in enumerate(shapes)
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="20"/></w:lvlOverride>'
    word, saved = docx.Document(), io.BytesIO()
    word.part.numbering_part.element.extend(
        parse_xml(xml)
        for xml in (
            f'<w:abstractNum {spaces} w:abstractNumId="90"><w:styleLink w:val="Act"/>{levels}</w:abstractNum>',
            f'<w:abstractNum {spaces} w:abstractNumId="89"><w:numStyleLink w:val="Act"/></w:abstractNum>',
            f'<w:num {spaces} w:numId="90"><w:abstractNumId w:val="89"/></w:num>',
            f'<w:num {spaces} w:numId="91"><w:abstractNumId w:val="90"/>{restart}</w:num>',
        )
    )

    def number(element, name, depth):
        numbering = element.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_numId().val, numbering.get_or_add_ilvl().val = name, depth

    number(word.styles["Heading 1"].element, 90, 0)
    for depth, text in [(0, "Ships"), (1, RULE), (1, "A pilot must not:"), *((2, act) for act in ACTS), (0, "Tugs")]:
        number(word.add_paragraph(text)._p, 90, depth) if depth else word.add_heading(text)
    number(word.add_paragraph(RULE)._p, 90, 1)
    number(word.add_heading("Fees")._p, 91, 0)
    word.add_paragraph(RULE)
    word.save(saved)
    items = [(f"Article 7(b)({each})", f"A pilot must not: {act}") for each, act in zip(ROMAN, ACTS, strict=False)]
    assert cited(read("act.docx", saved.getvalue())) == [
        ("Article 7(a)", RULE),
        *items,
        ("Article 8(a)", RULE),
        ("Article 20", RULE),
    ]


def test_a_note_does_not_end_the_list_that_it_stands_in(read):
    text = f"## 5. Ships\nA pilot must not:\n\n(a) {ACTS[0]}\n\nNote: Tugs are ships.\n\n(b) {ACTS[2]}"
    assert cited(read("act.md", text))[1:] == [
        ("§5(a)", "Note: Tugs are ships."),
        ("§5(b)", f"A pilot must not: (b) {ACTS[2]}"),
    ]


def test_the_elements_of_an_offence_are_one_provision_however_many(read):
    elements = [
        f"({n}) the person does the thing that is numbered {n}, alone or with any other; and" for n in range(1, 18)
    ]
    text = "\n\n".join(["## 5. Wrecking", "A person commits an offence if:", *elements, "(18) a ship is lost."])
    assert [each.citation for each in read("act.md", text).provisions] == ["§5"]


@pytest.mark.parametrize(
    ("after", "citation"),
    [
        ("Questions About Pilots\n\n1. May I refuse?", "Questions About Pilots (1)"),
        ("Questions About Pilots\n\nII. Flags", "II. Flags"),
        ("(7) It is out of order.", "§4"),
        ("Section 12e–5(d) of this title applies.", "§4(b)"),
    ],
)
def test_no_citation_is_given_that_the_document_lacks(read, after, citation):
    text = f"§ 4. Fees\n\n(a) Fees are due on the day.\n\n(b) Fees are paid in coin.\n\n{after}\n\n{RULE}"
    assert read("act.txt", text).provisions[-1].citation == citation
