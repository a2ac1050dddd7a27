"""Rows of cells as people and spreadsheets save them: finding the separator, the header and the rows."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, takewhile, zip_longest
from typing import IO

from fairsearch.errors import InputError, listed
from fairsearch.notices import warn
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.table import LITTER, Table, plain_name
from fairsearch.tables.values import MARKS, key_of

log = logging.getLogger(__name__)

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

SEPARATORS = ",;\t|"
_SAMPLE = 100
_SPACED_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')
_QUOTED_START = re.compile(r'"[^\n]*"\n"')
_LONGEST_CELL = 2**31 - 1
_LITTER = re.compile(f"[{LITTER}]")
_CODE_FENCE = re.compile(r"```\w*")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_SUMMARY = re.compile(
    r"((grand|overall) ?)?(totals?|sum|average|mean)|gesamt\w*|summe|totale|totaal|total général|合计|总计|合計"
)
_PATTERN_ROWS = 10
"""From which on a column's cells show what it holds."""


def read_delimited(text: IO[str], name: str, wanted: Collection[str], size: int | None) -> Iterator[Table]:
    def lines() -> Iterator[str]:
        text.seek(0)
        for number, line in enumerate(text):
            yield "\n" if declared and not number else _LITTER.sub("", line)

    csv.field_size_limit(_LONGEST_CELL)
    text.seek(0)
    start = _LITTER.sub("", text.read(1_000_000))
    declared = re.match(r"\"?sep=(.)\"?\n", start, re.IGNORECASE)
    if (records := _records_from_r(lines(), name, start)) is not None:
        return from_records(records, name, wanted, size)
    separator = declared[1] if declared else max(SEPARATORS, key=lambda candidate: _fit(start, candidate, wanted))
    quoting = csv.QUOTE_NONE if separator == "\t" and _quotes_are_text(lines) else csv.QUOTE_MINIMAL
    tables = from_records(_records(lines(), name, separator, quoting), name, wanted, size)
    return (replace(table, separator=separator) for table in tables)


def from_records(records: Iterable[Record], name: str, wanted: Collection[str], size: int | None) -> Iterator[Table]:
    """Parts of `size` rows. Skips titles, totals and blank rows, and refuses a row that does not fit the header."""
    blank: list[int] = []
    filled = _filled(records, blank)
    sample = list(islice(filled, _SAMPLE))
    if not sample:
        raise InputError(f"{name} is empty.")
    at = _header_index([cells for _, cells in sample], wanted)
    header = [cell.strip() for cell in sample[at][1]]
    width = _width(header)
    if len(header) > width and any(_width(cells) > width for _, cells in sample[at + 1 :]):
        width = len(header)
    header = header[:width]
    columns: list[list[str]] = [[] for _ in header]
    lines: list[int] = []
    short, repeated = [], []
    if more := _further_headers([cells for _, cells in sample[at + 1 :]]):
        skipped = listed(line for line, _ in sample[at + 1 : at + 1 + more])
        warn(f"{name}: skipped line {skipped} as part of the header, since it describes the columns.")
    for line, cells in _without_totals(chain(sample[at + 1 + more :], filled), name):
        if len(cells) > width and _width(cells) > width:
            raise InputError(
                f"{name}, line {line}: {_width(cells)} cells, but the header has {width}. "
                "A cell that holds the separator needs double quotes around it."
            )
        if cells[0].strip() == header[0] and [cell.strip() for cell in cells[:width]] == header:
            repeated.append(line)
            continue
        if len(cells) < width:
            short.append(line)
            cells = cells + [""] * (width - len(cells))
        if len(lines) == size:
            yield Table(name, header, list(columns), lines)
            columns, lines = [[] for _ in header], []
        lines.append(line)
        for column, cell in zip(columns, cells, strict=False):
            column.append(cell)
    if width == 1 and lines and (empty := [line for line in blank if sample[at][0] < line < lines[-1]]):
        warn(f"{name} has one column, so its empty cells count as blank rows and are skipped (line {listed(empty)}).")
    if short:
        warn(f"{name}: rows with fewer cells than the header were filled with blanks (line {listed(short)}).")
    if repeated:
        log.info("%s: skipped the header where it is repeated (line %s).", name, listed(repeated))
    yield Table(name, header, list(columns), lines)


def _further_headers(rows: Sequence[list[str]]) -> int:
    """How many of the first rows hold a survey's questions, units or ids.

    Such a row has words over every column of numbers or dates, and a value of its own over every column of few values.
    """
    for index, cells in enumerate(rows[:2]):
        if any(cell.startswith('{"ImportId"') for cell in cells):  # The last of Qualtrics' three.
            return index + 1
    below = [[cell for cell in cells if _holds_value(cell)] for cells in zip_longest(*rows[2:], fillvalue="")]
    shown = {at: cells for at, cells in enumerate(below) if len(cells) >= _PATTERN_ROWS}
    figures = {at for at, cells in shown.items() if not any(map(_LETTERS.search, cells))}
    few = {at: keys for at, cells in shown.items() if 4 * len(keys := set(map(key_of, cells))) <= len(cells)}

    def describes(row: list[str]) -> bool:
        own = {at: cell for at, cell in enumerate(row) if (at in figures or at in few) and _holds_value(cell)}
        odd = all(_LETTERS.search(cell) if at in figures else key_of(cell) not in few[at] for at, cell in own.items())
        return odd and len(own) > 1 and not figures.isdisjoint(own)

    return len(list(takewhile(describes, rows[:2])))


def _holds_value(cell: str) -> bool:
    return bool(cell.strip()) and cell.strip().casefold() not in MARKS


def _without_totals(records: Iterable[Record], name: str) -> Iterator[Record]:
    """Without last rows that have only figures beside a word such as `Total`, unless earlier rows are like that."""
    held: list[tuple[Record, str]] = []
    ordinary: set[str] = set()
    for record in records:
        held.append((record, word := _summary_word(record[1])))
        if not word or word in ordinary:
            yield from (record for record, _ in held)
            ordinary.update(word for _, word in held)
            held = []
    if held:
        warn(f"{name}: skipped line {listed(line for (line, _), _ in held)}, which sums up the rows above it.")


def _summary_word(cells: list[str]) -> str:
    word = next(filter(_LETTERS.search, cells), "")
    if not _SUMMARY.fullmatch(key := word[:30].strip(" :").casefold()):
        return ""
    others = [cell for cell in cells if cell != word and _holds_value(cell)]
    return key if others and None not in map(parse_number, others) else ""


def _records_from_r(lines: Iterable[str], name: str, start: str) -> Iterable[Record] | None:
    """If R's `write.table` wrote it. That may separate by spaces, and leaves the rows' names out of the header."""
    for separator in " " if _SPACED_HEADER.match(start) else SEPARATORS:
        sample = csv.reader(io.StringIO(start.replace('\\"', '""')), delimiter=separator)
        has_names = _has_row_names(list(islice(filter(None, sample), 20)), quoted=bool(_QUOTED_START.match(start)))
        if has_names or separator == " ":
            quoted = '"' in start.partition("\n")[0]
            lines = (line.replace('\\"', '""') if quoted else line for line in lines)
            records = _records(lines, name, separator, csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
            return ((line, ["", *cells] if has_names and line == 1 else cells) for line, cells in records)
    return None


def _has_row_names(rows: Sequence[list[str]], *, quoted: bool) -> bool:
    """Every row has one cell more than the header: its number, or where R quotes, any name of its own."""
    if len(rows) < 3 or len(rows[0]) < 2 or not all(rows[0]) or any(len(row) != len(rows[0]) + 1 for row in rows[1:]):
        return False
    names = {row[0] for row in rows[1:]}
    return len(names) == len(rows) - 1 and any(row[-1] for row in rows[1:]) and (quoted or "".join(names).isdigit())


def _filled(records: Iterable[Record], blank: list[int]) -> Iterator[Record]:
    """The rows that hold something. The lines of the others are added to `blank`."""
    for line, cells in records:
        if any(cell.strip() for cell in cells) and not (len(cells) == 1 and _CODE_FENCE.fullmatch(cells[0])):
            yield line, cells
        else:
            blank.append(line)


def _records(lines: Iterable[str], name: str, separator: str, quoting: int) -> Iterator[Record]:
    # Spaces after a closing quote are all that a strict reader needs forgiven.
    lines = (re.sub(r'(?<=[^" ]") +$', "", line) if line.endswith(" \n") else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quoted cell is not closed properly. Inside quotes, write a quote twice."
        ) from error


def _quotes_are_text(lines: Callable[[], Iterator[str]]) -> bool:
    """Many tab-separated files quote nothing, so that a text may begin with a quotation mark."""
    by_tabs = Counter(line.count("\t") for line in lines() if "\t" in line)
    if len(by_tabs) != 1:
        return False
    try:
        return by_tabs.total() != sum(len(row) > 1 for row in csv.reader(lines(), delimiter="\t", strict=True))
    except csv.Error:
        return True


def _fit(text: str, separator: str, wanted: Collection[str]) -> tuple[int, int, int]:
    """How well a separator explains the start of a file; larger is better."""
    rows = [row for row in islice(csv.reader(io.StringIO(text), delimiter=separator), _SAMPLE) if any(row)]
    if not rows:
        return 0, 0, 0
    at = _header_index(rows, wanted)
    header = rows[at]
    regular = sum(_width(header) <= len(row) and _width(row) <= len(header) for row in rows[at:])
    return _named(header, wanted), regular if _width(header) > 1 else 0, _width(header)


def _header_index(rows: Sequence[list[str]], wanted: Collection[str]) -> int:
    """The first row with the most wanted names, or else the first that is as wide as the table."""
    named = [_named(row, wanted) for row in rows]
    usual = Counter(map(_width, rows)).most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    wide = [
        _width(row) >= usual and size >= max(min(usual, 2), usual - 1) for row, size in zip(rows, filled, strict=True)
    ]
    return max(range(len(rows)), key=lambda index: (named[index], wide[index]))


def _named(row: list[str], wanted: Collection[str]) -> int:
    return len({plain_name(cell) for cell in row if len(cell) < 200} & {plain_name(name) for name in wanted})


def _width(cells: list[str]) -> int:
    """Without the empty cells that trailing separators leave."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1].strip()), 0)
