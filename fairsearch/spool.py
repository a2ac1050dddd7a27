"""Texts and vectors on disk, so that a table need not fit the memory.

They lie in temporary files without a name, which go when nothing reads them any more, or with the process. The files
are mapped, so the system keeps in memory as much of them as it has room for.
"""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, TypeAlias, overload

import numpy as np

from fairsearch.errors import FairsearchError

_VALUES_AT_A_TIME = 1 << 22
_TEXTS_AT_A_TIME = 1 << 13


class Spool:
    """A file that is written once, and then read as an array."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, values: np.ndarray | bytes, at: int | None = None) -> None:
        """After what was added last, or `at` that byte."""
        if at is not None:
            self._file.seek(at)
        rest = memoryview(values if isinstance(values, bytes) else values.ravel().view(np.uint8).data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise FairsearchError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror}. Make room there, or set TMPDIR to a "
                "larger disk, and run it again."
            ) from error

    def mapped(self, dtype: Any) -> np.ndarray:
        content = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) if self._file.tell() else b""
        return np.frombuffer(content, dtype)


class Mapped:
    """The file behind an array. For an array that has none, nothing is done."""

    def __init__(self, values: Any) -> None:
        while isinstance(values, np.ndarray | memoryview):
            values = values.base if isinstance(values, np.ndarray) else values.obj
        is_file = isinstance(values, mmap.mmap) and memoryview(values).readonly
        self._advise: Callable[[int], None] = values.madvise if is_file else lambda advice: None

    def unload(self) -> None:
        """Stop counting its pages as this process's. They stay in the system's cache, and can be read on."""
        self._advise(mmap.MADV_DONTNEED)

    @contextmanager
    def scattered(self) -> Iterator[None]:
        """For rows that lie far apart. The system would read hundreds of neighbours from disk with each."""
        self._advise(mmap.MADV_RANDOM)
        try:
            yield
        finally:
            self._advise(mmap.MADV_NORMAL)


@dataclass(frozen=True, eq=False)
class Vectors:
    """Some rows of a table of vectors. Indexing picks rows and copies no vector; `np.asarray` reads them.

    >>> vectors = Vectors.of([np.eye(2), np.ones((1, 2))])
    >>> np.asarray(vectors[1:][np.array([1, 0])]).tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """

    table: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, pieces: Iterable[np.ndarray]) -> "Vectors":
        """From at least one array [rows, width]."""
        spool, width = Spool(), 0
        for piece in pieces:
            spool.add(piece.astype(np.float32, copy=False))
            width = piece.shape[1]
        table = spool.mapped(np.float32).reshape(-1, width)
        return cls(table, row_numbers(len(table)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.table.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray | slice) -> "Vectors":
        return Vectors(self.table, self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.table[self.rows], dtype)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (vector for chunk in chunks_of(self) for vector in chunk)

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([chunk @ weights for chunk in chunks_of(self)])

    def slices(self) -> Iterator[slice]:
        """Of as many rows as are read at a time."""
        return slices(len(self), self._at_a_time)

    def gathered(self) -> "Vectors":
        """The same, in a table in which each of the `slices` lies together. Going through them then reads a disk once.

        The old table is read from start to end, and each vector joins those of its slice.
        """
        if len(self) <= (size := self._at_a_time):
            return self
        spool, rows, ends = Spool(), np.empty_like(self.rows), np.arange(0, len(self), size)
        as_stored = np.argsort(self.rows, kind="stable")
        for at in self.slices():
            (vectors,), slice_of = chunks_of(self[as_stored[at]]), as_stored[at] // size
            for index in np.unique(slice_of):
                own = np.flatnonzero(slice_of == index)
                spool.add(vectors[own], at=ends[index] * vectors[0].nbytes)
                rows[as_stored[at][own]] = ends[index] + np.arange(len(own))
                ends[index] += len(own)
        return Vectors(spool.mapped(self.table.dtype).reshape(self.shape), rows)

    @property
    def _at_a_time(self) -> int:
        return max(1, _VALUES_AT_A_TIME // self.shape[1])


Matrix: TypeAlias = Vectors | np.ndarray
"""[rows, width]. Only what both have may be used: `shape`, `len`, picking rows, `@`, `np.asarray` and `chunks_of`."""


def chunks_of(vectors: Matrix) -> Iterator[np.ndarray]:
    if isinstance(vectors, np.ndarray):
        yield vectors
        return
    for rows in vectors.slices():
        yield np.asarray(vectors[rows])
        Mapped(vectors.table).unload()


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    """Some rows of a column of texts. A slice or an array picks rows and copies no text.

    >>> list(Texts.of(["a", "", "ça"])[np.array([2, 0])])
    ['ça', 'a']
    """

    content: np.ndarray
    starts: np.ndarray
    """In `content`: of each text, and of what would follow the last."""
    rows: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        content, starts, end, rest = Spool(), Spool(), 0, iter(texts)
        starts.add(np.zeros(1, np.int64))
        # JSON can hold half of a surrogate pair.
        while encoded := [text.encode(errors="surrogatepass") for text in islice(rest, _TEXTS_AT_A_TIME)]:
            content.add(b"".join(encoded))
            starts.add(ends := end + np.cumsum([len(each) for each in encoded], dtype=np.int64))
            end = ends[-1]
        bounds = starts.mapped(np.int64)
        return cls(content.mapped(np.uint8), bounds, row_numbers(len(bounds) - 1))

    @property
    def sizes(self) -> np.ndarray:
        """In bytes."""
        return np.diff(self.starts)[self.rows]

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, rows: int) -> str: ...

    @overload
    def __getitem__(self, rows: np.ndarray | slice) -> "Texts": ...

    def __getitem__(self, rows: int | np.ndarray | slice) -> "str | Texts":
        if isinstance(rows, np.ndarray | slice):
            return Texts(self.content, self.starts, self.rows[rows])
        return self._between(self.starts[row := self.rows[rows]], self.starts[row + 1])

    def __iter__(self) -> Iterator[str]:
        for at in slices(len(self), _TEXTS_AT_A_TIME):
            rows = self.rows[at]
            yield from map(self._between, self.starts[rows].tolist(), self.starts[rows + 1].tolist())
            Mapped(self.content).unload()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Texts | list) and list(self) == list(other)

    def _between(self, start: int, end: int) -> str:
        return str(self.content.data[start:end], "utf-8", "surrogatepass")


def slices(count: int, size: int) -> Iterator[slice]:
    """At least one, so that no rows still give a result of the right shape."""
    return (slice(*bounds) for bounds in pairwise([0, *range(size, count, size), count]))


def row_numbers(count: int) -> np.ndarray:
    """Half the size of `np.arange`'s."""
    return np.arange(count, dtype=np.int32)
