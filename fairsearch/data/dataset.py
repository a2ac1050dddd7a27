"""A classification table as the search needs it: inputs, labels, groups and splits, checked."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairsearch.config.data import DataSection, Inputs, OtherDomain
from fairsearch.data.attributes import Grouping, read_grouping
from fairsearch.data.groups import read_groups
from fairsearch.data.labels import Answers, LabelColumn, label_column
from fairsearch.data.predictions import read_units
from fairsearch.data.splits import SPLITS, TEST, carve, find_units, first_rows, given_splits, warn_of_overlap
from fairsearch.errors import InputError
from fairsearch.metrics.attributes import Continuous
from fairsearch.metrics.membership import Membership
from fairsearch.metrics.rows import Rows
from fairsearch.spool import Texts, Vectors
from fairsearch.storage import digest_array
from fairsearch.tables.rows import TableRows


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Another domain's rows, which have only a group."""

    inputs: Texts | Vectors
    membership: Membership
    group_names: list[str]

    @cached_property
    def fingerprint(self) -> str:
        return _fingerprint(hashlib.sha256(digest_array(self.inputs).data), [self.membership.likeliest])


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Its rows are in the order train, validation, test."""

    inputs: Texts | Vectors
    rows: Rows
    class_names: list[str]
    group_names: list[str]
    splits: np.ndarray
    together: np.ndarray
    """Rows with the same number share an input or a unit, and so a split and a fold."""
    source_rows: np.ndarray
    """Each row's index among the `TableRows` that were read."""
    fingerprint: str

    def rows_of(self, split: str) -> slice:
        start, end = np.searchsorted(self.splits, [SPLITS.index(split), SPLITS.index(split) + 1])
        return slice(int(start), int(end))


def load_dataset(
    data: DataSection,
    *,
    needs_groups: bool = True,
    weight: np.ndarray | None = None,
    labels: Callable[[TableRows], LabelColumn] | None = None,
) -> Dataset:
    """Without `needs_groups`, rows that have no two groups to compare are all of unknown group.

    `weight` has a number for each row of the table, and a row with 0 is left out. `labels` replaces the label column.
    """
    rows = TableRows(data.sources, [*_input_columns(data), data.label, data.split, data.group])
    column = labels(rows) if labels else label_column(rows, data.target)
    inputs, kept = _read_inputs(rows, data, column.required)
    kept = (kept if weight is None else kept[weight[kept] > 0]).astype(np.int32)
    splits = given_splits(rows, data, kept)
    labelled = column.labelled(kept, splits)
    kept, splits = kept[labelled], splits[labelled]
    answers, grouping = column.read(kept), read_grouping(rows, data.sensitive, kept, needs_groups=needs_groups)
    cells = ((grouping.membership.likeliest + 1) * len(answers.names) + answers.strata).astype(np.int32)
    splits, units, content = _split(rows, data, kept, inputs := inputs[kept], splits, cells)
    answers, grouping = column.settled(answers, kept, splits), grouping.settled(splits != TEST)
    if weight is not None and (weight != 1).any():
        answers = answers.restated(weight[kept] * (splits != TEST))[0]
    order = np.argsort(splits, kind="stable").astype(np.int32)
    answers, grouping, kept, splits, units = answers[order], grouping[order], kept[order], splits[order], units[order]
    weight = np.ones(len(kept)) if weight is None else weight[kept]
    counted = rows_from(answers, grouping, weight, units if data.group else order)
    numbers = [counted.membership.likeliest, counted.strata, splits, *_exactly(counted, grouping)]
    return Dataset(
        inputs=inputs[order],
        rows=counted,
        class_names=answers.names,
        group_names=grouping.names,
        splits=splits,
        together=units,
        source_rows=kept,
        fingerprint=_fingerprint(content, numbers),
    )


def _split(
    rows: TableRows, data: DataSection, kept: np.ndarray, inputs: Texts | Vectors, given: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray, "hashlib._Hash"]:
    """The kept rows' splits, which of them stay together, and a hash of their `inputs`, split by split."""
    contents = digest_array(inputs)
    authors = [read_units(rows, data.group)[kept]] if data.group else []
    units = find_units(alike := first_rows(contents), *authors)
    splits = carve(given, units, cells, holdout=data.holdout, seed=data.seed)
    content = hashlib.sha256()
    for index, name in enumerate(SPLITS):
        if index not in splits:
            together = f", or too few values of {data.group!r}" if data.group else ""
            raise InputError(
                f"{rows.name} leaves no rows for the {name} split: it has too few distinct rows{together}."
            )
        content.update(contents[splits == index].data)
    if isinstance(inputs, Texts):
        loosely = digest_array(" ".join(text.casefold().split()) for text in inputs)
        warn_of_overlap(loosely, splits, "text", " (case and spacing aside)")
    else:
        warn_of_overlap(alike, splits, "embedding")
    for each in authors:
        warn_of_overlap(each, splits, f"{data.group!r} value")
    return splits, units, content


def rows_from(answers: Answers, grouping: Grouping, weight: np.ndarray, unit: np.ndarray) -> Rows:
    rows = Rows.of(answers.truth, grouping.membership, len(answers.names), answers.target)
    return replace(rows, weight=weight, unit=unit, attribute=grouping.attribute)


def _exactly(rows: Rows, grouping: Grouping) -> list[np.ndarray]:
    """What the strata and the likeliest groups do not show."""
    numbers = [rows.truth] if rows.truth.ndim > 1 else []
    if isinstance(grouping.attribute, Continuous) and grouping.values is not None:
        numbers.append(grouping.attribute.quantiles(grouping.values))
    return [(1e6 * np.nan_to_num(each)).round() for each in numbers + [rows.weight] * bool((rows.weight != 1).any())]


def _fingerprint(content: "hashlib._Hash", numbers: list[np.ndarray]) -> str:
    """Of the content, so that moving or resaving the file does not change it."""
    for array in numbers:
        content.update(np.ascontiguousarray(array, "<i8").data)
    return content.hexdigest()[:16]


def load_other_domain(data: OtherDomain) -> Examples:
    """The rows of another table that have a sensitive label."""
    rows = TableRows({"path": data.path}, _input_columns(data))
    inputs, kept = _read_inputs(rows, data, {})
    groups, names = read_groups(rows, data.sensitive)
    kept = kept[groups[kept] >= 0]
    return Examples(inputs=inputs[kept], membership=Membership.of(groups[kept], len(names)), group_names=names)


def _input_columns(data: Inputs) -> list[str | None]:
    return [data.text, data.embedding, *(attribute.column for attribute in data.sensitive)]


def _read_inputs(
    rows: TableRows, data: Inputs, required: Mapping[str, Sequence[str]]
) -> tuple[Texts | Vectors, np.ndarray]:
    """Every row's text or vector, and the rows that have one and the other `required` values."""
    if data.text is None:
        return rows.spooled_vectors(data.embedding or ""), rows.filled(required)
    texts = rows.spooled_texts(data.text)
    return texts, rows.filled({data.text: texts, **required})
