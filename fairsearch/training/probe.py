"""A small classifier of the sensitive attribute: the demonic model, and the probe that measures leakage."""

import numpy as np

from fairsearch.metrics.measures import Measures
from fairsearch.metrics.targets import Classes, Target
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.problem import Placed, Problem, Split
from fairsearch.training.settings import Settings
from fairsearch.training.stack import Classifier


def fit_probe(
    vectors: np.ndarray,
    groups: np.ndarray,
    *,
    hidden: int,
    hidden_layers: int,
    steps: int,
    seed: int = 0,
    task: tuple[Target, np.ndarray | None] = (Classes(), None),
) -> Classifier:
    """Train on the CPU for a fixed number of steps, so that no other row's label is read.

    `task` is an attribute's `demonic_task`.
    """
    rows, n_groups = Split(vectors, labels=groups, groups=groups, targets=task[1]), int(groups.max()) + 1
    problem = Problem(splits={"train": rows}, n_classes=n_groups, n_groups=n_groups, measures=Measures(target=task[0]))
    settings = Settings(lr=1e-3, n_d=10, hidden=hidden, hidden_layers=hidden_layers)
    method = CrossEntropy([settings], Placed(problem), seed)
    epochs = Epochs(method)
    for epoch in range(steps // settings.n_d):
        epochs.run(epoch)
    return method.classifier
