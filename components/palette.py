"""The one palette. Class colours start with Okabe and Ito's, which stay distinct with colour blindness."""

from collections.abc import Iterable
from itertools import cycle

from plotly.colors import hex_to_rgb, sample_colorscale

CLASS_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#882255", "#7F7F7F")
ACCENT = "#1f8a9c"
HIGHLIGHT = "#d6336c"
NEUTRAL = "#8795a4"
GRID = "#e8ecf0"
INK = {"light": "#1c2733", "dark": "#e6ecf2"}
SURFACE = {"light": "#ffffff", "dark": "#19222c"}
SERIES_COLOURS = (
    ACCENT,
    "#7b61b8",
    "#b5651d",
    HIGHLIGHT,
    "#6a8f2f",
    "#4c6ef5",
    "#c79a00",
    "#8d6e63",
    "#2f9e44",
    "#e8590c",
    "#5f7285",
)
KEY_CLUSTER = "#c79a00"
ANTICORRELATED = "#e8590c"
GAINED, LOST = "#c8384f", "#5b6ee1"
LOW, HIGH = "#5b52a3", "#c8384f"
RISK_COLOURS = {"low risk": LOW, "intermediate risk": KEY_CLUSTER, "high risk": HIGH}
DIVERGING = [[0, LOW], [0.5, "#f3f1ee"], [1, HIGH]]
SEQUENTIAL = [[0, "#d9eef1"], [1, "#14606e"]]


def class_colours(classes: Iterable[str]) -> dict[str, str]:
    """Colour classes in sorted order, so that each keeps its colour on every page."""
    return dict(zip(sorted(classes), cycle(CLASS_COLOURS)))


def see_through(colour: str, opacity: float = 0.14) -> str:
    return "rgba({},{},{},{})".format(*hex_to_rgb(colour), opacity)


def diverging(value: float, limit: float = 1) -> str:
    return sample_colorscale(DIVERGING, [min(max(0.5 + value / limit / 2, 0), 1)])[0]
