"""The two feature extractors: an LSTM followed by convolutions, and a recursive network."""

import torch
from torch import Tensor, nn

from training.memberwise.layers import alive, sequence
from training.memberwise.layout import Layout

UNITS = 16


class TemporalView(nn.Module):
    """An LSTM reads the steps, and two convolutions relate neighbouring states."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.steps = sequence(layout, UNITS)
        self.lstm = nn.LSTM(UNITS, UNITS, batch_first=True)
        self.convolutions = nn.Sequential(*(alive(nn.Conv1d(UNITS, UNITS, 3, padding=1)) for _ in range(2)))
        self.summarise = nn.Linear(self.steps.count * UNITS, UNITS)

    def forward(self, inputs: Tensor) -> Tensor:
        """The view, shaped (rows, UNITS)."""
        states = self.lstm(self.steps(inputs))[0]
        return self.summarise(self.convolutions(states.transpose(1, 2)).flatten(1)).tanh()


class RecursiveView(nn.Module):
    """Merges neighbouring steps up a binary tree, with the same two layers at every node."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.steps = sequence(layout, UNITS)
        self.nested = nn.Linear(2 * UNITS, UNITS)
        self.parent = nn.Linear(3 * UNITS, UNITS)

    def forward(self, inputs: Tensor) -> Tensor:
        """Every node's vector, shaped (rows, nodes, UNITS). The last is the root, which is the view."""
        level = self.steps(inputs).tanh()
        nodes = [level]
        while level.shape[1] > 1:
            paired = level.shape[1] // 2 * 2
            children = level[:, :paired].reshape(len(level), -1, 2 * UNITS)
            nodes.append(self.parent(torch.cat([children, self.nested(children).tanh()], dim=2)).tanh())
            level = torch.cat([nodes[-1], level[:, paired:]], dim=1)
        return torch.cat(nodes, dim=1)
