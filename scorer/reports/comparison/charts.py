"""The comparison's charts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scorer.reports.plots import COLOURS, GREY, plot, short
from training.comparison.trials import TITLES, Result


@plot
def spread_chart(
    figure: Figure, results: Sequence[Result], reference: Result, figures: Sequence[str]
) -> None:
    figure.set_size_inches(9, 1 + 0.26 * len(results))
    panels = figure.subplots(1, len(figures), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, figures, strict=True):
        axes.axvline(reference.mean(name), color=COLOURS[1], linewidth=0.8)
        for row, result in enumerate(results):
            values = result.values(name)
            axes.plot(values, np.full(len(values), row), "|", color=GREY)
            axes.plot(result.mean(name), row, "o", color=COLOURS[result is reference], markersize=5)
        axes.set_title(TITLES[name])
        axes.xaxis.set_major_locator(MaxNLocator(4))
        # One hopeless baseline must not squeeze the rest together.
        if name == "log_loss" and results[-1].mean(name) > 3 * results[0].mean(name):
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
    panels[0].set_yticks(range(len(results)), [result.contender.name for result in results])
    panels[0].set_ylim(len(results) - 0.5, -0.5)


@plot
def confusion_chart(figure: Figure, results: Sequence[Result]) -> None:
    size = len(results[0].classes)
    across = 4 if size <= 3 else 2 if size <= 6 else 1
    for axes, result in zip(_grid(figure, len(results), across, 0.95), results, strict=True):
        counts, names = result.confusion, short(result.classes, 16)
        middles = np.arange(len(names)) + 0.5
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=colour, size=8)
        axes.set_xticks(middles, names, size=7.5, rotation=30, ha="right", rotation_mode="anchor")
        axes.set_yticks(middles, names, size=7.5)
        axes.set(title=result.contender.name, ylim=(len(names), 0))
        axes.grid(False)
    figure.supxlabel("Predicted outcome", size=9)
    figure.supylabel("Actual outcome", size=9)


@plot
def convergence_chart(figure: Figure, results: Sequence[Result]) -> None:
    """The members of the last split's model."""
    panels = _grid(figure, len(results), 2 if len(results) in (2, 4) else 3, 0.7)
    for axes, result in zip(panels, results, strict=True):
        for curve in result.trials[-1].curves:
            for losses, colour in ((curve.train, COLOURS[0]), (curve.validation, COLOURS[1])):
                axes.plot(np.arange(len(losses)) + 1, losses, color=colour, linewidth=0.9, alpha=0.8)
        axes.set_title(result.contender.name)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if axes is not panels[0]:
            axes.sharey(panels[0])
    panels[0].autoscale(axis="y")
    figure.legend(panels[0].lines[:2], ["Training", "Held-out fold"], loc="outside upper right", ncols=2)
    figure.supxlabel("Epoch", size=9)
    figure.supylabel("Log-loss", size=9)


def _grid(figure: Figure, count: int, most_across: int, aspect: float) -> list[Axes]:
    across = min(count, most_across)
    down, width = -(-count // across), 9 / most_across
    figure.set_size_inches(width * across + 0.3, width * aspect * down + 0.5)
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]
