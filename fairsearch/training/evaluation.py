"""Running stacked classifiers over a whole split, on their device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.feed import Source, chunk_rows
from fairsearch.training.method import Method
from fairsearch.training.stack import Classifier

# Values in one layer's output for a chunk of rows: a CPU's cache, or a small part of a GPU's memory.
_CHUNK_VALUES = {"cpu": 250_000, "cuda": 16_000_000}


def run_chunks(classifier: Classifier, inputs: Source, groups: Tensor | None = None) -> Iterator[tuple[Tensor, Tensor]]:
    """`classifier.run` over any number of rows, in bounded memory."""
    width = len(classifier.weights) * max(outputs for _, outputs in classifier.shapes)
    size = max(128, _CHUNK_VALUES.get(inputs.device.type, _CHUNK_VALUES["cuda"]) // width)
    size = min(size, chunk_rows(inputs))
    for start in range(0, len(inputs), size):
        yield classifier.run(inputs[start : start + size], None if groups is None else groups[start : start + size])


def predict(classifier: Classifier, inputs: Source, groups: Tensor | None = None) -> Tensor:
    """[P, rows]: each member's class for each row."""
    return torch.cat([logits.argmax(2) for _, logits in run_chunks(classifier, inputs, groups)], dim=1)


def logits_of(classifier: Classifier, inputs: Source, groups: Tensor | None = None) -> Tensor:
    """[rows, C]: the mean over the members, which here are the folds of one model."""
    return torch.cat([logits.mean(0) for _, logits in run_chunks(classifier, inputs, groups)])


def outputs_on(method: Method, classifier: Classifier, split: str) -> Iterator[Tensor]:
    """[P, rows, O] for one chunk of a split's rows after another."""
    inputs = method.data.feed(method.data.problem.splits[split].vectors)
    return (outputs for _, outputs in run_chunks(classifier, inputs, method.groups_of(split)))


def evaluate(method: Method, classifier: Classifier, split: str) -> np.ndarray:
    """[P, planes, G + 1, C]. Only the decisions leave the device, a chunk at a time."""
    # A member that has diverged is marked by the trainer.
    chunks = (outputs.nan_to_num().clamp(-1e6, 1e6) for outputs in outputs_on(method, classifier, split))
    decisions = torch.cat([method.target.decide(chunk).cpu() for chunk in chunks], dim=1).numpy()
    return np.stack(list(map(method.data.problem.rows[split].tally, decisions)))
