"""Pictures of a Bayesian model's parameters and noise."""

import numpy as np
from markupsafe import Markup
from scipy.ndimage import gaussian_filter1d

from toft.numerics.arrays import Floats, Ints
from toft.pages import charts, marks
from toft.studies.bayes.hedonic import Hedonic
from toft.studies.bayes.posterior import Posterior

MOST_GROUPS = 20


def densities(result: Posterior) -> list[Markup]:
    """The density of each parameter of the whole market."""
    estimates, pictures = _estimates(result), []
    for name, group, draws in result.model.parameters():
        if group is not None:
            break
        low, high = np.quantile(draws, [0.025, 0.975])
        with charts.axes(size=(charts.SMALL[0], 1.9)) as ax:
            x, height = density(draws)
            ax.plot(x, height)
            ax.fill_between(x, height, where=(low <= x) & (x <= high), alpha=0.2, linewidth=0)
            if name in estimates:
                ax.axvline(estimates[name], color=charts.ORANGE, linewidth=1.3)
            ax.set(yticks=[], ylim=(0, None))
            ax.locator_params(axis="x", nbins=4)
            pictures.append(charts.picture(ax, name, f"{draws.mean():.3f}, from {low:.3f} to {high:.3f}"))
    return pictures


def by_group(result: Posterior) -> list[Markup]:
    """For each coefficient that varies, its density in the largest groups, beside least squares."""
    model, estimates, pictures = result.model, _estimates(result), []
    for effects, column in zip(model.draws.effects, model.problem.varying, strict=True):
        name, shared = model.design.names[column], model.draws.shared[column]
        shown, labels, note = _largest(model, effects.mean(axis=1))
        draws = shared + effects[shown]
        with charts.axes("Log price", size=_tall(len(shown))) as ax:
            for row, values in enumerate(draws):
                x, height = density(values)
                ax.fill_between(
                    x, row + 0.4, row + 0.4 - 0.9 * height / height.max(), alpha=0.55, color=charts.BLUE, lw=0
                )
            if column == 0:
                plain = [estimates[f"intercept[{model.groups.labels[group]}]"] for group in shown]
                ax.plot(plain, range(len(shown)), "|", color=charts.ORANGE, markersize=11, markeredgewidth=1.8)
            else:
                ax.axvline(estimates[name], color=charts.ORANGE, linewidth=1.3)
            marks.name_rows(ax, labels)
            pictures.append(charts.picture(ax, f"{name}, by group", note))
    return pictures


def noise_by_age(model: Hedonic) -> list[Markup]:
    """The fitted noise against a sale's age, beside the residuals' spread in slices of the sales."""
    problem, draws = model.problem, model.draws
    rows = problem.rows
    if not np.ptp(rows.age):
        return []
    residuals = problem.log_price - rows.design @ draws.shared.mean(axis=1)
    residuals -= (rows.design[:, problem.varying] * draws.effects.mean(axis=2).T[rows.group]).sum(axis=1)
    slices = np.array_split(np.argsort(rows.age), np.clip(len(residuals) // 80, 2, 20))
    shares = np.bincount(rows.group) if problem.noise_by_group else None
    ages, overall = np.linspace(0, rows.age.max(), 40), np.sqrt(np.average(draws.sigma**2, axis=0, weights=shares))
    low, middle, high = np.quantile(overall * np.exp(ages[:, None] * draws.alpha), [0.025, 0.5, 0.975], axis=1)
    with charts.axes("Years before the last sale", "Noise, in log price") as ax:
        ax.fill_between(ages, low, high, alpha=0.2, linewidth=0)
        ax.plot(ages, middle, label="Model, with its 95% band")
        seen = np.array([(rows.age[part].mean(), np.sqrt(np.mean(residuals[part] ** 2))) for part in slices])
        ax.plot(*seen.T, "o", color=charts.ORANGE, markersize=4, label="Residuals of the sales")
        ax.set_ylim(0, 1.15 * max(high.max(), seen[:, 1].max()))
        ax.legend(loc="lower left")
        return [charts.picture(ax, "Noise against a sale's age", "A noise of 0.1 is about 10% of the price.")]


def noise_by_group(model: Hedonic) -> list[Markup]:
    if not model.problem.noise_by_group:
        return []
    shown, labels, note = _largest(model, model.draws.sigma.mean(axis=1))
    with charts.axes("Noise, in log price", size=_tall(len(shown))) as ax:
        marks.intervals(ax, labels, *np.quantile(model.draws.sigma[shown], [0.5, 0.025, 0.975], axis=1))
        ax.set_xlim(0, None)
        return [charts.picture(ax, "Noise by group", f"Medians and 95% intervals. {note}")]


def density(draws: Floats) -> tuple[Floats, Floats]:
    """A smoothed histogram. It is reflected at its ends, so a spread that piles up at zero is drawn that way."""
    counts, edges = np.histogram(draws, 90, tuple(np.quantile(draws, [0.0005, 0.9995])), density=True)
    return (edges[1:] + edges[:-1]) / 2, gaussian_filter1d(counts, 2.5)


def _estimates(result: Posterior) -> dict[str, float]:
    return {name: float(draws.mean()) for name, _, draws in result.model.baseline().parameters()}


def _largest(model: Hedonic, key: Floats) -> tuple[Ints, list[str], str]:
    """The groups with most sales, highest `key` first, their labels, and a note on them."""
    sizes = np.bincount(model.problem.rows.group)
    shown = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    shown = shown[np.argsort(-key[shown])]
    labels = [f"{charts.clipped(model.groups.labels[group], 17)} ({sizes[group]:,})" for group in shown]
    cut = f" These are the {len(shown)} largest of {len(sizes):,} groups." if len(shown) < len(sizes) else ""
    return shown, labels, f"Sales are in brackets.{cut}"


def _tall(rows: int) -> tuple[float, float]:
    return charts.HALF[0], max(0.8 + 0.22 * rows, 2.2)
