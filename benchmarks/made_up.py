"""Ledgers with invented scores, for what needs many results and no training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairsearch.config.classify import ClassifyFile
from fairsearch.config.space import complete, configuration_id
from fairsearch.metrics.measures import SCORES
from fairsearch.search.classify.records import ClassifyFacts, ClassifyTraining
from fairsearch.search.identity import Identity
from fairsearch.search.ledger import Ledger
from fairsearch.search.records import Pack

CELLS = [[100, 100], [100, 100], [0, 0]]


def made_up(folder: Path, *, facts: dict[str, Any] | None = None, **sections: Any) -> Ledger:
    """An empty search with one seed, on which a constant predictor scores 50."""
    data = {"path": "rows.csv", "embedding": "vector", "label": "job", "sensitive": "gender"}
    search = {"seeds": 1, "confirm": 0} | sections.pop("search", {})
    file = ClassifyFile.model_validate({"name": "made-up", "data": data, "search": search} | sections)
    known = {"classes": ["nurse", "surgeon"], "groups": ["F", "M"], "constant": 50.0, "fingerprint": "made-up"}
    known |= {"cells": dict.fromkeys(("train", "validation", "test"), CELLS), "synthetic": True}
    known |= {"demonic": {}, "demonic_hidden": 300, "outputs": 2, "versions": {}} | (facts or {})
    ledger = Ledger(folder)
    ledger.begin(file, Identity(settings={}), ClassifyFacts(**known))
    return ledger


def training(
    index: int, seed: int, point: Sequence[float], *, method: str = "wfc", until: int = 200, hits: Any = None
) -> ClassifyTraining:
    params = complete({"method": method, "lr": (index + 1) * 1e-6})
    scores = dict.fromkeys(SCORES, float(point[0])) | {"fairness": float(point[1])}
    counts = [CELLS, CELLS, hits or [[90, 90], [90, 90], [0, 0]]]
    result = {"epochs": until, "checkpoint": until, "validation": scores, "test": scores}
    result |= {
        "counts": {"validation": counts, "test": counts},
        "curve": [[epoch, *point] for epoch in range(25, 201, 25)],
    }
    return ClassifyTraining(
        id=configuration_id(params),
        seed=seed,
        until=until,
        params=params,
        status="done",
        device="cpu",
        threads=1,
        result=result,
    )


def add(ledger: Ledger, index: int, points: Sequence[Sequence[float]], *, first_seed: int = 0, **options: Any) -> str:
    """Record a configuration with a validation point for each seed, and return its id."""
    for seed, point in enumerate(points, first_seed):
        done = training(index, seed, point, **options)
        ledger.add_trainings(Pack((done.id,), seed, done.until), [done])
    return done.id
