"""The closed-form and convex fits that some methods make before or after their training."""

import torch
from torch import Tensor

from fairsearch.training.method import Batch, Method
from fairsearch.training.optimisers import LBFGS
from fairsearch.training.stack import Classifier, Layer, one_hot

_MOST_ROWS = 20_000


def spread_rows(method: Method, every: int = 1) -> Batch:
    """Of every `every`-th training row, enough for such a fit."""
    size = len(method.labels)
    rows = torch.arange(0, size, every * -(-size // (every * _MOST_ROWS)), device=method.labels.device)
    return method.batch(rows, dropout=False)


def centred_within(values: Tensor, strata: Tensor, n_strata: int) -> Tensor:
    """`values` [B, D] minus the mean of each row's stratum."""
    within = one_hot(strata, n_strata, values.dtype)
    return values - within @ (within.T @ values / within.sum(0).clamp(min=1).unsqueeze(1))


def paired_apart(method: Method, member: int, classifier: Classifier) -> Tensor | None:
    """[H, H]: the member's pairing penalty, as a quadratic form in the weights of the classifier's last layer."""
    if method.pairing is None:
        return None
    apart = method.pairing.differences(classifier, method.pairing.order[:_MOST_ROWS])[0][0].double()
    return method.pairing.weights[member] * apart.T @ apart / len(apart)


def fit_last_layer(
    method: Method, hidden: Tensor, rows: Batch, weights: Tensor, layer: Layer, penalty: Tensor | None = None
) -> None:
    """Write into `layer` the best fit of the target's own loss, on rows with `weights`, under a weak L2 penalty."""
    fit = hidden.new_zeros(hidden.shape[1] + 1, layer[1].shape[-1], requires_grad=True)
    solver = LBFGS([fit], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        solver.zero_grad()
        losses = method.target.losses((hidden @ fit[:-1] + fit[-1]).unsqueeze(0), rows.answers)
        total = (weights * losses).mean() + fit[:-1].square().sum() / (2 * len(hidden))
        if penalty is not None:
            total = total + (fit[:-1] * (penalty @ fit[:-1])).sum()
        total.backward()
        return total

    solver.step(loss)
    layer[0].copy_(fit.detach()[:-1])
    layer[1].copy_(fit.detach()[-1])
