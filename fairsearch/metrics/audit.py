"""The result of an audit: every measure of a model's predictions, overall and by group and class, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairsearch.metrics.counts import PREDICTED, ROWS, UNWEIGHTED, number, plane, rate
from fairsearch.metrics.estimates import Interval
from fairsearch.metrics.explanation import Explanation
from fairsearch.metrics.gaps import Gap
from fairsearch.metrics.measures import Measures
from fairsearch.metrics.rates import selection_rates
from fairsearch.metrics.swap_audit import SwapAudit
from fairsearch.metrics.verdict import Verdict

FORMAT = 1
LEFT_OUT = "(unknown)", "(excluded)"
"""The lines of the rows that are in no group."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What was read from the table."""

    rows: int
    columns: dict[str, list[str]]
    """By their role."""
    left_out: dict[str, int]
    """The rows that are in no figure, by what they have."""


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """What a column of scores shows beyond the classes that it gives."""

    positive: str
    threshold: float
    is_median: bool = False
    by_group: list[float | None]
    """The AUC; empty without true labels."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The scores of `model` minus those of `minus`, on the same rows."""

    model: str
    minus: str
    scores: dict[str, float | None]
    intervals: dict[str, Interval]
    worse: dict[str, float] = field(default_factory=dict)
    """The change in `Audit.group_score` of each group for which it falls."""

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "minus": self.minus,
            **self.scores,
            "intervals": self.intervals,
            "worse": self.worse,
        }


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The figures are those of the first model on all rows. The verdict also covers `models`, `by` and `attributes`."""

    counts: np.ndarray
    apart: np.ndarray
    """The counts of `Rows.apart`."""
    scores: dict[str, float | None]
    classes: list[str]
    groups: list[str]
    measures: Measures
    intervals: dict[str, Interval]
    """95% intervals for the true performance and fairness, and for some other scores."""
    noise_floor: float | None
    """The gap that shuffled groups stay under 19 times in 20."""
    warnings: list[str]
    name: str = "prediction"
    verdict: Verdict = field(default_factory=Verdict)
    confidence: float | None = None
    fairness_corrected: float | None = None
    fairness_at_best: float | None = None
    """What a perfectly fair model typically measures on these rows."""
    ranking: Ranking | None = None
    labelled: int | None = None
    """If groups were guessed, the rows that have a sensitive label."""
    units: int | None = None
    """How many there are, if some rows belong together."""
    reading: Reading | None = None
    explanation: Explanation | None = None
    swaps: SwapAudit | None = None
    models: dict[str, "Audit"] = field(default_factory=dict)
    """Each model's own audit, if there are several."""
    differences: list[Difference] = field(default_factory=list)
    by_column: str | None = None
    by: dict[str, "Audit"] = field(default_factory=dict)
    """An audit for each value of `by_column`."""
    attributes: dict[str, "Audit"] = field(default_factory=dict)
    """An audit for each sensitive column alone."""
    is_intersection: bool = False
    """With `attributes`, whether the figures are of their intersection, and not of the least fair."""
    logged: list[str] = field(default_factory=list)
    """Those of `warnings` that were also logged, while the table was read."""

    @property
    def unmet(self) -> list[str]:
        """The requirements that fail or are unknown."""
        return [finding.brief for finding in self.verdict.unmet]

    @property
    def asked(self) -> set[str]:
        """The measures that stand for fairness or are required."""
        required = (finding.requirement.score for finding in self.verdict.findings)
        return {self.measures.fairness, *map(self.measures.name_of, required)}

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
        """The figure that is given for each group."""
        return next(iter(self.measures.target.performance), "selection_rate")

    @property
    def positive(self) -> str | None:
        return None if self.measures.positive is None else self.classes[self.measures.positive]

    @property
    def selected(self) -> int | None:
        """The class that `impact_ratio` is of."""
        ratio = self.measures.named("impact_ratio") if "impact_ratio" in self.scores else None
        return ratio.positive if isinstance(ratio, Gap) else None

    def by_group(self, *, left_out: bool = False) -> list[dict[str, Any]]:
        """A line for each group, or for each kind of row that is `left_out` of them all."""
        counts, lines = self._lines(left_out)
        rows, least, found = self.measures.target.rows(counts).round().astype(int), self._least, []
        shares, ratios = self._selection(counts) if self.selected is not None else ((), ())
        for group, name in lines:
            line: dict[str, Any] = {"group": name, "rows": int(rows[group]), self.group_score: None}
            if self.measures.target.performance and rows[group] >= least:
                alone = np.pad(counts[:, [group]], ((0, 0), (0, 1), (0, 0)))
                line[self.group_score] = number(self.measures.named(self.group_score)(alone, least))
            if self.selected is not None:
                line["selected"] = None if self.weighted else round(float(counts[PREDICTED, group, self.selected]))
                line["selection_rate"] = number(shares[group][self.selected])
                line["impact_ratio"] = number(ratios[group][self.selected])
            if self.ranking and self.ranking.by_group:
                line["auc"] = None if left_out else self.ranking.by_group[group]
            found.append(line)
        return found

    def by_cell(self, *, left_out: bool = False) -> list[dict[str, Any]]:
        counts, lines = self._lines(left_out)
        rates = {each.name: each(counts, self._least) for each in self.measures.target.rates}
        if "impact_ratio" in self.scores:
            rates["impact_ratio"] = self._selection(counts)[1]
        sizes = plane(counts, UNWEIGHTED).round().astype(int)
        return [
            {"class": self.classes[c], "group": group, "rows": int(sizes[g, c])}
            | {name: number(values[g, c]) for name, values in rates.items()}
            for c in np.flatnonzero(self.counts[[ROWS, PREDICTED]].any((0, 1)))
            for g, group in lines
        ]

    @property
    def _least(self) -> int:
        """The rows from which a figure is shown. Hiring law wants the selection rates of even the smallest groups."""
        return self.measures.min_cell if self.measures.target.performance else 1

    def _lines(self, left_out: bool) -> tuple[np.ndarray, Sequence[tuple[int, str]]]:
        if not left_out:
            return self.counts, list(enumerate(self.groups))
        return self.apart, [(at, name) for at, name in enumerate(LEFT_OUT, len(self.groups)) if self.apart[:, at].any()]

    def _selection(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[groups, classes]: the selection rates, and each over the highest that is compared."""
        shares = selection_rates(counts, 1)
        return shares, rate(shares, np.fmax.reduce(selection_rates(self.counts, self.measures.min_cell), 0))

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
            "measures": {key: getattr(self.measures, key) or None for key in ("performance", "fairness", "min_cell")}
            | {"positive": self.positive, "confidence": self.confidence},
            "kind": self.measures.target.kind,
            "intervals": self.intervals,
            "noise_floor": self.noise_floor,
            "passed": not self.unmet,
            "unmet": self.unmet,
            "warnings": self.warnings,
            "groups": self.by_group(),
            "cells": self.by_cell(),
            "left_out": {"groups": self.by_group(left_out=True), "cells": self.by_cell(left_out=True)},
        }
        if self.reading:
            found["read"] = vars(self.reading) | {"classes": self.classes, "groups": self.groups, "units": self.units}
        if self.swaps:
            found["swaps"] = self.swaps.test.to_json()
        if self.explanation:
            found["explanation"] = self.explanation.to_json()
        if self.attributes:
            found["attributes"] = {column: each.to_json() for column, each in self.attributes.items()}
        if self.ranking:
            found["score"] = {"positive": self.ranking.positive, "threshold": self.ranking.threshold}
        if self.models:
            found["models"] = {name: each.to_json() for name, each in self.models.items()}
            found["differences"] = [each.to_json() for each in self.differences]
        if self.by:
            found["by"] = {value: each.to_json() for value, each in self.by.items()}
        return found
