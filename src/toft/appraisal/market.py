"""Market conditions: the index by which every comp is adjusted for time, and the activity in the subject's market."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from math import inf

import numpy as np
import polars as pl

from toft.appraisal.findings import Conditions, IndexPoint, Market, Period
from toft.appraisal.search import area_in_words, is_located
from toft.evaluation import Activity
from toft.model import Estimate, Model
from toft.model.encode import Calendar, Encoded
from toft.model.level import ContrastIntervals
from toft.numerics.arrays import Bools, Floats
from toft.sales.parse import DAYS_A_YEAR
from toft.valuation import DAYS_A_MONTH, DISTANCE, Gaps

_MONTHS_SHOWN = 24  # or back to the oldest comp
_MOST_POINTS = 120
_ENOUGH_SALES = 40  # in twelve months, so that each quarter has about ten for its medians
_MOST_SALES_LISTED = 1000  # the nearest; a reviewer reads no more
_LISTED = ("address", "parcel_id", "sale_date", "price", "living_area")
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class LocalIndex:
    """The price index for one subject: the worth of that same home at other dates, which are days from 1970-01-01."""

    model: Model
    estimated: Estimate

    @property
    def today(self) -> float:
        return float(self.estimated.subject.encoded.days[0])

    def rises(self, days: Floats) -> Floats:
        """Return the change in the index from each of some days to the valuation date, in log points."""
        level = self.model.level
        worth = level.design.time_effect(self._on(np.append(self.today, days)), level.posterior.effects)
        return worth[0] - worth[1:]

    def _on(self, days: Floats) -> Encoded:
        """Return the subject on each of some days."""
        copies = self.estimated.subject.encoded[np.zeros(len(days), dtype=np.int64)]
        return replace(copies, days=days)

    def points(self, comp_days: Floats) -> tuple[IndexPoint, ...]:
        """Return the index by the month and at each comp's date, over a period that holds those and its trend."""
        start, end = self.trend_period
        shown_from = max(self.today - _MONTHS_SHOWN * DAYS_A_MONTH, self._calendar.first_day)
        first = min(shown_from, start, self.today, *comp_days)
        last = max(self.today, end, *comp_days)
        count = int(np.clip(round((last - first) / DAYS_A_MONTH), 1, _MOST_POINTS)) + 1
        days = np.union1d(np.linspace(first, last, count).round(), [self.today, *comp_days])
        index = 100 * np.exp(-self.rises(days))
        return tuple(IndexPoint(as_date(day), level) for day, level in zip(days, index.tolist(), strict=True))

    @property
    def _calendar(self) -> Calendar:
        calendar = self.model.encoder.calendar
        assert calendar is not None
        return calendar

    @property
    def trend_period(self) -> tuple[float, float]:
        """The twelve months to the valuation date, or the nearest twelve that the sales cover."""
        first, last = self._calendar.first_day, self._calendar.last_day
        end = float(np.clip(self.today, min(first + DAYS_A_YEAR, last), last))
        return max(end - DAYS_A_YEAR, first), end

    def trend(self, coverage: float) -> ContrastIntervals:
        """Return the change in the index over the `trend_period` as a share, with its interval."""
        level = self.model.level
        rows = level.design.time_rows(self._on(np.array(self.trend_period)))
        since_the_start = level.contrast(rows).against(0).intervals(coverage).as_shares()
        return ContrastIntervals(*(figures[1:] for figures in since_the_start))


@dataclass(frozen=True)
class OwnMarket:
    """The subject's own market: homes of its type, in the smallest area of the search that has enough recent sales.

    `gaps` says how far each of the model's sales is from the subject in distance, date, size and type. The model's
    sales must have dates.
    """

    index: LocalIndex
    gaps: Gaps

    @cached_property
    def _days(self) -> Floats:
        return self.index.today - self.gaps.days_before

    @cached_property
    def _are_recent(self) -> Bools:
        """Whether each sale is of the subject's type and in the period of the trend."""
        start, end = self.index.trend_period
        return (self._days >= start) & (self._days <= end) & ~self.gaps.other_type

    @cached_property
    def _reach(self) -> float:
        """How far the market reaches, as one of the search's limits of distance, or infinity."""
        if not is_located(self.index.model, self.index.estimated.subject):
            return inf
        distances = self.gaps.distance[self._are_recent]
        return next((limit for limit in DISTANCE.limits if np.sum(distances <= limit) >= _ENOUGH_SALES), inf)

    def _holds(self, gaps: Gaps) -> Bools:
        return ~gaps.other_type & (gaps.distance <= self._reach)

    def summary(self, comp_days: Floats, coverage: float, offered: tuple[pl.DataFrame, Gaps] | None) -> Market:
        """Return the index, its trend and the conditions. `offered` has the homes for sale and their gaps, if any."""
        index = self.index
        start, end = index.trend_period
        trend = index.trend(coverage)
        is_near = self._are_recent & (self.gaps.distance <= 1)
        return Market(
            index=index.points(comp_days),
            start=as_date(start),
            end=as_date(end),
            trend=trend.estimates.item(),
            low=trend.low.item(),
            high=trend.high.item(),
            sales=int(self._are_recent.sum()),
            sales_nearby=int(is_near.sum()) if is_located(index.model, index.estimated.subject) else None,
            nearby=area_in_words(index.model, index.estimated.subject, 1),
            conditions=self._conditions(offered),
        )

    def _conditions(self, offered: tuple[pl.DataFrame, Gaps] | None) -> Conditions:
        model = self.index.model
        sales = model.sales[np.flatnonzero(self._are_recent & self._holds(self.gaps))]
        listings = None
        counts = {}
        days_listed = None
        if offered is not None:
            everywhere, gaps = offered
            listings = everywhere.filter(self._holds(gaps))
            # Where the files have listings of a kind, but none in this market, the count is zero and is not unknown.
            counts = {kind: (listings["standing"] == kind).sum() for kind in everywhere["standing"].unique()}
            if "days_on_market" in listings:
                days_listed = listings.filter(standing="active").select(pl.median("days_on_market")).item()
        activity = Activity.of(sales, listings, period="quarter")
        quarters = activity.periods.to_dicts()
        return Conditions(
            area=area_in_words(model, self.index.estimated.subject, self._reach),
            overall=Period(period="All", partial=False, **activity.overall),
            periods=tuple(Period(**{name: row[name] for name in row if name != "start"}) for row in quarters),
            active=counts.get("active"),
            pending=counts.get("pending"),
            months_of_supply=0.0 if counts.get("active") == 0 else activity.months_of_supply,
            days_listed=days_listed,
        )

    def sales(self, market: Market) -> pl.DataFrame:
        """List this market's sales over the period of its index, in order of date, as evidence for the time adjustment.

        `indicated` is what each says that the subject was worth on its own date: its price, adjusted by the level for
        everything but time. `index` is that as a percentage of the level at the valuation date.
        """
        model = self.index.model
        days = [(point.day - _EPOCH).days for point in market.index]
        rows = np.flatnonzero(self._holds(self.gaps) & (self._days >= days[0]) & (self._days <= days[-1]))
        rows = rows[np.argsort(self.gaps.distance[rows], kind="stable")[:_MOST_SALES_LISTED]]
        rows = rows[np.argsort(self._days[rows], kind="stable")]
        on_the_line = np.interp(self._days[rows], days, [point.level for point in market.index])
        index = on_the_line * np.exp(model.comps.residuals[rows])
        level = np.exp(self.index.estimated.core.evidence.level[0] + self.index.estimated.shift[0])
        indicated = (level * index / 100).round(model.decimals)
        figures = pl.DataFrame({"row": rows, "metres": self.gaps.metres[rows], "indicated": indicated, "index": index})
        return model.sales[[name for name in model.sales.columns if name in _LISTED]][rows].hstack(figures)


def as_date(day: float) -> date:
    return _EPOCH + timedelta(days=round(day))
