"""The labelled rows on which thresholds and scorers are chosen and measured."""

from dataclasses import dataclass

import numpy as np

from fairsearch.config.policies import LabelledData
from fairsearch.data.splits import TEST, deal, find_units, given_splits
from fairsearch.errors import InputError, listed
from fairsearch.storage import fingerprint
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import key_of

YES = {"1", "true", "yes", "y", "x", "policy", "positive"}
NO = {"0", "false", "no", "n", "other", "negative", "not policy"}


@dataclass(frozen=True, kw_only=True)
class Labelled:
    texts: list[str]
    labels: np.ndarray
    """True for a policy."""
    rows: np.ndarray
    """Each one's row in the source, from 1."""
    units: np.ndarray
    """Rows of a unit stay together when splitting and resampling."""
    held_out: list[np.ndarray]
    """For each fold, its test rows; the others are its validation rows. Without folds there is one."""

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.texts, self.labels.tolist(), [fold.tolist() for fold in self.held_out]])


def load_labelled(data: LabelledData) -> Labelled:
    rows = TableRows(data.sources, [data.text, data.label, data.split, data.group])
    texts, names = rows.texts(data.text), rows.texts(data.label)
    kept = rows.filled({data.text: texts, data.label: names})
    labels = _read_labels([key_of(names[row]) for row in kept], data, rows, kept)
    groups = rows.texts(data.group) if data.group else [""] * len(rows)
    texts, groups = [texts[row] for row in kept], [key_of(groups[row]) for row in kept]
    # Documents share stock phrases, so with groups equal texts would tie them all into one.
    units = find_units(groups) if data.group else find_units(texts)
    given = given_splits(rows, data, kept) == TEST
    if given.any():
        held_out = [given]
    elif data.group and (count := len(set(units.tolist()))) < (data.folds or 2):
        raise InputError(
            f"{rows.name}: each {data.group!r} is kept whole, and {count} cannot fill {data.folds or 2} folds. "
            "Use fewer with data.folds, or leave data.group out (--set data.group=null)."
        )
    else:
        parts = deal(units, labels.astype(int), [1.0] * (data.folds or 2), data.seed)
        held_out = [parts == part for part in range(data.folds)] if data.folds else [parts == 1]
    tested = np.any(held_out, axis=0)
    if not all(fold.any() for fold in held_out) or any(
        len(set(labels[part])) < 2 for part in (tested, *(~fold for fold in held_out))
    ):
        together = f", and each {data.group!r} is kept whole" if data.group else ""
        raise InputError(
            f"{rows.name}: validation and test each need policies and other rows, but {labels.sum()} of {len(labels)} "
            f"rows are policies{together}. Label more, use fewer folds, or leave data.group out."
        )
    return Labelled(texts=texts, labels=labels, rows=kept + 1, units=units, held_out=held_out)


def _read_labels(keys: list[str], data: LabelledData, rows: TableRows, kept: np.ndarray) -> np.ndarray:
    if data.positive is None:
        for row, key in zip(kept, keys, strict=True):
            if key not in YES | NO:
                raise InputError(
                    f"{rows.where(row)}: the label {key!r} is neither 1 nor 0, yes nor no. "
                    "Name the value that marks a policy as data.positive."
                )
    positive = YES if data.positive is None else {key_of(data.positive)}
    labels = np.array([key in positive for key in keys])
    if labels.all() or not labels.any():
        kind = "a policy" if labels.all() else "no policy"
        raise InputError(
            f"{rows.name} has a single class: every row is {kind} (labels: {listed(sorted(set(keys)))}). "
            "A threshold needs rows of both kinds."
        )
    return labels
