"""The plots of a regression."""

from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from toft.numerics import boxcox, diagnostics
from toft.numerics.arrays import Floats, Ints
from toft.numerics.least_squares import LeastSquares
from toft.pages import charts, marks
from toft.sales.cells import commonest
from toft.studies.regression.result import Regression

_MOST_LEVELS = 12
_MOST_INTERVALS = 40
_NAMED = 3


def four_diagnostics(fit: LeastSquares, rows: Ints) -> list[Markup]:
    """The four plots that R draws for a linear model. The most extreme sales are labelled by row."""
    scaled = diagnostics.standardised(fit)
    known = np.isfinite(scaled)
    if not known.any():
        return []
    fitted, scaled, leverage, rows = fit.fitted[known], scaled[known], fit.basis.leverage[known], rows[known]
    pictures = []
    for title, y, label, note in (
        ("Residuals against fitted", fit.residuals[known], "Residual", "The trend should be flat, at zero."),
        ("Scale-location", np.sqrt(np.abs(scaled)), "√|standardised residual|", "A slope means uneven noise."),
    ):
        with charts.axes("Fitted", label) as ax:
            _trend(ax, fitted, y)
            _name(ax, fitted, y, np.abs(scaled), rows)
            pictures.append(charts.picture(ax, title, note))
    with charts.axes("Leverage", "Standardised residual") as ax:
        marks.scatter(ax, leverage, scaled)
        _name(ax, leverage, scaled, diagnostics.cooks_distance(fit)[known], rows)
        ax.set(xlim=(0, 1.12 * leverage.max()), ylim=ax.get_ylim())
        h = np.linspace(0, min(ax.get_xlim()[1], 1), 200)[1:]
        for distance, style in ((0.5, "--"), (1, "-")):
            reach = np.sqrt(distance * fit.rank * (1 - h) / h)
            ax.plot(h, np.column_stack([reach, -reach]), style, color=charts.ORANGE, linewidth=1)
        note = "Lines, where they are in view, mark Cook's distances of 0.5 (dashed) and 1. Numbers are rows."
        pictures.append(charts.picture(ax, "Residuals against leverage", note))
    return [pictures[0], normal_qq(scaled, "Normal Q-Q"), *pictures[1:]]


def normal_qq(residuals: Floats, title: str, small: bool = False) -> Markup:
    size, label = (charts.SMALL, "Residual") if small else (charts.HALF, "Standardised residual")
    with charts.axes(y=label, size=size) as ax:
        marks.qq(ax, residuals)
        _amounts(ax.yaxis)
        return charts.picture(ax, title, "" if small else "Normal residuals follow the line.")


def transformation(result: Regression) -> list[Markup]:
    """The Box-Cox profile, and the residuals as they were before the transform."""
    full, likeliest = result.stages.full, result.stages.profile
    scaled = diagnostics.standardised(full.fit)
    scaled = scaled[np.isfinite(scaled)]
    pictures = [normal_qq(scaled, f"Before the transform: {full.response}")] if len(scaled) else []
    if likeliest is None:
        return pictures
    inside = np.linspace(likeliest.low, likeliest.high, 5)
    powers = np.union1d(np.linspace(min(-0.5, likeliest.low), max(1, likeliest.high), 31), [*inside, likeliest.power])
    height = boxcox.log_likelihood(full.fit.basis, full.money, powers)
    with charts.axes("λ", "Log likelihood, from its peak") as ax:
        ax.plot(powers, height - height.max())
        ax.axvspan(likeliest.low, likeliest.high, color=charts.ORANGE, alpha=0.2, linewidth=0)
        ax.axvline(likeliest.power, color=charts.ORANGE, linewidth=1)
        _amounts(ax.yaxis)
        note = f"The peak is at {likeliest.power:.3f}, and the band is its interval."
        return [charts.picture(ax, "Box-Cox profile", note), *pictures]


def by_variable(column: pl.Series, fit: LeastSquares) -> Markup:
    """Residuals against a number or a date, or their quartiles in the commonest levels of a category."""
    known = column.is_not_null().to_numpy()
    column, residuals = column.drop_nulls(), fit.residuals[known]
    if column.dtype == pl.String:
        levels = commonest(column, len(column))
        shown = levels[:_MOST_LEVELS]
        quartiles = [np.quantile(residuals[(column == level).to_numpy()], [0.5, 0.25, 0.75]) for level in shown]
        with charts.axes("Residual: median and quartiles", size=charts.SMALL) as ax:
            marks.intervals(ax, [charts.clipped(level, 16) for level in shown], *np.reshape(quartiles, (-1, 3)).T)
            _amounts(ax.xaxis)
            note = f"The {len(shown)} commonest of {len(levels):,} levels." * (len(levels) > len(shown))
            return charts.picture(ax, column.name, note)
    with charts.axes(y="Residual", size=charts.SMALL) as ax:
        x = column.to_physical().cast(pl.Float64).to_numpy()  # matplotlib also counts dates in days from 1970
        _trend(ax, x, residuals)
        if column.dtype == pl.Date:
            charts.calendar(ax.xaxis)
        elif len(x) and x.min() > 0 and x.max() > 30 * np.median(x):
            charts.money(ax.xaxis, log=True)
        return charts.picture(ax, column.name)


def intervals(result: Regression) -> Markup:
    """Coefficients differ in their units, so each is drawn in its own parametric standard errors."""
    usable = {name: c for name, c in result.coefficients.items() if c.std_error > 0}
    case = result.bootstrap["case"]
    widest = sorted(usable, key=lambda name: -np.nan_to_num(case[name].std_error) / usable[name].std_error)
    names = [name for name in usable if name in widest[:_MOST_INTERVALS]]
    centre, unit = np.reshape([(usable[name].estimate, usable[name].std_error) for name in names], (-1, 2)).T
    kinds: dict[str, Any] = {
        "Parametric": usable,
        "Case bootstrap": case,
        "Residual bootstrap": result.bootstrap["residual"],
    }
    with charts.axes("Parametric standard errors from the estimate", size=(10, 1.3 + 0.33 * len(names))) as ax:
        for place, (kind, found) in enumerate(kinds.items()):
            ends = np.reshape([(found[name].low, found[name].high) for name in names], (-1, 2)).T
            heights = np.arange(len(names)) + 0.22 * (place - 1)
            ax.hlines(heights, *(ends - centre) / unit, color=charts.PALETTE[place], linewidth=2.5, label=kind)
        marks.name_rows(ax, [name if len(name) <= 26 else f"{name[:11]}…{name[-14:]}" for name in names])
        ax.figure.legend(loc="outside upper right", ncols=3)
        note = "Where the case bootstrap is the wider, the parametric interval claims too much."
        if len(names) < len(usable):
            note += f" These are the {len(names)} of {len(usable):,} coefficients where it is widest."
        return charts.picture(ax, "The intervals compared", note)


def _trend(ax: Axes, x: Floats, y: Floats) -> None:
    """The points, and a line through the means of equal groups of them."""
    marks.scatter(ax, x, y)
    if len(x):
        cuts = np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 30, 3, 20)) + 1)[1:-1])
        _, group = np.unique(np.searchsorted(cuts, x), return_inverse=True)
        ax.plot(*(np.bincount(group, values) / np.bincount(group) for values in (x, y)), color=charts.ORANGE)
    _amounts(ax.xaxis)
    _amounts(ax.yaxis)


def _amounts(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if np.abs(axis.get_view_interval()).max() >= 1e4:
        charts.money(axis)


def _name(ax: Axes, x: Floats, y: Floats, size: Floats, rows: Ints) -> None:
    for i in np.argsort(-size)[:_NAMED]:
        ax.annotate(str(rows[i] + 1), (x[i], y[i]), (4, 0), textcoords="offset points", fontsize=8, va="center")
