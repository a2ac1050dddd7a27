"""Post-processing, after LinearPost (Xian and Zhao 2024): shift each class's score by the groups guessed from the text.

The shift of class c is the sum over groups g of shifts[c, g] times the guessed probability of g. These add up to
one, so what all groups share moves the class as a whole: with two classes, that is the decision threshold, and with
tags it is each tag's own.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.optimisers import LBFGS
from fairsearch.training.problem import Problem, to_tensor
from fairsearch.training.smooth import squared_gap
from fairsearch.training.stack import one_hot

_MOST_ROWS = 50_000
_BLUR = 0.12
"""How softly a row near the boundary counts, in deviations of the logits. It keeps the fit off single rows."""
_RIDGE = 2000.0
"""Over the number of rows: the points of performance that a shift of one deviation in every class must earn."""


def shifted(logits: np.ndarray, chances: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """`logits` [rows, C], `chances` [rows, C or more, G] and `shifts` [C, G]."""
    return logits + (chances[:, : len(shifts)] * shifts).sum(2)


def fit_shifts(logits: np.ndarray, problem: Problem, weights: Sequence[float]) -> list[np.ndarray]:
    """For each rising weight, the shifts that maximise performance minus that weight times the squared gap.

    Both are in points. `logits` are of the validation rows, from models that did not train on them.
    """
    every = slice(None, None, -(-len(logits) // _MOST_ROWS))
    rows, all_chances, measures = (
        problem.rows["validation"][every],
        problem.splits["validation"].chances,
        problem.measures,
    )
    assert all_chances is not None
    target, truth, outputs = measures.target, to_tensor(rows.truth), logits.shape[1]
    scale, row_weights = target.spread(logits), to_tensor(rows.weight / rows.weight.mean())
    scores, chances = (
        to_tensor(logits[every].T / scale),
        to_tensor(all_chances[every, :outputs].transpose(1, 2, 0).copy()),
    )
    in_class = target.in_parts(one_hot(to_tensor(rows.strata), problem.n_strata, torch.float32).T, truth).contiguous()
    shares = to_tensor(rows.membership.matrix)[:, :-1]
    in_group, cells = (
        shares * row_weights.unsqueeze(1),
        (in_class * row_weights, shares[:, shares.sum(0) >= measures.min_cell]),
    )
    shifts, found = torch.zeros(outputs, 1, chances.shape[1], requires_grad=True), []
    for weight in weights:
        solver = LBFGS([shifts], max_iter=20, tolerance_change=1e-4, line_search_fn="strong_wolfe")

        def loss(weight: float = weight, solver: LBFGS = solver) -> Tensor:
            solver.zero_grad()
            moved = scores + (shifts @ chances).squeeze(1)
            gap = squared_gap(moved, truth, in_class, in_group, measures, least=measures.min_cell, blur=_BLUR)
            total = weight * 1e4 * gap + _RIDGE / len(rows) * shifts.square().mean(2).sum()
            total -= 100 * target.soft_performance(measures.performance, moved, truth, _BLUR, cells)
            total.backward()
            return total

        solver.step(loss)
        found.append(scale * shifts.detach().squeeze(1).numpy())
    return found
