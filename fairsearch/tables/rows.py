"""The rows of several tables as one, with the place of each for messages."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fairsearch.errors import InputError, listed
from fairsearch.notices import warn
from fairsearch.spool import Texts, Vectors
from fairsearch.tables.codes import UNLABELLED, with_names
from fairsearch.tables.numbers import read_numbers
from fairsearch.tables.reading import read_tables
from fairsearch.tables.table import Table, values_of


def is_vector_file(column: str) -> bool:
    return column.endswith((".npy", ".npz"))


class TableRows:
    def __init__(self, sources: Mapping[str, Any], wanted: Sequence[str | None]) -> None:
        """Read each source, in order, unless it is a `Table`. `wanted` names the columns that will be asked for."""
        names = [name for name in wanted if name]
        read = [
            (key, table)
            for key, source in sources.items()
            for table in ([source] if isinstance(source, Table) else read_tables(source, names))
        ]
        self.tables: list[Table] = [table for _, table in read]
        if whole := next((key for key, table in read if table.split and key != "path"), None):
            raise InputError(f"data.{whole} has several splits. Give one of them, or all of them as data.path.")
        self.source_keys = [table.split or key for key, table in read for _ in range(len(table))]
        self.starts = [0, *accumulate(map(len, self.tables))]
        self.name = listed([table.name for table in self.tables], most=3)

    def __len__(self) -> int:
        return self.starts[-1]

    def where(self, row: int) -> str:
        index = bisect_right(self.starts, row) - 1
        return self.tables[index].where(row - self.starts[index])

    def names(self) -> list[str]:
        """Of the columns that any of the tables has."""
        return list(dict.fromkeys(name for table in self.tables for name in table.names()))

    def texts(self, column: str, *, optional_in: Collection[str] = ()) -> list[str]:
        """A column as text. It is blank where a source in `optional_in` lacks it."""
        texts: list[str] = []
        for table, start in zip(self.tables, self.starts, strict=False):
            may_lack = self.source_keys[start] in optional_in
            texts += [""] * len(table) if may_lack and not table.has(column) else table.texts(column)
        return texts

    def values(self, column: str, *, optional_in: Collection[str] = ()) -> list[Any]:
        """The same, but with lists and numbers as the tables hold them."""
        values: list[Any] = []
        for table, start in zip(self.tables, self.starts, strict=False):
            may_lack = self.source_keys[start] in optional_in
            values += [""] * len(table) if may_lack and not table.has(column) else values_of(table.column(column))
        return values

    def names_of_codes(self, column: str) -> list[str]:
        """What 0, 1, ... stand for in the first file that says so."""
        return next(filter(None, (table.names_of_codes(column) for table in self.tables)), [])

    def names_of_codes_in(self, table: Table, *columns: str) -> list[str]:
        """Each file may number the same names in its own order."""
        found = (source.names_of_codes(column) for source in (table, self) for column in columns)
        return next(filter(None, found), [])

    def named(self, texts: list[str], *columns: str) -> list[str]:
        """The `texts` of the first of `columns`, with names for codes. The other columns may lend it theirs."""
        if not any(map(self.names_of_codes, columns)):
            return texts
        named: list[str] = []
        for table, start in zip(self.tables, self.starts, strict=False):
            part = texts[start : start + len(table)]
            if self.names_of_codes(columns[0]):
                part = ["" if text == UNLABELLED else text for text in part]
            named += with_names(part, self.names_of_codes_in(table, *columns))
        return named

    def numbers(self, texts: Sequence[str], column: str) -> np.ndarray:
        """The `texts` of a column as numbers; NaN for what is none."""
        by_semicolons = any(table.separator == ";" for table in self.tables)
        return read_numbers(texts, column, self.where, by_semicolons=by_semicolons)

    def vectors(self, column: str) -> np.ndarray:
        """A column of vectors, or a .npy or .npz file with one vector for each row."""
        return np.concatenate(list(self._vector_pieces(column)))

    def spooled_vectors(self, column: str) -> Vectors:
        """The same on disk."""
        return Vectors.of(self._vector_pieces(column))

    def spooled_texts(self, column: str) -> Texts:
        return Texts.of(text for table in self.tables for piece in table.pieces(column) for text in piece.texts(column))

    def filled(self, columns: Mapping[str, Sequence[str]]) -> np.ndarray:
        """The rows that have a value in each of `columns`; the others are reported."""
        keep = np.ones(len(self), bool)
        for name, values in columns.items():
            empty = np.array([not value for value in values])
            if empty.all():
                raise InputError(f"{self.name}: the column {name!r} is empty.")
            if empty.any():
                first = self.where(int(empty.argmax()))
                blank = f"empty or {UNLABELLED}" if self.names_of_codes(name) else "empty"
                warn(f"Left out {empty.sum()} of {len(self)} rows whose {name!r} is {blank} (first: {first}).")
            keep &= ~empty
        if not keep.any():
            raise InputError(f"{self.name}: no row has all of {listed(columns)}.")
        return np.flatnonzero(keep)

    def _vector_pieces(self, column: str) -> Iterator[np.ndarray]:
        tables, column = self._vector_file(column) if is_vector_file(column) else (self.tables, column)
        width = None
        for table in tables:
            for piece in table.pieces(column):
                own = (vectors := piece.vectors(column)).shape[1]
                if own == (width := width or own):
                    yield vectors
                elif table is tables[0]:
                    raise InputError(f"{piece.where(0)}: the embedding {column!r} has {own} numbers, not {width}.")
                else:
                    raise InputError(
                        f"The embeddings differ in width: {width} in {tables[0].name}, {own} in {table.name}."
                    )

    def _vector_file(self, path: str) -> tuple[list[Table], str]:
        table = read_tables(path)[0]
        wide = [title for title, array in zip(table.header, table.columns, strict=True) if np.ndim(array) == 2]
        if len(wide) != 1:
            raise InputError(f"{path} should hold one array of rows by numbers, but has {len(wide)}.")
        if len(table) != len(self):
            raise InputError(f"{path} has {len(table):,} vectors, but {self.name} has {len(self):,} rows.")
        return [table], wide[0]
