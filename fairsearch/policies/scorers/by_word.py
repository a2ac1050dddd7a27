"""Scorers that score each distinct word once, and a sentence by its words."""

import heapq
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

from fairsearch.policies.scorers.scorer import Match, Scorer, ScorerSettings, Supplies
from fairsearch.policies.scorers.words import Tagger, Word, default_tagger, locate_tagger, words_of
from fairsearch.progress import Progress

Key = tuple[str, str]
"""A word and its part of speech."""

_CHUNK = 2000


class WordSettings(ScorerSettings):
    stop_words: Literal["drop", "keep"] = "drop"
    aggregate: Literal["max", "top3", "mean"] = "max"


class TaggedSettings(WordSettings):
    tagger: str = "auto"

    def resolved(self) -> Self:
        return self.model_copy(update={"tagger": default_tagger()}) if self.tagger == "auto" else self


class WordScorer(Scorer):
    def __init__(self, settings: Any, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        self.known: dict[Key, tuple[float, str]] = {}

    def compare(self, words: Sequence[Key]) -> Iterable[tuple[float, str]]:
        """Each word's similarity to its closest seed, and that seed."""
        raise NotImplementedError

    def split(self, sentences: Iterable[str]) -> Iterable[list[Word]]:
        return map(words_of, sentences)

    def score(self, sentences: Sequence[str]) -> list[Match]:
        matches: list[Match] = []
        split = iter(self.split(sentences))
        while chunk := list(islice(split, _CHUNK)):
            matches += self.score_words(chunk)
            self.supplies.progress("Scoring", len(matches), len(sentences))
        return matches

    def score_words(self, sentences: Sequence[list[Word]]) -> list[Match]:
        kept = [[word for word in words if word.text not in self.stop_words] for words in sentences]
        if new := list(
            dict.fromkeys((w.text, w.part) for words in kept for w in words if (w.text, w.part) not in self.known)
        ):
            self.known.update(zip(new, self.compare(new), strict=True))
        return [self._aggregate(words) for words in kept]

    @cached_property
    def stop_words(self) -> frozenset[str]:
        if self.settings.stop_words == "keep":
            return frozenset()
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return ENGLISH_STOP_WORDS - {seed.lower() for seed in self.settings.seeds} | {"shall"}

    def _aggregate(self, words: list[Word]) -> Match:
        scores = {(word.text, word.part): self.known[word.text, word.part][0] for word in words}
        if not scores:
            return Match(0.0)
        best = max(words, key=lambda word: scores[word.text, word.part])
        count = {"max": 1, "top3": 3, "mean": len(scores)}[self.settings.aggregate]
        score = sum(heapq.nlargest(count, scores.values())) / count
        seed = self.known[best.text, best.part][1]
        return Match(score, seed, best.start, best.end) if seed else Match(score)


class TaggedScorer(WordScorer):
    @classmethod
    def locate(cls, settings: Any, progress: Progress) -> dict[str, Path]:
        return {"tagger": locate_tagger(settings.tagger, progress)}

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.supplies.files["tagger"])

    def split(self, sentences: Iterable[str]) -> Iterable[list[Word]]:
        return self.tagger.tag(sentences)
