"""A small made-up problem on which a method trains in a fraction of a second."""

import numpy as np
import torch

from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rows import Rows
from fairsearch.training.demonic import train_demonic, with_demonic
from fairsearch.training.problem import Placed, Problem, Split

SIGNALS = ("first_hidden", "last_hidden", "logits", "hard_label")


def skewed(rows: int = 1500, classes: int = 2, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vectors that show the group plainly and the class noisily, with the two correlated."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    groups = np.where(rng.random(rows) < 0.8, labels % 2, 1 - labels % 2)
    vectors = rng.normal(size=(rows, 8))
    vectors[np.arange(rows), labels] += 1.6
    vectors[:, -1] = 0.3 * vectors[:, -1] + 2 * groups - 1
    return vectors.round(4).astype(np.float32), labels, groups


def toy_problem(
    classes: int = 2, device: str = "cpu", dtype: torch.dtype = torch.float32, unknown_every: int = 0
) -> Placed:
    vectors, labels, groups = skewed(3000, classes)
    demonic = train_demonic(vectors[:200], Membership.of(groups[:200], 2), hidden=6, seed=0)
    if unknown_every:
        groups[::unknown_every] = -1
    parts = {"train": slice(0, 1000), "validation": slice(1000, 2000), "test": slice(2000, 3000)}
    whole = Split(vectors, Rows.of_classes(labels, groups, n_classes=classes, n_groups=2))
    splits = with_demonic({name: whole[at] for name, at in parts.items()}, "default", demonic, SIGNALS)
    return Placed(Problem(splits=splits), device, dtype)
