"""The gap in a form that has a gradient: a row counts for each class by its probability. A share, not points."""

import torch
from torch import Tensor

from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rates import false_positive_rates, selection_rates

_BEYOND_ANY_RATE = 1e3


def squared_gap(values: Tensor, in_class: Tensor, in_group: Tensor, measures: Measures, least: float) -> Tensor:
    """[...] from the target's `soft` values [..., C, B], `in_class` [C, B] and `in_group` [B, G].

    A rate needs `least` rows.
    """
    among = {false_positive_rates: 1 - in_class, selection_rates: torch.ones_like(in_class)}
    spreads, comparable = [], in_class.sum(1) > 0
    for rate in measures.gap.rates:
        rows = (counted := among.get(rate, in_class)) @ in_group
        rates, small = (values * counted) @ in_group / rows.clamp(min=least), rows < least
        highest, lowest = (rates.masked_fill(small, side * _BEYOND_ANY_RATE) for side in (-1, 1))
        spreads.append(highest.amax(-1) - lowest.amin(-1))
        comparable = comparable & ((~small).sum(1) >= 2)
    if measures.positive is not None:
        comparable = comparable & (torch.arange(len(in_class), device=in_class.device) == measures.positive)
    return (torch.stack(spreads).amax(0).square() * comparable).sum(-1) / comparable.sum().clamp(min=1)
