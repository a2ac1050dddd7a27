"""Wasserstein Fair Classification (Leteno et al. 2023, Algorithm 1).

A critic learns to tell the classifier's vector z_y beside the same row's demonic vector z_s from z_y beside
another row's. The classifier learns to make that impossible, which makes z_y independent of z_s.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from fairsearch.training.draws import Stream
from fairsearch.training.method import Batch, Draws, Method, descend
from fairsearch.training.optimisers import RMSprop
from fairsearch.training.problem import GUESSED, Placed, demonic_source
from fairsearch.training.settings import Settings, setting
from fairsearch.training.stack import Stack, affine, layer_index


@dataclass(frozen=True, kw_only=True)
class WassersteinSettings(Settings):
    beta: float = setting(1.0, least=0, own=True)
    """The weight of the Wasserstein term."""
    critic_lr: float = setting(5e-5, own=True)
    clamp: float = setting(0.01, own=True)
    """The bound on the critic's weights, which keeps it Lipschitz."""
    n_c: int = setting(5, most=10_000)
    """Critic steps in an epoch."""
    critic_hidden: int = setting(512, most=16_384)
    critic_layers: int = setting(1, most=16)
    layer: Literal["first_hidden", "last_hidden", "logits"] = "last_hidden"
    """Where z_y and z_s are taken, in the classifier and the demonic model alike."""
    signal: Literal["representation", "hard_label", "estimated"] = "representation"
    """z_s is that layer of the demonic model; its guess as a one-hot vector; or the sensitive label where there is
    one, else the fitted guess."""
    independence: Literal["marginal", "conditional"] = "marginal"
    """`conditional` shuffles within each class, which aims at equal opportunity itself."""
    demonic: str = "default"
    """Which of `demonic.sources` gives z_s."""

    @property
    def source(self) -> str:
        return GUESSED if self.signal == GUESSED else demonic_source(self.demonic)

    @property
    def signal_name(self) -> str:
        return self.layer if self.signal == "representation" else self.signal

    def used(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().used().items() if (name, self.signal) != ("demonic", "estimated")
        }

    def steps(self) -> int:
        return self.n_c + self.n_d


class Wasserstein(Method):
    settings_class = WassersteinSettings

    def __init__(self, members: Sequence[WassersteinSettings], data: Placed, seed: int) -> None:
        super().__init__(members, data, seed)
        settings = members[0]
        self.signals = data.feed(data.problem.splits["train"].sources[settings.source].signals[settings.signal_name])
        self.feeds.append(self.signals)
        self.tap = layer_index(settings.layer, settings.hidden_layers)
        self.own_width = self.classifier.shapes[self.tap][1]
        widths = [self.own_width + self.signals.shape[1], *[settings.critic_hidden] * settings.critic_layers, 1]
        shapes = list(pairwise(widths))
        self.critic = Stack(shapes, self.new_weights(shapes))
        self.critic_optimiser = self.add_optimiser(RMSprop(self.critic, self.each("critic_lr")))
        self.beta, self.clamp = self.each("beta"), self.each("clamp").view(-1, 1)

    def run_epoch(self, draws: Draws) -> None:
        for rows, shuffle in zip(draws["critic_rows"], draws["critic_shuffles"], strict=True):
            self.train_critic(self.batch(rows), shuffle)
        for rows, shuffle in zip(draws["rows"], draws["shuffles"], strict=True):
            batch = self.batch(rows)
            self.classifier_step(batch, self.signals[rows], self.partners(batch, shuffle))

    def tuning_step(self, batch: Batch) -> None:
        """The encoder's passes are dear, so each batch serves both the critic and the classifier."""
        shuffle = torch.arange(len(batch.rows), device=batch.rows.device).roll(1).flip(0)
        self.train_critic(batch, shuffle)
        Wasserstein.classifier_step(self, batch, self.signals[batch.rows], self.partners(batch, shuffle))

    def train_critic(self, batch: Batch, shuffle: Tensor) -> None:
        z_y = self.classifier.forward(batch.inputs.detach(), self.tap + 1)[-1]
        self.critic_step(z_y, self.signals[batch.rows], self.partners(batch, shuffle))
        self.critic.weights.clamp_min_(-self.clamp).clamp_max_(self.clamp)

    def critic_step(self, z_y: Tensor, z_s: Tensor, partners: Tensor) -> None:
        with descend(self.critic_optimiser) as losses:
            losses.append(-self.distance(z_y, z_s, partners))

    def classifier_step(self, batch: Batch, z_s: Tensor, partners: Tensor) -> None:
        with descend(self.optimiser) as losses:
            outputs = self.classifier.forward(batch.inputs)
            losses.append(self.weigh(batch, self.target.losses(outputs[-1], batch.answers)).mean(1))
            losses.append(self.beta * self.distance(outputs[self.tap], z_s, partners))

    def distance(self, z_y: Tensor, z_s: Tensor, partners: Tensor) -> Tensor:
        """[P]: the critic's estimate of the Wasserstein distance from the paired to the shuffled batch."""
        return self.judge(z_y, z_s) - self.judge(z_y, z_s[partners])

    def judge(self, z_y: Tensor, z_s: Tensor) -> Tensor:
        values = torch.cat([z_y, z_s.expand(len(z_y), -1, -1)], dim=2)
        for layer in self.critic.layers[:-1]:
            values = affine(values, layer).relu()
        return affine(values, self.critic.layers[-1]).mean((1, 2))

    def partners(self, batch: Batch, shuffle: Tensor) -> Tensor:
        """[B]: whose demonic vector each row gets in the shuffled batch."""
        if self.settings.independence == "marginal":
            return shuffle
        by_class = batch.labels.argsort(stable=True)
        by_class_then_chance = (batch.labels * len(shuffle) + shuffle).argsort()
        return torch.empty_like(shuffle).scatter_(0, by_class, by_class_then_chance)

    def sample(self, epoch: int) -> dict[str, np.ndarray]:
        rows, shuffles = self.batches(Stream.CRITIC_BATCHES, epoch, self.settings.n_c)
        return super().sample(epoch) | {"critic_rows": rows, "critic_shuffles": shuffles}
