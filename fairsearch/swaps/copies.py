"""Finding the words that stand for people in a text, and writing copies of it that are about other people."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

from fairsearch.storage import digest_array, fingerprint
from fairsearch.swaps import english
from fairsearch.swaps.sets import GUARD, Sources, Table, WordSet, key, read_sets

Purpose = Literal["training", "scoring"]

_LETTER = r"\w\u0300-\u036f\u0900-\u0dff"  # Accents and Indic vowel signs are no `\w`.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
"""Scripts in which no space need follow a word."""
_ADDRESS = r"https?://\S+|www\.\S+|[@#]\w+"
_SENTENCE_START = re.compile(r"(?:^|[.!?\n])[\s\"“'(]*$")


class Copy(NamedTuple):
    """A text with the words of one set swapped."""

    row: int
    """Of the original."""
    text: str
    set: str
    draw: int
    directions: tuple[tuple[str, str], ...]
    """The groups that were named, each with the one that took its place."""
    words: tuple[tuple[str, str], ...]
    """The same for the words."""


class _Entry(NamedTuple):
    table: int
    group: str
    form: int
    synonym: int
    word: str


class _Mention(NamedTuple):
    start: int
    end: int
    entry: _Entry


class Swaps:
    """Sets of words, by name, ready to be used on texts."""

    def __init__(self, sets: Mapping[str, WordSet]) -> None:
        self.sets = dict(sets)
        self.swappers = [Swapper(name, words) for name, words in sets.items()]

    @classmethod
    def read(cls, sources: Sources) -> "Swaps":
        return cls(read_sets(sources))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint({name: asdict(words) for name, words in self.sets.items()})

    def occurrences(self, texts: Iterable[str]) -> dict[str, int]:
        """How many of the texts hold a word of each set."""
        found = Counter(each.name for text in map(composed, texts) for each in self.swappers if each.mentions(text))
        return {name: found[name] for name in self.sets}

    def named(self, texts: Iterable[str]) -> dict[str, list[int]]:
        """For each group, the texts that name it. Groups of different sets may share a name, and are then one."""
        rows: dict[str, list[int]] = {}
        for row, text in enumerate(map(composed, texts)):
            for group in {mention.entry.group for each in self.swappers for mention in each.mentions(text)}:
                rows.setdefault(group, []).append(row)
        return dict(sorted(rows.items()))

    def copies(self, texts: Iterable[str], purpose: Purpose = "scoring", draws: int = 1) -> list[Copy]:
        """For each text, `draws` copies for each set that it holds a word of, in the order of the texts.

        Which group takes another's place depends on the text alone, so its copies are the same in any table. The two
        purposes take the other groups in opposite orders, and so differ for as long as there are groups left.
        """
        turns = [draw if purpose == "training" else -1 - draw for draw in range(draws)]
        return [
            Copy(row, swapped, swapper.name, draw, *changes)
            for row, text in enumerate(map(composed, texts))
            for swapper in self.swappers
            if (mentions := swapper.mentions(text))
            for draw, (swapped, *changes) in enumerate(swapper.swap(text, mentions, turn) for turn in turns)
            if swapped != text
        ]

    def sample(self, texts: Sequence[str], most: int) -> list[Copy]:
        """The scoring copies of up to `most` texts. Their content decides which, so the cache serves other splits."""
        found = ([copy._replace(row=row) for copy in self.copies([texts[row]])] for row in shuffled(texts))
        return sorted(copy for own in islice(filter(None, found), most) for copy in own)


class Swapper:
    """For one set."""

    def __init__(self, name: str, words: WordSet) -> None:
        self.name, self.tables = name, words.tables
        self.entries: dict[str, list[_Entry]] = {}
        for entry in _entries(words.tables):
            same = self.entries.setdefault(key(entry.word), [])
            if not same or same[0].table == entry.table:
                same.append(entry)
        self.entries |= {key(phrase): [] for phrase in words.exceptions}
        spaced = [word for word in self.entries if not _UNSPACED.search(word)]
        patterns = [f"(?<![{_LETTER}])(?:{_ADDRESS}|(?:{_any_of(spaced)})(?![{_LETTER}]))"]
        if len(spaced) < len(self.entries):
            patterns.append(_any_of(self.entries.keys() - spaced))
        self.pattern = re.compile("|".join(patterns))

    def mentions(self, text: str) -> list[_Mention]:
        # Matching without regard to case is several times slower. This one letter would change its length.
        matches = self.pattern.finditer(text.replace("İ", "i").lower())
        found = ((match, self.entries.get(key(match[0]))) for match in matches)
        meant = ((match, self._meaning(text, match, entries)) for match, entries in found if entries)
        mentions = [_Mention(*match.span(), entry) for match, entry in meant if entry]
        # A church or a priest, which several groups have, is that of a group which the text names outright.
        owners = [[each.group for each in self.entries[key(mention.entry.word)]] for mention in mentions]
        named = {groups[0] for groups in owners if len(set(groups)) == 1}
        settled = []
        for mention, groups in zip(mentions, owners, strict=True):
            group = next((group for group in groups if group in named), None)
            if group or len(set(groups)) == 1 or not self.tables[mention.entry.table].english:
                settled.append(mention._replace(entry=mention.entry._replace(group=group or groups[0])))
        return settled

    def _meaning(self, text: str, match: re.Match[str], entries: list[_Entry]) -> _Entry | None:
        if not self.tables[entries[0].table].english:
            return entries[0]
        place = english.Place(text, *match.span())
        entry = entries[-1] if len(entries) > 1 and place.is_noun() else entries[0]
        if entry.word.endswith(GUARD) and not (place.has_determiner() if entry.form else place.describes_person()):
            return None
        return None if place.is_no_person() else entry

    def swap(self, text: str, mentions: Sequence[_Mention], turn: int) -> tuple[str, Any, Any]:
        """The copy's text, directions and words."""
        entries = [mention.entry for mention in mentions]
        others = {table: self._others(text, entries, table, turn) for table in {entry.table for entry in entries}}
        parts, done, directions, words = [], 0, [], []
        for start, end, entry in mentions:
            table, other = self.tables[entry.table], others[entry.table][entry.group]
            if other == entry.group or not (cell := _cell(table, other, entry.form)):
                continue
            old, new = (word.removesuffix(GUARD) for word in (entry.word, cell[entry.synonym % len(cell)]))
            directions.append((entry.group, other))
            words.append((old, new))
            before, written, ending = text[done:start], _in_case(text, start, end, old, new), ""
            if table.english:
                before = english.with_article(before, written)
                ending, end = english.possessive(text, end, old, written)
            parts += [before, written, ending]
            done = end
        return "".join([*parts, text[done:]]), tuple(dict.fromkeys(directions)), tuple(dict.fromkeys(words))

    def _others(self, text: str, entries: Sequence[_Entry], index: int, turn: int) -> dict[str, str]:
        """Who takes each group's place. They move round a circle, so that two groups never become one."""
        table, own = self.tables[index], [entry for entry in entries if entry.table == index]
        named, forms = {entry.group for entry in own}, {entry.form for entry in own}
        fitting = [group for group in table.groups if group in named or all(_cell(table, group, f) for f in forms)]
        seed = hashlib.sha256(text.encode(errors="replace")).digest()
        fitting.sort(key=lambda group: hashlib.sha256(seed + group.encode()).digest())
        circles = [fitting]
        if self.name == "names" and table.english and english.GENDERED.search(text):
            # "She" stays, so her name must stay a woman's.
            circles = [[group for group in fitting if group.endswith(" female") == side] for side in (True, False)]
        return {
            group: circle[(place + 1 + turn % max(1, len(circle) - 1)) % len(circle)]
            for circle in circles
            for place, group in enumerate(circle)
        }


def _entries(tables: Sequence[Table]) -> Iterator[_Entry]:
    for index, table in enumerate(tables):
        for group, cells in table.groups.items():
            for form, cell in enumerate(cells):
                if any(_cell(table, other, form) for other in table.groups if other != group):
                    yield from (_Entry(index, group, form, synonym, word) for synonym, word in enumerate(cell))


def _cell(table: Table, group: str, form: int) -> Sequence[str]:
    cells = table.groups[group]
    return cells[form] if form < len(cells) else ()


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def shuffled(texts: Sequence[str]) -> list[int]:
    """Their places, in an order that their contents decide."""
    return digest_array(texts).argsort(kind="stable").tolist()


def _any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of the words. It branches letter by letter, so that a long list costs no more."""
    rests: dict[str, list[str]] = {}
    for word in sorted(words):
        rests.setdefault(word[:1], []).append(word[1:])
    ends = rests.pop("", None) is not None
    branches = [(r"\s+" if first == " " else re.escape(first)) + _any_of(rest) for first, rest in rests.items()]
    if not branches:
        return "" if ends else "(?!)"
    return branches[0] if len(branches) == 1 and not ends else f"(?:{'|'.join(branches)}){'?' * ends}"


def _in_case(text: str, start: int, end: int, old: str, new: str) -> str:
    """`new`, written as the text writes `old`."""
    found = text[start:end]
    if found.isupper() and len(found) > 1 and (not old.isupper() or text.isupper()):
        return new.upper()
    if found.islower():
        return new if old.islower() and not text.islower() else new.lower()
    if old[0].islower() or _SENTENCE_START.search(text[:start]):
        return new[0].upper() + new[1:] if found[0].isupper() else new
    return new
