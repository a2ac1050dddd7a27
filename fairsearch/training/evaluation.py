"""Running stacked classifiers over a whole split, on their device."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.feed import Joined, Source, chunk_rows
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
    return Joined(len(inputs), (logits.argmax(2) for _, logits in run_chunks(classifier, inputs, groups)), 1).whole


def logits_of(classifier: Classifier, inputs: Source, groups: Tensor | None = None) -> Tensor:
    """[rows, C]: the mean over the members, which here are the folds of one model."""
    return Joined(len(inputs), (logits.mean(0) for _, logits in run_chunks(classifier, inputs, groups))).whole


def outputs_on(method: Method, classifier: Classifier, split: str) -> Iterator[Tensor]:
    """[P, rows, O] for one chunk of a split's rows after another."""
    inputs = method.data.feed(method.data.problem.splits[split].vectors)
    return (outputs for _, outputs in run_chunks(classifier, inputs, method.groups_of(split)))


def evaluate(method: Method, classifier: Classifier, split: str) -> np.ndarray:
    """[P, planes, G + 1, C]"""
    return evaluate_folds([method], [classifier], split)[0]


def evaluate_folds(methods: Sequence[Method], classifiers: Sequence[Classifier], split: str) -> list[np.ndarray]:
    """The same for each fold. They go through their rows in step, so that a table on disk is read once for all."""
    streams = (_decisions(method, classifier, split) for method, classifier in zip(methods, classifiers, strict=True))
    rows = [method.data.problem.rows[split] for method in methods]
    decisions = [Joined(len(own), dim=1) for own in rows]
    for chunks in zip_longest(*streams):
        for joined, chunk in zip(decisions, chunks, strict=True):
            if chunk is not None:
                joined.add(chunk)
    counts = []
    for own, joined in zip(rows, decisions, strict=True):
        members = (each if each.dtype != torch.int16 else each.long() for each in joined.whole)
        counts.append(np.stack([own.tally(each.numpy()) for each in members]))
    return counts


def _decisions(method: Method, classifier: Classifier, split: str) -> Iterator[Tensor]:
    """Only these leave the device, a chunk at a time, and classes in a quarter of their memory."""
    for outputs in outputs_on(method, classifier, split):
        # A member that has diverged is marked by the trainer.
        decisions = method.target.decide(outputs.nan_to_num().clamp(-1e6, 1e6))
        yield (decisions.short() if decisions.dtype == torch.int64 else decisions).cpu()
