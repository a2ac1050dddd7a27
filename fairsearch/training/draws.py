"""Random draws that depend only on the seed and the step, whatever the pack and the device."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Each use of randomness has its own stream, so that one method's extra draws move no other."""

    WEIGHTS = 0
    BATCHES = 1
    CRITIC_BATCHES = 2
    SAMPLER = 3
    DROPOUT = 4
    TUNING = 5
    PAIRS = 6


def generator(seed: int, stream: Stream, index: int) -> np.random.Generator:
    return np.random.default_rng([seed, int(stream), index])


def batches(
    seed: int, stream: Stream, epoch: int, *, steps: int, batch_size: int, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each step of an epoch, rows drawn with replacement and a shuffle of the batch; both [steps, B]."""
    rng = generator(seed, stream, epoch)
    rows = rng.integers(n_rows, size=(steps, batch_size))
    return rows, rng.permuted(np.tile(np.arange(batch_size), (steps, 1)), axis=1)
