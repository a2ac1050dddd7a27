"""Replay the strategies against a finished grid with three or more seeds.

    python -m benchmarks.strategies runs/record

Each replay searches on one seed, and its pick is scored on the others.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.record import Record, with_interval
from fairsearch.config.space import configuration_id
from fairsearch.metrics.dto import dto
from fairsearch.search.classify.planning.packing import cost_of
from fairsearch.search.classify.stages.rounds import Rounds
from fairsearch.search.strategies.strategy import Observation


def replay(record: Record, name: str, budget: int | None, run: int) -> tuple[float, float, float, float, float]:
    """The cost in steps, and the pick's validation DTO, test DTO, test performance and test fairness."""
    seeds, index = list(range(record.file.search.seeds)), {id: row for row, id in enumerate(record.ids)}
    seed = seeds.pop(run % len(seeds))
    changes = {"strategy": name, "seeds": 1, "max_configurations": budget, "sampler_seed": run}
    search = record.file.search.model_copy(update=changes)
    rounds = Rounds(record.file.model_copy(update={"search": search}), constant=record.constant)
    seen: dict[str, Observation] = {}
    cost: dict[str, float] = {}
    while True:
        requests = rounds.strategy.propose([seen[id] for id in sorted(seen)], may_start=True)
        named = [(configuration_id(request.params), request) for request in requests]
        new = [(id, request) for id, request in named if id not in seen or request.until not in seen[id].points]
        if not new:
            break
        for id, request in new:
            known = seen.setdefault(id, Observation(id=id, params=request.params, points={}))
            known.points[request.until] = record.point(index[id], seed, request.until) if id in index else None
            cost[id] = cost_of(request.params, request.until)
    complete = [id for id, each in seen.items() if each.points.get(None)] + list(rounds.baselines)
    pick = record.ranking([seed], np.array([index[id] for id in complete]))[0][0]
    target, test = record.ranking(seeds)[1], record.test[pick, seeds].mean(0)
    return (
        sum(cost.values()),
        float(dto(record.validation[pick, seeds].mean(0), target)),
        float(dto(test, target)),
        *test,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--share", type=float, default=0.15, help="of the grid's training cost")
    parser.add_argument("--replays", type=int, default=100)
    parser.add_argument("--strategies", nargs="+", default=["random", "halving", "guided", "optuna"])
    arguments = parser.parse_args()
    record = Record.read(arguments.record)
    whole = np.array([replay(record, "grid", None, run) for run in range(record.file.search.seeds)])
    print("| strategy | configurations | cost | validation DTO | test DTO | test performance | test fairness |")
    each_seed = ", ".join(f"{value:.2f}" for value in whole[:, 1])
    means = [f"{value:.2f}" for value in whole.mean(0)[1:]]
    print(f"| grid | all | 100% | {means[0]} (by seed: {each_seed}) | {' | '.join(means[1:])} |", flush=True)
    for name in arguments.strategies:
        # Budgets are counts, so a few replays find the count that costs the wanted share.
        budget = round(arguments.share * len(record.ids))
        for _ in range(2):
            spent = np.mean([replay(record, name, budget, 1000 + run)[0] for run in range(3)])
            budget = round(budget * arguments.share * whole[0, 0] / spent)
        found = np.array([replay(record, name, budget, run) for run in range(arguments.replays)])
        scores = " | ".join(with_interval(column) for column in found.T[1:])
        print(f"| {name} | {budget} | {found[:, 0].mean() / whole[0, 0]:.1%} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
