"""Deep feature reweighting (Kirichenko et al. 2023): train plainly, then refit the output layer, balanced.

The refit uses rows that the network has not seen, since it has learnt the rare cells of the others by heart.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.draws import Stream, batches
from fairsearch.training.evaluation import run_chunks
from fairsearch.training.method import Batch, Method
from fairsearch.training.methods.balanced import Balanced, BalancedSettings
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.methods.last_layer import fit_last_layer, paired_apart, spread_rows
from fairsearch.training.problem import Placed
from fairsearch.training.stack import Classifier

_EVERY = 4
"""One row in so many is kept back for the refit."""


class FeatureReweighting(CrossEntropy, Balanced):
    """Its steps are `CrossEntropy`'s; `Balanced` gives the weights of the refit."""

    follows_tuning = True

    def __init__(self, members: Sequence[BalancedSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        self.seen = np.flatnonzero(np.arange(len(self.labels)) % _EVERY)

    def batches(self, stream: Stream, epoch: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
        size = self.settings.batch_size
        rows, shuffles = batches(self.seed, stream, epoch, steps=steps, batch_size=size, n_rows=len(self.seen))
        return self.seen[rows], shuffles

    def loss(self, batch: Batch) -> Tensor:
        """Plain, and blind to the rows that are kept back, which an encoder's batches do hold."""
        losses = self.target.losses(self.classifier.run(batch.inputs)[1], batch.answers)
        return (Method.weigh(self, batch, losses) * (batch.rows % _EVERY > 0)).mean(1)

    def finish(self, weights: Tensor) -> Tensor:
        rows = spread_rows(self, _EVERY)
        for member, row_weights in enumerate(self.weigh(rows, weights.new_ones(1))):
            classifier, hidden = Classifier(self.classifier.shapes, weights[member : member + 1]), rows.inputs
            if self.settings.hidden_layers:
                hidden = torch.cat([chunk[0] for chunk, _ in run_chunks(classifier, rows.inputs)])
            penalty = paired_apart(self, member, classifier)
            fit_last_layer(self, hidden.double(), rows, row_weights, classifier.layers[-1], penalty)
        return weights
