"""Guessing whether a label column holds classes, numbers or tags, for `fairsearch init`."""

from fairsearch import limits
from fairsearch.data.labels import separator_of, tags_in
from fairsearch.data.missing import MARKS
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import cell_text, values_of
from fairsearch.tables.values import key_of, parse_number

_LEAST_STEPS = 5
"""Fewer distinct numbers are classes, without a doubt."""
_MOST_FRACTIONS = 20


def guess_kind(rows: TableRows, column: str) -> tuple[str, list[str]]:
    """The kind, and what to tell the user."""
    cells = [cell for table in rows.tables for cell in values_of(table.column(column))]
    values = {text for text in map(cell_text, cells) if text and key_of(text) not in MARKS}
    numbers = {parse_number(text) for text in values}
    if None not in numbers and not rows.names_of_codes(column):
        return _of_numbers([each for each in numbers if each is not None], column, len(rows))
    separator = separator_of([cell for cell in cells if isinstance(cell, str)])
    tags = [tags_in(cell, separator) for cell in cells]
    distinct = {key_of(tag) for own in tags for tag in own}
    # A class may have a comma in its name, but then its parts do not recur in other combinations.
    if any(len(own) > 1 for own in tags) and len(distinct) < len({frozenset(own) for own in tags if own}):
        return "tags", [f"{column!r} is taken as {len(distinct)} tags, of which a row may have several."]
    return "class", []


def _of_numbers(numbers: list[float], column: str, rows: int) -> tuple[str, list[str]]:
    are_whole = all(number.is_integer() for number in numbers)
    if len(numbers) > (min(limits.CLASSES, rows / 2) if are_whole else _MOST_FRACTIONS):
        return "number", [f"{column!r} is taken as a number, so this is a regression."]
    question = (
        f"Is {column!r} ({min(numbers, default=0):g} to {max(numbers, default=0):g}) a class or a number? It is taken "
        f"as {len(numbers)} classes, in no order. For a regression, run init again with --kind number --force."
    )
    return "class", [question] * (len(numbers) >= _LEAST_STEPS)
