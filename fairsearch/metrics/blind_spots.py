"""When the cells that a gap leaves out matter, so that a high fairness shows nothing.

Each finding is a sentence that ends with the rows that would settle it.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from fairsearch.errors import counted, listed
from fairsearch.metrics.counts import UNWEIGHTED, plane
from fairsearch.metrics.gaps import Gap
from fairsearch.metrics.rates import Rate, true_positive_rates

AND = " & "
"""Between the parts of an intersection's name."""
STRAY_ROWS = 2
"""So few rows show nothing, however they fare."""
_MOST_ROWS_LEFT_OUT, _MOST_CLASSES_LEFT_OUT = 0.1, 0.25
_FALSE_ALARMS = 0.05


@dataclass(frozen=True, kw_only=True)
class Names:
    classes: list[str]
    groups: list[str]
    expected: Collection[int] = ()
    """The groups that must be compared even if these rows hardly have them, since the model will meet them."""


def classes_not_compared(gap: Gap, counts: np.ndarray, min_cell: int, names: Names) -> list[str]:
    """If too much of the task is in no comparison. That depends on the rows, not on the model."""
    counted_classes, (rows, compared) = gap.classes(counts), _comparisons(gap, counts, min_cell)
    left_out, class_rows = counted_classes & ~compared, plane(counts, UNWEIGHTED).sum(0)
    if (
        compared.sum() < min(2, max(1, counted_classes.sum()))
        or class_rows[left_out].sum() > _MOST_ROWS_LEFT_OUT * class_rows[counted_classes].sum()
        or (left_out & (class_rows >= min_cell)).sum() > _MOST_CLASSES_LEFT_OUT * counted_classes.sum()
    ):
        largest = sorted(np.flatnonzero(left_out).tolist(), key=lambda label: -class_rows[label])
        cells = [
            (group, label) for label in largest for group in np.argsort(-rows[:, label], kind="stable")[:2].tolist()
        ]
        which = listed(repr(names.classes[label]) for label in largest) or "two classes"
        return [f"The groups cannot be compared in {which}. {_settled_by(gap, cells, rows, min_cell, names)}".strip()]
    return []


def groups_not_compared(gap: Gap, counts: np.ndarray, min_cell: int, names: Names) -> Iterator[str]:
    """The groups that are in no comparison, though they are more than a handful of rows."""
    sizes, (rows, compared) = plane(counts, UNWEIGHTED)[:-1], _comparisons(gap, counts, min_cell)
    in_some_rate = np.max([rate.rows(counts) for rate in gap.rates], 0)
    for group in np.flatnonzero((in_some_rate[:, compared] < min_cell).all(1)).tolist():
        if sizes[group].sum() >= min_cell or group in names.expected:
            nearest = np.flatnonzero(compared)[rows[group, compared].argmax()]
            settled = _settled_by(gap, [(group, nearest)], rows, min_cell, names)
            yield f"The group {names.groups[group]!r} is in no comparison. {settled}"


def beyond_chance(gap: Gap, counts: np.ndarray, min_cell: int, names: Names) -> Iterator[str]:
    """The left-out cells that differ from the rest of their class by more than chance explains.

    A group's left-out cells are also tested together, since each may be too small to show anything alone.
    """
    tests: list[tuple[Rate, int, np.ndarray]] = []
    for rate in gap.rates:
        rows = rate.rows(counts)
        small = gap.classes(counts) & (rows >= 1) & (rows < min_cell) & (rows.sum(0) > rows)
        for group in np.flatnonzero(small.any(1)).tolist():
            labels = np.flatnonzero(small[group])
            sets = [*labels[:, None], *([labels] if len(labels) > 1 and rate is true_positive_rates else [])]
            tests += [(rate, group, each) for each in sets if rows[group, each].sum() > STRAY_ROWS]
    for rate, group, labels in tests:
        chance, value = rate.surprise(counts, group, labels)
        if chance < _FALSE_ALARMS / len(tests):
            cells = [(group, int(label)) for label in labels]
            yield (
                f"The {rate.name.replace('_', ' ')} of {names.groups[group]!r} in "
                f"{listed(repr(names.classes[label]) for label in labels)} is {value}. Chance does not explain that, "
                f"but the rows are too few to count. {_settled_by(gap, cells, rate.rows(counts), min_cell, names)}"
            )


def _comparisons(gap: Gap, counts: np.ndarray, min_cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows [groups, classes] behind each comparison, and in which classes there is one."""
    rows = np.stack([rate.rows(counts) for rate in gap.rates])
    return rows.min(0), gap.classes(counts) & ((rows >= min_cell).sum(1) >= 2).all(0)


def _settled_by(gap: Gap, cells: list[tuple[int, int]], rows: np.ndarray, min_cell: int, names: Names) -> str:
    def place(group: int, label: int) -> str:
        by_cell = all(rate.of == "own" for rate in gap.rates)
        return f"{names.classes[label]} / {names.groups[group]}" if by_cell else names.groups[group]

    needs = [
        f"{counted(math.ceil(min_cell - rows[cell]), 'more row')} of {place(*cell)}"
        for cell in cells
        if rows[cell] < min_cell
    ]
    return f"It takes at least {listed(dict.fromkeys(needs))}." if needs else ""
