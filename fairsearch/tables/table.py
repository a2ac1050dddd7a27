"""A table, whatever file it came from. A field inside its cells is named as in `data.text`."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairsearch.errors import InputError, suggest
from fairsearch.tables.cells import Cells
from fairsearch.tables.parts import Column as Column
from fairsearch.tables.parts import Overflow, Parts, parts_of
from fairsearch.tables.parts import values_of as values_of
from fairsearch.tables.values import unguarded

LITTER = "\ufeff\0\x1a"
"""No part of a table: the byte-order marks of files that were joined, padding, and DOS's end of file."""

_SAMPLE, _DEEPEST = 200, 8
_AROUND_NUMBERS = re.compile(r"np\.\w+|dtype=[\w.]+|array|tensor|[\[\](){},;]")
"""What Python, NumPy and torch print around a vector's numbers."""


def plain_name(name: str) -> str:
    """A column's name without its case and spacing."""
    return re.sub(r"[\s_\-]+", " ", unicodedata.normalize("NFKC", unguarded(name))).strip().casefold()


def words_of(name: str) -> set[str]:
    """Of a column's name, such as `AuthorGender` or `author_gender2`."""
    return set(re.findall(r"[^\W\d]+", plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def cell_text(value: Any) -> str:
    """What a person would have typed in the cell; empty for a missing value."""
    if isinstance(value, str):
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value)


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    columns: list[Column]
    lines: Sequence[int] | np.ndarray | None = None
    """Each row's line, in a text file."""
    rows_before: int = 0
    """In the file, if this is a later part of it."""
    code_names: Mapping[str, list[str]] = field(default_factory=dict)
    """For a column of codes, by its title, what 0, 1, ... stand for."""
    split: str = ""
    """Which it is, if its source has several splits."""
    separator: str = ""
    """Between the cells, in a text file."""

    @staticmethod
    def joined(parts: Iterator["Table"], overflow: Overflow) -> list["Table"]:
        """The parts of a text file as one table, unless it has none. The columns of several go to the `overflow`."""
        if len(start := list(islice(parts, 2))) < 2:
            return start
        first = start[0]
        places, lines, size = [], [], 0
        for part in chain(start, parts):
            places.append([overflow.put(values_of(column)) for column in part.columns])
            lines.append(np.array(() if part.lines is None else part.lines, np.uint32))
            size += len(part)
        columns: list[Column] = [Parts(size, partial(overflow.read, list(own))) for own in zip(*places, strict=True)]
        return [replace(first, columns=columns, lines=np.concatenate(lines) if first.lines else None)]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def where(self, row: int) -> str:
        place = f"row {self.rows_before + row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.name}, {place}"

    def with_constants(self, values: Mapping[str, Any]) -> "Table":
        """With more columns, each of one value. Those that the table has already stay as they are."""
        new = {title: [value] * len(self) for title, value in values.items() if not self.has(title)}
        return replace(self, header=[*self.header, *new], columns=[*self.columns, *new.values()])

    def as_split(self, split: str) -> "Table":
        return replace(self.with_constants({"split": split}), split=split) if split else self

    def names(self) -> list[str]:
        """What `column` can be asked for: the titles, and the fields inside cells as far as the first rows show."""
        fields = (
            name
            for title, column in zip(self.header, self.columns, strict=True)
            for cell in values_of(column[:_SAMPLE])
            for name in _fields_of(cell, title)
        )
        return list(filter(None, dict.fromkeys([*self.header, *fields])))

    def has(self, name: str) -> bool:
        return bool(self._matches(name) or self._field(name))

    def column(self, name: str) -> Column:
        """Columns that have the same name and the same values count as one."""
        if not (found := [self.columns[index] for index in self._matches(name)] or self._field(name)):
            raise InputError(f"{self.name} has no column {name!r}. {suggest(name, self.names())}")
        if len(found) > 1 and len({tuple(map(cell_text, values_of(column))) for column in found}) > 1:
            raise InputError(f"{self.name} has {len(found)} columns called {name!r} that differ; rename all but one.")
        return found[0]

    def pieces(self, name: str) -> Iterator["Table"]:
        """Some thousand rows of one column at a time, each as a table that knows its place in the file."""
        start = 0
        for part in parts_of(self.column(name)):
            lines = None if self.lines is None else self.lines[start : start + len(part)]
            yield replace(self, header=[name], columns=[part], lines=lines, rows_before=self.rows_before + start)
            start += len(part)

    def title_of(self, name: str) -> str:
        """As the table spells it."""
        return next((self.header[index] for index in self._matches(name)), name)

    def names_of_codes(self, name: str) -> list[str]:
        """Empty unless the file names the column's codes."""
        matches = self._matches(name)
        return self.code_names.get(self.header[matches[0]], []) if matches else []

    def texts(self, name: str) -> list[str]:
        """A column of single values, as text. A list of one value is that value."""
        values = list(map(single, values_of(self.column(name))))
        for row, value in enumerate(values):
            if isinstance(value, list | dict):
                field = next(_fields_of(value, name), None)
                advice = f"Name a field in it, such as {field!r}." if field else "Keep one value for each row."
                raise InputError(
                    f"{self.where(row)}: the column {name!r} should hold single values, not {str(value)[:60]}. {advice}"
                )
        return [cell_text(value) for value in values]

    def cells(self, name: str) -> Cells:
        """The same, for a column whose values repeat."""
        if isinstance(column := self.column(name), pa.ChunkedArray) and _holds_plain_values(column):
            found = column.combine_chunks().dictionary_encode("encode")
            own = Cells.of(list(map(cell_text, found.dictionary.to_pylist())))
            return Cells(own.texts, own.codes[found.indices.to_numpy()])
        return Cells.of(self.texts(name))

    def vectors(self, name: str) -> np.ndarray:
        """A column of vectors, as float32 [rows, width]."""
        column = self.column(name)
        with np.errstate(over="ignore"):
            if isinstance(column, np.ndarray) and column.ndim == 2 and column.dtype.kind in "fiub":
                vectors = column.astype(np.float32, copy=False)
            elif isinstance(column, pa.ChunkedArray) and _holds_number_lists(column):
                self._check_widths(pc.list_value_length(column).fill_null(0).to_numpy(), name)
                vectors = pc.list_flatten(column).to_numpy().astype(np.float32, copy=False).reshape(len(self), -1)
            else:
                rows = [self._parse_vector(value, row, name) for row, value in enumerate(values_of(column))]
                self._check_widths(np.array([len(row) for row in rows]), name)
                vectors = np.stack(rows)
        # A row's extremes show any NaN or infinity in it, without a second array of that size.
        if not (finite := np.isfinite(vectors.min(1, initial=0)) & np.isfinite(vectors.max(1, initial=0))).all():
            raise InputError(f"{self.where(int(finite.argmin()))}: the embedding {name!r} holds NaN or infinity.")
        return vectors

    def _matches(self, name: str) -> list[int]:
        exact = [index for index, title in enumerate(self.header) if title == name]
        return exact or [index for index, title in enumerate(self.header) if plain_name(title) == plain_name(name)]

    def _field(self, name: str) -> list[Column]:
        """The values of a dotted name, if a cell has that field."""
        for title, column in zip(self.header, self.columns, strict=True):
            if name.startswith(f"{title}."):
                field = Parts(len(self), partial(_field_of, column, name.removeprefix(f"{title}.").split(".")))
                if any(value is not None for part in field.read() for value in part):
                    return [field]
        return []

    def _parse_vector(self, value: Any, row: int, name: str) -> np.ndarray:
        parts = value if isinstance(value, list) else _AROUND_NUMBERS.sub(" ", cell_text(value)).split()
        try:
            return np.array(parts, np.float32).reshape(len(parts))
        except (ValueError, TypeError) as error:
            if "..." in parts:
                raise InputError(
                    f"{self.where(row)}: the embedding {name!r} is cut off with '...', as NumPy prints a long array. "
                    "Save the table as Parquet, or call tolist() on each vector first."
                ) from error
            raise InputError(f"{self.where(row)}: the embedding {name!r} is not a list of numbers.") from error

    def _check_widths(self, widths: np.ndarray, name: str) -> None:
        usual = max(1, int(np.bincount(widths).argmax()))
        if (odd := widths != usual).any():
            row = int(odd.argmax())
            expected = f", where most have {usual}" if not odd.all() else ""
            raise InputError(f"{self.where(row)}: the embedding {name!r} has {widths[row]} numbers{expected}.")


def single(value: Any) -> Any:
    """A list's value if it has just one, however often; None if it has none. Any other list is left as it is."""
    if not isinstance(value, list) or any(isinstance(item, list | dict) or item != value[0] for item in value):
        return value
    return value[0] if value else None


def _field_of(column: Column, path: Sequence[str]) -> Iterator[list[Any]]:
    return ([_field_at(cell, path) for cell in values_of(part)] for part in parts_of(column))


def _field_at(value: Any, path: Sequence[str]) -> Any:
    """None where the field is absent. From a list of objects it is gathered into one list."""
    if not path:
        return value
    if isinstance(value, dict):
        return _field_at(value.get(path[0]), path[1:])
    if not isinstance(value, list):
        return None
    found = [_field_at(item, path) for item in value if isinstance(item, dict)]
    return [item for each in found if each is not None for item in (each if isinstance(each, list) else [each])] or None


def _fields_of(value: Any, name: str, depth: int = 0) -> Iterator[str]:
    """The dotted names of the innermost fields in a cell of the column `name`."""
    objects = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    if depth and not objects:
        yield name
    for item in objects if depth < _DEEPEST else ():
        for key, inner in item.items():
            yield from _fields_of(inner, f"{name}.{key}", depth + 1)


def _holds_plain_values(column: pa.ChunkedArray) -> bool:
    kinds = pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_boolean
    return any(is_kind(column.type) for is_kind in kinds)


def _holds_number_lists(column: pa.ChunkedArray) -> bool:
    kind = column.type
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))
