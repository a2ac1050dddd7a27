"""A table of predictions as an audit needs it: labels, predictions or scores, groups, weights and units, checked."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fairsearch import limits
from fairsearch.config.audit import AuditColumns
from fairsearch.config.data import Attribute
from fairsearch.data.attributes import Grouping, read_grouping
from fairsearch.data.classes import Labels
from fairsearch.data.dataset import rows_from
from fairsearch.data.labels import Answers, required_numbers
from fairsearch.data.splits import find_units, likely_unit
from fairsearch.errors import InputError, counted, suggest
from fairsearch.metrics.attributes import attribute_of
from fairsearch.metrics.audit import Reading
from fairsearch.metrics.blind_spots import AND, Names
from fairsearch.metrics.sample import Sample, Scores
from fairsearch.notices import warn
from fairsearch.tables.codes import with_names
from fairsearch.tables.numbers import parse_number
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import cell_text, plain_name, values_of
from fairsearch.tables.values import MARKS, categories, key_of

_WEIGHT = re.compile(r"(sample|sampling|survey|row|instance|case|person|final)? ?(weights?|wt|wgt)|fnlwgt|pwgtp|perwt")
_RUN = re.compile(r"(model|run|experiment|trial|checkpoint|classifier)( ?(id|name|version|number))?|seed")
_LARGEST_COUNT = 1e9


class PredictionTable:
    """Reads when built. `predicted` has what models gave the rows, beside the predictions in the table's columns.

    `model` is the description of the one that is audited, if any.
    """

    answers: Answers
    """Of the `asked` rows: the `kept` ones, and then those that lack only a prediction."""
    predictions: dict[str, np.ndarray]
    """Of the `kept` rows, as are `scores`."""
    scores: dict[str, Scores]

    def __init__(
        self,
        rows: TableRows,
        columns: AuditColumns,
        predicted: Mapping[str, list[str]],
        model: Mapping[str, Any],
        positive: str | None,
    ) -> None:
        self.rows, self.columns, self.model, self.scores = rows, columns, model, {}
        outputs, labels = self._read_cells(predicted)
        self.kept = rows.filled(outputs | labels)
        self.has_label, self.has_answer = (_all_filled(each, len(rows)) for each in (labels, outputs))
        self.weight = np.ones(len(rows))
        if columns.weight:  # A row without a prediction may lack its weight too.
            has_weight = self.has_label & _all_filled({columns.weight: rows.texts(columns.weight)}, len(rows))
            weighed = np.union1d(self.kept, np.flatnonzero(has_weight))
            weights = read_weights(rows, columns.weight, weighed)
            self.weight[:], self.weight[weighed] = weights.mean(), weights
        self.kept = self.kept[self.weight[self.kept] > 0]
        self.asked = np.append(self.kept, np.flatnonzero(self.has_label & ~self.has_answer & (self.weight > 0)))
        self.labels = self._read_labels(positive)
        self.positive = None if positive is None else self._class_named(positive)
        self._read_predictions()
        self._warn_of_unused_columns()

    def grouping(
        self, attributes: Sequence[Attribute], *, as_trained: bool, needs_groups: bool = True
    ) -> tuple[Grouping, Collection[int]]:
        """Of every row; and if the attribute is `as_trained`, the model's groups, which must be compared."""
        known = self.model.get("groups", ()) if as_trained else ()
        learnt = attribute_of(self.model.get("attribute") if as_trained else None)
        grouping = read_grouping(
            self.rows,
            attributes,
            np.arange(len(self.rows)),
            needs_groups=needs_groups or bool(known),
            known=known,
            learnt=learnt,
        )
        keys, missing = list(map(key_of, grouping.names)), {key_of(v) for each in attributes for v in each.missing}
        wanted = {key_of(name): name for name in known if not missing & set(map(key_of, name.split(AND)))}
        if learnt.is_smooth or not wanted.keys() & set(keys):  # The model may have been made for another attribute.
            return grouping, ()
        names = grouping.names + [name for key, name in wanted.items() if key not in keys]
        return replace(grouping, combinations=names), [at for at, name in enumerate(names) if key_of(name) in wanted]

    def sample(self, grouping: Grouping, expected: Collection[int], at: np.ndarray | None = None) -> Sample:
        """Of all rows, or of those `at` some rising places among the `asked` ones, as if the table had no others."""
        at = np.arange(len(self.asked)) if at is None else at
        asked, answered = self.asked[at], at[at < len(self.kept)]
        counted = self.weight[asked] * (at < len(self.kept))
        answers, restate = self._restated(self.answers[at], counted)
        own = grouping[asked].scaled(counted)
        rows = rows_from(answers, own, self.weight[asked], self.unit[asked])
        return Sample(
            rows=rows[: len(answered)],
            unanswered=rows[len(answered) :],
            names=Names(classes=answers.names, groups=own.names, expected=expected),
            predictions={name: restate(each[answered]) for name, each in self.predictions.items()},
            scores={name: replace(each, values=each.values[answered]) for name, each in self.scores.items()},
        )

    def slices(self, column: str) -> dict[str, np.ndarray]:
        """Each value's places among the asked rows."""
        slices = slices_of(self.rows, column, self.asked)
        for value in (value for value, at in slices.items() if at[0] >= len(self.kept)):
            raise InputError(f"{self.rows.name}: no row whose {column!r} is {value!r} has a prediction.")
        return slices

    def reading(self, attributes: Sequence[Attribute]) -> Reading:
        columns = self.columns
        roles = {"label": columns.label and columns.label.column, "weight": columns.weight, "unit": columns.unit}
        reasons = {
            "no label": ~self.has_label,
            "no prediction": self.has_label & ~self.has_answer,
            "a weight of 0": self.weight == 0,
        }
        return Reading(
            rows=len(self.rows),
            columns={role: [name] for role, name in roles.items() if name}
            | {"prediction": list(self.predictions), "sensitive": [each.column for each in attributes]},
            left_out={reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()},
        )

    @cached_property
    def unit(self) -> np.ndarray:
        column = self.columns.unit
        return find_units(list(map(key_of, self.rows.texts(column)))) if column else np.arange(len(self.rows))

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The columns in which a row must have a value: those of predictions, and of labels."""
        raise NotImplementedError

    def _read_labels(self, positive: str | None) -> Labels:
        raise NotImplementedError

    def _read_predictions(self) -> None:
        raise NotImplementedError

    def _restated(self, answers: Answers, weight: np.ndarray) -> tuple[Answers, Callable[[np.ndarray], np.ndarray]]:
        """See `Answers.restated`. A model's own deviation and ranges stay, and so does a range that is positive."""
        is_whole = len(weight) == len(self.asked) and (weight == 1).all()
        if is_whole or self.model.get("target") or self.positive:
            return answers, lambda predictions: predictions
        return answers.restated(weight)

    def _class_named(self, value: str) -> str:
        if (label := self.labels.find(value)) is None:
            column = repr(self.columns.label.column) if self.columns.label else "the prediction"
            raise InputError(
                f"{self.rows.name}: {column} has no {self.answers.target.part} {value!r} to be positive. "
                + suggest(value, self.labels.classes)
            )
        return self.labels.classes[label]

    def _kept(self, texts: Sequence[str]) -> list[str]:
        return [texts[row] for row in self.kept]

    def _without_missing(self, texts: list[str], column: str) -> list[str]:
        """`--missing declined` is meant for a sensitive column, and must not take a class from the labels."""
        named = with_names(self.columns.missing_in(column), self.rows.names_of_codes(column))
        missing = set(map(key_of, [*self.columns.missing_in(column), *named]))
        missing |= set(map(key_of, self.columns.missing_in(None))) & MARKS
        return ["" if key_of(text) in missing else text for text in texts] if missing else texts

    def _warn_of_unused_columns(self) -> None:
        used, tables = set(map(plain_name, self.columns.used)), self.rows.tables
        if not self.columns.unit and (unit := likely_unit(self.rows, self.columns.used)):
            warn(
                f"Rows are taken to be independent, though values of {unit!r} repeat. If such rows belong together, "
                f"the intervals are too narrow: give --unit {unit!r}."
            )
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


def _all_filled(columns: Mapping[str, list[str]], size: int) -> np.ndarray:
    return np.all([np.ones(size, bool), *(np.fromiter(map(bool, cells), bool) for cells in columns.values())], 0)


def read_weights(rows: TableRows, column: str, kept: np.ndarray) -> np.ndarray:
    weights = required_numbers(rows, rows.texts(column), column, kept)
    if weights.min() < 0:
        raise InputError(f"{rows.where(int(kept[weights.argmin()]))}: the weight {column!r} is negative.")
    if not weights.any():
        raise InputError(f"{rows.name}: the weight {column!r} is 0 in every row.")
    if zeros := int((weights == 0).sum()):
        warn(f"Left out {counted(zeros, 'row')} whose {column!r} is 0.")
    # Whole numbers stay counts of rows. Otherwise their unit means nothing, and their squares must not overflow.
    return weights if weights.max() < _LARGEST_COUNT and (weights % 1 == 0).all() else weights / weights.max()


def slices_of(rows: TableRows, column: str, kept: np.ndarray) -> dict[str, np.ndarray]:
    """Each value's places among the kept rows. Rows without one are a slice too, so that none escapes."""
    values = rows.named(rows.texts(column), column)
    codes, names = categories([values[row] for row in kept], column)
    if len(names) > limits.GROUPS:
        raise InputError(f"{rows.name}: --by {column!r} has {len(names):,} values, over the limit of {limits.GROUPS}.")
    return {[*names, ""][code]: np.flatnonzero(codes == code) for code in np.unique(codes)}
