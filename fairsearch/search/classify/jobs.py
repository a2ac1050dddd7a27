"""What workers do in every search for classifiers: encode, train on frozen vectors, and record a predictor."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load, save

from fairsearch.cluster.jobs import Shared, Worker
from fairsearch.config.data import EncoderSection
from fairsearch.encoders.encoder import Encoded, Encoder
from fairsearch.errors import FairsearchError
from fairsearch.metrics.membership import UNKNOWN
from fairsearch.predictors import Inputs, Network, Predictor
from fairsearch.search.classify.records import HELD_OUT, ClassifyMeasured, ClassifyTraining, NeedsGroups
from fairsearch.search.records import Pack, PackResult, Params
from fairsearch.training.feed import room_for_vectors
from fairsearch.training.member import Member
from fairsearch.training.method import Method
from fairsearch.training.methods import METHODS
from fairsearch.training.problem import Placed, Problem
from fairsearch.training.trainer import Trainer

_CURVE_POINTS = 50

Outputs = dict[str, np.ndarray]
"""A predictor's scores [rows, outputs] of the held-out rows, by split, and of their copies, by `copies_of` it."""


def copies_of(split: str) -> str:
    return f"{split} swapped"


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


def outputs_of(predictor: Predictor, data: Placed, gate: Method | None = None) -> Outputs:
    """No row is scored by anything that has learnt from it. `gate` is what `gate_of` gives."""
    problem, outputs = data.problem, {}
    for split in HELD_OUT:
        rows, is_seen = problem.splits[split], split == "validation"
        inputs = Inputs(
            name=split,
            encoded=data.feed(rows.vectors),
            groups=gate.groups_of(split) if gate else None,
            folds=[held for _, held in problem.fold_rows()] if is_seen and problem.folds is not None else None,
            guesses=rows.chances if is_seen else None,
        )
        outputs[split] = predictor.scores(inputs)
        if copies := problem.copies.get(split):
            swapped = Inputs(
                name=copies_of(split),
                encoded=data.tensor(copies.vectors),
                groups=None if inputs.groups is None else inputs.groups[data.tensor(copies.rows)],
                folds=problem.held_out(copies.rows) if is_seen else None,
                guesses=copies.guesses,
            )
            outputs[swapped.name] = predictor.scores(swapped)
    return outputs


@dataclass(frozen=True, kw_only=True)
class PackJob:
    """What the jobs of all stages share: each makes predictors, and they are all recorded alike."""

    problem: Shared[Problem]
    pack: Pack
    params: list[Params]

    def record(
        self, index: int, outputs: Outputs | None, worker: Worker, *, seconds: float, **measured: Any
    ) -> ClassifyTraining:
        """Of the pack's member at `index`. One that diverged has no `outputs`, or ones that are not finite."""
        problem, params, error = self.problem.get(), self.params[index], None
        measured = {"epochs": params["epochs"]} | measured
        if outputs and all(np.isfinite(each).all() for each in outputs.values()):
            counts = {split: problem.counts_of_outputs(split, outputs[split]) for split in HELD_OUT}
            measured |= {split: problem.measures.scores(each) for split, each in counts.items()}
            for split in HELD_OUT:
                if split in problem.copies:
                    measured[split]["consistency"] = problem.consistency(
                        split, outputs[split], outputs[copies_of(split)]
                    )
                if (problem.rows[split].membership.codes < UNKNOWN).any():
                    decisions = problem.measures.target.decide(outputs[split])
                    counts[f"{split} apart"] = problem.rows[split].apart().tally(decisions)
            if problem.head is not None:
                measured["changes"] = problem.changes("test", outputs["test"]).round(4).tolist()
            measured["counts"] = {split: each.round(4).tolist() for split, each in counts.items()}
        else:
            error = f"the weights were no longer finite at epoch {measured['epochs']}"
        return ClassifyTraining(
            id=self.pack.members[index],
            seed=self.pack.seed,
            until=self.pack.until,
            params=params,
            status="diverged" if error else "done",
            error=error,
            device=worker.device,
            threads=worker.threads,
            node=worker.node,
            seconds=round(seconds, 4),
            result=ClassifyMeasured(**measured),
        )


@dataclass(frozen=True, kw_only=True)
class Train(PackJob):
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
        checkpoints = trainer.checkpoints() if arrived else []
        seconds = [before + (time.monotonic() - started) / len(members) for before in spent]
        is_last = arrived and pack.until == settings[0].epochs
        states = {
            id: save({**member.to_arrays(), "seconds": np.array([0.0 if arrived else own])})
            for id, member, own in zip(pack.members, members, seconds, strict=True)
            if not is_last
        }
        trainings, weights = [], dict[str, bytes]()
        for index, (member, params, trained) in enumerate(zip(members, self.params, checkpoints, strict=False)):
            outputs, found = None, {"epochs": member.epoch, "needs_groups": needs_groups_of(method, params)}
            if trained:  # It is scored in full precision, as an exported model is.
                network = Network(method.classifier_class, trained.shapes, trained.weights)
                outputs = outputs_of(network, data, gate_of(method, params, data))
                shown = np.unique(np.linspace(0, len(member.curve) - 1, _CURVE_POINTS).round().astype(int))
                found |= {"checkpoint": trained.epoch, "curve": member.curve[shown].round(4).tolist()}
                weights |= {pack.members[index]: save(network.save())} if is_last else {}
            trainings.append(self.record(index, outputs, worker, seconds=seconds[index], **found))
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
    return worker.keep(
        problem.key, lambda: Placed(problem.get(), worker.device, room=room_for_vectors(worker.gpu_bytes))
    )


def gate_of(method: type[Method], params: Params, data: Placed) -> Method | None:
    """If its network reads the groups at prediction, the method that says which."""
    return method([method.settings_class.pick(params)], data, 0) if method.needs_groups == "prediction" else None


@contextmanager
def _precision(tf32: bool) -> Iterator[None]:
    """By backend, since torch's one switch for all raises once anything has set `fp32_precision`."""
    backends: Any = torch.backends
    gpu, cpu = backends.cuda.matmul, backends.mkldnn.matmul
    # A backend without a value of its own shows the general one, and must go on following that.
    before = ["none" if each.fp32_precision == backends.fp32_precision else each.fp32_precision for each in (gpu, cpu)]
    gpu.fp32_precision, cpu.fp32_precision = "tf32" if tf32 else "ieee", "ieee"
    try:
        yield
    finally:
        gpu.fp32_precision, cpu.fp32_precision = before
