"""A classification table as the search needs it: inputs, labels, groups and splits, checked."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fairsearch.config.data import DataSection, Inputs, OtherDomain
from fairsearch.data.attributes import read_grouping
from fairsearch.data.groups import read_groups
from fairsearch.data.labels import Answers, label_column
from fairsearch.data.splits import SPLITS, TEST, carve, find_units, given_splits, warn_of_overlap
from fairsearch.errors import InputError
from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import UNKNOWN, cell_sizes
from fairsearch.metrics.targets import Classes, Target
from fairsearch.metrics.truth import Truth
from fairsearch.storage import digests
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of


@dataclass(frozen=True, kw_only=True)
class Examples:
    inputs: list[str] | np.ndarray
    """Texts, or their vectors."""
    groups: np.ndarray
    group_names: list[str]

    @cached_property
    def digests(self) -> list[bytes]:
        return digests(self.inputs)

    @property
    def fingerprint(self) -> str:
        """Of the content, so that moving or resaving the file does not change it."""
        content = hashlib.sha256(b"".join(self.digests))
        for array in self._numbers():
            content.update(array.astype("<i8").tobytes())
        return content.hexdigest()[:16]

    def _numbers(self) -> list[np.ndarray]:
        return [self.groups]


@dataclass(frozen=True, kw_only=True)
class Dataset(Examples):
    """Its rows are in the order train, validation, test."""

    labels: np.ndarray
    class_names: list[str]
    splits: np.ndarray
    units: np.ndarray
    """Rows with the same number share an input or an author, and must stay together."""
    source_rows: np.ndarray
    """Each row's index among the `TableRows` that were read."""
    target: Target = field(default_factory=Classes)
    targets: np.ndarray | None = None
    attribute: Groups = field(default_factory=Groups)
    places: np.ndarray | None = None

    @property
    def answers(self) -> Answers:
        return Answers(self.target, self.class_names, self.labels, self.targets)

    def perfect_counts(self, at: slice) -> np.ndarray:
        """Of a model that is right on these rows."""
        arrays = {name: getattr(self, name) for name in ("labels", "groups", "targets", "places")}
        sizes: dict[str, Any] = {"n_classes": len(self.class_names), "n_groups": len(self.group_names)}
        truth = Truth(
            target=self.target, **sizes, **{key: each[at] for key, each in arrays.items() if each is not None}
        )
        return truth.count(truth.answers)

    def rows_of(self, split: str) -> slice:
        start, end = np.searchsorted(self.splits, [SPLITS.index(split), SPLITS.index(split) + 1])
        return slice(int(start), int(end))

    def cell_sizes(self, split: str) -> np.ndarray:
        """[groups + 1, classes]; the last group is the unknown one."""
        labels, groups = self.labels[self.rows_of(split)], self.groups[self.rows_of(split)]
        return cell_sizes(labels, groups, n_classes=len(self.class_names), n_groups=len(self.group_names))

    def _numbers(self) -> list[np.ndarray]:
        exact = [(1e6 * np.nan_to_num(each)).round() for each in (self.targets, self.places) if each is not None]
        return [self.groups, self.labels, self.splits, *exact]


def load_dataset(data: DataSection, *, needs_groups: bool = True) -> Dataset:
    """Without `needs_groups`, rows that have no two groups to compare are all of unknown group."""
    rows = TableRows(data.sources, [*_input_columns(data), data.label, data.split, data.group])
    column = label_column(rows, data.target)
    inputs, kept = _read_inputs(rows, data, column.required)
    splits = given_splits(rows, data, kept)
    labelled = column.labelled(kept, splits)
    kept, splits = kept[labelled], splits[labelled]
    answers, grouping = column.read(kept), read_grouping(rows, data.sensitive, kept, needs_groups=needs_groups)
    contents = digests(inputs[row] for row in kept)
    authors = rows.texts(data.group) if data.group else [""] * len(rows)
    authors = [key_of(authors[row]) for row in kept]
    units = find_units(contents, authors)
    cells = (grouping.groups + 1) * len(answers.names) + answers.labels
    splits = carve(splits, units, cells, holdout=data.holdout, seed=data.seed)
    for index, name in enumerate(SPLITS):
        if index not in splits:
            together = f", or too few values of {data.group!r}" if data.group else ""
            raise InputError(
                f"{rows.name} leaves no rows for the {name} split: it has too few distinct rows{together}."
            )
    if isinstance(inputs, list):
        loosely = digests([" ".join(inputs[row].casefold().split()) for row in kept])
        warn_of_overlap(loosely, splits, "text", " (case and spacing aside)")
    else:
        warn_of_overlap(contents, splits, "embedding")
    warn_of_overlap(authors, splits, f"{data.group!r} value")
    answers, grouping = column.settled(answers, kept, splits), grouping.settled(splits != TEST)
    order = np.argsort(splits, kind="stable")
    return Dataset(
        inputs=_take(inputs, kept[order]) if isinstance(inputs, list) else rows.rearranged(inputs, kept[order]),
        labels=answers.labels[order],
        class_names=answers.names,
        target=answers.target,
        targets=None if answers.targets is None else answers.targets[order],
        groups=grouping.groups[order],
        group_names=grouping.names,
        attribute=grouping.attribute,
        places=None if grouping.places is None else grouping.places[order],
        splits=splits[order],
        units=units[order],
        source_rows=kept[order],
    )


def load_other_domain(data: OtherDomain) -> Examples:
    """The rows of another table that have a sensitive label."""
    rows = TableRows({"path": data.path}, _input_columns(data))
    inputs, kept = _read_inputs(rows, data, {})
    groups, names = read_groups(rows, data.sensitive)
    kept = kept[groups[kept] != UNKNOWN]
    return Examples(inputs=_take(inputs, kept), groups=groups[kept], group_names=names)


def _input_columns(data: Inputs) -> list[str | None]:
    return [data.text, data.embedding, *(attribute.column for attribute in data.sensitive)]


def _read_inputs(
    rows: TableRows, data: Inputs, required: dict[str, list[str]]
) -> tuple[list[str] | np.ndarray, np.ndarray]:
    """Every row's text or vector, and the rows that have one and the other `required` values."""
    if data.text is None:
        return rows.vectors(data.embedding or ""), rows.filled(required)
    texts = rows.texts(data.text)
    return texts, rows.filled({data.text: texts} | required)


def _take(inputs: list[str] | np.ndarray, rows: np.ndarray) -> list[str] | np.ndarray:
    if np.array_equal(rows, np.arange(len(inputs))):
        return inputs
    return inputs[rows] if isinstance(inputs, np.ndarray) else [inputs[row] for row in rows]
