"""Plain means of the leaders' scores. No weight is fitted to the rows."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fairsearch.cluster.jobs import Job, Worker
from fairsearch.search.classify.entries import ClassifyConfiguration, ClassifyLedger
from fairsearch.search.classify.jobs import PackJob
from fairsearch.search.classify.lineage import ENSEMBLE, Origin, encoder_of
from fairsearch.search.classify.stages.stage import Context, Stage, Wanted, best_of_each_kind, leaders_before, once_each
from fairsearch.search.classify.stored import Stored
from fairsearch.search.records import Pack, PackResult, Params


class Ensembles(Stage):
    doing = "averaging the best models"

    def propose(self, ledger: ClassifyLedger, *, out_of_time: bool) -> Wanted:
        return once_each(self._means(leaders_before(Origin.MEAN, ledger))) if self.file.select.ensemble else {}

    def job(self, pack: Pack, states: Mapping[str, bytes], context: Context) -> Job:
        return Average(**context.of_pack(pack), mean=context.stored(pack.members[0], pack.seed))

    def _means(self, leaders: list[ClassifyConfiguration]) -> Iterator[Params]:
        """Of the fine-tuned models, and of the best of each kind. A mean's members share the best one's encoder."""
        for members in ([entry for entry in leaders if entry.origin == Origin.TUNED], best_of_each_kind(leaders)):
            alike = [entry for entry in members if encoder_of(entry.params) == encoder_of(members[0].params)]
            if len(ids := sorted(entry.id for entry in alike[: self.file.select.ensemble])) > 1:
                shared = {key: value for key, value in members[0].params.items() if key == "encoder"}
                yield {"method": ENSEMBLE, "epochs": 1, "members": ids, **shared}


@dataclass(frozen=True, kw_only=True)
class Average(PackJob):
    mean: Stored

    def __call__(self, worker: Worker) -> PackResult:
        started, lost = time.monotonic(), self.mean.lost
        outputs = self.mean.outputs(self.problem, worker)
        seconds = time.monotonic() - started
        training = self.record(0, outputs, worker, seconds=seconds, needs_groups=self.mean.needs_groups)
        return PackResult(trainings=[training], weights={id: self.mean.files[id] for id in lost})
