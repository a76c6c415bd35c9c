"""Allowances for the way in which the sales' prices were chosen or used."""

import numpy as np

from toft.model.estimates import Allowance, Estimate
from toft.model.flags import Flag, FlagKind
from toft.model.model import Model

_NEAR = 2.0  # standard deviations of the noise from a limit, within which a home may well lie past it
# The error of the correction for a limit, over the correction's size. It falls short more often than it goes too far.
# Both were chosen for 90% coverage on four markets, with a quarter and a half of their sales cut off.
_SD_EITHER_WAY = 0.5
_SPREAD_OUTWARDS = 1.25


def own_sale_held_out(model: Model, estimate: Estimate) -> Allowance:
    """Give a row that is one of the sales the value from which the model's stated accuracy was measured."""
    sold = estimate.subject.sold
    return Allowance(shift=np.where(sold.as_held_out, model.own_sale_shifts[sold.left_out], 0))


def near_a_limit(model: Model, estimate: Estimate) -> Allowance:
    """Widen the interval of a value that rests on the fit's correction for a cap or a floor on prices, and flag it."""
    limits = model.encoder.price_limits
    noise = model.level.noise
    log_value = estimate.core.log_value + estimate.shift
    biases = limits.biases(log_value, noise)
    below_floor, above_cap = (limits.room(log_value) < _NEAR * np.sqrt(noise)).T
    return Allowance(
        variance=(_SD_EITHER_WAY * biases.sum(axis=1)) ** 2,
        stretch=np.hypot(1, _SPREAD_OUTWARDS * biases / estimate.spreads),
        marks={Flag(FlagKind.BELOW_THE_FLOOR): below_floor, Flag(FlagKind.ABOVE_THE_CAP): above_cap},
    )
