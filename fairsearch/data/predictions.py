"""A table of predictions as an audit needs it: labels, predictions or scores, groups and weights, checked."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairsearch import limits
from fairsearch.config.audit import AuditColumns
from fairsearch.data.alignment import Labels
from fairsearch.data.classes import read_classes
from fairsearch.data.codes import with_names
from fairsearch.data.groups import AND, read_groups
from fairsearch.data.missing import MARKS
from fairsearch.data.rows import Rows
from fairsearch.data.table import cell_text, plain_name, values_of
from fairsearch.data.values import categories, key_of, number_meant, parse_number
from fairsearch.errors import InputError, counted, suggest
from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.sample import Sample, Scores
from fairsearch.notices import warn

_WEIGHT = re.compile(r"(sample|sampling|survey|row|instance|case|person|final)? ?(weights?|wt|wgt)|fnlwgt|pwgtp|perwt")
_RUN = re.compile(r"(model|run|experiment|trial|checkpoint|classifier)( ?(id|name|version|number))?|seed")


class PredictionTable:
    """Reads when built. `predicted` has the classes that models gave the rows, beside those in the table's columns."""

    def __init__(self, rows: Rows, columns: AuditColumns, predicted: Mapping[str, list[str]]) -> None:
        self.rows, self.columns = rows, columns
        label = columns.label
        labels = self._without_missing(rows.named(rows.texts(label), label), label)
        self.predicted = {
            name: with_names(self._mapped(texts), rows.names_of_codes(label)) for name, texts in predicted.items()
        }
        for name in columns.prediction:
            texts = self._mapped(self._without_missing(rows.texts(name), name))
            self.predicted[name] = rows.named(texts, name, label)
        self.scored = {name: self._without_missing(rows.texts(name), name) for name in columns.score}
        self.kept = rows.filled({**self.predicted, **self.scored, label: labels})
        self.weights = self._read_weights(columns.weight) if columns.weight else None
        if self.weights is not None:
            self.kept, self.weights = self.kept[self.weights > 0], self.weights[self.weights > 0]
        codes, classes = read_classes(self._kept(labels), label, rows, advice="give --missing '{column}={value}'")
        if len(classes) < 2:
            raise InputError(f"{rows.name}: {label!r} has the single class {classes[0]!r}; two are needed.")
        self.labels = Labels(codes=codes, classes=classes, code_names=rows.names_of_codes(label))
        self._warn_of_unused_columns()

    def class_named(self, value: str) -> str:
        if (label := self.labels.find(value)) is None:
            hint = suggest(value, self.labels.classes)
            raise InputError(f"{self.rows.name}: {self.columns.label!r} has no class {value!r} to be positive. {hint}")
        return self.labels.classes[label]

    def sample(self, positive: str | None, model_groups: Sequence[str] = ()) -> Sample:
        """`positive` is the class that scores are for. `model_groups` must be compared even if no row has them."""
        classes = list(self.labels.classes)
        predictions = {name: self._aligned(name, classes) for name in self.predicted}
        groups, names = read_groups(self.rows, self.columns.attributes, model_groups)
        names, expected = self._with_expected(names, model_groups)
        sample = Sample(
            labels=self.labels.codes,
            groups=groups[self.kept],
            names=Names(classes=classes, groups=names, expected=expected),
            predictions=predictions,
            scores={},
            weights=self.weights,
        )
        return self._with_scores(sample, positive or self._usual_positive()) if self.scored else sample

    def slices(self, column: str) -> dict[str, np.ndarray]:
        """The sample's rows for each value. Rows without one are a slice too, so that none escapes."""
        codes, names = categories(self._kept(self.rows.named(self.rows.texts(column), column)), column)
        if len(names) > limits.GROUPS:
            raise InputError(
                f"{self.rows.name}: --by {column!r} has {len(names):,} values, over the limit of {limits.GROUPS}."
            )
        return {[*names, ""][code]: np.flatnonzero(codes == code) for code in np.unique(codes)}

    def _kept(self, texts: Sequence[str]) -> list[str]:
        return [texts[row] for row in self.kept]

    def _without_missing(self, texts: list[str], column: str) -> list[str]:
        """`--missing declined` is meant for a sensitive column, and must not take a class from the labels."""
        named = with_names(self.columns.missing_in(column), self.rows.names_of_codes(column))
        missing = set(map(key_of, [*self.columns.missing_in(column), *named]))
        missing |= set(map(key_of, self.columns.missing_in(None))) & MARKS
        return ["" if key_of(text) in missing else text for text in texts] if missing else texts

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

    def _with_expected(self, names: list[str], model_groups: Sequence[str]) -> tuple[list[str], Collection[int]]:
        keys, missing = list(map(key_of, names)), {key_of(v) for each in self.columns.attributes for v in each.missing}
        wanted = {key_of(name): name for name in model_groups if not missing & set(map(key_of, name.split(AND)))}
        if not wanted.keys() & set(keys):  # The model was made for another attribute.
            return names, ()
        names = names + [name for key, name in wanted.items() if key not in keys]
        return names, [group for group, name in enumerate(names) if key_of(name) in wanted]

    def _numbers(self, texts: list[str], column: str) -> np.ndarray:
        numbers = self.rows.numbers(texts, column)[self.kept]
        if np.isnan(numbers).any():
            row = int(self.kept[np.isnan(numbers).argmax()])
            raise InputError(f"{self.rows.where(row)}: {column!r} should be a number, not {texts[row][:30]!r}.")
        return numbers

    def _read_weights(self, column: str) -> np.ndarray:
        weights = self._numbers(self.rows.texts(column), column)
        if weights.min() < 0:
            raise InputError(f"{self.rows.where(int(self.kept[weights.argmin()]))}: the weight {column!r} is negative.")
        if not weights.any():
            raise InputError(f"{self.rows.name}: the weight {column!r} is 0 in every row.")
        if zeros := int((weights == 0).sum()):
            warn(f"Left out {counted(zeros, 'row')} whose {column!r} is 0.")
        return weights / weights.max()  # Their unit means nothing, and their squares must not overflow.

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
            values = self._numbers(texts, name)
            if not thresholds and (values.min() < 0 or values.max() > 1):
                raise InputError(
                    f"{self.rows.name}: the scores in {name!r} run from {values.min():g} to {values.max():g}. "
                    "Say from which on a row is positive, with --threshold."
                )
            scores[name] = Scores(values=values, threshold=thresholds[index] if thresholds else 0.5, positive=label)
        cut = {name: np.where(each.values >= each.threshold, label, 1 - label) for name, each in scores.items()}
        return replace(sample, predictions=sample.predictions | cut, scores=scores)

    def _warn_of_unused_columns(self) -> None:
        used, tables = set(map(plain_name, self.columns.used)), self.rows.tables
        for title in tables[0].header:
            name = plain_name(title)
            weighs = not self.columns.weight and _WEIGHT.fullmatch(name)
            if name in used or not (weighs or (not self.columns.by and _RUN.fullmatch(name))):
                continue
            columns = (table.columns[table.header.index(title)] for table in tables if title in table.header)
            values = {cell_text(value) for column in columns for value in values_of(column)} - {""}
            if len(values) > 1 and weighs and None not in map(parse_number, values):
                warn(f"Every row counts the same, though {title!r} looks like weights. If so, give --weight {title!r}.")
            elif len(values) > 1 and not weighs:
                warn(
                    f"The rows of {len(values):,} values of {title!r} are pooled, in which opposite gaps cancel. "
                    f"To audit each, give --by {title!r}."
                )
