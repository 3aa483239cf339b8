"""Four stacked LSTM layers, with multi-head self-attention between each and the next."""

from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor, nn

from training.memberwise.family import NetworkFamily
from training.memberwise.layers import TERMS_READ, sequence
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Schedule

LAYERS = 4
UNITS = 16
HEADS = 2


class AttentionStack(Network):
    """LSTM and attention layers in turn, then a softmax over the mean step."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.steps = sequence(layout, UNITS)
        self.lstms = nn.ModuleList(nn.LSTM(UNITS, UNITS, batch_first=True) for _ in range(LAYERS))
        self.attentions = nn.ModuleList(
            nn.MultiheadAttention(UNITS, HEADS, batch_first=True) for _ in range(LAYERS - 1)
        )
        self.classify = nn.Linear(UNITS, layout.classes)

    def forward(self, inputs: Tensor) -> Tensor:
        # Each layer adds to its input. Without that, little of a gradient gets through all seven.
        states = self.steps(inputs)
        states = states + self.lstms[0](states)[0]
        for attention, lstm in zip(self.attentions, self.lstms[1:], strict=True):
            states = states + attention(states, states, states, need_weights=False)[0]
            states = states + lstm(states)[0]
        return self.classify(states.mean(dim=1))


class AttentionLstm(NetworkFamily):
    """The family `attention-lstm`."""

    steps = TERMS_READ
    parts: ClassVar[Mapping[str, str]] = {"augmentation": "cvae", "ensemble": "weighted"}
    network = AttentionStack
    schedule = Schedule(rate=0.005, decay=3e-3, epochs=20, patience=3)
