"""Cross-validation: a pack is trained once for each fold, in step, and scored on all held-out rows together.

A configuration therefore has one curve and one checkpoint epoch, whatever the number of folds. Its model is the
mean of the folds' logits.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fairsearch.metrics.counts import stacked
from fairsearch.training.evaluation import evaluate, evaluate_folds, logits_of
from fairsearch.training.method import Method
from fairsearch.training.problem import Placed
from fairsearch.training.settings import Settings
from fairsearch.training.stack import Classifier


class Folds:
    """A pack's method for each fold. A problem without folds has one."""

    def __init__(self, method: type[Method], members: Sequence[Settings], data: Placed, seed: int) -> None:
        self.data = data
        self.methods = [method(members, fold, seed) for fold in data.folds]

    def state(self) -> dict[str, Tensor]:
        return {
            f"fold{index}.{name}" if index else name: tensor
            for index, method in enumerate(self.methods)
            for name, tensor in method.state().items()
        }

    def weights(self) -> Tensor:
        """[P, folds * N]: what a checkpoint keeps."""
        return torch.cat([method.classifier.weights for method in self.methods], 1)

    def current(self) -> list[Classifier]:
        return [method.for_raw_inputs(method.classifier.weights) for method in self.methods]

    def finished(self, checkpoints: Tensor) -> list[Classifier]:
        parts = zip(self.methods, checkpoints.chunk(len(self.methods), 1), strict=True)
        return [method.for_raw_inputs(method.finish(weights.contiguous())) for method, weights in parts]

    def held_out_counts(self, classifiers: Sequence[Classifier]) -> np.ndarray:
        """[P, 3, G + 1, C]"""
        counts = [each.swapaxes(0, 1) for each in evaluate_folds(self.methods, classifiers, "validation")]
        return stacked(counts).sum(0).swapaxes(0, 1)

    def test_counts(self, classifiers: Sequence[Classifier]) -> np.ndarray:
        first, problem = self.methods[0], self.data.problem
        if len(classifiers) == 1:
            return evaluate(first, classifiers[0], "test")
        inputs, counts = self.data.feed(problem.splits["test"].vectors), []
        for weights in torch.stack([each.weights for each in classifiers], 1):
            logits = logits_of(first.classifier_class(classifiers[0].shapes, weights), inputs, first.groups_of("test"))
            counts.append(problem.counts_of_outputs("test", logits.cpu().numpy()))
        return np.stack(counts)
