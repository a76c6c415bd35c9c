import re
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import toft
from toft.sales.simulator import true_index
from toft.valuation import Gaps, Pool


def test_the_comps_are_those_that_a_reviewer_expects(model):
    gaps = []
    for home in model.sales.sample(10, seed=1).drop("price", "sale_date").iter_rows(named=True):
        appraisal = model.appraise(home)
        comps = appraisal.comps
        assert {comp.facts["property_type"] for comp in comps} == {home["property_type"]}
        assert sum((appraisal.valuation_date - comp.sale_date).days <= 365 for comp in comps) >= 3
        assert np.median([abs(comp.facts["living_area"] / home["living_area"] - 1) for comp in comps]) < 0.25
        prices = [comp.adjusted_price for comp in comps]
        assert min(prices) <= appraisal.value <= max(prices)
        gaps.append(abs(appraisal.indication / appraisal.value - 1))
    assert np.median(gaps) < 0.03


def test_limits_hold_and_leave_the_value(model, house):
    limited = model.appraise(house, within="900m", months=6, comps=24)
    assert 0 < len(limited.comps) < 24
    assert max(comp.distance for comp in limited.comps) <= 900
    assert max((limited.valuation_date - comp.sale_date).days for comp in limited.comps) <= 183
    assert limited.value == model.appraise(house).value


def test_a_wider_search_says_so(model, house):
    assert "widened" not in model.appraise(house).search
    assert "widened to sales at any distance" in model.appraise(house | {"latitude": 40.15}).search


def test_a_date_past_the_sales_does_not_send_the_search_far_away(model, house):
    appraisal = model.appraise(house, as_of=model.last_sale + timedelta(days=360))
    assert max(comp.distance for comp in appraisal.comps) < 1609


def test_a_home_known_by_a_place_is_not_adjusted_to_a_guessed_spot(model, house):
    code = model.sales["postal_code"][0]
    comps = model.appraise(postal_code=code, living_area=house["living_area"]).comps
    inside = [comp for comp in comps if model.sales["postal_code"][int(comp.id[1:]) - 1] == code]
    assert {(comp.nearness, comp.adjustments["location"]) for comp in inside} == {("same postal code", 0)}


def test_each_comp_moves_with_the_index_from_its_contract():
    sales = toft.simulate(60, seed=3).sales.select("price", "sale_date", "living_area", "latitude", "longitude")
    agreed = pl.col("sale_date") - timedelta(days=45)
    model = toft.fit(sales.with_columns(agreed.alias("Purchase Contract Date")), trees=False, screen=False)
    assert "contract_date" in model.sales
    assert not model.schema.extras
    appraisal = model.appraise(sales.drop("price", "sale_date").row(0, named=True))
    levels = {point.day: point.level for point in appraisal.market.index}
    assert levels[appraisal.valuation_date] == pytest.approx(100)
    for comp in appraisal.comps:
        assert comp.contract_date == comp.sale_date - timedelta(days=45)
        assert comp.adjustments["market movement"] / comp.price == pytest.approx(
            100 / levels[comp.contract_date] - 1, abs=6e-4
        )


def test_the_trend_holds_the_simulated_one(model, house):
    market = model.appraise(house).market
    sold = model.sales.filter(pl.col("sale_date").is_between(market.start, market.end), property_type="house")
    assert market.low < np.expm1(true_index(3) - true_index(2)) < market.high
    assert market.sales == pytest.approx(len(sold), abs=5)


def test_a_contract_date_alone_dates_the_sale():
    sales = toft.simulate(40, seed=3).sales.rename({"sale_date": "Contract Date"})
    roles = toft.read_sales(sales).schema.roles
    assert roles["sale_date"] == "Contract Date"
    assert "contract_date" not in roles


@pytest.mark.parametrize(
    ("header", "written", "currency"),
    [("price", "£{}", "£"), ("price", "{} chf", "CHF"), ("price_eur", "{}", "€"), ("price", "{}", "")],
)
def test_the_currency_is_the_one_that_the_prices_showed(header, written, currency):
    sales = toft.simulate(40, seed=3).sales.select("price", "sale_date", "living_area")
    sales = sales.with_columns(price=pl.format(written, pl.col("price").cast(pl.Int64))).rename({"price": header})
    assert toft.read_sales(sales).schema.currency == currency


def test_a_stray_sale_is_not_listed_to_balance_the_others():
    gaps = np.array([-0.05, -0.05, -0.05, -0.05, -0.05, 0.02, 0.3])
    zeros = np.zeros(len(gaps))
    pool = Pool(Gaps(*[zeros] * 6), is_best=zeros, gross=zeros, weights=zeros, strays=gaps)
    assert sorted(pool.choose(6)) == [0, 1, 2, 3, 4, 5]


def test_a_download_capped_by_price_gives_true_rates_and_real_prices(market, model):
    capped = toft.fit(market.sales.filter(pl.col("price") < pl.col("price").median()), trees=False)
    home = capped.sales.filter(property_type="house").drop("price", "sale_date", "parcel_id", "address").drop_nulls()[0]
    whole, cut = (one.appraise(home, what_if="living_area=+10%") for one in (model, capped))
    true_rate, rate = (next(rate for rate in one.rates if rate.name == "living_area") for one in (whole, cut))
    assert rate.percent == pytest.approx(true_rate.percent, rel=0.1)
    assert rate.high / cut.value > true_rate.percent
    assert cut.what_if[0].high / cut.value > whole.what_if[0].percent
    assert "limited by price" in cut.warnings[0]
    assert "limited by price" not in " ".join(whole.warnings)

    dear = capped.appraise(
        capped.sales.drop_nulls().sort("price").drop("price", "sale_date", "parcel_id", "address")[-10]
    )
    assert {comp.price for comp in dear.comps} <= set(capped.sales["price"])
    assert sum(dear.reconciliation.values()) == pytest.approx(dear.value)
    assert "the limit on the sales' prices" in dear.unadjusted


def test_the_currency_may_be_in_another_header():
    sales = toft.simulate(40, seed=3).sales.select("price", "sale_date", "living_area")
    by_area = (pl.col("price") // pl.col("living_area")).alias("$/SQUARE FEET")
    assert toft.read_sales(sales.with_columns(by_area)).schema.currency == "$"


def test_no_sale_is_called_near_a_home_that_has_no_location(model):
    appraisal = model.appraise(living_area=1800, beds=3, property_type="house")
    assert appraisal.market.sales_nearby is None
    assert not re.search(r"near|within [\d.]+ mi|homes here", appraisal.to_text())
    named = model.appraise(living_area=1800, postal_code=model.sales["postal_code"][0])
    assert f"{named.market.sales_nearby} of them in the same postal code" in " ".join(named.to_text().split())


@pytest.mark.parametrize("shortlist", [1, 30, 240])
def test_a_shortlist_of_sales_gives_the_comps_that_ranking_them_all_does(model, house, monkeypatch, shortlist):
    monkeypatch.setattr("toft.valuation.comps._SHORTLIST", len(model.sales))
    from_all = model.appraise(house, comps=10).comps
    monkeypatch.setattr("toft.valuation.comps._SHORTLIST", shortlist)
    assert model.appraise(house, comps=10).comps == from_all
