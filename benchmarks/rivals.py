"""What an engineer would otherwise use, on the same vectors. Each takes training rows, and predicts new vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from fairsearch.metrics import rows as counted
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN, Membership

PENALTIES = (0.0003, 0.001, 0.003, 0.01)
"""scikit-learn's C, for standardised vectors."""
POWERS = (0, 0.6, 1, 1.2, 1.4)


@dataclass(frozen=True)
class Rows:
    vectors: np.ndarray
    """Centred and scaled."""
    labels: np.ndarray
    groups: np.ndarray
    measures: Measures
    copies: tuple[np.ndarray, np.ndarray] | None = None
    """Swapped copies of some rows: which rows, and their vectors."""

    def regression(self, penalty: float) -> LogisticRegression:
        balanced = self.measures.performance == "balanced_accuracy"
        return LogisticRegression(C=penalty, class_weight="balanced" if balanced else None, max_iter=300)

    def shares(self) -> np.ndarray:
        """[rows, groups]: the sensitive label, or else a logistic regression's guess from the vector and the class."""
        known = self.groups != UNKNOWN
        shares = np.eye(self.groups.max() + 1)[self.groups]
        if not known.all():
            features = np.hstack([self.vectors, 5 * np.eye(self.labels.max() + 1)[self.labels]])
            guesser = LogisticRegression(C=0.03, max_iter=300).fit(features[known], self.groups[known])
            shares[~known] = guesser.predict_proba(features[~known])
        return shares

    def points(self, predictions: list[np.ndarray], shares: np.ndarray) -> np.ndarray:
        rows = counted.Rows.of(self.labels, Membership.guessed(shares, shares.shape[1]), self.labels.max() + 1)
        return self.measures.point(np.stack(list(map(rows.tally, predictions))))

    def held_out(self, penalty: float, weights: np.ndarray, method: str = "predict") -> np.ndarray:
        folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(self.vectors, self.labels))
        found = [getattr(self.fitted(penalty, weights, train), method)(self.vectors[new]) for train, new in folds]
        return np.concatenate(found)[np.concatenate([new for _, new in folds]).argsort()]

    def fitted(self, penalty: float, weights: np.ndarray, train: np.ndarray) -> LogisticRegression:
        vectors = self.vectors[train]
        if self.copies:
            own = np.isin(self.copies[0], train)
            train, vectors = np.append(train, self.copies[0][own]), np.vstack([vectors, self.copies[1][own]])
        return self.regression(penalty).fit(vectors, self.labels[train], weights[train] / np.bincount(train)[train])

    def best_penalty(self) -> float:
        predictions = [self.held_out(penalty, np.ones(len(self.labels))) for penalty in PENALTIES]
        return PENALTIES[self.points(predictions, self.shares())[:, 0].argmax()]


Rival = Callable[[Rows, np.ndarray, np.ndarray], np.ndarray]
"""From the training rows, and new rows' vectors and groups. Only those that say so read the groups."""


def plain(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return rows.regression(rows.best_penalty()).fit(rows.vectors, rows.labels).predict(vectors)


def script(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A row weighs (its class's rows / groups / its cell's rows) to a power. Three folds choose by DTO."""
    return script_with_swaps(replace(rows, copies=None), vectors, groups)


def script_with_swaps(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The same, with a row's swapped copy as one more row. The two share its label, its weight and its fold."""
    shares = rows.shares()
    cells = np.eye(rows.labels.max() + 1)[rows.labels].T @ shares
    even = (cells.sum(1, keepdims=True) / cells.shape[1] / np.maximum(cells, 1))[rows.labels]
    candidates = [(penalty, (shares * even**power).sum(1)) for penalty, power in product(PENALTIES, POWERS)]
    points = rows.points([rows.held_out(*each) for each in candidates], shares)
    penalty, weights = candidates[np.linalg.norm(points - points.max(0), axis=1).argmin()]
    return rows.fitted(penalty, weights, np.arange(len(weights))).predict(vectors)


def fairlearn_reduction(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """ExponentiatedGradient under equalised odds, which with two classes is equal recall in both."""
    from fairlearn.reductions import EqualizedOdds, ErrorRate, ExponentiatedGradient

    positives = rows.labels.mean() if rows.measures.performance == "balanced_accuracy" else 0.5
    costs = ErrorRate(costs={"fp": positives, "fn": 1 - positives})
    learner = LogisticRegression(C=rows.best_penalty(), max_iter=300)
    model = ExponentiatedGradient(learner, EqualizedOdds(), objective=costs, max_iter=20)
    return model.fit(rows.vectors, rows.labels, sensitive_features=rows.groups).predict(vectors, random_state=0)


def fairlearn_thresholds(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """ThresholdOptimizer on held-out scores. It reads each row's group at prediction."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.frozen import FrozenEstimator

    held_out, new = _scores(rows, vectors)
    identity = FrozenEstimator(LogisticRegression().fit(held_out[:, None], rows.labels))
    model = ThresholdOptimizer(
        estimator=identity,
        constraints="equalized_odds",
        objective=f"{rows.measures.performance}_score",
        predict_method="decision_function",
    ).fit(held_out[:, None], rows.labels, sensitive_features=rows.groups)
    return model.predict(new[:, None], sensitive_features=groups, random_state=0)


def error_parity(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """RelaxedThresholdOptimizer on held-out scores, at a tolerance of 0.03. It reads each row's group too."""
    from error_parity import RelaxedThresholdOptimizer

    held_out, new = _scores(rows, vectors)
    positives = rows.labels.mean() if rows.measures.performance == "balanced_accuracy" else 0.5
    costs = {"false_pos_cost": positives, "false_neg_cost": 1 - positives}
    model = RelaxedThresholdOptimizer(predictor=lambda x: x, constraint="equalized_odds", tolerance=0.03, **costs)
    model.fit(X=held_out, y=rows.labels, group=rows.groups)
    return model(new, group=groups).astype(int)


def _scores(rows: Rows, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    penalty = rows.best_penalty()
    held_out = rows.held_out(penalty, np.ones(len(rows.labels)), "predict_proba")
    new = rows.regression(penalty).fit(rows.vectors, rows.labels).predict_proba(vectors)
    return held_out[:, 1].astype(float), new[:, 1].astype(float)


ALWAYS: dict[str, Rival] = {"plain": plain, "script": script, "script with swaps": script_with_swaps}
FOR_TWO_CLASSES: dict[str, Rival] = {
    "Fairlearn, reduction": fairlearn_reduction,
    "Fairlearn, thresholds*": fairlearn_thresholds,
    "error-parity*": error_parity,
}
"""These need every row's sensitive label in training, and those with a star at prediction too."""
