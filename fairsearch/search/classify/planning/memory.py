"""How much memory a training takes, roughly, and the refusal of one that cannot fit."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairsearch.errors import InputError
from fairsearch.search.records import Params

LINEAR_WIDTH = 16
"""A linear classifier counts as a layer so narrow."""
_COPIES = {"cpu": 10, "cuda": 16}
"""Of each weight: itself, its gradient, moments, move and checkpoints; on a GPU also the copies that check a graph."""
_TENSORS_FOR_A_VALUE = 8
_SIZES = ("hidden", "hidden_layers", "critic_hidden", "critic_layers", "adversaries", "batch_size")


@dataclass(frozen=True, kw_only=True)
class Footprint:
    width: int
    """Of the embeddings."""
    groups: int = 2
    outputs: int = 2
    folds: int = 1

    def of(self, params: Params, device: str) -> int:
        """The bytes of one member of a pack. A test compares them with the peaks that it counts."""
        method, batch = params["method"], params["batch_size"]
        hidden, layers = params.get("hidden", LINEAR_WIDTH), max(1, params["hidden_layers"])
        critic, deeper = params.get("critic_hidden", 0), params.get("critic_layers", 1) - 1
        critics = critic * params.get("adversaries", 1)
        gated = self.groups * hidden if method == "gate" else 0
        weights = hidden * (self.width + hidden * (layers - 1)) + critics * (2 * hidden + critic * deeper)
        weights += self.outputs * (hidden if params["hidden_layers"] else self.width)
        weights += gated * (hidden if layers > 1 else self.width) + (hidden**2 if method == "inlp" else 0)
        values = self.width + hidden * layers + self.outputs + gated + critics * (2 + deeper)
        if "temperature" in params:  # A contrastive loss compares each row of a batch with every other.
            values += 3 * batch // 2
        if method == "fairbatch":  # Each member has rows of its own, and two tensors that mark their cells.
            values += 2 * self.outputs * self.groups // _TENSORS_FOR_A_VALUE
        return 4 * self.folds * (_COPIES[device] * weights + _TENSORS_FOR_A_VALUE * batch * values)

    def check(self, configurations: Iterable[Params], available: int) -> None:
        """Raises an InputError if one training alone would not fit a machine's `available` bytes."""
        largest = max(configurations, key=lambda params: self.of(params, "cpu"), default=None)
        if largest and (needed := self.of(largest, "cpu")) > available:
            sizes = ", ".join(f"{name} {largest[name]}" for name in _SIZES if name in largest)
            raise InputError(
                f"One training of {largest['method']} with {sizes} needs about {needed / 1e9:,.0f} GB of memory, and "
                f"this machine allows {available / 1e9:,.0f} GB. Make the network or the batch smaller."
            )
