"""FairBatch (Roh et al. 2021): after each epoch, sample more of the group that a class serves worst."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.draws import Stream, generator
from fairsearch.training.method import Batch, Draws, Method, descend
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings, setting
from fairsearch.training.stack import one_hot

# A cell keeps this much of its share of the rows, since one that is never drawn has no loss to compare.
_FLOOR = 0.05


@dataclass(frozen=True, kw_only=True)
class FairBatchSettings(GroupSettings):
    alpha: float = setting(0.02, most=1, own=True)
    """How much of a class's probability moves from one group to another after an epoch."""


class FairBatch(Method):
    settings_class = FairBatchSettings
    needs_groups = "training"

    def __init__(self, members: Sequence[FairBatchSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        cells = self.membership("train").likeliest % (self.n_groups + 1)
        cells = cells + data.problem.splits["train"].labels * (self.n_groups + 1)
        sizes = np.bincount(cells, minlength=self.n_classes * (self.n_groups + 1)).reshape(self.n_classes, -1)
        self.rows_by_cell = data.new(np.argsort(cells, kind="stable"))
        self.sizes, self.starts = data.new(sizes.ravel()), data.new(np.cumsum(sizes) - sizes.ravel())
        self.last_cell = int(cells.max())
        self.natural = data.new(sizes / sizes.sum())
        self.probabilities = self.natural.repeat(len(members), 1, 1)
        self.move = self.each("alpha").view(-1, 1, 1) * self.natural.sum(1, keepdim=True)
        self.loss_sums, self.drawn = (torch.zeros_like(self.probabilities[:, :, :-1]) for _ in range(2))

    def in_group(self, batch: Batch) -> Tensor:
        """Rows are drawn from cells, so each belongs wholly to its likeliest group."""
        assert batch.groups is not None
        return one_hot(batch.groups, self.n_groups, self.data.dtype)

    def sample(self, epoch: int) -> dict[str, np.ndarray]:
        shape = self.settings.n_d, 2, self.settings.batch_size
        return {"uniform": generator(self.seed, Stream.SAMPLER, epoch).random(shape, np.float32)}

    def run_epoch(self, draws: Draws) -> None:
        self.loss_sums.zero_()
        self.drawn.zero_()
        bounds = self.probabilities.flatten(1).cumsum(1)
        for for_cell, for_row in draws["uniform"]:
            cells = torch.searchsorted(bounds, for_cell * bounds[:, -1:], right=True).clamp(max=self.last_cell)
            within = torch.minimum((for_row * self.sizes[cells]).long(), self.sizes[cells] - 1)
            self.step(self.batch(self.rows_by_cell[self.starts[cells] + within]))
        self.shift()

    def tuning_step(self, batch: Batch) -> None:
        """An encoder's batches are drawn evenly, so a row weighs as much more as it would have been drawn."""
        assert batch.groups is not None
        if self.drawn[0].sum() >= self.settings.n_d * self.settings.batch_size:
            self.shift()
            self.loss_sums.zero_()
            self.drawn.zero_()
        weights = (self.probabilities / self.natural)[:, batch.labels, batch.groups % (self.n_groups + 1)]
        with descend(self.optimiser) as losses:
            hidden, logits = self.classifier.run(batch.inputs)
            own = self.target.losses(logits, batch.answers)
            losses.append((weights * self.weigh(batch, own)).mean(1) + self.penalty(batch, hidden, own))

    def penalty(self, batch: Batch, hidden: Tensor, losses: Tensor) -> float:
        in_cell = self.in_cell(batch).expand(len(losses), -1, -1, -1)
        self.loss_sums += torch.einsum("pb,pbcg->pcg", losses.detach(), in_cell)
        self.drawn += in_cell.sum(1)
        return 0.0

    def shift(self) -> None:
        """Within each class, move probability from the group with the lowest loss to that with the highest."""
        mean, unseen = self.loss_sums / self.drawn.clamp(min=1), self.drawn == 0
        worst = one_hot(mean.masked_fill(unseen, -torch.inf).argmax(2), self.n_groups + 1, mean.dtype)
        best = one_hot(mean.masked_fill(unseen, torch.inf).argmin(2), self.n_groups + 1, mean.dtype)
        spare = ((self.probabilities - _FLOOR * self.natural) * best).sum(2, keepdim=True)
        self.probabilities += torch.minimum(self.move, spare.clamp(min=0)) * (worst - best)

    def state(self) -> dict[str, Tensor]:
        return super().state() | {"probabilities": self.probabilities}
