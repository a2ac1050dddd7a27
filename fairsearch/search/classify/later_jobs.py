"""What workers do in the later stages of a search (see `stages`): fine-tune, average, and shift."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from fairsearch.cluster.jobs import Shared, Worker
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoder
from fairsearch.encoders.top_layers import TopLayers, trains_in_bfloat16
from fairsearch.metrics.dto import dto
from fairsearch.search.classify.jobs import described, needs_groups_of, place, whole
from fairsearch.search.classify.lineage import AIMED
from fairsearch.search.classify.records import HELD_OUT, ClassifyMeasured, ClassifyTraining, NeedsGroups
from fairsearch.search.classify.saved import Logits, Saved
from fairsearch.search.classify.stages import GAP_WEIGHTS
from fairsearch.search.records import Pack, PackResult, Params
from fairsearch.search.rule import Rule
from fairsearch.training.evaluation import logits_of
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.shifts import fit_shifts, shifted
from fairsearch.training.tuning import Tuning, fold_arrays, tune, tuned_logits, vectors_of

_TEST_TEXTS = 1024


@dataclass(frozen=True, kw_only=True)
class _Later:
    problem: Shared[Problem]
    pack: Pack
    params: list[Params]

    @property
    def needs_groups(self) -> NeedsGroups:
        raise NotImplementedError

    def record(self, index: int, logits: Logits, problem: Problem, worker: Worker, seconds: float) -> ClassifyTraining:
        params, is_finite = self.params[index], all(np.isfinite(each).all() for each in logits.values())
        counts = {split: problem.counts_of_outputs(split, logits[split]) for split in HELD_OUT if is_finite}
        measured = ClassifyMeasured(epochs=params["epochs"], needs_groups=self.needs_groups)
        return ClassifyTraining(
            id=self.pack.members[index],
            seed=self.pack.seed,
            until=self.pack.until,
            params=params,
            status="done" if is_finite else "diverged",
            error=None if is_finite else "the weights were no longer finite",
            device=worker.device,
            threads=worker.threads,
            node=worker.node,
            seconds=round(seconds, 4),
            result=described(measured, counts, problem) if is_finite else measured,
        )


@dataclass(frozen=True, kw_only=True)
class FineTune(_Later):
    """One configuration, fold by fold. Its model is the mean of the folds' logits."""

    reference: str
    texts: Shared[list[str]]
    """Of the training rows, the validation rows unless they are the same, and the test rows."""
    folder: Shared[Path]
    encoder: EncoderSection
    states: Mapping[str, bytes] = field(default_factory=dict)
    seconds: float = math.inf
    """After this long, the job pauses at the end of a fold."""

    @property
    def needs_groups(self) -> NeedsGroups:
        return needs_groups_of(METHODS[self.reference], self.params[0])

    def __call__(self, worker: Worker) -> PackResult:
        started, (id,), (params,) = time.monotonic(), self.pack.members, self.params
        data, kind = Placed(self.problem.get(), worker.device), METHODS[self.reference]
        problem = data.problem
        tuning = Tuning(layers=params["finetune_layers"], lr=params["finetune_lr"], epochs=params["finetune_epochs"])
        top = worker.keep(
            (self.texts.key, self.folder.key, tuning.layers), lambda: self._top_layers(tuning.layers, worker)
        )
        first_validation = len(problem.splits["train"].labels) if problem.folds is None else 0
        state = load(self.states[id]) if id in self.states else _no_folds(problem)
        for done, (fold, (train, held_out)) in enumerate(zip(data.folds, problem.fold_rows(), strict=True)):
            if done < len(state["weights"]):
                continue
            method = kind([kind.settings_class.pick(params)], fold, self.pack.seed)
            top.reset()
            tune(top, method, train, tuning)
            classifier = method.for_raw_inputs(method.classifier.weights)
            logits = logits_of(classifier, vectors_of(top, first_validation + held_out))
            state["logits/validation"][held_out] = logits.cpu().numpy()
            state["weights"] = np.array([*state["weights"], classifier.weights[0].cpu().numpy()])
            state["shapes"] = np.array(classifier.shapes)
            state |= fold_arrays(top.weights(), done)
            if time.monotonic() - started > self.seconds and done + 1 < len(data.folds):
                state["seconds"] = state["seconds"] + time.monotonic() - started
                return PackResult(trainings=[], states={id: save(state)}, share_done=(done + 1) / len(data.folds))
        # The test rows are scored in full precision, as the exported model scores them.
        texts = self.texts.get()[-len(problem.splits["test"].labels) :]
        classifiers = kind.classifier_class(state["shapes"].tolist(), data.new(state["weights"]))
        chunks = (texts[start : start + _TEST_TEXTS] for start in range(0, len(texts), _TEST_TEXTS))
        tops = (TopLayers(top.encoder, chunk, tuning.layers) for chunk in chunks)
        state["logits/test"] = np.concatenate(
            [tuned_logits(each, classifiers, state, np.arange(len(each.lengths))).cpu().numpy() for each in tops]
        )
        seconds = float(state.pop("seconds")[0]) + time.monotonic() - started
        training = self.record(0, {split: state[f"logits/{split}"] for split in HELD_OUT}, problem, worker, seconds)
        return PackResult(trainings=[training], weights={id: save(state)})

    def _top_layers(self, count: int, worker: Worker) -> TopLayers:
        options = self.encoder.options
        encoder, texts = Encoder(self.folder.get(), device=worker.device, **options), self.texts.get()
        TopLayers(encoder, texts[:4], count).check(texts[:4])
        return TopLayers(encoder, texts, count, bfloat16=trains_in_bfloat16(worker.device))


def _any_needs_groups(saved: Saved) -> NeedsGroups:
    return "training" if any(needs_groups_of(each.kind, each.params) for each in saved.networks()) else None


def _no_folds(problem: Problem) -> dict[str, np.ndarray]:
    logits = np.zeros((len(problem.splits["validation"].labels), problem.n_outputs), np.float32)
    return {"weights": np.zeros(0), "logits/validation": logits, "seconds": np.zeros(1)}


@dataclass(frozen=True, kw_only=True)
class Average(_Later):
    ensemble: Saved

    @property
    def needs_groups(self) -> NeedsGroups:
        return _any_needs_groups(self.ensemble)

    def __call__(self, worker: Worker) -> PackResult:
        started, data = time.monotonic(), place(self.problem, worker)
        ensemble, retrained = whole(self.ensemble, self.problem, worker)
        training = self.record(0, ensemble.logits(data), data.problem, worker, time.monotonic() - started)
        return PackResult(trainings=[training], weights=retrained)


@dataclass(frozen=True, kw_only=True)
class Adjust(_Later):
    """Several shifts of one model's scores."""

    base: Saved
    rule: Rule
    utopia: tuple[float, float]

    @property
    def needs_groups(self) -> NeedsGroups:
        return _any_needs_groups(self.base)

    def __call__(self, worker: Worker) -> PackResult:
        started, data = time.monotonic(), place(self.problem, worker)
        (base, weights), problem = whole(self.base, self.problem, worker), data.problem
        logits, trainings = base.logits(data), []
        path = fit_shifts(logits["validation"], problem, GAP_WEIGHTS)
        assert problem.proxy is not None
        for index, (id, params) in enumerate(zip(self.pack.members, self.params, strict=True)):
            aim = params["adjust"]
            shifts = self._aimed(path, logits["validation"], problem) if aim == AIMED else path[GAP_WEIGHTS.index(aim)]
            weights[id] = save({"shifts": shifts, **problem.proxy.to_arrays()})
            own = Saved(id=id, seed=base.seed, params=params, reference=None, content=weights[id], parts=[base])
            seconds = (time.monotonic() - started) / len(self.params)
            trainings.append(self.record(index, own.logits(data, [logits]), problem, worker, seconds))
        return PackResult(trainings=trainings, weights=weights)

    def _aimed(self, path: list[np.ndarray], logits: np.ndarray, problem: Problem) -> np.ndarray:
        """The best-performing that passes, in fine steps along the path; with two classes, at other thresholds too."""
        steps = [one + share * (other - one) for one, other in pairwise(path) for share in np.arange(8) / 8] + path[-1:]
        if logits.shape[1] == 2:
            moves = np.linspace(-1, 1, 21) * np.std(logits[:, 1] - logits[:, 0])
            steps += [shifts + np.array([[0], [move]]) for shifts in steps[::4] for move in moves]
        chances = problem.splits["validation"].chances
        assert chances is not None
        counts = [problem.counts_of_outputs("validation", shifted(logits, chances, shifts)) for shifts in steps]
        points = problem.measures.point(np.stack(counts))
        distances, missed = dto(points, self.utopia), {}
        for index in np.argsort(-points[:, 0], kind="stable").tolist():
            scores = problem.measures.scores(counts[index]) | {"dto": float(distances[index])}
            missed[index] = sum(self.rule.shortfalls(self.rule.evidence(scores, counts[index][None], fitted=True)))
            if not missed[index]:
                break
        return steps[min(missed, key=missed.__getitem__)].astype(np.float32)
