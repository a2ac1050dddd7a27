"""A search's guessed groups: which sensitive labels teach the proxy, and which check it."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairsearch.config.classify import ClassifyFile
from fairsearch.data.answers import read_answers
from fairsearch.data.dataset import Dataset, Examples
from fairsearch.errors import InputError
from fairsearch.metrics.correction import Guessed
from fairsearch.metrics.counts import UNKNOWN
from fairsearch.metrics.guessed import LEAST_LABELS
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.proxy_fit import Fitted, fit_proxy
from fairsearch.search.classify.records import HELD_OUT, LabelFacts, ProxyFacts
from fairsearch.storage import fingerprint
from fairsearch.training.demonic import guess_accuracy, majority_rate
from fairsearch.training.problem import Split
from fairsearch.training.proxy import Proxy

log = logging.getLogger(__name__)

_LEAST_TO_LEARN = 10


class Guesses:
    """`other` are another domain's examples, for a table that has no sensitive labels of its own."""

    def __init__(self, file: ClassifyFile, dataset: Dataset, rows: dict[str, slice], other: Examples | None) -> None:
        self.dataset, self.rows, self.other = dataset, rows, other
        self.seen = slice(dataset.rows_of("test").start)
        """The rows that may teach: the test split chooses no proxy."""
        self.population = fingerprint([dataset.fingerprint, rows["validation"].start], length=6)
        self.open_rows = np.zeros(len(dataset.groups), bool)
        self.open_rows[rows["validation"]] = dataset.groups[rows["validation"]] == UNKNOWN
        self.answers = read_answers(
            file.data.answers, file.data.sensitive, dataset.group_names, self.population, self.open_rows
        )
        self.groups = self._groups(self.answers.rows)
        if other is None and (labelled := int((self.groups[self.seen] != UNKNOWN).sum())) < _LEAST_TO_LEARN:
            raise InputError(
                f"Guessing groups takes at least {_LEAST_TO_LEARN} sensitive labels outside the test split, and there "
                f"are {labelled}. Label about 100 rows at random."
            )

    @property
    def label_facts(self) -> LabelFacts:
        answers = [each.tolist() for each in (self.answers.rows, self.answers.groups, self.answers.chances)]
        rows = {split: int((self.groups[self.rows[split]] != UNKNOWN).sum()) for split in HELD_OUT}
        return LabelFacts(rows=rows, fingerprint=fingerprint(answers))

    def for_training(
        self, rows: Split, ledger: ClassifyLedger, encode: Callable[[Examples], np.ndarray]
    ) -> tuple[Split, Proxy, ProxyFacts]:
        """All rows with their chances. A search keeps the proxy that it began with, so that its work stands."""
        earlier = ledger.header.facts.proxy if ledger.begun else None
        answered = self.answers.rows if earlier is None else np.array(earlier.answered, int)
        if not np.isin(answered, self.answers.rows).all():
            raise InputError(f"{ledger.folder} began with answers that data.answers no longer has. Put them back.")
        self.encode, groups = encode, self._groups(answered)
        self.taught = replace(rows, groups=groups)
        fitted = self._fit(self.taught)
        self.taught = replace(self.taught, chances=fitted.chances)
        own, guesses = map(self.dataset.attribute.coarse, (groups[self.seen], self.taught.guessed[self.seen].argmax(1)))
        facts = ProxyFacts(
            taught=int((own != UNKNOWN).sum()),
            answered=answered.tolist(),
            accuracy=guess_accuracy(guesses, own, same_names=True) if (own != UNKNOWN).any() else None,
            majority=majority_rate(own) if (own != UNKNOWN).any() else None,
        )
        if facts.accuracy is not None:
            log.info(
                "From %s sensitive labels, a row's group is guessed %.1f%% right; the majority rate is %.1f%%.",
                *(f"{facts.taught:,}", facts.accuracy, facts.majority),
            )
        return self.taught, fitted.proxy, facts

    def samples(self) -> dict[str, Guessed]:
        """What corrects the gaps of each held-out split. Its guesses have learnt from every answer."""
        rows = self.taught
        if not np.array_equal(rows.groups, self.groups):
            rows = replace(rows, groups=self.groups)
            rows = replace(rows, chances=self._fit(rows).chances)
        samples = {}
        for split in HELD_OUT:
            at, own = self.rows[split], rows[self.rows[split]]
            samples[split] = sample = Guessed.at_random(own.labels, own.guessed, self.dataset.groups[at].copy())
            if split == "validation":
                answered = self.answers.rows - at.start
                sample.groups[answered], sample.draws[answered] = self.answers.groups, self.answers.draws
                sample.chances[answered] = self.answers.chances
        return samples

    def _groups(self, answered: np.ndarray) -> np.ndarray:
        groups, taken = self.dataset.groups.copy(), np.isin(self.answers.rows, answered)
        groups[self.answers.rows[taken]] = self.answers.groups[taken]
        return groups

    def _fit(self, rows: Split) -> Fitted:
        n_classes, n_groups = len(self.dataset.class_names), len(self.dataset.group_names)
        if self.other is None or (rows.groups[self.seen] != UNKNOWN).sum() >= LEAST_LABELS:
            fitted = fit_proxy(rows[self.seen], n_classes=n_classes, n_groups=n_groups)
            tested = fitted.proxy.chances(rows.vectors[self.seen.stop :])
            return Fitted(fitted.proxy, np.concatenate([fitted.chances, tested]))
        examples = Split(self.encode(self.other), np.zeros(len(self.other.groups), int), self.other.groups)
        if examples.vectors.shape[1] != (width := rows.vectors.shape[1]):
            raise InputError(
                f"The demonic data's vectors are {examples.vectors.shape[1]} wide, but the data's are {width}."
            )
        proxy = fit_proxy(examples, n_classes=1, n_groups=n_groups).proxy
        proxy = replace(proxy, offsets=proxy.offsets.repeat(n_classes, 0))
        return Fitted(proxy, proxy.chances(rows.vectors))
