"""How large `init` makes the test split, and what that split will be able to show."""

import math
from dataclasses import replace

import numpy as np

from fairsearch.data.dataset import Dataset
from fairsearch.errors import listed
from fairsearch.metrics.counts import ROWS
from fairsearch.metrics.estimates import estimate
from fairsearch.metrics.measures import Measures

_USUAL, _MOST = 0.15, 0.25
"""Shares of the rows. With more, the model would lose more than its verdict gains."""
_ENOUGH = 3
"""Times `min_cell`, in a cell of the test split."""
_TYPICALLY_RIGHT = 0.7


def holdout_for(sizes: np.ndarray) -> float | None:
    """From the whole table's rows [groups + 1, parts]. None if the default serves every cell that any share would."""
    least = Measures().min_cell
    smallest = sizes[:-1][sizes[:-1] * _MOST >= least].min(initial=sizes.sum())
    share = min(_MOST, math.ceil(20 * _ENOUGH * least / smallest) / 20)
    return share if share > _USUAL else None


def what_test_shows(dataset: Dataset) -> list[str]:
    """For a model that knows the truth of most rows, and guesses at the rest."""
    rows = dataset.rows[dataset.rows_of("test")]
    defaults = {role: next(iter(getattr(rows.target, role))) for role in ("performance", "fairness")}
    measures = Measures(**defaults, target=rows.target, attribute=rows.attribute)
    right, guessed = rows.tally(rows.truth), rows.tally(np.random.default_rng(0).permutation(rows.truth))
    found = estimate((_TYPICALLY_RIGHT * right + (1 - _TYPICALLY_RIGHT) * guessed)[None], measures, "fairness")
    start = f"{len(rows):,} test rows will judge the winner."
    if found.at_best is None:
        return [f"{start} Too few of them share a {rows.target.part} and a known group to confirm any fairness."]
    shown = replace(found, measured=found.at_best).interval()[0] or 0
    lines = [
        f"{start} With that many, even a perfectly fair model measures a fairness of about {found.at_best:.0f}. "
        f"With 95% confidence, expect them to confirm no more than fairness>={math.floor(shown)}."
    ]
    small = np.argwhere(right[ROWS, :-1] < measures.min_cell)
    if cells := [f"{dataset.class_names[part]} / {dataset.group_names[group]}" for group, part in small]:
        lines.append(f"They can show nothing of {listed(cells)}, with under {measures.min_cell} test rows each.")
    return lines
