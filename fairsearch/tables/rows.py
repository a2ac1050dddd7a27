"""The rows of several tables as one, with the place of each for messages."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from operator import not_
from typing import Any

import numpy as np

from fairsearch.errors import InputError, listed
from fairsearch.notices import warn
from fairsearch.spool import Texts, Vectors
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import UNLABELLED, with_names
from fairsearch.tables.numbers import PlainNumbers, read_numbers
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
        self.source_keys = Cells.joined(Cells.same(table.split or key, len(table)) for key, table in read)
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

    def pieces(self, column: str, *, optional_in: Collection[str] = ()) -> Iterator[Table]:
        """See `Table.pieces`. The column is blank where a source in `optional_in` lacks it."""
        for table, start in zip(self.tables, self.starts, strict=False):
            may_lack = self.source_keys[start] in optional_in
            yield from (table.with_constants({column: ""}) if may_lack else table).pieces(column)

    def texts(self, column: str, *, optional_in: Collection[str] = ()) -> list[str]:
        return [text for piece in self.pieces(column, optional_in=optional_in) for text in piece.texts(column)]

    def cells(self, column: str, *, optional_in: Collection[str] = ()) -> Cells:
        """The same, for a column whose values repeat."""
        return Cells.joined(piece.cells(column) for piece in self.pieces(column, optional_in=optional_in))

    def values(self, column: str, *, optional_in: Collection[str] = ()) -> Iterator[Any]:
        """With lists and numbers as the tables hold them."""
        for piece in self.pieces(column, optional_in=optional_in):
            yield from values_of(piece.column(column))

    def names_of_codes(self, column: str) -> list[str]:
        """What 0, 1, ... stand for in the first file that says so."""
        return next(filter(None, (table.names_of_codes(column) for table in self.tables)), [])

    def names_of_codes_in(self, table: Table, *columns: str) -> list[str]:
        """Each file may number the same names in its own order."""
        found = (source.names_of_codes(column) for source in (table, self) for column in columns)
        return next(filter(None, found), [])

    def named(self, texts: Sequence[str], *columns: str) -> Cells:
        """The `texts` of the first of `columns`, with names for codes. The other columns may lend it theirs."""
        cells = Cells.of(texts)
        if not any(map(self.names_of_codes, columns)):
            return cells
        if self.names_of_codes(columns[0]):
            cells = cells.map(lambda text: "" if text == UNLABELLED else text)
        parts = (
            (table, cells[start : start + len(table)]) for table, start in zip(self.tables, self.starts, strict=False)
        )
        return Cells.joined(
            part.spelt(with_names(part.texts, self.names_of_codes_in(table, *columns))) for table, part in parts
        )

    def numbers(self, texts: Sequence[str], column: str) -> np.ndarray:
        """The `texts` of a column as numbers; NaN for what is none."""
        by_semicolons = any(table.separator == ";" for table in self.tables)
        return read_numbers(texts, column, self.where, by_semicolons=by_semicolons)

    def plain_numbers(self, column: str) -> PlainNumbers | None:
        return PlainNumbers.of((piece.column(column) for piece in self.pieces(column)), len(self))

    def vectors(self, column: str) -> np.ndarray:
        """A column of vectors, or a .npy or .npz file with one vector for each row."""
        return np.concatenate(list(self._vector_pieces(column)))

    def spooled_vectors(self, column: str) -> Vectors:
        """The same on disk."""
        return Vectors.of(self._vector_pieces(column))

    def spooled_texts(self, column: str) -> Texts:
        return Texts.of(text for table in self.tables for piece in table.pieces(column) for text in piece.texts(column))

    def filled(self, columns: Mapping[str, Sequence[str] | PlainNumbers]) -> np.ndarray:
        """The rows that have a value in each of `columns`; the others are reported."""
        keep = np.ones(len(self), bool)
        for name, values in columns.items():
            empty = ~values.filled if isinstance(values, Cells | PlainNumbers) else np.fromiter(map(not_, values), bool)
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
        wide = [
            title for title, array in zip(table.header, table.columns, strict=True) if getattr(array, "ndim", 1) == 2
        ]
        if len(wide) != 1:
            raise InputError(f"{path} should hold one array of rows by numbers, but has {len(wide)}.")
        if len(table) != len(self):
            raise InputError(f"{path} has {len(table):,} vectors, but {self.name} has {len(self):,} rows.")
        return [table], wide[0]
