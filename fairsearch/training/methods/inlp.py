"""Iterative nullspace projection (Ravfogel et al. 2020), on the last hidden layer of a trained classifier.

Again and again, a linear model learns the group and what it reads is projected away. The output layer is then
fitted anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from fairsearch.training.evaluation import run_chunks
from fairsearch.training.method import Batch
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.methods.last_layer import centred_within, fit_last_layer, paired_apart, spread_rows
from fairsearch.training.problem import Placed
from fairsearch.training.settings import GroupSettings, setting
from fairsearch.training.stack import Classifier, Layer, Stack, affine


@dataclass(frozen=True, kw_only=True)
class ProjectionSettings(GroupSettings):
    hidden_layers: int = setting(2, most=16)
    projections: int = setting(8, most=1000, own=True)
    ridge: float = setting(1e-3, own=True)
    """The linear models' L2 penalty, in units of the hidden layer's mean variance. With a weak one they read directions
    that hardly vary, and removing those changes little."""
    independence: Literal["marginal", "conditional"] = "marginal"
    """`conditional` learns the group from how rows differ within their class."""


class ProjectedClassifier(Classifier):
    """The projection is stored last, so that what comes before it is a plain classifier."""

    @classmethod
    def layout(cls, widths: Sequence[int], n_groups: int) -> list[tuple[int, int]]:
        return [*super().layout(widths, n_groups), (widths[-2], widths[-2])]

    def run(self, inputs: Tensor, groups: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = affine(self.forward(inputs, len(self.layers) - 2)[-1], self.layers[-1])
        return hidden, affine(hidden, self.output_layer())

    def output_layer(self) -> Layer:
        return self.layers[-2]


class NullspaceProjection(CrossEntropy):
    settings_class = ProjectionSettings
    classifier_class = ProjectedClassifier
    needs_groups = "training"
    follows_tuning = True

    def __init__(self, members: Sequence[ProjectionSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        (projection, bias), width = self.classifier.layers[-1], self.settings.hidden
        projection.copy_(torch.eye(width))
        bias.zero_()
        self.optimiser.spare(-1)
        self.plain = Stack(self.classifier.shapes[:-1], self.classifier.weights[:, : -(width + 1) * width])

    def step(self, batch: Batch) -> None:
        self.descend_from(self.plain, batch, self.plain.forward(batch.inputs), {})

    def finish(self, weights: Tensor) -> Tensor:
        rows = spread_rows(self)
        for index, (member, own) in enumerate(zip(self.members, weights.split(1), strict=True)):
            classifier = ProjectedClassifier(self.classifier.shapes, own)
            hidden = torch.cat([chunk[0] for chunk, _ in run_chunks(classifier, rows.inputs)]).double()
            output, (projection, _) = classifier.layers[-2:]
            projection.copy_(found := self.nullspace(hidden, rows, member.projections, member.ridge))
            penalty = paired_apart(self, index, classifier)
            fit_last_layer(self, hidden @ found, rows, self.weigh(rows, hidden.new_ones(1)), output, penalty)
        return weights

    def nullspace(self, hidden: Tensor, rows: Batch, iterations: int, strength: float = 1e-3) -> Tensor:
        """[H, H]. The linear models are ridge regressions on the rows that have a group."""
        in_group = self.in_group(rows).double()
        known = in_group.sum(1) > 0
        conditional = self.settings.independence == "conditional"
        strata = rows.labels[known] * conditional
        x, s = (centred_within(values[known], strata, self.n_classes) for values in (hidden, in_group))
        covariance, cross = x.T @ x / len(x), x.T @ s / len(x)
        identity = projection = torch.eye(len(covariance), dtype=x.dtype, device=x.device)
        ridge = (strength * covariance.trace() / len(covariance) + 1e-12) * identity
        for _ in range(iterations):
            model = projection @ torch.linalg.solve(projection @ covariance @ projection + ridge, projection @ cross)
            directions, sizes, _ = torch.linalg.svd(model, full_matrices=False)
            read = directions[:, sizes > max(1e-6 * float(sizes[0]), 1e-8)]
            projection = projection - read @ read.T
        return projection
