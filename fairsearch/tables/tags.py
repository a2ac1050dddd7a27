"""Cells with several tags: lists, lists as some program printed them, rows of 0 and 1, and text with separators."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from itertools import chain, pairwise
from typing import Any

from fairsearch.errors import InputError, counted
from fairsearch.tables.codes import UNLABELLED, with_names
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import cell_text
from fairsearch.tables.values import MARKS, key_of, number_meant

SEPARATORS = ("|", ";#", ";", "\n", ",")
"""`;#` is SharePoint's."""
_SAMPLE = 1000
_FIELDS = ("choices", "labels", "tags", "label", "tag", "name")
"""Of an object, the one that holds its tags."""
_LEAST_ROWS = 10
"""From which on it is no luck that two tags are never apart."""

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]"
_OPENING = r"(?:(?:np\.\w+|c|list|set|frozenset|array|tensor|\w*Array\w*|List)?\(|(?:ARRAY)?\[|\{)"
_TOKEN = re.compile(rf"(?P<quoted>{_QUOTED})|(?P<open>{_OPENING})|(?P<close>[)\]}}])|dtype=(?:{_QUOTED}|[\w.]+)|[\s,]")
_BARE = re.compile(rf"(?:{_BRACKETED}|[^,()\[\]{{}}])+")
_OBJECT = re.compile(rf"\[?\s*\{{\s*(?:{_QUOTED})\s*:")
_DAMAGED = re.compile(r"""^\w*\(\s*['"]|[\[{]\s*\\?['"]|^[\[{][^\]}]*$""")
_EMPTY = ("character(0)", "integer(0)")


class TagReader:
    """Of one column. It is empty where a source in `optional_in` lacks it."""

    def __init__(self, rows: TableRows, column: str, *, optional_in: Collection[str] = ()) -> None:
        self.rows, self.column, self.where, listed = rows, column, rows.where, cache(_printed_list)
        cells = rows.values(column, optional_in=optional_in)
        self.cells = [listed(cell.strip()) if isinstance(cell, str) else cell for cell in cells]
        self.texts = {cell for cell in self.cells if isinstance(cell, str)}

    def separator(self) -> str | None:
        """The first of the usual ones that occurs."""
        return next(
            (mark for mark in SEPARATORS if any(len(_cut(text, mark)) > 1 for text in self.texts if mark in text)), None
        )

    def separator_between(self, known: Collection[str], usual: str) -> str:
        """The mark that leaves the fewest cells with a tag that is not `known`."""
        keys, texts = set(map(key_of, known)), sorted(self.texts)[:: 1 + len(self.texts) // _SAMPLE]

        def unknown(mark: str) -> int:
            return sum(not keys.issuperset(map(key_of, _cut(text, mark))) for text in texts)

        return min([usual, *SEPARATORS, *_marks_in(texts)], key=unknown)

    def read(self, separator: str, *, names_from: str = "") -> list[list[str]]:
        """Each row's tags. The column `names_from` may lend names to this one's codes."""
        cut = {text: _cut(text, separator) for text in self.texts}
        rows = [cut[cell] if isinstance(cell, str) else self._items(cell, row) for row, cell in enumerate(self.cells)]
        if (places := self._places_of_ones(rows)) is not None:
            rows = places
        for table, start in zip(self.rows.tables, self.rows.starts, strict=False):
            if names := self.rows.names_of_codes_in(table, self.column, names_from):
                own = rows[start : start + len(table)]
                named = dict(zip(codes := list(set(chain(*own)) - {UNLABELLED}), with_names(codes, names), strict=True))
                rows[start : start + len(table)] = [[named[tag] for tag in tags if tag in named] for tags in own]
        parts = _parts_of_compounds(set(chain(*rows)))
        return [[part for tag in tags for part in parts[tag] if key_of(part) not in MARKS] for tags in rows]

    def check(self, rows: list[list[str]], guessed: str | None) -> None:
        """Refuse tags that are plainly pieces, or were not cut. `guessed` is the separator, unless it was given."""
        for row, cell in enumerate(self.cells):
            if isinstance(cell, str) and _DAMAGED.search(cell):
                raise InputError(
                    f"{self.where(row)}: {self.column!r} is {cell[:60]!r}, which looks like a list that is cut off or "
                    "damaged. Mend it, or write the tags as a|b."
                )
        if not guessed:
            return
        sizes, advice = Counter(chain(*rows)), "with --separator, or `separator:` in a search file"
        written = (tags for tags, cell in zip(rows, self.cells, strict=True) if isinstance(cell, str))
        for (first, second), size in Counter(chain.from_iterable(map(pairwise, written))).items():
            if guessed == "," and sizes[first] == sizes[second] == size >= _LEAST_ROWS:
                raise InputError(
                    f"In {self.column!r}, {first!r} and {second!r} are never apart ({counted(size, 'row')}), so they "
                    f"may be one tag with a comma in it. If so, write the tags as a|b. If not, give the comma {advice}."
                )
        if max(map(len, rows)) == 1 and len(sizes) <= _SAMPLE:
            ways = {mark: len({part for tag in sizes for part in _cut(tag, mark)}) for mark in _marks_in(sizes)}
            if ways and ways[mark := min(ways, key=ways.__getitem__)] < len(sizes):
                raise InputError(f"{self.column!r} seems to have {mark!r} between its tags. If so, give that {advice}.")

    def _items(self, value: Any, row: int) -> list[str]:
        if isinstance(value, list | tuple | set | frozenset):
            return [tag for item in value for tag in self._items(item, row)]
        if not isinstance(value, dict):
            return [text] if (text := cell_text(value)) else []
        if field := next((field for field in _FIELDS if field in value), None):
            return self._items(value[field], row)
        if all(each in (0, 1, None) for each in value.values()):
            return [str(tag) for tag, is_given in value.items() if is_given]
        raise InputError(
            f"{self.where(row)}: cannot tell the tags in {self.column!r}: {str(value)[:60]}. Write them as a list, or "
            f"as a|b. In JSON or Parquet, a field can be named as '{self.column}.FIELD'."
        )

    def _places_of_ones(self, rows: list[list[str]]) -> list[list[str]] | None:
        """If each row has a 0 or 1 for every tag. The tags are then called by their places, from 0 on."""
        distinct = set(chain(*rows))
        if max(map(len, rows)) == 1 and all(re.fullmatch("[01]{3,}", tag) for tag in distinct):
            rows, distinct = [list("".join(tags)) for tags in rows], {"0", "1"}
        numbers = {tag: number for tag in distinct if (number := number_meant(tag)) is not None and 0 <= number <= 1}
        are_codes = set(numbers.values()) <= {0, 1} and all(len(set(tags)) == len(tags) for tags in rows)
        if len(numbers) < len(distinct) or are_codes:
            return None
        width = Counter(map(len, filter(None, rows))).most_common(1)[0][0]
        for row, tags in enumerate(rows):
            if any(numbers[tag] not in (0, 1) for tag in tags):
                raise InputError(
                    f"{self.where(row)}: {self.column!r} holds probabilities, not tags. Give each tag as 0 or 1."
                )
            if len(tags) not in (0, width):
                raise InputError(
                    f"{self.where(row)}: {self.column!r} has a 0 or 1 for {len(tags)} tags, where most have {width}."
                )
        return [[str(place) for place, tag in enumerate(tags) if numbers[tag]] for tags in rows]


def separator_for(tags: Iterable[str], usual: str) -> str:
    """With which to write these tags in one cell."""
    everything = "".join(set(tags))
    return next((mark for mark in (usual, *SEPARATORS) if mark not in everything), "\x1f")


def _marks_in(texts: Iterable[str]) -> list[str]:
    return sorted(set(re.findall(r"[\W_]", "".join(texts))))


def _cut(text: str, separator: str) -> list[str]:
    """A separator inside brackets or double quotes is part of a tag, as in `Staff (rude, slow)`."""
    parts = re.findall(rf'(?:{_BRACKETED}|"[^"]*"|(?!{re.escape(separator)}).)+|{re.escape(separator)}', text, re.S)
    tags = (re.sub(r'^"([^"]*)"$', r"\1", part.strip()) for part in parts if part != separator)
    return list(filter(None, tags))


def _parts_of_compounds(tags: set[str]) -> dict[str, list[str]]:
    """People who type a column do not keep to one separator, so `a; b` is two tags where `a` and `b` are tags."""
    keys = set(map(key_of, tags))

    def parts(tag: str) -> list[str]:
        ways = (_cut(tag, mark) for mark in SEPARATORS)
        return next((way for way in ways if len(way) > 1 and keys.issuperset(map(key_of, way))), [tag])

    return {tag: parts(tag) for tag in tags}


def _printed_list(text: str) -> Any:
    """What JSON, Python, NumPy, R, Postgres or Spark printed as `text`; or else that text."""
    if text in _EMPTY or key_of(text) in MARKS:
        return []
    for parse in (json.loads, ast.literal_eval) if _OBJECT.match(text) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    if not re.match(_OPENING, text):
        return text
    items: list[str] = []
    at = depth = 0
    while at < len(text):
        if (at and not depth) or not (token := _TOKEN.match(text, at) or _BARE.match(text, at)):
            return text
        at, depth = token.end(), depth + (token.lastgroup == "open") - (token.lastgroup == "close")
        if token.lastgroup == "quoted":
            items.append(_unquoted(token[0]))
        elif token.re is _BARE:
            items += _bare_items(token[0].strip())
    return text if depth else items


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text[1:-1]}"'))
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def _bare_items(text: str) -> list[str]:
    """NumPy puts only spaces between numbers."""
    if all(number_meant(part) is not None for part in text.split()):
        return text.split()
    return [] if text == "None" else [part.strip() for part in re.split("[|;]", text)]
