"""What each allowance, special case and tuned constant of the model earns.

    python benchmarks/guards.py DATA [--only WORD] [--markets NAME ...]

Each guard is switched off in turn, in a trial of the kind of home that it is for. The trials differ from those on which
the guards were chosen: they have other facts, other places and other sizes of step. It prints a Markdown table of means
over the markets in `DATA/markets` and `DATA/richer_markets` that suit each trial.
"""

import argparse
import warnings
from collections import defaultdict
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from splits import markets

import toft
from toft.model.allowances import OF_A_HOME
from toft.model.estimates import Allowance

POINT = ["latitude", "longitude"]
MOST_SALES = 4000


class Market:
    """Some neighbouring sales of one market, of which every fourth is held out."""

    def __init__(self, path):
        sales = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None).drop_nulls("living_area")
        self.whole = sales
        if set(POINT) <= set(sales.columns):
            centre = sales.drop_nulls(POINT).sample(1, seed=7)
            sales = sales.sort(sum((pl.col(axis) - centre[axis][0]) ** 2 for axis in POINT), nulls_last=True)
            sales = sales.head(MOST_SALES)
        sales = sales.sort("sale_date", maintain_order=True).tail(MOST_SALES)
        held = pl.int_range(pl.len()) % 4 == 1
        self.train = sales.filter(~held)
        self.test = sales.filter(held)
        self.models = {}

    def has(self, *columns):
        return set(columns) <= set(self.train.columns)

    def model(self, name="all", kept=True):
        """Return a model of the training sales that are `kept`, fitted once under each name."""
        if name not in self.models:
            self.models[name] = toft.fit(self.train.filter(kept))
        return self.models[name]

    def only(self, *columns):
        """Return the held-out homes with no more than these columns."""
        return self.test.select("price", "sale_date", *(name for name in columns if self.has(name)))


def accuracy(model, sales):
    """Return the mean absolute log error, the coverage, and Winkler's score of the 90% interval."""
    values = model.value(sales.drop("price").rename({"sale_date": "valuation_date"}), check_batch=False)
    value, low, high = np.log(values.select("value", "low", "high").to_numpy().T / sales["price"].to_numpy())
    overshoot = np.maximum(np.maximum(low, -high), 0)
    valued = np.isfinite(value)
    return {
        "error": np.abs(value[valued]).mean(),
        "coverage": (overshoot[valued] == 0).mean(),
        "interval score": (high - low + 20 * overshoot)[valued].mean(),
    }


def moves(model, homes, **changes):
    """Return the log change in each home's value when its columns are changed."""
    homes = homes.drop("price", "sale_date")
    return (model.value(homes.with_columns(**changes))["value"] / model.value(homes)["value"]).log().drop_nulls()


def left_out(market, name, is_left_out):
    """Fit without one kind of sale, and value that kind. Return None where a market has too few of either."""
    test = market.test.filter(is_left_out)
    if len(test) >= 30 and len(market.train.filter(~is_left_out)) >= 500:
        return accuracy(market.model(name, ~is_left_out), test)
    return None


def full_rows(market):
    return accuracy(market.model(), market.test)


def point_area_and_age(market):
    if market.has(*POINT):
        return accuracy(market.model(), market.only(*POINT, "living_area", "year_built", "property_type", "beds"))
    return None


def named_place_area_and_beds(market):
    places = [name for name in ("neighborhood", "city", "postal_code") if market.has(name)]
    return accuracy(market.model(), market.only(*places[:1], "living_area", "beds")) if places else None


def half_the_facts_blank(market):
    rng = np.random.default_rng(1)
    facts = market.test.drop("price", "sale_date", "parcel_id", "address", *POINT, strict=False).columns
    kept = [pl.when(pl.Series(rng.random(len(market.test)) < 0.5)).then(name) for name in facts]
    return accuracy(market.model(), market.test.with_columns(kept))


def no_remarks(market):
    return accuracy(market.model(), market.test.drop("remarks")) if market.has("remarks") else None


def moved_25_metres(market):
    if not market.has(*POINT):
        return None
    homes = market.test.drop("parcel_id", "address", strict=False)
    return {
        "99.8th percentile move": moves(market.model(), homes, latitude=pl.col("latitude") + 25 / 111_200)
        .abs()
        .quantile(0.998)
    }


def half_a_bath_more(market):
    if market.has("baths"):
        return {"share that fall": (moves(market.model(), market.test, baths=pl.col("baths") + 0.5) < -0.005).mean()}
    return None


def larger_lots_than_sold(market):
    if market.has("lot_area"):
        return left_out(market, "small lots", pl.col("lot_area").fill_null(0) > market.train["lot_area"].quantile(0.85))
    return None


def a_type_that_never_sold(market):
    if not market.has("property_type") or market.train["property_type"].n_unique() < 2:
        return None
    second = market.train["property_type"].drop_nulls().value_counts().sort("count", "property_type").item(-2, 0)
    return left_out(market, "one type less", pl.col("property_type").eq_missing(second))


def a_feature_that_never_sold(market):
    """The feature is the rarest of those that most homes lack and at least 4% have."""
    facts = market.train.select(pl.selectors.integer()).drop("price", strict=False)
    shares = {cells.name: (cells != 0).mean() for cells in facts if cells.min() == 0}
    if rare := sorted((share, name) for name, share in shares.items() if 0.04 < share < 0.4):
        return left_out(market, "one feature less", pl.col(rare[0][1]).fill_null(0) != 0)
    return None


def a_place_that_never_sold(market):
    if not market.has("neighborhood"):
        return None
    unsold = market.train["neighborhood"].drop_nulls().unique().sort().gather_every(4).implode()
    return left_out(market, "fewer places", pl.col("neighborhood").is_in(unsold).fill_null(False))


def prices_capped(market):
    return accuracy(market.model("capped", pl.col("price") < market.train["price"].quantile(0.75)), market.test)


def new_homes(market):
    """Tracts of new homes are few, so this trial takes its sales from the whole market."""
    if not market.has("year_built"):
        return None
    sales = market.whole.sample(min(len(market.whole), 4 * MOST_SALES), seed=0, shuffle=True)
    test, train = sales.head(len(sales) // 4), sales.tail(-(len(sales) // 4))
    if "whole" not in market.models:
        market.models["whole"] = toft.fit(train, trees=False)
    model = market.models["whole"]
    new = test.filter(pl.col("year_built") >= pl.col("sale_date").dt.year())
    return accuracy(model, new) if len(model.record.lots) >= 30 else None


def a_small_market_s_own_sales(market):
    """A ratio study of a model's own sales should find the error that new homes have."""
    is_sampled = pl.int_range(pl.len()) % (len(market.train) // 250) == 0
    model = market.model("small", is_sampled)
    sales = market.train.filter(is_sampled)
    own = (model.value(sales.with_columns(valuation_date="sale_date"))["value"] / sales["price"]).log().abs().mean()
    return {"error over new homes'": own / accuracy(model, market.test)["error"]}


def odd_late_sales(market):
    """Six sales at one and a half times their worth come two to eight weeks after the last of 800."""
    sales = market.train.sample(800, seed=2)
    dates = pl.Series([sales["sale_date"].max() + timedelta(days=days) for days in (14, 21, 30, 40, 50, 56)])
    odd = market.test.tail(6).with_columns(sale_date=dates, price=pl.col("price") * 1.5)
    homes = market.test.drop("price", "sale_date").with_columns(valuation_date=dates.max())
    clean = toft.fit(sales).value(homes)["value"]
    spoiled = toft.fit(pl.concat([sales, odd], how="vertical_relaxed")).value(homes)["value"]
    return {"shift of values": abs((spoiled / clean).log().median())}


def the_next_90_days(market):
    is_earlier = pl.col("sale_date") < market.train["sale_date"].max() - timedelta(days=90)
    return left_out(market, "earlier", ~is_earlier)


def beyond_a_district(market):
    if market.has(*POINT):
        return left_out(market, "south", pl.col("latitude").fill_null(0) > market.train["latitude"].quantile(0.3))
    return None


def three_named_places(market):
    if place := next((name for name in ("neighborhood", "postal_code") if market.has(name)), None):
        largest = market.whole[place].drop_nulls().value_counts().sort("count", place).tail(3)[place]
        sales = market.whole.filter(pl.col(place).is_in(largest.implode())).drop(*POINT, "address", strict=False)
        sales = sales.sample(min(len(sales), 2400), seed=0, shuffle=True)
        return accuracy(toft.fit(sales[: len(sales) * 2 // 3]), sales[len(sales) * 2 // 3 :])
    return None


def a_market_of_200_sales(market):
    return accuracy(toft.fit(market.train.sample(200, seed=1)), market.test)


class Guard(NamedTuple):
    """`off` is a context in which the guard does nothing. If it acts in the fit, the market is fitted again."""

    name: str
    off: object
    trial: object
    in_the_fit: bool = False


def allowance(name, trial):
    assert name in OF_A_HOME
    return Guard(f"Allowance: {name}", patch.dict(OF_A_HOME, {name: lambda *_: Allowance()}), trial)


def constant(name, path, value, trial, in_the_fit=False):
    return Guard(name, patch(f"toft.model.{path}", value), trial, in_the_fit)


GUARDS = [
    allowance("unknown facts", point_area_and_age),
    allowance("no exact place", named_place_area_and_beds),
    allowance("a place without sales", a_place_that_never_sold),
    allowance("facts outside the market's range", larger_lots_than_sold),
    allowance("facts that no sale has", a_type_that_never_sold),
    allowance("facts that no sale has", a_feature_that_never_sold),
    allowance("what remarks cannot prove", no_remarks),
    allowance("not yet built", new_homes),
    allowance("its own sale held out", a_small_market_s_own_sales),
    allowance("a limit on the sales' prices", prices_capped),
    constant("Correcting the fit for a limit on prices", "encode.price_limits._ROUNDS", 0, prices_capped, True),
    constant("Blending villages at their border", "borders._BORDER_METRES", 1e-5, moved_25_metres),
    constant("Guessing the blanks of a sparse row", "subject.unknown_facts._RARELY_BLANK", -1, half_the_facts_blank),
    constant("Preferring a nearer donor", "subject.unknown_facts._NEARNESS", 0, point_area_and_age),
    constant("More weight for a twin among the donors", "donors._TWIN_WEIGHT", 0, named_place_area_and_beds),
    allowance("a place without sales", beyond_a_district),
    allowance("a date outside the sales", the_next_90_days),
    constant("Less weight for a sale at a thin end", "level.estimation._POWER_OF_SUPPORT", 0, odd_late_sales, True),
    constant("Ending the calendar before stragglers", "encode.calendar._LEAST_SUPPORT", 0, odd_late_sales, True),
    constant("The learners see recent dates as one", "comps.neighbours._LATEST_SALES", 0, odd_late_sales, True),
    constant("Baths do not choose comps", "comps.similarity._NOT_TRAITS", (), half_a_bath_more, True),
    constant("Trees rise with baths", "correction.learners.rising_facts", lambda _: [], half_a_bath_more, True),
    constant("Thin places are no trait", "comps.similarity._LEAST_SALES", 0, a_market_of_200_sales, True),
    constant("Noise in the learners' inputs", "correction.features._JITTER", 0, three_named_places, True),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="the guards whose names have this word")
    parser.add_argument("--markets", nargs="*", default=())
    asked = parser.parse_args()
    warnings.simplefilter("ignore", toft.ToftWarning)
    guards = [guard for guard in GUARDS if asked.only in guard.name]
    paths = markets(asked.data / "markets", asked.markets) | markets(asked.data / "richer_markets", asked.markets)

    results = defaultdict(list)
    for path in paths.values():
        market = Market(path)
        usual = {trial: trial(market) for trial in {guard.trial for guard in guards}}
        for at, guard in enumerate(guards):
            if usual[guard.trial]:
                with guard.off, patch.object(market, "models", {}) if guard.in_the_fit else nullcontext():
                    results[at].append((usual[guard.trial], guard.trial(market)))

    print("| Guard | Trial | Markets | With it → without |\n|---|---|---|---|")
    for at, pairs in sorted(results.items()):
        on, off = (pl.DataFrame(side).mean().row(0, named=True) for side in zip(*pairs, strict=True))
        figures = [f"{name} {on[name]:.4f} → {off[name]:.4f}" for name in on if abs(on[name] - off[name]) > 5e-5]
        trial = guards[at].trial.__name__.replace("_s_", "'s ").replace("_", " ").capitalize()
        print(f"| {guards[at].name} | {trial} | {len(pairs)} | {'; '.join(figures) or 'no change'} |")


if __name__ == "__main__":
    main()
