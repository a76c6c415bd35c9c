"""A map as a still picture, with its legend, place names and scale."""

import threading
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from toft.pages.axes import clipped
from toft.pages.colours import GREY, INK
from toft.pages.map_view import band_colours, break_labels
from toft.studies.surface import Map

_SIDE = 8.0  # inches along the map's longer side
_STYLE: dict[Any, Any] = {
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.labelcolor": GREY,
    "xtick.labelsize": 9,
    "xtick.major.size": 0,
}
_STYLE_LOCK = threading.RLock()  # matplotlib's settings are global


def save_picture(result: Map, path: Path) -> None:
    rows, columns = result.surface.raster.shape
    inch = max(rows, columns) / _SIDE
    width = max(columns / inch, 6) + 0.6
    height = rows / inch + 1.9
    palette = band_colours(result, result.view)
    with _STYLE_LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script is no reason to stop
        figure = Figure(figsize=(width, height))
        ax = figure.add_axes((0.3 / width, 0.9 / height, 1 - 0.6 / width, rows / inch / height))
        bands = np.ma.masked_array(np.digitize(result.values, result.breaks(result.view)), np.isnan(result.values))
        shades = colors.ListedColormap(palette)
        ax.imshow(
            bands,
            cmap=shades,
            vmin=-0.5,
            vmax=len(palette) - 0.5,
            extent=(0, columns, rows, 0),
            interpolation_stage="rgba",
        )
        ax.set_axis_off()
        _name_places(ax, result, inch)
        _scale_bar(ax, result)

        legend = figure.add_axes((0.5 - 2.7 / width, 0.55 / height, 5.4 / width, 0.13 / height), frame_on=False)
        legend.imshow([range(len(palette))], cmap=shades, aspect="auto", interpolation="nearest")
        legend.set_xticks(np.arange(len(palette) - 1) + 0.5, break_labels(result, result.view))
        legend.set_yticks([])
        legend.grid(visible=False)

        figure.text(0.3 / width, 1 - 0.5 / height, result.title, size=17, weight="bold")
        figure.text(0.3 / width, 1 - 0.78 / height, clipped(result.source, 100), color=GREY)
        credit = "Made with Toft. Town names: GeoNames."
        figure.text(1 - 0.15 / width, 0.1 / height, credit, ha="right", size=7, color=GREY)
        figure.savefig(path, format="png", dpi=max(150, inch), facecolor="white")


def _name_places(ax: Axes, result: Map, inch: float) -> None:
    halo = [patheffects.withStroke(linewidth=2.2, foreground="white", alpha=0.9)]
    rows, columns = result.surface.raster.shape
    taken: list[tuple[float, float, float]] = [(0, rows, columns / 5)]  # the scale bar
    for name, column, row in result.places:
        half = (0.032 * len(name) + 0.1) * inch
        fits = half - 0.3 * inch < column < columns - half + 0.3 * inch
        if fits and all(abs(column - x) > half + other or abs(row - y) > 0.4 * inch for x, y, other in taken):
            taken.append((column, row, half))
            ax.text(column, row, clipped(name, 40), ha="center", va="center", size=8, path_effects=halo)


def _scale_bar(ax: Axes, result: Map) -> None:
    raster = result.surface.raster
    rows, columns = raster.shape
    pixel = raster.step * float(raster.projection.scale(raster.y).mean())
    lengths = np.outer(10.0 ** np.arange(1, 7), [1, 2, 5]).ravel()
    length = lengths[np.argmin(np.abs(lengths - pixel * columns / 7))]
    ax.plot([0, length / pixel], [rows, rows], color=INK, linewidth=2, clip_on=False, scalex=False, scaley=False)
    label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    ax.annotate(label, (0, rows), (0, 4), textcoords="offset points", size=8, annotation_clip=False)
