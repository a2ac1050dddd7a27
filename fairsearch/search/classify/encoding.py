"""One of a search's encoders: its files, and the vectors that the cluster makes with it."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from fairsearch.cluster.jobs import Pool, Shared, run_all
from fairsearch.config.data import TunableEncoder
from fairsearch.encoders.cache import SHARD, Embeddings, model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.files import encoder_fingerprint
from fairsearch.encoders.hub import fetch_model
from fairsearch.encoders.top_layers import check_tunable
from fairsearch.encoders.words import MOST_TEXTS, Words
from fairsearch.errors import InputError, UnavailableError
from fairsearch.progress import Progress
from fairsearch.search.arrays import ArrayFolder
from fairsearch.search.classify.jobs import Encode
from fairsearch.search.classify.records import EncoderFacts
from fairsearch.spool import Vectors, slices

log = logging.getLogger(__name__)


class Encoding:
    """`key` is where the search file names the encoder."""

    def __init__(self, settings: TunableEncoder, key: str) -> None:
        self.settings, self.key = settings, key
        self._shared: Shared[Path] | None = None
        self._unchecked = settings.finetune
        self.words: Words | None = None
        self._words_key: str | None = None
        self._shared_words: Shared[dict[str, np.ndarray]] | None = None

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

    def shared_words(self, pool: Pool) -> Shared[dict[str, np.ndarray]]:
        """Their arrays, if there are any."""
        self._shared_words = self._shared_words or pool.share(self.words.arrays if self.words else {})
        return self._shared_words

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
            progress("Encoding texts", done, total)
            for index, encoded in run_all(pool, (Encode(shard, folder, self.settings) for shard in shards)):
                embeddings.add(shards[index], encoded)
                progress("Encoding texts", done := done + len(encoded.vectors), total)
        vectors, truncated = embeddings.on_disk()
        if cut := int(truncated.sum()):
            counts = f"{cut:,} of {len(texts):,}"
            log.info(
                "%s texts were cut at the encoder's limit (encoder.max_length: %s).", counts, self.settings.max_length
            )
        return self.with_words(texts, vectors.gathered()), truncated

    def learn_words(self, texts: Sequence[str], vectors: Vectors, store: ArrayFolder, earlier: str | None) -> None:
        """A search keeps the features that it began with. `earlier` is their fingerprint."""
        if not earlier or (content := store.get(earlier, 0)) is None:
            rows = np.random.default_rng(0).permutation(len(texts))[:MOST_TEXTS]
            # Copies of a text would make its every term look common.
            tokens = self._encoder.tokens(list(dict.fromkeys(texts[row] for row in rows.tolist())))
            spelt = self._encoder.tokenizer.convert_ids_to_tokens
            content = save(Words.fit(tokens, spelt, np.asarray(vectors[rows])).arrays)
        self.words, self._words_key = Words(load(content)), hashlib.sha256(content).hexdigest()[:16]
        if earlier not in (None, self._words_key):
            raise InputError(
                f"The features of words are lost from {store.folder}, and do not come out the same here. Put that "
                "folder back, or start again with --set name=NEW."
            )
        if store.get(self._words_key, 0) is None:
            store.put({self._words_key: content}, 0)

    def with_words(self, texts: Sequence[str], vectors: Vectors) -> Vectors:
        """They cost too little to be cached."""
        if (words := self.words) is None:
            return vectors
        parts = ((np.asarray(vectors[at]), self._encoder.tokens(texts[at])) for at in slices(len(texts), SHARD))
        return Vectors.of(np.hstack([own, words.of(tokens)]) for own, tokens in parts)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.folder, **self.settings.options)

    def facts(self, truncated: np.ndarray) -> EncoderFacts:
        revision = self.folder.name if self.folder.parent.name == "snapshots" else None
        cut = int(truncated.sum())
        return EncoderFacts(revision=revision, fingerprint=self.fingerprint, truncated=cut, words=self._words_key)
