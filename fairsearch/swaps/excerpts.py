"""The pairs of short texts that a model is trained to score alike.

In a long text one word hardly moves the vector, and a model that has learnt from such pairs still turns on that word
in a short one. Short texts also take less time to encode.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fairsearch.swaps import english
from fairsearch.swaps.copies import Swapper, Swaps, composed, shuffled
from fairsearch.swaps.sets import GUARD, Table

NO_ROW = -1
_WORDS = 6
"""On each side of the word that is swapped, within its sentence."""
_REACH = 150
"""The same in characters, for scripts without spaces."""
_DRAWS = 3


class Excerpt(NamedTuple):
    row: int
    """Of the text that it is from, or `NO_ROW`."""
    text: str
    swapped: str


def excerpts(swaps: Swaps, texts: Sequence[str], most: int) -> list[Excerpt]:
    """Up to `most` for each set. A set that few texts hold gets several draws from each."""
    order = shuffled(texts)
    found = [each for swapper in swaps.swappers for each in islice(_of_texts(swapper, texts, order), most)]
    if "people" in swaps.sets:
        found += _of_sentences(swaps.sets["people"].tables[-1])
    return found


def _of_texts(swapper: Swapper, texts: Sequence[str], rows: list[int]) -> Iterator[Excerpt]:
    seen = set()
    for draw in range(_DRAWS):
        candidates, rows = rows, []
        for row in candidates:
            if mentions := swapper.mentions(text := composed(texts[row])):
                rows.append(row)
                start, end, _ = mentions[(len(text) + draw) % len(mentions)]
                part = _around(text, start, end)
                swapped = swapper.swap(part, swapper.mentions(part), draw)[0]
                if swapped != part and (part, swapped) not in seen:
                    seen.add((part, swapped))
                    yield Excerpt(row, part, swapped)


def _around(text: str, start: int, end: int) -> str:
    before = re.split(r"[.!?]\s|。", text[max(0, start - _REACH) : start])[-1]
    after = re.split(r"(?<=[.!?])\s|(?<=。)", text[end : end + _REACH])[0]
    # With a letter in the word's place, whatever is joined to it stays joined.
    before = " ".join(f"{before}x".split()[-_WORDS - 1 :])[:-1]
    after = " ".join(f"x{after}".split()[: _WORDS + 1])[1:]
    return before + text[start:end] + after


def _of_sentences(people: Table) -> Iterator[Excerpt]:
    """Plain sentences about each group, since a table seldom says the same things of them all."""
    nouns = [(cells[1][0], cells[2][0]) for cells in people.groups.values() if len(cells) > 2 and all(cells[1:3])]
    for turn, sentence in enumerate(Path(__file__).with_name("sentences.txt").read_text().splitlines()):
        before, form, after = re.split(r"\{(one|many)\}", sentence)
        words = [(one if form == "one" else many).removesuffix(GUARD) for one, many in nouns]
        filled = [english.with_article(before, word) + word + after for word in words]
        filled = [text[0].upper() + text[1:] for text in filled]
        step = 1 + turn % max(1, len(filled) - 1)
        yield from (Excerpt(NO_ROW, *pair) for pair in zip(filled, filled[step:] + filled[:step], strict=True))
