import csv
import gzip
import io
import json

import docx
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf import PdfWriter
from support import search, write_csv

import fairsearch
from fairsearch import limits
from fairsearch.errors import InputError
from fairsearch.policies.documents import read_document
from fairsearch.report.extraction import labelling_sheet, render_extraction

LEAD_IN, ITEMS = (
    "It is unlawful for an employer:",
    ["(a) to discriminate against anyone because of race; or", "(b) to pay less because of sex."],
)
POLICY, OTHER = " ".join([LEAD_IN, *ITEMS]), "The café shall keep its <b>accounts</b> for three years."
PROVISIONS = [f"{LEAD_IN} {item}" for item in ITEMS]
PARAGRAPHS = [OTHER, LEAD_IN, *ITEMS]


def write_pdf(path, pages):
    """A page is its lines, or None for a scan."""
    with PdfPages(path) as pdf:
        for lines in pages:
            figure = Figure(figsize=(8, 4))
            if lines is None:
                figure.figimage(np.eye(50))
            for index, line in enumerate(lines or []):
                figure.text(0.05, 0.9 - 0.07 * index, line)
            pdf.savefig(figure)


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    (folder / "act.txt").write_bytes("\r\n\r\n".join(["Section 1", *PARAGRAPHS]).encode("cp1252"))
    (folder / "act.txt.gz").write_bytes(
        gzip.compress("\n".join(["Section 1", "", OTHER, "", LEAD_IN, *ITEMS]).encode("utf-16"))
    )
    (folder / "act.md").write_text("\n\n".join(["# Section 1", OTHER.replace("<", "\\<"), *PARAGRAPHS[1:]]))
    rows = "".join(f"<tr><td><p>{item[:3]}</p></td><td><p>{item[4:]}</p></td></tr>" for item in ITEMS)
    page = (
        "<script>var race = 'sex equal';</script><h2>Section "
        f"1</h2><p>{OTHER.replace('<', '&lt;')}</p><p>{LEAD_IN}</p><table>{rows}</table>"
    )
    (folder / "act.html").write_text(page)
    word = docx.Document()
    word.add_heading("Section 1")
    for text in PARAGRAPHS:
        word.add_paragraph(text)
    word.save(folder / "act.docx")
    write_pdf(folder / "act.pdf", [["The Act", OTHER, LEAD_IN, "1"], ["The Act", *ITEMS, "2"], []])
    return folder


def test_every_format_gives_the_same_sentences(documents):
    for path in documents.iterdir():
        document = read_document(path)
        assert [sentence.text for sentence in document.sentences] == [OTHER, POLICY], path
        assert [each.text for each in document.provisions] == [OTHER, *PROVISIONS], path
        assert [each.citation for each in document.provisions] == (
            [None, "(a)", "(b)"] if path.suffix == ".pdf" else ["§1", "§1(a)", "§1(b)"]
        )
        assert (document.sentences[1].page, document.sentences[1].section) == (
            (1, None) if path.suffix == ".pdf" else (None, "Section 1")
        )
        assert document.problem is None


def test_the_default_finds_the_policy_and_examples_steer_it(documents, encoder_folder, tmp_path):
    found = fairsearch.extract(documents / "act.md")
    assert (found.params["scorer"], sorted(hit.sentence.text for hit in found.hits)) == ("duties", PROVISIONS)
    (whole,) = fairsearch.extract(documents / "act.md", scorer="blend").hits
    assert (whole.sentence.text, whole.sentence.citation, whole.kind) == (POLICY, "§1", "duty")
    (tmp_path / "like.txt").write_text("A restaurant must keep its accounts for several years.\n")
    (hit,) = fairsearch.extract(documents / "act.md", like=tmp_path / "like.txt").hits
    assert (hit.sentence.text, hit.to_json()["trigger"]) == (
        OTHER,
        "A restaurant must keep its accounts for several years.",
    )
    kinds = [hit.kind for hit in fairsearch.extract(documents / "act.md", threshold=-1).hits]
    assert kinds == ["duty", "duty", "procedure"]
    assert len(fairsearch.extract(documents, top=2).hits) == 2
    with pytest.raises(InputError, match="this scorer compares words"):
        fairsearch.extract(documents, scorer="keyword", like=tmp_path / "like.txt")


def test_files_that_cannot_be_read_are_named_and_the_others_go_on(documents, cli, tmp_path):
    write_pdf(tmp_path / "scan.pdf", [None])
    write_pdf(tmp_path / "half.pdf", [[OTHER], None])
    locked = PdfWriter(clone_from=documents / "act.pdf")
    locked.encrypt("secret")
    locked.write(tmp_path / "locked.pdf")
    (tmp_path / "cut.pdf").write_bytes((documents / "act.pdf").read_bytes()[:300])
    (tmp_path / "cut.docx").write_bytes((documents / "act.docx").read_bytes()[:3000])
    (tmp_path / "empty.txt").touch()
    with (tmp_path / "huge.txt").open("w") as huge:
        huge.truncate(limits.DOCUMENT_BYTES + 1)
    done = cli("extract", ".", documents / "act.pdf", "--scorer", "keyword", "--format", "json", status=3)
    for line in [
        "act.pdf: 3 pages, 1 without text (3), 2 sentences, 1 hit",
        "scan.pdf has no text, and is probably scanned",
        "half.pdf has 1 scanned page;",
        "locked.pdf is encrypted",
        "cut.pdf is a damaged PDF",
        "cut.docx is unreadable",
        "empty.txt has no sentences",
        "huge.txt is over the limit",
    ]:
        assert line in done.stderr
    (hit,) = json.loads(done.stdout)["hits"]
    assert (hit["text"], hit["page"], hit["trigger"]) == (POLICY, 1, "discriminate ≈ discriminat")
    assert "There is no file or folder absent" in cli("extract", "absent", status=2).stderr


def test_the_page_marks_the_passage_and_escapes_the_rest(documents):
    page = render_extraction(fairsearch.extract(documents / "act.txt", scorer="keyword"), "html")
    assert page.count("<mark ") == 1
    assert "to <b>discriminate</b> against" in page
    assert "&lt;b&gt;accounts" in page


def test_a_sheet_for_labelling_is_accepted_once_filled_in(tmp_path):
    rules = [
        f"Rule {n} forbids all bias by race or sex." if n % 10 == 0 else f"Rule {n} sets the fee for a form."
        for n in range(200)
    ]
    (tmp_path / "act.txt").write_text("\n\n".join(rules))
    rows = list(
        csv.DictReader(io.StringIO(labelling_sheet(fairsearch.extract(tmp_path / "act.txt", scorer="keyword"))))
    )
    assert (len(rows), sum("race" in row["text"] for row in rows), {row["label"] for row in rows}) == (70, 20, {""})
    write_csv(tmp_path / "labelled.csv", [row | {"label": "yes" if "race" in row["text"] else "no"} for row in rows])
    (tmp_path / "mine.yaml").write_text("task: policies\ndata: {path: labelled.csv, folds: 5}\nscorers: {keyword: }")
    assert search(tmp_path / "mine.yaml").best.test["f1"] == 100
