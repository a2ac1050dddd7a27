"""The two steps of `wfc` with their gradients written out, for a critic with one hidden layer.

That critic is v . relu(z_y A + z_s S + b). Its first layer is linear, so z_y A and z_s S are computed once
and serve both batches. The slope of the distance at a hidden unit is v / B where the unit is active for the
paired row only, minus that where it is active for the shuffled row only, and zero elsewhere.
"""

import torch
from torch import Tensor

from fairsearch.training.kernels import product
from fairsearch.training.method import Batch
from fairsearch.training.methods.ce import CrossEntropy
from fairsearch.training.methods.wfc import Wasserstein


class FastWasserstein(Wasserstein, CrossEntropy):
    slopes_of_units: Tensor | None = None
    """[P, K, H]: what each active unit adds to the loss's slope at z_y. It holds until the critic's next step."""

    def critic_step(self, z_y: Tensor, z_s: Tensor, partners: Tensor) -> None:
        if self.settings.critic_layers > 1:
            super().critic_step(z_y, z_s, partners)
            return
        sums, (last, _) = self.first_layer(self.critic_optimiser.gradient), self.critic_optimiser.gradients[1]
        paired, shuffled = self.active_units(z_y, z_s, partners)
        # The critic ascends, so every gradient has its sign turned.
        for_z_s = shuffled.index_select(1, partners.argsort()).sub_(paired)
        product(z_y.mT, shuffled.sub_(paired), out=sums[:, : self.own_width])
        product(_with_ones(z_s).mT, for_z_s, out=sums[:, self.own_width :])
        # An active unit's output is linear in its weights, so its sum over the batch is the weights times the
        # sums just made.
        torch.div((sums * self.first_layer(self.critic.weights)).sum(1).unsqueeze(2), len(partners), out=last)
        sums.mul_(self.critic.layers[1][0].mT / len(partners))
        self.slopes_of_units = None
        self.critic_optimiser.step()

    def classifier_step(self, batch: Batch, z_s: Tensor, partners: Tensor) -> None:
        if self.settings.critic_layers > 1:
            super().classifier_step(batch, z_s, partners)
            return
        if self.slopes_of_units is None:
            (first, _), (last, _) = self.critic.layers
            scale = last * (self.beta.view(-1, 1, 1) / len(partners))
            self.slopes_of_units = (first[:, : self.own_width].mT * scale).contiguous()
        outputs = self.classifier.forward(batch.inputs)
        paired, shuffled = self.active_units(outputs[self.tap], z_s, partners)
        slopes = {self.tap: product(paired.sub_(shuffled), self.slopes_of_units)}
        self.descend_from(self.classifier, batch, outputs, slopes)

    def active_units(self, z_y: Tensor, z_s: Tensor, partners: Tensor) -> tuple[Tensor, Tensor]:
        """Ones [P, B, K] where the critic's hidden layer is above zero, for the paired and the shuffled batch."""
        first = self.first_layer(self.critic.weights)
        of_z_y = product(z_y, first[:, : self.own_width])
        # z_y A + z_s S + b > 0 is tested as -(z_s S + b) < z_y A, which spares adding them for each batch.
        threshold = product(_with_ones(z_s).neg_(), first[:, self.own_width :])
        shuffled = threshold.index_select(1, partners).lt_(of_z_y)
        return threshold.lt_(of_z_y), shuffled

    def first_layer(self, flat: Tensor) -> Tensor:
        """[P, inputs + 1, K]: the weights and the biases of the critic's first layer, in anything [P, N]."""
        inputs, units = self.critic.shapes[0]
        return flat[:, : (inputs + 1) * units].unflatten(1, (-1, units))


def _with_ones(z_s: Tensor) -> Tensor:
    """The biases follow the weights of z_s, so with a last input of one, a single product covers both."""
    return torch.nn.functional.pad(z_s, (0, 1), value=1.0)
