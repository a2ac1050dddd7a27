"""A penalty on the search's own measure of fairness, with probabilities in place of predictions.

The gap is taken within each batch, so this method wants batches in which every cell has some rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from fairsearch.training.method import Batch, Method
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings, setting
from fairsearch.training.smooth import squared_gap
from fairsearch.training.stack import one_hot


@dataclass(frozen=True, kw_only=True)
class SoftGapSettings(GroupSettings):
    beta: float = setting(10.0, least=0, own=True)
    """The weight of the squared gap, which is a share and not in points."""


class SoftGap(Method):
    settings_class = SoftGapSettings
    needs_groups = "training"
    can_tune = False  # An encoder's batches are too small to hold a gap.

    def __init__(self, members: Sequence[SoftGapSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        weight = data.problem.splits["train"].rows.weight
        self.beta, self.row_weights = self.each("beta"), data.new(weight[:, None] / weight.mean())

    def loss(self, batch: Batch) -> Tensor:
        _, logits = self.classifier.run(batch.inputs)
        target, truth, measures = self.target, batch.answers, self.data.problem.measures
        in_class = target.in_parts(one_hot(batch.labels, self.n_classes, self.data.dtype).T, truth)
        in_group = self.in_group(batch) * self.row_weights[batch.rows]
        gap = squared_gap(logits.mT, truth, in_class, in_group, measures, least=2)
        return self.weigh(batch, target.losses(logits, truth)).mean(1) + self.beta * gap
