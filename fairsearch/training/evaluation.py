"""Running stacked classifiers over a whole split, on their device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.method import Method
from fairsearch.training.stack import Classifier, one_hot

# Values in one layer's output for a chunk of rows: a CPU's cache, or a small part of a GPU's memory.
_CHUNK_VALUES = {"cpu": 250_000, "cuda": 16_000_000}


def run_chunks(classifier: Classifier, inputs: Tensor, groups: Tensor | None = None) -> Iterator[tuple[Tensor, Tensor]]:
    """`classifier.run` over any number of rows, in bounded memory."""
    width = len(classifier.weights) * max(outputs for _, outputs in classifier.shapes)
    size = max(128, _CHUNK_VALUES.get(inputs.device.type, _CHUNK_VALUES["cuda"]) // width)
    for start in range(0, len(inputs), size):
        yield classifier.run(inputs[start : start + size], None if groups is None else groups[start : start + size])


def predict(classifier: Classifier, inputs: Tensor, groups: Tensor | None = None) -> Tensor:
    """[P, rows]: each member's class for each row."""
    return torch.cat([logits.argmax(2) for _, logits in run_chunks(classifier, inputs, groups)], dim=1)


def logits_of(classifier: Classifier, inputs: Tensor, groups: Tensor | None = None) -> Tensor:
    """[rows, C]: the mean over the members, which here are the folds of one model."""
    return torch.cat([logits.mean(0) for _, logits in run_chunks(classifier, inputs, groups)])


def count_on_device(method: Method, classifier: Classifier, split: str) -> Tensor:
    """[P, 3, G + 1, C]: `metrics.counts.count` for every member."""
    data, problem = method.data, method.data.problem
    rows = problem.splits[split]
    predictions = predict(classifier, data.tensor(rows.vectors), method.groups_of(split))
    labels = data.tensor(rows.labels).expand_as(predictions)
    if problem.estimated:
        by_class = [one_hot(each, problem.n_classes, data.dtype) for each in (labels, predictions)]
        planes = torch.stack([*by_class, by_class[0] * by_class[1]], 1)
        return torch.nn.functional.pad(data.tensor(rows.shares).T @ planes, (0, 0, 0, 1)).double()
    first_cell = data.tensor(rows.groups).remainder(problem.n_groups + 1) * problem.n_classes
    counts = predictions.new_zeros(3, len(predictions), (problem.n_groups + 1) * problem.n_classes)
    ones = torch.ones_like(predictions)
    counts[0].scatter_add_(1, first_cell + labels, ones)
    counts[1].scatter_add_(1, first_cell + predictions, ones)
    counts[2].scatter_add_(1, first_cell + labels, (predictions == labels).long())
    return counts.transpose(0, 1).unflatten(2, (problem.n_groups + 1, problem.n_classes))


def evaluate(method: Method, classifier: Classifier, split: str) -> np.ndarray:
    """[P, planes, G + 1, C]"""
    data, rows = method.data, method.data.problem.splits[split]
    if rows.targets is None and rows.places is None:  # Each row is in one cell, which the device can count.
        return count_on_device(method, classifier, split).cpu().numpy()
    chunks = run_chunks(classifier, data.tensor(rows.vectors), method.groups_of(split))
    outputs = torch.cat([each for _, each in chunks], dim=1).cpu().numpy()
    # A member that has diverged is marked by the trainer.
    return np.stack([data.problem.counts_of_outputs(split, np.nan_to_num(each).clip(-1e6, 1e6)) for each in outputs])
