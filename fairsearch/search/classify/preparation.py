"""From a search file to the problem that workers train on: rows, vectors and demonic models."""

import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fairsearch.cluster.jobs import Pool, run_all
from fairsearch.config.classify import ClassifyFile
from fairsearch.data.cache import Embeddings, model_fingerprint
from fairsearch.data.dataset import Examples, load_dataset
from fairsearch.data.hub import fetch_model
from fairsearch.data.splits import SPLITS
from fairsearch.data.synthetic import SCHEME
from fairsearch.errors import InputError, UnavailableError
from fairsearch.metrics.counts import UNKNOWN
from fairsearch.progress import Progress
from fairsearch.search.classify.demonic_sources import DemonicSources
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.jobs import Encode
from fairsearch.search.classify.records import ClassifyFacts, EncoderFacts
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Problem, Split

log = logging.getLogger(__name__)


class Preparation:
    """Reads and checks all data when built, so that bad input shows before any cluster starts."""

    def __init__(self, file: ClassifyFile) -> None:
        self.file = file
        self.dataset = load_dataset(file.data)
        self.demonic = DemonicSources(file, self.dataset)
        self.facts = ClassifyFacts(
            classes=self.dataset.class_names,
            groups=self.dataset.group_names,
            outputs=int(self.dataset.labels[: self.dataset.rows_of("test").start].max()) + 1,
            cells={split: self.dataset.cell_sizes(split).tolist() for split in SPLITS},
            fingerprint=self.dataset.fingerprint,
            synthetic=str(file.data.sources.get("path", ""))[: len(SCHEME)] == SCHEME,
            constant=file.select.measures.constant_performance(self.dataset.cell_sizes("validation")),
            demonic={},
            demonic_hidden=file.demonic_hidden,
        )
        self._check_measurable()
        self._check_labels_for_methods()

    @cached_property
    def encoder_folder(self) -> Path:
        try:
            return fetch_model(self.file.encoder.model, self.file.encoder.revision)
        except UnavailableError as error:
            raise InputError(f"encoder.model: {error}") from error

    @cached_property
    def encoder_fingerprint(self) -> str:
        return model_fingerprint(self.encoder_folder)

    def embeddings(self, texts: list[str]) -> Embeddings:
        encoder = self.file.encoder
        return Embeddings(texts, model=self.encoder_fingerprint, pooling=encoder.pooling, max_length=encoder.max_length)

    def problem(self, ledger: ClassifyLedger, pool: Pool, progress: Progress) -> Problem:
        """Encode, and train the demonic models that the search does not have yet. Both add to `facts`."""
        dataset, select = self.dataset, self.file.select
        vectors = self._vectors(dataset, pool, progress)
        rows = {name: dataset.rows_of(name) for name in SPLITS}
        splits = {name: Split(vectors[at], dataset.labels[at], dataset.groups[at]) for name, at in rows.items()}
        demonic = self.demonic.outputs(splits, ledger, lambda examples: self._vectors(examples, pool, progress))
        self.facts = self.facts.model_copy(update={"demonic": self.demonic.facts})
        return Problem(
            splits=splits,
            n_classes=len(dataset.class_names),
            n_groups=len(dataset.group_names),
            demonic=demonic,
            measures=select.measures,
            min_gain=select.min_gain,
        )

    def release(self) -> None:
        """Let go of the texts or vectors, once the problem has been made."""
        self.dataset = replace(self.dataset, inputs=[])

    def _check_measurable(self) -> None:
        sizes = self.dataset.cell_sizes("validation")
        if np.isnan(self.file.select.measures.point(np.stack([sizes] * 3))).any():
            raise InputError(
                f"Fairness cannot be measured on the {sizes.sum():,} validation rows: too few class-by-group cells "
                f"have select.min_cell = {self.file.select.min_cell} rows. Bring more rows, merge groups, or lower "
                "min_cell."
            )

    def _check_labels_for_methods(self) -> None:
        for subspace in self.file.subspaces:
            name = subspace.fixed["method"]
            if not METHODS[name].needs_groups or subspace.values("groups") == ("demonic",):
                continue
            if len(set(self.dataset.groups[self.dataset.rows_of("train")].tolist()) - {UNKNOWN}) < 2:
                raise InputError(
                    f"The method {name!r} needs sensitive labels in training, and the training rows have none to "
                    "compare. Use wfc, or set model.groups: demonic to train on the demonic model's guesses."
                )

    def _vectors(self, examples: Examples, pool: Pool, progress: Progress) -> np.ndarray:
        if isinstance(examples.inputs, np.ndarray):
            return examples.inputs
        embeddings, encoder = self.embeddings(examples.inputs), self.file.encoder
        if shards := embeddings.missing_shards():
            folder, done, total = pool.share_path(self.encoder_folder), 0, sum(map(len, shards))
            progress("Encoding", done, total)
            for index, encoded in run_all(pool, [Encode(shard, folder, encoder) for shard in shards]):
                embeddings.add(shards[index], encoded)
                progress("Encoding", done := done + len(shards[index]), total)
        vectors, truncated = embeddings.collect()
        if truncated.any():
            counts = f"{truncated.sum():,} of {len(truncated):,}"
            log.info("%s texts were cut at the encoder's limit (encoder.max_length: %s).", counts, encoder.max_length)
        if examples is self.dataset:
            from_hub = self.encoder_folder.parent.name == "snapshots"
            used = EncoderFacts(
                revision=self.encoder_folder.name if from_hub else None,
                fingerprint=self.encoder_fingerprint,
                truncated=int(truncated.sum()),
            )
            self.facts = self.facts.model_copy(update={"encoder": used})
        return vectors
