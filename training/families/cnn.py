"""A small convolutional network: two blocks of convolution and pooling, then four dense layers."""

from collections.abc import Mapping
from math import ceil
from typing import ClassVar

from torch import Tensor, nn

from training.memberwise.family import NetworkFamily
from training.memberwise.layers import dense
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Schedule

FILTERS = (2, 6)
# Four times the paper's 8, 4 and 2, whose last units often die.
DENSE_UNITS = (32, 16, 8)


class SmallConvolution(Network):
    """Reads the encoded columns as one sequence."""

    def __init__(self, layout: Layout, dense_units: tuple[int, ...] = DENSE_UNITS) -> None:
        super().__init__()
        first, second = FILTERS
        self.extract = nn.Sequential(_block(1, first), _block(first, second), nn.Flatten())
        self.classify = dense(second * ceil(layout.width / 4), *dense_units, layout.classes)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.classify(self.extract(inputs[:, None]))


def _block(channels: int, filters: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(channels, filters, 3, padding=1),
        nn.BatchNorm1d(filters),
        nn.MaxPool1d(2, ceil_mode=True),
        nn.ReLU(),
    )


class Cnn(NetworkFamily):
    """The family `cnn`."""

    parts: ClassVar[Mapping[str, str]] = {"augmentation": "noise"}
    network = SmallConvolution
    schedule = Schedule(rate=0.005, decay=1e-3, epochs=40, patience=6)
