"""Excel's .xlsx: the sheet that holds the table."""

import io
import re
import zipfile
from collections.abc import Collection
from typing import Any

from fairsearch.errors import InputError
from fairsearch.notices import warn
from fairsearch.tables.sheets import from_records
from fairsearch.tables.table import Table, cell_text, plain_name

WORKBOOK = "xl/workbook.xml"
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml"
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*>\s*<(?:\w+:)?f\b')


def read_workbook(content: bytes, name: str, wanted: Collection[str]) -> Table:
    if _STRICT in zipfile.ZipFile(io.BytesIO(content)).read(WORKBOOK):
        raise InputError(f"{name} is a Strict Open XML spreadsheet. Save it as an ordinary Excel Workbook, or as .csv.")
    tables: list[Table] = []
    unsaved: dict[str, list[str]] = {}
    for title, (rows, uncomputed) in _sheets(content, name).items():
        if any(map(any, rows)):
            tables += from_records(enumerate(rows, 1), f"{name} (sheet {title})", wanted, None)
            unsaved[tables[-1].name] = [each for at, each in enumerate(tables[-1].header) if at in uncomputed]
    if not tables:
        raise InputError(f"{name} is empty.")
    fitting = [table for table in tables if wanted and all(map(table.has, wanted))]
    if len(fitting) > 1:
        raise InputError(f"{name} has {len(fitting)} sheets with these columns. Save the one to use as its own file.")
    table = fitting[0] if fitting else max(tables, key=len)
    for title in unsaved[table.name]:
        cause = (
            f"{table.name}: {title!r} has formulas whose results were not saved. Open it in Excel and save it again."
        )
        if plain_name(title) in map(plain_name, wanted):
            raise InputError(cause)
        warn(cause)
    return table


def _sheets(content: bytes, name: str) -> dict[str, tuple[list[list[str]], set[int]]]:
    """Each sheet's rows, and the columns whose formulas have no results."""
    import openpyxl
    from openpyxl.utils import column_index_from_string, range_boundaries

    sheets, archive = {}, zipfile.ZipFile(io.BytesIO(content))
    # A library that cannot compute formulas leaves that to Excel, and meanwhile stores nothing or 0.
    placeholders = {"", "0"} if b'fullCalcOnLoad="1"' in archive.read(WORKBOOK) else {""}
    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers state them wrongly.
            rows = [list(map(_text, row)) for row in sheet.iter_rows(values_only=True)]
            width = max(map(len, rows), default=0)
            rows = [row + [""] * (width - len(row)) for row in rows]
            # openpyxl tells of merged cells only if it holds every cell, at some hundred bytes each.
            markup = archive.read(sheet._worksheet_path)
            for merged in _MERGED.findall(markup):
                left, top, _, bottom = range_boundaries(merged.decode())
                for row in rows[top:bottom] if left <= width else ():
                    row[left - 1] = rows[top - 1][left - 1]
            results: dict[int, set[str]] = {}
            for letters, line in _FORMULA.findall(markup):
                at = column_index_from_string(letters.decode()) - 1
                results.setdefault(at, set()).add(rows[int(line) - 1][at])
            sheets[sheet.title] = rows, {at for at, found in results.items() if found <= placeholders}
    except (SyntaxError, LookupError, TypeError, AttributeError, ValueError) as error:  # XML's errors are SyntaxErrors.
        raise InputError(
            f"Cannot read {name}: it is damaged ({error}). Repair it in Excel, or save it anew."
        ) from error
    return sheets


def _text(cell: Any) -> str:
    """Excel writes a control character as `_x000D_`, and openpyxl leaves that."""
    text = re.sub(r"_x(00[01][0-9A-Fa-f])_", lambda code: chr(int(code[1], 16)), cell_text(cell))
    return re.sub(r"\r\n?", "\n", text).replace("\0", "").strip()
