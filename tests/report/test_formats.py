import csv
import io

import pytest
from markdown_it import MarkdownIt
from rich.text import Text
from support import search, toy_rows, write_search

import fairsearch
from benchmarks.made_up import add, made_up
from fairsearch.report import classify_page, escaping
from fairsearch.report.audit_terminal import terminal_audit
from fairsearch.report.grid import Grid, plain_text

HOSTILE = [
    "<script>document.title='owned'</script>",
    "=cmd|' /C calc'!A0",
    "[bold red]x[/] \x1b[2J",
    r"50% & $x_1$ \input{a} *b* [c](d)",
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    names = dict(zip(("nurse", "surgeon", "F", "M"), HOSTILE, strict=True))
    rows = [row | {"job": names[row["job"]], "gender": names[row["gender"]]} for row in toy_rows()]
    return search(write_search(tmp_path_factory.mktemp("hostile"), rows), {"select.finalists": 2, "select.by": "beta"})


def test_csv_has_every_configuration_with_its_settings_and_scores(results):
    rows = list(csv.DictReader(io.StringIO(fairsearch.render_report(results, format="csv"))))
    assert [(row["id"], float(row["lr"]), float(row["validation_dto"])) for row in rows] == [
        (entry.id, entry.params["lr"], entry.validation["dto"]) for entry in results.configurations
    ]


def test_markdown_and_latex_give_the_papers_table(results):
    best = results.best
    cell = f"{best.test['fairness']:.1f} ± {best.details['std']['test']['fairness']:.1f}"
    lines = fairsearch.render_report(results, format="markdown", by="beta").splitlines()
    assert lines[0].startswith("| beta | Accuracy | Fairness | DTO | Leakage |")
    assert [line.split(" | ")[0] for line in lines[2:5]] == [
        f"| {best.params['beta']:g}",
        f"| {3.5 - best.params['beta']:g}",
        "| ce",
    ]
    assert cell in lines[2]
    assert cell.replace("±", r"$\pm$") in fairsearch.render_report(results, format="latex")


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text(text):
    grid, plain = Grid(["label"], [[text]]), escaping.one_line(text)
    (cell,) = [token for token in MarkdownIt().enable("table").parse(grid.to_markdown()) if token.type == "inline"][1:]
    assert [(token.type, token.content) for token in cell.children] == [("text", plain)]
    assert plain in plain_text(grid.to_rich())
    assert next(csv.reader(io.StringIO(escaping.csv_text([[text, -1.5]])))) == [
        "'" * text.startswith("=") + text,
        "-1.5",
    ]


def test_a_long_sentence_stays_on_one_line():
    assert plain_text(Text("A word. " * 50)).count("\n") == 1


def test_latex_is_escaped():
    assert escaping.latex(HOSTILE[3]) == r"50\% \& \$x\_1\$ \textbackslash{}input\{a\} *b* {[}c{]}(d)"


def test_an_audit_prints_labels_as_they_are(results):
    table = results.folder.parents[1] / "toy.csv"
    shown = plain_text(terminal_audit(fairsearch.audit(table, label="job", prediction="job", sensitive="gender")))
    assert "[bold red]x[/]" in shown
    assert "\x1b" not in shown


def test_the_setting_that_decides_is_found_to_matter(tmp_path):
    ledger = made_up(tmp_path)
    for index in range(24):
        add(ledger, index, [(90, 70 + index)])
    (effect,) = classify_page.effects(fairsearch.load_results(tmp_path))
    assert (effect.setting, list(effect.medians.values())) == ("lr", [20.5, 14.5, 8.5, 2.5])
    assert effect.share > 0.9


def test_the_page_works_in_a_browser_with_no_network(browser, results, tmp_path):
    (tmp_path / "page.html").write_text(fairsearch.render_report(results, format="html"))
    with browser.new_page() as page:
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator(".recommendation p").first.inner_text().startswith(f"Recommended: {results.best.id}")
        page.locator(".area .point.winner").hover(force=True)
        assert f"beta={results.best.params['beta']:g}" in page.locator("#hover").inner_text()
        page.locator("#leaderboard th", has_text="test fairness").click()
        by_fairness = sorted(results.configurations, key=lambda entry: round(entry.test["fairness"], 1))
        assert page.locator("#leaderboard td:nth-child(2)").all_inner_texts() == [entry.id for entry in by_fairness]
        assert HOSTILE[0] in page.locator("#rates").inner_text()
        assert page.title() == "toy · fairsearch"
        assert events == [(tmp_path / "page.html").as_uri()]
