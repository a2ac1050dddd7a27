"""The tasks on public data that the benchmarks of quality share. docs/reference/results.md names the sources."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairsearch.config.data import DEFAULT_ENCODER, TunableEncoder
from fairsearch.data.splits import SPELLINGS, TEST, VALIDATION, deal, find_units
from fairsearch.encoders.cache import Embeddings, model_fingerprint
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.hub import fetch_model
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.metrics.rows import Rows
from fairsearch.policies.reading.language import MULTILINGUAL_ENCODER

TASKS = {
    "bios": ("bios.csv", "profession", "gender", "accuracy"),
    "comments": ("civil_religion.csv", "label", "religion", "accuracy"),
    "admissions": ("neiss.csv", "admitted", "age", "balanced_accuracy"),
    "tweets": ("tweets.csv", "label", "aae", "balanced_accuracy"),
    "diagnoses": ("neiss.csv", "diagnosis", "age", "balanced_accuracy"),
    "moji": ("moji_standin.parquet", "sentiment", "dialect", "accuracy"),
    "reviews": ("b2w_pt.parquet", "category", "gender", "balanced_accuracy"),
    "essays": ("ellipse.parquet", "proficient", "gender", "accuracy"),
}
"""The file, the label, the sensitive attribute, and the measure of performance that `init` chooses."""
_ENCODERS: dict[str, dict[str, Any]] = {"reviews": {"model": MULTILINGUAL_ENCODER}, "essays": {"long": "mean"}}
"""What `init` chooses, which the peers get too."""
_MOST_CLASSES = 20
OUTER_FOLDS = 3


def encoded(texts: list[str], model: str = DEFAULT_ENCODER, **settings: Any) -> np.ndarray:
    """Through the cache that searches use."""
    folder, options = fetch_model(model), TunableEncoder(**settings).options
    embeddings = Embeddings(texts, model=model_fingerprint(folder), **options)
    if shards := embeddings.missing_shards():
        encoder = Encoder(folder, **options)
        for shard in shards:
            embeddings.add(shard, encoder.encode(shard))
    return embeddings.collect().vectors


@dataclass
class Task:
    """Only `moji` keeps its table's own splits. Its test split is its one outer fold."""

    name: str
    folder: Path
    most_rows: int | None = None
    """Of each split, drawn at random. A larger sample holds a smaller one."""

    def __post_init__(self) -> None:
        file, label, sensitive, performance = TASKS[self.name]
        table = (pd.read_csv if file.endswith(".csv") else pd.read_parquet)(self.folder / file)
        table = table.dropna(subset=["text", label, sensitive])
        table = table[table[label].isin(table[label].value_counts().index[:_MOST_CLASSES])]
        table = table.assign(split=table["split"].map(SPELLINGS) if self.name == "moji" else 0)
        table = table.sample(frac=1, random_state=0).groupby("split").head(self.most_rows or len(table)).sort_index()
        groups = np.where(table["age"] > 25, "over 25", "to 25") if sensitive == "age" else table[sensitive]
        self.encoder = _ENCODERS.get(self.name, {})
        self.texts = table["text"].str.strip().tolist()
        self.labels, self.classes = pd.factorize(table[label].to_numpy(str), sort=True)
        self.groups, self.group_names = pd.factorize(np.asarray(groups, str), sort=True)
        self.measures = Measures(performance=performance)
        self.rows = Rows.of_classes(
            self.labels, self.groups, n_classes=len(self.classes), n_groups=len(self.group_names)
        )
        self.validates = table["split"].to_numpy() == VALIDATION
        if self.validates.any():
            self.folds, self.n_folds = (table["split"].to_numpy() != TEST).astype(int), 1
        else:
            cells, self.n_folds = self.labels * len(self.group_names) + self.groups, OUTER_FOLDS
            self.folds = deal(find_units(self.texts), cells, [1 / OUTER_FOLDS] * OUTER_FOLDS, seed=0)

    def encoded(self, texts: list[str]) -> np.ndarray:
        return encoded(texts, **self.encoder)

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.encoded(self.texts)

    def few_groups(self, rows: np.ndarray, labels: int | None, draw: int) -> np.ndarray:
        """The groups of `rows`, of which only so many at random are known."""
        groups = self.groups[rows].copy()
        if labels is not None:
            groups[np.random.default_rng(draw).permutation(len(rows))[labels:]] = UNKNOWN
        return groups
