"""What workers do for a search for classifiers: encode, train, and examine the finalists."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load, save

from fairsearch.cluster.jobs import Shared, Worker
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoded, Encoder
from fairsearch.errors import FairsearchError
from fairsearch.search.classify.lineage import Stage
from fairsearch.search.classify.records import HELD_OUT, ClassifyMeasured, ClassifyTraining, NeedsGroups
from fairsearch.search.classify.saved import Saved
from fairsearch.search.records import Pack, PackResult, Params
from fairsearch.training.leakage import leakage
from fairsearch.training.member import Member
from fairsearch.training.method import Method
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.trainer import Trained, Trainer

_CURVE_POINTS = 50


@dataclass(frozen=True)
class Encode:
    texts: list[str]
    folder: Shared[Path]
    settings: EncoderSection

    def __call__(self, worker: Worker) -> Encoded:
        options = self.settings.options
        encoder = worker.keep(
            (self.folder.key, options), lambda: Encoder(self.folder.get(), device=worker.device, **options)
        )
        return encoder.encode(self.texts)


@dataclass(frozen=True, kw_only=True)
class Train:
    problem: Shared[Problem]
    pack: Pack
    params: list[Params]
    reference: str | None = None
    """For a plug-in method, its `METHODS.reference`."""
    states: Mapping[str, bytes] = field(default_factory=dict)
    seconds: float = math.inf
    """After this long the job pauses, and hands its members' states to the driver."""
    tf32: bool = False
    cuda_graphs: bool = True

    def __call__(self, worker: Worker) -> PackResult:
        started, pack = time.monotonic(), self.pack
        data = place(self.problem, worker)
        members, spent = zip(*(self._resume(id) for id in pack.members), strict=True)
        method = METHODS[self.reference or self.params[0]["method"]]
        settings = [method.settings_class.pick(params) for params in self.params]
        trainer = Trainer(method, settings, data, seed=pack.seed, members=members, cuda_graphs=self.cuda_graphs)
        with _precision(self.tf32 and worker.device == "cuda"):
            arrived = trainer.train(pack.until, seconds=self.seconds)
        # Scores are measured in full precision, as an exported model computes them.
        results = trainer.results() if arrived else []
        seconds = [before + (time.monotonic() - started) / len(members) for before in spent]
        is_last = arrived and pack.until == settings[0].epochs
        states = {
            id: save({**member.to_arrays(), "seconds": np.array([0.0 if arrived else own])})
            for id, member, own in zip(pack.members, members, seconds, strict=True)
            if not is_last
        }
        trainings = [
            ClassifyTraining(
                id=id,
                seed=pack.seed,
                until=pack.until,
                params=params,
                status="done" if trained else "diverged",
                error=None if trained else f"the weights were no longer finite at epoch {member.epoch}",
                device=worker.device,
                threads=worker.threads,
                node=worker.node,
                seconds=round(own, 4),
                result=_describe(
                    member,
                    trained,
                    data.problem,
                    needs_groups_of(method, params),
                ),
            )
            for id, params, member, own, trained in zip(
                pack.members, self.params, members, seconds, results, strict=False
            )
        ]
        weights = {
            id: save({"weights": trained.weights, "shapes": np.array(trained.shapes)})
            for id, trained in zip(pack.members, results, strict=False)
            if trained and is_last
        }
        share = max(member.epoch for member in members) / pack.until
        return PackResult(
            trainings=trainings, weights=weights, states=states, notices=trainer.notices, share_done=share
        )

    def _resume(self, id: str) -> tuple[Member, float]:
        if id in self.states:
            arrays = load(self.states[id])
            if (member := Member.from_arrays(arrays)).epoch <= self.pack.until:
                return member, float(arrays["seconds"][0])
        return Member(), 0.0


@dataclass(frozen=True, kw_only=True)
class Examined:
    predictions: dict[str, np.ndarray]
    """Per held-out split, [seeds, rows]."""
    leakage: list[float | None]
    retrained: bool


@dataclass(frozen=True, kw_only=True)
class Examine:
    """A finalist's predictions and leakage for each seed."""

    problem: Shared[Problem]
    seeds: list[Saved]

    def __call__(self, worker: Worker) -> Examined:
        data, logits, leaks, retrained = place(self.problem, worker), [], [], False
        for stored in self.seeds:
            saved, again = whole(stored, self.problem, worker)
            retrained |= bool(again)
            logits.append(saved.logits(data))
            leaks.append(_leakage(saved, data))
        decide = data.problem.measures.target.decide
        predictions = {split: np.stack([decide(each[split]) for each in logits]) for split in HELD_OUT}
        return Examined(predictions=predictions, leakage=leaks, retrained=retrained)


def _leakage(saved: Saved, data: Placed) -> float | None:
    """Of the first fold's model. What a later stage has made has no one hidden layer."""
    if saved.stage != Stage.FROZEN:
        return None
    classifiers = saved.classifiers(data)
    return leakage(saved.method(data.folds[0]), type(classifiers)(classifiers.shapes, classifiers.weights[:1]))


def whole(saved: Saved, problem: Shared[Problem], worker: Worker) -> tuple[Saved, dict[str, bytes]]:
    """With the frozen networks that were not kept trained again, and those networks' weights."""
    if saved.stage == Stage.FROZEN and saved.content is None:
        _, content = retrain(problem, saved.id, saved.params, saved.seed, worker, saved.reference)
        return replace(saved, content=content), {saved.id: content}
    parts = [whole(part, problem, worker) for part in saved.parts]
    retrained = {id: content for _, again in parts for id, content in again.items()}
    return replace(saved, parts=[part for part, _ in parts]), retrained


def retrain(
    problem: Shared[Problem], id: str, params: Params, seed: int, worker: Worker, reference: str | None = None
) -> tuple[ClassifyTraining, bytes]:
    """One training on its own, with its weights."""
    pack = Pack((id,), seed, params["epochs"])
    # The cluster file, which may forbid graphs, is not known here.
    result = Train(problem=problem, pack=pack, params=[params], reference=reference, cuda_graphs=False)(worker)
    if id not in result.weights:
        raise FairsearchError(f"The configuration {id} diverged when it was trained again with seed {seed}.")
    (training,) = result.trainings
    assert isinstance(training, ClassifyTraining)
    return training, result.weights[id]


def needs_groups_of(method: type[Method], params: Params) -> NeedsGroups:
    """When it reads every row's sensitive label. Guesses do not count."""
    return method.needs_groups if params.get("groups", "labels") == "labels" else None


def place(problem: Shared[Problem], worker: Worker) -> Placed:
    return worker.keep(problem.key, lambda: Placed(problem.get(), worker.device))


def described(measured: ClassifyMeasured, counts: Mapping[str, np.ndarray], problem: Problem) -> ClassifyMeasured:
    """With the scores that follow from the counts of each held-out split."""
    scores = {split: problem.measures.scores(counts[split]) for split in HELD_OUT}
    return measured.model_copy(
        update=scores | {"counts": {split: counts[split].round(4).tolist() for split in HELD_OUT}}
    )


def _describe(member: Member, trained: Trained | None, problem: Problem, needs_groups: NeedsGroups) -> ClassifyMeasured:
    if trained is None:
        return ClassifyMeasured(epochs=member.epoch, needs_groups=needs_groups)
    shown = np.unique(np.linspace(0, len(member.curve) - 1, _CURVE_POINTS).round().astype(int))
    curve = member.curve[shown].round(4).tolist()
    measured = ClassifyMeasured(epochs=member.epoch, needs_groups=needs_groups, checkpoint=trained.epoch, curve=curve)
    return described(measured, {"validation": trained.validation, "test": trained.test}, problem)


@contextmanager
def _precision(tf32: bool) -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if tf32 else "highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)
