"""The network in torch, for training. Several members share each batch.

Shapes use B branches, M members, H hidden units, U vector length, K classes, W inputs and R rows.
"""

import numpy as np
import torch
from torch import Tensor, nn

from training.families.branchnet.settings import Settings
from training.families.branchnet.weights import Weights


class Network(nn.Module):
    def __init__(
        self,
        spans: list[slice],
        usable: Tensor,
        rates: Tensor,
        settings: Settings,
        generator: torch.Generator,
    ) -> None:
        """`usable` (M, W) marks each member's inputs, and `rates` (M, K) holds its class rates."""
        super().__init__()
        (members, classes), branches = rates.shape, len(spans)
        self.widths = [span.stop - span.start for span in spans]
        self.usable = usable[:, None, :].float()
        self.off_diagonal = 1 - torch.eye(branches)
        self.classes = classes

        def normal(scale: float | Tensor, *shape: int) -> Tensor:
            return torch.randn(shape, generator=generator) * scale

        fan_in = torch.tensor(self.widths).repeat_interleave(torch.tensor(self.widths))
        hidden = normal(0.6 / fan_in.sqrt(), members, settings.hidden, len(fan_in))
        # The last K rows are the linear skip from the inputs to the scores.
        self.first = nn.Parameter(torch.cat([hidden, torch.zeros(members, classes, len(fan_in))], dim=1))
        self.first_bias = nn.Parameter(normal(0.1, branches, members, settings.hidden, 1))
        second = normal(
            0.6 / settings.hidden**0.5, branches, members, classes + settings.vector, settings.hidden
        )
        second[:, :, :classes] *= 0.1
        self.second = nn.Parameter(second)
        second_bias = torch.zeros(branches, members, classes + settings.vector, 1)
        base_scores = torch.cat([rates[:, :1].logit(), rates[:, 1:].log()], dim=1)
        second_bias[:, :, :classes, 0] = base_scores / branches
        self.second_bias = nn.Parameter(second_bias)
        self.pairs = nn.Parameter(normal(0.05, members, settings.vector, classes, branches, branches))

    def forward(self, inputs: Tensor) -> Tensor:
        """Log-probabilities (M, K, R) from inputs (R, W)."""
        first = (self.first * self.usable).flatten(0, 1).split(self.widths, dim=1)
        by_branch = zip(first, inputs.split(self.widths, dim=1), strict=True)
        mixed = torch.stack([weights @ columns.T for weights, columns in by_branch])
        hidden, skip = mixed.unflatten(1, self.first.shape[:2]).split(
            [self.first_bias.shape[2], self.classes], dim=2
        )
        outputs = self.second @ (hidden + self.first_bias).relu_() + self.second_bias
        own, vectors = outputs.split([self.classes, self.pairs.shape[1]], dim=2)
        vectors = vectors.permute(1, 2, 0, 3).contiguous()  # (M, U, B, R)
        fields = (self._symmetric_pairs().flatten(2, 3) @ vectors).unflatten(2, (self.classes, -1))
        scores = (own + skip).sum(dim=0) + (fields * vectors[:, :, None]).sum(dim=(1, 3)) / 2
        log_odds, others = scores.split([1, self.classes - 1], dim=1)
        log_risk = nn.functional.logsigmoid(log_odds)
        return torch.cat([log_risk, log_risk - log_odds + others.log_softmax(dim=1)], dim=1)

    def _symmetric_pairs(self) -> Tensor:
        return (self.pairs + self.pairs.transpose(3, 4)) * self.off_diagonal

    @torch.no_grad()
    def export(self, centre: np.ndarray) -> Weights:
        """The weights as arrays, for inputs from which `centre` has not been taken."""
        first = self.first * self.usable
        shifts = torch.stack(
            [part.sum(dim=2) for part in (first * torch.tensor(centre)).split(self.widths, 2)]
        )
        units = self.first_bias.shape[2]
        second_bias = self.second_bias[..., 0].clone()
        second_bias[:, :, : self.classes] -= shifts[:, :, units:]
        return Weights(
            first=first[:, :units].numpy(),
            skip=first[:, units:].numpy(),
            first_bias=(self.first_bias[..., 0] - shifts[:, :, :units]).transpose(0, 1).numpy(),
            second=self.second.detach().transpose(0, 1).numpy().copy(),
            second_bias=second_bias.transpose(0, 1).numpy(),
            pairs=self._symmetric_pairs().numpy(),
        )
