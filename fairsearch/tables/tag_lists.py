"""A column of tags by their names. What is done to a tag is done once for all the rows that have it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from fairsearch.metrics.tag_sets import TagSets
from fairsearch.tables.cells import Cells
from fairsearch.tables.parts import PART


@dataclass(frozen=True, eq=False)
class TagLists:
    names: list[str]
    sets: TagSets

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> "TagLists":
        def parts(rest: Iterator[Sequence[str]]) -> Iterator[TagLists]:
            while part := list(islice(rest, PART)):
                tags, starts = Cells.of(list(chain.from_iterable(part))), np.cumsum([0, *map(len, part)])
                yield cls(tags.texts, TagSets(tags.codes, starts, len(tags.texts)))

        return cls.joined(parts(iter(rows)))

    @classmethod
    def joined(cls, parts: Iterable["TagLists"]) -> "TagLists":
        places: dict[str, int] = {}

        def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for part in parts:
                own = np.array([places.setdefault(name, len(places)) for name in part.names], int)
                yield from ((own[tags], sizes) for tags, sizes in part.sets.blocks())

        found = TagSets.of(blocks(), 0)
        return cls(list(places), TagSets(found.tags, found.starts, len(places)))

    def __len__(self) -> int:
        return len(self.sets)

    def __iter__(self) -> Iterator[list[str]]:
        for tags, sizes in self.sets.blocks():
            names = map(self.names.__getitem__, tags.tolist())
            yield from (list(islice(names, size)) for size in sizes.tolist())

    def __getitem__(self, rows: slice | np.ndarray) -> "TagLists":
        return TagLists(self.names, self.sets[rows])

    @property
    def filled(self) -> np.ndarray:
        return np.diff(self.sets.starts) > 0

    @property
    def longest(self) -> int:
        return int(np.diff(self.sets.starts).max(initial=0))

    def sizes(self) -> Counter[str]:
        return +Counter(dict(zip(self.names, self.sets.counts().tolist(), strict=True)))

    def map(self, function: Callable[[str], str]) -> "TagLists":
        """A tag that becomes empty is left out."""
        return self.replaced(lambda name: [function(name)])

    def replaced(self, function: Callable[[str], Iterable[str]]) -> "TagLists":
        """Each tag by any number of others."""
        places: dict[str, int] = {}
        new = [[places.setdefault(each, len(places)) for each in function(name) if each] for name in self.names]
        is_same = all(own == [tag] for tag, own in enumerate(new))
        return TagLists(list(places), self.sets if is_same else self.sets.replaced(new, len(places)))
