"""Scorers that compare a whole sentence's vector with those of seed sentences."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairsearch.policies.scorers.scorer import Match, Scorer, ScorerSettings, Seeds

SEED_SENTENCES = [
    "All persons are equal before the law and are entitled to its equal protection.",
    "No one shall be discriminated against on grounds of race, colour, sex, religion, language, origin or disability.",
    "All citizens have the same rights and duties, without distinction of race, sex, religion or social status.",
    "Women and men have equal rights and equal opportunities.",
    "It is unlawful for an employer to refuse to hire, dismiss or otherwise discriminate against an individual "
    "because of race, colour, religion, sex or national origin.",
    "A business must not deny anyone credit, housing or services on the basis of race, sex, age or marital status.",
]


class SentenceSettings(ScorerSettings):
    seeds: Seeds = SEED_SENTENCES


class SentenceScorer(Scorer):
    seeds_are_sentences = True

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        raise NotImplementedError

    def score(self, sentences: Sequence[str]) -> list[Match]:
        if not sentences:
            return []
        cosines = unit_vectors(self.embed(sentences)) @ self.seed_vectors.T
        best = zip(cosines.max(1).round(6).tolist(), cosines.argmax(1).tolist(), strict=True)
        return [Match(cosine, self.settings.seeds[seed]) for cosine, seed in best]

    @cached_property
    def seed_vectors(self) -> np.ndarray:
        return unit_vectors(self.embed(self.settings.seeds))


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors.astype(float), axis=1, keepdims=True), 1e-12)
