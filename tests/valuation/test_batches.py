from datetime import date

import polars as pl
import pytest

import toft
from toft.valuing import valuation

DAY = date(2023, 6, 1)
LONG_AGO = date(2021, 3, 1)


@pytest.fixture(scope="module")
def homes(market):
    return market.sales.drop("price", "sale_date", "parcel_id", "address").head(40)


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("condition", pl.col("condition") * 20),
        ("year_built", pl.col("year_built") - 200),
        ("baths", pl.col("baths") + 9),
    ],
)
def test_a_column_on_another_scale_stops_the_batch(model, homes, name, changed):
    strange = homes.with_columns(changed)
    with pytest.raises(toft.ToftError, match=f"of 40 homes are unlike the sales in `{name}`") as raised:
        model.value(strange)
    ignore, go_on = ({choice.option.name: choice.option.value} for choice in raised.value.choices)
    assert model.value(strange, **ignore)["value"].equals(model.value(homes.drop(name))["value"])
    assert model.value(strange, **go_on)["flags"].str.contains(f"{name} outside").any()


def test_new_codes_for_a_category_stop_the_batch():
    sales = toft.simulate(300, seed=2).sales.drop("parcel_id", "address")
    words = {1: "poor", 2: "poor", 3: "plain", 4: "grand", 5: "grand"}
    sales = sales.with_columns(finish=pl.col("condition").replace_strict(words)).drop("condition")
    model = toft.fit(sales, trees=False)
    with pytest.raises(toft.ToftError, match=r"unlike the sales in `finish`.*One has `Q7`"):
        model.value(sales.drop("price").with_columns(finish=pl.lit("Q7")))


def test_an_unusual_but_possible_batch_is_valued(model, homes):
    few_odd = pl.concat([homes, homes.head(30).with_columns(pl.col("condition") * 20)])
    yurts = homes.with_columns(property_type=pl.lit("yurt"), baths=9)
    for batch in (few_odd, homes.with_columns(year_built=2025), yurts):
        assert model.value(batch)["value"].null_count() == 0


@pytest.mark.parametrize(
    ("header", "options", "day", "note"),
    [
        ("Appraisal Date", {"as_of": DAY}, DAY, "not at the dates in `Appraisal Date`"),
        ("Appraisal Date", {}, LONG_AGO, "date in `Appraisal Date` is valued at that date."),
        ("Appraisal Date", {"as_of": DAY, "column": {"valuation_date": "Appraisal Date"}}, LONG_AGO, "and not at 2023"),
        ("valuation_date", {"as_of": DAY}, LONG_AGO, "and not at 2023-06-01. To use one date for all"),
        ("valuation_date", {"as_of": DAY, "own_dates": False}, DAY, ""),
    ],
)
def test_a_given_date_wins_over_any_column_but_valuation_date(model, homes, header, options, day, note):
    dated = homes.head(2).with_columns(pl.lit(LONG_AGO).alias(header))
    found = valuation(model, dated, **options)
    assert found.values["value"].equals(model.value(homes.head(2), as_of=day)["value"])
    reading = {name: options[name] for name in options if name == "column"}
    terms = {name: options[name] for name in options if name != "column"}
    appraisal = model.appraise(listings=dated, row=1, reading=reading, **terms)
    assert appraisal.valuation_date == day
    for notes in (found.notes, appraisal.notes):
        assert note in " ".join(notes)
