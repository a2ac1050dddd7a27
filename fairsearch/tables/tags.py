"""Cells with several tags: lists, lists as some program printed them, rows of 0 and 1, and text with separators."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, compress, islice, pairwise
from typing import Any

from fairsearch.errors import InputError, counted
from fairsearch.tables.codes import UNLABELLED, with_names
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import cell_text, values_of
from fairsearch.tables.tag_lists import TagLists
from fairsearch.tables.values import MARKS, key_of, number_meant

SEPARATORS = ("|", ";#", ";", "\n", ",")
"""`;#` is SharePoint's."""
_SAMPLE, _SAMPLED_PIECES = 1000, 8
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
_HAS_STRUCTURE = re.compile(r'[(\[{"]')
_EMPTY = ("character(0)", "integer(0)")


class TagReader:
    """Of one column, a piece at a time. It is empty where a source in `optional_in` lacks it."""

    def __init__(self, rows: TableRows, column: str, *, optional_in: Collection[str] = ()) -> None:
        self.rows, self.column, self.where, self.optional_in = rows, column, rows.where, optional_in
        self.are_written = bytearray()
        """Of the rows that were last `read`: whether each is text, and no list."""
        self.damaged: tuple[int, str] | None = None

    def separator(self) -> str | None:
        """The first of the usual ones that occurs."""
        found: set[str] = set()
        for texts in map(_texts_among, self._pieces()):
            found |= {mark for mark in SEPARATORS if any(len(_cut(text, mark)) > 1 for text in texts if mark in text)}
            if SEPARATORS[0] in found:
                break
        return min(found, key=SEPARATORS.index, default=None)

    def separator_between(self, known: Collection[str], usual: str) -> str:
        """The mark that leaves the fewest cells with a tag that is not `known`."""
        texts = sorted(set(chain(*islice(filter(None, map(_texts_among, self._pieces())), _SAMPLED_PIECES))))
        keys, texts = set(map(key_of, known)), texts[:: 1 + len(texts) // _SAMPLE]

        def unknown(mark: str) -> int:
            return sum(not keys.issuperset(map(key_of, _cut(text, mark))) for text in texts)

        return min([usual, *SEPARATORS, *_marks_in(texts)], key=unknown)

    def read(self, separator: str, *, names_from: str = "") -> TagLists:
        """Each row's tags. The column `names_from` may lend names to this one's codes."""
        rows = self._as_places(TagLists.of(self._as_given(separator)))
        if any(map(self.rows.names_of_codes, (self.column, names_from))):
            rows = TagLists.joined(
                _named(rows[start : start + len(table)], self.rows.names_of_codes_in(table, self.column, names_from))
                for table, start in zip(self.rows.tables, self.rows.starts, strict=False)
            )
        parts = _parts_of_compounds(set(rows.names))
        return rows.replaced(lambda tag: [part for part in parts[tag] if key_of(part) not in MARKS])

    def check(self, rows: TagLists, guessed: str | None) -> None:
        """Refuse tags that are plainly pieces, or were not cut. `guessed` is the separator, unless it was given."""
        if self.damaged:
            row, cell = self.damaged
            raise InputError(
                f"{self.where(row)}: {self.column!r} is {cell[:60]!r}, which looks like a list that is cut off or "
                "damaged. Mend it, or write the tags as a|b."
            )
        if not guessed:
            return
        sizes, advice = rows.sizes(), "with --separator, or `separator:` in a search file"
        written = compress(rows, self.are_written) if guessed == "," else ()
        for (first, second), size in Counter(chain.from_iterable(map(pairwise, written))).items():
            if sizes[first] == sizes[second] == size >= _LEAST_ROWS:
                raise InputError(
                    f"In {self.column!r}, {first!r} and {second!r} are never apart ({counted(size, 'row')}), so they "
                    f"may be one tag with a comma in it. If so, write the tags as a|b. If not, give the comma {advice}."
                )
        if rows.longest == 1 and len(sizes) <= _SAMPLE:
            ways = {mark: len({part for tag in sizes for part in _cut(tag, mark)}) for mark in _marks_in(sizes)}
            if ways and ways[mark := min(ways, key=ways.__getitem__)] < len(sizes):
                raise InputError(f"{self.column!r} seems to have {mark!r} between its tags. If so, give that {advice}.")

    def _pieces(self) -> Iterator[list[Any]]:
        """The cells, with a list for each text that is a printed one."""
        for piece in self.rows.pieces(self.column, optional_in=self.optional_in):
            listed = cache(_printed_list)
            yield [listed(cell.strip()) if isinstance(cell, str) else cell for cell in values_of(piece.columns[0])]

    def _as_given(self, separator: str) -> Iterator[list[str]]:
        self.are_written, self.damaged = bytearray(), None
        for cells in self._pieces():
            cut, start = {text: _cut(text, separator) for text in _texts_among(cells)}, len(self.are_written)
            damaged = filter(_DAMAGED.search, filter(_HAS_STRUCTURE.search, cut))
            if not self.damaged and (text := next(damaged, None)):
                self.damaged = start + cells.index(text), text
            self.are_written.extend(isinstance(cell, str) for cell in cells)
            for row, cell in enumerate(cells, start):
                yield cut[cell] if isinstance(cell, str) else self._items(cell, row)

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

    def _as_places(self, given: TagLists) -> TagLists:
        """If each row has a 0 or 1 for every tag, the tags are called by their places, from 0 on."""
        is_packed = given.longest == 1 and all(re.fullmatch("[01]{3,}", tag) for tag in given.names)
        rows = given.replaced(list) if is_packed else given
        numbers = {tag: number for tag in rows.names if (number := number_meant(tag)) is not None and 0 <= number <= 1}
        if len(numbers) < len(rows.names):
            return given
        if set(numbers.values()) <= {0, 1} and all(len(set(tags)) == len(tags) for tags in rows):  # They are codes.
            return given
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
        return TagLists.of([str(place) for place, tag in enumerate(tags) if numbers[tag]] for tags in rows)


def separator_for(tags: Iterable[str], usual: str) -> str:
    """With which to write these tags in one cell."""
    everything = "".join(set(tags))
    return next((mark for mark in (usual, *SEPARATORS) if mark not in everything), "\x1f")


def _texts_among(cells: list[Any]) -> list[str]:
    return list(dict.fromkeys(cell for cell in cells if isinstance(cell, str)))


def _named(rows: TagLists, names: list[str]) -> TagLists:
    codes = list(rows.sizes().keys() - {UNLABELLED})
    named = dict(zip(codes, with_names(codes, names), strict=True))
    return rows.map(lambda tag: named.get(tag, "")) if names else rows


def _marks_in(texts: Iterable[str]) -> list[str]:
    return sorted(set(re.findall(r"[\W_]", "".join(texts))))


def _cut(text: str, separator: str) -> list[str]:
    """A separator inside brackets or double quotes is part of a tag, as in `Staff (rude, slow)`."""
    if not _HAS_STRUCTURE.search(text):
        return list(filter(None, map(str.strip, text.split(separator))))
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
    if text in _EMPTY or (SEPARATORS[0] not in text and key_of(text) in MARKS):
        return []
    if not _HAS_STRUCTURE.search(text):
        return text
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
