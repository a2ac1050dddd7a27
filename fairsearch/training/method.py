"""The interface of a method: a loss over the stacked classifier, and perhaps a sampler or a last step."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from fairsearch.metrics.counts import ROWS, cell_sizes, count_shares
from fairsearch.metrics.targets.classes import cross_entropy
from fairsearch.training.draws import Stream, batches, generator
from fairsearch.training.inputs import Dropout, InputMap
from fairsearch.training.optimisers import Adam
from fairsearch.training.problem import Placed
from fairsearch.training.settings import Settings
from fairsearch.training.stack import Classifier, Stack, initial_weights, one_hot

Draws = dict[str, Tensor]
NeedsGroups = Literal["training", "prediction"] | None

__all__ = ["Batch", "Draws", "Method", "NeedsGroups", "cross_entropy", "descend"]


@dataclass(frozen=True)
class Batch:
    rows: Tensor
    inputs: Tensor
    labels: Tensor
    groups: Tensor | None
    """Only for a method that declares `needs_groups`."""
    targets: Tensor | None = None
    """Unless the target is a class. `labels` are then only strata."""

    @property
    def answers(self) -> Tensor:
        return self.labels if self.targets is None else self.targets


class Method:
    """Trains a pack. A subclass overrides `penalty` or `loss`, and may override `sample` and `finish`.

    Nothing that `run_epoch` calls may read a tensor on the host, or keep one that `state` does not list:
    epochs replay as CUDA graphs, and members move between packs.
    """

    settings_class: ClassVar[type[Settings]] = Settings
    classifier_class: ClassVar[type[Classifier]] = Classifier
    needs_groups: ClassVar[NeedsGroups] = None
    """When the method reads every row's group; `prediction` includes training."""
    can_tune: ClassVar[bool] = True
    """Whether `tuning_step` is all that the method does, so that an encoder can be trained through it."""
    kinds: ClassVar[Collection[str]] = ()
    """Which of `number`, `tags` and `continuous` it supports, beside classes and groups. This is not inherited."""

    @classmethod
    def supports(cls, kind: str) -> bool:
        return kind in ("class", "groups", *vars(cls).get("kinds", ()))

    def __init__(self, members: Sequence[Any], data: Placed, seed: int) -> None:
        self.members, self.settings, self.data, self.seed = members, members[0], data, seed
        train = data.problem.splits["train"]
        self.inputs, self.labels = data.tensor(train.vectors), data.tensor(train.labels)
        self.targets = None if train.targets is None else data.tensor(train.targets)
        self.target, self.n_classes = data.problem.measures.target, data.problem.n_strata
        self.groups = self.groups_of("train")
        self.n_groups = int(self.group_array("train").max()) + 1 if self.needs_groups else 0
        self.shares = None
        if self.needs_groups and (shares := self.share_array()) is not None:
            self.shares, self.n_groups = data.tensor(shares), data.problem.n_groups
        self.input_map = InputMap(*data.moments) if self.settings.standardise else InputMap()
        self.dropout = Dropout(self.settings.dropout, data, seed) if self.settings.dropout else None
        sizes = np.maximum(np.bincount(train.labels, minlength=self.n_classes), 1)
        balanced = self.settings.class_weights == "balanced"
        self.class_weights = data.new(sizes.mean() / sizes) if balanced else None
        self.optimisers: list[Adam] = []
        hidden = [self.settings.hidden] * self.settings.hidden_layers
        widths = [train.vectors.shape[1], *hidden, data.problem.n_outputs]
        shapes = self.classifier_class.layout(widths, self.n_groups)
        self.classifier = self.classifier_class(shapes, self.new_weights(shapes))
        self.classifier.layers[-1][1].add_(data.new(self.target.first_bias(train.answers)))
        decay = self.each("weight_decay") if any(member.weight_decay for member in members) else None
        last_step = self.settings.epochs * self.settings.n_d if self.settings.schedule == "linear" else 0
        self.optimiser = self.add_optimiser(
            Adam(self.classifier, self.each("lr"), weight_decay=decay, last_step=last_step)
        )

    def penalty(self, batch: Batch, hidden: Tensor, losses: Tensor) -> Tensor | float:
        """[P]: what is added to the mean of the rows' own `losses` [P, B]."""
        return 0.0

    def loss(self, batch: Batch) -> Tensor:
        """[P]: what the classifier minimises."""
        hidden, logits = self.classifier.run(batch.inputs, batch.groups)
        losses = self.target.losses(logits, batch.answers)
        return self.weigh(batch, losses).mean(1) + self.penalty(batch, hidden, losses)

    def errors(self, outputs: Tensor, batch: Batch) -> Tensor:
        """[P, C, B]: the slope of each row's loss at its `outputs` [P, B, C]."""
        return self.target.errors(outputs, batch.answers)

    def weigh(self, batch: Batch, losses: Tensor) -> Tensor:
        return losses if self.class_weights is None else losses * self.class_weights[batch.labels]

    def finish(self, weights: Tensor) -> Tensor:
        """[P, N]: the classifiers to hand over, from the members' checkpoints."""
        return weights

    def for_raw_inputs(self, weights: Tensor) -> Classifier:
        """Classifiers [P, N] with the input map folded in, so that they read the encoder's vectors as they are."""
        return self.input_map.folded_into(self.classifier_class(self.classifier.shapes, weights))

    def sample(self, epoch: int) -> dict[str, np.ndarray]:
        """All of an epoch's random draws, made on the host."""
        rows, shuffles = self.batches(Stream.BATCHES, epoch, self.settings.n_d)
        return {"rows": rows, "shuffles": shuffles}

    def run_epoch(self, draws: Draws) -> None:
        for rows in draws["rows"]:
            self.step(self.batch(rows))

    def step(self, batch: Batch) -> None:
        with descend(*self.optimisers) as losses:
            losses.append(self.loss(batch))

    def tuning_step(self, batch: Batch) -> None:
        """A step by autograd, which also leaves a gradient at whatever the batch's inputs were computed from."""
        Method.step(self, batch)

    def state(self) -> dict[str, Tensor]:
        """Everything that training changes, as live tensors with one row a member."""
        return {
            f"{index}.{name}": tensor
            for index, optimiser in enumerate(self.optimisers)
            for name, tensor in optimiser.state().items()
        }

    def batches(self, stream: Stream, epoch: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
        size = self.settings.batch_size
        return batches(self.seed, stream, epoch, steps=steps, batch_size=size, n_rows=len(self.labels))

    def batch(self, rows: Tensor, vectors: Tensor | None = None, *, dropout: bool = True) -> Batch:
        """The training rows [B], or [P, B] if each member has its own. `vectors` replace the frozen ones."""
        if vectors is None:
            vectors = self.inputs.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        inputs = self.input_map(vectors)
        if self.dropout and dropout:
            inputs = inputs * self.dropout.masks_for(rows, self.optimiser.steps[0])
        groups, targets = (None if each is None else each[rows] for each in (self.groups, self.targets))
        return Batch(rows, inputs, self.labels[rows], groups, targets)

    def in_group(self, batch: Batch) -> Tensor:
        """[B, G]: each row's group as ones and zeros, or its chances; only zeros where it is unknown."""
        assert batch.groups is not None, "declare needs_groups"
        return one_hot(batch.groups, self.n_groups, self.data.dtype) if self.shares is None else self.shares[batch.rows]

    def in_cell(self, batch: Batch) -> Tensor:
        """[B, C, G]: the same for each row's class and group."""
        in_class = one_hot(batch.labels, self.n_classes, self.data.dtype)
        return in_class.unsqueeze(-1) * self.in_group(batch).unsqueeze(-2)

    def cell_sizes(self) -> np.ndarray:
        """[C, G + 1]: the training rows of each class and group; the last group is the unknown one."""
        labels, groups = self.data.problem.splits["train"].labels, self.group_array("train")
        if (shares := self.share_array()) is not None:
            return count_shares(labels, labels, shares, n_classes=self.n_classes)[ROWS].T.copy()
        return cell_sizes(labels, groups, n_classes=self.n_classes, n_groups=self.n_groups).T.copy()

    def groups_of(self, split: str) -> Tensor | None:
        """The groups that this method may read in a split."""
        allowed = self.needs_groups == "prediction" or (self.needs_groups and split == "train")
        return self.data.tensor(self.group_array(split)) if allowed else None

    def group_array(self, split: str) -> np.ndarray:
        if self.settings.groups == "demonic":
            return self.data.problem.demonic[self.settings.demonic].guesses[split]
        rows = self.data.problem.splits[split]
        return rows.likeliest if self.settings.groups == "estimated" else rows.groups

    def share_array(self) -> np.ndarray | None:
        """[rows, G] for the training rows, if a row may count for several groups."""
        train = self.data.problem.splits["train"]
        if self.settings.groups == "estimated":
            return train.shares
        return train.memberships if self.settings.groups == "labels" else None

    def each(self, name: str) -> Tensor:
        """[P]: every member's own value of a setting."""
        return self.data.new([float(getattr(member, name)) for member in self.members])

    def new_weights(self, shapes: Sequence[tuple[int, int]]) -> Tensor:
        """[P, N]: the same initial weights for every member, and new ones for each network of the method."""
        rng = generator(self.seed, Stream.WEIGHTS, len(self.optimisers))
        return self.data.new(initial_weights(shapes, rng)).repeat(len(self.members), 1)

    def add_optimiser(self, optimiser: Adam) -> Adam:
        self.optimisers.append(optimiser)
        return optimiser


@contextmanager
def descend(*optimisers: Adam) -> Iterator[list[Tensor]]:
    """Step the optimisers, by autograd, on the losses [P] that the block appends to the yielded list."""
    stacks: list[Stack] = [optimiser.stack for optimiser in optimisers]
    plain = [stack.layers for stack in stacks]
    losses: list[Tensor] = []
    try:
        for stack in stacks:
            stack.layers = [(w.detach().requires_grad_(), b.detach().requires_grad_()) for w, b in stack.layers]
        with torch.enable_grad():
            yield losses
            # Members share no weights, so the gradient of the sum is each member's own.
            total = torch.stack(losses).sum()
        leaves = [tensor for stack in stacks for layer in stack.layers for tensor in layer]
        total.backward()
    finally:
        for stack, layers in zip(stacks, plain, strict=True):
            stack.layers = layers
    places = [tensor for optimiser in optimisers for layer in optimiser.gradients for tensor in layer]
    for place, leaf in zip(places, leaves, strict=True):
        place.zero_() if leaf.grad is None else place.copy_(leaf.grad)
    for optimiser in optimisers:
        optimiser.step()
