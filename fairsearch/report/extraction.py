"""Extracted policies in each of their formats."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rich.console import RenderableType

from fairsearch.errors import InputError, listed, suggest
from fairsearch.policies.extraction import Extraction, Passage, can_be_hit, summary_line
from fairsearch.report.escaping import csv_text
from fairsearch.report.grid import Grid
from fairsearch.report.page import render_template

FORMATS = ("table", "csv", "json", "html")
_COLUMNS = "rank text file page section score trigger kind citation attributes activities reviewed".split()
_SUMMARY_COLUMNS = ("attribute", "activity", "file", "citations")
_LEAST_OTHERS = 50


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")


def render_extraction(found: Extraction, format: str, *, summary: bool = False) -> RenderableType:
    """With `summary`, a table or CSV holds attributes by activity in place of the hits. JSON and HTML hold both."""
    check_format(format)
    if format == "json":
        return json.dumps(found.to_json(), indent=2) + "\n"
    if format == "csv":
        records = found.to_json()
        return _csv(records["summary"], _SUMMARY_COLUMNS) if summary else _csv(records["hits"], _COLUMNS)
    if format == "html":
        return _page(found)
    if not found.hits:
        return (
            "No sentence reaches the threshold. That does not show that there are no obligations; try a lower "
            "--threshold.\n"
        )
    return _summary(found) if summary else _listing(found)


def labelling_sheet(found: Extraction) -> str:
    """The hits and as many others, half near misses and half at random; shuffled, so that order hints at nothing."""
    reviewed = (passage for passages in found.passages for passage in passages if passage.reviewed)
    chosen = {passage.sentence.text: passage for passage in (*found.hits, *reviewed)}
    rest = {
        passage.sentence.text: passage
        for passages in found.passages
        for passage in passages
        if passage.sentence.text not in chosen and can_be_hit(passage.document, passage.sentence)
    }
    others, half = sorted(rest.values(), key=lambda passage: -passage.match.score), max(len(chosen), _LEAST_OTHERS) // 2
    rng = random.Random(0)
    sheet = [*chosen.values(), *others[:half], *rng.sample(others[half:], min(half, len(others[half:])))]
    rng.shuffle(sheet)
    rows = [
        (
            each.sentence.text,
            int(each.is_hit) if each.reviewed else "",
            str(each.document.path),
            each.sentence.page,
            each.sentence.section,
            each.sentence.citation,
        )
        for each in sheet
    ]
    return csv_text([("text", "label", "document", "page", "section", "citation"), *rows])


def where(passage: Passage) -> str:
    sentence = passage.sentence
    page = f"page {sentence.page}" if sentence.page else None
    return ", ".join(filter(None, [passage.document.path.name, sentence.citation or sentence.section, page]))


def _csv(records: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    cells = ([record[column] for column in columns] for record in records)
    return csv_text(
        [columns, *(["; ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in cells)]
    )


def _cells(found: Extraction) -> list[tuple[str, dict[str, dict[str, Passage]]]]:
    """For each attribute and activity, the duties by their citations. Attributes with the same duties share a row."""
    rows: dict[str, dict[str, dict[str, Passage]]] = {}
    for (attribute, activity), duties in found.protections().items():
        rows.setdefault(attribute, {})[activity] = {_cite(found, duty): duty for duty in duties}
    alike: dict[str, list[str]] = {}
    for attribute, row in rows.items():
        alike.setdefault(repr({activity: list(cell) for activity, cell in row.items()}), []).append(attribute)
    return [(", ".join(attributes), rows[attributes[0]]) for attributes in alike.values()]


def _cite(found: Extraction, duty: Passage) -> str:
    name = duty.document.path.name
    return f"{name} {duty.place}".strip() if len(found.documents) > 1 else duty.place or name


def _unnamed(found: Extraction) -> str:
    places = dict.fromkeys(_cite(found, duty) for duty in found.duties if not duty.attributes)
    return f"Duties that name no attribute: {listed(places, most=30)}." if places else ""


def _summary(found: Extraction) -> RenderableType:
    rows = [
        ["" if index else attributes, activity, ", ".join(cell)]
        for attributes, row in _cells(found)
        for index, (activity, cell) in enumerate(row.items())
    ]
    if not rows:
        return f"No duty names a protected attribute. {_unnamed(found)}".strip() + "\n"
    return Grid(["attribute", "activity", "citations"], rows, caption=_unnamed(found)).to_rich()


def _page(found: Extraction) -> str:
    ranks = {id(passage): rank for rank, passage in enumerate(replace(found, top=None).hits, 1)}
    listed_ranks = {id(passage): ranks[id(passage)] for passage in found.hits}
    return render_template(
        "extraction.html",
        found=found,
        lines=[summary_line(summary) for summary in found.summaries()],
        cells=_cells(found),
        activities=sorted({activity for _, activity in found.protections()}),
        unnamed=_unnamed(found),
        rank_of=lambda passage: listed_ranks.get(id(passage)),
        anchor=lambda passage: f"hit{ranks[id(passage)]}",
        where=where,
        heading=lambda passage: where(replace(passage, sentence=replace(passage.sentence, citation=None))),
    )


def _listing(found: Extraction) -> RenderableType:
    rows = [
        [
            str(rank),
            f"{hit.match.score:.2f}",
            hit.kind or "",
            hit.sentence.text,
            where(hit),
            ", ".join(hit.attributes) if found.by_kind else _shorten(hit.match.trigger(hit.sentence.text)),
        ]
        for rank, hit in enumerate(found.hits, 1)
    ]
    last = "attributes" if found.by_kind else "trigger"
    table = Grid(["#", "score", "kind", "sentence", "where", last], rows, ["#", "score"]).to_rich()
    table.expand, table.leading = True, 1
    for column, share in zip(table.columns[3:], (9, 3, 3), strict=True):
        column.width, column.ratio = None, share
    return table


def _shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + " …"
