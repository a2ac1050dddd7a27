"""A table of predictions as an audit needs it: labels, predictions or scores, groups, weights and units, checked."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fairsearch import limits
from fairsearch.config.audit import AuditColumns
from fairsearch.config.data import Attribute
from fairsearch.data.attributes import Grouping, read_grouping
from fairsearch.data.classes import Labels
from fairsearch.data.labels import Answers, required_numbers
from fairsearch.data.splits import likely_unit
from fairsearch.errors import InputError, counted, suggest
from fairsearch.metrics.attributes import attribute_of
from fairsearch.metrics.audit import Reading
from fairsearch.metrics.blind_spots import AND, Names
from fairsearch.metrics.membership import Index
from fairsearch.metrics.rows import Rows
from fairsearch.metrics.sample import Sample, Scores
from fairsearch.notices import warn
from fairsearch.tables.cells import Cells
from fairsearch.tables.codes import with_names
from fairsearch.tables.numbers import PlainNumbers, parse_number
from fairsearch.tables.parts import parts_of
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import cell_text, plain_name, values_of
from fairsearch.tables.tag_lists import TagLists
from fairsearch.tables.values import MARKS, categories, key_of

_WEIGHT = re.compile(r"(sample|sampling|survey|row|instance|case|person|final)? ?(weights?|wt|wgt)|fnlwgt|pwgtp|perwt")
_RUN = re.compile(r"(model|run|experiment|trial|checkpoint|classifier)( ?(id|name|version|number))?|seed")
_LARGEST_COUNT = 1e9
_PARTS_OF_WEIGHTS = 8
"""Of a column that is named like weights, as many as are read to see whether it holds numbers."""

CODE = np.int32
"""For the numbers of rows, classes and groups, of which an audit holds several for each row."""

C = TypeVar("C", Cells, TagLists)
Columns = Mapping[str, Cells | PlainNumbers]


class PredictionTable:
    """Reads when built. `predicted` has what models gave the rows, beside the predictions in the table's columns.

    `model` is the description of the one that is audited, if any.
    """

    answers: Answers
    """Of the `asked` rows: the `kept` ones, and then those that lack only a prediction."""
    predictions: dict[str, np.ndarray]
    """Of the `kept` rows, as are `scores`."""
    scores: dict[str, Scores]
    weight: np.ndarray
    """Of the `asked` rows, as is `unit`."""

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
        self.kept = rows.filled({**outputs, **labels}).astype(CODE)
        has_label, has_answer = (_all_filled(each, len(rows)) for each in (labels, outputs))
        self.weight = np.broadcast_to(1.0, len(rows))
        if columns.weight:  # A row without a prediction may lack its weight too.
            cells = rows.cells(columns.weight)
            weighed = np.flatnonzero(has_label & (has_answer | cells.filled))
            weights = read_weights(rows, cells, columns.weight, weighed)
            self.weight = np.full(len(rows), weights.mean())
            self.weight[weighed] = weights
        counts, unanswered = self.weight > 0, has_label & ~has_answer
        self.asked = np.append(self.kept[counts[self.kept]], np.flatnonzero(unanswered & counts).astype(CODE))
        self.kept = self.asked[: np.count_nonzero(counts[self.kept])]
        reasons = {"no label": ~has_label, "no prediction": unanswered, "a weight of 0": ~counts}
        self.left_out = {reason: int(each.sum()) for reason, each in reasons.items() if each.any()}
        self.weight = self.weight[self.asked] if columns.weight else self.weight[: len(self.asked)]
        self.labels = self._read_labels(positive)
        self.positive = None if positive is None else self._class_named(positive)
        self._read_predictions()
        self._warn_of_unused_columns()

    def grouping(
        self, attributes: Sequence[Attribute], *, as_trained: bool, needs_groups: bool = True
    ) -> tuple[Grouping, Collection[int]]:
        """Of the `asked` rows; and if the attribute is `as_trained`, the model's groups, which must be compared."""
        known = self.model.get("groups", ()) if as_trained else ()
        learnt = attribute_of(self.model.get("attribute") if as_trained else None)
        grouping = read_grouping(
            self.rows,
            attributes,
            slice(None),
            needs_groups=needs_groups or bool(known),
            known=known,
            learnt=learnt,
        )
        grouping = replace(grouping, codes=grouping.codes.astype(CODE))[self.asked]
        keys, missing = list(map(key_of, grouping.names)), {key_of(v) for each in attributes for v in each.missing}
        wanted = {key_of(name): name for name in known if not missing & set(map(key_of, name.split(AND)))}
        if learnt.is_smooth or not wanted.keys() & set(keys):  # The model may have been made for another attribute.
            return grouping, ()
        names = grouping.names + [name for key, name in wanted.items() if key not in keys]
        return replace(grouping, combinations=names), [at for at, name in enumerate(names) if key_of(name) in wanted]

    def sample(self, grouping: Grouping, expected: Collection[int], at: np.ndarray | None = None) -> Sample:
        """Of all rows, or of those `at` some rising places among the `asked` ones, as if the table had no others."""
        size = len(self.kept) if at is None else int(np.searchsorted(at, len(self.kept)))
        asked: Index = slice(None) if at is None else at
        answered: Index = slice(size) if at is None else at[:size]
        weight = counted = self.weight[asked]
        if size < len(weight):
            counted = weight * (np.arange(len(weight)) < size)
        answers, restate = self._restated(self.answers[asked], counted)
        own = grouping[asked].scaled(counted)
        rows = Rows(
            truth=answers.truth,
            strata=answers.strata.astype(CODE, copy=False),
            membership=own.membership,
            weight=weight,
            unit=self.unit[asked],
            n_parts=len(answers.names),
            target=answers.target,
            attribute=own.attribute,
        )
        return Sample(
            rows=rows[:size],
            unanswered=rows[size:],
            names=Names(classes=answers.names, groups=own.names, expected=expected),
            predictions={name: restate(each[answered]) for name, each in self.predictions.items()},
            scores={name: replace(each, values=each.values[answered]) for name, each in self.scores.items()},
        )

    def slices(self, column: str) -> Iterator[tuple[str, np.ndarray]]:
        """Each value, and its places among the asked rows."""
        for value, at in slices_of(self.rows, column, self.asked):
            if at[0] >= len(self.kept):
                raise InputError(f"{self.rows.name}: no row whose {column!r} is {value!r} has a prediction.")
            yield value, at

    def reading(self, attributes: Sequence[Attribute]) -> Reading:
        columns = self.columns
        roles = {"label": columns.label and columns.label.column, "weight": columns.weight, "unit": columns.unit}
        return Reading(
            rows=len(self.rows),
            columns={role: [name] for role, name in roles.items() if name}
            | {"prediction": list(self.predictions), "sensitive": [each.column for each in attributes]},
            left_out=self.left_out,
        )

    @cached_property
    def unit(self) -> np.ndarray:
        return read_units(self.rows, self.columns.unit)[self.asked] if self.columns.unit else self.asked

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> tuple[Columns, Columns]:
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

    def _without_missing(self, texts: C, column: str) -> C:
        """`--missing declined` is meant for a sensitive column, and must not take a class from the labels."""
        named: list[str] = with_names(self.columns.missing_in(column), self.rows.names_of_codes(column))
        missing = set(map(key_of, [*self.columns.missing_in(column), *named]))
        missing |= set(map(key_of, self.columns.missing_in(None))) & MARKS
        return texts.map(lambda text: "" if key_of(text) in missing else text) if missing else texts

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
            parts = islice((part for each in columns for part in parts_of(each)), _PARTS_OF_WEIGHTS if weighs else None)
            values = {cell_text(value) for part in parts for value in values_of(part)} - {""}
            if len(values) > 1 and weighs and None not in map(parse_number, values):
                warn(f"Every row counts the same, though {title!r} looks like weights. If so, give --weight {title!r}.")
            elif len(values) > 1 and not weighs:
                warn(
                    f"The rows of {len(values):,} values of {title!r} are pooled, in which opposite gaps cancel. "
                    f"To audit each, give --by {title!r}."
                )


def _all_filled(columns: Columns, size: int) -> np.ndarray:
    return reduce(np.logical_and, (cells.filled for cells in columns.values()), np.ones(size, bool))


def read_units(rows: TableRows, column: str) -> np.ndarray:
    """For each row, the first that has its value. One without a value stands alone."""
    keys = rows.cells(column).map(key_of)
    return np.where(keys.filled, keys.first_rows().astype(CODE)[keys.codes], np.arange(len(keys), dtype=CODE))


def read_weights(rows: TableRows, cells: Cells, column: str, kept: np.ndarray) -> np.ndarray:
    weights = required_numbers(rows, cells, column, kept)
    if weights.min() < 0:
        raise InputError(f"{rows.where(int(kept[weights.argmin()]))}: the weight {column!r} is negative.")
    if not weights.any():
        raise InputError(f"{rows.name}: the weight {column!r} is 0 in every row.")
    if zeros := int((weights == 0).sum()):
        warn(f"Left out {counted(zeros, 'row')} whose {column!r} is 0.")
    # Whole numbers stay counts of rows. Otherwise their unit means nothing, and their squares must not overflow.
    return weights if weights.max() < _LARGEST_COUNT and (weights % 1 == 0).all() else weights / weights.max()


def slices_of(rows: TableRows, column: str, kept: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each value, and its places among the kept rows. Rows without one are a slice too, so that none escapes."""
    codes, names = categories(rows.named(rows.cells(column), column)[kept], column)
    if len(names) > limits.GROUPS:
        raise InputError(f"{rows.name}: --by {column!r} has {len(names):,} values, over the limit of {limits.GROUPS}.")
    codes = codes.astype(np.int16)
    return (([*names, ""][code], np.flatnonzero(codes == code)) for code in np.unique(codes))
