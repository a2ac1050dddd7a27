"""Small classifiers of the sensitive attribute: the demonic model, trained once and then frozen, and probes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
from torch import Tensor

from fairsearch.metrics.attributes import Groups
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN, Membership
from fairsearch.metrics.rows import Rows
from fairsearch.spool import Matrix, Vectors, chunks_of
from fairsearch.training.evaluation import logits_of
from fairsearch.training.feed import Joined
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.problem import GroupSource, Placed, Problem, Split, demonic_source, to_tensor
from fairsearch.training.settings import Settings
from fairsearch.training.stack import Classifier, layer_index

HIDDEN_LAYERS = 2
_CHUNK = 4096
_GROUPS = Groups()


def choose_rows(groups: np.ndarray, n_rows: int, seed: int) -> np.ndarray:
    """A random sample of the rows that have a sensitive label."""
    known = np.flatnonzero(groups != UNKNOWN)
    return np.sort(np.random.default_rng(seed).permutation(known)[:n_rows])


def fit_probe(
    vectors: Matrix, membership: Membership, attribute: Groups, *, hidden: int, layers: int, steps: int, seed: int
) -> Classifier:
    """Train on the CPU for a fixed number of steps, so that no other row's label is read."""
    target, truth = attribute.demonic_task(membership)
    rows = Rows.of(truth, membership, membership.n_groups, target)
    problem = Problem(splits={"train": Split(vectors, rows)}, measures=Measures(target=target))
    settings = Settings(lr=1e-3, n_d=10, hidden=hidden, hidden_layers=layers)
    method = CrossEntropy([settings], Placed(problem), seed)
    epochs = Epochs(method)
    for epoch in range(steps // settings.n_d):
        epochs.run(epoch)
    return method.classifier


def train_demonic(
    vectors: Matrix, membership: Membership, *, hidden: int, seed: int, attribute: Groups = _GROUPS
) -> Classifier:
    steps = min(max(200, len(vectors) // 8), 4000)
    return fit_probe(vectors, membership, attribute, hidden=hidden, layers=HIDDEN_LAYERS, steps=steps, seed=seed)


def with_demonic(
    splits: Mapping[str, Split], name: str, model: Classifier, signals: Collection[str]
) -> dict[str, Split]:
    """With the model as a source of groups. The training rows get the named `signals`: layers, or `hard_label`."""
    found: dict[int, Split] = {}
    for split in splits.values():
        if id(split) not in found:  # With folds, the training and the validation rows are one object.
            source = _run(model, split, signals if split is splits["train"] else ())
            found[id(split)] = replace(split, demonic={**split.demonic, demonic_source(name): source})
    return {key: found[id(split)] for key, split in splits.items()}


def _run(model: Classifier, split: Split, signals: Collection[str]) -> GroupSource:
    vectors, attribute = split.vectors, split.rows.attribute

    def chunks() -> Iterator[Tensor]:
        return (part for chunk in chunks_of(vectors) for part in to_tensor(chunk).split(_CHUNK))

    logits = Joined(len(vectors), (logits_of(model, chunk) for chunk in chunks())).whole
    groups, hard_label = attribute.guesses(logits.numpy())
    found: dict[str, Matrix] = {"hard_label": hard_label} if "hard_label" in signals else {}
    for name in set(signals) - found.keys():
        depth = layer_index(name, HIDDEN_LAYERS) + 1
        found[name] = Vectors.of(model.forward(chunk, depth)[-1][0].numpy() for chunk in chunks())
    return GroupSource(Membership.of(groups, len(attribute.axis or ()) or model.shapes[-1][1]), found)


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
