"""The default family: a small network per branch, with branches meeting only in pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate, pairwise
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from training.contributions import Attribution, Reference, source_effects
from training.data import branches_of, frame_of
from training.encoding import Encoder
from training.families.branchnet import shapley
from training.families.branchnet.settings import MEMBERS, settings_for
from training.families.branchnet.weights import Activations, Weights
from training.family import Family, Job, Stored
from training.scores import pool
from training.threads import side_by_side

Result = TypeVar("Result")

# Every block is padded to this size, so a row meets the same arithmetic whatever it is scored with.
# OpenBLAS rounds a block's outermost rows differently, so those are padding too: equal students then tie.
BLOCK_ROWS, MARGIN = 304, 8
BLOCKS_PER_TASK = 16
BACKGROUND_ROWS = 20_000


@dataclass
class BranchNet(Family):
    """The family `branchnet`. It trains in torch, and scores and explains in numpy."""

    encoder: Encoder
    # Each branch's rows of the encoded matrix.
    spans: dict[str, slice]
    weights: Weights
    background: shapley.Background = field(init=False)

    @classmethod
    def fold_count(cls, rows: int) -> int:
        return MEMBERS

    @classmethod
    def fit(cls, job: Job) -> Self:
        # Imported here because scoring needs neither torch nor LightGBM.
        from training.families.branchnet.fitting import fit_weights

        dataset = job.dataset
        settings = settings_for(len(dataset), dataset.snapshots)
        groups = {
            branch: [feature for feature in dataset.features if feature.branch == branch]
            for branch in branches_of(dataset.features)
        }
        features = [feature for group in groups.values() for feature in group]
        encoder = Encoder.fit(
            replace(dataset, features=tuple(features)), settings.bins, job.recipe.scaling == "robust"
        )
        widths = {
            name: sum(encoder.codes[part.name].width for part in group) for name, group in groups.items()
        }
        spans = _spans(widths)
        weights, curves = fit_weights(job, encoder, list(spans.values()), settings)

        model = cls(encoder, spans, weights)
        sample = dataset.frame.iloc[np.random.default_rng(0).permutation(len(dataset))[:BACKGROUND_ROWS]]
        blocks = model._by_block(sample, lambda found, _, rows: shapley.totals(found, rows))
        means = (np.sum(part, axis=0, dtype=np.float64) / len(sample) for part in zip(*blocks, strict=True))
        model.background = shapley.Background(*(np.asarray(mean, dtype=np.float32) for mean in means))
        model.curves = curves
        return model

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        blocks = self._by_block(frame, lambda found, _, rows: found.scores()[:, rows])
        none = np.empty((len(self.weights.skip), 0, self.weights.skip.shape[1]))
        return np.concatenate([none, *blocks], axis=1)

    def contributions(self, frame: pd.DataFrame, reference: Reference, sources: Sequence[str]) -> Attribution:
        shares = reference.weights
        typical = self.encoder.encode(frame_of([reference.typical], reference.features))
        located = [self._locate(source, reference) for source in sources]
        simple = [source for source in located if source is not None]

        def explain(found: Activations, inputs: np.ndarray, rows: slice) -> tuple[np.ndarray, ...]:
            return (
                pool(found.scores().astype(np.float64), shares)[rows],
                self.background.contributions(found, shares)[rows],
                shapley.effects(self.weights, found, shares, inputs - typical, simple)[rows],
            )

        scores, contributions, falls = map(np.concatenate, zip(*self._by_block(frame, explain), strict=True))
        effects = np.empty((len(frame), len(sources)))
        is_simple = np.array([source is not None for source in located], dtype=bool)
        effects[:, is_simple] = falls
        if not is_simple.all():
            others = [name for name, source in zip(sources, located, strict=True) if source is None]
            effects[:, ~is_simple] = source_effects(self.predict, frame, reference, others, scores[:, 0])
        return Attribution(scores, self.background.baseline(shares), contributions, effects)

    def _locate(self, source: str, reference: Reference) -> shapley.Source | None:
        """Where the source enters the network, or None unless that is in exactly one branch."""
        features = [feature for feature in reference.features if feature.source == source]
        if len(branches_of(features)) != 1:
            return None
        inputs = np.r_[tuple(self.encoder.spans[feature.name] for feature in features)]
        skip = (reference.weights @ self.weights.skip[:, 0, inputs]).astype(np.float32)
        first = np.ascontiguousarray(self.weights.all_units[:, inputs])
        return shapley.Source(list(self.spans).index(features[0].branch), inputs, first, skip)

    def _by_block(
        self, frame: pd.DataFrame, use: Callable[[Activations, np.ndarray, slice], Result]
    ) -> list[Result]:
        """Call `use` with each block's activations, its inputs, and the rows that are not padding."""
        columns, spans = self.encoder.read(frame), list(self.spans.values())

        def run(starts: range) -> list[Result]:
            padded = np.add.outer(starts, np.arange(-MARGIN, BLOCK_ROWS + MARGIN)).ravel()
            matrix = self.encoder.expand([column.take(padded, mode="clip") for column in columns])
            results = []
            for start, inputs in zip(starts, np.split(matrix, len(starts), axis=1), strict=True):
                rows = slice(MARGIN, MARGIN + min(BLOCK_ROWS, len(frame) - start))
                results.append(use(self.weights.forward(inputs, spans), inputs, rows))
            return results

        starts = range(0, len(frame), BLOCK_ROWS)
        tasks = [starts[first : first + BLOCKS_PER_TASK] for first in range(0, len(starts), BLOCKS_PER_TASK)]
        return [result for results in side_by_side(run, tasks) for result in results]

    def save(self) -> Stored:
        widths = {branch: span.stop - span.start for branch, span in self.spans.items()}
        settings = {"encoder": self.encoder.to_settings(), "widths": widths}
        return Stored({**vars(self.weights), **vars(self.background)}, settings)

    @classmethod
    def load(cls, stored: Stored) -> Self:
        model = cls(
            Encoder.from_settings(stored.settings["encoder"]),
            _spans(stored.settings["widths"]),
            Weights(*(stored.arrays[part.name] for part in fields(Weights))),
        )
        model.background = shapley.Background(
            *(stored.arrays[part.name] for part in fields(shapley.Background))
        )
        return model


def _spans(widths: dict[str, int]) -> dict[str, slice]:
    edges = pairwise(accumulate(widths.values(), initial=0))
    return {branch: slice(*edge) for branch, edge in zip(widths, edges, strict=True)}
