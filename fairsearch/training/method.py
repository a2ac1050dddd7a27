"""The interface of a method: a loss over the stacked classifier, and perhaps a sampler or a last step."""

import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from fairsearch.metrics.membership import Membership
from fairsearch.metrics.targets.classes import cross_entropy
from fairsearch.training.draws import Stream, batches, generator
from fairsearch.training.feed import Feed
from fairsearch.training.inputs import Dropout, InputMap
from fairsearch.training.optimisers import Adam
from fairsearch.training.pairing import Pairing
from fairsearch.training.problem import Placed
from fairsearch.training.repair import held_near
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
    """What `Method.target` reads, unless that is a plain class. `labels` may then be only strata."""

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
    """Whether an encoder can be trained through `tuning_step`."""
    follows_tuning: ClassVar[bool] = False
    """Whether the method does its work before or after its steps, and so runs anew on a trained encoder's vectors."""
    kinds: ClassVar[Collection[str]] = ()
    """Which of `number`, `tags` and `continuous` a plug-in supports, beside classes and groups. It is not inherited."""

    def __init__(self, members: Sequence[Any], data: Placed, seed: int) -> None:
        self.members, self.settings, self.data, self.seed = members, members[0], data, seed
        train = data.problem.splits["train"]
        self.labels, self.truth = data.tensor(train.labels), data.tensor(train.rows.truth)
        self.vectors = data.feed(train.vectors)
        self.feeds: list[Feed] = [self.vectors]
        """All that is read by the drawn rows."""
        self.target, self.n_classes = data.problem.measures.target, data.problem.n_strata
        self.groups, self.n_groups = self.groups_of("train"), 0
        if self.needs_groups:
            members_seen = (split.sources[self.settings.source].membership for split in data.problem.seen)
            self.n_groups = 1 + max(int(each.groups.max()) for each in members_seen)
            self.shares = data.tensor(self.membership("train").matrix)[:, : self.n_groups]
        self.input_map = InputMap(*data.moments) if self.settings.standardise else InputMap()
        self.dropout = Dropout(self.settings.dropout, data, seed) if self.settings.dropout else None
        weights = train.rows.weight / train.rows.weight.mean()
        if self.settings.class_weights == "balanced":
            sizes = np.maximum(np.bincount(train.labels, weights, self.n_classes), 1)
            weights = weights * (sizes.mean() / sizes)[train.labels]
        self.weights = None if (weights == 1).all() else data.new(weights)  # Most steps are spared a product.
        self.optimisers: list[Adam] = []
        hidden = [self.settings.hidden] * self.settings.hidden_layers
        widths = [train.vectors.shape[1], *hidden, data.problem.n_outputs]
        shapes = self.classifier_class.layout(widths, self.n_groups)
        self.classifier = self.classifier_class(shapes, self.new_weights(shapes))
        self.classifier.output_layer()[1].add_(data.new(self.target.first_bias(train.rows.truth)))
        decay = self.each("weight_decay") if any(member.weight_decay for member in members) else None
        last_step = self.settings.epochs * self.settings.n_d if self.settings.schedule == "linear" else 0
        self.optimiser = self.add_optimiser(
            Adam(self.classifier, self.each("lr"), weight_decay=decay, last_step=last_step)
        )
        if data.problem.head is not None:
            self.classifier.weights.copy_((head := data.tensor(data.problem.head)).flatten())
            self.optimiser.spared.append(self.optimiser.gradients[-1][1])  # Some architectures have no bias.
            self.truth, self.target = held_near(head, self.vectors, self.truth, self.target, self.each("hold"))
        self.pairing = None
        if any(member.pairing for member in members):
            # Through a weak reference, since a cycle would keep a finished pack's memory.
            self.pairing = Pairing(weakref.proxy(self))
            self.optimiser.penalty = self.pairing.gradient

    @property
    def inputs(self) -> Tensor:
        """All training vectors at once, which takes memory for a copy of them. `vectors` gives some at a time."""
        return self.data.tensor(self.data.problem.splits["train"].vectors)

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
        return losses if self.weights is None else losses * self.weights[batch.rows]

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
            vectors = self.vectors[rows]
        inputs = self.input_map(vectors)
        if self.dropout and dropout:
            inputs = inputs * self.dropout.masks_for(rows, self.optimiser.steps[0])
        groups = None if self.groups is None else self.groups[rows]
        return Batch(rows, inputs, self.labels[rows], groups, self.truth[rows] if self.truth.dim() > 1 else None)

    def in_group(self, batch: Batch) -> Tensor:
        """[B, G]: each row's share in each group; only zeros where it is in none."""
        assert batch.groups is not None, "declare needs_groups"
        return self.shares[batch.rows]

    def in_cell(self, batch: Batch) -> Tensor:
        """[B, C, G]: the same for each row's class and group."""
        in_class = one_hot(batch.labels, self.n_classes, self.data.dtype)
        return in_class.unsqueeze(-1) * self.in_group(batch).unsqueeze(-2)

    def cell_sizes(self) -> np.ndarray:
        """[C, G + 1]: the training rows of each class and group, by their weights; the last group is "no group"."""
        rows = self.data.problem.splits["train"].rows.regrouped(self.membership("train"))
        sizes = rows.sizes("weight") / rows.weight.mean()
        return sizes[[*range(self.n_groups), -1], : self.n_classes].T.copy()

    def groups_of(self, split: str) -> Tensor | None:
        """Each row's likeliest group, if this method may read it in that split."""
        allowed = self.needs_groups == "prediction" or (self.needs_groups and split == "train")
        return self.data.tensor(self.membership(split).likeliest) if allowed else None

    def membership(self, split: str) -> Membership:
        return self.data.problem.splits[split].sources[self.settings.source].membership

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
