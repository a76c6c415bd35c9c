"""Homes that are unlike the sales: in type, in a column that never varied, in size, or in price."""

import numpy as np
import polars as pl
import pytest

import toft
from toft.model.encode.price_limits import PriceLimits
from toft.model.flags import Flag, FlagKind, Flags


def as_homes(sales):
    return sales.drop("price", "parcel_id", "address").rename({"sale_date": "valuation_date"})


def covered(values, sales):
    return sales["price"].is_between(values["low"], values["high"]).mean()


@pytest.fixture(scope="module")
def sales():
    return toft.simulate(1500, repeats=0, seed=6).sales


@pytest.fixture(scope="module")
def houses(sales):
    """A model of three-bedroom houses without pools."""
    return toft.fit(sales.filter(property_type="house", pool=0, beds=3), trees=False)


@pytest.fixture(scope="module")
def house(sales):
    usual = sales.filter(pl.col("living_area").is_between(1700, 1900), property_type="house", pool=0, beds=3)
    return as_homes(usual.drop_nulls().head(1)).with_columns(pl.col("living_area") + 1, pl.col("latitude") + 3e-4)


def test_a_type_that_never_sold_is_flagged_and_covered(sales, houses):
    condos = sales.filter(property_type="condo")
    values = houses.value(as_homes(condos))
    assert values["flags"].str.contains("unseen property_type").all()
    assert covered(values, condos) > 0.9


@pytest.mark.parametrize(("name", "fact"), [("pool", 1), ("beds", 5)])
def test_a_column_that_never_varied_is_remembered(houses, house, name, fact, tmp_path):
    houses.save(tmp_path / "houses.toft")
    model = toft.load(tmp_path / "houses.toft")
    usual = model.value(house)
    odd = model.value(house.with_columns(pl.lit(fact).alias(name)))
    assert usual["flags"].item() == ""
    assert odd["flags"].item() == f"{name} differs from every sale's"
    assert odd["fsd"].item() > 1.5 * usual["fsd"].item()
    assert model.appraise(house, **{name: fact}).flags == odd["flags"].item()


def test_land_and_parking_get_no_value_even_where_the_sales_have_no_types(sales, houses, house):
    others = pl.concat([house.with_columns(property_type=pl.lit(kind)) for kind in ("Vacant Land", "Parking")])
    for model in (houses, toft.fit(sales.head(100).drop("property_type"), trees=False)):
        assert model.value(others).select("value", "flags").rows() == [(None, "not a home")] * 2
        with pytest.raises(toft.ToftError, match="not a home"):
            model.appraise(house, property_type="land")


def test_everyday_words_give_the_same_value_everywhere_and_say_so(model, market):
    home = as_homes(market.sales.filter(property_type="townhouse").head(1)).drop("valuation_date")
    home = home.with_columns(pl.col("latitude") + 3e-4)  # one that has not sold
    said = home.with_columns(property_type=pl.lit("Town Home"))
    exact = model.appraise(home, what_if={"property_type": "house"})
    typed = model.appraise(home, property_type="Town Home", what_if={"property_type": "Single Family"})
    listed = toft.deals(model, said.with_columns(asking_price=exact.value)).ranking
    for value, flags in (
        (typed.value, typed.flags),
        *(t["value", "flags"].row(0) for t in (model.value(said), listed)),
    ):
        assert (value, flags) == (exact.value, "property_type read as townhouse")
    assert "`Town Home` as `townhouse`" in typed.notes[0]
    assert typed.subject == exact.subject
    assert typed.what_if[0].value == exact.what_if[0].value != exact.value
    assert "`Single Family` as `house`" in typed.what_if[0].note


def test_a_type_that_matches_nothing_may_be_any_type_and_has_one_value(model, house):
    appraisal = model.appraise(house, property_type="yurt")
    assert "The sales have `condo`, `house`, `townhouse`" in " ".join(appraisal.notes)
    kinds = ("yurt", "condo", "house", "townhouse")
    values = model.value(pl.concat([house.with_columns(property_type=pl.lit(kind)) for kind in kinds]))
    assert values.select("value", "low", "flags").row(0) == (appraisal.value, appraisal.low, appraisal.flags)
    assert values["low"][0] < values["low"][1:].min()
    assert values["high"][0] > values["high"][1:].max()


def test_area_goes_on_counting_past_the_sales():
    market = toft.simulate(1500, repeats=0, seed=6)
    area = market.sales["living_area"]
    model = toft.fit(market.sales.filter(area.is_between(1100, 2200)))
    for beyond in (area > 2900, area < 800):
        values = model.value(as_homes(market.sales.filter(beyond)))
        assert (values["value"] / market.truth.filter(beyond)["true_value"]).median() == pytest.approx(1, abs=0.09)
        assert covered(values, market.sales.filter(beyond)) > 0.88
    home = as_homes(market.sales.filter(area > 2900).head(1))
    values = model.value(pl.concat([home.with_columns(living_area=size) for size in (2200, 2600, 3500, 6000)]))
    assert np.all(np.diff(values["value"]) > 0)
    assert np.all(np.diff(values["fsd"][:3]) > 0)
    appraisal = model.appraise(home, living_area=3500, what_if={"living_area": 6000})
    assert appraisal.value == values["value"][2]
    assert appraisal.what_if[0].value == pytest.approx(values["value"][3], rel=0.01)
    assert np.mean([comp.adjusted_price for comp in appraisal.comps]) == pytest.approx(appraisal.value, rel=0.1)


def test_sales_of_nearly_one_size_give_a_larger_home_a_wide_interval(sales):
    model = toft.fit(sales.filter(pl.col("living_area").is_between(1500, 1650)), trees=False)
    large = sales.filter(pl.col("living_area") > 2800)
    values = model.value(as_homes(large))
    assert covered(values, large) > 0.9
    assert (values["value"] / large["price"]).is_between(0.3, 2).all()


def test_a_row_with_no_value_keeps_only_the_first_reason():
    marks = {
        Flag(FlagKind.NO_COORDINATES): np.array([True, True, True]),
        Flag(FlagKind.NO_USABLE_FACT): np.array([True, True, False]),
        Flag(FlagKind.NOT_A_HOME): np.array([True, False, False]),
    }
    flags = Flags.of(marks, 3)
    assert flags.lists().to_list() == [["not a home"], ["no usable fact"], ["no coordinates"]]
    assert flags.refused.tolist() == [True, True, False]


def test_one_area_in_another_unit_is_flagged(model, house):
    assert "living_area may be in square metres" in model.value(house.with_columns(living_area=165))["flags"].item()


@pytest.mark.parametrize("limit", ["cap", "floor"])
def test_a_limit_on_prices_is_told_and_homes_past_it_are_flagged(sales, limit):
    price = sales["price"]
    within = price <= price.quantile(0.65) if limit == "cap" else price >= price.quantile(0.35)
    held = pl.Series(np.arange(len(sales)) % 3 == 0)
    model = toft.fit(sales.filter(within & ~held), trees=False)
    assert [f"had a {limit}" in note for note in model.notes] == [True]
    values = model.value(as_homes(sales.filter(held)))
    flagged = values["flags"].str.contains(f"price {limit}")
    past = ~within.filter(held)
    assert flagged.filter(past).mean() > 0.95
    assert flagged.filter(~past).mean() < 0.5
    assert covered(values, sales.filter(held)) > 0.86


@pytest.mark.parametrize("limit", ["cap", "floor"])
def test_most_of_the_bias_at_a_limit_on_prices_is_corrected(limit, monkeypatch):
    rng = np.random.default_rng(0)
    area = rng.lognormal(7.5, 0.3, 6000).round()
    sales = pl.DataFrame({"living_area": area, "price": (200 * area * rng.lognormal(0, 0.15, 6000)).round()})
    edge = sales["price"].quantile(0.7 if limit == "cap" else 0.3)
    sales = sales.filter(pl.col("price") <= edge if limit == "cap" else pl.col("price") >= edge)

    def bias():
        value = toft.fit(sales, trees=False).value(pl.DataFrame({"living_area": [edge / 200]}))["value"].item()
        return abs(np.log(value / edge))

    corrected = bias()
    monkeypatch.setattr("toft.model.encode.price_limits._ROUNDS", 0)
    assert corrected < bias() / 2


def test_a_price_is_restored_by_what_the_limit_takes_from_the_mean_unless_it_lies_past_the_limit():
    log_prices = np.random.default_rng(0).logistic(0, 0.1, 1_000_000)
    limits = PriceLimits(cap=1.05)
    restored = limits.restored(log_prices, np.zeros(len(log_prices)), log_prices.var())
    within = log_prices <= np.log(1.05)
    assert restored[within].mean() == pytest.approx(0, abs=0.001)
    assert (restored[~within] == log_prices[~within]).all()
    assert not PriceLimits().biases(log_prices, 0.01).any()


def test_whole_markets_of_any_size_have_no_limit_and_a_stray_sale_hides_none():
    rng = np.random.default_rng(0)
    for count in (30, 100, 300, 3000) * 25:
        assert PriceLimits.learn(rng.lognormal(13, 0.4, count).round(-3)) == PriceLimits()
    prices = rng.lognormal(13, 0.4, 3000).round(-3)
    assert PriceLimits.learn(np.append(prices[prices <= 500_000], 2e6)) == PriceLimits(cap=500_000)


def test_a_capped_export_is_noticed_and_one_of_price_bands_is_not(shared):
    def limits(name):
        return PriceLimits.learn(toft.read_sales(shared / "exports" / name).frame["price"].to_numpy())

    assert limits("mls_las_vegas") == PriceLimits(cap=500_000)
    assert limits("redfin_los_angeles") == PriceLimits()
