"""Forms of the measures that have a gradient: a row counts for each class by its probability. Shares, not points."""

import torch
from torch import Tensor

from fairsearch.metrics.measures import FAIRNESS, Measures
from fairsearch.metrics.rates import false_positive_rates, selection_rates, true_positive_rates


def squared_gap(probabilities: Tensor, in_class: Tensor, in_group: Tensor, measures: Measures, least: float) -> Tensor:
    """[...] from `probabilities` [..., C, B], `in_class` [C, B] and `in_group` [B, G].

    A rate needs `least` rows. A plug-in's measure has no smooth form, so the gap in recall stands in for it.
    """
    among = {true_positive_rates: in_class, false_positive_rates: 1 - in_class, selection_rates: in_class * 0 + 1}
    spreads, comparable = [], in_class.sum(1) > 0
    for rate in FAIRNESS.get(measures.fairness, FAIRNESS["tpr_gap"]).rates:
        rows = among[rate] @ in_group
        rates, small = (probabilities * among[rate]) @ in_group / rows.clamp(min=least), rows < least
        spreads.append(rates.masked_fill(small, 0).amax(-1) - rates.masked_fill(small, 1).amin(-1))
        comparable = comparable & ((~small).sum(1) >= 2)
    if measures.positive is not None:
        comparable = comparable & (torch.arange(len(in_class), device=in_class.device) == measures.positive)
    return (torch.stack(spreads).amax(0).square() * comparable).sum(-1) / comparable.sum().clamp(min=1)


def performance(probabilities: Tensor, in_class: Tensor, in_group: Tensor, measures: Measures) -> Tensor:
    """For `probabilities` [C, B]. Balanced accuracy stands in for a plug-in's measure."""
    right, rows = probabilities * in_class, in_class.sum(1)
    if measures.performance == "accuracy":
        return right.sum() / rows.sum()
    if measures.performance == "worst_group_accuracy":
        sizes = in_group.sum(0)
        return (right.sum(0) @ in_group / sizes.clamp(min=1))[sizes >= measures.min_cell].min()
    whole = (rows + probabilities.sum(1)) / 2 if measures.performance == "macro_f1" else rows
    return (right.sum(1) / whole.clamp(min=1))[rows > 0].mean()
