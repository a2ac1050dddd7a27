"""Fine-tuning: an encoder's top layers learn through a method's own loss, together with its classifier."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from fairsearch.training.draws import Stream, generator
from fairsearch.training.graphs import Epochs
from fairsearch.training.method import Method
from fairsearch.training.problem import Placed
from fairsearch.training.stack import Classifier

BATCH = 32
_SORTED_BATCHES = 16
"""Rows are sorted by length within so many batches, which spares most padding and keeps the batches mixed."""
_PAIRS = 16
_WARM_UP = 20
_HEAD_LR = 1e-3
_RIDGE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Tuning:
    layers: int
    lr: float
    epochs: int
    """Passes over the training rows."""


class Top(Protocol):
    """The layers that are trained, over fixed texts."""

    layers: nn.ModuleList
    lengths: np.ndarray

    def __call__(self, rows: np.ndarray) -> Tensor:
        """[B, D]: the vectors of these texts."""

    def reset(self, weights: Mapping[str, np.ndarray] | None = None) -> None:
        """Take these weights, or the encoder's own."""


def tune(top: Top, method: Method, texts: np.ndarray, tuning: Tuning) -> Classifier:
    """Train `top` in place, and the method's one classifier for it. `texts` says which of `top`'s its rows are.

    The classifier first learns on the frozen vectors. Gradients from a random one would tear up the encoder.
    A repair's is trained already, and hardly moves: it could bring two texts together only by shrinking every score.
    """
    is_repair = method.data.problem.head is not None
    if not is_repair:
        _train_frozen(method)
    head = method.optimiser
    head.last_step = 0
    if pairing := method.pairing:
        pairing.size = _PAIRS
        pairing.vectors = lambda at: top(pairing.texts[at.cpu().numpy()].ravel()).unflatten(0, (-1, 2))
    for rows, share in _steps(top, texts, tuning, method.seed):
        head.lr.fill_(share * (tuning.lr if is_repair else _HEAD_LR))
        method.tuning_step(method.batch(method.data.new(rows), top(texts[rows])))
    if not method.follows_tuning:
        return method.for_raw_inputs(method.classifier.weights)
    _train_frozen(method := type(method)(method.members, _encoded_by(top, texts, method.data), method.seed))
    return method.for_raw_inputs(method.finish(method.classifier.weights))


def _train_frozen(method: Method) -> None:
    epochs = Epochs(method)
    for epoch in range(method.settings.epochs):
        epochs.run(epoch)


def _encoded_by(top: Top, texts: np.ndarray, data: Placed) -> Placed:
    """The same problem, with the training rows' vectors as `top` now gives them."""
    splits = data.problem.splits
    train = replace(splits["train"], vectors=vectors_of(top, texts).cpu().numpy())
    if (pairs := train.pairs) and len(pairs.rows):
        vectors = vectors_of(top, pairs.texts.ravel()).unflatten(0, (-1, 2)).cpu().numpy()
        train = replace(train, pairs=replace(pairs, vectors=vectors))
    return Placed(replace(data.problem, splits=splits | {"train": train}), str(data.device), data.dtype)


def distil(top: Top, scores: Tensor, tuning: Tuning, seed: int) -> Tensor:
    """Train `top` in place, so that a linear layer gives `scores` [texts, C] from it. Returns that layer, [D + 1, C].

    The layer is a least-squares fit: before, so that the first gradients are sound, and after, to end without noise.
    """
    texts = np.arange(len(scores))
    layer = _least_squares(vectors_of(top, texts), scores)
    for rows, _ in _steps(top, texts, tuning, seed):
        nn.functional.mse_loss(top(rows) @ layer[:-1] + layer[-1], scores[rows]).backward()
    return _least_squares(vectors_of(top, texts), scores) if tuning.epochs else layer


def _steps(top: Top, texts: np.ndarray, tuning: Tuning, seed: int) -> Iterator[tuple[np.ndarray, float]]:
    """Each batch, with the share of the learning rate that is due. The layers step on the gradient that it leaves."""
    steps = tuning.epochs * -(-len(texts) // BATCH)
    optimiser = torch.optim.AdamW(top.layers.parameters(), tuning.lr, fused=True)
    for step, rows in enumerate(_batches(top.lengths[texts], tuning.epochs, seed)):
        share = min((step + 1) / _WARM_UP, 1 - step / steps)
        optimiser.param_groups[0]["lr"] = share * tuning.lr
        yield rows, share
        nn.utils.clip_grad_norm_(top.layers.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()


def _least_squares(vectors: Tensor, scores: Tensor) -> Tensor:
    mean, level = vectors.double().mean(0), scores.double().mean(0)
    covariance = (vectors - mean).T @ (vectors - mean)
    covariance.diagonal().add_(_RIDGE * covariance.diagonal().mean() + 1e-12)
    weights = torch.linalg.solve(covariance, (vectors - mean).T @ (scores - level))
    return torch.cat([weights, (level - mean @ weights)[None]]).float()


@torch.no_grad()
def vectors_of(top: Top, texts: np.ndarray) -> Tensor:
    order = np.argsort(top.lengths[texts], kind="stable")
    vectors = torch.cat([top(texts[order[start : start + BATCH]]) for start in range(0, len(order), BATCH)])
    return vectors[np.argsort(order)]


def _batches(lengths: np.ndarray, epochs: int, seed: int) -> Iterator[np.ndarray]:
    for epoch in range(epochs):
        rng, batches = generator(seed, Stream.TUNING, epoch), []
        for block in np.split(rng.permutation(len(lengths)), range(0, len(lengths), BATCH * _SORTED_BATCHES)[1:]):
            batches += np.split(block[np.argsort(lengths[block], kind="stable")], range(BATCH, len(block), BATCH))
        yield from (batches[index] for index in rng.permutation(len(batches)))
