"""The expected price of a listing, its interval, and its chance of selling over asking."""

import pickle

import numpy as np
import polars as pl
import pytest

import toft
from toft.model.asking_prices import AskingPrices

LIKELY = ["expected_price", "expected_low", "expected_high", "chance"]
IS_HELD_BACK = pl.int_range(pl.len()) % 2 == 0


@pytest.fixture(scope="module")
def sales():
    return toft.simulate(5000, repeats=0, asking_prices=True, seed=2).sales


@pytest.fixture(scope="module")
def listed_model(sales):
    return toft.fit(sales.filter(~IS_HELD_BACK), trees=False)


@pytest.fixture(scope="module")
def listings(sales):
    return (
        sales.filter(IS_HELD_BACK)
        .tail(600)
        .drop("price", "sale_date", "days_on_market")
        .with_columns(valuation_date="list_date")
    )


def test_sales_that_were_held_back_bear_the_forecasts_out(listed_model, sales):
    result = toft.monitor(listed_model, sales)
    score = result.listings
    assert score.error < 0.8 * score.flat_error
    assert score.brier < 0.75 * score.constant_brier
    assert 0.86 < score.coverage < 0.94
    assert all(abs(fifth["chance"] - fifth["over_asking"]) < 0.07 for fifth in score.fifths)
    assert "Stated chance" in repr(result)


def test_a_backtest_scores_them(sales):
    score = toft.backtest(sales[:900], windows=1, trees=False).to_dict()["listings"]
    assert score["brier"] < score["constant_brier"]


def test_the_asking_price_never_moves_the_value(listed_model, listings):
    asked = listed_model.value(listings)
    plain = listed_model.value(listings.drop("asking_price", "list_date"))
    assert asked["value"].equals(plain["value"])
    assert "chance" not in plain
    dearer = listed_model.value(listings.with_columns(pl.col("asking_price") * 1.1))
    assert dearer["chance"].mean() < asked["chance"].mean() - 0.1


def test_the_figures_agree_with_each_other_with_deals_and_with_a_saved_model(listed_model, listings):
    values = listed_model.value(listings)
    assert values.select(pl.col("expected_price").is_between("expected_low", "expected_high").all()).item()
    likely = values.filter(pl.col("chance") > 0.55)
    assert (likely["expected_price"] > likely["asking_price"]).all()
    ranking = toft.deals(listed_model, listings).ranking
    assert ranking.select(LIKELY).equals(values[ranking["row"] - 1].select(LIKELY))
    assert pickle.loads(pickle.dumps(listed_model)).value(listings).equals(values)
    narrow = listed_model.value(listings, coverage=0.5)
    assert (narrow["expected_high"] - narrow["expected_low"]).sum() < (
        values["expected_high"] - values["expected_low"]
    ).sum()


def test_a_home_that_has_waited_is_less_likely_to_sell_over_asking(listed_model, listings):
    new, stale = (listed_model.value(listings.with_columns(days_on_market=days))["chance"] for days in (0, 60))
    assert stale.mean() < new.mean() - 0.05
    dated = listings.with_columns(list_date=pl.col("list_date") - pl.duration(days=60))
    assert listed_model.value(dated)["chance"].equals(stale)


def test_a_new_listing_is_judged_by_first_asking_prices(listed_model):
    """Where every home was first offered at 10% more, a new listing is likely to fetch less than it asks."""
    sold = listed_model.sales.with_columns(original_price=pl.col("asking_price") * 1.1)
    learned = AskingPrices.learn(sold, listed_model.held_out, listed_model.encoder.places)
    assert np.median(learned.by_age[0].quantiles) == pytest.approx(-np.log(1.1), abs=0.02)


def test_an_asking_price_unlike_any_in_the_sales_gets_no_forecast(listed_model, listings):
    odd = listings[:3].with_columns(pl.col("asking_price") * pl.Series([1.0, 0.1, None]))
    assert listed_model.value(odd)["chance"].is_null().to_list() == [False, True, True]


def test_asking_prices_that_copy_the_price_teach_nothing(listed_model):
    copied = listed_model.sales.with_columns(asking_price="price")
    assert AskingPrices.learn(copied, listed_model.held_out, listed_model.encoder.places) is None


def test_a_folder_gives_listings_the_same_columns_whichever_markets_they_are_in(sales, listings, tmp_path):
    market = pl.when(pl.col("longitude") > -100).then(pl.lit("east")).otherwise(pl.lit("west")).alias("market")
    mixed = sales[:500].with_columns(market, asking_price=pl.when(market == "east").then("asking_price"))
    toft.fit(mixed, by="market", output=tmp_path / "markets", trees=False, workers=1)
    homes = listings.with_columns(market)
    east, west = (toft.value(tmp_path / "markets", homes.filter(market=name), workers=1) for name in ("east", "west"))
    assert east.columns == west.columns
    assert (east["chance"].count() > 0, west["chance"].count()) == (True, 0)
