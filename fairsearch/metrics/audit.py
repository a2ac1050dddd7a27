"""The result of an audit: every measure of a model's predictions, overall and by group and class, and the verdict."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairsearch.metrics.counts import PREDICTED, ROWS, UNWEIGHTED, number, plane
from fairsearch.metrics.estimates import Interval
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.verdict import Verdict

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """What a column of scores shows beyond the classes that it gives."""

    positive: str
    threshold: float
    auc: float | None
    by_group: list[float | None]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The scores of `model` minus those of `minus`, on the same rows."""

    model: str
    minus: str
    scores: dict[str, float | None]
    intervals: dict[str, Interval]

    def to_json(self) -> dict[str, Any]:
        return {"model": self.model, "minus": self.minus, **self.scores, "intervals": self.intervals}


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The figures are those of the first model on all rows. The verdict also covers `models` and `by`."""

    counts: np.ndarray
    classes: list[str]
    groups: list[str]
    measures: Measures
    intervals: dict[str, Interval]
    """95% intervals for the true performance and fairness, and for `auc` if there is one."""
    noise_floor: float | None
    """The gap that shuffled groups stay under 19 times in 20."""
    warnings: list[str]
    unmet: list[str]
    """The requirements that fail or are unknown."""
    name: str = "prediction"
    verdict: Verdict = field(default_factory=Verdict)
    confidence: float | None = None
    fairness_corrected: float | None = None
    fairness_at_best: float | None = None
    """What a perfectly fair model typically measures on these rows."""
    ranking: Ranking | None = None
    labelled: int | None = None
    """If groups were guessed, the rows that have a sensitive label."""
    models: dict[str, "Audit"] = field(default_factory=dict)
    """Each model's own audit, if there are several."""
    differences: list[Difference] = field(default_factory=list)
    by_column: str | None = None
    by: dict[str, "Audit"] = field(default_factory=dict)
    """An audit for each value of `by_column`."""
    logged: list[str] = field(default_factory=list)
    """Those of `warnings` that were also logged, while the table was read."""

    @property
    def scores(self) -> dict[str, float | None]:
        return self.measures.scores(self.counts) | ({"auc": self.ranking.auc} if self.ranking else {})

    @property
    def sizes(self) -> np.ndarray:
        """[groups + 1, classes]: rows, whatever their weights."""
        return plane(self.counts, UNWEIGHTED).round().astype(int)

    @property
    def rows(self) -> np.ndarray:
        """[groups + 1]"""
        return self.measures.target.rows(self.counts).round().astype(int)

    @property
    def weighted(self) -> bool:
        return not np.allclose(self.counts[ROWS], plane(self.counts, UNWEIGHTED))

    @property
    def group_score(self) -> str:
        """The measure of performance that is given for each group."""
        return next(iter(self.measures.target.performance))

    @property
    def positive(self) -> str | None:
        return None if self.measures.positive is None else self.classes[self.measures.positive]

    def by_group(self) -> list[dict[str, Any]]:
        measure, least, rows = self.measures.named(self.group_score), self.measures.min_cell, self.rows
        return [
            {"group": name, "rows": int(rows[group])}
            | {self.group_score: number(measure(self.counts[:, [group]], least)) if rows[group] >= least else None}
            | ({"auc": self.ranking.by_group[group]} if self.ranking else {})
            for group, name in enumerate(self.groups)
        ]

    def by_cell(self) -> list[dict[str, Any]]:
        rates = {rate.name: rate(self.counts, self.measures.min_cell) for rate in self.measures.target.rates}
        sizes = self.sizes
        return [
            {"class": self.classes[c], "group": group, "rows": int(sizes[g, c])}
            | {name: number(values[g, c]) for name, values in rates.items()}
            for c in np.flatnonzero(self.counts[[ROWS, PREDICTED]].any((0, 1)))
            for g, group in enumerate(self.groups)
        ]

    def to_json(self) -> dict[str, Any]:
        found = {
            "format": FORMAT,
            **self.verdict.to_json(),
            **self.scores,
            "fairness_corrected": self.fairness_corrected,
            "fairness_at_best": self.fairness_at_best,
            "rows": round(self.measures.target.rows(self.counts).sum()),
            "unknown_group_rows": int(self.rows[-1]),
            "estimated": self.labelled is not None,
            "measures": {key: getattr(self.measures, key) for key in ("performance", "fairness", "min_cell")}
            | {"positive": self.positive, "confidence": self.confidence},
            "kind": self.measures.target.kind,
            "intervals": self.intervals,
            "noise_floor": self.noise_floor,
            "passed": not self.unmet,
            "unmet": self.unmet,
            "warnings": self.warnings,
            "groups": self.by_group(),
            "cells": self.by_cell(),
        }
        if self.ranking:
            found["score"] = {"positive": self.ranking.positive, "threshold": self.ranking.threshold}
        if self.models:
            found["models"] = {name: each.to_json() for name, each in self.models.items()}
            found["differences"] = [each.to_json() for each in self.differences]
        if self.by:
            found["by"] = {value: each.to_json() for value, each in self.by.items()}
        return found
