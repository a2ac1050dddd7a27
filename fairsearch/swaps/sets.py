"""The sets of words that may replace each other: the built-in ones, and those of a user's file."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from fairsearch.config.document import read_document
from fairsearch.config.section import KeyedError, OneOrMore, Section
from fairsearch.errors import InputError, suggest

BUILT_IN = ("gender", "names", "religion", "ethnicity", "orientation", "disability", "age", "people")
ALL = "all"
GUARD = "*"
"""Ends a word that is swapped only where it describes a person."""

Sources = str | Path | Iterable[str | Path]
"""Each is the name of a built-in set, `all`, or a YAML file."""
Cell = tuple[str, ...]
"""Words that mean the same."""


@dataclass(frozen=True)
class Table:
    """Each group's words. Those at the same place are the same *form*, such as the plural, and replace each other."""

    groups: Mapping[str, tuple[Cell, ...]]
    english: bool = False

    def words(self) -> Iterator[str]:
        return (word for cells in self.groups.values() for cell in cells for word in cell)

    def without(self, keys: set[str]) -> "Table":
        def kept(cell: Cell) -> Cell:
            return tuple(word for word in cell if key(word) not in keys)

        return replace(self, groups={group: tuple(map(kept, cells)) for group, cells in self.groups.items()})


@dataclass(frozen=True)
class WordSet:
    tables: tuple[Table, ...]
    exceptions: tuple[str, ...] = field(default=())
    """Phrases that are left as they are."""


def key(word: str) -> str:
    """What the spellings of a word share."""
    return " ".join(word.removesuffix(GUARD).replace("İ", "i").lower().split())


class _File(Section):
    use: OneOrMore[str] = Field(default=[])
    sets: dict[str, Any] = Field(default={})
    remove: OneOrMore[str] = Field(default=[])
    exceptions: OneOrMore[str] = Field(default=[], alias="except")
    english: bool = False

    @field_validator("use")
    @classmethod
    def _built_in(cls, names: list[str]) -> list[str]:
        for index, name in enumerate(names):
            if name not in (*BUILT_IN, ALL):
                raise KeyedError(f"there is no built-in set {name!r}. {suggest(name, (*BUILT_IN, ALL))}", index)
        return names

    @field_validator("sets")
    @classmethod
    def _as_tables(cls, sets: dict[str, Any]) -> dict[str, list[Table]]:
        tables = {}
        for name, written in sets.items():
            try:
                tables[name] = _tables(written)
            except ValueError as error:
                raise KeyedError(str(error), name) from error
        return tables


def as_list(sources: Sources) -> list[str]:
    return [str(each) for each in ([sources] if isinstance(sources, str | Path) else sources)]


def read_sets(sources: Sources) -> dict[str, WordSet]:
    sets: dict[str, WordSet] = {}
    for source in as_list(sources):
        if source == ALL or source in BUILT_IN:
            # A file may have changed the set already.
            sets |= {name: sets.get(name, _built_in()[name]) for name in BUILT_IN if source in (name, ALL)}
        elif (path := Path(source).expanduser()).is_file():
            sets = _read(path, sets)
        else:
            advice = suggest(source, (*BUILT_IN, ALL))
            raise InputError(f"{source!r} is neither a built-in set of swaps nor a file. {advice}")
    return sets


@cache
def _built_in() -> dict[str, WordSet]:
    return _read(Path(__file__).with_name("sets.yaml"), {})


def _read(path: Path, earlier: Mapping[str, WordSet]) -> dict[str, WordSet]:
    """The `earlier` sets, as the file changes them and adds to them."""
    file = read_document(path).check(_File)
    sets = read_sets(file.use) | dict(earlier)
    for name, tables in file.sets.items():
        before = sets.get(name, WordSet(()))
        english = file.english or any(table.english for table in before.tables)
        sets[name] = replace(before, tables=(*(replace(table, english=english) for table in tables), *before.tables))
    if not sets:
        raise InputError(f"{path} has no swaps. Write your own under `sets`, or name built-in ones under `use`.")
    known = {key(word) for each in sets.values() for table in each.tables for word in table.words()}
    removed = set(map(key, _cell(file.remove)))
    for word in sorted(removed - known):
        raise InputError(f"{path}: remove: no set has the word {word!r}. {suggest(word, sorted(known))}")
    return {
        name: WordSet(tuple(table.without(removed) for table in each.tables), each.exceptions + _cell(file.exceptions))
        for name, each in sets.items()
    }


def _tables(written: Any) -> list[Table]:
    """From groups with their words, from lines with one word of each group, or from a list of both."""
    if isinstance(written, Mapping):
        groups = {
            group: tuple(map(_cell, cells if isinstance(cells, list) else [cells])) for group, cells in written.items()
        }
        if sum(any(cells) for cells in groups.values()) < 2:
            raise ValueError("a swap needs words of at least two groups")
        return [Table(groups)]
    if not written or not isinstance(written, list):
        raise ValueError("should be lines of words that replace each other, such as `- [he, she]`")
    if not any(isinstance(each, list | Mapping) for each in written):
        written = [written]
    tables, lines = [], dict[int, list[list[Cell]]]()
    for each in written:
        if isinstance(each, Mapping):
            tables += _tables(each)
        elif isinstance(each, list) and len(line := list(map(_cell, each))) > 1 and all(line):
            lines.setdefault(len(line), []).append(line)
        else:
            raise ValueError(f"a line should hold two or more words in brackets, such as `[he, she]`, not {each!r}")
    for alike in lines.values():
        columns = {cells[0][0].removesuffix(GUARD): cells for cells in zip(*alike, strict=True)}
        if len(columns) < len(alike[0]):
            raise ValueError("its first line names the groups, so it cannot hold a word twice")
        tables.append(Table(columns))
    return tables


def _cell(written: Any) -> Cell:
    if isinstance(written, list):
        return tuple(word for each in written for word in _cell(each))
    if isinstance(written, Mapping | bool):
        raise ValueError(f"{written!r} is not a word; put it in quotes if it is meant as one")
    words = unicodedata.normalize("NFC", "" if written is None else str(written)).split("|")
    return tuple(" ".join(word.split()) for word in words if key(word))
