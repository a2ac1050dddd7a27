"""From a column of labels to one class a row."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fairsearch import limits
from fairsearch.data.missing import is_label_mark
from fairsearch.errors import InputError, listed
from fairsearch.notices import warn
from fairsearch.tables.codes import codes_by_key
from fairsearch.tables.rows import TableRows
from fairsearch.tables.values import categories, number_meant


def read_classes(texts: Sequence[str], column: str, rows: TableRows, *, advice: str) -> tuple[np.ndarray, list[str]]:
    """Each text's class, and the classes' names.

    `advice` says how to leave out a value that is no class. It may name `{column}` and `{value}`.
    """
    labels, names = categories(texts, column, codes_by_key(rows.names_of_codes(column)))
    if len(names) > limits.CLASSES:
        raise InputError(
            f"{rows.name}: {column!r} has {len(names):,} values, over the limit of {limits.CLASSES:,} classes."
        )
    for name in filter(is_label_mark, names if set(names) != {"-1", "1"} else ()):
        remedy = advice.format(column=column, value=name)
        warn(f"In {column!r}, {name!r} is taken as a class. If it means no label, {remedy}.")
    by_number = defaultdict(list)
    for name in names:
        by_number[number_meant(name)].append(repr(name))
    if alike := [" and ".join(same) for number, same in by_number.items() if number is not None and len(same) > 1]:
        warn(
            f"In {column!r}, these are taken as different classes: {listed(alike)}. If they are one, spell them alike."
        )
    return labels, names
