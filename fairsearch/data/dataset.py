"""A classification table as the search needs it: inputs, labels, groups and splits, checked."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsearch.config.data import DataSection, Inputs, OtherDomain
from fairsearch.data.classes import read_classes
from fairsearch.data.groups import read_groups, read_groups_if_any
from fairsearch.data.missing import is_label_mark
from fairsearch.data.rows import Rows
from fairsearch.data.splits import SPLITS, TEST, TRAIN, carve, find_units, given_splits, warn_of_overlap
from fairsearch.data.values import key_of, used_first
from fairsearch.errors import InputError, counted, listed
from fairsearch.metrics.counts import UNKNOWN, cell_sizes
from fairsearch.notices import warn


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
    """Each row's index among the `Rows` that were read."""

    def rows_of(self, split: str) -> slice:
        start, end = np.searchsorted(self.splits, [SPLITS.index(split), SPLITS.index(split) + 1])
        return slice(int(start), int(end))

    def cell_sizes(self, split: str) -> np.ndarray:
        """[groups + 1, classes]; the last group is the unknown one."""
        labels, groups = self.labels[self.rows_of(split)], self.groups[self.rows_of(split)]
        return cell_sizes(labels, groups, n_classes=len(self.class_names), n_groups=len(self.group_names))

    def _numbers(self) -> list[np.ndarray]:
        return [self.groups, self.labels, self.splits]


def digests(inputs: Sequence[str] | np.ndarray) -> list[bytes]:
    contents = (item.encode(errors="replace") if isinstance(item, str) else item.tobytes() for item in inputs)
    return [hashlib.sha256(content).digest()[:16] for content in contents]


def load_dataset(data: DataSection, *, needs_groups: bool = True) -> Dataset:
    """Without `needs_groups`, rows that have no two groups to compare are all of unknown group."""
    rows = Rows(data.sources, [*_input_columns(data), data.label, data.split, data.group])
    label_texts = rows.named(rows.texts(data.label), data.label)
    inputs, kept = _read_inputs(rows, data, {data.label: label_texts})
    splits = given_splits(rows, data, kept)
    labelled = _labelled([label_texts[row] for row in kept], splits, data.label)
    kept, splits = kept[labelled], splits[labelled]
    labels, class_names = read_classes([label_texts[row] for row in kept], data.label, rows, advice="empty those cells")
    groups, group_names = (read_groups if needs_groups else read_groups_if_any)(rows, data.sensitive)
    groups, contents = groups[kept], digests(_take(inputs, kept))
    authors = rows.texts(data.group) if data.group else [""] * len(rows)
    authors = [key_of(authors[row]) for row in kept]
    units = find_units(contents, authors)
    splits = carve(splits, units, (groups + 1) * len(class_names) + labels, holdout=data.holdout, seed=data.seed)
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
    labels, class_names = used_first(labels, class_names, splits != TEST)
    if needs_groups or (groups != UNKNOWN).any():
        groups, group_names = used_first(groups, group_names, splits != TEST)
    _check_classes(labels[splits == TRAIN], class_names, data.label, rows.name)
    order = np.argsort(splits, kind="stable")
    return Dataset(
        inputs=_take(inputs, kept[order]),
        labels=labels[order],
        class_names=class_names,
        groups=groups[order],
        group_names=group_names,
        splits=splits[order],
        units=units[order],
        source_rows=kept[order],
    )


def load_other_domain(data: OtherDomain) -> Examples:
    """The rows of another table that have a sensitive label."""
    rows = Rows({"path": data.path}, _input_columns(data))
    inputs, kept = _read_inputs(rows, data, {})
    groups, names = read_groups(rows, data.sensitive)
    kept = kept[groups[kept] != UNKNOWN]
    return Examples(inputs=_take(inputs, kept), groups=groups[kept], group_names=names)


def _input_columns(data: Inputs) -> list[str | None]:
    return [data.text, data.embedding, *(attribute.column for attribute in data.sensitive)]


def _read_inputs(rows: Rows, data: Inputs, required: dict[str, list[str]]) -> tuple[list[str] | np.ndarray, np.ndarray]:
    """Every row's text or vector, and the rows that have one and the other `required` values."""
    if data.text is None:
        return rows.vectors(data.embedding or ""), rows.filled(required)
    texts = rows.texts(data.text)
    return texts, rows.filled({data.text: texts} | required)


def _take(inputs: list[str] | np.ndarray, rows: np.ndarray) -> list[str] | np.ndarray:
    if np.array_equal(rows, np.arange(len(inputs))):
        return inputs
    return inputs[rows] if isinstance(inputs, np.ndarray) else [inputs[row] for row in rows]


def _labelled(labels: list[str], splits: np.ndarray, column: str) -> np.ndarray:
    """Which rows have a label. Published test sets often hide theirs behind a mark that no training row has."""
    trained = {key_of(label) for label, split in zip(labels, splits.tolist(), strict=True) if split == TRAIN}
    marks = {label for label in set(labels) if is_label_mark(label) and key_of(label) not in trained}
    hidden = np.array([label in marks for label in labels]) & bool(trained)
    if hidden.any():
        warn(
            f"Left out {counted(int(hidden.sum()), 'row')} as unlabelled: {column!r} is "
            f"{listed(map(repr, sorted(marks)))}, which no training row has."
        )
    return ~hidden


def _check_classes(train_labels: np.ndarray, names: list[str], column: str, source: str) -> None:
    trained = set(train_labels.tolist())
    if len(trained) < 2:
        raise InputError(
            f"{source}: {column!r} has the single class {names[trained.pop()]!r} in training; two are needed."
        )
    if absent := [repr(name) for label, name in enumerate(names) if label not in trained]:
        warn(f"No training row has the class {listed(absent)}, so no model can learn it.")
