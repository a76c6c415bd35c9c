"""`toft fit MODEL [FILE...] -o NEW`."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from many_markets import county, statuses
from polars.testing import assert_frame_equal

import toft
from toft.model import Record
from toft.model.file import new_cells, updated
from toft.options import Settings

SALES = toft.simulate(150, seed=2, gaps=0).sales.select(
    "price", "sale_date", "parcel_id", "address", "latitude", "longitude", "living_area", "lot_area", "neighborhood"
)


def added(old, new, reading=None, **options):
    """The record of `old` sales with `new` ones, and the notes, without the time of a fit."""
    record = Record.of(toft.read_sales(old, **reading or {}), Settings())
    record, notes = updated(record, new_cells(record, [] if new is None else [new], options), options)
    return record, " ".join(notes)


def assert_same_sales(record, sales):
    assert_frame_equal(record.sales, sales.frame, check_row_order=False)


def test_adding_sales_gives_the_model_of_all_of_them(run, tmp_path):
    options = {"trees": False, "seed": 5, "estimator": "residual"}
    old = toft.fit(SALES.head(120), output=tmp_path / "old.toft", **options)
    SALES.tail(50).write_csv(tmp_path / "week.csv")
    ran = run("fit", tmp_path / "old.toft", tmp_path / "week.csv", "-o", tmp_path / "new.toft", "--json")
    assert "Read 50 more rows and added 30 sales. Set aside: duplicate, 20." in ran.err
    new = toft.load(tmp_path / "new.toft")
    assert new.held_out.equals(toft.fit(SALES, **options).held_out)
    assert (new.account["rows_read"], new.account["rows_used"], new.account["set_aside"]) == (
        170,
        150,
        {"duplicate": 20},
    )
    homes = SALES.head(120).drop("price", "sale_date")
    changes = new.value(homes, add_buildings=False)["value"] / old.value(homes, add_buildings=False)["value"] - 1
    assert ran.json["moved"]["median"] == pytest.approx(changes.median(), abs=1e-4)
    assert f"{changes.median():+.1%}" in ran.json["notes"][-1]

    again = toft.fit(old, estimator="kriging")
    assert again.settings == replace(old.settings, estimator="kriging")
    refused = run("fit", tmp_path / "old.toft", "-o", tmp_path / "old.toft")
    assert (refused.status, "is an input" in refused.err) == (2, True)


def test_a_few_rows_are_read_as_the_old_ones_were():
    """Alone, they would be taken for square feet, ambiguous dates, no price and another place."""
    old = SALES.with_columns((pl.col("living_area") / 10).round()).rename({"price": "Amount B", "living_area": "Size"})
    old = old.with_columns(pl.col("sale_date").dt.strftime("%d/%m/%Y"))
    new = old.tail(1).with_columns(
        sale_date=pl.lit("02/01/2024"), Size=410.0, neighborhood=pl.col("neighborhood").str.to_uppercase()
    )
    record, _ = added(old, new, {"column": {"price": "Amount B", "living_area": "Size"}})
    assert record.schema.area_unit == "sqm"
    last = record.sales.select("sale_date", "living_area", "neighborhood").row(-1)
    assert last == (date(2024, 1, 2), 410, SALES["neighborhood"][-1])


@pytest.mark.parametrize("without", [["parcel_id"], ["parcel_id", "address", "latitude", "longitude", "sale_date"]])
def test_an_overlap_is_counted_once_without_ids(without):
    sales = SALES.drop(without)
    assert_same_sales(added(sales.head(100), sales.tail(80))[0], toft.read_sales(sales))


def test_an_overlap_costs_none_of_the_identical_flats_that_sold_in_one_month():
    sales = SALES.drop("parcel_id", "address").with_columns(pl.col("sale_date").dt.month_start())
    sales = pl.concat([sales.head(1), sales])
    assert len(added(sales.head(100), sales.tail(80))[0].sales) == len(toft.read_sales(sales)) == 151


def test_twin_flats_that_only_their_unit_told_apart_both_stay():
    sales = SALES.drop("parcel_id").with_columns(unit=pl.lit("1"))
    sales = pl.concat([sales.head(1).with_columns(pl.col("lot_area") + 1, unit=pl.lit("2")), sales])
    assert len(added(sales.head(100), sales.tail(80))[0].sales) == len(sales)


def test_the_old_options_and_todays_rules_screen_the_new_rows(tmp_path):
    sales = SALES.with_columns(property_type=pl.Series(["house", "condo", "house"] * 50), status=pl.lit("Sold"))
    (tmp_path / "toft.toml").write_text('[screen]\nnot_homes = ["condo"]')
    new = sales.tail(30).with_columns(status=pl.Series(["Pending", *["Sold"] * 29]))
    reading = {"config": tmp_path / "toft.toml", "ignore": ["lot_area"]}
    record, _ = added(sales.head(120), new, reading | {"as_of": sales["sale_date"][119]})
    assert_same_sales(record, toft.read_sales(pl.concat([sales.head(120), new]), **reading))


def test_sales_that_were_kept_on_request_stay():
    spoilt = SALES.with_columns(price=SALES["price"].scatter(7, 10))
    assert len(added(spoilt, None, {"screen": False})[0].sales) == 150


@pytest.mark.parametrize(("before", "after"), [(0, 1), ("Brick", "Wood"), ("Brick", "Brick"), ("No", "Yes")])
def test_a_column_that_was_constant_counts_once_it_varies(before, after):
    sales = SALES.with_columns(finish=pl.Series([before] * 120 + [after] * 30))
    record, _ = added(sales.head(120), sales.tail(30))
    whole = toft.read_sales(sales)
    assert_same_sales(record, whole)
    assert (record.schema, record.account["ignored"]) == (whole.schema, whole.ignored)


def test_options_narrow_the_old_sales():
    record, notes = added(SALES, None, ignore=["lot_area"], as_of="2022-06-30")
    assert_same_sales(record, toft.read_sales(SALES, ignore=["lot_area"], as_of="2022-06-30"))
    assert "Left out `lot_area`" in notes


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        (SALES.drop("sale_date"), {}, "no `sale_date`"),
        (SALES.drop("price"), {}, "no `price`"),
        (SALES.select("price", "sale_date", "parcel_id"), {}, "`join="),
        (SALES.with_columns(pl.col("living_area") * 0.093), {}, "look like square metres"),
        (None, {"area_unit": "sqm"}, "read already"),
        (SALES.with_columns(floors=2), {"use": ["floors"]}, "do not hold `floors`"),
        (None, {"ignore": ["lot_aera"]}, "lot_area"),
    ],
)
def test_a_mistake_is_named(new, options, message):
    with pytest.raises(toft.ToftError, match=message):
        added(SALES, new, **options)


def test_a_folder_takes_new_sales_and_new_markets(tmp_path):
    columns = ["price", "latitude", "longitude", "living_area", "County"]
    king, pierce, kitsap = (county(name, 45, seed).select(columns) for seed, name in enumerate(["King", "P", "Kitsap"]))
    old = toft.fit(pl.concat([king.head(40), pierce]), by="County", output=tmp_path / "old", trees=False, workers=1)
    new = toft.fit([old.folder, pl.concat([king.tail(10), kitsap])], output=tmp_path / "new", workers=1)
    assert statuses(new) == dict.fromkeys(["King", "Kitsap", "P"], "fitted")
    assert [market.sales for market in new.markets.values()] == [45, 45, 45]
    assert "moved by +0.0%" in new.markets["p"].note
    assert not new.model("Kitsap").settings.trees
    with pytest.raises(toft.ToftError, match="is an input"):
        toft.fit(old.folder, output=old.folder)
