"""The look that every problem's figures share."""

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

INK, MUTED, FAINT = "#1c2430", "#5d6876", "#e4e7eb"
WIDTH_IN = 7.0
"""Both columns of a journal page."""

# Petroff's ten colours, which stay distinct under the common kinds of colour blindness.
_COLOURS = (
    "#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2",
    "#92dadd", "#a96b59", "#b9ac70", "#717581", "#e76300",
)  # fmt: skip
_DASHES = ((), (3.5, 1.5), (1.0, 1.2), (5.0, 1.2, 1.0, 1.2))
_MARKERS = "osD^vPX"
_CJK_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "PingFang SC",
    "Hiragino Sans GB", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS",
)  # fmt: skip
_LEGEND_LINE_IN = 0.17
_LEGEND_CHARACTERS = 112
_STYLE = {
    "font.size": 8,
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # A fixed height spares Matplotlib a slow search for one.
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",  # The reader's browser has fonts for more scripts than we have.
}


@contextmanager
def style() -> Iterator[None]:
    """Figures are made and saved within this, whatever the user's own Matplotlib settings."""
    installed = fontManager.get_font_names()
    fonts = ["sans-serif", *(font for font in _CJK_FONTS if font in installed)]
    with matplotlib.style.context(["default", _STYLE | {"font.family": fonts}]):  # noqa: SIM117
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            yield


@dataclass(frozen=True)
class Look:
    """How one policy is drawn, in every figure and table."""

    colour: str
    dashes: tuple[float, ...]
    marker: str

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": (0, self.dashes) if self.dashes else "-"}

    @property
    def point(self) -> dict[str, Any]:
        face = "white" if self.dashes else self.colour
        return {"color": self.colour, "marker": self.marker, "mfc": face, "linestyle": "none"}


def looks(policies: Iterable[str]) -> dict[str, Look]:
    """The first get the clearest colours. Once those run out, they return dashed and hollow."""
    styles = zip(policies, cycle(product(_DASHES, _COLOURS)), cycle(_MARKERS))
    return {label: Look(colour, dashes, marker) for label, (dashes, colour), marker in styles}


def key(**appearance: Any) -> Line2D:
    """A line or a point for a legend."""
    return Line2D([], [], **appearance)


def point_with_intervals(
    ax: Axes, x: Iterable[float], y: Iterable[float], look: Look, **marker: Any
) -> Line2D:
    """Each coordinate is a mean, and then the ends of its interval."""
    (across, left, right), (up, low, high) = x, y
    cross = [left, right, math.nan, across, across], [up, up, math.nan, low, high]
    ax.plot(*cross, color=look.colour, linewidth=0.9, alpha=0.7)
    return ax.plot(across, up, zorder=3, **look.point, **marker)[0]


def panels(
    titles: Sequence[str], legend: Mapping[str, Artist], height_in: float, columns: int = 3
) -> tuple[Figure, list[Axes]]:
    """A figure with a panel per title, as tall as the panels and the legend beneath them need."""
    rows = math.ceil(len(titles) / columns)
    columns = math.ceil(len(titles) / rows)
    labels = [wrap(label, 44) for label in legend]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    legend_rows = math.ceil(len(labels) / (_LEGEND_CHARACTERS // (longest + 8)))
    legend_lines = legend_rows + sum(label.count("\n") for label in labels)

    size_in = (WIDTH_IN, rows * height_in + (legend_lines + 1) * _LEGEND_LINE_IN)
    figure = Figure(figsize=size_in, layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    axes = [
        figure.add_subplot(grid[index], title=wrap(title, 72 // columns))
        for index, title in enumerate(titles)
    ]
    figure.legend(
        legend.values(),
        labels,
        loc="outside lower center",
        ncols=math.ceil(len(labels) / legend_rows),
    )
    return figure, axes


def label_edges(axes: Sequence[Axes], x: str, y: str) -> None:
    """Name x under every panel, and y once a row."""
    for ax in axes:
        place = ax.get_subplotspec()
        ax.set(xlabel=x, ylabel=y if place is None or place.is_first_col() else "")


def wrap(text: str, width: int) -> str:
    """About three lines at most."""
    return textwrap.fill(
        shorten(text, 3 * width if len(text) <= 3 * width else 2 * width + 1), width
    )


def shorten(text: str, most: int) -> str:
    """One line. The middle goes first, since names tend to differ at the ends."""
    text = "".join(c if c.isprintable() else " " for c in text)  # SVG forbids control characters.
    end = (most - 1) // 2
    return text if len(text) <= most else f"{text[:end]}…{text[-end:]}"


def percent(share: float, _position: float) -> str:
    """A tick label."""
    return f"{100 * share:g}%"
