"""What workers do for a search for policy scorers: one variant a job."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from fairsearch.cluster.jobs import Shared, Worker
from fairsearch.errors import UnavailableError
from fairsearch.policies.combined import Combination, cross_validated
from fairsearch.policies.reading.sentences import split_sentences
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.scorers.scorer import Supplies
from fairsearch.policies.sweep import Sweep
from fairsearch.policies.variants import settings_of
from fairsearch.search.policies.records import PoliciesMeasured, PoliciesTraining
from fairsearch.search.records import PackResult, Params


@dataclass(frozen=True, kw_only=True)
class Variant:
    id: str
    params: Params
    sweep: Shared[Sweep]

    def __call__(self, worker: Worker) -> PackResult:
        started = time.monotonic()
        with _warnings() as records:
            result = self.measure(self.sweep.get(), worker)
        notices = [f"{self.params['scorer']}: {record.getMessage()}" for record in records]
        training = PoliciesTraining(
            id=self.id,
            seed=0,
            until=0,
            params=self.params,
            status="done",
            device=worker.device,
            threads=worker.threads,
            node=worker.node,
            seconds=round(time.monotonic() - started, 3),
            result=PoliciesMeasured(**result, notices=notices),
        )
        return PackResult(trainings=[training])

    def measure(self, sweep: Sweep, worker: Worker) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Score(Variant):
    reference: str
    """The scorer's `SCORERS.reference`."""
    files: Mapping[str, Shared[Path]]
    corpus: Shared[list[str]] | None

    def measure(self, sweep: Sweep, worker: Worker) -> dict[str, Any]:
        files, corpus = (
            {name: file.get() for name, file in self.files.items()},
            self.corpus.get() if self.corpus else (),
        )
        supplies = Supplies(files=files, corpus=corpus, device=worker.device)
        scorer = SCORERS[self.reference](settings_of(self.params | {"scorer": self.reference}), supplies)
        by_row = [split_sentences(text) or [""] for text in sweep.data.texts]
        distinct = list(dict.fromkeys(sentence for sentences in by_row for sentence in sentences))
        matches = dict(zip(distinct, scorer.score(distinct), strict=True))
        best = [
            max(enumerate(map(matches.__getitem__, sentences)), key=lambda pair: pair[1].score) for sentences in by_row
        ]
        scores = np.array([match.score for _, match in best])
        seeds = {seed: index for index, seed in enumerate(dict.fromkeys(match.seed for _, match in best))}
        triggers = [(sentence, seeds[match.seed], match.start, match.end) for sentence, match in best]
        own = PoliciesMeasured(scores=scores.tolist(), seeds=list(seeds), triggers=triggers)
        result = sweep.run(lambda seen: scores)
        _explain_errors(result, sweep, lambda row: own)
        return result | own.to_json()


@dataclass(frozen=True, kw_only=True)
class Combine(Variant):
    inputs: list[PoliciesMeasured]
    """The other variants' results."""

    def measure(self, sweep: Sweep, worker: Worker) -> dict[str, Any]:
        features = np.array([each.scores for each in self.inputs]).T
        labels, penalty = sweep.data.labels, self.params["penalty"]

        def fit(seen: np.ndarray) -> np.ndarray:
            scores = Combination.fit(features[seen], labels[seen], penalty).score(features)
            scores[seen] = cross_validated(features[seen], labels[seen], sweep.data.units[seen], penalty)
            return scores

        result, seen = sweep.run(fit), ~np.all(sweep.data.held_out, axis=0)
        final, usual = Combination.fit(features[seen], labels[seen], penalty), features[seen].mean(0)
        strongest = final.strongest(features, usual)
        _explain_errors(result, sweep, lambda row: self.inputs[strongest[row]])
        return result | {"combination": vars(final), "usual": usual.tolist()}


@dataclass(frozen=True)
class Unavailable:
    """Stands for a variant whose files the driver could not get, so that it is recorded like any other."""

    message: str

    def __call__(self, worker: Worker) -> PackResult:
        raise UnavailableError(self.message)


def _explain_errors(result: dict[str, Any], sweep: Sweep, source: Callable[[int], PoliciesMeasured]) -> None:
    """Give each of the worst errors its sentence and trigger, from the result that is the `source` of its score."""
    for error in (*result["false_positives"], *result["false_negatives"]):
        found = source(row := error["index"])
        sentence, seed, *span = found.triggers[row]
        error |= {"row": int(sweep.data.rows[row]), "sentence": sentence, "seed": found.seeds[seed], "span": span}


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """Nobody reads a worker's log, so what a scorer warns of travels with its result."""
    handler, logger = BufferingHandler(1000), logging.getLogger("fairsearch.policies")
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.handlers.remove(handler)
