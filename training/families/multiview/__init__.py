"""Multi-view learning: two networks each give a view of a student, and SMVMED classifies from both."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from training.families.multiview.smvmed import fit_views
from training.families.multiview.views import UNITS, RecursiveView, TemporalView
from training.family import Curve
from training.folds import sample_rows
from training.memberwise.family import Arrays, NetworkFamily, fit_link
from training.memberwise.layers import TERMS_READ
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Rows, Schedule, train_network

DROPOUT = 0.5
NODE_LOSS_WEIGHT = 0.2
MARGIN_PENALTY = 2.0
CONSISTENCY = 0.5
MOST_MARGIN_ROWS = 20_000


class Views(Network):
    """Both extractors, with the softmax layers through which they are trained."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.temporal, self.recursive = TemporalView(layout), RecursiveView(layout)
        self.temporal_head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(UNITS, layout.classes))
        self.node_head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(UNITS, layout.classes))

    def extract(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Both views, each shaped (rows, UNITS)."""
        return self.temporal(inputs), self.recursive(inputs)[:, -1]

    def forward(self, inputs: Tensor) -> Tensor:
        temporal, root = self.extract(inputs)
        return (self.temporal_head(temporal) + self.node_head(root)) / 2

    def loss(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """Each view must predict the outcome alone, and so must every node of the tree, with less weight."""
        nodes = self.node_head(self.recursive(inputs))
        at_nodes = cross_entropy(nodes.transpose(1, 2), labels[:, None].expand(nodes.shape[:2]))
        recursive = torch.lerp(cross_entropy(nodes[:, -1], labels), at_nodes, NODE_LOSS_WEIGHT)
        return (cross_entropy(self.temporal_head(self.temporal(inputs)), labels) + recursive) / 2


class MultiViewClassifier(Network):
    """Each class's margin against the rest, averaged over the views and then turned into logits."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.views = Views(layout)
        self.margins = nn.Linear(2 * UNITS, layout.classes)
        self.link = nn.Linear(layout.classes, layout.classes)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.link(self.margins(torch.cat(self.views.extract(inputs), dim=1)))


class Multiview(NetworkFamily):
    """The family `multiview`. The views are trained first, and SMVMED is then fitted to them."""

    steps = TERMS_READ
    parts: ClassVar[Mapping[str, str]] = {"augmentation": "gan"}
    network = MultiViewClassifier
    schedule = Schedule(rate=0.01, decay=1e-4, epochs=30, patience=4)

    @classmethod
    def learn(cls, layout: Layout, train: Rows, held_out: Rows) -> tuple[Arrays, Curve]:
        classifier = MultiViewClassifier(layout)
        classifier.views, curve = train_network(partial(Views, layout), train, held_out, cls.schedule)
        rows = sample_rows(train.labels.numpy(), MOST_MARGIN_ROWS, torch.initial_seed())
        labels = train.labels.numpy()[rows]
        with torch.no_grad():
            first, second = (view.double().numpy() for view in classifier.views.extract(train.inputs[rows]))

        weights, biases = np.zeros((layout.classes, 2 * UNITS)), np.zeros(layout.classes)
        for label in np.unique(labels):
            signs = np.where(labels == label, 1.0, -1.0)
            solutions = fit_views((first, second), signs, MARGIN_PENALTY, CONSISTENCY)
            weights[label] = np.concatenate([solution.weights for solution in solutions]) / 2
            biases[label] = sum(solution.bias for solution in solutions) / 2
        margins = np.hstack([first, second]) @ weights.T + biases
        _assign(classifier.margins, weights, biases)
        _assign(classifier.link, *fit_link(margins, labels, layout.classes))
        return classifier.to_arrays(), curve


def _assign(layer: nn.Linear, weights: np.ndarray, biases: np.ndarray) -> None:
    layer.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
