"""The output layer of a Hugging Face sequence classifier, and what its outputs mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairsearch.errors import InputError
from fairsearch.spool import Matrix

_UNNAMED = re.compile(r"LABEL_\d+")
"""What transformers calls an output that its maker did not name."""


@dataclass(frozen=True)
class Head:
    kind: str
    """`class`, `tags` or `number`."""
    names: Sequence[str]
    weights: np.ndarray
    """[width + 1, outputs]; the last row has the biases."""

    @classmethod
    def of(cls, config: Any, layer: Any, kind: str | None = None) -> "Head":
        """A single output is a number, or the log-odds of a class. If the model does not say which, `kind` may."""
        matrix = layer.weight.detach().float().cpu().numpy().T
        bias = np.zeros_like(matrix[0]) if layer.bias is None else layer.bias.detach().float().cpu().numpy()
        weights, names = np.vstack([matrix, bias]), [str(config.id2label[id]) for id in range(len(bias))]
        if len(names) > 1:
            if config.problem_type == "regression":
                raise InputError(f"The model predicts {len(names)} numbers for a text, and fairsearch takes only one.")
            return cls("tags" if config.problem_type == "multi_label_classification" else "class", names, weights)
        if config.problem_type == "regression" or (config.problem_type is None and kind != "class"):
            return cls("number", [], weights)
        names = ["LABEL_0", "LABEL_1"] if _UNNAMED.fullmatch(names[0]) else [f"not {names[0]}", names[0]]
        return cls("class", names, np.hstack([np.zeros_like(weights), weights]))

    @property
    def is_named(self) -> bool:
        return not all(map(_UNNAMED.fullmatch, self.names))

    def scores(self, vectors: Matrix) -> np.ndarray:
        return vectors @ self.weights[:-1] + self.weights[-1]
