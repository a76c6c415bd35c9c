"""A cap or a floor on the sales' prices, as a search by price leaves, and how to undo its effect on a fit."""

from dataclasses import dataclass

import numpy as np

from toft.numerics.arrays import Floats

# A whole market thins out towards its dearest and cheapest sales. One that was cut off is still crowded there.
_EDGE_SHARE = 0.02
_LEAST_EDGE_SALES = 10
# The edge is crowded if its sales span less than this share of the interquartile range of log prices.
# Each is just under the least span in 14,000 samples, of 30 to 2,500 sales, from twelve whole markets.
_CROWDED_AT_FLOOR = 0.07
_CROWDED_AT_CAP = 0.12
_STRAY_SHARE = 0.002  # of the sales may lie past a limit, as when a few are added by hand

# Each round of the correction reaches further past a limit. With more, homes at the limit were valued too high.
_ROUNDS = 3
_SLOPE_KEPT = 0.9  # about what was left of the rate for living area, in markets that had lost half their sales
_LOGISTIC_SD = np.pi / np.sqrt(3)  # of the standard logistic distribution
_FARTHEST = 30  # in that distribution's units. A limit that is further away has no effect


@dataclass(frozen=True)
class PriceLimits:
    """The floor and the cap, in money, at which the sales' prices were cut off, as by a search within a price range.

    A limit is None where the prices thin out gradually, as those of a whole market do.
    """

    floor: float | None = None
    cap: float | None = None

    @classmethod
    def learn(cls, prices: Floats) -> "PriceLimits":
        prices = np.sort(prices)
        lower, upper = np.quantile(np.log(prices), [0.25, 0.75])
        strays = int(_STRAY_SHARE * len(prices))
        edge = max(int(_EDGE_SHARE * len(prices)), _LEAST_EDGE_SALES)

        def limit(inwards: Floats, crowded: float) -> float | None:
            span = abs(np.log(inwards[strays] / inwards[strays + edge]))
            if span >= crowded * (upper - lower):
                return None
            in_the_crowd = np.abs(np.log(inwards[: strays + 1] / inwards[strays])) <= span
            return float(inwards[in_the_crowd.argmax()])

        return cls(limit(prices, _CROWDED_AT_FLOOR), limit(prices[::-1], _CROWDED_AT_CAP))

    @property
    def notes(self) -> list[str]:
        sides = ((self.floor, "less", "floor", "cheaper", "high"), (self.cap, "more", "cap", "dearer", "low"))
        return [
            f"The prices stop short at {limit:,.10g}, as if the download had a {name}. The values and rates are "
            f"corrected for that, but homes worth much {word} are still valued too {error}. Homes near or past the "
            f"{name} are flagged, and the accuracy does not hold for them. Add the {rest} sales and fit again."
            for limit, word, name, rest, error in sides
            if limit is not None
        ]

    @property
    def rounds(self) -> int:
        """The number of times to fit the level again, each time to the `restored` prices."""
        return 0 if self == PriceLimits() else _ROUNDS

    @property
    def slope_kept(self) -> float:
        """The share of a true effect that the corrected fit can be trusted to show."""
        return _SLOPE_KEPT if self.rounds else 1

    def restored(self, log_price: Floats, log_level: Floats, noise: float) -> Floats:
        """Add to each log price what the limits took from the mean of the sales at its level.

        This is the E step of the EM algorithm for a truncated regression. A price past a limit was not chosen by
        it, and stays as it is.
        """
        was_limited = self.room(log_price).round(9) >= 0
        from_floor, from_cap = (self.biases(log_level, noise) * was_limited).T
        return log_price + from_cap - from_floor

    def biases(self, log_value: Floats, noise: float) -> Floats:
        """Return how far the floor raises, and the cap lowers, the mean log price of homes of each true value.

        The shape is (homes, 2). The noise has the variance `noise`, and is taken to be logistic, because real prices
        have longer tails than normal ones.
        """
        scale = np.sqrt(noise) / _LOGISTIC_SD
        room = np.clip(self.room(log_value) / scale, -_FARTHEST, _FARTHEST)
        return scale * (room < _FARTHEST) * (np.logaddexp(0, -room) + np.exp(-room) * np.logaddexp(0, room))

    def room(self, log_value: Floats) -> Floats:
        """Return the log distances from each value down to the floor and up to the cap, with shape (homes, 2)."""
        floor = -np.inf if self.floor is None else np.log(self.floor)
        cap = np.inf if self.cap is None else np.log(self.cap)
        return np.column_stack([log_value - floor, cap - log_value])
