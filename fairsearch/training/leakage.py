"""Leakage: how well the sensitive attribute can be read from a classifier's last hidden layer."""

import numpy as np
import torch

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.training.demonic import choose_rows, fit_probe, guess_accuracy
from fairsearch.training.evaluation import predict, run_chunks
from fairsearch.training.method import Method
from fairsearch.training.problem import to_tensor
from fairsearch.training.stack import Classifier

MOST_ROWS = 50_000
STEPS = 1500


def leakage(method: Method, classifier: Classifier) -> float | None:
    """The test accuracy, in points, of an MLP fitted on training rows; None without labels to fit or test it."""
    splits = method.data.problem.splits
    rows = {name: choose_rows(splits[name].groups, MOST_ROWS, 0) for name in ("train", "test")}
    groups = {name: splits[name].groups[chosen] for name, chosen in rows.items()}
    if len(set(groups["train"]) - {UNKNOWN}) < 2 or not len(groups["test"]):
        return None
    train, test = (_hidden(method, classifier, name, chosen) for name, chosen in rows.items())
    # Standardised, so that a method cannot hide the attribute merely by shrinking it.
    mean, spread = train.mean(0), train.std(0) + 1e-6
    membership = splits["train"].rows.membership[rows["train"]]
    probe = fit_probe((train - mean) / spread, membership, Groups(), hidden=100, layers=1, steps=STEPS, seed=0)
    guesses = predict(probe, to_tensor((test - mean) / spread))[0].numpy()
    return guess_accuracy(guesses, groups["test"], same_names=True)


def _hidden(method: Method, classifier: Classifier, split: str, rows: np.ndarray) -> np.ndarray:
    chosen, groups = method.data.new(rows), method.groups_of(split)
    inputs = method.data.feed(method.data.problem.splits[split].vectors)[chosen]
    chunks = run_chunks(classifier, inputs, None if groups is None else groups[chosen])
    return torch.cat([hidden[0] for hidden, _ in chunks]).cpu().numpy()
