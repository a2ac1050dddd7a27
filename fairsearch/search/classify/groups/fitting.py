"""Fitting the guess at each row's group, so that each sensitive label both teaches it and checks it.

scikit-learn's LogisticRegressionCV guesses as well as this (log-loss 0.085 against 0.082, from 300 labels of the
biographies). But a search fits its guess again whenever it resumes, and its stored gaps and shifts rest on getting the
very same one, so the choice of penalty and the calibration must stay as they are.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fairsearch.metrics.rows import Rows
from fairsearch.spool import Matrix, chunks_of
from fairsearch.training.guesser import Guesser

_FOLDS = 5
_MOST_ROWS, _ROWS_FOR_PENALTY = 20_000, 1500
_INVERSE_PENALTIES = (3, 15, 75, 300)
"""For vectors of length about one."""
_CLASS_SCALE = 0.3


@dataclass(frozen=True)
class Fitted:
    guesser: Guesser
    chances: np.ndarray
    """[rows, C, G]. Those of a row that taught the guesser come from a fit without that row's fold."""


def fit_guess(vectors: Matrix, rows: Rows, seed: int = 0, *, earlier: Guesser | None = None) -> Fitted:
    """A logistic regression with the penalty that predicts held-out labels best, calibrated on those labels.

    Groups that are known but not compared are one more group to it, so that their rows are not guessed into the others.
    What an `earlier` guesser says is one more input, which the labels may trust, ignore or reverse.
    """
    import sklearn.linear_model  # noqa: F401  The limit reaches only the libraries that are loaded.

    # These products are so small that threads spend their time waiting for each other, and for busy cores.
    with threadpool_limits(1):
        return _fit(vectors, rows, seed, earlier)


def _fit(vectors: Matrix, rows: Rows, seed: int, earlier: Guesser | None) -> Fitted:
    taught = np.random.default_rng(seed).permutation(np.flatnonzero(rows.membership.labelled))[:_MOST_ROWS]
    mean, length = _mean(vectors), float(np.sqrt(np.asarray(vectors[:_MOST_ROWS]).var(0).sum())) + 1e-12
    in_class = np.eye(rows.n_parts, dtype=np.float32)[rows.strata[taught]]
    scaled = (np.asarray(vectors[taught]) - mean) / length
    hints = np.zeros((len(mean), 0), np.float32) if earlier is None else _to_length_one(earlier.weights, scaled)
    features = np.hstack([scaled, scaled @ hints, _CLASS_SCALE * in_class])
    groups = rows.membership.likeliest[taught] % (rows.n_groups + 1)
    n_groups, few = max(rows.n_groups, groups.max() + 1), slice(_ROWS_FOR_PENALTY)
    # A unit stays in one fold, or the guess would be checked on an author whom it knows.
    _, first, unit = np.unique(rows.unit[taught], return_index=True, return_inverse=True)
    folds = first.argsort().argsort()[unit] % _FOLDS

    def held_out(part: slice, inverse_penalty: float) -> tuple[list[np.ndarray], np.ndarray]:
        x, y, fold = features[part], groups[part], folds[part]
        fits = [_regress(x[fold != k], y[fold != k], n_groups, inverse_penalty) for k in range(_FOLDS)]
        logits = np.empty((len(y), n_groups))
        for k, fit in enumerate(fits):
            logits[fold == k] = x[fold == k] @ fit[:-1] + fit[-1]
        return fits, logits

    inverse_penalty = min(_INVERSE_PENALTIES, key=lambda each: _calibrate(held_out(few, each)[1], groups[few])[0])
    fits, logits = held_out(slice(None), inverse_penalty)
    _, sharpness, bias = _calibrate(logits, groups)

    def as_guesser(fit: np.ndarray) -> Guesser:
        of_vector, of_hints, of_class = np.split(fit[:-1], [len(mean), len(mean) + hints.shape[1]])
        weights = sharpness * (of_vector + hints @ of_hints) / length
        offsets = sharpness * (_CLASS_SCALE * of_class + fit[-1]) + bias - mean @ weights
        return Guesser(weights.astype(np.float32), offsets.astype(np.float32))

    guesser = as_guesser(np.mean(fits, axis=0))
    chances = guesser.chances(vectors)
    for k, fit in enumerate(fits):
        chances[taught[folds == k]] = as_guesser(fit).chances(vectors[taught[folds == k]])
    return Fitted(guesser, chances)


def _mean(vectors: Matrix) -> np.ndarray:
    """Added row after row, as NumPy does it for a whole array, so that it rounds alike."""
    total = np.zeros((1, vectors.shape[1]), np.float32)
    for chunk in chunks_of(vectors):
        total = np.concatenate([total, chunk]).sum(0, keepdims=True)
    return (total[0] / np.intp(len(vectors))).astype(total.dtype)


def _to_length_one(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """So that their few outputs vary as much as a whole vector does, and the penalty hardly holds them back."""
    return weights / (np.sqrt((vectors @ weights).var(0).sum()) + 1e-12)


def _regress(features: np.ndarray, groups: np.ndarray, n_groups: int, inverse_penalty: float) -> np.ndarray:
    """[features + 1, G], with the intercepts last."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # An average row of each group, at half weight, gives a chance even to a group that the labels have missed.
    x, y = (
        np.vstack([features, np.zeros((n_groups, features.shape[1]), np.float32)]),
        np.append(groups, range(n_groups)),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=inverse_penalty).fit(x, y, np.append(np.ones(len(groups)), [0.5] * n_groups))
    fit = np.vstack([model.coef_.T, model.intercept_])
    return np.hstack([-fit / 2, fit / 2]) if n_groups == 2 else fit


def _calibrate(logits: np.ndarray, groups: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The log-loss, and the factor and the biases that reach it. A weak prior keeps them near 1 and 0."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def loss(values: np.ndarray) -> float:
        fit = -log_softmax(np.exp(values[0]) * logits + values[1:], axis=1)[np.arange(len(groups)), groups].sum()
        return float(fit + 0.5 * values @ values)

    best = minimize(loss, np.zeros(1 + logits.shape[1]), method="L-BFGS-B")
    return float(best.fun), float(np.exp(best.x[0])), best.x[1:]
