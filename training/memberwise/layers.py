"""Layers that several of the papers' networks use."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from training.memberwise.layout import Layout

# A narrow ReLU layer can start with every unit off, and then never learns. A positive bias makes that rare.
LIVE_BIAS = 0.3
TERMS_READ = 6
MOST_FEATURE_STEPS = 16


def alive(layer: nn.Module) -> nn.Sequential:
    """The layer and a ReLU, with its units switched on at the start."""
    nn.init.constant_(layer.get_parameter("bias"), LIVE_BIAS)
    return nn.Sequential(layer, nn.ReLU())


def dense(*widths: int) -> nn.Sequential:
    """Fully connected layers through these widths, with a ReLU after all but the last."""
    hidden = (alive(nn.Linear(before, after)) for before, after in pairwise(widths[:-1]))
    return nn.Sequential(*hidden, nn.Linear(widths[-2], widths[-1]))


class GroupedLinear(nn.Module):
    """A linear layer in which each group of units reads only its own columns."""

    mask: Tensor

    def __init__(self, width: int, columns: Sequence[Sequence[int]], units: Sequence[int]) -> None:
        super().__init__()
        reads = torch.zeros(len(columns), width)
        for group, own in enumerate(columns):
            reads[group, list(own)] = 1
        self.register_buffer("mask", reads.repeat_interleave(torch.tensor(units), dim=0), persistent=False)
        bound = self.mask.sum(dim=1, keepdim=True).clamp(min=1).rsqrt()
        self.weight = nn.Parameter(torch.empty_like(self.mask).uniform_(-1, 1) * bound * self.mask)
        self.bias = nn.Parameter(torch.zeros(len(self.mask)))

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight * self.mask, self.bias)


class FeatureSteps(nn.Module):
    """One step per feature. Where there are many features, neighbours share a step."""

    def __init__(self, layout: Layout, units: int) -> None:
        super().__init__()
        self.count = min(len(layout.features), MOST_FEATURE_STEPS)
        groups = np.array_split(np.arange(len(layout.features)), self.count)
        columns = [layout.columns(layout.features[position] for position in group) for group in groups]
        self.embed = GroupedLinear(layout.width, columns, [units] * self.count)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.embed(inputs).unflatten(1, (self.count, -1))


class TermSteps(nn.Module):
    """One step per term, oldest first. Every step also sees the features that belong to no term."""

    terms: Tensor

    def __init__(self, layout: Layout, units: int) -> None:
        super().__init__()
        self.count = len(layout.term_columns)
        self.register_buffer("terms", torch.tensor(layout.term_columns), persistent=False)
        others = sorted(set(range(layout.width)).difference(*layout.term_columns))
        self.embed_term = nn.Linear(self.terms.shape[1], units)
        self.embed_others = GroupedLinear(layout.width, [others], [units])
        self.position = nn.Parameter(torch.zeros(self.count, units))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.embed_term(inputs[:, self.terms]) + self.embed_others(inputs)[:, None] + self.position


def sequence(layout: Layout, units: int) -> FeatureSteps | TermSteps:
    """A layer from (rows, width) to (rows, steps, units): terms where there is history, else features."""
    return TermSteps(layout, units) if layout.term_columns else FeatureSteps(layout, units)
