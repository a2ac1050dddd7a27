"""The terms of a text, which are its words and its pairs of neighbouring words."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""In these scripts no space follows a word, so each character stands for one."""
_LETTERS = f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+"  # Accents and Indic vowel signs are no `\w`.
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(f"[{_UNSPACED}{_EMOJI}]|{_LETTERS}(?:['’]{_LETTERS})*")
LEAST_ROWS = 5


def places_of_terms(text: str) -> Iterator[tuple[str, int, int]]:
    """Each term in lower case, with its start and end. No pair reaches across punctuation, other than a hyphen."""
    before = None
    for word in _WORD.finditer(text):
        yield word[0].lower(), *word.span()
        if before and text[before.end() : word.start()].strip() in ("", "-"):
            yield " ".join(text[before.start() : word.end()].lower().split()), before.start(), word.end()
        before = word


def words_in(term: str) -> list[str]:
    return _WORD.findall(term)


def without(text: str, term: str) -> str:
    """
    >>> without("Night shifts, and a night shift.", "night shift")
    'Night shifts, and a .'
    """
    kept, done = [], 0
    for found, start, end in places_of_terms(text):
        if found == term:
            kept.append(text[done:start])
            done = end
    return re.sub(" +", " ", "".join([*kept, text[done:]])).strip()


def occurrences(texts: Sequence[str]) -> tuple[list[str], sparse.csc_array]:
    """The terms that at least `LEAST_ROWS` texts hold, and [texts, terms] with a 1 where a text does."""
    columns: dict[str, int] = {}
    held = [
        np.array(list({columns.setdefault(term, len(columns)) for term, *_ in places_of_terms(text)}), np.int32)
        for text in texts
    ]
    starts = np.cumsum([0, *map(len, held)])
    holds = sparse.csr_array((np.ones(starts[-1]), np.concatenate(held), starts), (len(texts), len(columns))).tocsc()
    common, terms = np.flatnonzero(holds.sum(0) >= LEAST_ROWS), list(columns)
    return [terms[column] for column in common], holds[:, common]
