"""What an engineer would otherwise use, on the same vectors or on words. Each takes training rows, and predicts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_union

from fairsearch.metrics import rows as counted
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.membership import UNKNOWN, Membership


class Grid(NamedTuple):
    penalties: tuple[float, ...]
    """scikit-learn's C."""
    powers: tuple[float, ...]


FOR_VECTORS = Grid((0.0003, 0.001, 0.003, 0.01), (0, 0.6, 1, 1.2, 1.4))
FOR_WORDS = Grid((0.5, 2.5), (0, 1, 1.4, 1.8))
"""Words learn the rare cells by heart, so they need a stronger correction."""


def with_words(texts: list[str], known: int, vectors: np.ndarray | None) -> sparse.csr_array:
    """TF-IDF of words, their pairs and runs of characters, as the first `known` texts have them, beside `vectors`."""
    options = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
    union = make_union(
        TfidfVectorizer(ngram_range=(1, 2), **options),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), max_features=20_000, **options),
    )
    beside = [] if vectors is None else [sparse.csr_array(vectors / np.float32(vectors.shape[1] ** 0.5))]
    return sparse.csr_array(sparse.hstack([union.fit(texts[:known]).transform(texts), *beside]))


@dataclass(frozen=True)
class Rows:
    vectors: Any
    """Centred and scaled, or from `with_words`."""
    labels: np.ndarray
    groups: np.ndarray
    measures: Measures
    copies: tuple[np.ndarray, np.ndarray] | None = None
    """Swapped copies of some rows: which rows, and their vectors."""
    validates: np.ndarray | None = None
    """If the table has validation rows of its own, which they are. They then choose, and are not trained on."""
    grid: Grid = FOR_VECTORS

    @property
    def trained(self) -> np.ndarray:
        return np.arange(len(self.labels)) if self.validates is None else np.flatnonzero(~self.validates)

    @property
    def scored(self) -> np.ndarray:
        """The rows that `held_out` predicts."""
        return np.arange(len(self.labels)) if self.validates is None else np.flatnonzero(self.validates)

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
        return self.measures.point(np.stack(list(map(rows[self.scored].tally, predictions))))

    def held_out(self, penalty: float, weights: np.ndarray, method: str = "predict") -> np.ndarray:
        folds = [(self.trained, self.scored)]
        if self.validates is None:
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
        predictions = [self.held_out(penalty, np.ones(len(self.labels))) for penalty in self.grid.penalties]
        return self.grid.penalties[self.points(predictions, self.shares())[:, 0].argmax()]


Rival = Callable[[Rows, np.ndarray, np.ndarray], np.ndarray]
"""From the training rows, and new rows' vectors and groups. Only those that say so read the groups."""


def plain(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return rows.fitted(rows.best_penalty(), np.ones(len(rows.labels)), rows.trained).predict(vectors)


def script(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A row weighs (its class's rows / groups / its cell's rows) to a power. Three folds choose by DTO."""
    return script_with_swaps(replace(rows, copies=None), vectors, groups)


def script_with_swaps(rows: Rows, vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The same, with a row's swapped copy as one more row. The two share its label, its weight and its fold."""
    shares = rows.shares()
    cells = np.eye(rows.labels.max() + 1)[rows.labels[rows.trained]].T @ shares[rows.trained]
    even = (cells.sum(1, keepdims=True) / cells.shape[1] / np.maximum(cells, 1))[rows.labels]
    candidates = [(penalty, (shares * even**power).sum(1)) for penalty, power in product(*rows.grid)]
    points = rows.points([rows.held_out(*each) for each in candidates], shares)
    penalty, weights = candidates[np.linalg.norm(points - points.max(0), axis=1).argmin()]
    return rows.fitted(penalty, weights, rows.trained).predict(vectors)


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
ON_WORDS: dict[str, Rival] = {"script on words": script, "plain on both": plain, "script on both": script}
"""Both is words and vectors. These need every row's sensitive label."""
FOR_TWO_CLASSES: dict[str, Rival] = {
    "Fairlearn, reduction": fairlearn_reduction,
    "Fairlearn, thresholds*": fairlearn_thresholds,
    "error-parity*": error_parity,
}
"""These need every row's sensitive label in training, and those with a star at prediction too. They use folds."""
