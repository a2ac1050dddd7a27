"""The search loop: plan a round, write it down, run its packs, and record each as it ends."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping

from fairsearch.cluster.jobs import RETRIES, Failure, Pool
from fairsearch.errors import UnavailableError, counted
from fairsearch.search.arrays import STATE_BYTES, states_of, weights_of
from fairsearch.search.ledger import Ledger, training_class
from fairsearch.search.records import Pack, PackResult, kind_of
from fairsearch.search.results import Results
from fairsearch.search.task import Standings, Task, Watcher
from fairsearch.search.trial_reports import Scoring, scoring_for, trial_spec

log = logging.getLogger(__name__)

_LONGEST_SILENCE = 30
"""In seconds, between two reports."""
_FEW_TRAININGS = 50


class Driver:
    def __init__(
        self, task: Task, ledger: Ledger, pool: Pool, watcher: Watcher, track: Callable[[Results], None]
    ) -> None:
        self.task, self.ledger, self.pool, self.watcher, self.track = task, ledger, pool, watcher, track
        self.weights, self.states = weights_of(ledger.folder), states_of(ledger.folder)
        self.waiting: deque[Pack] = deque()
        self.running: dict[int, Pack] = {}
        self.paused: dict[Pack, float] = {}
        self.deaths: Counter[Pack] = Counter()
        self.told: set[str] = set()
        self.started: set[str] = set()
        self.seconds_before = 0.0
        self.began = self.next_report = time.monotonic()
        self.first_report: tuple[float, float] | None = None
        self.cost_done = self.cost_planned = 0.0
        self.ranked = 0
        """The trainings at the last report."""
        self.doing = ""
        self.scoring: Scoring

    def run(self) -> Results:
        self.task.begin(self.ledger, self.pool, self.watcher.progress)
        self.began, self.seconds_before = time.monotonic(), self.ledger.progress.seconds
        self.started = {key[0] for key in self.ledger.trainings}
        pending = self.ledger.pending(retry=True)
        self.cost_planned = sum(self.task.cost(pack) for each in self.ledger.rounds.values() for pack in each.packs)
        self.cost_done = self.cost_planned - sum(map(self.task.cost, pending))
        if self.ledger.trainings:
            log.info(
                "Resuming %s: the ledger has %s.", self.task.name, counted(self.ledger.count_trainings(), "training")
            )
        self.run_packs(pending)
        while planned := self.task.next_round(out_of_time=self.out_of_time()):
            self.ledger.add_round(planned)
            self.cost_planned += sum(map(self.task.cost, planned.packs))
            self.run_packs(planned.packs)
        seconds = self.seconds()
        self.task.conclude(self.watcher.progress)
        self.ledger.set_progress(finished=True, out_of_time=self.out_of_time(), seconds=seconds)
        self.states.clear()
        results = self.task.results()
        self.task.prune(results)
        return results

    def run_packs(self, packs: list[Pack]) -> None:
        if not packs:
            return
        self.waiting.extend(packs)
        self.doing = self.task.doing(packs[0])
        # A few packs wait at the cluster, so that no worker idles while the driver writes.
        window = 2 * self.pool.hardware().workers
        self.report()
        while self.waiting or self.running:
            while self.waiting and len(self.running) < window:
                pack = self.waiting.popleft()
                if not self.out_of_time() or self.is_owed(pack):
                    self.submit(pack)
            ended = self.pool.collect() if self.running else []
            for ticket, result in ended:
                pack = self.running.pop(ticket)
                self.recover(pack, result) if isinstance(result, Failure) else self.record(pack, result)
            # What ended just after a report is told even if nothing else ends for a long time.
            is_due = time.monotonic() >= self.next_report + (0 if ended else _LONGEST_SILENCE)
            # Workers learn from a ranking which weights to keep to themselves, so it must not fall far behind.
            if is_due or len(self.ledger.trainings) >= 2 * max(self.ranked, _FEW_TRAININGS):
                window = 2 * self.pool.hardware().workers
                self.report()

    def is_owed(self, pack: Pack) -> bool:
        """When time is up, what has begun or costs nothing is finished, and no method is left without a pack."""
        kinds = {kind_of(self.ledger.configurations[id]) for id in self.started}
        return (
            bool(self.started.intersection(pack.members))
            or not self.task.cost(pack)
            or kind_of(self.ledger.configurations[pack.members[0]]) not in kinds
        )

    def submit(self, pack: Pack, states: Mapping[str, bytes] | None = None) -> None:
        if states is None:
            saved = {member: self.states.get(member, pack.seed) for member in pack.members}
            states = {member: state for member, state in saved.items() if state is not None}
        self.started.update(pack.members)
        spec = trial_spec(pack, [self.ledger.configurations[member] for member in pack.members], self.scoring)
        self.running[self.pool.submit(self.task.job(pack, states), spec)] = pack

    def record(self, pack: Pack, result: PackResult) -> None:
        for notice in result.notices:
            self.warn_once(notice)
        self.states.put(result.states, pack.seed)
        if result.states:
            under_way = {*self.paused, *self.running.values(), *([] if result.trainings else [pack])}
            self.states.cap(STATE_BYTES, spare=[(id, each.seed) for each in under_way for id in each.members])
        if not result.trainings:
            self.paused[pack] = result.share_done
            self.deaths.pop(pack, None)
            self.submit(pack, result.states)
            return
        self.weights.put(result.weights, pack.seed)
        self.ledger.add_trainings(pack, result.trainings)
        self.states.remove(set(pack.members) - set(result.states), pack.seed)
        self.paused.pop(pack, None)
        self.cost_done += self.task.cost(pack)

    def recover(self, pack: Pack, failure: Failure) -> None:
        """Retry a pack whose worker died. Halve one that fails, until it fits or the culprit is alone."""
        self.deaths[pack] += failure.died
        if failure.died and self.deaths[pack] <= RETRIES:
            log.warning("A worker died; its pack is tried again.")
            self.waiting.appendleft(pack)
        elif len(pack.members) > 1:
            self.warn_once(f"A pack failed ({failure.message}); it is split and tried again.")
            middle = len(pack.members) // 2
            halves = pack.of(pack.members[middle:]), pack.of(pack.members[:middle])
            self.deaths.update(dict.fromkeys(halves, self.deaths[pack]))
            self.paused.pop(pack, None)
            self.waiting.extendleft(halves)
        else:
            (member,) = pack.members
            params = self.ledger.configurations[member]
            failed = training_class(params)(
                id=member,
                seed=pack.seed,
                until=pack.until,
                params=params,
                status="unavailable" if isinstance(failure.error, UnavailableError) else "failed",
                error=failure.message,
            )
            self.record(pack, PackResult(trainings=[failed]))

    def report(self) -> None:
        """Rank and tell. The longer that takes, the rarer it is, so it stays a small part of the time."""
        now, self.ranked = time.monotonic(), len(self.ledger.trainings)
        results = self.task.results()
        self.task.prune(results)
        self.scoring = scoring_for(results)
        self.ledger.set_progress(seconds=self.seconds())
        done = self.cost_done + sum(share * self.task.cost(pack) for pack, share in self.paused.items())
        total = max(self.cost_planned, self.task.expected_cost(), done, 1e-9)
        since, done_before = self.first_report = self.first_report or (now, done)
        # At first the workers' start-up would pass for the pace of training.
        knows_pace = done - done_before > (0.05 * total if now - since < 120 else 0)
        left = (now - since) * (total - done) / (done - done_before) if knows_pace else None
        if left is not None and self.task.max_minutes:
            left = max(0.0, min(left, 60 * self.task.max_minutes - self.seconds()))
        trainings = self.ledger.count_trainings()
        self.watcher.standings(
            Standings(
                results=results, trainings=trainings, share_done=done / total, seconds_left=left, doing=self.doing
            )
        )
        self.track(results)
        # The first report also opens MLflow's store, which says nothing of how long the next will take.
        spent = time.monotonic() - now
        self.next_report = now + spent + min(50 * spent, _LONGEST_SILENCE)

    def seconds(self) -> float:
        return self.seconds_before + time.monotonic() - self.began

    def out_of_time(self) -> bool:
        return self.task.max_minutes is not None and self.seconds() > 60 * self.task.max_minutes

    def warn_once(self, notice: str) -> None:
        if notice not in self.told:
            self.told.add(notice)
            log.warning("%s", notice)
