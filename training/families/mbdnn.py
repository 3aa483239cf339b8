"""The multi-branch deep network: ten units shared out among the branches, then three, then a softmax."""

from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor

from training.memberwise.family import NetworkFamily
from training.memberwise.layers import GroupedLinear, alive, dense
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Schedule

BRANCH_UNITS = 10
FEWEST_UNITS_PER_BRANCH = 3
FUSED_UNITS = 3


class MultiBranchNetwork(Network):
    """A first layer whose units each read one branch's columns, then a fusion layer."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        columns = layout.branch_columns
        each, spare = divmod(max(BRANCH_UNITS, FEWEST_UNITS_PER_BRANCH * len(columns)), len(columns))
        units = [each + (branch < spare) for branch in range(len(columns))]
        self.branches = alive(GroupedLinear(layout.width, columns, units))
        self.fusion = dense(sum(units), max(FUSED_UNITS, layout.classes), layout.classes)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.fusion(self.branches(inputs))


class Mbdnn(NetworkFamily):
    """The family `mbdnn`."""

    parts: ClassVar[Mapping[str, str]] = {"scaling": "robust"}
    folds = 5
    network = MultiBranchNetwork
    schedule = Schedule(rate=0.01, decay=1e-5, epochs=100, patience=8, starts=3)
