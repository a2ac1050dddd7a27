"""From a search file to the problem that workers train on: rows, vectors and demonic models."""

import logging
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from fairsearch.cluster.jobs import InProcess, Pool
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.possible import impossible
from fairsearch.data.classes import Labels
from fairsearch.data.dataset import Dataset, Examples, load_dataset
from fairsearch.data.heads import OwnAnswers, first_layer
from fairsearch.data.splits import SPLITS, deal
from fairsearch.encoders.files import warn_of_other_settings
from fairsearch.encoders.original import Original
from fairsearch.errors import InputError, suggest
from fairsearch.metrics.blind_spots import AND
from fairsearch.metrics.counts import UNWEIGHTED, plane
from fairsearch.metrics.measures import MEASURES, Measures
from fairsearch.metrics.membership import UNKNOWN, Membership
from fairsearch.metrics.rows import Rows
from fairsearch.notices import keeping_warnings
from fairsearch.progress import Progress
from fairsearch.search.arrays import words_of
from fairsearch.search.classify.encoding import Encoding
from fairsearch.search.classify.entries import ClassifyLedger, ClassifyResults
from fairsearch.search.classify.groups.demonic import DemonicSources, foreign_examples
from fairsearch.search.classify.groups.guesses import Guesses
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.present import present_predictions
from fairsearch.search.classify.records import HELD_OUT, ClassifyFacts, PresentFacts
from fairsearch.search.classify.selection.cautions import cannot_measure
from fairsearch.search.classify.selection.judging import rule_of, unmeasurable
from fairsearch.search.classify.swapped import SwappedTexts
from fairsearch.search.ledger import Ledger
from fairsearch.spool import Texts, Vectors
from fairsearch.tables.synthetic import SCHEME
from fairsearch.training.problem import Problem, Split

log = logging.getLogger(__name__)


class Preparation:
    """Reads and checks all data when built, so that bad input shows before any cluster starts."""

    def __init__(self, file: ClassifyFile, weight: np.ndarray | None = None) -> None:
        with keeping_warnings() as warnings:
            original = Original(file.encoder, file.data.target.kind) if file.is_repair else None
            self.file, self.dataset, other = _read(file, weight, original)
            file, dataset = self.file, self.dataset
            trained_on = dataset.rows.membership.likeliest[dataset.rows_of("train")]
            for refusal in impossible(file, file.subspaces, has_labels=len(set(trained_on) - {UNKNOWN}) > 1):
                raise InputError(f"{refusal.keys[0]}: {refusal}.")
            self.rows = {split: dataset.rows_of(split) for split in SPLITS}
            if file.search.folds:
                self.rows["train"] = self.rows["validation"] = slice(0, self.rows["test"].start)
            self.demonic = DemonicSources(file, dataset)
            self.guesses = Guesses(file, dataset, self.rows, other) if file.needs_proxy else None
            self.swapped = SwappedTexts(file, dataset, self.rows) if file.swaps else None
            self.present = present_predictions(file, dataset)
        self.folds = self._folds()
        rows = dataset.rows
        self.head = first_layer(original.head, rows.target) if original else None
        cells = {split: _whole(rows[at]).sizes().astype(int) for split, at in self.rows.items()}
        perfect = {split: rows[at].tally(rows.truth[at]) for split, at in self.rows.items()}
        sizes = {split: plane(each, UNWEIGHTED) for split, each in perfect.items()}
        constant = replace(file.select.measures, target=rows.target).constant_performance(perfect["validation"])
        seen = rows.strata[: dataset.rows_of("test").start]
        outputs = int(seen.max()) + 1 if rows.truth.ndim == 1 else rows.truth.shape[1]
        self.facts = ClassifyFacts(
            classes=dataset.class_names,
            groups=dataset.group_names,
            outputs=outputs if self.head is None else self.head.shape[1],
            cells={split: each.tolist() for split, each in cells.items()},
            compared={split: each.round(4).tolist() for split, each in sizes.items() if (each != cells[split]).any()},
            target=rows.target.to_json(),
            attribute=rows.attribute.to_json(),
            fingerprint=dataset.fingerprint,
            synthetic=str(file.data.sources.get("path", ""))[: len(SCHEME)] == SCHEME,
            constant=constant if np.isfinite(constant) else 0.0,
            demonic={},
            demonic_hidden=file.demonic_hidden,
            positive=self._positive(),
            warnings=warnings,
            swaps=self.swapped and self.swapped.facts,
            labels=self.guesses.label_facts if self.guesses and file.select.groups == "estimated" else None,
        )
        self.rule = rule_of(file, self.facts)
        self.encodings = {name: self._encoding(name) for name in file.encoder_names}
        self._check_measurable(perfect["validation"])

    def problems(self, ledger: ClassifyLedger, pool: Pool, progress: Progress) -> dict[str, Problem]:
        """By encoder: the file's, and those of the ledger that have left the file."""
        self.demonic.start(ledger)
        for name in sorted(set(map(encoder_of, ledger.configurations.values())) - self.encodings.keys()):
            self.encodings[name] = self._encoding(name)
        # What is found out of guessed groups is kept from the last, so that is the file's first.
        return {name: self.problem(ledger, pool, progress, name) for name in reversed(self.encodings)}

    def problem(self, ledger: ClassifyLedger, pool: Pool, progress: Progress, encoder: str = "") -> Problem:
        """Encode, and fit the guess and the demonic models that the search does not have yet. All add to `facts`."""
        dataset, select, guesser = self.dataset, self.file.select, None

        def encode(examples: Examples) -> Vectors:
            vectors = self._vectors(examples, encoder, ledger, pool, progress)
            if vectors.shape[1] != (width := rows.vectors.shape[1]):
                raise InputError(f"The demonic data's vectors are {vectors.shape[1]} wide, but the data's are {width}.")
            return vectors

        rows = Split(self._vectors(dataset, encoder, ledger, pool, progress), dataset.rows)
        if self.guesses:
            rows, guesser, found = self.guesses.for_training(rows.vectors, ledger, encode)
            self.facts = self.facts.model_copy(update={"proxy": found})
        splits = {split: rows[at] for split, at in self.rows.items()}
        if self.folds is not None:
            splits["validation"] = splits["train"]  # One object, so that it travels once.
        problem = Problem(
            splits=self.demonic.added_to(splits, ledger, encode, encoder),
            measures=_for_workers(self.rule.measures),
            min_gain=select.min_gain,
            guesser=guesser,
            groups=select.groups,
            folds=self.folds,
            head=self.head,
            words=words.width if (words := self.encodings[encoder].words) else 0,
        )
        if self.swapped:
            problem = self.swapped.added_to(
                problem, partial(self.encodings[encoder].encode, pool=pool, progress=progress)
            )
        found_out = {"demonic": self.demonic.facts, "constant": problem.constant_performance()}
        self.facts = self.facts.model_copy(update=found_out | {"present": self._present_facts(problem)})
        return problem

    def texts(self) -> Texts:
        """The rows outside the test split and what swaps make of them; then the same for the test rows."""
        texts = self.dataset.inputs
        assert isinstance(texts, Texts)
        seen, tested = (self.swapped.seen, self.swapped.tested) if self.swapped else ([], [])
        return Texts.of(chain(texts[: self.rows["test"].start], seen, texts[self.rows["test"]], tested))

    def release(self) -> None:
        """Let go of ready vectors, once the problem has been made. Texts stay, to fine-tune and to explain."""
        if self.file.data.text is None:
            self.dataset = replace(self.dataset, inputs=Texts.of([]))

    def _folds(self) -> np.ndarray | None:
        if not (count := self.file.search.folds):
            return None
        dataset, at = self.dataset, self.rows["train"]
        folds = deal(dataset.together[at], dataset.rows.cells[at], [1 / count] * count, self.file.data.seed)
        if len(np.unique(folds)) < count:
            raise InputError(
                f"search.folds: there are too few distinct rows, or values of data.group, for {count} folds."
            )
        return folds

    def _positive(self) -> int | None:
        if (wanted := self.file.select.positive) is None:
            return None
        names = self.dataset.class_names
        if (label := Labels(codes=self.dataset.rows.strata, classes=names, code_names=()).find(wanted)) is None:
            raise InputError(
                f"select.positive: {self.file.data.label!r} has no class {wanted!r}. {suggest(wanted, names)}"
            )
        return label

    def _present_facts(self, problem: Problem) -> PresentFacts | None:
        if self.present is None:
            return None
        column, predictions = self.present
        scores = {
            split: problem.measures.scores(problem.rows[split].tally(predictions[self.rows[split]]))
            for split in HELD_OUT
        }
        return PresentFacts(column=column, **scores)

    def _check_measurable(self, perfect: np.ndarray) -> None:
        sizes, part = np.array(self.facts.cells["validation"]), self.dataset.rows.target.part
        if len(present := np.flatnonzero(sizes.sum(0))) < 2:
            raise InputError(
                f"The validation rows all have the {part} {self.facts.classes[present[0]]!r}; two are needed."
            )
        measures, asked = (
            self.rule.measures,
            {self.rule.measures.fairness, *(each.score for each in self.rule.requirements)},
        )
        if self.rule.each and any(name.count(AND) >= len(self.rule.each) for name in self.facts.groups):
            raise InputError(f"select.each: a sensitive value holds {AND!r}, which joins columns. Use `map` on it.")
        if "impact_ratio" in asked and measures.positive is None and measures.favoured is None:
            hint = suggest("", self.facts.classes)
            raise InputError(f"impact_ratio needs the class that is being selected, as select.positive. {hint}")
        if not self.rule.estimated and np.isnan(self.rule.measures.point(perfect)).any():
            raise InputError(
                f"Fairness cannot be measured on the {sizes.sum():,} validation rows: too few {part}-by-group cells "
                f"have select.min_cell = {self.file.select.min_cell} rows. Bring more rows, merge groups, set "
                "search.folds to measure on the training rows too, or if sensitive labels are few, select.groups: "
                "estimated."
            )
        if reasons := unmeasurable(self.rule, self.facts):
            log.warning("%s", cannot_measure(reasons))

    def _encoding(self, name: str) -> Encoding:
        return Encoding(self.file.encoder_called(name), "space.encoder" if name else "encoder.model")

    def _vectors(
        self, examples: Dataset | Examples, name: str, ledger: ClassifyLedger, pool: Pool, progress: Progress
    ) -> Vectors:
        if isinstance(examples.inputs, Vectors):
            return examples.inputs
        encoding = self.encodings[name]
        vectors, truncated = encoding.encode(examples.inputs, pool, progress)
        if examples is self.dataset:
            if encoding.settings.words and encoding.words is None:
                seen, earlier = (
                    slice(self.rows["test"].start),
                    ledger.begun and ledger.header.facts.encoder_called(name),
                )
                key = earlier.words if earlier else None
                encoding.learn_words(examples.inputs[seen], vectors[seen], words_of(ledger.folder), key)
                vectors = encoding.with_words(examples.inputs, vectors)
            with keeping_warnings() as warnings:
                warn_of_other_settings(encoding.folder, encoding.settings)
            used = encoding.facts(truncated)
            found = {"encoders": self.facts.encoders | {name: used}} if name else {"encoder": used}
            self.facts = self.facts.model_copy(update=found | {"warnings": self.facts.warnings + warnings})
        return vectors


def prepare_again(results: ClassifyResults, progress: Progress, encoder: str = "") -> tuple[Preparation, Problem]:
    """A search's problem in this process, from the data that its folder names."""
    header, ledger = results.header, Ledger.open(results.folder)
    preparation = Preparation(ClassifyFile.model_validate(header.settings.model_dump(mode="json")))
    if preparation.facts.fingerprint != header.facts.fingerprint:
        raise InputError(f"The data has changed since the search {results.name}, so its models no longer fit it.")
    preparation.encodings = {encoder: Encoding(header.encoder_used(encoder), "encoder.model")}
    preparation.demonic.start(ledger)
    return preparation, preparation.problem(ledger, InProcess(), progress, encoder)


def _read(
    file: ClassifyFile, weight: np.ndarray | None, original: Original | None
) -> tuple[ClassifyFile, Dataset, Examples | None]:
    """A table without sensitive labels takes its groups from the demonic data, whose examples are returned too."""
    labels = partial(OwnAnswers, original, file.data) if original else None
    dataset = load_dataset(file.data, needs_groups=not file.demonic.is_foreign, weight=weight, labels=labels)
    if isinstance(dataset.inputs, Vectors):
        dataset = replace(dataset, inputs=dataset.inputs.gathered())
    if dataset.rows.membership.labelled.any():
        return file, dataset, None
    other = foreign_examples(file.demonic, file, dataset)
    estimated = file.model_copy(update={"select": file.select.model_copy(update={"groups": "estimated"})})
    rows = dataset.rows.regrouped(Membership.of(dataset.rows.membership.codes, len(other.group_names)))
    return estimated, replace(dataset, rows=rows, group_names=other.group_names), other


def _whole(rows: Rows) -> Rows:
    """With each row wholly in its nearest group."""
    return rows.regrouped(Membership.of(rows.membership.codes, rows.n_groups))


def _for_workers(measures: Measures) -> Measures:
    """A worker may have a plug-in's code without its entry points."""
    performance, fairness = (
        MEASURES.reference(name) if name in MEASURES else name for name in (measures.performance, measures.fairness)
    )
    return replace(measures, performance=performance, fairness=fairness)
