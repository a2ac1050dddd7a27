"""The words that name protected attributes and activities."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from fairsearch.config.document import read_document
from fairsearch.config.section import OneOrMore, Section
from fairsearch.errors import InputError
from fairsearch.policies.resources import nltk_resource
from fairsearch.progress import Progress, silent

_SHIPPED = Path(__file__).with_name("vocabulary.yaml")
_SENSE = re.compile(r"[\w'-]+\.[nvasr]\.\d\d")
Term = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*\w", max_length=100)]


class VocabularyFile(Section):
    attributes: dict[Term, OneOrMore[Term]] = Field(default_factory=dict)
    activities: dict[Term, OneOrMore[Term]] = Field(default_factory=dict)
    ignore: OneOrMore[Term] = Field(default_factory=list)


class Terms:
    """Names, each with the terms that stand for it."""

    def __init__(self, terms: Mapping[str, Iterable[str]], ignore: Iterable[str] = ()) -> None:
        self.names = list(terms)
        self._names_of: dict[str, list[str]] = {term: [] for term in ignore}
        for name, own in terms.items():
            for term in own:
                self._names_of.setdefault(term, []).append(name)
        self._terms = sorted(self._names_of, key=len, reverse=True)

    @cached_property
    def _patterns(self) -> dict[str, tuple[re.Pattern[str], list[str]]]:
        """By first letter, since one pattern of all the terms is slow on a long document."""
        by_letter: dict[str, list[str]] = {}
        for term in self._terms:
            by_letter.setdefault(term[0], []).append(term)
        return {
            letter: (re.compile("|".join(f"({_pattern(term)})" for term in terms)), terms)
            for letter, terms in by_letter.items()
        }

    def named_in(self, text: str) -> list[str]:
        """In the vocabulary's order."""
        text, found, end = text.lower(), set(), 0
        for start in re.finditer(r"\b\w|[^\x00-\u0dff]", text):  # Scripts without spaces start a word anywhere.
            if start.start() >= end and start[0] in self._patterns:
                pattern, terms = self._patterns[start[0]]
                if match := pattern.match(text, start.start()):
                    found.update(self._names_of[terms[(match.lastindex or 1) - 1]])
                    end = match.end()
        return [name for name in self.names if name in found]

    def meant_by(self, phrase: str) -> list[str]:
        """The names of which the whole phrase is a term."""
        pattern, terms = self._patterns.get(phrase[:1], (None, []))
        match = pattern.fullmatch(phrase) if pattern else None
        return list(self._names_of[terms[(match.lastindex or 1) - 1]]) if match else []


class Vocabulary:
    def __init__(self, *files: VocabularyFile) -> None:
        ignore = [term for file in files for term in file.ignore]
        self.attributes = Terms(_merged(file.attributes for file in files), ignore)
        self.activities = Terms(_merged(file.activities for file in files), ignore)


@cache
def shipped_vocabulary() -> Vocabulary:
    return Vocabulary(_read(_SHIPPED))


def load_vocabulary(path: Path | None, progress: Progress = silent) -> Vocabulary:
    """The shipped one, and a user's file on top of it. There a name is a term too, and a sense gives its synonyms."""
    if path is None:
        return shipped_vocabulary()
    own = _read(path)

    def expanded(entries: dict[str, list[str]]) -> dict[str, list[str]]:
        return {
            name: [name, *(word for term in terms for word in _synonyms(term, path, progress))]
            for name, terms in entries.items()
        }

    changes = {"attributes": expanded(own.attributes), "activities": expanded(own.activities)}
    return Vocabulary(_read(_SHIPPED), own.model_copy(update=changes))


def _read(path: Path) -> VocabularyFile:
    return read_document(path).check(VocabularyFile)


def _synonyms(term: str, path: Path, progress: Progress) -> list[str]:
    """For a WordNet sense such as `obesity.n.01`, its words and those derived from them; any other term as it is."""
    if not _SENSE.fullmatch(term):
        return [term]
    from nltk.corpus.reader.wordnet import WordNetError

    from fairsearch.policies.scorers.wordnet import open_wordnet

    try:
        lemmas = open_wordnet(nltk_resource("corpora/wordnet", progress)).synset(term).lemmas()
    except (WordNetError, ValueError, IndexError, KeyError) as error:
        raise InputError(f"{path}: WordNet has no sense {term!r}.") from error
    derived = (form for lemma in lemmas for form in lemma.derivationally_related_forms())
    return [lemma.name().replace("_", " ").lower() for lemma in (*lemmas, *derived)]


def _merged(entries: Iterable[dict[str, list[str]]]) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for each in entries:
        for name, terms in each.items():
            merged.setdefault(name, []).extend(terms)
    return merged


def _pattern(term: str) -> str:
    words = r"[\s,]+".join(re.escape(word).replace(r"\*", r"\w*") for word in term.split())
    return words + (r"(?!\w)" if term[-1] < "\u0e00" else "")
