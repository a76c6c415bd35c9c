"""Values against a simulated truth, and what they must not depend on."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import toft
from toft.model import estimate
from toft.model.core import level_and_comps
from toft.numerics.metrics import coverage, log_error
from toft.numerics.mixed import Products, posterior_at
from toft.sales.homes import read_homes


@pytest.fixture(scope="module")
def small():
    return toft.simulate(500, seed=2).sales


@pytest.fixture(scope="module")
def home(market):
    """A house that has not sold."""
    houses = market.sales.filter(pl.col("living_area").is_between(1700, 2100), property_type="house").drop_nulls()
    return houses.head(1).drop("price", "sale_date", "parcel_id", "address").with_columns(pl.col("latitude") + 1e-4)


def changed(home, **facts):
    return home.with_columns(pl.lit(fact).alias(name) for name, fact in facts.items())


def test_new_homes_are_valued_near_the_truth_with_honest_intervals():
    market = toft.simulate(5000, seed=3)
    held = pl.Series(np.arange(5000) % 4 == 0)
    homes = market.sales.filter(held).rename({"sale_date": "valuation_date"})
    values = toft.fit(market.sales.filter(~held)).value(homes.drop("price"))
    value, low, high, price = (*values.select("value", "low", "high").to_numpy().T, homes["price"].to_numpy())
    assert log_error(value, market.truth.filter(held)["true_value"].to_numpy()) < 0.04
    assert coverage(low, high, price) == pytest.approx(0.9, abs=0.025)
    assert values["fsd"].mean() == pytest.approx(np.log(price / value).std(), rel=0.1)


def test_row_order_does_not_matter(small):
    shuffled = small.sample(fraction=1, shuffle=True, seed=0)
    assert toft.fit(shuffled).value(small).equals(toft.fit(small).value(small))


def test_the_currency_does_not_matter(small):
    dollars = toft.fit(small, trees=False).value(small)["value"]
    thousands = toft.fit(small.with_columns(pl.col("price") / 1000), trees=False).value(small)["value"]
    assert (thousands * 1000).to_numpy() == pytest.approx(dollars.to_numpy(), rel=0.002)


def test_a_home_gets_one_value_alone_or_among_others(market, model):
    homes = market.sales.drop("price", "sale_date").head(700)
    together = model.value(homes)
    for row in (0, 350, 699):
        assert model.value(homes[row])["value"].item() == pytest.approx(together["value"][row], abs=1)


def test_sales_after_the_as_of_date_change_no_value(small):
    day = date(2023, 1, 1)
    later = pl.col("sale_date") > day
    altered = small.with_columns(pl.when(later).then(pl.col("price") * 100).otherwise("price").alias("price"))
    added = toft.simulate(300, seed=9).sales.filter(later)
    homes = small.drop("price", "sale_date")
    expected = toft.fit(small.filter(~later)).value(homes)
    assert toft.fit(pl.concat([altered, added]), as_of=day).value(homes).equals(expected)


def test_a_sales_price_changes_nothing_that_predicts_it(model):
    """The variances, the sales' weights and the kernel are held fixed."""
    level, comps, encoder = model.level, model.comps, model.encoder
    encoded = encoder.encode_sales(model.sales)
    rows, (prior, groups) = level.design.rows(encoded), level.design.prior
    subjects = comps.similarity.subjects(encoded, rows, comps.home, np.arange(len(rows)))
    in_a_building = int(np.flatnonzero(encoded.placement.places[:, -1] >= 0)[0])
    resold = int(np.flatnonzero(np.bincount(comps.home)[comps.home] > 1)[0])

    def inputs(log_price, sales):
        products = Products.form(rows, level.design.blocks, log_price, level.weights)
        posterior = posterior_at(products, prior, np.array([level.variances[g] for g in groups]), level.noise)
        refit = replace(level, posterior=posterior, residuals=log_price - rows @ posterior.effects)
        again = replace(comps, residuals=log_price - refit.at(rows, refit.masks.coarse))
        _, _, features = level_and_comps(
            refit,
            again,
            None,
            "kriging",
            encoded[sales],
            rows[sales],
            subjects[sales],
            rows.__getitem__,
            log_price[sales],
        )
        return np.column_stack(
            [features.value, features.facts, features.surroundings, features.stacked, features.scale]
        )

    for sale in (7, in_a_building, resold):
        sales, doubled = np.array([sale, sale + 1]), model.log_prices + np.log(2) * (np.arange(len(rows)) == sale)
        before, after = inputs(model.log_prices, sales), inputs(doubled, sales)
        assert after[0] == pytest.approx(before[0], abs=2e-5, nan_ok=True)
        assert abs(after[1, 0] - before[1, 0]) > 1e-4  # its neighbour does see the change


@pytest.mark.parametrize("dropped", [[], ["parcel_id", "address"], ["price"]])
def test_the_models_own_sales_get_their_held_out_values(model, dropped):
    sales = model.sales.head(200).with_columns(valuation_date=pl.col("sale_date"))
    values = model.value(sales.drop(dropped))
    assert values["value"].to_numpy() == pytest.approx(model.held_out["value"].head(200).to_numpy(), rel=2e-3)
    assert values["flags"].str.contains("without its own sale").all()


def test_a_homes_earlier_sale_is_one_of_its_comps(model):
    homes = read_homes(model.sales.head(50).drop("price", "sale_date"), model.schema).frame
    first = estimate(model, homes).core.evidence.neighbours[:, 0]
    assert model.sales["parcel_id"][first].equals(homes["parcel_id"])


@pytest.mark.parametrize(
    ("facts", "flag"),
    [
        ({"living_area": 30_000}, "living_area outside the market's range"),
        ({"living_area": None}, "no living_area"),
        ({"property_type": "houseboat"}, "unseen property_type"),
        ({"valuation_date": date(2026, 1, 1)}, "more than a year past the last sale"),
        ({"latitude": 40.1}, "far from any sale"),
        ({"latitude": None, "longitude": None, "neighborhood": "Newtown"}, "no coordinates; unseen neighborhood"),
        (dict.fromkeys(["latitude", "longitude", "neighborhood", "postal_code", "city"]), "unknown place"),
    ],
)
def test_an_odd_home_is_flagged_and_gets_a_wider_interval(model, home, facts, flag):
    usual, odd = model.value(home).row(0, named=True), model.value(changed(home, **facts)).row(0, named=True)
    assert not usual["flags"]
    assert flag in odd["flags"]
    assert odd["high"] / odd["low"] > usual["high"] / usual["low"] * 1.02


def test_the_interval_grows_with_the_forecast(model, home):
    dates = [model.last_sale + timedelta(days) for days in (0, 180, 365, 730)]
    assert np.all(np.diff([model.value(home, as_of=day)["fsd"].item() for day in dates]) > 0)


def test_nothing_is_said_of_a_home_far_away_or_without_facts(model, home):
    blank = changed(home, **dict.fromkeys(home.columns))
    values = model.value(pl.concat([changed(home, latitude=48.0), blank, home], how="vertical_relaxed"))
    assert values["flags"].fill_null("").to_list() == ["outside the market", "no usable fact", ""]
    assert values.select("value", "low", "high", "fsd").null_count().row(0) == (2, 2, 2, 2)


def test_a_home_is_placed_by_coordinates_alone_or_by_names_alone(model, home):
    full = model.value(home)["value"].item()
    assert model.value(home.drop("neighborhood", "postal_code", "city"))["value"].item() == full
    assert model.value(home.drop("latitude", "longitude"))["value"].item() == pytest.approx(full, rel=0.1)


def test_coverage_sets_the_width(model, home):
    widths = [np.log(v["high"] / v["low"]).item() for v in (model.value(home, coverage=c) for c in (0.5, 0.9, 0.9999))]
    assert widths[1] / widths[0] == pytest.approx(1.645 / 0.674, rel=0.12)
    assert widths[2] > 2 * widths[1]
    with pytest.raises(toft.ToftError, match="between 0 and 1"):
        model.value(home, coverage=90)


@pytest.mark.parametrize(
    ("kept", "note"),
    [
        (["price"], "nor place names"),
        (["price", "living_area", "latitude", "longitude"], "no time term"),
        (["price", "sale_date", "living_area", "neighborhood", "city", "address"], "places come from their names"),
    ],
)
def test_missing_roles_cost_precision_only(small, kept, note):
    model = toft.fit(small.select(kept))
    assert note in " ".join(model.notes)
    assert model.value(small.drop("price"))["value"].null_count() == 0
    assert model.to_dict()["error"] <= np.abs(np.log(small["price"] / small["price"].median())).mean() * 1.04


def test_thirty_sales_are_enough_and_fewer_are_refused(small):
    sales = small.unique("parcel_id", maintain_order=True).with_columns(empty=None, same=1)
    assert toft.fit(sales.head(30)).value(small)["value"].null_count() == 0
    with pytest.raises(toft.ToftError, match="Only 29 of 29"):
        toft.fit(sales.head(29))


def test_equal_prices_give_that_price(small):
    values = toft.fit(small.with_columns(price=250_000), screen=False).value(small.drop("price"))
    assert values["value"].to_numpy() == pytest.approx(250_000, rel=1e-4)


def test_concessions_come_off_prices(small):
    plain = toft.fit(small, trees=False).value(small.drop("price"))["value"]
    padded = small.with_columns(concessions=pl.col("price") * 0.05, price=pl.col("price") * 1.05)
    net = toft.fit(padded, trees=False).value(small.drop("price"))["value"]
    assert net.to_numpy() == pytest.approx(plain.to_numpy(), rel=0.002)


def test_more_living_area_raises_nearly_every_value(shared):
    sales = pl.read_csv(shared / "markets/la_south_bay.csv.gz", infer_schema_length=None)
    model, homes = toft.fit(sales), sales.drop("price", "sale_date")
    larger = model.value(homes.with_columns(pl.col("living_area") * 1.1))["value"]
    assert (larger > model.value(homes)["value"]).mean() >= 0.98


def test_the_gain_of_quick_resales_is_not_added_to_every_recent_sale():
    sales = toft.simulate(3000, repeats=0, years=1, seed=4).sales
    later = pl.col("sale_date") + pl.duration(days=150)
    flips = sales.head(200).with_columns(sale_date=later, price=pl.col("price") * 1.4)
    recent = sales.slice(600, 400).with_columns(valuation_date=later).drop("price", "sale_date")
    with_flips, without = (toft.fit(each).value(recent)["value"] for each in (pl.concat([sales, flips]), sales))
    assert (with_flips / without).median() < 1.05  # the flips, a sixteenth of the sales, lift the market by 2 to 4%


def test_the_intervals_of_quick_resales_allow_for_a_renovation():
    sales = toft.simulate(4000, repeats=0.3, years=12, seed=4).sales
    once = sales.filter(pl.col("parcel_id").is_unique(), pl.col("sale_date").dt.year() < 2025)
    renovated = once.gather_every(3)
    gains = np.exp(np.random.default_rng(0).uniform(0, 0.4, len(renovated)))
    flips = renovated.with_columns(pl.col("sale_date") + pl.duration(days=200), pl.col("price") * gains)
    model = toft.fit(pl.concat([sales, flips]), trees=False)
    scored = model.held_out.with_columns(model.sales["price", "parcel_id"])
    scored = scored.filter(pl.col("parcel_id").is_in(renovated["parcel_id"].implode()))
    assert (
        scored["price"].is_between(scored["low"], scored["high"]).mean() > 0.8
    )  # about 0.7 at the width of other resales
