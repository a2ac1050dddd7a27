"""Features of a text's own words, beside its vector: latent semantic analysis of its tokens, their pairs and their
runs of characters. They are a function of the tokenizer's ids alone, so an ONNX graph can hold them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

WIDTH = 512
MOST_TEXTS = 20_000
"""To learn from."""
_MOST_TERMS = 30_000
_BUCKETS, _MIX = 2_097_143, 1_000_003
"""Primes. A term's bucket is a hash of its tokens."""
_WEIGHT = 1.2
"""Of all these features together, against the vector."""
_CHARACTERS = 1.5
"""The weight of a token's runs of characters, against the token."""
_BATCH_TOKENS = 4096

Tokens = Sequence[Sequence[int]]


class Words(nn.Module):
    """TF-IDF of the terms that a table has, projected on the directions in which its texts differ most."""

    places: Tensor
    rarity: Tensor
    directions: Tensor

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        """`arrays` are each term's `bucket`, `rarity` and `directions`. The first stands for all unknown terms."""
        super().__init__()
        self.arrays, self.width = dict(arrays), arrays["directions"].shape[1]
        places = np.zeros(_BUCKETS + 1, np.int32)
        places[arrays["bucket"]] = np.arange(len(arrays["bucket"]))
        for name, values in {"places": places, "rarity": arrays["rarity"], "directions": arrays["directions"]}.items():
            self.register_buffer(name, torch.tensor(values))

    @classmethod
    def fit(cls, tokens: Tokens, spelt: Callable[[int], str], vectors: np.ndarray) -> Self:
        """From texts alone, without a label. `spelt` gives a token's characters, and the `vectors` set the scale."""
        from scipy.sparse import csr_array
        from sklearn.utils.extmath import randomized_svd

        terms = [np.unique(_buckets(ids := torch.tensor([own]).long(), torch.ones_like(ids))) for own in tokens]
        buckets, texts = np.unique(np.concatenate(terms), return_counts=True)
        kept = np.argsort(-texts, kind="stable")[: min(_MOST_TERMS, (texts > 1).sum())]
        arrays = {
            "bucket": np.append(_BUCKETS, buckets[kept]),
            "rarity": np.append(0, 1 + np.log((1 + len(tokens)) / (1 + texts[kept]))).astype(np.float32),
        }
        counter, parts = cls(arrays | {"directions": np.zeros((1, 0))}), []
        for rows, ids, mask in _batches(tokens):
            places, weights = counter.terms(ids, mask)
            parts.append((weights.flatten(), rows.repeat(places.shape[1]), places.flatten()))
        values, *at = map(np.concatenate, zip(*parts, strict=True))
        matrix = csr_array((values, at), (len(tokens), 1 + len(kept)))
        known = {id for own in tokens for id in own}
        spread = _with_characters([spelt(bucket) if bucket in known else "" for bucket in arrays["bucket"].tolist()])
        width = min(WIDTH, *matrix.shape)
        directions = spread @ randomized_svd(matrix @ spread, width, n_iter=2, random_state=0)[2].T
        scale = _WEIGHT * np.sqrt(vectors.var(0).sum() / max((matrix @ directions).var(0).sum(), 1e-3))
        return cls(arrays | {"directions": np.ascontiguousarray(scale * directions, np.float16)})

    def terms(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The term at each place, and its weight there. The weights of a term add up to its TF-IDF."""
        places = self.places[_buckets(ids, mask)].long()
        counts = torch.zeros(places.shape[0], len(self.rarity), device=ids.device)
        counts = counts.scatter_add(1, places, torch.ones_like(places, dtype=counts.dtype)).gather(1, places)
        values = (1 + counts.log()) * self.rarity[places]
        length = (values.square() / counts).sum(1, keepdim=True).sqrt()
        return places, values / counts / length.clamp(min=1)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[texts, width]"""
        places, weights = self.terms(ids, mask)
        return (weights.unsqueeze(1) @ self.directions[places].float()).squeeze(1)

    def of(self, tokens: Tokens) -> np.ndarray:
        """[texts, width], for texts of any number and length."""
        features = np.empty((len(tokens), self.width), np.float32)
        for rows, ids, mask in _batches(tokens):
            features[rows] = self(ids, mask).numpy()
        return features


def _with_characters(spellings: list[str]) -> Any:
    """Sparse [terms, terms + runs]: a term counts as itself, and a token for its runs of characters too.

    This step is linear, so it ends up within the directions, and a text is read without it.
    """
    from scipy import sparse
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    runs = HashingVectorizer(analyzer="char", ngram_range=(3, 4), alternate_sign=False, norm=None, dtype=np.float32)
    counts = runs.transform(spellings)
    weights = TfidfTransformer().fit_transform(counts)[:, np.unique(counts.indices)]
    return sparse.hstack([sparse.eye_array(len(spellings), dtype=np.float32), _CHARACTERS * weights], format="csr")


def _buckets(ids: Tensor, mask: Tensor) -> Tensor:
    """[texts, 2 * tokens]: of each token, and of it with the one before. Padding gets a bucket of its own."""
    before = nn.functional.pad(ids + 1, (1, 0))[:, :-1]
    buckets = torch.cat([ids, (before + 1) * _MIX + ids], 1) % _BUCKETS
    return buckets.masked_fill(torch.cat([mask, mask], 1) == 0, _BUCKETS)


def _batches(tokens: Tokens) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
    """Rows of similar length, with their ids and their mask."""
    lengths = np.array([len(own) for own in tokens])
    rest = np.argsort(-lengths, kind="stable")
    while len(rest):
        rows, rest = np.split(rest, [max(1, _BATCH_TOKENS // max(16, lengths[rest[0]]))])
        mask = np.arange(lengths[rows[0]]) < lengths[rows, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([tokens[row] for row in rows])
        yield rows, torch.from_numpy(ids), torch.from_numpy(mask)
