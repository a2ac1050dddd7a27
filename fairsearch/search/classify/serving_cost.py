"""What each finalist would cost to serve: its size, and its time for a row."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairsearch.cluster.jobs import Shared, Worker, run_all
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.files import used_files
from fairsearch.predictors import Inputs, Tuned
from fairsearch.predictors.files import to_files
from fairsearch.predictors.predictor import Arrays
from fairsearch.search.classify.entries import ClassifyResults
from fairsearch.search.classify.lineage import encoder_of
from fairsearch.search.classify.records import AssessmentNote
from fairsearch.search.classify.stages.stage import SAMPLE, Context
from fairsearch.search.classify.stored import Stored
from fairsearch.training.kernels import one_thread
from fairsearch.training.problem import Problem, to_tensor


def with_serving_costs(note: AssessmentNote, results: ClassifyResults, context: Context) -> AssessmentNote:
    by_encoder: dict[str, list[Stored]] = {}
    for entry in map(results.find, note.configurations):
        by_encoder.setdefault(encoder_of(entry.params), []).append(context.stored(entry.id, entry.trainings[0].seed))
    jobs = [
        Weigh(
            problem=context.shared[name],
            finalists=finalists,
            texts=context.sample,
            folder=context.preparation.encodings[name].shared(context.pool) if context.sample else None,
            settings=context.preparation.encodings[name].settings,
            words=context.preparation.encodings[name].shared_words(context.pool),
        )
        for name, finalists in by_encoder.items()
    ]
    costs = {id: own for _, found in run_all(context.pool, jobs) for id, own in found.items()}
    finalists = {id: each.model_copy(update=costs[id]) for id, each in note.configurations.items()}
    return note.model_copy(update={"configurations": finalists})


@dataclass(frozen=True, kw_only=True)
class Weigh:
    """For finalists that share an encoder. The time is of one processor core, on `SAMPLE` rows at once."""

    problem: Shared[Problem]
    finalists: list[Stored]
    texts: list[str]
    folder: Shared[Path] | None
    settings: EncoderSection
    words: Shared[Arrays]

    def __call__(self, worker: Worker) -> dict[str, dict[str, float]]:
        """By id, the fields of `FinalistAssessment`."""
        rows, tested = len(self.texts) or SAMPLE, self.problem.get().splits["test"].vectors
        vectors, folder = to_tensor(tested[np.arange(rows) % len(tested)]), self.folder.get() if self.folder else None
        encoder = Encoder(folder, words=self.words.get(), **self.settings.options) if folder else None
        shared = sum(file.stat().st_size for file in used_files(folder, self.settings.pooling)) if folder else 0
        shared += sum(each.nbytes for each in self.words.get().values())
        # Timed once, since its noise would otherwise tell apart models that cost the same.
        encoding = _seconds(encoder.encode, self.texts) if encoder else 0.0
        groups, found = to_tensor(np.zeros(rows, int)), {}
        for stored in self.finalists:
            stored.restore(self.problem, worker)
            predictor = stored.predictor()
            if any(isinstance(part, Tuned) for part in predictor.walk()):
                seconds = _seconds(predictor.scores, Inputs(texts=self.texts, encoder=encoder, groups=groups))
            else:
                seconds = encoding + _seconds(predictor.scores, Inputs(encoded=vectors, groups=groups))
            size = shared + sum(map(len, to_files(predictor)[1].values()))
            found[stored.id] = {"megabytes": size / 1e6, "milliseconds": 1000 * seconds / rows}
        return found


def _seconds(run: Callable[[Any], object], inputs: object) -> float:
    with one_thread():
        started = time.process_time()
        run(inputs)
        return time.process_time() - started
