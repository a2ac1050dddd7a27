"""A report in each of its formats."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fairsearch.errors import InputError, suggest
from fairsearch.report.classify import finalists_table
from fairsearch.report.escaping import csv_text, one_line
from fairsearch.report.grid import plain_text, verdict_styled, warning_styled
from fairsearch.report.page import render_page, view_of
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.results import Configuration, Results

FORMATS = ("table", "json", "csv", "markdown", "latex", "html")
_TOP = 20


def render(results: Results, format: str, *, by: str | None = None, top: int | None = None) -> str:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    if format == "table":
        return plain_text(terminal_report(results, by=by, top=top))
    if format == "html":
        return render_page(results, with_texts=True, by=by, top=top)
    if format in ("markdown", "latex"):
        table = view_of(results).paper_table(results, _shown(results, by, top), by)
        return table.to_markdown() if format == "markdown" else table.to_latex()
    entries = (results.best_by(by) if by else results.configurations)[:top]
    if format == "json":
        return json.dumps(replace(results, configurations=entries).to_json(), indent=2) + "\n"
    rows = [dict(_flatten(entry.to_json())) for entry in entries]
    header = list(dict.fromkeys(key for row in rows for key in row))
    return csv_text([header, *([row.get(key) for key in header] for row in rows)])


def terminal_report(results: Results, *, by: str | None = None, top: int | None = None) -> RenderableType:
    view, entries = view_of(results), _shown(results, by, top)
    unfinished = "" if results.finished else " (not finished)"
    parts: list[RenderableType] = [Text(one_line(view.headline(results)) + unfinished, style="bold"), ""]
    parts.append((view.paper_table(results, entries, by) if by else view.leaderboard(results, entries)).to_rich())
    if not by and (hidden := len(results.configurations) - len(entries)):
        parts.append(Text(f"{hidden:,} more; show them with --top N.", style="dim"))
    if isinstance(results, ClassifyResults) and not by and (finalists := finalists_table(results)):
        parts += ["", finalists.to_rich()]
    return Group(*parts, "", *conclusion(results))


def conclusion(results: Results) -> list[RenderableType]:
    """The warnings come first, so that the verdict and the model are what stays on the screen."""
    sentences = [verdict_styled(sentence) for sentence in view_of(results).recommendation(results)]
    return [*map(warning_styled, results.warnings), *[""] * bool(results.warnings), *sentences]


def _shown(results: Results, by: str | None, top: int | None) -> list[Configuration]:
    """The leaders, and the baseline unless it has had its chance among them."""
    entries = results.best_by(by)[:top] if by else results.configurations[: top or _TOP]
    baseline = results.baseline
    if baseline is None or any(entry is baseline for entry in entries) or by in baseline.params:
        return entries
    return [*entries, baseline]


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Settings keep their names, and scores are called as in MLflow, such as `validation_dto`."""
    for key, value in values.items():
        if key == "params":
            yield from ((name, json.dumps(item) if isinstance(item, list) else item) for name, item in value.items())
        elif isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}_")
        elif isinstance(value, list) and prefix.startswith("intervals"):
            yield from zip((f"{prefix}{key}_low", f"{prefix}{key}_high"), value, strict=True)
        elif not isinstance(value, list):
            name = "epochs_trained" if key == "epochs" else prefix + key
            yield name, str(value).lower() if isinstance(value, bool) else value
