"""Tables with splits of their own, as vectors, and trainings on them in this process, to study single methods."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tasks import encoded
from fairsearch.data.splits import SPELLINGS, SPLITS
from fairsearch.metrics.rows import Rows
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem, Split
from fairsearch.training.trainer import Trained, Trainer

TABLES = {"moji": ("moji_standin.parquet", "sentiment", "dialect"), "bios": ("bios.csv", "profession", "gender")}
"""The file, the label and the sensitive attribute."""


def read_problem(name: str, folder: Path, most_rows: int | None = None) -> Problem:
    """`most_rows` are drawn at random from each split."""
    file, *columns = TABLES[name]
    table = (pd.read_csv if file.endswith(".csv") else pd.read_parquet)(folder / file).dropna(subset=["text", *columns])
    table = table.sample(frac=1, random_state=0).groupby("split").head(most_rows or len(table)).sort_index()
    labels, groups = (pd.factorize(table[column], sort=True)[0] for column in columns)
    rows = Rows.of_classes(labels, groups, n_classes=len(set(labels)), n_groups=len(set(groups)))
    whole, splits = Split(np.array(encoded(table["text"].str.strip().tolist())), rows), table["split"].map(SPELLINGS)
    return Problem(splits={split: whole[np.flatnonzero(splits == index)] for index, split in enumerate(SPLITS)})


def train(data: Placed, configurations: Sequence[Mapping[str, Any]], seed: int) -> list[Trained]:
    """Of one method. Those that can share a pack do, as in a search."""
    method = METHODS[configurations[0]["method"]]
    settings, packs, found = [method.settings_class.pick(each) for each in configurations], {}, {}
    for index, each in enumerate(settings):
        packs.setdefault(str(each.shared()), []).append(index)
    for members in packs.values():
        trainer = Trainer(method, [settings[index] for index in members], data, seed=seed)
        trainer.train()
        found |= dict(zip(members, trainer.results(), strict=True))
    return [found[index] for index in range(len(settings))]
