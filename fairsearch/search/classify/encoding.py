"""One of a search's encoders: its files, and the vectors that the cluster makes with it."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from fairsearch.cluster.jobs import Pool, Shared, run_all
from fairsearch.config.data import TunableEncoder
from fairsearch.encoders.cache import Embeddings, model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.files import encoder_fingerprint
from fairsearch.encoders.hub import fetch_model
from fairsearch.encoders.top_layers import check_tunable
from fairsearch.errors import InputError, UnavailableError
from fairsearch.progress import Progress
from fairsearch.search.classify.jobs import Encode
from fairsearch.search.classify.records import EncoderFacts
from fairsearch.spool import Vectors

log = logging.getLogger(__name__)


class Encoding:
    """`key` is where the search file names the encoder."""

    def __init__(self, settings: TunableEncoder, key: str) -> None:
        self.settings, self.key = settings, key
        self._shared: Shared[Path] | None = None
        self._unchecked = settings.finetune

    @cached_property
    def folder(self) -> Path:
        try:
            return fetch_model(self.settings.model, self.settings.revision, self.settings.pooling)
        except UnavailableError as error:
            raise InputError(f"{self.key}: {error}") from error

    @cached_property
    def fingerprint(self) -> str:
        return encoder_fingerprint(self.folder, self.settings)

    def shared(self, pool: Pool) -> Shared[Path]:
        """The folder, sent to the cluster once."""
        self._shared = self._shared or pool.share_path(self.folder)
        return self._shared

    def embeddings(self, texts: Sequence[str]) -> Embeddings:
        return Embeddings(texts, model=model_fingerprint(self.folder, self.settings.pooling), **self.settings.options)

    def encode(self, texts: Sequence[str], pool: Pool, progress: Progress) -> tuple[Vectors, np.ndarray]:
        """The vectors, and which texts were cut.

        What the cache lacks is encoded on the cluster, once the encoder is known to bear any fine-tuning.
        """
        if self._unchecked:
            check_tunable(Encoder(self.folder, **self.settings.options), self._unchecked.layers)
            self._unchecked = None
        embeddings = self.embeddings(texts)
        if shards := embeddings.missing_shards():
            folder, done, total = self.shared(pool), 0, len(shards.rows)
            progress("Encoding", done, total)
            for index, encoded in run_all(pool, (Encode(shard, folder, self.settings) for shard in shards)):
                embeddings.add(shards[index], encoded)
                progress("Encoding", done := done + len(encoded.vectors), total)
        vectors, truncated = embeddings.on_disk()
        if cut := int(truncated.sum()):
            counts = f"{cut:,} of {len(texts):,}"
            log.info(
                "%s texts were cut at the encoder's limit (encoder.max_length: %s).", counts, self.settings.max_length
            )
        return vectors, truncated

    def facts(self, truncated: np.ndarray) -> EncoderFacts:
        revision = self.folder.name if self.folder.parent.name == "snapshots" else None
        return EncoderFacts(revision=revision, fingerprint=self.fingerprint, truncated=int(truncated.sum()))
