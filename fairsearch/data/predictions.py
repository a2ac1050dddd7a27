"""A table of predictions as an audit needs it: labels, predictions or scores, groups and weights, checked."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from fairsearch import limits
from fairsearch.config.audit import AuditColumns
from fairsearch.data.alignment import Labels
from fairsearch.data.attributes import read_grouping
from fairsearch.data.groups import AND
from fairsearch.data.labels import required_numbers
from fairsearch.data.missing import MARKS
from fairsearch.errors import InputError, counted, suggest
from fairsearch.metrics.attributes import attribute_of
from fairsearch.metrics.blind_spots import Names
from fairsearch.metrics.sample import Sample
from fairsearch.metrics.targets import Target
from fairsearch.notices import warn
from fairsearch.tables.codes import with_names
from fairsearch.tables.rows import TableRows
from fairsearch.tables.table import cell_text, plain_name, values_of
from fairsearch.tables.values import categories, key_of, parse_number

_WEIGHT = re.compile(r"(sample|sampling|survey|row|instance|case|person|final)? ?(weights?|wt|wgt)|fnlwgt|pwgtp|perwt")
_RUN = re.compile(r"(model|run|experiment|trial|checkpoint|classifier)( ?(id|name|version|number))?|seed")


class PredictionTable:
    """Reads when built. `predicted` has what models gave the rows, beside the predictions in the table's columns.

    `model` is the description of the one that is audited, if any.
    """

    def __init__(
        self, rows: TableRows, columns: AuditColumns, predicted: Mapping[str, list[str]], model: Mapping[str, Any]
    ) -> None:
        self.rows, self.columns, self.model = rows, columns, model
        self.kept = rows.filled(self._read_cells(predicted))
        self.weights = self._read_weights(columns.weight) if columns.weight else None
        if self.weights is not None:
            self.kept, self.weights = self.kept[self.weights > 0], self.weights[self.weights > 0]
        self.target, self.labels = self._read_labels()
        self._warn_of_unused_columns()

    def class_named(self, value: str) -> str:
        if (label := self.labels.find(value)) is None:
            hint = suggest(value, self.labels.classes)
            column, part = self.columns.label.column, self.target.part
            raise InputError(f"{self.rows.name}: {column!r} has no {part} {value!r} to be positive. {hint}")
        return self.labels.classes[label]

    def sample(self, positive: str | None, *, as_trained: bool = False) -> Sample:
        """`positive` is the class that scores are for. If the attribute is `as_trained`, the model's groups must be
        compared even if no row has them."""
        known = self.model.get("groups", ()) if as_trained else ()
        learnt = attribute_of(self.model.get("attribute") if as_trained else None)
        grouping = read_grouping(self.rows, self.columns.attributes, self.kept, known=known, learnt=learnt)
        self.attribute, (groups, expected) = grouping.attribute, self._with_expected(grouping.names, known)
        sample = Sample(
            labels=self.labels.codes,
            groups=grouping.groups,
            places=grouping.places,
            names=Names(classes=list(self.labels.classes), groups=groups, expected=expected),
            predictions={},
            scores={},
            weights=self.weights,
        )
        return self._with_predictions(sample, positive)

    def slices(self, column: str) -> dict[str, np.ndarray]:
        """The sample's rows for each value. Rows without one are a slice too, so that none escapes."""
        codes, names = categories(self._kept(self.rows.named(self.rows.texts(column), column)), column)
        if len(names) > limits.GROUPS:
            raise InputError(
                f"{self.rows.name}: --by {column!r} has {len(names):,} values, over the limit of {limits.GROUPS}."
            )
        return {[*names, ""][code]: np.flatnonzero(codes == code) for code in np.unique(codes)}

    def _read_cells(self, predicted: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """Returns the columns in which a row must have a value."""
        raise NotImplementedError

    def _read_labels(self) -> tuple[Target, Labels]:
        raise NotImplementedError

    def _with_predictions(self, sample: Sample, positive: str | None) -> Sample:
        raise NotImplementedError

    def _kept(self, texts: Sequence[str]) -> list[str]:
        return [texts[row] for row in self.kept]

    def _without_missing(self, texts: list[str], column: str) -> list[str]:
        """`--missing declined` is meant for a sensitive column, and must not take a class from the labels."""
        named = with_names(self.columns.missing_in(column), self.rows.names_of_codes(column))
        missing = set(map(key_of, [*self.columns.missing_in(column), *named]))
        missing |= set(map(key_of, self.columns.missing_in(None))) & MARKS
        return ["" if key_of(text) in missing else text for text in texts] if missing else texts

    def _with_expected(self, names: list[str], model_groups: Sequence[str]) -> tuple[list[str], Collection[int]]:
        keys, missing = list(map(key_of, names)), {key_of(v) for each in self.columns.attributes for v in each.missing}
        wanted = {key_of(name): name for name in model_groups if not missing & set(map(key_of, name.split(AND)))}
        if not wanted.keys() & set(keys):  # The model was made for another attribute.
            return names, ()
        names = names + [name for key, name in wanted.items() if key not in keys]
        return names, [group for group, name in enumerate(names) if key_of(name) in wanted]

    def _read_weights(self, column: str) -> np.ndarray:
        weights = required_numbers(self.rows, self.rows.texts(column), column, self.kept)
        if weights.min() < 0:
            raise InputError(f"{self.rows.where(int(self.kept[weights.argmin()]))}: the weight {column!r} is negative.")
        if not weights.any():
            raise InputError(f"{self.rows.name}: the weight {column!r} is 0 in every row.")
        if zeros := int((weights == 0).sum()):
            warn(f"Left out {counted(zeros, 'row')} whose {column!r} is 0.")
        return weights / weights.max()  # Their unit means nothing, and their squares must not overflow.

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
