"""`balanced` with its gradient written out: that of cross-entropy, with a weight on each row."""

from torch import Tensor

from fairsearch.training.method import Batch
from fairsearch.training.methods.balanced import Balanced
from fairsearch.training.methods.ce import CrossEntropy


class FastBalanced(Balanced, CrossEntropy):
    kinds = Balanced.kinds

    def weigh_errors(self, batch: Batch, errors: Tensor) -> Tensor:
        return self.weigh(batch, errors)
