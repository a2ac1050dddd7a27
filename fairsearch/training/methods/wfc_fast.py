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
from fairsearch.training.stack import affine


class FastWasserstein(Wasserstein, CrossEntropy):
    kinds = CrossEntropy.kinds

    def critic_step(self, z_y: Tensor, z_s: Tensor, partners: Tensor) -> None:
        if self.settings.critic_layers > 1:
            super().critic_step(z_y, z_s, partners)
            return
        (first, bias), (last, _) = self.critic_optimiser.gradients
        paired, shuffled = self.active_units(z_y, z_s, partners)
        # The critic ascends, so every gradient has its sign turned.
        for_z_s = shuffled.index_select(1, partners.argsort()).sub_(paired)
        for_z_y = shuffled.sub_(paired)
        product(z_y.mT, for_z_y, out=first[:, : self.own_width])
        product(z_s.mT, for_z_s, out=first[:, self.own_width :])
        torch.sum(for_z_y, 1, keepdim=True, out=bias)
        # An active unit's output is linear in its weights, so its sum over the batch is the weights times the
        # sums just made.
        sums, weights = map(self.first_layer, (self.critic_optimiser.gradient, self.critic.weights))
        torch.div((sums * weights).sum(1).unsqueeze(2), len(partners), out=last)
        sums.mul_(self.critic.layers[1][0].mT / len(partners))
        self.critic_optimiser.step()

    def classifier_step(self, batch: Batch, z_s: Tensor, partners: Tensor) -> None:
        if self.settings.critic_layers > 1:
            super().classifier_step(batch, z_s, partners)
            return
        (first, _), (last, _) = self.critic.layers
        outputs = self.classifier.forward(batch.inputs)
        paired, shuffled = self.active_units(outputs[self.tap], z_s, partners)
        scale = last * (self.beta.view(-1, 1, 1) / len(partners))
        paired, of_z_y = paired.sub_(shuffled), first[:, : self.own_width].mT
        # The factors go on whichever is smaller.
        is_narrow = self.own_width < len(partners)
        slope = product(paired, of_z_y * scale) if is_narrow else product(paired.mul_(scale.mT), of_z_y)
        slopes = {self.tap: slope}
        self.descend_from(self.classifier, batch, outputs, slopes)

    def active_units(self, z_y: Tensor, z_s: Tensor, partners: Tensor) -> tuple[Tensor, Tensor]:
        """Ones [P, B, K] where the critic's hidden layer is above zero, for the paired and the shuffled batch."""
        first, bias = self.critic.layers[0]
        of_z_y = product(z_y, first[:, : self.own_width])
        # z_y A + z_s S + b > 0 is tested as -(z_s S + b) < z_y A, which spares adding them for each batch.
        threshold = affine(-z_s, (first[:, self.own_width :], -bias))
        shuffled = threshold.index_select(1, partners).lt_(of_z_y)
        return threshold.lt_(of_z_y), shuffled

    def first_layer(self, flat: Tensor) -> Tensor:
        """[P, inputs + 1, K]: the weights and the biases of the critic's first layer, in anything [P, N]."""
        inputs, units = self.critic.shapes[0]
        return flat[:, : (inputs + 1) * units].unflatten(1, (-1, units))
