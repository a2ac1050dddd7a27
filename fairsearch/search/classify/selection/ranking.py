"""Ranking classifiers by DTO. Everything here is derived from the ledger, and from validation scores alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from fairsearch.config.search import SearchSection
from fairsearch.errors import InputError
from fairsearch.metrics.counts import number
from fairsearch.metrics.dto import dto, pareto
from fairsearch.metrics.measures import SCORES
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyLedger, ClassifyResults, Confirmed
from fairsearch.search.classify.lineage import (
    FRESH_SEEDS,
    Origin,
    family_of,
    is_allowed,
    is_unmoved,
    origin_of,
    parts_of,
)
from fairsearch.search.classify.records import HELD_OUT, ClassifyTraining
from fairsearch.search.classify.selection.judging import evidence_of, is_fair_already, rule_of, unmeasurable
from fairsearch.search.classify.selection.margin import aims, short_of
from fairsearch.search.records import Scores
from fairsearch.search.results import ConfigurationStatus
from fairsearch.search.rule import Rule, flips_of

_CLEARLY_NEARER = 0.5
"""In DTO. Shifts are fitted to the validation rows, which flatters them by about so much."""


def rank(ledgers: Sequence[ClassifyLedger], *, before: Origin | None = None) -> list[ClassifyResults]:
    """Each search's results, under one utopia point; perhaps as they stood `before` a stage."""
    _check_comparable(ledgers)
    searches = [_summarise(ledger, before) for ledger in ledgers]
    entries = [entry for results in searches for entry in results.configurations]
    _mark_collapses(entries, searches[0].rule)
    complete = [entry for entry in entries if entry.status == "complete"]
    points = np.array([point(entry.validation) for entry in complete]).reshape(-1, 2)
    target = searches[0].rule.utopia(points)
    for entry, on_front in zip(complete, pareto(points), strict=True):
        entry.pareto = bool(on_front)
    for entry in entries:
        for scores in _score_blocks(entry):
            scores["dto"] = None if target is None else number(distance(scores, target))
    for results in searches:
        results.utopia = (
            None if target is None else dict(zip(("performance", "fairness"), target.tolist(), strict=True))
        )
        _order(results)
    return searches


def point(scores: Mapping[str, float | None]) -> tuple[float, float]:
    performance, fairness = scores["performance"], scores["fairness"]
    return np.nan if performance is None else performance, np.nan if fairness is None else fairness


def distance(scores: Scores, target: ArrayLike) -> float:
    """DTO."""
    return float(np.hypot(dto(point(scores), target), flips_of(scores)))


def _check_comparable(ledgers: Sequence[ClassifyLedger]) -> None:
    def basis(ledger: ClassifyLedger) -> dict[str, Any]:
        select = ledger.header.settings.select
        keys = ("performance", "fairness", "min_cell", "min_gain", "utopia", "positive", "groups")
        rows = {"data": ledger.header.facts.fingerprint, "search.folds": bool(ledger.header.settings.search.folds)}
        rows["swaps"] = ledger.header.identity.swaps
        return rows | {f"select.{key}": getattr(select, key) for key in keys}

    for other in ledgers[1:]:
        if differing := [key for key, value in basis(ledgers[0]).items() if basis(other)[key] != value]:
            raise InputError(
                f"{ledgers[0].folder} and {other.folder} differ in {' and '.join(differing)}, "
                "so they cannot share a utopia point. Report them one at a time."
            )


def _summarise(ledger: ClassifyLedger, before: Origin | None) -> ClassifyResults:
    header = ledger.header
    rule = rule_of(header.settings, header.facts)
    names = rule.score_names
    search = header.settings.search.model_copy(update={"seeds": _seeds_in_force(ledger)})
    latest: dict[str, dict[int, ClassifyTraining]] = {}
    for (id, seed, _), training in sorted(ledger.trainings.items()):
        is_due = before is None or (origin_of(training.params) < before and seed < FRESH_SEEDS)
        allowed = all(is_allowed(each, header.settings) for each in family_of(id, ledger.configurations).values())
        if is_due and allowed and (seed < search.seeds or seed >= FRESH_SEEDS):
            latest.setdefault(id, {})[seed] = training
    return ClassifyResults(
        name=header.name,
        task=header.task,
        folder=ledger.folder,
        finished=ledger.finished,
        configurations=[_configuration(list(seeds.values()), search, names) for seeds in latest.values()],
        best=None,
        header=header,
        rule=rule,
    )


def _seeds_in_force(ledger: ClassifyLedger) -> int:
    """While seeds that were added later are being trained, the ranking stays that of the earlier ones."""
    asked, settled = ledger.header.settings.search.seeds, Counter[str]()
    for planned in () if ledger.finished else ledger.rounds.values():
        keys = [key for pack in planned.packs for key in pack.keys()]  # noqa: SIM118
        if all(key in ledger.trainings for key in keys):
            for id, seed, until in keys:
                params = ledger.trainings[id, seed, until].params
                if seed < FRESH_SEEDS and origin_of(params) == Origin.FROZEN and until == params["epochs"]:
                    settled[id] += 1
    return min([asked, *settled.values()])


def _configuration(
    trainings: list[ClassifyTraining], search: SearchSection, names: Sequence[str]
) -> ClassifyConfiguration:
    own = [training for training in trainings if training.seed < FRESH_SEEDS] or trainings
    fresh = [training for training in trainings if training.seed >= FRESH_SEEDS]
    broken = next((training for training in own if training.status != "done"), None)
    whole = [training for training in own if training.until == training.params["epochs"]]
    seeds = search.seeds if origin_of(own[0].params) == Origin.FROZEN else 1
    status: ConfigurationStatus = "complete" if len(whole) >= seeds else "stopped"
    if broken:
        status = "diverged" if broken.status == "diverged" else "failed"
    scored = [] if broken else whole or own
    means, deviations = mean_scores(scored, names)
    failed, confirmation = next((training for training in fresh if training.worth_retrying), None), None
    if not failed and len(fresh) >= search.confirm.seeds:
        sound = all(training.status == "done" for training in fresh)
        confirmation = Confirmed(seeds=len(fresh), **mean_scores(fresh if sound else [], names)[0])
    return ClassifyConfiguration(
        id=own[0].id,
        status=status,
        seeds=len(scored),
        epochs=max(training.measured.epochs for training in own),
        device=own[0].device,
        params=own[0].params,
        validation=means["validation"],
        test=means["test"],
        error=broken.error if broken else None,
        std=deviations,
        needs_groups=own[0].measured.needs_groups,
        confirmation=confirmation,
        confirmation_error=failed.error if failed else None,
        trainings=scored,
    )


def mean_scores(
    trainings: Sequence[ClassifyTraining], names: Sequence[str] = SCORES
) -> tuple[dict[str, Scores], dict[str, Scores]]:
    """Per split, the mean and the sample standard deviation of every score."""
    if len(trainings) == 1:  # NumPy would take most of the time of ranking a large search.
        own = {split: {name: trainings[0].measured.scores_on(split).get(name) for name in names} for split in HELD_OUT}
        return own, {split: dict.fromkeys(names) for split in HELD_OUT}
    values = np.array(
        [[[each.measured.scores_on(split).get(name) for name in names] for split in HELD_OUT] for each in trainings],
        float,
    )
    undefined = np.full((len(HELD_OUT), len(names)), np.nan)
    mean = values.mean(0) if len(trainings) else undefined
    deviation = values.std(0, ddof=1) if len(trainings) > 1 else undefined

    def named(rows: np.ndarray) -> dict[str, Scores]:
        return {
            split: {name: value if value == value else None for name, value in zip(names, row, strict=True)}
            for split, row in zip(HELD_OUT, rows.tolist(), strict=True)
        }

    return named(mean), named(deviation)


def _score_blocks(entry: ClassifyConfiguration) -> list[Scores]:
    fresh = entry.confirmation
    return [entry.validation, entry.test, *([fresh.validation, fresh.test] if fresh else [])]


def _mark_collapses(entries: Sequence[ClassifyConfiguration], rule: Rule) -> None:
    complete = [entry for entry in entries if entry.status == "complete"]
    best = max((point(entry.validation)[0] for entry in complete), default=rule.constant)
    for entry in complete:
        worst_seed = min(point(training.measured.validation)[0] for training in entry.trainings)
        if not rule.has_gained(worst_seed, best):
            entry.status = "collapsed"


def to_confirm(results: ClassifyResults) -> list[ClassifyConfiguration]:
    """The leaders by the search's own seeds, of which `search.confirm` chooses one."""
    eligible = [entry for entry in results.configurations if entry.eligible and entry.origin != Origin.DISTILLED]
    eligible.sort(key=lambda entry: _merit(results, entry, entry.validation))
    return eligible[: results.header.settings.search.confirm.top]


def _merit(results: ClassifyResults, entry: ClassifyConfiguration, scores: Scores) -> tuple[Any, ...]:
    """Those that reach the aims come first, and then those that come nearest."""
    return short_of(results.aims, scores) if entry.eligible else 0.0, *results.rule.order(scores, entry.id)


def places(results: ClassifyResults) -> dict[int, tuple[Any, ...]]:
    """By each configuration's `id()`, what it is sorted by."""
    leaders, plain = to_confirm(results), results.baseline if is_fair_already(results) else None
    confirmed = {entry.id for entry in leaders} if all(entry.confirmation for entry in leaders) else set()

    def own_place(entry: ClassifyConfiguration) -> tuple[Any, ...]:
        scores = entry.confirmation.validation if entry.confirmation and entry.id in confirmed else entry.validation
        standing = get_args(ConfigurationStatus).index(entry.status), not entry.eligible, entry is not plain
        return *standing, entry.id not in confirmed, *_merit(results, entry, scores)

    unshifted = (entry for entry in results.configurations if entry.eligible and entry.origin < Origin.SHIFTED)
    rival = min(unshifted, key=own_place, default=None) if results.rule.swapped else None

    def place(entry: ClassifyConfiguration) -> tuple[Any, ...]:
        if rival and entry.origin == Origin.SHIFTED and not _is_worth_shifting(results, entry, rival):
            return *max(own_place(entry), own_place(rival)), 2, *own_place(entry)
        return own_place(entry)

    # A distilled network stands just before its teacher.
    teachers = {entry.id: entry for entry in results.configurations if entry.origin != Origin.DISTILLED}
    return {
        id(entry): (*place(teachers.get(parts_of(entry.params)[0], entry)), 0)
        if entry.origin == Origin.DISTILLED and entry.eligible
        else (*place(entry), 1)
        for entry in results.configurations
    }


def _is_worth_shifting(results: ClassifyResults, shifted: ClassifyConfiguration, rival: ClassifyConfiguration) -> bool:
    """A shift reads who is named. So it must cost no consistency, and gain what the best model without one cannot."""
    own, other = shifted.validation, rival.validation
    is_nearer = (own["dto"] or 0) < (other["dto"] or 0) - _CLEARLY_NEARER
    return flips_of(own) <= flips_of(other) and (
        is_nearer or short_of(results.aims, own) < short_of(results.aims, other)
    )


def _order(results: ClassifyResults) -> None:
    rule = results.rule
    for entry in results.configurations:
        if entry.status == "complete":
            entry.eligible = not rule.requirements or not any(rule.shortfalls(evidence_of(results, entry)))
    eligible = [entry for entry in results.configurations if entry.eligible and entry.origin != Origin.DISTILLED]
    if eligible and rule.margin:
        nearest = min(eligible, key=lambda entry: rule.order(entry.validation, entry.id))
        results.aims = aims(results, rule, nearest, [entry.validation for entry in eligible])
    # The baseline is what someone who ignored fairness would ship.
    plain = [
        entry
        for entry in results.configurations
        if (entry.params["method"], entry.origin) == ("ce", Origin.FROZEN)
        and (is_unmoved(entry.params) if results.header.settings.is_repair else "pairing" not in entry.params)
        and entry.status in ("complete", "collapsed")
    ]
    results.baseline = min(plain, key=lambda entry: (-point(entry.validation)[0], entry.id), default=None)
    place = places(results)
    results.configurations.sort(key=lambda entry: place[id(entry)])
    complete = [entry for entry in results.configurations if entry.status == "complete"]
    for position, entry in enumerate(complete, 1):
        entry.rank = position
    can_win = complete and complete[0].eligible and not unmeasurable(rule, results.header.facts)
    results.best = complete[0] if can_win else None
