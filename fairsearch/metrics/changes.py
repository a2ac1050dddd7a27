"""How many of a model's answers another model changes, and for whom."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairsearch.metrics.consistency import changed
from fairsearch.metrics.rows import Rows


def count_changes(rows: Rows, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """[groups + 1, columns]: the rows; those whose answer changes; and for classes, those that change to each."""
    moved = changed(before, np.arange(len(rows)), after)
    to_class = moved[:, None] & rows.target.by_part(after, rows.n_parts) if after.ndim == 1 else moved[:, None][:, :0]
    return rows.membership.matrix.T @ np.column_stack([np.ones(len(rows)), moved, to_class])


def described_changes(counts: np.ndarray, groups: Sequence[str], classes: Sequence[str]) -> dict[str, Any]:
    """What `count_changes` gave, as JSON."""

    def described(own: np.ndarray) -> dict[str, Any]:
        rows, moved, *to_class = own.round(1).tolist()
        return {
            "rows": rows,
            "changed": moved,
            "to": {name: n for name, n in zip(classes, to_class, strict=False) if n},
        }

    named = zip([*groups, "(unknown)"], counts, strict=True)
    by_group = [{"group": name} | described(own) for name, own in named if own[0] >= 1]
    return described(counts.sum(0)) | {"groups": by_group}
