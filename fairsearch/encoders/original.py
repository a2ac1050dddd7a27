"""A user's own Hugging Face classifier, as an encoder and a head: what is audited, and what a repair starts from."""

import logging
from collections.abc import Sequence

import numpy as np

from fairsearch.config.data import EncoderSection
from fairsearch.encoders.cache import Embeddings, model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.heads import Head
from fairsearch.encoders.hub import fetch_model
from fairsearch.errors import InputError, UnavailableError
from fairsearch.training.devices import best_device

log = logging.getLogger(__name__)


class Original:
    def __init__(self, settings: EncoderSection, kind: str | None) -> None:
        """`kind` settles what a single output means; see `Head.of`."""
        try:
            self.folder = fetch_model(settings.model, settings.revision)
        except UnavailableError as error:
            raise InputError(str(error)) from error
        self.options = settings.options
        self.encoder = Encoder(self.folder, device=best_device(), **self.options)
        self.head = Head.of(self.encoder.model.config, self.encoder.output_layer, kind)
        if kind not in (None, self.head.kind):
            raise InputError(f"The model {settings.model} is of the kind {self.head.kind}, not {kind}.")

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """They decide the splits, so they are needed before a cluster starts. The search finds the vectors cached."""
        embeddings = Embeddings(texts, model=model_fingerprint(self.folder), **self.options)
        if shards := embeddings.missing_shards():
            log.info("Running the classifier on %s texts; later runs use the cache.", f"{len(shards.rows):,}")
        for shard in shards:
            embeddings.add(shard, self.encoder.encode(shard))
        return self.head.scores(embeddings.on_disk()[0])
