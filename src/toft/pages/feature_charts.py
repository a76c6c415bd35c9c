"""Pictures of the homes' features: each against price, each alone, and the strongest against one another."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib import ticker
from matplotlib.axis import Axis

from toft.numerics.arrays import Floats
from toft.pages import charts, marks
from toft.sales.sales import Sales
from toft.sales.schema import UNIT_NAMES
from toft.studies.explore import Feature, with_price

_MOST_BOXES = 14
_PAIR_DOTS = 2500


def against_price(sales: Sales, feature: Feature) -> Markup:
    """Boxes for a category or a count, and otherwise dots with a fitted line."""
    pairs = with_price(sales.frame, feature.column)
    if not feature.numeric:
        return by_level(pairs, feature, charts.SMALL, 9)
    with charts.axes(_axis_label(sales, feature), "Price", charts.SMALL) as ax:
        if feature.column == "baths" and feature.levels > _MOST_BOXES:
            pairs = pairs.with_columns(x=(2 * pl.col("x")).ceil() / 2)
        if pairs["x"].n_unique() <= np.clip(pairs.height // 5, 2, _MOST_BOXES) or feature.column in ("beds", "baths"):
            groups = pairs.group_by("x").agg("price", pl.len()).sort("len", "x").tail(_MOST_BOXES).sort("x")
            names = [_number(x) for x in groups["x"]]
            marks.boxes(ax, names, [prices.to_numpy() for prices in groups["price"]], upright=True)
            return charts.picture(ax, feature.label, alt=f"Box plots of price by {feature.label}")
        x, price = pairs["x"].to_numpy(), pairs["price"].to_numpy()
        log = _skewed(x)
        marks.scatter(ax, x, price)
        slope, intercept = np.polyfit(np.log(x) if log else x, np.log(price), 1)
        ends = np.quantile(x, [0.002, 0.998])
        ax.plot(ends, np.exp(intercept + slope * (np.log(ends) if log else ends)), color=charts.ORANGE)
        _label_amounts(ax.xaxis, log)
        charts.money(ax.yaxis, log=True)
        return charts.picture(ax, feature.label, alt=f"Scatter plot of price against {feature.label}")


def by_level(pairs: pl.DataFrame, feature: Feature, size: tuple[float, float], most: int) -> Markup:
    """A box of prices for each of the `most` commonest levels, dearest first."""
    groups = pairs.group_by("x").agg("price", pl.len(), middle=pl.col("price").median())
    groups = groups.sort("len", "x").tail(most).sort("middle", "x", descending=True)
    with charts.axes("Price", size=size) as ax:
        names = [charts.clipped(name, 18 if size == charts.SMALL else 26) for name in groups["x"]]
        marks.boxes(ax, names, [prices.to_numpy() for prices in groups["price"]])
        note = f"The {most} commonest of {feature.levels:,}." if feature.levels > most else ""
        return charts.picture(ax, feature.label, note, alt=f"Box plots of price by {feature.label}")


def spread(sales: Sales, feature: Feature) -> Markup:
    values = sales.frame[feature.column].drop_nulls().to_numpy()
    log, note = feature.levels > 40 and _skewed(values), ""
    if feature.zeros > 0.3 and feature.levels > _MOST_BOXES:
        values, note = values[values != 0], f"Without the {feature.zeros:.0%} that are zero."
    with charts.axes(_axis_label(sales, feature), "Sales", charts.SMALL) as ax:
        marks.histogram(ax, values, log)
        _label_amounts(ax.xaxis, log)
        return charts.picture(ax, feature.label, note, alt=f"Histogram of {feature.label}")


def pairs_plot(sales: Sales, features: Sequence[Feature], seed: int) -> Markup:
    """Dots below the diagonal, histograms on it, and correlations above it. Skewed columns are in logs."""
    frame = sales.frame.sample(min(len(sales), _PAIR_DOTS), seed=seed)
    names = ["Price", *(charts.clipped(feature.label, 16) for feature in features)]
    raw = [frame[column].to_numpy() for column in ("price", *(feature.column for feature in features))]
    logs = [_skewed(values[np.isfinite(values)]) for values in raw]
    columns = [np.log(values) if log else values for values, log in zip(raw, logs, strict=True)]
    with charts.figure((10, 1.5 * len(names))) as figure:
        figure.set_layout_engine("none")
        margins = {"left": 0.035, "right": 0.998, "bottom": 0.3 / figure.get_figheight(), "top": 0.995}
        grid = figure.subplots(len(names), len(names), gridspec_kw=margins | {"wspace": 0.04, "hspace": 0.06})
        for (row, column), ax in np.ndenumerate(grid):
            known = np.isfinite(columns[row] + columns[column])
            x, y = columns[column][known], columns[row][known]
            if row > column:
                marks.scatter(ax, x, y)
            elif row == column and len(x):
                marks.histogram(ax, x, colour=charts.SKY)
            elif len(x) > 2 and np.ptp(x) and np.ptp(y):
                r = np.corrcoef(x, y)[0, 1]
                ax.text(0.5, 0.5, f"{r:+.2f}".replace("-", "−"), ha="center", va="center", size=10 + 12 * abs(r))
            ax.set(xticks=[], yticks=[], facecolor="#f4f7f9")
            ax.spines["bottom"].set_visible(False)
        for name, log, side, foot in zip(names, logs, grid[:, 0], grid[-1], strict=True):
            side.set_ylabel(foot.set_xlabel(name + " (log)" * log).get_text())
        sample = f" From a sample of {frame.height:,} sales." if frame.height < len(sales) else ""
        return charts.picture(
            figure, "Price and the strongest features, two at a time", f"The figures are correlations.{sample}"
        )


def _skewed(values: Floats) -> bool:
    """Whether positive values have so long an upper tail that logs show them better."""
    if len(values) < 3 or values.min() <= 0:
        return False
    middle = np.median(values)
    return bool(values.max() > 3 * middle and values.max() - middle > 2 * (middle - values.min()))


def _number(value: float) -> str:
    return f"{value:.4g}" if abs(value) < 10_000 else charts.short(value)


def _label_amounts(axis: Axis, log: bool) -> None:
    if log:
        charts.money(axis, log=True)
    else:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: _number(value))  # no comma, since it may be a year


def _axis_label(sales: Sales, feature: Feature) -> str:
    if feature.column in ("living_area", "lot_area"):
        return UNIT_NAMES[sales.schema.area_unit].capitalize()
    return charts.clipped(feature.label)
