"""Which home a row is: under ids that are not a home's, addresses without towns, edits, rebuilding and repeats."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import toft
from toft.appraisal import sale_id
from toft.sales.identity import Register, number_homes
from toft.web.search import SaleSearch

SALE = ("price", "sale_date")


def fitted(sales):
    return toft.fit(sales, trees=False)


def priced(homes, seed=0):
    rng = np.random.default_rng(seed)
    dates = [date(2022, 1, 1) + timedelta(int(days)) for days in rng.integers(700, size=len(homes))]
    price = 3000 * homes["living_area"].to_numpy() * np.exp(rng.normal(0, 0.15, len(homes)))
    return homes.with_columns(price=price.round(), sale_date=pl.Series(dates))


@pytest.fixture(scope="module")
def flats():
    """Twenty blocks of eight flats. Each block has one parcel id, and there are no coordinates or addresses."""
    block, flat = np.divmod(np.arange(160), 8)
    homes = {
        "parcel_id": [f"AB{number:03}" for number in block + 1],
        "neighborhood": [f"Quarter {'NESW'[number % 4]}" for number in block],
        "living_area": 400.0 + 110 * flat + block,
        "beds": 1 + flat // 3,
    }
    sales = priced(pl.DataFrame(homes))
    resale = sales[0].with_columns(pl.col("price") * 1.1, pl.col("sale_date") + timedelta(400))
    return fitted(pl.concat([sales, resale]))


def test_each_flat_of_a_block_has_its_own_history(flats):
    block = flats.sales.with_row_index().filter(parcel_id="AB001")
    for sale in block.to_dicts():
        its_sales = {sale_id(row) for row in block.filter(living_area=sale["living_area"])["index"]}
        by_id = flats.appraise(sale=sale_id(sale["index"]))
        by_facts = flats.appraise(parcel_id="AB001", living_area=sale["living_area"])
        for found in (by_id, by_facts):
            assert {one.id for one in found.history} == its_sales
            assert (found.subject["living_area"], found.subject["beds"]) == (sale["living_area"], sale["beds"])


def test_the_search_lists_each_flat_once(flats):
    found = SaleSearch(flats).search("AB001", most=20)
    assert found["count"] == 8
    assert len({flats.appraise(sale=one["id"]).subject["living_area"] for one in found["sales"]}) == 8


def test_twins_are_evidence_but_not_each_others_history(flats):
    twins = flats.sales.filter(pl.col("living_area") < 700).drop(SALE)
    model = fitted(priced(pl.concat([twins] * 3)))
    found = model.appraise(sale="s1")
    assert [one.id for one in found.history] == ["s1"]
    assert found.flags == "some facts are from its sale; valued with sales of homes just like it"


def test_an_id_of_several_flats_is_a_question_or_no_value(flats):
    with pytest.raises(toft.ToftError, match="fits 8 homes") as raised:
        flats.appraise(parcel_id="AB001")
    answer = raised.value.choices[0].option
    assert flats.appraise(parcel_id="AB001", **{answer.name: answer.value}).sale == answer.value
    values = flats.value(pl.DataFrame({"parcel_id": ["AB001", "AB002"], "living_area": [None, 777.0]}))
    assert values["value"].is_null().to_list() == [True, False]
    assert values["flags"][0] == "its id or address fits several sold homes"
    unsold = flats.appraise(parcel_id="AB002", living_area=777)
    assert (unsold.sale, unsold.history, unsold.value) == (None, (), values["value"][1])
    assert "unknown place" not in unsold.flags


@pytest.mark.parametrize(("placeholder", "count"), [("TBD", 1), ("9999999999", 2), ("55555", 4)])
def test_a_placeholder_is_no_home(market, placeholder, count):
    sales = toft.read_sales(market.sales.unique("parcel_id", maintain_order=True).head(200), screen=False).frame
    sales = sales.with_columns(sales["parcel_id"].scatter(range(count), placeholder))
    register = Register(sales, number_homes(sales))
    assert len(set(register.home)) == len(sales)
    homes = sales.head(count).drop(SALE)
    assert register.identify(homes).sale.tolist() == list(range(count))
    stranger = homes.head(1).with_columns(pl.col("living_area") + 700, pl.col("latitude") + 0.01, address=pl.lit("1 Z"))
    assert register.identify(stranger).sale.tolist() == [-1]


@pytest.fixture(scope="module")
def towns():
    """A cheap town and a dear one. Half of their streets share a name, and each street has only two sales."""
    street, door = np.divmod(np.arange(160), 2)
    is_dear = street >= 40
    name = np.where(street >= 60, street - 60, street)
    homes = {
        "address": [
            f"{10 + 10 * at + far} {['Bd', 'Fg', 'Hk', 'Lm'][n % 4]}a{'rstvwxzpqbcdfgh'[n // 4]}on St"
            for at, n, far in zip(door, name, 100 * is_dear, strict=True)
        ],
        "city": np.where(is_dear, "Dearham", "Cheapside"),
        "latitude": 40 + 0.001 * street + 0.05 * is_dear,
        "longitude": -100 + 0.0005 * door,
        "living_area": 1200.0 + 7 * np.random.default_rng(0).permutation(160),
    }
    sales = priced(pl.DataFrame(homes))
    return fitted(sales.with_columns(pl.col("price") * np.where(is_dear, 2.4, 1)))


def test_an_address_without_its_town_takes_no_other_towns_house(towns):
    dear = towns.sales.filter(city="Dearham").sort("living_area").row(-1, named=True)
    homes = pl.DataFrame({"address": dear["address"], "living_area": [1200.0, dear["living_area"]]})
    cheap, itself = towns.value(homes).to_dicts()
    assert "its address needs a town" in cheap["flags"]
    assert "own sale" not in cheap["flags"]
    assert cheap["low"] < 3000 * 1200 < cheap["high"]
    assert "valued with its own sale" in itself["flags"]
    with pytest.raises(toft.ToftError, match="may be a home that sold with other facts"):
        towns.appraise(address=dear["address"], living_area=1200)
    assert towns.appraise(address=f"{dear['address']}, Dearham", living_area=1200).history


def test_a_street_without_its_kind_finds_its_own_sale(towns):
    sale = towns.sales.row(5, named=True)
    found = towns.appraise(
        address=sale["address"].removesuffix(" St"), latitude=sale["latitude"] + 2e-4, longitude=-100
    )
    assert [one.id for one in found.history] == ["s6"]
    assert "s6" not in [comp.id for comp in found.comps]


@pytest.fixture(scope="module")
def without_ids(market):
    sales = market.sales.drop("parcel_id", "address", "latitude", "longitude").drop_nulls("lot_area")
    return fitted(sales.head(500))


def test_a_change_does_not_lose_a_home_that_has_no_id(without_ids):
    homes = without_ids.sales.drop(SALE).gather_every(50)
    values = without_ids.value(homes)["value"]
    one_more = without_ids.value(homes.with_columns(pl.col("living_area") + 1))["value"]
    assert (one_more / values - 1).abs().max() < 0.002
    for home in homes.to_dicts():
        assert without_ids.appraise(home, what_if={"living_area": "+10%"}).what_if[0].amount > 0


EDITS = {
    "living_area": st.integers(700, 5000),
    "lot_area": st.integers(2000, 30_000),
    "beds": st.integers(1, 6),
    "year_built": st.integers(1900, 2030),
    "property_type": st.sampled_from(["house", "condo"]),
    "address": st.sampled_from(range(5)),
    "parcel_id": st.sampled_from(range(5)),
}


def test_no_edit_of_a_picked_home_changes_which_home_it_is(model):
    @given(st.integers(5, 400), st.fixed_dictionaries({}, optional=EDITS), st.booleans())
    def holds(row, edits, from_a_file):
        check_edited(model, row, edits, from_a_file)

    holds()


def check_edited(model, row, edits, from_a_file):
    edits = {name: model.sales[name][new] if name in ("address", "parcel_id") else new for name, new in edits.items()}
    its_sales = model.sales["parcel_id"] == model.sales["parcel_id"][row]
    if from_a_file:
        found = model.appraise(model.sales[row].drop(SALE), row=1, **edits)
    else:
        found = model.appraise(sale=sale_id(row), **edits)
    assert {one.id for one in found.history} == set(map(sale_id, its_sales.arg_true()))
    assert found.sale in {one.id for one in found.history}


@pytest.fixture(scope="module")
def houses(model):
    old = model.sales.filter(pl.col("year_built") < 1990, pl.col("parcel_id").is_unique(), property_type="house")
    return old.head(60).drop(SALE)


def test_an_own_sale_counts_for_less_as_a_home_grows(model, houses):
    def say(growth):
        homes = houses.with_columns(pl.col("living_area") * growth)
        return np.log(model.value(homes)["value"] / model.value(homes, own_sales="neighbour")["value"]).abs().mean()

    assert say(1.05) == pytest.approx(say(1), rel=0.25)
    assert say(3) < 0.4 * say(1)


def test_a_rebuilt_house_keeps_only_its_land(model, houses):
    year = model.last_sale.year
    new = houses.select("parcel_id", living_area=pl.col("living_area") * 2, year_built=year)
    rebuilt = model.value(new)
    land = houses.select("latitude", "longitude", "lot_area", "city", "postal_code", "neighborhood")
    stranger = model.value(land.hstack(new.drop("parcel_id")))
    assert rebuilt["flags"].str.contains("built since the last sale").all()
    assert rebuilt["value"].to_numpy() == pytest.approx(stranger["value"].to_numpy(), rel=0.01)
    assert rebuilt["fsd"].to_numpy() == pytest.approx(stranger["fsd"].to_numpy(), rel=0.02)
    subject = model.appraise(new.head(1)).subject
    assert subject["lot_area"] == houses["lot_area"][0]
    assert "beds" not in subject


def test_twins_on_a_roll_get_one_value(model):
    sold = model.sales.unique("parcel_id", maintain_order=True).head(50)
    twins = sold.drop(SALE).with_columns(pl.col("parcel_id") + "b")
    ours, theirs = (model.value(homes, own_sales="neighbour")["value"] for homes in (sold, twins))
    assert ours.equals(theirs)
    assert not model.value(sold.drop(SALE))["value"].equals(theirs)


def test_a_parcel_gets_one_value_and_its_repeats_say_where(model, houses, flats, tmp_path, monkeypatch):
    roll = pl.concat([houses, houses[3], houses[40], houses[3]])
    values = model.value(roll)
    assert values["value"].sum() == model.value(houses)["value"].sum()
    assert values["flags"][-3:].to_list() == [
        f"repeats another row's home; its value is in row {n}" for n in (4, 41, 4)
    ]
    roll.write_csv(tmp_path / "roll.csv")
    monkeypatch.setattr("toft.valuation.values.ROWS_A_CHUNK", 25)
    assert model.value(tmp_path / "roll.csv")["flags"].equals(values["flags"])
    assert model.value(roll, add_buildings=False)["value"].count() == len(roll)

    cottages = houses[:20].with_columns(living_area=400.0, beds=1.0, year_built=2001.0)
    assert model.value(pl.concat([roll, cottages, houses[5]]))["value"].count() == len(houses)

    blocks = flats.sales.drop(SALE).unique(maintain_order=True)
    assert flats.value(blocks)["value"].count() == len(blocks)
