"""Embeddings on disk, keyed by each text's content and the encoder's settings."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fairsearch.compat import plain_files
from fairsearch.encoders.encoder import Encoded
from fairsearch.encoders.files import used_files
from fairsearch.errors import FairsearchError
from fairsearch.storage import cache_folder, digests, fingerprint, fingerprint_files, write_atomically

log = logging.getLogger(__name__)

SHARD = 512


def model_fingerprint(folder: Path, pooling: str = "mean") -> str:
    """A model's key in the cache. It covers more files than are used, which at worst has texts encoded again."""
    return fingerprint_files({*plain_files(folder), *used_files(folder, pooling)})


class Embeddings:
    """The vectors of some texts: those that the cache has, and the shards that are still to be encoded."""

    def __init__(
        self,
        texts: Sequence[str],
        *,
        model: str,
        pooling: str,
        max_length: int,
        prefix: str | None = None,
        precision: str = "float32",
    ) -> None:
        """`model` is the encoder's fingerprint."""
        settings = [model, pooling, max_length] + ([] if prefix is None else [prefix])
        settings += [] if precision == "float32" else [{"precision": precision}]
        self.folder = cache_folder("embeddings") / fingerprint(settings)
        self.keys = digests(texts)
        self.texts = dict(zip(self.keys, texts, strict=True))
        self.found: dict[bytes, tuple[np.ndarray, bool]] = {}
        for path in sorted(self.folder.glob("*.safetensors")):
            self._load(path)

    def missing_shards(self) -> list[list[str]]:
        """Sorted by length and cut at fixed places, so that an interrupted run goes on with the same shards."""
        missing = sorted(
            (text for key, text in self.texts.items() if key not in self.found), key=lambda t: (-len(t), t)
        )
        return [missing[start : start + SHARD] for start in range(0, len(missing), SHARD)]

    def add(self, texts: Sequence[str], encoded: Encoded) -> None:
        keys = digests(texts)
        self.found.update(zip(keys, zip(encoded.vectors, encoded.truncated, strict=True), strict=True))
        joined = b"".join(keys)
        arrays = {"keys": np.frombuffer(joined, np.uint8).reshape(len(keys), -1), **encoded._asdict()}
        try:
            write_atomically(self.folder / f"{hashlib.sha256(joined).hexdigest()[:24]}.safetensors", save(arrays))
        except FairsearchError as error:
            log.warning("Embeddings are not being cached in %s (%s).", self.folder, error.__cause__)

    def collect(self) -> Encoded:
        vectors, truncated = zip(*(self.found[key] for key in self.keys), strict=True)
        return Encoded(np.stack(vectors), np.array(truncated))

    def _load(self, path: Path) -> None:
        try:
            with safe_open(path, "numpy") as shard:
                keys = [key.tobytes() for key in shard.get_tensor("keys")]
                if rows := [row for row, key in enumerate(keys) if key in self.texts and key not in self.found]:
                    vectors, truncated = shard.get_tensor("vectors"), shard.get_tensor("truncated")
                    self.found.update((keys[row], (vectors[row], truncated[row])) for row in rows)
        except (SafetensorError, OSError):
            log.info("A damaged file in the embedding cache was skipped: %s", path)
