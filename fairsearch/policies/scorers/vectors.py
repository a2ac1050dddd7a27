"""Word vectors from gensim's downloads, word2vec, GloVe and KeyedVectors files, spaCy, and sense2vec."""

import gzip
import logging
import pickle
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fairsearch.errors import UnavailableError
from fairsearch.policies.resources import gensim_download, require_spacy, spacy_pipeline
from fairsearch.storage import build_once, cache_folder, fingerprint

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

log = logging.getLogger(__name__)

Lookup = Callable[[Sequence[str]], np.ndarray]
"""Unit vectors [words, width]; zeros for an unknown word."""


def locate_vectors(name: str) -> Path:
    """A file or folder that `load_vectors` opens quickly."""
    path = Path(name) if Path(name).exists() else spacy_pipeline(name)
    if path is None and re.fullmatch(r"[a-z]{2,3}_\w+", name):
        raise UnavailableError(f"The spaCy pipeline {name} is not installed: run `python -m spacy download {name}`.")
    if path is None and not re.fullmatch(r"[\w-]+", name):
        raise UnavailableError(f"There is no file {name}. Give the path of the vectors, relative to the search file.")
    path = path or gensim_download(name)
    if path.is_dir():
        require_spacy(name)
        for folder in (path, path / "vocab"):
            if (folder / "key2row").is_file() and (folder / "vectors").stat().st_size > 200:
                return folder
        raise UnavailableError(f"{name} has no word vectors. Of spaCy's pipelines, those ending in _md and _lg have.")
    with path.open("rb") as file:
        return path if file.read(1) == pickle.PROTO else _converted(path)


def load_vectors(path: Path) -> Lookup:
    if not path.is_dir():
        from gensim.models import KeyedVectors

        loaded = KeyedVectors.load(str(path), mmap="r")
        return keyed(getattr(loaded, "wv", loaded))
    from spacy.vectors import Vectors

    table = Vectors().from_disk(path)
    return lambda words: _unit(table.data, np.asarray(table.find(keys=list(words))))


def keyed(vectors: "KeyedVectors") -> Lookup:
    return lambda words: _unit(vectors.vectors, np.array([vectors.key_to_index.get(word, -1) for word in words], int))


def _unit(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    found = np.where((rows >= 0)[:, None], table[rows], 0)
    return found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-12)


def _converted(path: Path) -> Path:
    """Text and binary files take minutes to parse, so that is done once."""
    from gensim.models import KeyedVectors

    def convert(folder: Path) -> None:
        log.info("Reading %s, once; later runs use a cached copy.", path.name)
        try:
            with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
                first, second = file.readline(100_000), file.readline(100_000)
            has_header = bool(re.fullmatch(rb"\d+ \d+\s*", first))
            binary = has_header and not re.fullmatch(rb"\S+ [-+.\deE ]{3,}\s*", second)
            vectors = KeyedVectors.load_word2vec_format(
                str(path), binary=binary, no_header=not has_header, unicode_errors="replace"
            )
        except (ValueError, EOFError, OSError, TypeError) as error:
            raise UnavailableError(f"{path} is not a word2vec, GloVe or KeyedVectors file ({error}).") from error
        vectors.save(str(folder / "vectors.kv"))

    folder = cache_folder("vectors") / fingerprint([str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns])
    build_once(folder, convert)
    return folder / "vectors.kv"
