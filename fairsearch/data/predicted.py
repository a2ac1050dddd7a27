"""How an audit reads the labels and the predictions of each kind of target."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from fairsearch import limits
from fairsearch.config.audit import AuditColumns
from fairsearch.data.classes import Labels, read_classes
from fairsearch.data.groups import renamed
from fairsearch.data.labels import Answers, label_column, required_numbers
from fairsearch.data.predictions import CODE, Columns, PredictionTable
from fairsearch.errors import InputError, suggest
from fairsearch.metrics.sample import Scores
from fairsearch.metrics.targets import Classes, Decisions, target_of
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import with_names
from fairsearch.tables.numbers import PlainNumbers
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of, number_meant


class ClassPredictions(PredictionTable):
    """Predictions may be in another coding than the labels, name classes that no row has, or be cut from scores."""

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> tuple[Columns, Columns]:
        rows, label = self.rows, [self.columns.label.column] if self.columns.label else []
        self.texts = {name: self._without_missing(rows.named(rows.cells(name), name), name) for name in label}
        codes = [code for name in label for code in rows.names_of_codes(name)]
        answered = {name: renamed(Cells.of(texts), self.columns.map) for name, texts in predicted.items()}
        self.predicted = {name: cells.spelt(with_names(cells.texts, codes)) for name, cells in answered.items()}
        for name in self.columns.prediction:
            cells = renamed(self._without_missing(rows.cells(name), name), self.columns.map)
            self.predicted[name] = rows.named(cells, name, *label)
        self.scored = {name: self._scores_in(name) for name in self.columns.score}
        return {**self.predicted, **self.scored}, self.texts

    def _scores_in(self, column: str) -> Cells | PlainNumbers:
        plain = None if self.columns.missing_in(column) else self.rows.plain_numbers(column)
        return plain or self._without_missing(self.rows.cells(column), column)

    def _read_labels(self, positive: str | None) -> Labels:
        """Without a true label, the classes are those of the predictions."""
        rows, target = self.rows, Classes() if self.texts else Decisions()
        if not (self.texts or self.predicted):
            names = ["0", "1"] if positive in (None, "1") else [f"not {positive}", str(positive)]
            self.answers = Answers(target, names, np.zeros(len(self.asked), CODE))
            return Labels(codes=self.answers.truth, classes=names, code_names=())
        column = next(iter(self.texts or self.predicted))
        parts = [cells[self.asked] for cells in self.texts.values()]
        texts = Cells.joined(parts or [cells[self.kept] for cells in self.predicted.values()])
        codes, classes = read_classes(texts, column, rows, advice="give --missing '{column}={value}'")
        if len(classes) < 2:
            raise InputError(f"{rows.name}: {column!r} has the single class {classes[0]!r}; two are needed.")
        if not self.texts and any((number_meant(name) or 0) % 1 for name in classes):
            raise InputError(
                f"{rows.name}: {column!r} holds scores, not classes. Give it as --score, with --threshold."
            )
        codes = codes.astype(CODE)
        self.answers = Answers(target, list(classes), codes if self.texts else np.resize(codes, len(self.asked)))
        return Labels(codes=codes, classes=classes, code_names=rows.names_of_codes(column))

    def _read_predictions(self) -> None:
        self.predictions = {name: self._aligned(name, self.answers.names) for name in self.predicted}
        if self.scored:
            self._cut_scores(self.positive or self._usual_positive())

    def _aligned(self, name: str, classes: list[str]) -> np.ndarray:
        """Each row's predicted class. What is no label's class is added to `classes`."""
        texts, source = self.predicted[name][self.kept], f"{self.rows.name}: {name!r}"
        self.labels.check(texts, source, meant=[new for old, new in self.columns.map.items() if old == new])
        by_key, found = {key_of(each): label for label, each in enumerate(classes)}, {}
        for text in sorted(texts.texts):
            label = self.labels.find(text)
            found[text] = by_key.setdefault(key_of(text), len(classes)) if label is None else label
            if found[text] == len(classes):
                classes.append(text)
        if len(classes) > limits.CLASSES:
            raise InputError(f"{source} brings the classes to {len(classes):,}, over the limit of {limits.CLASSES:,}.")
        return texts.each(found.__getitem__, CODE)

    def _usual_positive(self) -> str:
        usual = [name for name in self.labels.classes if key_of(name) == "yes" or number_meant(name) == 1]
        if not usual and (label := self.labels.find("1")) is not None:
            usual = [self.labels.classes[label]]
        if len(usual) != 1:
            raise InputError(
                f"{self.rows.name}: which class does a high score stand for? Name it with --positive. "
                + suggest("", self.labels.classes)
            )
        if set(map(key_of, self.labels.classes)) not in ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}):
            warn(f"A high score is taken to stand for the class {usual[0]!r}. Name another with --positive.")
        return usual[0]

    def _cut_scores(self, positive: str) -> None:
        label = self.answers.names.index(positive)
        if len(self.labels.classes) > 2:
            self.answers = Answers(
                self.answers.target, [f"not {positive}", positive], (self.answers.truth == label).astype(CODE)
            )
            self.predictions, label = {name: (each == label).astype(CODE) for name, each in self.predictions.items()}, 1
        given = self.columns.threshold
        for (name, cells), threshold in zip(self.scored.items(), cycle(given or [0.5])):
            if isinstance(cells, PlainNumbers):
                values = cells.values if len(self.kept) == len(self.rows) else cells.values[self.kept]
            else:
                values = required_numbers(self.rows, cells, name, self.kept)
            if not given and (values.min() < 0 or values.max() > 1):
                raise InputError(
                    f"{self.rows.name}: the scores in {name!r} run from {values.min():g} to {values.max():g}. "
                    "Say from which on a row is positive, with --threshold."
                )
            at = _median(values, self.weight[self.kept]) if isinstance(threshold, str) else threshold
            self.scores[name] = Scores(values=values, threshold=at, positive=label, is_median=threshold == "median")
            self.predictions[name] = np.where(self.scores[name].are_positive, CODE(label), CODE(1 - label))


class ValuePredictions(PredictionTable):
    """Numbers or tags, which are read as the labels are."""

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> tuple[Columns, Columns]:
        assert self.columns.label is not None
        self.column = column = label_column(self.rows, self.columns.label)
        self.predicted = {name: column.parsed(texts) for name, texts in predicted.items()}
        self.predicted |= {name: self._without_missing(column.cells(name), name) for name in self.columns.prediction}
        required = {name: self._without_missing(cells, name) for name, cells in column.required.items()}
        return self.predicted if required else {}, required

    def _read_labels(self, positive: str | None) -> Labels:
        self.answers = self.column.read(self.asked, target_of(self.model.get("target")))
        return Labels(codes=self.answers.strata, classes=self.answers.names, code_names=())

    def _read_predictions(self) -> None:
        self.predictions = {
            name: self.column.predictions(cells, name, self.kept, self.answers)
            for name, cells in self.predicted.items()
        }


def read_predictions(
    rows: TableRows,
    columns: AuditColumns,
    predicted: Mapping[str, list[str]],
    model: Mapping[str, Any],
    positive: str | None,
) -> PredictionTable:
    kind = ClassPredictions if columns.kind == "class" else ValuePredictions
    return kind(rows, columns, predicted, model, positive)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    low, high = (side * np.quantile(side * values, 0.5, weights=weights, method="inverted_cdf") for side in (1, -1))
    return float(low + high) / 2
