"""What each column of a table seems to hold, by its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairsearch import limits
from fairsearch.data.missing import is_no_answer
from fairsearch.errors import InputError
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import Table, cell_text, values_of
from fairsearch.tables.tags import SEPARATORS, TagReader
from fairsearch.tables.values import MARKS, key_of

_SAMPLE = 1000
_LEAST_WIDTH = 4
_LEAST_STEPS = 5
"""Fewer distinct numbers are classes, without a doubt."""
_MOST_FRACTIONS, _ROWS_FOR_A_CLASS = 20, 5
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|(?<!\S)\S*?[^\W\d_]\S*")
"""In scripts without spaces, two characters count as one."""
_PRINTED_VECTOR = re.compile(r"(array\(|tensor\()?\[\s*(np\.\w+\()?[-+]?\d*\.\d*[-+e\d]*\)?[\s,]")
_NO_PROSE = re.compile(r"""\{\s*["']|\[\s*["'{\[]|\[[-+\d\s.,]*\]$""")


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    texts: Sequence[str] = field(default_factory=list)
    """Empty unless the cells hold single values."""
    is_vector: bool = False
    is_whole_numbers: bool = False
    """Of a vector: as token ids are, and embeddings seldom."""
    fault: str | None = None
    """Why its vectors or values cannot be read."""

    @cached_property
    def values(self) -> set[str]:
        return set(map(key_of, set(self.texts))) - {""}

    @cached_property
    def answers(self) -> set[str]:
        """The values that may be groups."""
        return {value for value in self.values if value == "none" or not is_no_answer(value)}

    @cached_property
    def words(self) -> float:
        """In a row's text, on average. Numbers and printed lists have none."""
        return float(np.mean([len(_WORD.findall(text)) * (not _NO_PROSE.match(text)) for text in self._sample] or 0))

    @property
    def is_varied(self) -> bool:
        """Unlike a question or an instruction that is repeated for each row."""
        return len(set(self._sample)) > len(self._sample) / 5

    @cached_property
    def _sample(self) -> list[str]:
        return [text[:2000] for text in self.texts[:: max(1, len(self.texts) // _SAMPLE)]]


def profile(rows: TableRows, name: str) -> Profile:
    try:
        start = Table(rows.tables[0].name, [name], [rows.tables[0].column(name)[:20]], rows.tables[0].lines)
        return _as_vectors(start, name) or Profile(name, rows.named(rows.cells(name, optional_in={"train"}), name))
    except InputError as error:
        return Profile(name, fault=str(error))


def _as_vectors(start: Table, name: str) -> Profile | None:
    try:
        vectors = start.vectors(name)
    except InputError as error:
        is_broken = any(_PRINTED_VECTOR.match(cell_text(cell)) for cell in values_of(start.columns[0]))
        return Profile(name, is_vector=True, fault=str(error)) if is_broken else None
    if vectors.shape[1] < _LEAST_WIDTH:
        return None
    return Profile(name, is_vector=True, is_whole_numbers=bool((vectors % 1 == 0).all()))


def guess_kind(rows: TableRows, column: str) -> tuple[str, list[str]]:
    """Whether a label column holds classes, numbers or tags, and what to tell the user."""
    texts = set(map(cell_text, rows.values(column)))
    values = {text: parse_number(text) for text in texts if text and key_of(text) not in MARKS}
    numbers = {number for number in values.values() if number is not None}
    # A few notes among many numbers are refused later, with their line.
    notes = [text for text, number in values.items() if number is None]
    if 10 * len(notes) <= len(numbers) and not re.search(r"\d", "".join(notes)) and not rows.names_of_codes(column):
        return _of_numbers(numbers, column, len(rows))
    reader = TagReader(rows, column)
    tags = reader.read(reader.separator() or SEPARATORS[0])
    distinct = {key_of(tag) for tag in tags.names}
    # A class may have a comma in its name, but then its parts do not recur in other combinations.
    if tags.longest > 1 and len(distinct) < len({frozenset(own) for own in tags if own}):
        return "tags", [f"{column!r} is taken as {len(distinct)} tags, of which a row may have several."]
    return "class", []


def _of_numbers(numbers: set[float], column: str, rows: int) -> tuple[str, list[str]]:
    are_whole = all(number.is_integer() for number in numbers)
    most_codes = min(limits.CLASSES, rows / 2, max(_MOST_FRACTIONS, rows / _ROWS_FOR_A_CLASS))
    if len(numbers) > (most_codes if are_whole else _MOST_FRACTIONS):
        return "number", [f"{column!r} is taken as a number, so this is a regression."]
    question = (
        f"Is {column!r} ({min(numbers, default=0):g} to {max(numbers, default=0):g}) a class or a number? It is taken "
        f"as {len(numbers)} classes, in no order. For a regression, run init again with --kind number --force."
    )
    return "class", [question] * (len(numbers) >= _LEAST_STEPS)
