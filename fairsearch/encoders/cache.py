"""Embeddings on disk, keyed by each text's content and the encoder's settings."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fairsearch.compat import plain_files
from fairsearch.encoders.encoder import Encoded
from fairsearch.encoders.files import used_files
from fairsearch.errors import FairsearchError
from fairsearch.spool import Spool, Vectors
from fairsearch.storage import cache_folder, digest_array, fingerprint, fingerprint_files, write_atomically

log = logging.getLogger(__name__)

SHARD = 512
_FEW_SHARDS, _LARGEST_SHARD = 400, 16 * SHARD
"""A large table has larger shards, since each is a job and a file."""


def model_fingerprint(folder: Path, pooling: str = "mean") -> str:
    """A model's key in the cache. It covers more files than are used, which at worst has texts encoded again."""
    return fingerprint_files({*plain_files(folder), *used_files(folder, pooling)})


class Embeddings:
    """The vectors of some texts: those that the cache has, and the shards that are still to be encoded.

    It holds a few numbers for each text. The vectors go to disk as they are found.
    """

    def __init__(
        self,
        texts: Sequence[str],
        *,
        model: str,
        pooling: str,
        max_length: int,
        prefix: str | None = None,
        precision: str = "float32",
        long: str = "cut",
    ) -> None:
        """`model` is the encoder's fingerprint."""
        settings = [model, pooling, max_length] + ([] if prefix is None else [prefix])
        settings += [] if precision == "float32" else [{"precision": precision}]
        settings += [] if long == "cut" else [{"long": long}]
        self.folder = cache_folder("embeddings") / fingerprint(settings)
        self.texts = texts
        self.keys, self.first, self.key_of_text = np.unique(digest_array(texts), return_index=True, return_inverse=True)
        self.spool, self.spooled, self.width = Spool(), 0, 0
        self.places, self.truncated = np.full(len(self.keys), -1, np.int32), np.zeros(len(self.keys), bool)
        """By key. A place is the vector's row in the spool, and -1 while it is missing."""
        for path in sorted(self.folder.glob("*.safetensors")):
            self._load(path)

    @property
    def missing(self) -> np.ndarray:
        """The first row of each text that has no vector yet."""
        return self.first[self.places < 0]

    def missing_shards(self) -> "Shards":
        """Sorted by length and cut at fixed places, so that an interrupted run goes on with the same shards."""
        rows = self.missing
        lengths = np.fromiter(map(len, self.texts), np.int64)[rows] if len(rows) else rows
        size = min(_LARGEST_SHARD, SHARD * (1 + len(self.keys) // (SHARD * _FEW_SHARDS)))
        return Shards(self.texts, rows[np.argsort(-lengths, kind="stable")], size)

    def add(self, texts: Sequence[str], encoded: Encoded) -> None:
        keys = digest_array(texts)
        self._take(*self._wanted(keys), encoded)
        arrays = {"keys": keys.view(np.uint8).reshape(len(keys), -1), **encoded._asdict()}
        name = hashlib.sha256(keys.tobytes()).hexdigest()[:24]
        try:
            write_atomically(self.folder / f"{name}.safetensors", save(arrays))
        except FairsearchError as error:
            log.warning("Embeddings are not being cached in %s (%s).", self.folder, error.__cause__)

    def on_disk(self) -> tuple[Vectors, np.ndarray]:
        """Each text's vector, and whether the text was cut. None may be missing."""
        assert not len(self.missing)
        table = self.spool.mapped(np.float32).reshape(-1, self.width)
        return Vectors(table, self.places[self.key_of_text]), self.truncated[self.key_of_text]

    def collect(self) -> Encoded:
        """The same in memory."""
        vectors, truncated = self.on_disk()
        return Encoded(np.asarray(vectors), truncated)

    def _wanted(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `keys` are missing, and where those are among ours."""
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        rows = np.flatnonzero((self.keys[at] == keys) & (self.places[at] < 0))
        return rows, at[rows]

    def _take(self, rows: np.ndarray, at: np.ndarray, encoded: Encoded) -> None:
        self.spool.add(encoded.vectors[rows].astype(np.float32, copy=False))
        self.places[at], self.truncated[at] = self.spooled + np.arange(len(rows)), encoded.truncated[rows]
        self.spooled, self.width = self.spooled + len(rows), encoded.vectors.shape[1]

    def _load(self, path: Path) -> None:
        try:
            with safe_open(path, "numpy") as shard:
                rows, at = self._wanted(shard.get_tensor("keys").view(self.keys.dtype).ravel())
                if len(rows):
                    self._take(rows, at, Encoded(shard.get_tensor("vectors"), shard.get_tensor("truncated")))
        except (SafetensorError, OSError):
            log.info("A damaged file in the embedding cache was skipped: %s", path)


@dataclass(frozen=True)
class Shards:
    """Lists of texts, each of which is read only when it is asked for."""

    texts: Sequence[str]
    rows: np.ndarray
    size: int

    def __len__(self) -> int:
        return -(-len(self.rows) // self.size)

    def __getitem__(self, index: int) -> list[str]:
        return [self.texts[row] for row in self.rows[index * self.size :][: self.size].tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.__getitem__, range(len(self)))
