"""Every measure of one set of predictions, overall and by group and class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairsearch.metrics.counts import ROWS, number
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rates import (
    false_positive_rates,
    group_accuracies,
    selection_rates,
    true_positive_rates,
)

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Audit:
    counts: np.ndarray
    classes: list[str]
    groups: list[str]
    measures: Measures
    intervals: dict[str, list[float | None]]
    """95% bootstrap intervals of performance and fairness."""
    noise_floor: float | None
    """The gap that shuffled groups stay under 19 times in 20."""
    warnings: list[str]
    unmet: list[str]
    """The requirements that do not hold."""

    @property
    def scores(self) -> dict[str, float | None]:
        return self.measures.scores(self.counts)

    def by_group(self) -> list[dict[str, Any]]:
        accuracies = group_accuracies(self.counts, self.measures.min_cell)
        return [
            {"group": name, "rows": int(self.counts[ROWS, group].sum()), "accuracy": number(accuracies[group])}
            for group, name in enumerate(self.groups)
        ]

    def by_cell(self) -> list[dict[str, Any]]:
        kinds = {
            "true_positive_rate": true_positive_rates,
            "false_positive_rate": false_positive_rates,
            "selection_rate": selection_rates,
        }
        rates = {name: of(self.counts, self.measures.min_cell) for name, of in kinds.items()}
        return [
            {"class": label, "group": group, "rows": int(self.counts[ROWS, g, c])}
            | {name: number(values[g, c]) for name, values in rates.items()}
            for c, label in enumerate(self.classes)
            for g, group in enumerate(self.groups)
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            **self.scores,
            "rows": int(self.counts[ROWS].sum()),
            "measures": vars(self.measures),
            "intervals": self.intervals,
            "noise_floor": self.noise_floor,
            "passed": not self.unmet,
            "unmet": self.unmet,
            "warnings": self.warnings,
            "groups": self.by_group(),
            "cells": self.by_cell(),
        }
