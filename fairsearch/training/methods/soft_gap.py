"""A penalty on the search's own measure of fairness, with probabilities in place of predictions.

The gap is taken within each batch, so this method wants batches in which every cell has some rows.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fairsearch.training.method import Batch, Method, descend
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

    def __init__(self, members: Sequence[SoftGapSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        rows = data.problem.splits["train"].rows
        self.beta, self.row_weights = self.each("beta"), data.new(rows.weight[:, None] / rows.weight.mean())
        self.measured_truth = data.tensor(rows.truth)
        """In a repair, `truth` holds the original's scores too."""
        self.recent: deque[tuple[Tensor, Tensor]] = deque()
        """In fine-tuning: the last batches' rows and logits."""

    def loss(self, batch: Batch) -> Tensor:
        _, logits = self.classifier.run(batch.inputs)
        return self._loss(batch, logits, batch.rows, logits)

    def tuning_step(self, batch: Batch) -> None:
        """An encoder's batch is too small to hold a gap, so it is taken over the last `batch_size` rows' logits."""
        with descend(self.optimiser) as losses:
            _, logits = self.classifier.run(batch.inputs)
            self.recent.append((batch.rows, fixed := logits.detach()))
            rows, earlier = torch.cat([rows for rows, _ in self.recent]), [each for _, each in self.recent][:-1]
            # Only this batch has a gradient, so it stands for all of those rows.
            pooled = torch.cat([*earlier, fixed + len(rows) / len(batch.rows) * (logits - fixed)], 1)
            losses.append(self._loss(batch, logits, rows, pooled))
        if len(rows) >= self.settings.batch_size:
            self.recent.popleft()

    def _loss(self, batch: Batch, logits: Tensor, rows: Tensor, of_rows: Tensor) -> Tensor:
        """The batch's own loss, and the gap among `rows`, whose logits are `of_rows`."""
        measures, truth = self.data.problem.measures, self.measured_truth[rows]
        in_class = measures.target.in_parts(one_hot(self.labels[rows], self.n_classes, self.data.dtype).T, truth)
        in_group = self.shares[rows] * self.row_weights[rows]
        gap = squared_gap(of_rows.mT, truth, in_class, in_group, measures, least=2)
        return self.weigh(batch, self.target.losses(logits, batch.answers)).mean(1) + self.beta * gap
