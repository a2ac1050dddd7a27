"""How an audit reads the labels and the predictions of each kind of target."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairsearch import limits
from fairsearch.config.audit import AuditColumns
from fairsearch.data.alignment import Labels
from fairsearch.data.classes import read_classes
from fairsearch.data.labels import label_column, required_numbers
from fairsearch.data.predictions import PredictionTable
from fairsearch.errors import InputError, suggest
from fairsearch.metrics.sample import Sample, Scores
from fairsearch.metrics.targets import Classes, Target, target_of
from fairsearch.notices import warn
from fairsearch.tables.codes import with_names
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of, number_meant


class ClassPredictions(PredictionTable):
    """Predictions may be in another coding than the labels, name classes that no row has, or be cut from scores."""

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> dict[str, list[str]]:
        rows, label = self.rows, self.columns.label.column
        self.texts = self._without_missing(rows.named(rows.texts(label), label), label)
        self.predicted = {
            name: with_names(self._mapped(texts), rows.names_of_codes(label)) for name, texts in predicted.items()
        }
        for name in self.columns.prediction:
            texts = self._mapped(self._without_missing(rows.texts(name), name))
            self.predicted[name] = rows.named(texts, name, label)
        self.scored = {name: self._without_missing(rows.texts(name), name) for name in self.columns.score}
        return {**self.predicted, **self.scored, label: self.texts}

    def _read_labels(self) -> tuple[Target, Labels]:
        rows, label = self.rows, self.columns.label.column
        codes, classes = read_classes(self._kept(self.texts), label, rows, advice="give --missing '{column}={value}'")
        if len(classes) < 2:
            raise InputError(f"{rows.name}: {label!r} has the single class {classes[0]!r}; two are needed.")
        return Classes(), Labels(codes=codes, classes=classes, code_names=rows.names_of_codes(label))

    def _with_predictions(self, sample: Sample, positive: str | None) -> Sample:
        sample = replace(
            sample, predictions={name: self._aligned(name, sample.names.classes) for name in self.predicted}
        )
        return self._with_scores(sample, positive or self._usual_positive()) if self.scored else sample

    def _mapped(self, texts: list[str]) -> list[str]:
        renamed = {key_of(old): new for old, new in self.columns.map.items()}
        return [renamed.get(key_of(text), text) for text in texts] if renamed else texts

    def _aligned(self, name: str, classes: list[str]) -> np.ndarray:
        """Each row's predicted class. What is no label's class is added to `classes`."""
        texts, source = self._kept(self.predicted[name]), f"{self.rows.name}: {name!r}"
        self.labels.check(texts, source, meant=[new for old, new in self.columns.map.items() if old == new])
        by_key, found = {key_of(each): label for label, each in enumerate(classes)}, {}
        for text in sorted(set(texts)):
            label = self.labels.find(text)
            found[text] = by_key.setdefault(key_of(text), len(classes)) if label is None else label
            if found[text] == len(classes):
                classes.append(text)
        if len(classes) > limits.CLASSES:
            raise InputError(f"{source} brings the classes to {len(classes):,}, over the limit of {limits.CLASSES:,}.")
        return np.array([found[text] for text in texts])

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

    def _with_scores(self, sample: Sample, positive: str) -> Sample:
        label = sample.names.classes.index(positive)
        if len(self.labels.classes) > 2:
            sample = replace(
                sample,
                labels=1 * (sample.labels == label),
                predictions={name: 1 * (each == label) for name, each in sample.predictions.items()},
                names=replace(sample.names, classes=[f"not {positive}", positive]),
            )
            label = 1
        scores, thresholds = {}, self.columns.threshold * len(self.scored)
        for index, (name, texts) in enumerate(self.scored.items()):
            values = required_numbers(self.rows, texts, name, self.kept)
            if not thresholds and (values.min() < 0 or values.max() > 1):
                raise InputError(
                    f"{self.rows.name}: the scores in {name!r} run from {values.min():g} to {values.max():g}. "
                    "Say from which on a row is positive, with --threshold."
                )
            scores[name] = Scores(values=values, threshold=thresholds[index] if thresholds else 0.5, positive=label)
        cut = {name: np.where(each.values >= each.threshold, label, 1 - label) for name, each in scores.items()}
        return replace(sample, predictions=sample.predictions | cut, scores=scores)


class ValuePredictions(PredictionTable):
    """Numbers or tags, which are read as the labels are."""

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> dict[str, list[str]]:
        self.column = column = label_column(self.rows, self.columns.label)
        self.predicted = dict(predicted)
        self.predicted |= {name: self._without_missing(column.cells(name), name) for name in self.columns.prediction}
        required = {name: self._without_missing(cells, name) for name, cells in column.required.items()}
        return self.predicted | required if required else {}

    def _read_labels(self) -> tuple[Target, Labels]:
        self.answers = answers = self.column.read(self.kept, target_of(self.model.get("target")))
        return answers.target, Labels(codes=answers.labels, classes=answers.names, code_names=())

    def _with_predictions(self, sample: Sample, positive: str | None) -> Sample:
        found = {
            name: self.column.predictions(cells, name, self.kept, self.answers)
            for name, cells in self.predicted.items()
        }
        return replace(sample, predictions=found, targets=self.answers.targets)


def read_predictions(
    rows: TableRows, columns: AuditColumns, predicted: Mapping[str, list[str]], model: Mapping[str, Any]
) -> PredictionTable:
    return {"class": ClassPredictions}.get(columns.label.kind, ValuePredictions)(rows, columns, predicted, model)
