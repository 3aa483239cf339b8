"""The multi-branch convolutional network: eight small networks that each read every column."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn

from training.memberwise.family import NetworkFamily
from training.memberwise.layers import alive, dense
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Schedule

# The paper's branches. They are called towers here because they are not the config's branches.
TOWERS = 8
TOWER_UNITS = 4
FUSED_UNITS = 4


class MultiBranchConvolution(Network):
    """Towers of two convolutions and a small layer each, then a fusion layer."""

    def __init__(self, layout: Layout, towers: int = TOWERS) -> None:
        super().__init__()
        # Each tower is one channel, and `groups` keeps the channels apart.
        self.convolutions = nn.Sequential(
            alive(nn.Conv1d(1, towers, 3, padding=1)),
            alive(nn.Conv1d(towers, towers, 3, padding=1, groups=towers)),
        )
        self.embeddings = nn.ModuleList(nn.Linear(layout.width, TOWER_UNITS) for _ in range(towers))
        self.fusion = dense(towers * TOWER_UNITS, max(FUSED_UNITS, layout.classes), layout.classes)

    def forward(self, inputs: Tensor) -> Tensor:
        towers = self.convolutions(inputs[:, None]).unbind(dim=1)
        embedded = [embed(tower) for embed, tower in zip(self.embeddings, towers, strict=True)]
        return self.fusion(torch.cat(embedded, dim=1))


class Mbcnn(NetworkFamily):
    """The family `mbcnn`."""

    parts: ClassVar[Mapping[str, str]] = {"scaling": "robust"}
    network = MultiBranchConvolution
    schedule = Schedule(rate=0.005, decay=1e-3, epochs=60, patience=6, starts=2)
