"""Draws plots in the reports' style, as images that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from scorer.wording import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#737b85"
STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    # The browser sets the text, so it can be in any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "scorer",
    # A $ in a column's name is not a formula.
    "text.parse_math": False,
}

Arguments = ParamSpec("Arguments")


def plot(draw: Callable[Concatenate[Figure, Arguments], None]) -> Callable[Arguments, str]:
    """Turns a function that draws on a figure into one that gives the image's address, for an <img>."""

    @wraps(draw)
    def image(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        drawing = io.BytesIO()
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(figsize=(8, 3.4), layout="constrained")
            draw(figure, *arguments, **options)
            figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()

    return image


def short(names: Iterable[str], longest: int = 48) -> list[str]:
    """For a chart. A long name loses its middle, since it is often the end that tells two apart."""
    half = longest // 2
    return [
        name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"
        for name in map(printable, names)
    ]
