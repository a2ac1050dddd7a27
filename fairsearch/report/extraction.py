"""Extracted policies in each of their formats."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rich.console import RenderableType

from fairsearch.errors import InputError, listed, suggest
from fairsearch.policies.documents import short_names
from fairsearch.policies.duties.passages import Passage, can_be_hit
from fairsearch.policies.extraction import Extraction, summary_line
from fairsearch.report.escaping import csv_text
from fairsearch.report.grid import Grid
from fairsearch.report.page import render_template

FORMATS = ("table", "csv", "json", "html")
_COLUMNS = (
    "rank text file page section score trigger kind citation attributes activities reviewed "
    "inherited party force limits"
).split()
_SUMMARY_COLUMNS = ("attribute", "activity", "file", "citations", "inherited")
_INHERITED = "* The duty does not name this attribute itself, but inherits it from another provision."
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


def _csv(records: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    cells = ([record[column] for column in columns] for record in records)
    return csv_text(
        [columns, *(["; ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in cells)]
    )


class _Places:
    """How an extraction's passages are cited. Two files of the same name are told apart by their folders."""

    def __init__(self, found: Extraction) -> None:
        self._names = short_names(document.path for document in found.documents)

    def cite(self, duty: Passage) -> str:
        name = self._names[duty.document.path]
        return f"{name} {duty.place}".strip() if len(self._names) > 1 else duty.place or name

    def where(self, passage: Passage, *, exact: bool = True) -> str:
        sentence = passage.sentence
        place = (exact and sentence.citation) or sentence.section
        page = f"page {sentence.page}" if sentence.page else None
        return ", ".join(filter(None, [self._names[passage.document.path], place, page]))


def _cells(found: Extraction) -> list[tuple[str, dict[str, dict[str, Passage]]]]:
    """For each attribute and activity, the duties by their citations. Attributes with the same duties share a row."""
    places = _Places(found)
    rows: dict[str, dict[str, dict[str, Passage]]] = {}
    for (attribute, activity), duties in found.protections().items():
        cell = {places.cite(duty) + "*" * (attribute in duty.inherited): duty for duty in duties}
        rows.setdefault(attribute, {})[activity] = cell
    alike: dict[str, list[str]] = {}
    for attribute, row in rows.items():
        alike.setdefault(repr({activity: list(cell) for activity, cell in row.items()}), []).append(attribute)
    return [(", ".join(attributes), rows[attributes[0]]) for attributes in alike.values()]


def _notes(found: Extraction) -> str:
    """On the summary."""
    cite = _Places(found).cite
    unnamed = dict.fromkeys(cite(duty) for duty in found.binding if not duty.attributes)
    notes = [_INHERITED] * any(duty.inherited for duty in found.binding)
    return " ".join(notes + [f"Duties that name no attribute: {listed(unnamed, most=30)}."] * bool(unnamed))


def _summary(found: Extraction) -> RenderableType:
    rows = [
        ["" if index else attributes, activity, ", ".join(cell)]
        for attributes, row in _cells(found)
        for index, (activity, cell) in enumerate(row.items())
    ]
    if not rows:
        return f"No duty names a protected attribute. {_notes(found)}".strip() + "\n"
    return Grid(["attribute", "activity", "citations"], rows, caption=_notes(found)).to_rich()


def _effect(hit: Passage) -> str:
    """Whom it binds, or what it limits."""
    if hit.force:
        return f"{hit.party or '(no party named)'} {hit.force.replace('_', ' ')}"
    return f"limits {listed(hit.limits, most=3)}" if hit.limits else ""


def _attributes(hit: Passage) -> str:
    own = ", ".join(name for name in hit.attributes if name not in hit.inherited)
    return "; ".join(filter(None, [own, f"inherited: {', '.join(hit.inherited)}" if hit.inherited else ""]))


def _page(found: Extraction) -> str:
    ranks = {id(passage): rank for rank, passage in enumerate(replace(found, top=None).hits, 1)}
    listed_ranks = {id(passage): ranks[id(passage)] for passage in found.hits}
    return render_template(
        "extraction.html",
        found=found,
        lines=[summary_line(summary) for summary in found.summaries()],
        cells=_cells(found),
        notes=_notes(found),
        rank_of=lambda passage: listed_ranks.get(id(passage)),
        anchor=lambda passage: f"hit{ranks[id(passage)]}",
        where=_Places(found).where,
        effect=_effect,
        attributes_of=_attributes,
    )


def _listing(found: Extraction) -> RenderableType:
    where = _Places(found).where
    rows = [
        [
            str(rank),
            f"{hit.match.score:.2f}",
            ": ".join(filter(None, [hit.kind, _effect(hit)])),
            hit.sentence.text,
            where(hit),
            _attributes(hit) if found.by_kind else _shorten(hit.match.trigger(hit.sentence.text)),
        ]
        for rank, hit in enumerate(found.hits, 1)
    ]
    last = "attributes" if found.by_kind else "nearest seed"
    table = Grid(["#", "score", "kind", "sentence", "where", last], rows, ["#", "score"]).to_rich()
    table.expand, table.leading = True, 1
    for column, share in zip(table.columns[2:], (3, 8, 3, 3), strict=True):
        column.width, column.ratio = None, share
    return table


def _shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + " …"
