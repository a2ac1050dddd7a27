"""The second paper's best scorer: the cosine between a word's vector and the seed words'."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from fairsearch.errors import UnavailableError, listed
from fairsearch.policies.resources import SPACY_PIPELINE, has_spacy, spacy_pipeline
from fairsearch.policies.scorers.by_word import Key, WordScorer, WordSettings
from fairsearch.policies.scorers.scorer import Seeds, Supplies
from fairsearch.policies.scorers.vectors import Lookup, load_vectors, locate_vectors
from fairsearch.progress import Progress

log = logging.getLogger(__name__)


class GloveSettings(WordSettings):
    seeds: Seeds = ["discriminate", "fairness", "discrimination", "justice", "bias"]  # noqa: RUF012
    vectors: str = "auto"

    def resolved(self) -> Self:
        name = SPACY_PIPELINE if has_spacy() and spacy_pipeline(SPACY_PIPELINE) else "glove-wiki-gigaword-300"
        return self.model_copy(update={"vectors": name}) if self.vectors == "auto" else self


class Glove(WordScorer):
    settings_class = GloveSettings
    threshold = 0.75

    @classmethod
    def locate(cls, settings: GloveSettings, progress: Progress) -> dict[str, Path]:
        return {"vectors": locate_vectors(settings.vectors)}

    def __init__(self, settings: GloveSettings, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        self.seeds = SeedVectors(load_vectors(supplies.files["vectors"]), [seed.lower() for seed in settings.seeds])

    def compare(self, words: Sequence[Key]) -> Iterable[tuple[float, str]]:
        return self.seeds.closest([text for text, _ in words])


class SeedVectors:
    def __init__(self, lookup: Lookup, seeds: Sequence[str]) -> None:
        vectors = lookup(seeds)
        known = np.linalg.norm(vectors, axis=1) > 0
        self.lookup, self.vectors = lookup, vectors[known]
        self.names = [seed for seed, is_known in zip(seeds, known, strict=True) if is_known]
        if not self.names:
            raise UnavailableError(
                f"The vectors have none of the seeds {listed(seeds)}. Give other seeds, vectors or a corpus."
            )
        if unknown := [seed for seed in seeds if seed not in self.names]:
            log.warning("The vectors lack the seeds %s, which are left out.", listed(unknown))

    def closest(self, words: Sequence[str]) -> Iterable[tuple[float, str]]:
        # Rounded, so that a seed scores exactly 1 and equal words tie in any batch.
        cosines = (self.lookup(words).astype(float) @ self.vectors.T).round(6)
        best = zip(cosines.max(1).tolist(), cosines.argmax(1).tolist(), strict=True)
        return [(cosine, self.names[seed] if cosine else "") for cosine, seed in best]
