"""Training the leaders again, together with the encoder's top layers."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from fairsearch.cluster.jobs import Job, Shared, Worker
from fairsearch.config.classify import ClassifyFile
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers, trains_in_bfloat16
from fairsearch.predictors import Network, Tuned
from fairsearch.predictors.predictor import Arrays
from fairsearch.search.classify.entries import ClassifyLedger
from fairsearch.search.classify.jobs import PackJob, copies_of, needs_groups_of, outputs_of
from fairsearch.search.classify.lineage import Origin, encoder_of, is_unmoved
from fairsearch.search.classify.stages.stage import Context, Stage, Wanted, leaders_before, once_each
from fairsearch.search.records import Pack, PackResult, Params
from fairsearch.spool import Texts
from fairsearch.training.feed import room_for_vectors
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed
from fairsearch.training.tuning import Tuning, tune, vectors_of

_STEPS_FOR_A_TEXT = 10
"""Training one layer of the encoder on one text takes about as long as so many steps on frozen vectors."""


class FineTuning(Stage):
    doing = "fine-tuning the encoder, which is slow"

    def __init__(self, file: ClassifyFile, *, rows: int) -> None:
        super().__init__(file)
        self.layer_cost = _STEPS_FOR_A_TEXT * rows
        """Of one epoch."""

    def propose(self, ledger: ClassifyLedger, *, out_of_time: bool) -> Wanted:
        """The best of each method, with WFC's second if the search has it, and then the others."""
        if out_of_time or not (tuning := self.file.encoder.finetune):
            return {}
        able = [each.params for each in leaders_before(Origin.TUNED, ledger) if METHODS[each.params["method"]].can_tune]
        able = [params for params in able if not is_unmoved(params)]
        best = list({params["method"]: params for params in reversed(able)}.values())
        best.sort(key=lambda params: (params is not able[0], params["method"] != "wfc", able.index(params)))
        chosen = [*best, *(params for params in able if params not in best)][: tuning.leaders]
        return once_each(
            params | {"finetune_layers": layers, "finetune_lr": lr, "finetune_epochs": tuning.epochs}
            for params, layers, lr in product(chosen, tuning.layers, tuning.lr)
        )

    def job(self, pack: Pack, states: Mapping[str, bytes], context: Context) -> Job:
        return FineTune(
            **self.fields_of(pack, context),
            reference=METHODS.reference(context.ledger.configurations[pack.members[0]]["method"]),
            states=states,
            seconds=60 * context.cluster.checkpoint_minutes,
        )

    def fields_of(self, pack: Pack, context: Context) -> dict[str, Any]:
        """Those of `EncoderJob`."""
        encoding = context.preparation.encodings[encoder_of(context.ledger.configurations[pack.members[0]])]
        own = {"texts": context.texts, "folder": encoding.shared(context.pool), "encoder": encoding.settings}
        return context.of_pack(pack) | own | {"words": encoding.shared_words(context.pool)}

    def cost(self, params: Params, until: int) -> float:
        return self.layer_cost * params["finetune_layers"] * params["finetune_epochs"]

    def expected_cost(self) -> float:
        if not (tuning := self.file.encoder.finetune):
            return 0.0
        return self.layer_cost * sum(tuning.layers) * tuning.epochs * tuning.leaders * len(tuning.lr)


@dataclass(frozen=True, kw_only=True)
class EncoderJob(PackJob):
    texts: Shared[Texts]
    """See `Preparation.texts`."""
    folder: Shared[Path]
    encoder: EncoderSection
    words: Shared[Arrays]

    def top_layers(self, count: int, worker: Worker) -> TopLayers:
        """Over the texts outside the test split. The worker keeps them, with the lower layers' outputs."""

        def make() -> TopLayers:
            encoder = Encoder(self.folder.get(), words=self.words.get(), device=worker.device, **self.encoder.options)
            texts = self.texts.get()[: self.first_test]
            return TopLayers(encoder, texts, count, bfloat16=trains_in_bfloat16(worker.device))

        return worker.keep((self.texts.key, self.folder.key, count), make)

    def tested(self, tuned: Tuned, top: TopLayers) -> Tuned:
        """With its scores of the test rows, in full precision, as the exported model computes them."""
        scores = tuned.scores_of_texts(self.texts.get()[self.first_test :], top.encoder)
        parts = np.split(scores, [len(self.problem.get().splits["test"].vectors)])
        known = {name: part for name, part in zip(("test", copies_of("test")), parts, strict=True) if len(part)}
        return replace(tuned, known={**tuned.known, **known})

    @property
    def first_test(self) -> int:
        problem = self.problem.get()
        tested = problem.splits["test"], problem.copies.get("test")
        return len(self.texts.get()) - sum(len(each.vectors) for each in tested if each)


@dataclass(frozen=True, kw_only=True)
class FineTune(EncoderJob):
    """One configuration, fold by fold."""

    reference: str
    states: Mapping[str, bytes] = field(default_factory=dict)
    seconds: float = math.inf
    """After this long, the job pauses at the end of a fold."""

    def __call__(self, worker: Worker) -> PackResult:
        started, (id,), (params,) = time.monotonic(), self.pack.members, self.params
        room = room_for_vectors(worker.gpu_bytes)
        data, kind = Placed(problem := self.problem.get(), worker.device, room=room), METHODS[self.reference]
        tuning = Tuning(layers=params["finetune_layers"], lr=params["finetune_lr"], epochs=params["finetune_epochs"])
        top = self.top_layers(tuning.layers, worker)
        rows = np.arange(len(problem.splits["validation"].vectors))
        scored = {"validation": (rows, rows + (len(problem.splits["train"].vectors) if problem.folds is None else 0))}
        if copies := problem.copies.get("validation"):
            scored[copies_of("validation")] = copies.rows, copies.texts
        known = {name: np.zeros((len(rows), problem.n_outputs), np.float32) for name, (rows, _) in scored.items()}
        heads, tops = [], []
        if id in self.states:
            tuned = Tuned.load(state := load(self.states[id]), kind.classifier_class, tuning.layers)
            heads, tops, known = list(tuned.head.weights), list(tuned.tops), dict(tuned.known)
        before = float(state["seconds"][0]) if tops else 0.0
        for fold, (train, held_out) in list(zip(data.folds, problem.fold_rows(), strict=True))[len(tops) :]:
            method = kind([kind.settings_class.pick(params)], fold, self.pack.seed)
            top.reset()
            classifier = tune(top, method, train, tuning)
            heads, tops = [*heads, classifier.weights[0].cpu().numpy()], [*tops, top.weights()]
            head = Network(kind.classifier_class, classifier.shapes, np.array(heads))
            for name, (rows, texts) in scored.items():
                if (own := np.isin(rows, held_out)).any():
                    known[name][own] = head.run(vectors_of(top, texts[own]), fold=-1)
            tuned = Tuned(head, tuning.layers, tops, known)
            if (seconds := time.monotonic() - started) > self.seconds and len(tops) < len(data.folds):
                paused = save(tuned.save() | {"seconds": np.array([before + seconds])})
                return PackResult(trainings=[], states={id: paused}, share_done=len(tops) / len(data.folds))
        tuned = self.tested(tuned, top)
        seconds, needs = before + time.monotonic() - started, needs_groups_of(kind, params)
        training = self.record(0, outputs_of(tuned, data), worker, seconds=seconds, needs_groups=needs)
        return PackResult(trainings=[training], weights={id: save(tuned.save())})
