"""A sentence encoder's cosine to the seed sentences."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fairsearch.config.data import EncoderSection
from fairsearch.encoders.hub import fetch_model
from fairsearch.policies.scorers.by_sentence import SentenceScorer, SentenceSettings
from fairsearch.progress import Progress

if TYPE_CHECKING:
    from fairsearch.encoders.encoder import Encoder


class TransformerSettings(SentenceSettings, EncoderSection):
    pass


class Transformer(SentenceScorer):
    settings_class = TransformerSettings
    threshold = 0.5

    @classmethod
    def locate(cls, settings: TransformerSettings, progress: Progress) -> dict[str, Path]:
        return {"model": fetch_model(settings.model, settings.revision, settings.pooling)}

    @cached_property
    def encoder(self) -> "Encoder":
        from fairsearch.encoders.encoder import Encoder

        return Encoder(self.supplies.files["model"], device=self.supplies.device, **self.settings.options)

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        from fairsearch.encoders.cache import Embeddings, model_fingerprint

        fingerprint = model_fingerprint(self.supplies.files["model"], self.settings.pooling)
        embeddings = Embeddings(sentences, model=fingerprint, **self.settings.options)
        shards, done = embeddings.missing_shards(), 0
        for shard in shards:
            self.supplies.progress("Encoding texts", done, total := sum(map(len, shards)))
            embeddings.add(shard, self.encoder.encode(shard))
            self.supplies.progress("Encoding texts", done := done + len(shard), total)
        return embeddings.collect().vectors
