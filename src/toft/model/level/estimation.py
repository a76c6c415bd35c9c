"""Fitting the level: its variances by REML, and its effects with weights that resist outliers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from toft.model.encode import Calendar, Encoded, Encoder, support
from toft.model.level.design import FORECAST, Design
from toft.model.level.fitted import Level
from toft.model.level.forecast import forecast
from toft.model.level.reach import Reach
from toft.model.places import VILLAGE
from toft.numerics import normal
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.clusters import group_means
from toft.numerics.draws import lowest_keys, scrambled
from toft.numerics.mixed import Blocks, Posterior, Products, Rows, VarianceFit, narrow, posterior_at, reml
from toft.numerics.robust import SD_OVER_MAD
from toft.sales.parse import DAYS_A_YEAR

_HUBER = 1.5  # residuals beyond this many standard deviations lose weight
_POWER_OF_SUPPORT = 3  # with the square, four cheap late sales still moved values by 1% to 2%
_MOST_SLOPES = 8
_MOST_PUBLISHED_SLOPES = 48  # more than Ames has ladders; memory grows with the square of this
_SALES_FOR_VARIANCES = 30_000
_BASKET = 100  # homes whose mean level is the index that is forecast
_MOST_MONTHS = 120  # of that index. Older ones say little about how the market behaves now
# Only so many villages have slopes and a trend of their own. Where there are more, the rest are too small to show any.
_LARGE_VILLAGES = 200
_SALES_TO_A_LARGE_VILLAGE = 100  # a market of more sales may have more of them


@dataclass(frozen=True)
class _Prices:
    """The sales' log prices less their `mean`, with the weight that each has before its residual is known.

    `sample` lists the sales that measure the variances. Sales of one `home` share much of their noise, so it has only
    one of them.
    """

    mean: float
    response: Floats
    weights: Floats
    home: Ints
    sample: Ints

    @classmethod
    def of(cls, sales: Encoded, log_price: Floats, home: Ints, keys: Ints) -> "_Prices":
        sample = np.flatnonzero(keys == lowest_keys(keys, home)[home])
        sample = sample[_some_villages(sales.placement.places[sample, VILLAGE], keys[sample])]
        # A sale at a thin end of the calendar could bend the trend to itself and never look like an outlier.
        weights = support(sales.days) ** _POWER_OF_SUPPORT
        return cls(log_price.mean(), log_price - log_price.mean(), weights, home, sample)


def fit_level(
    encoder: Encoder,
    sales: Encoded,
    log_price: Floats,
    home: Ints,
    keys: Ints,
    every_slope: bool = False,
    apply: Callable = map,
) -> tuple[Level, Rows]:
    """Fit the level, and return it with the sales' rows of its design. It is quickest if they are sorted by village.

    `home` is equal for sales of one home, and `keys` are the sales' random keys. With `every_slope`, nearly every
    ladder gets a slope for each type and village.
    """
    village = sales.placement.places[:, VILLAGE]
    villages = encoder.places.counts[VILLAGE]
    prices = _Prices.of(sales, log_price, home, keys)
    sample = prices.sample

    # A first fit without slopes finds the outliers, and which ladders matter enough to vary from place to place.
    large = _large_villages(village, villages)
    plain = Design(encoder, (), np.empty((villages, 0)), large)
    rows = plain.rows(sales[sample], apply)
    noise = log_price.var() / 5 + 1e-6
    start, first, residuals = _measure(
        plain, rows, prices.response[sample], prices.weights[sample], {}, noise, 3, apply
    )
    spreads = [
        np.std(rows.shared[:, columns] @ first.posterior.effects[columns])
        for columns in (plain.columns[f"ladder of {ladder.rule.name}"] for ladder in encoder.ladders)
    ]
    ranked = np.argsort(spreads)[::-1].tolist()
    if every_slope:
        ranked.sort(key=lambda column: encoder.ladders[column].rule.shape != "step")  # the published ones first
    sloped = sorted(ranked[: _MOST_PUBLISHED_SLOPES if every_slope else _MOST_SLOPES])

    centres = group_means(np.column_stack([village, sales.scores[:, sloped]]), village + 1, villages + 1)[1:, 1:]
    design = Design(encoder, tuple(sloped), centres, large)
    rows = design.rows(sales, apply)
    level = _estimated(design, rows, prices, start, first.noise * 0.7, residuals, apply)
    effects = level.posterior.effects
    market_variance = 0.0
    if encoder.calendar:
        index = _monthly_index(design, encoder.calendar, effects, sales[np.argsort(keys)[:_BASKET]])
        effects[design.columns[FORECAST]], market_variance = forecast(index)
    residuals = log_price - rows @ effects
    reach = None
    if encoder.places.has_coordinates:
        worth = residuals + rows @ (effects * design.mask(lambda term: term.kind == "place"))
        reach = Reach.measure(sales.placement.points, worth, home, keys)
    return replace(level, residuals=residuals.astype(np.float32), market_variance=market_variance, reach=reach), rows


def level_without(
    level: Level, sales: Encoded, rows: Rows, log_price: Floats, home: Ints, keys: Ints, held: Bools
) -> Level:
    """Estimate a level's variances and effects again, with no weight on the `held` sales. It has no forecast."""
    prices = _Prices.of(sales, log_price, home, keys)
    prices = replace(prices, weights=prices.weights * ~held, sample=prices.sample[~held[prices.sample]])
    return _estimated(level.design, rows, prices, level.variances, level.noise, level.residuals[prices.sample], map)


def _estimated(
    design: Design,
    rows: Rows,
    prices: _Prices,
    start: Mapping[str, float],
    noise: float,
    residuals: Floats,
    apply: Callable,
) -> Level:
    """Estimate the variances and then the effects, given an earlier fit's variances, noise and sample residuals."""
    sample = prices.sample
    response = prices.response
    weights = prices.weights[sample] * _huber_weights(residuals)
    variances, fit, residuals = _measure(design, rows[sample], response[sample], weights, start, noise, 10, apply)

    def solved(weights: Floats) -> Posterior:
        products = Products.form(rows, design.blocks, response, weights, apply)
        return posterior_at(products, design.prior[0], fit.variances, fit.noise)

    if len(sample) < len(response):
        residuals = response - rows @ solved(prices.weights / np.bincount(prices.home)[prices.home]).effects
    weights = prices.weights * _huber_weights(residuals)
    posterior = solved(weights)
    residuals = response - rows @ posterior.effects
    posterior.effects[0] += prices.mean
    return Level(design, posterior.in_single_precision(), variances, fit.noise, weights, residuals, 0.0, None)


def _monthly_index(design: Design, calendar: Calendar, effects: Floats, basket: Encoded) -> Floats:
    """Return the mean time effect of the homes in a `basket`, for each month up to the last sale."""
    months = np.arange(-min(int(12 * calendar.span), _MOST_MONTHS), 1)
    homes = basket[np.tile(np.arange(len(basket)), len(months))]
    homes = replace(homes, days=np.repeat(calendar.last_day + months * DAYS_A_YEAR / 12, len(basket)))
    return design.time_effect(homes, effects).reshape(len(months), -1).mean(axis=1)


def _measure(
    design: Design,
    rows: Rows,
    response: Floats,
    weights: Floats,
    start: Mapping[str, float],
    noise: float,
    steps: int,
    apply: Callable,
) -> tuple[dict[str, float], VarianceFit, Floats]:
    """Estimate the variances by at most `steps` of REML, from those in `start`.

    Return the variances by group, the fit, and its residuals. Local columns that no row uses are left out, to save
    time.
    """
    prior, groups = design.prior
    used, local = narrow(rows.local)
    shared_group, local_group = np.split(prior.group, [prior.contrasts.shape[0]])
    prior = replace(prior, group=np.append(shared_group, local_group[used]))
    rows = Rows(rows.shared, local)
    products = Products.form(rows, Blocks(np.bincount(design.blocks.block[used])), response, weights, apply)
    warm = np.array([start.get(group, guess) for group, guess in zip(groups, prior.guess, strict=True)])
    fit = reml(products, prior, noise, tolerance=0.05, most_steps=steps, start=warm)
    return dict(zip(groups, fit.variances.tolist(), strict=True)), fit, response - rows @ fit.posterior.effects


def _large_villages(village: Ints, villages: int) -> Bools:
    """Mark the villages with the most sales, which get slopes and a trend of their own."""
    sizes = np.bincount(village + 1, minlength=villages + 1)[1:]
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return rank < max(_LARGE_VILLAGES, len(village) // _SALES_TO_A_LARGE_VILLAGE)


def _some_villages(village: Ints, keys: Ints) -> Ints:
    """Return the rows of all the sales in a random sample of villages that is large enough to measure the variances."""
    order = np.argsort(scrambled(lowest_keys(keys, village + 1), 0))
    sizes = np.bincount(village + 1, minlength=len(order))[order]
    return np.flatnonzero(np.isin(village + 1, order[np.cumsum(sizes) - sizes < _SALES_FOR_VARIANCES]))


def _huber_weights(residuals: Floats) -> Floats:
    """Return weights that reduce the pull of large residuals.

    They are scaled so that, for normal noise, the weighted squares still average to its variance.
    """
    limit = _HUBER * SD_OVER_MAD * max(float(np.median(np.abs(residuals))), 1e-3)
    return limit / np.maximum(np.abs(residuals), limit) / (1 - 2 * normal.chance_below(-_HUBER))
