"""Several members as one batched torch network, for training.

Shapes use B branches, P pairs of them, M members, H hidden units, U vector length, K classes, W inputs
and R rows.
"""

from itertools import combinations
from math import comb

import torch
from torch import Tensor, nn

from training.families.branchnet.settings import Settings
from training.families.branchnet.weights import Weights

# The size of the input that tells the oldest examples from today's.
OLDEST_AGE = 1.5
# Adam moves every weight at one pace, which is too slow for a product of two small vectors.
PAIR_SCALE = 4.0


class Network(nn.Module):
    """The network of `Weights`, with terms of its own for what was different in the past.

    Those are zero at age 0 and are not exported, so the model that is kept describes recent students.
    """

    def __init__(
        self, widths: list[int], rates: Tensor, oldest: int, settings: Settings, generator: torch.Generator
    ) -> None:
        """`widths` counts each branch's inputs, and `rates` (M, K) holds each member's class rates."""
        super().__init__()
        (members, classes), branches, hidden = rates.shape, len(widths), settings.hidden
        self.widths, self.classes, self.vector = widths, classes, settings.vector
        self.age_step = OLDEST_AGE / max(oldest, 1)

        def normal(scale: float | Tensor, *shape: int) -> Tensor:
            return torch.randn(shape, generator=generator) * scale

        fan_in = torch.tensor(widths).repeat_interleave(torch.tensor(widths))
        units = normal(0.6 / fan_in.sqrt(), members, hidden, len(fan_in))
        # The last K rows are the linear skip from the inputs to the scores.
        self.first = nn.Parameter(torch.cat([units, torch.zeros(members, classes, len(fan_in))], dim=1))
        self.first_bias = nn.Parameter(normal(0.1, branches, members, hidden, 1))
        second = normal(0.6 / hidden**0.5, branches, members, classes + settings.vector, hidden)
        second[:, :, :classes] *= 0.1
        self.second = nn.Parameter(second)
        second_bias = torch.zeros(branches, members, classes + settings.vector, 1)
        base_scores = torch.cat([rates[:, :1].logit(), rates[:, 1:].log()], dim=1)
        second_bias[:, :, :classes, 0] = base_scores / branches
        self.second_bias = nn.Parameter(second_bias)
        self.pairs = nn.Parameter(normal(0.02, members, classes, comb(branches, 2), settings.vector))
        # A steady drift in each hidden unit, and a shift in the scores of each past term.
        self.drift = nn.Parameter(torch.zeros(branches, members, hidden, 1))
        self.shifts = nn.Parameter(torch.zeros(members, classes, oldest + 1))

    def forward(self, inputs: Tensor, ages: Tensor) -> Tensor:
        """Log-probabilities (M, K, R) from inputs (R, W) and the rows' ages in terms."""
        members, units = self.first_bias.shape[1:3]
        first, skip = self.first.split([units, self.classes], dim=1)
        timing = torch.stack([torch.ones(len(ages)), ages * self.age_step])
        biases = torch.cat([self.first_bias, self.drift], dim=3).flatten(1, 2)
        weights, columns = first.flatten(0, 1).split(self.widths, dim=1), inputs.split(self.widths, dim=1)
        by_branch = zip(weights, columns, biases, self.second, self.second_bias, strict=True)
        scores, vectors = (skip.flatten(0, 1) @ inputs.T).view(members, self.classes, -1), []
        for weight, column, bias, second, second_bias in by_branch:
            hidden = torch.addmm(bias @ timing, weight, column.T).relu_().view(members, units, -1)
            own, vector = torch.baddbmm(second_bias, second, hidden).split([self.classes, self.vector], dim=1)
            scores = scores + own
            vectors.append(vector)
        # The empty first part serves a network of one branch, which has no pair.
        products = [vectors[0][:, :0], *(one * other for one, other in combinations(vectors, 2))]
        scores = torch.baddbmm(scores, self.pairs.flatten(2), torch.cat(products, dim=1), alpha=PAIR_SCALE)
        scores = scores + self.shifts.index_select(2, ages) * (ages > 0)
        log_odds, others = scores.split([1, self.classes - 1], dim=1)
        log_risk = nn.functional.logsigmoid(log_odds)
        return torch.cat([log_risk, log_risk - log_odds + others.log_softmax(dim=1)], dim=1)

    def _symmetric_pairs(self) -> Tensor:
        """The pairs' weights (M, K, P, U) as `Weights` holds them: (M, U, K, B, B)."""
        branches = len(self.widths)
        upper = torch.zeros(len(self.pairs), self.vector, self.classes, branches, branches)
        upper[..., *torch.triu_indices(branches, branches, 1)] = self.pairs.permute(0, 3, 1, 2)
        return PAIR_SCALE * (upper + upper.transpose(3, 4))

    @torch.no_grad()
    def export(self) -> Weights:
        """A copy of the weights at age 0, as arrays."""
        first, skip = self.first.split([self.first_bias.shape[2], self.classes], dim=1)
        by_member = (each.transpose(0, 1) for each in (self.first_bias[..., 0], self.second))
        parts = (first, skip, *by_member, self.second_bias[..., 0].transpose(0, 1), self._symmetric_pairs())
        return Weights(*(part.detach().numpy().copy() for part in parts))
