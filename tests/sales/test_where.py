"""`where` picks rows as a filter of the file would, and is never run as code."""

from datetime import date

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import toft
from toft.sales import extended, reasons
from toft.sales.columns import condition_without, read_columns
from toft.sales.io import Cells

CODES = ["A", "b", None, "18 51", "07", "it's"]


@pytest.fixture(scope="module")
def sales(towns):
    gaps = pl.when(pl.int_range(pl.len()) % 7 > 0).then("baths")
    return towns(60).with_columns(pl.Series("Sale Code", CODES * 10), baths=gaps)


@pytest.mark.parametrize(
    ("condition", "oracle"),
    [
        ("beds < 3", col("beds") < 3),
        ("2 <= beds < 4 or grade = 9", col("beds").is_between(2, 3) | (col("grade") == 9)),
        ("(beds > 2) & ~(baths^2 < 9)", (col("beds") > 2) & ~(col("baths") < 3).fill_null(False)),
        ("beds > 2 & !missing(baths)", (col("beds") > 2) & col("baths").is_not_null()),
        ("baths != 2", col("baths").ne_missing(2)),
        ("fill(baths, 9) > 2.5", col("baths").fill_null(9) > 2.5),
        ("log(living_area) < log(median(living_area))", col("living_area") < col("living_area").median()),
        (
            "price / living_area > quantile(price / living_area, 0.5, na.rm = TRUE)",
            (rate := col("price") / col("living_area")) > rate.median(),
        ),
        ("ifelse(beds > 2, grade, 0) >= pmax(7, beds)", (col("beds") > 2) & (col("grade") >= 7)),
        ("sale code == 'B'", col("Sale Code") == "b"),
        ("`Sale Code` == 7", col("Sale Code") == "07"),
        ("`Sale Code` in ['', \"18 51\"]", col("Sale Code").fill_null("18 51") == "18 51"),
        ("grade %in% c(5, 6)", col("grade") < 7),
        ("postal_code == 2134 AND city != 'cote sud'", (col("postal_code") == "02134") & (col("city") != "Côte Sud")),
        ("sale_date >= 2022-10-10", col("sale_date") >= date(2022, 10, 10)),
        ("sale_date < '2022-01-01'", col("sale_date").dt.year() < 2022),
        (
            "sale_date > 2022.001 and month(sale_date) < 7",
            col("sale_date").is_between(date(2022, 1, 2), date(2022, 6, 30)),
        ),
        (condition_without("Sale Code", ["it's", "A"]), ~col("Sale Code").is_in(["it's", "A"]).fill_null(False)),
        (condition_without("Sale Code", [None]), col("Sale Code").is_not_null()),
    ],
)
def test_a_condition_picks_the_rows_that_polars_does(condition, oracle, sales):
    expected = sales.select(oracle.fill_null(False)).to_series()
    assert 0 < expected.sum() < len(sales)
    assert read_columns(sales, where=condition).unmet().is_null().to_list() == expected.to_list()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("bedz < 3", "Did you mean `beds`"),
        ("beds", "true or false"),
        ("city > 3", "holds text"),
        ("beds <", "Cannot read"),
        ("__import__('os').getcwd() == 1", "Cannot read"),
        ("open('sales.csv') == 1", "no function `open`"),
        ("(beds).real > 1", "no column"),
        ("[beds for beds in grade]", "Cannot read"),
        ("(" * 5000 + "beds" + ")" * 5000, "Cannot read"),
        ("beds > 9^9^9^9", "None of the 60 rows"),
    ],
    ids=range(10),
)
def test_anything_else_gets_a_message(condition, message, sales):
    with pytest.raises(toft.ToftError, match=message):
        toft.read_sales(sales, where=condition)


def test_it_gives_the_sales_of_a_filtered_file(sales):
    read = toft.read_sales(sales, where=["beds > 2", "grade < 9"])
    filtered = toft.read_sales(sales.filter(col("beds") > 2, col("grade") < 9))
    assert_frame_equal(read.frame, filtered.frame)
    assert read.set_aside["not `beds > 2`"] == (sales["beds"] <= 2).sum()
    assert read.rows_read == 60


def test_a_model_keeps_it_for_later_sales(towns, tmp_path):
    sales = towns(120).select("price", "sale_date", "grade", SqFt="living_area", cd7=pl.Series(["A", "A", "X"] * 40))
    toft.fit(sales.head(60), where=["cd7 == 'A'", "SqFt > 0"], trees=False, output=tmp_path / "m.toft")
    later = sales.tail(60).rename({"SqFt": "Living Area"})
    refit = toft.fit([tmp_path / "m.toft", later], where="grade > 5")
    assert sorted(refit.record.sales["price"]) == sorted(sales.filter(col("grade") > 5, cd7="A")["price"])
    with pytest.raises(toft.ToftError, match="no column `cd7`"):
        toft.fit([refit, later.drop("cd7")])


def test_a_condition_does_not_leave_one_home_with_the_price_of_a_whole_deed():
    sales = toft.simulate(200, repeats=0).sales.with_columns(deed=pl.format("D{}", pl.int_range(pl.len()) + 1000))
    pair = sales.head(2).with_columns(pl.first("deed"), pl.first("sale_date"), pl.sum("price"), beds=pl.Series([3, 12]))
    read = toft.read_sales(pl.concat([pair, sales[2:]], how="vertical_relaxed"), where="beds < 10")
    assert pair["parcel_id"][0] not in read.frame["parcel_id"]
    assert read.set_aside[reasons.MULTI_PARCEL] == 1


@pytest.mark.parametrize("unknown", [(), ("latitude", "longitude"), ("parcel_id",)])
def test_nor_with_the_price_of_several_parcels_that_have_no_deed(town, unknown):
    def with_pair(first, price):
        shared = pl.first("sale_date", "latitude", "longitude", "city", "postal_code")
        return town[first : first + 2].with_columns(shared, price=pl.lit(price, pl.Int64), beds=pl.Series([3, 12]))

    whole = 2 * town["price"][0] + 1
    own = town["price"][2] + 1  # a neighbour sold for as much on that day, by chance
    table = pl.concat([with_pair(0, whole), with_pair(2, own), town[4:]], how="vertical_relaxed").drop(unknown)
    earlier = toft.read_sales(table[150:], where="beds < 10")
    for read in (toft.read_sales(table, where="beds < 10"), extended(earlier, Cells.whole(table[:150], "later"))):
        assert {whole, own} & set(read.frame["price"]) == {own}
        assert read.set_aside[reasons.MULTI_PARCEL] == 1
