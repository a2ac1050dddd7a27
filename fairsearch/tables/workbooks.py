"""Excel's .xlsx: the sheet that holds the table."""

import io
import re
import zipfile
from collections.abc import Collection
from typing import Any

from fairsearch.errors import InputError
from fairsearch.tables.sheets import from_records
from fairsearch.tables.table import Table, cell_text

WORKBOOK = "xl/workbook.xml"
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml"


def read_workbook(content: bytes, name: str, wanted: Collection[str]) -> Table:
    if _STRICT in zipfile.ZipFile(io.BytesIO(content)).read(WORKBOOK):
        raise InputError(f"{name} is a Strict Open XML spreadsheet. Save it as an ordinary Excel Workbook, or as .csv.")
    tables: list[Table] = []
    for title, rows in _sheets(content, name).items():
        if any(map(any, rows)):
            width = max(map(len, rows))
            records = ((line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1))
            tables += from_records(records, f"{name} (sheet {title})", wanted, None)
    if not tables:
        raise InputError(f"{name} is empty.")
    fitting = [table for table in tables if wanted and all(map(table.has, wanted))]
    if len(fitting) > 1:
        raise InputError(f"{name} has {len(fitting)} sheets with these columns. Save the one to use as its own file.")
    return fitting[0] if fitting else max(tables, key=len)


def _sheets(content: bytes, name: str) -> dict[str, list[list[str]]]:
    import openpyxl

    sheets = {}
    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers state them wrongly.
            sheets[sheet.title] = [list(map(_text, row)) for row in sheet.iter_rows(values_only=True)]
    except (SyntaxError, LookupError, TypeError, AttributeError, ValueError) as error:  # XML's errors are SyntaxErrors.
        raise InputError(
            f"Cannot read {name}: it is damaged ({error}). Repair it in Excel, or save it anew."
        ) from error
    return sheets


def _text(cell: Any) -> str:
    """Excel writes a control character as `_x000D_`, and openpyxl leaves that."""
    text = re.sub(r"_x(00[01][0-9A-Fa-f])_", lambda code: chr(int(code[1], 16)), cell_text(cell))
    return re.sub(r"\r\n?", "\n", text).replace("\0", "").strip()
