"""Plain cross-entropy: the baseline that shows what fairness costs."""

from torch import Tensor

from fairsearch.training.method import Batch, Method
from fairsearch.training.stack import Stack


class CrossEntropy(Method):
    """`Method`'s own loss, with its gradient written out."""

    def step(self, batch: Batch) -> None:
        self.descend_from(self.classifier, batch, self.classifier.forward(batch.inputs), {})

    def descend_from(self, stack: Stack, batch: Batch, outputs: list[Tensor], slopes: dict[int, Tensor]) -> None:
        """One step on the cross-entropy, plus a loss whose `slopes` at some of the `outputs` are given."""
        last = len(outputs) - 1
        error = self.weigh_errors(batch, self.errors(outputs[last], batch).transpose(0, 1))
        slope = error.div_(len(batch.labels)).permute(1, 2, 0).contiguous()
        slopes = slopes | {last: slope + slopes[last] if last in slopes else slope}
        stack.backward(batch.inputs, outputs, slopes, self.optimiser.gradients[: last + 1])
        self.optimiser.step()

    def weigh_errors(self, batch: Batch, errors: Tensor) -> Tensor:
        """With the classes first, errors [C, P, B] take each row's weight as its losses [P, B] would."""
        return Method.weigh(self, batch, errors)
