"""A search for policy scorers, read back and ranked on validation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fairsearch.config.constraints import parse_constraints
from fairsearch.config.policies import PolicySelection
from fairsearch.errors import InputError
from fairsearch.metrics.thresholds import SCORES, scores_from_counts
from fairsearch.search.policies.entries import PoliciesConfiguration, PoliciesLedger, PoliciesResults, Selected
from fairsearch.search.policies.records import PoliciesTraining
from fairsearch.search.records import Scores
from fairsearch.search.results import Caution, add_ledger_notes, meets, merge, none_meets

_FEW_POLICIES = 20


def read_results(ledgers: Sequence[PoliciesLedger]) -> PoliciesResults:
    bases = {repr((each.header.facts.fingerprint, each.header.settings.select)) for each in ledgers}
    if len(bases) > 1:
        raise InputError(
            "These searches differ in their data or in 'select', so they do not compare. Report them one at a time."
        )
    order = _order(ledgers[0].header.settings.select)
    return merge([_read(ledger) for ledger in ledgers], lambda entry: order(entry.validation, entry.id))


def _read(ledger: PoliciesLedger) -> PoliciesResults:
    header, order = ledger.header, _order(ledger.header.settings.select)
    entries = sorted(
        map(_configuration, ledger.trainings.values()), key=lambda entry: order(entry.validation, entry.id)
    )
    complete = [entry for entry in entries if entry.status == "complete"]
    for position, entry in enumerate(complete, 1):
        entry.rank = position
    constraints = parse_constraints(header.settings.select.where, SCORES)
    results = PoliciesResults(
        name=header.name,
        task=header.task,
        folder=ledger.folder,
        finished=ledger.finished,
        configurations=entries,
        best=complete[0] if complete and meets(complete[0], constraints) else None,
        baseline=next((entry for entry in complete if entry.params["scorer"] == "keyword"), None),
        header=header,
    )
    if complete and header.settings.data.folds:
        results.selected = _selected(complete, order, header.facts.tested)
    warnings = []
    if complete and results.best is None:
        warnings.append(str(none_meets(complete, constraints)))
    if (policies := header.facts.tested[0]) < _FEW_POLICIES:
        warnings.append(
            f"Only {policies} policies are in the test rows, so the scores are rough. Label more, or use data.folds."
        )
    if header.facts.trained_on_data:
        warnings.append("There is no corpus, so the scorers that train have seen the evaluated texts, though no label.")
    warnings += dict.fromkeys(notice for entry in complete for notice in entry.trainings[0].measured.notices)
    results.cautions += map(Caution, warnings)
    add_ledger_notes(results, ledger)
    return results


def _configuration(training: PoliciesTraining) -> PoliciesConfiguration:
    measured, done = training.measured, training.status == "done"
    return PoliciesConfiguration(
        id=training.id,
        status="complete" if done else "unavailable" if training.status == "unavailable" else "failed",
        seeds=int(done),
        device=training.device,
        params=training.params | {"threshold": measured.threshold},
        validation=dict(measured.validation) or dict.fromkeys(SCORES),
        test=dict(measured.test) or dict.fromkeys(SCORES),
        error=training.error,
        intervals=measured.intervals,
        trainings=[training] if done else [],
    )


def _order(select: PolicySelection) -> Callable[[Scores, str], tuple[Any, ...]]:
    constraints = parse_constraints(select.where, SCORES)

    def key(scores: Scores, id: str) -> tuple[Any, ...]:
        eligible = all(constraint.holds(scores) for constraint in constraints)
        best_first = (-round(scores[name] or 0, 9) for name in (select.metric, "f1", "average_precision"))
        return scores["f1"] is None, not eligible, *best_first, id

    return key


def _selected(
    entries: list[PoliciesConfiguration], order: Callable[[Scores, str], Any], tested: tuple[int, int]
) -> Selected:
    """The whole procedure, pooled: each fold is scored by the variant and threshold that the other folds chose."""
    by_fold = zip(*([(fold, entry.id) for fold in entry.trainings[0].measured.folds] for entry in entries), strict=True)
    winners = [min(candidates, key=lambda pair: order(pair[0].validation, pair[1])) for candidates in by_fold]
    true, false = np.sum([fold.hits for fold, _ in winners], axis=0)
    scores = {name: float(value) for name, value in scores_from_counts(true, false, *tested).items()}
    return Selected(winners=[id for _, id in winners], test=scores)
