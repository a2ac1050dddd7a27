"""A search's jobs as one Ray Tune experiment: a trial runs one job, and reports its scores.

Tune ends an actor as soon as no trial waits for it, and a new one takes seconds to import torch. So a trial that
has reported is left running, and is stopped only when the next job can take its actor over.
"""

import os
import pickle
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial

from fairsearch.cluster import machine, sharing
from fairsearch.cluster.capacity import Workers
from fairsearch.cluster.jobs import Failure, Worker, attempt
from fairsearch.errors import FairsearchError, UnavailableError

_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "60",
    "TUNE_MAX_PENDING_TRIALS_PG": "4096",
}
_SECONDS_FOR_A_NEW_ACTOR = 10
_SECONDS_TO_WAIT_FOR_A_JOB = 1
_MOST_DEATHS_IN_A_ROW = 100


@dataclass(frozen=True, repr=False)
class _Pickled:
    """Tune formats every result for a debugging message, shown or not, which is slow for megabytes of weights."""

    value: bytes


class Actor(tune.Trainable):
    worker: Worker | None = None

    def setup(self, config: dict[str, Any]) -> None:
        machine.keep_freed_memory()

    def receive(self, job: bytes, worker: Worker, shared: dict[str, ray.ObjectRef]) -> None:
        self.job, self.worker, worker.node = job, self.worker or worker, ray.util.get_node_ip_address()
        sharing.REMOTE = {key: partial(ray.get, reference) for key, reference in shared.items()}

    def step(self) -> dict[str, Any]:
        if isinstance(result := attempt(self._run, self.worker or Worker()), Failure):
            kind = "unavailable" if isinstance(result.error, UnavailableError) else "failure"
            return {kind: result.message, "value": _Pickled(pickle.dumps(result))}
        return result

    def _run(self, worker: Worker) -> dict[str, Any]:
        import torch

        torch.set_num_threads(worker.threads)
        job, scores = pickle.loads(self.job)  # This imports the job's code, which may fail like the job itself.
        return {**scores(value := job(worker)), "value": _Pickled(pickle.dumps(value))}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True


class Experiment:
    def __init__(self, workers: Workers, line: Connection, scratch: Path) -> None:
        self.workers, self.line, self.scratch, self.closed, self.deaths = workers, line, scratch, False, 0
        self.queue: deque[tuple[int, dict[str, Any], bytes]] = deque()
        self.jobs: dict[str, tuple[int, dict[str, Any], bytes]] = {}
        self.starting: dict[str, float] = {}  # From when each of these trials may take an idle one's actor.
        self.idle: list[Trial] = []
        self.shared: dict[str, ray.ObjectRef] = {}

    def run(self, folder: Path) -> None:
        global _now
        _now = self
        os.environ.update(_SETTINGS)
        trials = tune.TuneConfig(search_alg=_Supply(), scheduler=_Relay(), num_samples=-1, reuse_actors=True)
        trials.trial_dirname_creator = lambda trial: f"{trial.config['job']}-{trial.trial_id}"
        callbacks = [_Courier(), tune.logger.JsonLoggerCallback()]
        files = tune.RunConfig(folder.name, str(folder.parent), verbose=0, callbacks=callbacks)
        files.checkpoint_config = tune.CheckpointConfig(checkpoint_at_end=False)
        try:
            tune.Tuner(tune.with_resources(Actor, self.workers.request), tune_config=trials, run_config=files).fit()
        except Exception as error:
            raise FairsearchError(
                f"Ray Tune stopped: {Failure.of(error).message}. What was saved before is intact; put that right "
                "and run the command again."
            ) from error


_now: Experiment  # Tune pickles and copies the classes below, so they keep their state here.


class _Supply(tune.search.Searcher):
    def suggest(self, trial_id: str) -> Any:
        """The next job's config, if there is an actor for it. Idle actors are passed on one at a time."""
        # Tune waits only for its trials' events. With no job under way there are none, and its loop would spin.
        while not _now.closed and _now.line.poll(0 if _now.jobs or _now.queue else _SECONDS_TO_WAIT_FOR_A_JOB):
            _now.closed = (job := _now.line.recv()) is None
            _now.queue.append(job)
        if _now.closed:
            return self.FINISHED
        if not _now.queue or 0 in _now.starting.values() or len(_now.jobs) >= _now.workers.hardware.workers:
            return None
        _now.starting[trial_id] = 0 if _now.idle else time.monotonic() + _SECONDS_FOR_A_NEW_ACTOR
        _now.jobs[trial_id] = _, config, _ = _now.queue.popleft()
        return config

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if error and trial_id in _now.jobs:
            job, _now.deaths = _now.jobs.pop(trial_id), _now.deaths + 1
            has_run = _now.starting.pop(trial_id, None) is None
            _now.workers.tell((job[0], None)) if has_run else _now.queue.appendleft(job)
        if _now.deaths > _MOST_DEATHS_IN_A_ROW + _now.workers.hardware.workers:
            raise FairsearchError("workers die as soon as they start; check each node's memory and libraries")

    def save(self, checkpoint_path: str) -> None:
        """The ledger resumes a search."""


class _Relay(tune.schedulers.FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        return self.NOOP

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """Stop an idle trial if another is due to get its actor, and return that other."""
        _now.workers.watch(waiting=not _now.idle and 0 < len(_now.starting) == len(_now.jobs))
        for trial in list(tune_controller.get_live_trials()):
            if _now.closed:
                _stop(tune_controller, trial)
            elif _now.idle and _now.starting.get(trial.trial_id, float("inf")) <= time.monotonic():
                _now.starting[trial.trial_id] = time.monotonic() + _SECONDS_FOR_A_NEW_ACTOR
                _stop(tune_controller, _now.idle.pop())
                return trial
        return None


def _stop(controller: Any, trial: Trial) -> None:
    """A failed job's trial is marked afterwards. Had it raised, Tune would end its actor, at seconds a failure."""
    controller.stop_trial(trial)
    if failure := trial.last_result.get("failure"):
        trial.handle_error(tune.TuneError(failure))
        trial.set_status(Trial.ERROR)


class _Courier(tune.Callback):
    """Jobs and values stay out of configs and results, which Tune writes down: they hold users' texts, and weights."""

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        del _now.starting[trial.trial_id]
        known, _now.shared, hardware = _now.shared, {}, _now.workers.hardware
        for stored in [] if _now.workers.own else map(sharing.Stored, _now.scratch.glob("*.shared")):
            with suppress(FileNotFoundError):  # The driver has just let go of it.
                _now.shared[stored.key] = known.get(stored.key) or ray.put(stored.parts())
        worker = Worker(hardware.device, hardware.threads, gpu_bytes=hardware.gpu_bytes)
        trial.temporary_state.ray_actor.receive.remote(_now.jobs[trial.trial_id][2], worker, _now.shared)

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: Any, **info: Any) -> None:
        _now.workers.tell((_now.jobs.pop(trial.trial_id)[0], result.pop("value").value))
        _now.idle, _now.deaths = [*_now.idle, trial], 0
