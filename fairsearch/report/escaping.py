"""Users' labels and texts stay text in every format. HTML relies on Jinja's autoescape instead."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace

from fairsearch.tables.values import guarded

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def one_line(text: str) -> str:
    """Text without line breaks or terminal control codes."""
    return _CONTROL.sub(" ", text)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", one_line(text))


def latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    lines: list[str] = []
    # The writer quotes only the characters of its own line end, and a lone carriage return ends a row too.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def csv_chunks(chunks: Iterable[Mapping[str, Sequence[object]]]) -> Iterator[str]:
    """One table as CSV, from chunks of its columns."""
    for index, chunk in enumerate(chunks):
        yield csv_text([list(chunk)] if index == 0 else []) + csv_text(zip(*chunk.values(), strict=True))
