"""The five tasks on public data that the benchmarks of quality share. docs/reference/results.md names the sources."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fairsearch.config.data import DEFAULT_ENCODER
from fairsearch.data.splits import deal, find_units
from fairsearch.encoders.cache import Embeddings, model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.hub import fetch_model
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.metrics.rows import Rows

TASKS = {
    "bios": ("bios.csv", "profession", "gender", "accuracy"),
    "comments": ("civil_religion.csv", "label", "religion", "accuracy"),
    "admissions": ("neiss.csv", "admitted", "age", "balanced_accuracy"),
    "tweets": ("tweets.csv", "label", "aae", "balanced_accuracy"),
    "diagnoses": ("neiss.csv", "diagnosis", "age", "balanced_accuracy"),
}
"""The file, the label, the sensitive attribute, and the measure of performance that `init` chooses."""
OUTER_FOLDS = 3


def encoded(texts: list[str]) -> np.ndarray:
    """By the default encoder, through the cache that searches use."""
    folder = fetch_model(DEFAULT_ENCODER)
    embeddings = Embeddings(texts, model=model_fingerprint(folder), pooling="mean", max_length=128)
    if shards := embeddings.missing_shards():
        encoder = Encoder(folder)
        for shard in shards:
            embeddings.add(shard, encoder.encode(shard))
    return embeddings.collect().vectors


@dataclass
class Task:
    name: str
    folder: Path

    def __post_init__(self) -> None:
        file, label, sensitive, performance = TASKS[self.name]
        table = pd.read_csv(self.folder / file).dropna(subset=["text", label, sensitive])
        groups = np.where(table["age"] > 25, "over 25", "to 25") if sensitive == "age" else table[sensitive]
        self.texts = table["text"].str.strip().tolist()
        self.labels, self.classes = pd.factorize(table[label].to_numpy(str), sort=True)
        self.groups, self.group_names = pd.factorize(np.asarray(groups, str), sort=True)
        self.measures = Measures(performance=performance)
        self.rows = Rows.of_classes(
            self.labels, self.groups, n_classes=len(self.classes), n_groups=len(self.group_names)
        )
        cells = self.labels * len(self.group_names) + self.groups
        self.folds = deal(find_units(self.texts), cells, [1 / OUTER_FOLDS] * OUTER_FOLDS, seed=0)

    @cached_property
    def vectors(self) -> np.ndarray:
        return encoded(self.texts)

    def few_groups(self, rows: np.ndarray, labels: int | None, draw: int) -> np.ndarray:
        """The groups of `rows`, of which only so many at random are known."""
        groups = self.groups[rows].copy()
        if labels is not None:
            groups[np.random.default_rng(draw).permutation(len(rows))[labels:]] = UNKNOWN
        return groups
