"""A table of text, and its rendering for terminals, Markdown and LaTeX."""

import io
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from fairsearch.report import escaping

BLANK = "–"
_PLAIN_WIDTH = 200
_COLOURS = {"pass": "green", "fail": "red", "unknown": "yellow"}


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: list[list[str]]
    numeric: Collection[str] = ()
    """The headings of the columns that align right."""
    caption: str = ""

    def to_rich(self) -> Table:
        caption = Text(escaping.one_line(self.caption), style="dim") if self.caption else None
        table = Table(
            box=box.SIMPLE_HEAD,
            caption=caption,
            caption_justify="left",
            pad_edge=False,
            show_edge=False,
            padding=(0, 1, 0, 0),
        )
        for heading, column in zip(self.header, zip(self.header, *self.rows, strict=True), strict=True):
            # Only prose wraps; a number or an id is useless in two halves.
            short = max(map(len, column[1:]), default=0) <= 22
            width = max(map(len, [*column[1:], *heading.split()]), default=0) if short else None
            side: Literal["left", "right"] = "right" if heading in self.numeric else "left"
            table.add_column(Text(escaping.one_line(heading)), justify=side, width=width, overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(escaping.one_line(cell)) for cell in row))
        return table

    def to_markdown(self) -> str:
        rule = ["---:" if heading in self.numeric else "---" for heading in self.header]
        header, *rows = ([escaping.markdown(cell) for cell in row] for row in (self.header, *self.rows))
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([*lines, "", escaping.markdown(self.caption)] if self.caption else lines) + "\n"

    def to_latex(self) -> str:
        header, *rows = (" & ".join(escaping.latex(cell) for cell in row) + r" \\" for row in (self.header, *self.rows))
        sides = "".join("r" if heading in self.numeric else "l" for heading in self.header)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaping.latex(self.caption)}}}",
            rf"\begin{{tabular}}{{{sides}}}",
        ]
        lines += [r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"]
        return "\n".join(lines).replace(BLANK, "--") + "\n"


def verdict_styled(line: str) -> Text:
    """With its verdict in colour, if it starts with one."""
    text = Text(escaping.one_line(line))
    for outcome, colour in _COLOURS.items():
        text.highlight_regex(rf"^Verdict[\w ]*: {outcome}", f"bold {colour}")
    return text


def warning_styled(warning: str) -> Text:
    return Text.assemble(("warning: ", "yellow"), escaping.one_line(warning))


def plain_text(renderable: RenderableType) -> str:
    """Each sentence stays on one line, for grep and for the reader's own wrapping. Only a table's cells wrap."""
    out = io.StringIO()
    Console(file=out, width=_PLAIN_WIDTH, color_system=None, force_jupyter=False).print(renderable, soft_wrap=True)
    return "".join(line.rstrip() + "\n" for line in out.getvalue().splitlines())


def points(value: float | None, digits: int = 1) -> str:
    return BLANK if value is None else f"{value:.{digits}f}"


def spread(mean: float | None, deviation: float | None) -> str:
    return points(mean) if mean is None or deviation is None else f"{mean:.1f} ± {deviation:.1f}"


def span(interval: list[float | None] | None, digits: int = 1) -> str:
    return BLANK if not interval or None in interval else f"{interval[0]:.{digits}f} to {interval[1]:.{digits}f}"


def setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(setting, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}".replace("e-0", "e-")
    return BLANK if value is None else str(value).rpartition("/")[2]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
