"""Training a pack: epochs, evaluations, checkpoints, and the members that end early."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from fairsearch.metrics.dto import checkpoint
from fairsearch.training.folds import Folds
from fairsearch.training.graphs import Epochs
from fairsearch.training.member import Member
from fairsearch.training.method import Method
from fairsearch.training.problem import Placed
from fairsearch.training.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    epoch: int
    weights: np.ndarray
    """[N], or with folds [folds, N]."""
    shapes: list[tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class Trained(Checkpoint):
    """With its counts (see `metrics.counts`)."""

    validation: np.ndarray
    test: np.ndarray


class Trainer:
    """Trains configurations of one method, seed, shape and schedule as one stacked model."""

    def __init__(
        self,
        method: type[Method],
        settings: Sequence[Settings],
        data: Placed,
        *,
        seed: int,
        members: Sequence[Member] | None = None,
        cuda_graphs: bool = True,
    ) -> None:
        if any(other.shared() != settings[0].shared() for other in settings):
            raise ValueError("The members of a pack must share their shape and schedule.")
        self.method, self.settings, self.data, self.seed = method, settings, data, seed
        self.members = list(members or (Member() for _ in settings))
        self.cuda_graphs = cuda_graphs and data.device.type == "cuda" and method not in data.without_graphs
        self.rule = {"constant": data.problem.constant_performance(), "min_gain": data.problem.min_gain}
        self.notices: list[str] = []

    def has_ended(self, member: Member) -> bool:
        return member.has_ended(epochs=self.settings[0].epochs, patience=self.settings[0].patience)

    def train(self, until: int | None = None, *, seconds: float = math.inf) -> bool:
        """Bring every member to epoch `until` or its end. False if `seconds` ran out first; call again."""
        until = until or self.settings[0].epochs
        deadline = time.monotonic() + seconds
        while live := self._live(until):
            # Members that are behind, because their saved state was lost, catch up first.
            epochs = sorted({self.members[index].epoch for index in live} | {until})
            self._train_together(
                [index for index in live if self.members[index].epoch == epochs[0]], epochs[1], deadline
            )
            if time.monotonic() > deadline:
                break
        return not self._live(until)

    def checkpoints(self) -> list[Checkpoint | None]:
        """Each member's so far; None for one that diverged."""
        found: list[Checkpoint | None] = [None] * len(self.members)
        sound = [index for index, member in enumerate(self.members) if not member.diverged]
        if not sound:
            return found
        chosen = {index: checkpoint(self.members[index].curve[:, 1:], **self.rule) for index in sound}
        candidates = self.data.new([self.members[index].candidates[at] for index, at in chosen.items()])
        classifiers = self._pack(sound).finished(candidates)
        weights = torch.stack([each.weights for each in classifiers], 1).cpu().numpy()
        for own, (index, at) in zip(weights, chosen.items(), strict=True):
            found[index] = Checkpoint(
                epoch=int(self.members[index].curve[at, 0]),
                weights=(own if len(own) > 1 else own[0]).copy(),
                shapes=classifiers[0].shapes,
            )
        return found

    def results(self) -> list[Trained | None]:
        """The checkpoints, counted on the held-out rows."""
        folds = self._pack([0])

        def counted(own: Checkpoint) -> Trained:
            by_fold = self.data.new(np.atleast_2d(own.weights)).split(1)
            classifiers = [self.method.classifier_class(own.shapes, weights) for weights in by_fold]
            validation, test = folds.held_out_counts(classifiers)[0], folds.test_counts(classifiers)[0]
            return Trained(**vars(own), validation=validation, test=test)

        return [counted(each) if each else None for each in self.checkpoints()]

    def _live(self, until: int) -> list[int]:
        return [i for i, member in enumerate(self.members) if member.epoch < until and not self.has_ended(member)]

    def _pack(self, indices: Sequence[int]) -> Folds:
        return Folds(self.method, [self.settings[index] for index in indices], self.data, self.seed)

    def _train_together(self, indices: Sequence[int], until: int, deadline: float) -> None:
        """Train members that stand at one epoch. Returns when a new pack, without those that ended, would pay."""
        members, folds, settings = [self.members[index] for index in indices], self._pack(indices), self.settings[0]
        if members[0].epoch:
            for name, tensor in folds.state().items():
                tensor.copy_(torch.from_numpy(np.stack([member.state[name] for member in members])))
        runners = [Epochs(method) for method in folds.methods]
        for epochs in runners:
            if self.cuda_graphs and (reason := epochs.use_graph()):
                self.cuda_graphs = False
                self.data.without_graphs.add(self.method)
                self.notices.append(f"CUDA graphs are off, so training is slower: {reason}.")
        # A new pack needs new graphs, so there the members that have ended run on, unobserved, until they are half.
        live, too_few = dict(enumerate(members)), len(members) // 2 if self.cuda_graphs else len(members) - 1
        for epoch in range(members[0].epoch + 1, until + 1):
            for epochs in runners:
                epochs.run(epoch - 1)
            for member in live.values():
                member.epoch = epoch
            if epoch % settings.eval_every == 0 or epoch == settings.epochs:
                self._observe(folds, live)
                live = {row: member for row, member in live.items() if not self.has_ended(member)}
            if len(live) <= too_few or time.monotonic() > deadline:
                break
        state = {name: tensor.cpu().numpy() for name, tensor in folds.state().items()}
        for row, member in enumerate(members):
            member.state = {} if self.has_ended(member) else {name: np.array(rows[row]) for name, rows in state.items()}

    def _observe(self, folds: Folds, members: Mapping[int, Member]) -> None:
        """`members` are by their row of the pack."""
        points = self.data.problem.measures.point(folds.held_out_counts(folds.current()))
        # Any NaN or infinity in a member's state shows in its sum.
        sums = sum(tensor.reshape(len(points), -1).sum(1) for tensor in folds.state().values())
        finite = torch.as_tensor(sums).isfinite().tolist()
        weights = folds.weights().cpu().numpy()
        for row, member in members.items():
            if finite[row]:
                member.observe(points[row], weights[row], **self.rule)
            else:
                member.diverged = True
