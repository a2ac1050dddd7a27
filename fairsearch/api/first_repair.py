"""The search that `init --repair` writes: the one that `benchmarks.repair` measures."""

import json
import os
from pathlib import Path

from fairsearch.api.first_search import SWAPS_SECTION, FirstSearch
from fairsearch.api.first_swaps import first_swaps
from fairsearch.config.data import DataSection, EncoderSection
from fairsearch.data.dataset import Dataset, load_dataset
from fairsearch.data.heads import OwnAnswers
from fairsearch.encoders.original import Original
from fairsearch.errors import InputError
from fairsearch.swaps.sets import Sources
from fairsearch.tables.rows import TableRows

_TEMPLATE = """\
encoder:
  model: {model}
  pooling: head  # start from the classifier's own output layer, and stay near its answers
  max_length: {max_length}
  finetune: {{layers: 3, lr: 1e-4, epochs: 2, leaders: 2}}  # the top layers that are trained

{swaps}model:
  hidden_layers: 0
  hold: {hold:g}  # how firmly its scores are held, against the true labels and the terms for fairness
  lr: 1e-4
  epochs: 5
  eval_every: 5
  n_d: 10
  batch_size: 256
  schedule: linear

space:  # every combination is tried
{space}
search:
  seeds: 1

select:
  fairness: {fairness}
  # where: performance>=97  # a requirement: the search aims at it, and gives a verdict
"""
_PAIRED = """\
  # A text and its copy about someone else are to get the same scores.
  - {{method: ce{pairing}}}
"""
_CRITIC = """\
  # A critic looks for the group in the scores.
  - {{method: wfc{pairing}, beta: [10, 30], signal: estimated, independence: {independence},
     n_c: 3, critic_hidden: 32, critic_lr: 5e-3, clamp: 0.1}}
"""
_REWEIGHTED = """\
  # A row weighs more, the rarer its group is in its class.
  - {{method: balanced{pairing}}}
"""
_MOST_TOKENS = 512
_PAIRING = 30
"""For each unit of `hold`."""


class Repair:
    def __init__(self, model: str | Path, kind: str | None) -> None:
        self.model = str(folder) if (folder := Path(model).expanduser()).is_dir() else str(model)
        self.original = Original(EncoderSection(model=self.model, pooling="head", max_length=_MOST_TOKENS), kind)
        self.kind = self.original.head.kind

    def read(self, data: DataSection) -> Dataset:
        if data.text is None:
            raise InputError("A classifier reads texts, not embeddings. Name their column with --text.")

        def labels(rows: TableRows) -> OwnAnswers:
            self.labels = OwnAnswers(self.original, data, rows)
            return self.labels

        return load_dataset(data, labels=labels)

    def search(self, dataset: Dataset, swaps: Sources | None, folder: Path) -> FirstSearch:
        """For what `read` gave. `folder` is the search file's."""
        target, share = dataset.rows.target, self.labels.share_labelled
        sets, of_swaps = first_swaps(dataset, swaps, folder)
        is_labelled, hold = share >= 0.5, 0.02 if share >= 0.5 else 0.1 if share else 1
        by_selection = not is_labelled and target.kind == "class"
        space = _PAIRED * bool(sets) + _CRITIC + _REWEIGHTED * (is_labelled and target.kind != "tags")
        model = os.path.relpath(self.model, folder) if Path(self.model).is_dir() else self.model
        text = _TEMPLATE.replace("{space}", space).format(
            model=json.dumps(model, ensure_ascii=False),
            max_length=_MOST_TOKENS,
            swaps=SWAPS_SECTION.format(sets=sets) if sets else "",
            hold=hold,
            pairing=f", pairing: {_PAIRING * hold:g}" * bool(sets),
            independence="marginal" if by_selection else "conditional",
            fairness="demographic_parity  # it needs no true label" if by_selection else next(iter(target.fairness)),
        )
        finding = (
            "The search starts from the classifier, and trains its top 3 layers. It keeps the classifier's answers "
            "only on texts like this table's, so put in some of those that it reads in production."
        )
        return FirstSearch(text, [finding, *of_swaps])
