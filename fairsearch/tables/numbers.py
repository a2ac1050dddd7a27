"""Numbers as spreadsheets and accounts print them: `1.234,50 €`, `($1,200)`, `80%`."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairsearch.errors import InputError
from fairsearch.tables.cells import Cells
from fairsearch.tables.parts import Column

_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$¢-¥₠-⃀฿]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR"
    r"|kr\.?|zł|Kč|Rs\.?|[円元])(?![A-Za-z])"
)
_SIGNED = re.compile(r"\((?P<owed>[^-+]+)\)|(?P<trailing>[^-+]+)-|(?P<sign>[-+]?) ?(?P<digits>.+)")
_PLAIN = r"(\d+{0}?\d*|{0}\d+)([eE][-+]?\d+)?"
# India groups by twos above a thousand.
_GROUPED = r"[1-9]\d{{0,2}}([{1} ']\d{{2}})*([{1} ']\d{{3}})+({0}\d*)?"
_FORMS = {
    decimal: re.compile(f"{_PLAIN}|{_GROUPED}".format(re.escape(decimal), thousands))
    for decimal, thousands in (".,", ",.")
}


class _Cell(NamedTuple):
    readings: dict[str, float]
    """By decimal mark. `1,234` has two that differ, `12` two that agree, and `1.5` only one."""
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


@dataclass(frozen=True, eq=False)
class PlainNumbers:
    """A column whose cells need no interpreting. Millions of distinct ones would take gigabytes as texts."""

    values: np.ndarray
    """NaN where a cell is blank."""

    @classmethod
    def of(cls, pieces: Iterable[Column], size: int) -> "PlainNumbers | None":
        """None unless `read_numbers` would give the same. A number between 0 and 1 shows that points are decimal."""
        values, start, has_fraction = np.empty(size), 0, False
        for piece in pieces:
            try:
                cells = piece if isinstance(piece, pa.ChunkedArray) else pa.array(piece, from_pandas=True)
                if is_text := cells.type in (pa.string(), pa.large_string()):
                    cells = pc.if_else(pc.equal(cells, ""), None, cells)
                elif cells.type not in (pa.float64(), pa.float32(), pa.null()):
                    return None
                own = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
            except (pa.ArrowException, OverflowError):
                return None
            if np.isinf(own).any() or (is_text and np.isnan(own).sum() > cells.null_count):
                return None
            values[start : (start := start + len(own))] = own
            has_fraction |= bool(((own != 0) & (np.abs(own) < 1)).any())
        return cls(values) if has_fraction else None

    @property
    def filled(self) -> np.ndarray:
        return ~np.isnan(self.values)


def parse_number(text: str) -> float | None:
    """Of a cell on its own, in which a single point is a decimal point."""
    return next(iter(_cell(text).readings.values()), None)


def read_numbers(
    texts: Sequence[str], column: str, where: Callable[[int], str], *, by_semicolons: bool = False
) -> np.ndarray:
    """NaN for what is no number. A column has one decimal mark and one unit, which its cells show between them."""
    texts = Cells.of(texts)
    cells = {text: cell for text in texts.texts if (cell := _cell(text)).readings}
    units = {cell.unit: text for text, cell in cells.items() if cell.unit}
    large = (text for text, cell in cells.items() if not cell.unit and abs(max(cell.readings.values())) > 1)
    if "%" in units and (bare := next(large, None)):  # 0.8 goes with 80%, but 80 may not.
        units[""] = bare
    if len(units) > 1:
        first, second, *_ = units.values()
        raise InputError(
            f"{where(texts.index(second))}: {column!r} has both {first!r} and {second!r}. Write it all in one unit."
        )
    mark = _decimal_mark(cells, by_semicolons)
    if not mark and (text := next((text for text, cell in cells.items() if cell.is_ambiguous), None)):
        raise InputError(
            f"{where(texts.index(text))}: the {'comma' if ',' in text else 'point'} in {text!r} may mark thousands or "
            f"decimals. Save {column!r} without thousands marks, and with two or four decimals if it has any."
        )
    numbers = {text: cell.readings.get(mark, min(cell.readings.values())) for text, cell in cells.items()}
    return texts.each(lambda text: numbers.get(text, math.nan), float)


def _decimal_mark(cells: dict[str, _Cell], by_semicolons: bool) -> str:
    """Blank if the column does not settle it."""
    if shown := Counter(mark for cell in cells.values() if len(cell.readings) == 1 for mark in cell.readings):
        return "" if shown["."] == shown[","] else shown.most_common(1)[0][0]
    open_cells = {text: cell for text, cell in cells.items() if cell.is_ambiguous}
    if any("," in text for text in open_cells):
        return "." if all(cell.unit.endswith(("$", "£", "USD", "GBP")) for cell in open_cells.values()) else ""
    # What prints 950 without decimals would print 1.370 as 1.37. Semicolons and euros go with decimal commas.
    is_padded = len(open_cells) < len(cells) and any(re.search(r"\.\d\d0", text) for text in open_cells)
    return "" if is_padded or by_semicolons or any(cell.unit == "€" for cell in open_cells.values()) else "."


def _cell(text: str) -> _Cell:
    text, unit = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").lstrip("'"), ""
    if found := re.search("%", text) or _CURRENCY.search(text):
        text, unit = text.replace(found[0], "", 1), found[0]
    text = text.strip()
    if not (parts := _SIGNED.fullmatch("0" if unit and text == "-" else text)):  # Accounts write zero as `$ -`.
        return _Cell({}, unit)
    digits = (parts["owed"] or parts["trailing"] or parts["digits"]).strip()
    sign, whole = 1 if parts["sign"] in ("", "+") else -1, 100 if unit == "%" else 1
    readings = {
        mark: sign * float(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(mark, ".")) / whole
        for mark, form in _FORMS.items()
        if form.fullmatch(digits)
    }
    return _Cell({mark: value for mark, value in readings.items() if math.isfinite(value)}, unit)
