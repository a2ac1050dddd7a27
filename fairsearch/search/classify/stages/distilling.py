"""Turning a fine-tuned winner, with its folds, members and shifts, into one network that runs the encoder once.

The network learns from every row outside the test split, so no validation row can score it. It takes over its
teacher's validation scores and place, and has test scores of its own.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from safetensors.numpy import save

from fairsearch.cluster.jobs import Job, Worker
from fairsearch.predictors import Inputs, Tuned
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.jobs import outputs_of, place
from fairsearch.search.classify.lineage import Origin, family_of, origin_of
from fairsearch.search.classify.selection.ranking import rank
from fairsearch.search.classify.stages.finetuning import EncoderJob, FineTuning
from fairsearch.search.classify.stages.stage import Context, Wanted, once_each
from fairsearch.search.classify.stored import Stored
from fairsearch.search.records import Pack, PackResult, Params
from fairsearch.training.tuning import Tuning

EPOCHS = 1
"""A second brings it no nearer to its teacher; see `benchmarks.one_network`."""


class Distilling(FineTuning):
    doing = "making the winner into one network"

    def propose(self, ledger: ClassifyLedger, *, out_of_time: bool) -> Wanted:
        if out_of_time or not ((tuning := self.file.encoder.finetune) and tuning.distil):
            return {}
        if (best := rank([ledger])[0].best) is None or best.origin == Origin.DISTILLED:
            return {}
        tuned = [each for each in family_of(best.id, ledger.configurations).values() if origin_of(each) == Origin.TUNED]
        if not tuned or (best.origin == Origin.TUNED and not self.file.search.folds):
            return {}
        deepest = max(tuned, key=lambda params: (params["finetune_layers"], params["finetune_lr"]))
        own = {key: deepest[key] for key in ("finetune_layers", "finetune_lr")}
        return once_each([best.params | own | {"distils": best.id}])

    def job(self, pack: Pack, states: Mapping[str, bytes], context: Context) -> Job:
        teacher = context.ledger.configurations[pack.members[0]]["distils"]
        return Distil(**self.fields_of(pack, context), teacher=context.stored(teacher, pack.seed))

    def cost(self, params: Params, until: int) -> float:
        return self.layer_cost * params["finetune_layers"] * EPOCHS

    def expected_cost(self) -> float:
        tuning = self.file.encoder.finetune
        return self.cost({"finetune_layers": max(tuning.layers)}, 0) if tuning and tuning.distil else 0.0


@dataclass(frozen=True, kw_only=True)
class Distil(EncoderJob):
    teacher: Stored

    def __call__(self, worker: Worker) -> PackResult:
        started, (id,), (params,) = time.monotonic(), self.pack.members, self.params
        tuning = Tuning(layers=params["finetune_layers"], lr=params["finetune_lr"], epochs=EPOCHS)
        held_out, data = self.teacher.outputs(self.problem, worker), place(self.problem, worker)
        top = self.top_layers(tuning.layers, worker)
        inputs = Inputs(texts=self.texts.get()[: self.first_test], encoder=top.encoder, tops={tuning.layers: top})
        student = Tuned.distilled(self.teacher.predictor(), inputs, tuning, self.pack.seed)
        student = self.tested(replace(student, known=held_out), top)
        seconds, needs = time.monotonic() - started, self.teacher.needs_groups
        training = self.record(0, outputs_of(student, data), worker, seconds=seconds, needs_groups=needs)
        return PackResult(trainings=[training], weights={id: save(student.save())})
