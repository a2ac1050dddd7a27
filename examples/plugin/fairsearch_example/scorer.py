"""A scorer: how closely some word of the sentence is spelt like a seed."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from pydantic import Field

from fairsearch.plugins import Match, Scorer, ScorerSettings


class SpellingSettings(ScorerSettings):
    seeds: list[str] = Field(["discriminate", "equal", "race", "gender", "religion", "disability"], min_length=1)
    shortest: int = Field(4, ge=1)
    """Shorter words are passed over."""


class Spelling(Scorer):
    settings_class = SpellingSettings
    threshold = 0.8  # For `fairsearch extract --scorer spelling`, when no search has chosen one.

    def score(self, sentences: Sequence[str]) -> list[Match]:
        return [self.best_word(sentence) for sentence in sentences]

    def best_word(self, sentence: str) -> Match:
        words = [word for word in re.finditer(r"[^\W\d_]+", sentence) if len(word[0]) >= self.settings.shortest]
        matches = (
            Match(SequenceMatcher(None, word[0].lower(), seed).ratio(), seed, *word.span())
            for word in words
            for seed in self.settings.seeds
        )
        return max(matches, default=Match(0.0))
