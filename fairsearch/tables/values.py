"""Cells as categories, however they were typed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

import numpy as np

from fairsearch.errors import listed
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.numbers import parse_number

MARKS = {
    *("na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "null", "nil", "\\n", "?", "-", "--", "–", "—", "."),
    *("#null!", "#value!", "#ref!", "(missing)", "(blank)", "(null)", "<null>", "missing", "unknown"),
    *("unlabelled", "unlabeled"),
}
"""What programs and people write in any column that lacks a value."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_DECIMAL = re.compile(r"[+-]?(0|[1-9]\d{0,17})(\.\d{1,18}|,0{1,2})?")


def guarded(text: str) -> str:
    """With the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return "'" + text if _FORMULA.match(text) and not re.fullmatch(r"[+-]\d+(\.\d+)?", text) else text


def unguarded(text: str) -> str:
    """For names and categories, so that the group `-` is the same one in what `predict` wrote."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


@lru_cache(maxsize=65536)
def key_of(text: str) -> str:
    """What the spellings of one value share: `F`, `f` and `F `; `1` and `1.0`."""
    return _tidy(unicodedata.normalize("NFKC", text)).casefold()


def _tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", unguarded(text)).replace("\u200b", "").rstrip("\0").split())
    return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}" if _DECIMAL.fullmatch(text) else text


def categories(
    texts: Sequence[str], column: str, codes: Mapping[str, int] | None = None
) -> tuple[np.ndarray, list[str]]:
    """Each text's index among the sorted values, -1 where it is empty, and the values' usual spellings.

    A value whose key is in `codes` is sorted as that number.
    """
    cells = Cells.of(texts)
    index, names = categories_among(cells.sizes(), column, codes)
    return cells.each(lambda text: index.get(text, -1), np.int64), names


def categories_among(
    sizes: Counter[str], column: str, codes: Mapping[str, int] | None = None
) -> tuple[dict[str, int], list[str]]:
    """The same from how often each text occurs, and by text."""
    spellings: dict[str, list[str]] = {}
    for text, _ in sizes.most_common():
        spellings.setdefault(key_of(text), []).append(text)
    spellings.pop("", None)
    numbers = {key: float(key) for key in spellings if _DECIMAL.fullmatch(key)} | dict(codes or {})
    keys = sorted(spellings, key=lambda key: (numbers[key], "") if key in numbers else (math.inf, key))
    if merged := [" = ".join(map(repr, spellings[key])) for key in keys if len(spellings[key]) > 1]:
        warn(f"In {column!r}, these are taken as one value: {listed(merged)}.")
    index = {text: number for number, key in enumerate(keys) for text in spellings[key]}
    return index, [_tidy(spellings[key][0]) for key in keys]


def bin_names(edges: Sequence[float]) -> list[str]:
    """An edge belongs to the bin above it."""
    middle = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    return [f"under {edges[0]:g}", *middle, f"{edges[-1]:g} and over"]


@lru_cache(maxsize=65536)
def number_meant(text: str) -> float | None:
    """The number that a class may be written as: `1e0`, `01` and `True` are all 1."""
    return {"true": 1.0, "false": 0.0}.get(key_of(text), parse_number(text))


def used_first(codes: np.ndarray, names: Sequence[str], first: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Renumber so that the values of the `first` rows come before the rest, and unused ones go."""
    order = [code for code in dict.fromkeys([*np.unique(codes[first]), *np.unique(codes)]) if code >= 0]
    renumbered = np.full(len(names) + 1, -1)
    renumbered[order] = np.arange(len(order))
    return renumbered[codes], [names[code] for code in order]
