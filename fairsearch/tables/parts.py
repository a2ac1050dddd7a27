"""Columns that stay on disk until they are asked for, and then come some thousand rows at a time."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa

PART = 8192
"""Rows."""

Held: TypeAlias = list[Any] | np.ndarray | pa.ChunkedArray


@dataclass(frozen=True, eq=False)
class Parts:
    size: int
    read: Callable[[], Iterator[Held]]
    """Gives lists or Arrow arrays, anew at each call."""

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice) -> Held:
        """The first rows are cheap. Any others bring the whole column into memory."""
        if "_whole" not in vars(self) and rows.indices(self.size)[1] <= len(first := next(self.read())):
            return first[rows]
        return self._whole[rows]

    @cached_property
    def _whole(self) -> Held:
        parts = list(self.read())
        if isinstance(parts[0], pa.ChunkedArray):
            return pa.chunked_array([chunk for part in parts for chunk in part.chunks])  # type: ignore[union-attr]
        return [value for part in parts for value in part]


Column: TypeAlias = Held | Parts


def parts_of(column: Column) -> Iterator[Held]:
    if isinstance(column, Parts):
        return column.read()
    return (column[start : start + PART] for start in range(0, len(column), PART))


def values_of(column: Column) -> list[Any]:
    if isinstance(column, Parts):
        return [value for part in column.read() for value in values_of(part)]
    if isinstance(column, list):
        return column
    return column.tolist() if isinstance(column, np.ndarray) else column.to_pylist()


class Overflow:
    """A temporary file for the parts of tables that can only be read row by row. It lasts as long as their columns."""

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def put(self, part: Held) -> int:
        place = self._file.seek(0, 2)
        pickle.dump(part, self._file, 5)
        return place

    def read(self, places: list[int]) -> Iterator[Held]:
        for place in places:
            self._file.seek(place)
            yield pickle.load(self._file)
