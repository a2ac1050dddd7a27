"""The four pages in Chromium: printed, on a phone, in the dark, and by keyboard."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from support import ROOT

import fairsearch
from benchmarks.made_up import add, made_up, training
from fairsearch.report.audit_page import audit_page
from fairsearch.report.extraction import render_extraction
from fairsearch.report.grid import Grid
from fairsearch.report.page import _environment
from fairsearch.search.records import Pack

CLASSES = [f"professional_scientific_and_technical_services_{number}" for number in range(28)]
GROUPS = [f"Native Hawaiian or Other Pacific Islander, region {number}" for number in range(12)]
PAGES = ["search", "audit", "sweep", "extraction"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The last two lie on the same spot."""
    ledger = made_up(folder := tmp_path_factory.mktemp("search"))
    for index in range(62):
        add(ledger, index, [(95 - min(index, 60) % 7, 65 + min(index, 60) // 2)])
    return fairsearch.load_results(folder)


@pytest.fixture(scope="module")
def pages(results, tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame([(job, group) for job in CLASSES for group in GROUPS] * 10, columns=["job", "group"])
    rows["prediction"] = rows.job.where(rng.random(len(rows)) < 0.8, CLASSES[0])
    law = tmp_path_factory.mktemp("law") / "act.md"
    ban = "An employer must not discriminate against worker {} because of race."
    law.write_text("".join(f"## {number} Work\n\n{ban.format(number)}\n\n" for number in range(1, 41)))
    return {
        "search": fairsearch.render_report(results, format="html"),
        "audit": audit_page(fairsearch.audit(rows, label="job", sensitive="group"), "rows"),
        "sweep": fairsearch.render_report(ROOT / "tests/stored/format-1/runs/policies", format="html"),
        "extraction": render_extraction(fairsearch.extract(law, scorer="keyword"), "html"),
    }


@pytest.fixture(scope="module")
def visit(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))

    def opened(html, width=1200, scheme="light"):
        page.goto("about:blank")
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.set_content(html)
        assert not errors
        return page

    yield opened
    assert not errors


def page_of(grid):
    source = '{% extends "base.html" %}{% from "parts.html" import table %}'
    source += "{% block body %}<h1>A table</h1>{{ table(grid, sortable=true) }}{% endblock %}"
    return _environment().from_string(source).render(grid=grid)


def printed(page):
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return squeezed("".join(sheet.extract_text() for sheet in sheets))


def squeezed(text):
    return re.sub(r"\s", "", text).replace("ﬁ", "fi").replace("ﬀ", "ff").replace("ﬂ", "fl")


def column(page, table, number):
    return page.locator(f"{table} tr:not([hidden]) td:nth-child({number})").all_text_contents()


@pytest.mark.parametrize("name", PAGES)
def test_every_row_is_printed(visit, pages, name):
    page = visit(pages[name])
    rows = [squeezed(row) for row in page.locator("thead + tbody tr").all_text_contents()]
    paper = printed(page)
    assert len(rows) >= {"search": 62, "audit": 28 * 12, "sweep": 5, "extraction": 40}[name]
    assert [row for row in rows if row not in paper] == []


@pytest.mark.parametrize("columns", [12, 40])
def test_every_column_is_printed(visit, columns):
    rows = [[f"r{row}c{each}." for each in range(columns)] for row in range(3)]
    paper = printed(visit(page_of(Grid([f"heading{each}" for each in range(columns)], rows))))
    assert [cell for row in rows for cell in row if cell not in paper] == []


@pytest.mark.parametrize("name", PAGES)
def test_on_a_phone_in_the_dark_nothing_scrolls_sideways_and_all_text_is_readable(visit, pages, name):
    page = visit(pages[name], width=390, scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.wait_for_function(
        "() => [...document.querySelectorAll('html, .scroll, pre')].every(e => e.scrollWidth <= e.clientWidth)",
        timeout=20_000,
    )
    heights = page.locator("figure span").evaluate_all("all => all.map(each => each.getBoundingClientRect().height)")
    assert name == "extraction" or min(heights) >= 13
    paper, ink = page.evaluate("['backgroundColor', 'color'].map(key => getComputedStyle(document.body)[key])")
    assert max(map(int, re.findall(r"\d+", paper))) < 50 < 200 < min(map(int, re.findall(r"\d+", ink)))


def test_the_ranking_is_filtered_by_words_and_conditions(visit, pages, results):
    page, entries = visit(pages["search"]), results.configurations
    field = page.locator(".filter input").first
    field.fill(entries[40].id.upper())
    assert column(page, "#leaderboard", 2) == [entries[40].id]
    field.fill("val_fairness >= 90 accuracy<94")
    kept = [each.id for each in entries if each.validation["fairness"] >= 90 and each.validation["performance"] < 94]
    assert (column(page, "#leaderboard", 2), 0 < len(kept) < 20) == (kept, True)
    assert page.locator("output").first.inner_text().startswith(f"{len(kept)} of 62 rows")
    assert page.locator(".area [href]:not(.filtered)").count() == len(kept)
    page.locator(".point.filtered").first.click()
    assert page.locator("tr:target").is_visible()


def test_the_keyboard_reaches_every_point_and_its_row(visit, pages, results):
    page, described = visit(pages["search"]), []
    page.keyboard.press("Tab")
    for _ in range(63):
        described.append(page.evaluate("hover.textContent"))
        page.keyboard.press("ArrowRight")
    assert {each.id for each in results.configurations} == set(re.findall(r"rank \S+, (\w+)", "".join(described)))
    page.locator(".point.winner[href]").press("Enter")
    assert page.locator("tr:target td").nth(1).inner_text() == results.best.id


def test_ids_numbers_names_and_citations_sort_rightly(visit, pages):
    ids, rates = ["12e45678", "1a000000", "90000000", "9abc0000"], ["1e-4", "0.003", "0.02", "–"]
    names = ["grade 2", "grade 9", "grade 10", "nurse"]
    rows = [[ids[at], rates[(at + 1) % 4], names[at - 1]] for at in (2, 0, 3, 1)]
    page = visit(page_of(Grid(["id", "lr", "name"], rows)))
    for number, expected in enumerate((ids, rates, names), 1):
        page.locator("th button").nth(number - 1).press("Enter")
        assert column(page, "table", number) == expected
    page = visit(pages["extraction"])
    page.locator("#hits th", has_text="where").dblclick()
    assert [re.findall(r"\d+", each)[0] for each in column(page, "#hits", 6)] == [str(n) for n in range(40, 0, -1)]


def test_each_group_and_each_class_can_be_told_from_the_others(visit, pages):
    page = visit(pages["audit"], width=390)
    colours = page.locator(".legend i").evaluate_all(
        "all => all.map(each => getComputedStyle(each, '::before').backgroundColor)"
    )
    assert len(set(colours)) == len(GROUPS)
    assert set(page.locator("figure:has(.legend) div:has(+ .note)").all_inner_texts()) == set(CLASSES)


def test_a_report_names_the_members_of_an_ensemble_and_the_shift(tmp_path):
    ledger = made_up(tmp_path, select={"ensemble": 2, "adjust": True})
    members = [add(ledger, index, [(80, 80 + index)]) for index in range(2)]
    mean = {"method": "ensemble", "members": members, "epochs": 200}
    for id, params, score in (("mean", mean, 85), ("shifted", mean | {"adjusts": "mean", "adjust": 0.2}, 90)):
        done = training(0, 0, (score, score)).model_copy(update={"id": id, "params": params})
        ledger.add_trainings(Pack((id,), 0, done.until), [done])
    page = fairsearch.render_report(tmp_path, format="html")
    assert f"<td>{', '.join(members)}</td>" in page
    assert f"(wfc {members[0]}, wfc {members[1]}). It guesses each row" in page
    assert "corrects its score (adjust=0.2)" in page
