"""Ranking classifiers by DTO. Everything here is derived from the ledger, and from validation scores alone."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.search import SearchSection
from fairsearch.config.selection import CONSTRAINABLE
from fairsearch.errors import InputError
from fairsearch.metrics.counts import number
from fairsearch.metrics.dto import dto, has_gained, pareto, utopia
from fairsearch.metrics.measures import SCORES
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyLedger, ClassifyResults, Confirmed
from fairsearch.search.classify.records import HELD_OUT, ClassifyTraining
from fairsearch.search.records import Scores
from fairsearch.search.results import ConfigurationStatus, meets

FRESH_SEEDS = 1000
"""The first seed of a confirmation."""


def rank(ledgers: Sequence[ClassifyLedger]) -> list[ClassifyResults]:
    """Each search's results, under one utopia point."""
    _check_comparable(ledgers)
    searches = [_summarise(ledger) for ledger in ledgers]
    select = searches[0].header.settings.select
    entries = [entry for results in searches for entry in results.configurations]
    _mark_collapses(entries, constant=searches[0].header.facts.constant, min_gain=select.min_gain)
    complete = [entry for entry in entries if entry.status == "complete"]
    points = np.array([point(entry.validation) for entry in complete]).reshape(-1, 2)
    target = np.array(select.utopia) if select.utopia != "trials" else utopia(points) if complete else None
    for entry, on_front in zip(complete, pareto(points), strict=True):
        entry.pareto = bool(on_front)
    for entry in entries:
        for scores in _score_blocks(entry):
            scores["dto"] = None if target is None else number(dto(point(scores), target))
    for results in searches:
        results.utopia = (
            None if target is None else dict(zip(("performance", "fairness"), target.tolist(), strict=True))
        )
        _order(results)
    return searches


def to_confirm(ledger: ClassifyLedger) -> list[ClassifyConfiguration]:
    """The leaders by the search's own seeds, of which `search.confirm` chooses one."""
    return _leaders(rank([ledger])[0]) if ledger.begun and ledger.header.settings.search.confirm.top else []


def point(scores: Scores) -> tuple[float, float]:
    performance, fairness = scores["performance"], scores["fairness"]
    return np.nan if performance is None else performance, np.nan if fairness is None else fairness


def _check_comparable(ledgers: Sequence[ClassifyLedger]) -> None:
    def basis(ledger: ClassifyLedger) -> dict[str, Any]:
        select = ledger.header.settings.select
        keys = ("performance", "fairness", "min_cell", "min_gain", "utopia")
        return {"data": ledger.header.facts.fingerprint, **{f"select.{key}": getattr(select, key) for key in keys}}

    for other in ledgers[1:]:
        if differing := [key for key, value in basis(ledgers[0]).items() if basis(other)[key] != value]:
            raise InputError(
                f"{ledgers[0].folder} and {other.folder} differ in {' and '.join(differing)}, "
                "so they cannot share a utopia point. Report them one at a time."
            )


def _summarise(ledger: ClassifyLedger) -> ClassifyResults:
    header = ledger.header
    latest: dict[str, dict[int, ClassifyTraining]] = {}
    for (id, seed, _), training in sorted(ledger.trainings.items()):
        if seed < header.settings.search.seeds or seed >= FRESH_SEEDS:
            latest.setdefault(id, {})[seed] = training
    return ClassifyResults(
        name=header.name,
        task=header.task,
        folder=ledger.folder,
        finished=ledger.finished,
        configurations=[_configuration(list(seeds.values()), header.settings.search) for seeds in latest.values()],
        best=None,
        header=header,
    )


def _configuration(trainings: list[ClassifyTraining], search: SearchSection) -> ClassifyConfiguration:
    own = [training for training in trainings if training.seed < FRESH_SEEDS] or trainings
    fresh = [training for training in trainings if training.seed >= FRESH_SEEDS]
    broken = next((training for training in own if training.status != "done"), None)
    whole = [training for training in own if training.until == training.params["epochs"]]
    status: ConfigurationStatus = "complete" if len(whole) >= search.seeds else "stopped"
    if broken:
        status = "diverged" if broken.status == "diverged" else "failed"
    scored = [] if broken else whole or own
    means, deviations = _over_seeds(scored)
    failed, confirmation = next((training for training in fresh if training.worth_retrying), None), None
    if not failed and len(fresh) >= search.confirm.seeds:
        sound = all(training.status == "done" for training in fresh)
        confirmation = Confirmed(seeds=len(fresh), **_over_seeds(fresh if sound else [])[0])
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


def _over_seeds(trainings: Sequence[ClassifyTraining]) -> tuple[dict[str, Scores], dict[str, Scores]]:
    """Per split, the mean and the sample standard deviation of every score."""
    values = np.array(
        [[[each.measured.scores_on(split).get(name) for name in SCORES] for split in HELD_OUT] for each in trainings],
        float,
    )
    undefined = np.full((len(HELD_OUT), len(SCORES)), np.nan)
    mean = values.mean(0) if len(trainings) else undefined
    deviation = values.std(0, ddof=1) if len(trainings) > 1 else undefined

    def named(rows: np.ndarray) -> dict[str, Scores]:
        return {
            split: {name: value if value == value else None for name, value in zip(SCORES, row, strict=True)}
            for split, row in zip(HELD_OUT, rows.tolist(), strict=True)
        }

    return named(mean), named(deviation)


def _score_blocks(entry: ClassifyConfiguration) -> list[Scores]:
    fresh = entry.confirmation
    return [entry.validation, entry.test, *([fresh.validation, fresh.test] if fresh else [])]


def _mark_collapses(entries: Sequence[ClassifyConfiguration], *, constant: float, min_gain: float) -> None:
    complete = [entry for entry in entries if entry.status == "complete"]
    best = max((point(entry.validation)[0] for entry in complete), default=constant)
    for entry in complete:
        worst_seed = min(point(training.measured.validation)[0] for training in entry.trainings)
        if not has_gained(worst_seed, best=best, constant=constant, min_gain=min_gain):
            entry.status = "collapsed"


def _by_distance(scores: Scores, id: str) -> tuple[float, float, str]:
    """Ties go to the fairer, and then to the smaller id."""
    distance = scores["dto"]
    return np.inf if distance is None else round(distance, 9), -(scores["fairness"] or 0), id


def _leaders(results: ClassifyResults) -> list[ClassifyConfiguration]:
    constraints = parse_constraints(results.header.settings.select.where, CONSTRAINABLE)
    eligible = [entry for entry in results.configurations if entry.status == "complete" and meets(entry, constraints)]
    eligible.sort(key=lambda entry: _by_distance(entry.validation, entry.id))
    return eligible[: results.header.settings.search.confirm.top]


def places(results: ClassifyResults) -> dict[int, tuple[Any, ...]]:
    """By each configuration's `id()`, what it is sorted by."""
    constraints = parse_constraints(results.header.settings.select.where, CONSTRAINABLE)
    leaders = _leaders(results)
    confirmed = {entry.id for entry in leaders} if all(entry.confirmation for entry in leaders) else set()

    def place(entry: ClassifyConfiguration) -> tuple[Any, ...]:
        scores = entry.confirmation.validation if entry.confirmation and entry.id in confirmed else entry.validation
        standing = get_args(ConfigurationStatus).index(entry.status), not meets(entry, constraints)
        return *standing, entry.id not in confirmed, *_by_distance(scores, entry.id)

    return {id(entry): place(entry) for entry in results.configurations}


def _order(results: ClassifyResults) -> None:
    constraints, place = parse_constraints(results.header.settings.select.where, CONSTRAINABLE), places(results)
    results.configurations.sort(key=lambda entry: place[id(entry)])
    complete = [entry for entry in results.configurations if entry.status == "complete"]
    for position, entry in enumerate(complete, 1):
        entry.rank = position
    results.best = complete[0] if complete and meets(complete[0], constraints) else None
    # The baseline is what someone who ignored fairness would ship.
    plain = [
        entry
        for entry in results.configurations
        if entry.params["method"] == "ce" and entry.status in ("complete", "collapsed")
    ]
    results.baseline = min(plain, key=lambda entry: (-point(entry.validation)[0], entry.id), default=None)
