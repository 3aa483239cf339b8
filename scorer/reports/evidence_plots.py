"""The plots of the backtest and the model card."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scorer.reports.evidence_tables import BASELINES
from scorer.reports.figures import Evaluation
from scorer.reports.plots import COLOURS, GREY, plot
from scorer.reports.weeks import Week
from scorer.statistics import Estimate

MOST_TICKS = 16


def _points(estimates: Sequence[Estimate | None]) -> tuple[np.ndarray, np.ndarray]:
    """Values and error bars, as matplotlib takes them."""
    rows = [(each.value, each.low, each.high) if each else (np.nan,) * 3 for each in estimates]
    value, low, high = np.array(rows).reshape(-1, 3).T
    return value, np.abs([value - low, high - value])


def _in_percent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _position: f"{100 * share:.3g}%")


def _label_terms(axes: Axes, codes: list[str]) -> None:
    every = -(-len(codes) // MOST_TICKS)
    axes.set_xticks(range(0, len(codes), every), codes[::every], rotation=45, ha="right")


@plot
def calibration_and_bands(figure: Figure, evaluation: Evaluation) -> None:
    left, right = figure.subplots(1, 2)
    observed, errors = _points([rate.observed for rate in evaluation.calibration])
    predicted = np.array([rate.predicted for rate in evaluation.calibration], dtype=float)
    top = min(1.02, 1.08 * np.max([*(observed + errors[1]), *predicted], initial=0.01))
    left.plot([0, top], [0, top], color=GREY, linestyle="--", linewidth=1, label="perfect")
    left.errorbar(predicted, observed, errors, fmt="o-", markersize=4, linewidth=1)
    left.set(
        title="Do the risks come true?",
        xlabel="Average risk",
        ylabel="Had the outcome",
        xlim=(0, top),
        ylim=(0, top),
    )
    left.legend(loc="upper left")

    places = np.arange(len(evaluation.bands))
    observed, errors = _points([rate.observed for rate in evaluation.bands])
    right.barh(places, observed, 0.6, xerr=errors, color=COLOURS[5], ecolor=COLOURS[0])
    right.axvline(_points([evaluation.overall.observed])[0][0], color=GREY, linestyle="--", label="everybody")
    right.set_yticks(places, [rate.name.replace(" + ", "\n+ ") for rate in evaluation.bands])
    right.invert_yaxis()
    right.set(title="How each band turned out", xlabel="Had the outcome")
    right.legend(loc="lower right")
    for axis in (left.xaxis, left.yaxis, right.xaxis):
        _in_percent(axis)


@plot
def term_by_term(figure: Figure, terms: dict[str, Evaluation]) -> None:
    figure.set_size_inches(9, 3.6)
    panels = figure.subplots(1, 3)
    titles = {"log_loss": "Log-loss (lower is better)", "auc": "AUC", "precision": "Precision of the list"}
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for name in next(iter(terms.values())).models:
            values, errors = _points([getattr(term.models[name], metric) for term in terms.values()])
            if name in BASELINES:
                axes.plot(values, ".--", linewidth=1, label=BASELINES[name])
            else:
                axes.errorbar(range(len(terms)), values, errors, fmt="o-", markersize=4, zorder=3, label=name)
        axes.set_title(title)
        _label_terms(axes, list(terms))
    _in_percent(panels[2].yaxis)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


@plot
def week_by_week(figure: Figure, weeks: Sequence[Week]) -> None:
    figure.set_size_inches(9, 3.2)
    titles = {"precision": "Listed, and had the outcome", "auc": "AUC"}
    panels, numbers = figure.subplots(1, 2), [each.week for each in weeks]
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        values, errors = _points([getattr(each.figures, metric) for each in weeks])
        axes.errorbar(numbers, values, errors, fmt="o-", markersize=3, linewidth=1)
        axes.set(title=title, xlabel="Week of term")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _in_percent(panels[0].yaxis)
