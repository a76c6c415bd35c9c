"""Land, on a simulated county in which a house's price is the worth of its lot plus that of its building."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import toft
from toft.markets import divide
from toft.model.file import new_cells, updated
from toft.options import Settings
from toft.sales.parse import is_land

LAST_DAY = date(2023, 12, 31)


def county(count, seed, vacant=False, noise=0.2):
    """Sales, with the `truth` of each one's land. `noise` is that of a lot's price."""
    rng = np.random.default_rng(seed)
    east, north = rng.uniform(0, 1, (2, count))
    days_ago = rng.integers(0, 1000, count)
    lot_area = np.exp(rng.normal(9, 0.45, count)).round()
    place = 0.9 * east + 0.35 * np.sin(5 * north)
    land = 60_000 * np.exp(place - 0.12 * days_ago / 365) * (lot_area / 8000) ** 0.5
    living_area = np.exp(rng.normal(7.4, 0.3, count) + 0.2 * place).round()
    price = (land + 110 * living_area) * np.exp(rng.normal(0, 0.07, count))
    if vacant:
        price = land * np.exp(rng.normal(0, noise, count))
    return pl.DataFrame(
        {
            "parcel_id": [f"{seed}-{number}" for number in range(count)],
            "price": price.round(),
            "sale_date": [LAST_DAY - timedelta(int(days)) for days in days_ago],
            "latitude": 40 + north / 15,
            "longitude": -83 + east / 12,
            "neighborhood": [f"N{int(5 * x)}{int(5 * y)}" for x, y in zip(east, north, strict=True)],
            "property_type": "Vacant Land" if vacant else "Single Family",
            "lot_area": lot_area,
            "living_area": pl.Series([None] * count if vacant else living_area, dtype=pl.Float64),
            "truth": land,
        }
    )


def unsold(sales):
    return sales.drop("price").rename({"sale_date": "valuation_date"})


HOUSES = county(1100, 1).drop("truth")
LOTS = county(150, 2, vacant=True).drop("truth")
SALES = pl.concat([HOUSES, LOTS])
LOT = {"property_type": "Vacant Land", "latitude": 40.03, "longitude": -82.96, "lot_area": 9000}


@pytest.fixture(scope="module")
def landed():
    return toft.fit(SALES, trees=False)


def with_land(model, lots):
    return replace(model, record=replace(model.record, land=lots.select(model.record.land.columns)))


@pytest.mark.parametrize("dropped", [(), ("latitude", "longitude")])
def test_the_split_finds_the_true_land(landed, dropped):
    model = toft.fit(SALES.drop(dropped), trees=False) if dropped else landed
    values = model.value(unsold(county(300, 3)).drop(dropped), land=True)
    assert (values["land_value"] / values["truth"] - 1).abs().median() < 0.1
    assert (values["land_value"] + values["building_value"]).equals(values["value"])


def test_new_lots_get_values_and_intervals_of_their_own(landed):
    lots = county(600, 4, vacant=True)
    values = landed.value(unsold(lots))
    assert (values["value"] / values["truth"] - 1).abs().median() < 0.07
    assert 0.86 < lots["price"].is_between(values["low"], values["high"]).mean() < 0.96
    split = landed.value(unsold(lots), land=True)
    assert split["land_value"].equals(values["value"])
    assert set(split["building_value"]) == {0}


def test_the_houses_are_valued_as_without_the_lots(landed):
    homes = unsold(county(50, 3))
    assert toft.fit(HOUSES, trees=False).value(homes).equals(landed.value(homes))


def test_land_does_not_depend_on_the_building_and_never_exceeds_the_value(landed):
    site = unsold(county(1, 5)).drop("parcel_id", "living_area")
    homes = site.join(pl.DataFrame({"living_area": [900.0, 3500.0, None]}), how="cross")
    assert landed.value(homes, land=True)["land_value"].n_unique() == 1
    assert landed.value(homes.drop("lot_area"), land=True)["land_value"].n_unique() == 1

    cabin = homes.with_columns(living_area=300.0, lot_area=90_000.0)
    dear = with_land(landed, LOTS.with_columns(pl.col("price") * 2)).value(cabin, land=True)
    assert set(dear["building_value"]) == {0}
    assert dear["flags"].str.contains("worth no more than its land").all()
    flat = landed.value(homes.with_columns(property_type=pl.lit("Condo")), land=True)
    assert set(flat["land_value"]) == {0}


def test_a_vacant_sale_is_valued_without_its_own_price(landed):
    doubled = LOTS.with_columns(price=pl.col("price") * pl.when(pl.int_range(pl.len()) == 0).then(2).otherwise(1))
    before = landed.value(LOTS.head(1))
    after = with_land(landed, doubled).value(doubled.head(1))
    assert "valued without its own sale" in before["flags"][0]
    assert after["value"][0] == pytest.approx(before["value"][0], rel=0.02)


def test_a_lot_that_sold_is_known_by_its_parcel(landed):
    in_full = LOTS.head(5).drop("price", "sale_date")
    assert landed.value(in_full.select("parcel_id", "property_type"))["value"].equals(landed.value(in_full)["value"])


def test_a_price_for_a_whole_tract_and_token_prices_are_not_learned_from(landed):
    tract = county(40, 6, vacant=True).with_columns(
        price=4e6, sale_date=LAST_DAY, latitude=40.03 + pl.col("latitude") / 1e5, longitude=-82.96
    )
    tokens = county(40, 7, vacant=True).with_columns(price=10.0)
    read = toft.read_sales(pl.concat([HOUSES.head(50), LOTS, tract.drop("truth"), tokens.drop("truth")]))
    value = with_land(landed, read.land).appraise(**LOT).value
    assert value == pytest.approx(landed.appraise(**LOT).value, rel=0.02)


def test_too_few_land_sales_are_refused_with_the_reason(landed):
    few = with_land(landed, LOTS.head(12))
    with pytest.raises(toft.ToftError, match="12 usable sales of vacant lots, and needs 30"):
        few.value(HOUSES, land=True)
    with pytest.raises(toft.ToftError, match="12 usable sales"):
        few.appraise(**LOT)
    assert few.value(LOTS.head(1)).select("value", "flags").row(0) == (None, "not a home")


def test_appraise_and_deals_agree_with_value(landed):
    listing = pl.DataFrame([LOT | {"asking_price": 90_000}])
    figures = landed.value(listing).select("value", "low", "high").row(0)
    appraisal = landed.appraise(**LOT)
    assert (appraisal.value, appraisal.low, appraisal.high) == figures
    assert toft.deals(landed, listing).ranking.select("value", "low", "high").row(0) == figures
    assert sum(appraisal.reconciliation.values()) == appraisal.value
    for comp in appraisal.comps:
        assert comp.parcel_id in LOTS["parcel_id"]
        assert comp.price + sum(comp.adjustments.values()) == comp.adjusted_price
    logs = [comp.weight * np.log(comp.adjusted_price) for comp in appraisal.comps]
    assert np.exp(sum(logs)) == pytest.approx(appraisal.indication, abs=2)


def test_the_file_and_a_refit_keep_the_vacant_sales(landed, tmp_path):
    landed.save(tmp_path / "county.toft")
    record = toft.load(tmp_path / "county.toft").record
    assert record.land.equals(landed.record.land)
    assert len(updated(record, None, {})[0].land) == len(LOTS)
    more = pl.concat([county(20, 8), county(10, 9, vacant=True)]).drop("truth").vstack(LOTS.head(7))
    assert len(updated(record, new_cells(record, [more], {}), {})[0].land) == len(LOTS) + 10
    day = date(2023, 1, 1)
    assert len(updated(record, None, {"as_of": day})[0].land) == (LOTS["sale_date"] <= day).sum()


@pytest.mark.parametrize("is_read", [False, True])
def test_each_market_keeps_its_own_lots(is_read):
    sales = SALES.tail(400).with_columns(
        city=pl.when(pl.col("latitude") > 40.03).then(pl.lit("Up")).otherwise(pl.lit("Down"))
    )
    division = divide(toft.read_sales(sales) if is_read else sales, "city", Settings(), {})
    counts = {market.name: len(market.read()[0].land) for market in division.sources.values()}
    assert counts == dict(sales.tail(len(LOTS))["city"].value_counts().rows())


def test_a_column_may_say_what_sold_vacant():
    sales = SALES.tail(300).with_columns(pl.Series("Sold As Vacant", ["Yes"] * 5 + ["No"] * 195 + ["Yes"] * 100))
    assert len(toft.read_sales(sales).land) == 105


def test_only_land_for_homes_is_land():
    assert all(map(is_land, ["Vacant Land", "Residential Lot", "VACANT RES", "Lots/Land", "Unimproved Land"]))
    assert not any(map(is_land, ["Vacant Commercial Land", "Parking Lot", "Zero Lot Line", "Manufactured on Land"]))


def test_the_explanation_of_a_lot_adds_up_and_names_vacant_sales(landed):
    values = landed.value(unsold(pl.concat([county(20, 3), county(20, 4, vacant=True)])), explain=True, land=True)
    assert values.select(pl.sum_horizontal("base", "^effect_.*$")).to_series().equals(values["value"])
    assert set(values.head(20)["effect_vacant_land"]) == {0}
    lots = values.tail(20)
    assert set(lots["effect_living_area"]) == {0}
    assert set(lots["comp_1_home"]) <= set(LOTS["parcel_id"])
    assert np.corrcoef(lots["effect_lot_area"], lots["lot_area"])[0, 1] > 0.8


def test_values_are_not_split_without_evidence(landed):
    homes = unsold(HOUSES.head(2)).drop("parcel_id")
    vague = toft.fit(SALES.tail(400).drop("lot_area", "latitude", "longitude"), trees=False)
    with pytest.raises(toft.ToftError, match="neither lot areas nor coordinates"):
        vague.value(homes, land=True)

    tracts = pl.concat([HOUSES.head(250), LOTS.with_columns(pl.col("price") * 4)]).drop("lot_area")
    with pytest.raises(toft.ToftError, match="sold for less than their land alone"):
        toft.fit(tracts, trees=False).value(homes, land=True)

    values = landed.value(homes.drop("lot_area", "latitude", "longitude"), land=True)
    assert (values["value"].null_count(), values["land_value"].count()) == (0, 0)
    assert values["flags"].str.contains("too little is known of the land").all()


@pytest.mark.parametrize("audience", ["appraiser", "client"])
def test_a_lot_has_a_page_with_a_map(landed, tmp_path, audience):
    toft.write(landed.appraise(LOT, audience=audience), path := tmp_path / "lot.html")
    assert "Where the homes are" in path.read_text(encoding="utf-8")
