"""Rows of tags, in a few bytes each. A matrix of ones and zeros would take 200 or more."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class TagSets:
    """It stands in for the matrix [rows, tags] wherever rows are counted; `np.asarray` gives that matrix."""

    tags: np.ndarray
    """The numbers of the first row's tags, then those of the second, and so on."""
    starts: np.ndarray
    """[rows + 1]: in `tags`."""
    n_tags: int

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]], n_tags: int) -> "TagSets":
        """From blocks of rows: their tags, and how many each row has."""
        tags, sizes = [np.zeros(0, np.uint8)], [np.zeros(1, np.uint8)]
        for block in blocks:
            for found, values in zip((tags, sizes), block, strict=True):
                found.append(values.astype(np.min_scalar_type(values.max(initial=0))))
        kind = np.int32 if sum(map(len, tags)) < 2**31 else np.int64
        return cls(np.concatenate(tags), np.concatenate(sizes).cumsum(dtype=kind), n_tags)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_tags

    @property
    def size(self) -> int:
        return len(self) * self.n_tags

    def __getitem__(self, rows: slice | np.ndarray) -> "TagSets":
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            return TagSets(self.tags, self.starts[start : stop + 1], self.n_tags)
        parts = np.split(np.flatnonzero(rows) if rows.dtype == bool else rows, range(_BLOCK, len(rows), _BLOCK))
        runs = (_runs(self.tags, self.starts[at], self.starts[at + 1]) for at in parts)
        return TagSets.of(runs, self.n_tags)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        matrix = np.zeros(self.shape, dtype or bool)
        rows = np.repeat(np.arange(len(self)), np.diff(self.starts))
        matrix[rows, self.tags[self.starts[0] : self.starts[-1]]] = 1
        return matrix

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As `of` takes them."""
        for start in range(0, len(self), _BLOCK):
            starts = self.starts[start : start + _BLOCK + 1]
            yield self.tags[starts[0] : starts[-1]], np.diff(starts)

    def counts(self) -> np.ndarray:
        """[tags]: how often each is given."""
        found = (np.bincount(tags, minlength=self.n_tags) for tags, _ in self.blocks())
        return sum(found, np.zeros(self.n_tags, int))

    def replaced(self, new: Sequence[Sequence[int]], n_tags: int) -> "TagSets":
        """`new` has for each tag those that take its place, which may be none."""
        flat, edges = np.array(list(chain(*new)), int), np.cumsum([0, *map(len, new)])

        def block(tags: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            found, lengths = _runs(flat, edges[:-1][tags], edges[1:][tags])
            return found, np.diff(np.append(0, lengths.cumsum())[np.append(0, sizes.cumsum())])

        return TagSets.of((block(*each) for each in self.blocks()), n_tags)


def _runs(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those runs of the values one after another, and their lengths."""
    lengths = stops - starts
    return values[np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())], lengths
