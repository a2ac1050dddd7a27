"""A search's guessed groups: which sensitive labels teach the guess, and which check it."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairsearch.config.classify import ClassifyFile
from fairsearch.data.answers import read_answers
from fairsearch.data.dataset import Dataset, Examples
from fairsearch.errors import InputError
from fairsearch.metrics.correction import Guessed
from fairsearch.metrics.guessed import LEAST_LABELS
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.metrics.rows import Rows
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.groups.fitting import Fitted, fit_guess
from fairsearch.search.classify.records import HELD_OUT, ClassifyFacts, GuessFacts, LabelFacts
from fairsearch.spool import Matrix
from fairsearch.storage import fingerprint
from fairsearch.training.demonic import guess_accuracy, majority_rate
from fairsearch.training.guesser import Guesser
from fairsearch.training.problem import Split

log = logging.getLogger(__name__)

_LEAST_TO_LEARN = 10


class Guesses:
    """`other` are the demonic model's examples, for a table that has no sensitive labels of its own."""

    def __init__(self, file: ClassifyFile, dataset: Dataset, rows: dict[str, slice], other: Examples | None) -> None:
        self.dataset, self.rows, self.other = dataset, rows, other
        self.are_marks = file.demonic.marked is not None
        self.seen = slice(dataset.rows_of("test").start)
        """The rows that may teach: the test split chooses no guess."""
        self.population = fingerprint([dataset.fingerprint, rows["validation"].start], length=6)
        self.open_rows = np.zeros(len(dataset.rows), bool)
        self.open_rows[rows["validation"]] = ~dataset.rows.membership.labelled[rows["validation"]]
        self.answers = read_answers(file.data.answers, file.data.sensitive, dataset, self.population, self.open_rows)
        self.answered = self._with_answers(self.answers.rows)
        if other is None and (labelled := int(self.answered.membership.labelled[self.seen].sum())) < _LEAST_TO_LEARN:
            raise InputError(
                f"Guessing groups takes at least {_LEAST_TO_LEARN} sensitive labels outside the test split, and there "
                f"are {labelled}. Label about 100 rows at random."
            )

    @property
    def label_facts(self) -> LabelFacts:
        answers = [each.tolist() for each in (self.answers.rows, self.answers.membership.codes, self.answers.chances)]
        rows = {split: int(self.answered.membership.labelled[self.rows[split]].sum()) for split in HELD_OUT}
        return LabelFacts(rows=rows, fingerprint=fingerprint(answers))

    def has_more_to_teach(self, facts: ClassifyFacts) -> bool:
        """Whether the answers are others than those that a search with these `facts` has trained on."""
        taught = facts.proxy.answered if facts.proxy else []
        return taught != self.answers.rows.tolist() or (bool(taught) and facts.labels not in (None, self.label_facts))

    def for_training(
        self, vectors: Matrix, ledger: ClassifyLedger, encode: Callable[[Examples], Matrix]
    ) -> tuple[Split, Guesser, GuessFacts]:
        """All rows with their chances. A search keeps the guess that it began with, so that its work stands."""
        earlier = ledger.header.facts.proxy if ledger.begun else None
        answered = self.answers.rows if earlier is None else np.array(earlier.answered, int)
        if not np.isin(answered, self.answers.rows).all():
            raise InputError(f"{ledger.folder} began with answers that data.answers no longer has. Put them back.")
        self.encode, rows = encode, self._with_answers(answered)
        fitted = self._fit(vectors, rows)
        self.taught = Split(vectors, rows, fitted.chances)
        own, guesses = (
            rows.attribute.coarse(each.likeliest[self.seen]) for each in (rows.membership, self.taught.guess)
        )
        facts = GuessFacts(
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
        return self.taught, fitted.guesser, facts

    def samples(self) -> dict[str, Guessed]:
        """What corrects the gaps of each held-out split. Its guesses have learnt from every answer."""
        whole, rows = self.taught, self.answered
        if not np.array_equal(whole.rows.membership.labelled, rows.membership.labelled):
            whole = Split(whole.vectors, rows, self._fit(whole.vectors, rows).chances)
        samples = {}
        for split in HELD_OUT:
            at, answers = self.rows[split], self.answers
            sample = Guessed.at_random(self.dataset.rows[at], whole.guess[at])
            if split == "validation":
                sample.draws[answers.rows - at.start] = answers.draws
                sample.probabilities[answers.rows - at.start] = answers.chances
            samples[split] = replace(sample, rows=rows[at])
        return samples

    def _with_answers(self, answered: np.ndarray) -> Rows:
        rows, taken = self.dataset.rows, np.isin(self.answers.rows, answered)
        return rows.regrouped(rows.membership.with_rows(self.answers.rows[taken], self.answers.membership[taken]))

    def _fit(self, vectors: Matrix, rows: Rows) -> Fitted:
        if self.other is not None and rows.membership.labelled[self.seen].sum() < LEAST_LABELS:
            guesser = self._from_other(rows.n_parts)
            return Fitted(guesser, guesser.chances(vectors))
        # Stored searches rest on answers replacing another table's examples, so only marks are built upon.
        earlier = self._from_other(rows.n_parts) if self.other is not None and self.are_marks else None
        fitted = fit_guess(vectors[self.seen], rows[self.seen], earlier=earlier)
        return Fitted(
            fitted.guesser, np.concatenate([fitted.chances, fitted.guesser.chances(vectors[self.seen.stop :])])
        )

    def _from_other(self, n_parts: int) -> Guesser:
        assert self.other is not None
        membership = self.other.membership
        guesser = fit_guess(self.encode(self.other), Rows.of(np.zeros(len(membership), int), membership, 1)).guesser
        return replace(guesser, offsets=guesser.offsets.repeat(n_parts, 0))
