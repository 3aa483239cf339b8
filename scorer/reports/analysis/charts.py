"""The analysis's heat map and charts."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from scorer.reports.plots import COLOURS, GREY, plot, short
from training.analysis.associations import VARIANCE_KEPT, Components

# Enough for the most branches that a config can have.
BRANCH_COLOURS = (*COLOURS, "#8c564b", "#6a3d9a", "#b2df8a", "#f0e442", "#fb9a99")


@plot
def heat_map(figure: Figure, matrix: pd.DataFrame) -> None:
    side = min(4 + 0.2 * len(matrix), 11)
    figure.set_size_inches(side + 0.8, side)
    axes = figure.subplots()
    cells = axes.pcolormesh(matrix, cmap=colormaps["YlOrRd"].with_extremes(bad="#d5d9de"), vmin=0, vmax=1)
    middles, size = np.arange(len(matrix)) + 0.5, 8.5 if len(matrix) <= 40 else 7
    axes.set_xticks(middles, short(matrix.columns), rotation=90, fontsize=size)
    axes.set_yticks(middles, short(matrix.index), fontsize=size)
    axes.set(aspect="equal", ylim=(len(matrix), 0))
    axes.grid(False)
    figure.colorbar(cells, shrink=0.5, label="Largest of the five measures")


@plot
def variance_chart(figure: Figure, components: Components) -> None:
    axes = figure.subplots()
    numbers = np.arange(len(components.shares)) + 1
    axes.bar(numbers, components.shares, label="Each component")
    axes.plot(numbers, components.shares.cumsum(), ".-", color=COLOURS[1], label="Running total")
    axes.axhline(VARIANCE_KEPT, color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="Principal component", ylabel="Share of the variance", ylim=(0, 1.03))
    axes.set_xlim(0.3, len(numbers) + 0.7)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="center right")


@plot
def ranking(figure: Figure, values: pd.Series, branch_of: pd.Series, unit: str) -> None:
    """Bars from the top down, each in its branch's colour. `branch_of` has every column, shown or not."""
    colours = dict(zip(branch_of.dropna().unique(), BRANCH_COLOURS, strict=False))
    shown = branch_of[values.index]
    figure.set_size_inches(8, 1 + 0.22 * len(values))
    axes = figure.subplots()
    axes.barh(range(len(values)), values, color=[colours.get(branch, GREY) for branch in shown])
    axes.set_yticks(range(len(values)), short(values.index))
    axes.set(xlabel=unit, ylim=(len(values) - 0.4, -0.6))
    axes.grid(False, axis="y")
    if not shown.index.equals(pd.Index(shown)):
        branches = shown.fillna("no branch").unique()
        patches = [Patch(color=colours.get(branch, GREY)) for branch in branches]
        figure.legend(patches, short(branches), loc="outside right upper")
