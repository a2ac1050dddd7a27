"""What the page shows of a search for classifiers, computed apart from its drawing."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fairsearch.metrics.counts import number
from fairsearch.report import explanation
from fairsearch.report.classify import fairness_name, finalists_table, measure_name, outcome
from fairsearch.report.curves import curves
from fairsearch.report.grid import Grid, points, setting
from fairsearch.report.plots import Bound, Line, Mark, Panel, Plot, Scale
from fairsearch.report.recommendation import verdict_lines
from fairsearch.report.repair import changes_grid
from fairsearch.report.terms import MEANINGS, RATE_NAMES, fairness_in_words
from fairsearch.report.view import describe, place
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyResults
from fairsearch.search.classify.lineage import Origin
from fairsearch.search.classify.selection.judging import counts_of
from fairsearch.search.classify.selection.ranking import point

_MOST_MARKS = 4000
_MOST_RATE_ROWS = 600
_LEGEND = {"other": "configuration", "front": "Pareto front: nothing else is better at both"}


@dataclass(frozen=True)
class Effect:
    setting: str
    share: float
    """Of the variance in the configurations' order that this setting explains by itself."""
    medians: dict[str, float]
    """The median validation DTO for each of its values."""


def context(results: ClassifyResults, *, with_texts: bool) -> dict[str, Any]:
    measures, header = results.rule.measures, results.header
    tested = {role: counts_of(entry, "test") for role, entry in _before_and_after(results).items()}
    return {
        "definition": fairness_in_words(measures, header.facts.classes),
        "rate": RATE_NAMES[measures.target.rates[0].name],
        "curves": curves(tested, measures, header.facts.classes, header.settings.data.sensitive[0].column),
        "outcome": outcome(results),
        "verdict_lines": verdict_lines(results),
        "finalists": finalists_table(results),
        "plot": trade_off(results),
        "effects": effects(results),
        "rates": rates(results),
        "changes": changes_grid(results),
        "explained": results.explanation if with_texts else None,
        "explaining": explanation,
        "repeat": _repeat(results),
    }


def trade_off(results: ClassifyResults) -> Plot:
    """Collapsed configurations are left out: they would squeeze the rest into a corner."""
    varied, measure = results.varied, measure_name(results)
    front = [entry for entry in results.ranked() if entry.pareto]
    others = [entry for entry in results.ranked() if not entry.pareto][:_MOST_MARKS]
    rows = {id(entry): f"leaderboard-{row}" for row, entry in enumerate(results.configurations, 1)}

    def mark(entry: ClassifyConfiguration, kind: str, label: str = "") -> Mark:
        performance, fairness = point(entry.validation)
        scores = f"{measure} {performance:.1f}, fairness {fairness:.1f}, DTO {points(entry.validation['dto'], 2)}"
        hover = f"rank {place(entry)}, {entry.id}\n{describe(entry, varied)}\n{scores}"
        return Mark(performance, fairness, kind, hover, label, rows[id(entry)])

    roles = {id(entry): role for role, entry in _before_and_after(results).items()}
    marks = [mark(entry, "front" if entry.pareto else "other") for entry in others + front if id(entry) not in roles]
    marks += [mark(entry, role, role) for role, entry in _before_and_after(results).items()]
    if results.utopia:
        x, y = results.utopia["performance"], results.utopia["fairness"]
        marks.append(Mark(x, y, "utopia", f"utopia point: {x:.1f}, {y:.1f}", "utopia"))
    if present := results.header.facts.present:
        marks.append(Mark(*point(present.validation), "present", f"your present model ({present.column})", "present"))
    select = results.header.settings.select
    axes: dict[str, Literal["x", "y"]] = {
        "performance": "x",
        select.performance: "x",
        "fairness": "y",
        select.fairness: "y",
    }
    bounds = [
        Bound(axes[each.score], each.bound, str(each)) for each in results.rule.requirements if each.score in axes
    ]
    reach = {axis: [bound.value for bound in bounds if bound.axis == axis] for axis in "xy"}
    left_out = len(results.configurations) - len(front) - len(others)
    return Plot(
        title="The trade-off on validation",
        x=Scale.around(measure, [mark.x for mark in marks] + reach["x"]),
        y=Scale.around(f"{fairness_name(results)} ({select.fairness})", [mark.y for mark in marks] + reach["y"]),
        panels=[
            Panel(marks=marks, lines=[Line(sorted(point(each.validation) for each in front), "front")], bounds=bounds)
        ],
        legend={kind: meaning for kind, meaning in _LEGEND.items() if any(mark.kind == kind for mark in marks)},
        caption="Each point leads to its row in the leaderboard; the arrow keys go from point to point."
        + (f" {left_out:,} that collapsed, stopped, failed or rank far down are not drawn." if left_out else ""),
    )


def effects(results: ClassifyResults) -> list[Effect]:
    """Most important first. Ranks are compared, since a few collapses would swamp the variance of DTO."""
    scored = [entry for entry in results.configurations if entry.status in ("complete", "collapsed")]
    scored = [entry for entry in scored if entry.validation["dto"] is not None and entry.origin == Origin.FROZEN]
    methods = {entry.params["method"] for entry in scored} - {"ce"}
    if len(methods) == 1:  # The baseline would make the settings that it shares look worse than they are.
        scored = [entry for entry in scored if entry.params["method"] != "ce"]
    found = []
    for name in ["method", *results.varied]:
        entries = [entry for entry in scored if name in entry.params]
        distances = np.array([entry.validation["dto"] for entry in entries], float)
        ranks = np.searchsorted(np.sort(distances), distances)
        groups = _by_value([entry.params[name] for entry in entries])
        if 1 < len(groups) < len(entries) and ranks.var() > 0:
            between = sum(len(rows) * (ranks[rows].mean() - ranks.mean()) ** 2 for rows in groups.values())
            medians = {value: float(np.median(distances[rows])) for value, rows in groups.items()}
            found.append(Effect(name, float(between / len(ranks) / ranks.var()), medians))
    return sorted(found, key=lambda effect: -effect.share)


def rates(results: ClassifyResults) -> Grid | None:
    """On test, by class and group, before and after."""
    if not (entries := _before_and_after(results)):
        return None
    facts, least, target = results.header.facts, results.rule.measures.min_cell, results.rule.measures.target
    found = [target.rates[0](counts_of(entry, "test"), least).mean(0) for entry in entries.values()]
    rows_of = counts_of(next(iter(entries.values())), "test")[0, 0]
    rows = [
        [label, group, f"{rows_of[g, c]:,.0f}", *(points(number(each[g, c])) for each in found)]
        for c, label in enumerate(facts.classes)
        for g, group in enumerate(facts.groups)
    ]
    caption = f"This is {MEANINGS[target.rates[0].name]}, as a mean over seeds. Under {least} rows give no rate."
    caption += " Groups are guessed, so these are estimates." * results.rule.estimated
    if len(rows) > _MOST_RATE_ROWS:
        caption += f" The first {_MOST_RATE_ROWS} of {len(rows):,} cells are shown."
    return Grid([target.part, "group", "test rows", *entries], rows[:_MOST_RATE_ROWS], ["test rows", *entries], caption)


def _before_and_after(results: ClassifyResults) -> dict[str, ClassifyConfiguration]:
    return {role: entry for role, entry in (("baseline", results.baseline), ("winner", results.best)) if entry}


def _by_value(values: list[Any]) -> dict[str, list[int]]:
    """The positions of each value; a setting with many values is cut into quarters."""
    if len(set(values)) > 8 and not isinstance(values[0], str):
        edges = np.quantile(values, [0.25, 0.5, 0.75, 1], method="lower")
        labels = [f"up to {setting(edges[np.searchsorted(edges, value)].item())}" for value in values]
    else:
        labels = [setting(value) for value in values]
    groups = defaultdict(list)
    for position in sorted(range(len(values)), key=values.__getitem__):
        groups[labels[position]].append(position)
    return groups


def _repeat(results: ClassifyResults) -> dict[str, str]:
    facts, seeds = results.header.facts, results.header.settings.search.seeds
    used = {(each.device, each.threads) for entry in results.configurations for each in entry.trainings}
    lines = {
        "rows": ", ".join(f"{np.sum(cells):,} {split}" for split, cells in facts.cells.items()),
        "seeds": "0" if seeds == 1 else f"0 to {seeds - 1}",
        "workers": "; ".join(sorted(f"{device}, {threads} thread{'s' * (threads != 1)}" for device, threads in used)),
    }
    if encoder := facts.encoder:
        lines["encoder"] = f"{results.header.settings.encoder.model} at {encoder.revision or encoder.fingerprint}"
    if facts.encoders:
        pinned = (f"{name} at {each.revision or each.fingerprint}" for name, each in facts.encoders.items())
        lines["encoders"] = "; ".join(pinned)
    for name, model in facts.demonic.items():
        right = f"{points(model.accuracy)}% right, majority {points(model.majority)}%"
        lines[f"demonic model ({name})"] = f"{model.rows:,} rows; {right}"
    if guesser := facts.proxy:
        right = f"{points(guesser.accuracy)}% right, majority {points(guesser.majority)}%"
        lines["guessed groups"] = f"from {guesser.taught:,} sensitive labels; {right}"
    if folds := results.header.settings.search.folds:
        lines["rows"] = f"{np.sum(facts.cells['train']):,} in {folds} folds, {np.sum(facts.cells['test']):,} test"
    if results.assessment:
        floor = results.assessment.noise_floor
        lines["noise floor"] = (
            f"shuffled groups give a validation gap of {points(floor.mean)}, and up to {points(floor.high)}"
        )
    return lines
