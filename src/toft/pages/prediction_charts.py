"""Pictures of what a Bayesian model predicts."""

import numpy as np
from markupsafe import Markup
from matplotlib.collections import LineCollection

from toft.numerics.arrays import take
from toft.pages import charts, marks
from toft.studies.bayes.holdout import Holdout

MOST_PAIRS = 150


def one_home(holdout: Holdout) -> Markup:
    """The predictive density of the last held-out sale, and what it fetched."""
    home, price = take(holdout.predictive, slice(-1, None)), holdout.price[-1]
    first, low, high, last = (float(home.quantile(share)[0]) for share in (0.002, 0.05, 0.95, 0.998))
    logs = np.linspace(min(first, np.log(price)), max(last, np.log(price)), 300)
    heights = np.exp(home.log_density(logs))
    with charts.axes("Price") as ax:
        ax.plot(np.exp(logs), heights)
        inside = (low <= logs) & (logs <= high)
        ax.fill_between(np.exp(logs), heights, where=inside, alpha=0.2, linewidth=0, label="90% interval")
        ax.axvline(price, color=charts.ORANGE, linewidth=1.3, label="Its price")
        ax.set(yticks=[], ylim=(0, None))
        ax.legend()
        charts.money(ax.xaxis, log=True)
        note = f"The last held-out sale was valued at {holdout.value[-1]:,.0f} and fetched {price:,.0f}."
        return charts.picture(ax, "What one home might fetch", note)


def against_price(holdout: Holdout) -> Markup:
    with charts.axes("Price", "Value") as ax:
        marks.against(ax, holdout.price, holdout.value)
        return charts.picture(ax, f"Value against price: {holdout.name}", "Held-out sales.")


def residuals_compared(model: Holdout, other: Holdout) -> Markup:
    """For a spread of held-out sales, a line from the other model's residual to this one's."""
    better, count = np.abs(model.residuals) < np.abs(other.residuals), min(MOST_PAIRS, len(model.price))
    rows = np.argsort(model.price)[np.linspace(0, len(model.price) - 1, count).astype(int)]
    with charts.axes("Price", "log(price / value)") as ax:
        ax.axhline(0, color=charts.GREY, linewidth=1)
        for chosen, colour, label in ((better, charts.BLUE, "Nearer"), (~better, charts.ORANGE, "Farther")):
            part = rows[chosen[rows]]
            ends = [np.column_stack([model.price[part], one.residuals[part]]) for one in (other, model)]
            ax.add_collection(LineCollection(list(np.stack(ends, axis=1)), colors=colour, linewidths=1))
            ax.plot(*ends[1].T, "o", color=colour, markersize=3, label=label)
        ax.legend()
        charts.money(ax.xaxis, log=True)
        note = (
            f"Each line runs from the residual of {other.name} to a dot at that of {model.name}, which is nearer the "
            f"price in {better.mean():.0%} of held-out sales. {count} are drawn."
        )
        return charts.picture(ax, "Two models' residuals", note)
