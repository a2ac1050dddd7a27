"""The demonic model: trained once to predict the sensitive attribute, then frozen."""

from collections.abc import Collection, Mapping

import numpy as np
import torch

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.counts import UNKNOWN
from fairsearch.training.evaluation import logits_of
from fairsearch.training.probe import fit_probe
from fairsearch.training.problem import DemonicOutput, Split, to_tensor
from fairsearch.training.stack import Classifier, layer_index

HIDDEN_LAYERS = 2
_CHUNK = 4096
_GROUPS = Groups()


def choose_rows(groups: np.ndarray, n_rows: int, seed: int) -> np.ndarray:
    """A random sample of the rows that have a sensitive label."""
    known = np.flatnonzero(groups != UNKNOWN)
    return np.sort(np.random.default_rng(seed).permutation(known)[:n_rows])


def train_demonic(
    vectors: np.ndarray,
    groups: np.ndarray,
    *,
    hidden: int,
    seed: int,
    attribute: Groups = _GROUPS,
    places: np.ndarray | None = None,
) -> Classifier:
    steps, task = min(max(200, len(groups) // 8), 4000), attribute.demonic_task(places)
    return fit_probe(vectors, groups, hidden=hidden, hidden_layers=HIDDEN_LAYERS, steps=steps, seed=seed, task=task)


def run_demonic(
    model: Classifier, splits: Mapping[str, Split], signals: Collection[str], attribute: Groups = _GROUPS
) -> DemonicOutput:
    """The model's guesses, and the named `signals`: layers, or `hard_label`."""
    said = {name: attribute.guesses(logits_of(model, to_tensor(rows.vectors)).numpy()) for name, rows in splits.items()}
    inputs, found = to_tensor(splits["train"].vectors), {}
    for name in signals:
        if name == "hard_label":
            found[name] = said["train"][1]
        else:
            depth = layer_index(name, HIDDEN_LAYERS) + 1
            signal = torch.empty(len(inputs), model.shapes[depth - 1][1])
            for place, chunk in zip(signal.split(_CHUNK), inputs.split(_CHUNK), strict=True):
                place.copy_(model.forward(chunk, depth)[-1][0])
            found[name] = signal.numpy()
    guesses = {name: groups for name, (groups, _) in said.items()}
    return DemonicOutput(signals=found, guesses=guesses, n_groups=len(attribute.axis or ()) or model.shapes[-1][1])


def guess_accuracy(guesses: np.ndarray, groups: np.ndarray, *, same_names: bool) -> float:
    """In points, on the rows with a label. Another domain's group counts as the one it most often meets."""
    known = groups != UNKNOWN
    guesses, groups = guesses[known], groups[known]
    if same_names:
        return 100 * float(np.mean(guesses == groups))
    return 100 * sum(int(np.bincount(groups[guesses == guess]).max()) for guess in np.unique(guesses)) / len(groups)


def majority_rate(groups: np.ndarray) -> float:
    """In points: the accuracy of always guessing the largest group."""
    known = groups[groups != UNKNOWN]
    return 100 * int(np.bincount(known).max()) / len(known)
