"""The index, the test of ladders' orders and the alarm for drift against simulated truth, and the studies' times.

python benchmarks/market.py
"""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
from timing import timed

import toft
from toft.model import fit_sales
from toft.options import LadderRule, Settings
from toft.pages.report import page
from toft.sales import bundled_sales
from toft.sales.simulator import true_index
from toft.tables import Table

BATCH, BATCHES = 300, 25


def tracking(count, seed):
    """The index's worst and mean miss, its band's coverage, and the median price's worst miss.

    Halfway through, the dearer half of the homes goes from a sixth of the sales to five sixths.
    """
    market = toft.simulate(round(count / 0.6), seed=seed)
    quality = market.truth["true_value"].log() - market.truth["time"]
    favoured = (quality > quality.median()) == (market.sales["sale_date"] >= date(2022, 7, 1))
    sales = market.sales.filter(favoured | pl.Series(np.arange(len(quality)) % 5 == 0))
    periods = toft.index(toft.fit(sales, trees=False), ahead=0).periods
    truth = true_index((periods["date"] - date(2021, 1, 1)).dt.total_days().to_numpy() / 365.25)
    index, high, median = np.log(periods.select("index", "high", "median_price").to_numpy().T)
    miss, raw = (np.abs(logs - logs[0] - truth + truth[0])[1:] for logs in (index, median))
    return miss.max(), miss.mean(), np.mean(miss <= (high - index)[1:]), np.nanmax(raw)


def orders(seed):
    """Whether a true order is reported, and whether one is where the middle rung of five is 5% too low."""
    sales, rng = toft.simulate(1000, seed=seed).sales, np.random.default_rng(seed)
    flat, dipped = rng.integers(5, size=(2, len(sales)))
    sales = sales.with_columns(
        flat=flat, dipped=dipped, price=pl.col("price") * np.exp([0, 0.03, -0.02, 0.06, 0.09])[dipped]
    )
    rules = tuple(LadderRule(name, name, order="rising") for name in ("flat", "beds", "dipped"))
    model = fit_sales(toft.read_sales(sales), replace(Settings(trees=False), rules=rules))
    reported = {ladder.name for ladder in toft.describe(model).ladders if not ladder.ordered}
    return bool(reported - {"dipped"}), "dipped" in reported


def class_orders(seed):
    """Whether a true order is reported in any class, and whether it is for condos, whose middle rung is 15% too low."""
    sales = toft.simulate(1500, seed=seed).sales
    flat, dipped = np.random.default_rng(seed).integers(3, size=(2, len(sales)))
    low = (sales["property_type"] == "condo").to_numpy() & (dipped == 1)
    price = pl.col("price") * np.exp(0.05 * dipped - 0.15 * low)
    rules = tuple(LadderRule(name, name, order="rising") for name in ("flat", "beds", "dipped"))
    read = toft.read_sales(sales.with_columns(price, flat=flat, dipped=dipped))
    ladders = toft.describe(fit_sales(read, replace(Settings(trees=False), rules=rules))).ladders
    reported = {(ladder.name, one.name) for ladder in ladders for one in ladder.classes if one.reversal}
    return bool(reported - {("dipped", "condo")}), ("dipped", "condo") in reported


def alarm_rates(count, seed):
    """How often `monitor` finds drift in the next sales, whose prices are drawn afresh about their true values.

    The four cases are a forecast whose level is put right, the same with prices 5% higher, the forecast as it is, and
    that with prices 5% higher.
    """
    market = toft.simulate(count + BATCH, seed=seed)
    model = toft.fit(market.sales.head(count), trees=False)
    later = market.sales.tail(BATCH)
    true_value = market.truth["true_value"].tail(BATCH)
    forecast = model.value(later.drop("price").rename({"sale_date": "valuation_date"}))["value"]
    miss = (forecast / true_value).median()
    noises = np.random.default_rng(seed).lognormal(0, market.noise, (BATCHES, BATCH))
    return [
        np.mean([toft.monitor(model, later.with_columns(price=true_value * shift * noise)).drifted for noise in noises])
        for shift in (miss, 1.05 * miss, 1, 1.05)
    ]


def main():
    from rich import print

    rows = []
    for count in (1000, 5000, 20_000):
        found = np.array([tracking(count, seed) for seed in range(3)])
        rows.append((count, found[:, 0].max(), *found[:, 1:].mean(axis=0)))
    columns = {
        "Sales": ",",
        "Worst month": ".2%",
        "Mean miss": ".2%",
        "Inside band": ".0%",
        "Median price, worst": ".0%",
    }
    print(Table("The index through a change in the mix: three markets of each size", columns, rows))

    alarms, caught = np.sum([orders(seed) for seed in range(30)], axis=0)
    print(Table.facts("Orders in 30 markets", {"A true one reported": f"{alarms}", "A 5% dip reported": f"{caught}"}))

    alarms, caught = np.sum([class_orders(seed) for seed in range(20)], axis=0)
    print(Table.facts("Classes in 20 markets", {"A true order reported": f"{alarms}", "The dip reported": f"{caught}"}))

    fits = {3000: 20, 15_000: 8}
    rows = [(count, *np.mean([alarm_rates(count, seed) for seed in range(fits[count])], axis=0)) for count in fits]
    cases = ("Level put right", "Then 5% higher", "As forecast", "And 5% higher")
    print(Table("Batches in which `monitor` finds drift", {"Sales": ","} | dict.fromkeys(cases, ".1%"), rows))

    model = toft.fit(bundled_sales())
    jobs = {"describe": toft.describe, "index": toft.index, "report": lambda model: page(toft.report(model))}
    rows = [(name, timed(lambda job=job: job(model)).wall) for name, job in jobs.items()]
    print(Table("King County", {"Study": "", "Seconds": ".2f"}, rows))


if __name__ == "__main__":
    main()
