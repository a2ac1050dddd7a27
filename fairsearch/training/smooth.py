"""The gap in a form that has a gradient: a row counts for each class by its probability. A share, not points."""

import torch
from torch import Tensor

from fairsearch.metrics.measures import Measures

_BEYOND_ANY_RATE = 1e3


def squared_gap(
    outputs: Tensor,
    truth: Tensor,
    in_class: Tensor,
    in_group: Tensor,
    measures: Measures,
    *,
    least: float,
    blur: float = 1,
) -> Tensor:
    """[...] from `outputs` [..., O, B], `in_class` [C, B] and `in_group` [B, G]. A rate needs `least` rows."""
    gap, spreads, comparable = measures.gap, [], in_class.sum(1) > 0
    for rate in gap.rates:
        rows = (counted := rate.among(in_class)) @ in_group
        values = measures.target.soft(outputs, truth, blur, rate)
        rates, small = (values * counted) @ in_group / rows.clamp(min=least), rows < least
        highest, lowest = (rates.masked_fill(small, side * _BEYOND_ANY_RATE) for side in (-1, 1))
        spread = highest.amax(-1) - lowest.amin(-1)
        spreads.append(spread / highest.amax(-1).clamp(min=0.01) if gap.is_ratio else spread)
        comparable = comparable & ((~small).sum(1) >= 2)
    if gap.positive is not None:
        comparable = comparable & (torch.arange(len(in_class), device=in_class.device) == gap.positive)
    return (torch.stack(spreads).amax(0).square() * comparable).sum(-1) / comparable.sum().clamp(min=1)
