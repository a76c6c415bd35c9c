"""`join`, `on` and `near`, and the context that a model keeps."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest
import shapely
from polars import col
from polars.testing import assert_frame_equal
from pyproj import Geod

import toft
from toft.numerics.distances import Outlines
from toft.numerics.metres import EARTH_RADIUS, Plane
from toft.sales.columns import read_columns

FACTS = ["living_area", "beds", "year_built"]
SCHOOLS = pl.DataFrame({"ZIP": [2134, 2135], "rating": [4.5, 8.5], "Address": ["1 School St", "2 School St"]})
ZONES = [shapely.box(-71.2, 42.2, -71.0, 42.32), shapely.box(-71.2, 42.32, -71.0, 42.4)]


def layer(shapes, **columns):
    features = [
        {
            "type": "Feature",
            "geometry": shape.__geo_interface__,
            "properties": {name: cells[row] for name, cells in columns.items()},
        }
        for row, shape in enumerate(shapes)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


@pytest.fixture(scope="module")
def split(town):
    """Sales and buildings that share a key in two parts, and a row number that means nothing."""
    row = pl.int_range(pl.len())
    keyed = town.with_columns(Major=row // 20 + 1000, Minor=row % 20)
    sales = keyed.select("Major", "Minor", "price", "sale_date", OBJECTID=row)
    buildings = keyed.reverse().select("Major", col("Minor").cast(str).str.zfill(4), *FACTS, OBJECTID=row)
    return sales, buildings


def test_a_key_in_two_parts_is_found_or_named(split, town, saved):
    sales, buildings = split
    folder = saved(sales, "roll/sales.csv").parent
    saved(buildings.head(100), "roll/north.csv")
    saved(buildings.slice(100), "roll/south.csv")
    for read in (
        toft.read_sales(sales, join=buildings),
        toft.read_sales(sales, join=buildings, on=["Major", "Minor"]),
        toft.read_sales([buildings, sales]),
        toft.read_sales(folder),
    ):
        assert_frame_equal(read.frame.select(FACTS), town.select(FACTS), check_dtypes=False)
        assert (read.rows_read, read.frame["parcel_id"].n_unique()) == (300, 300)
    with pytest.raises(toft.ToftError, match="most homes match several"):
        toft.read_sales(sales, join=buildings, on="Major")
    assert len(toft.read_sales([town, town.select("parcel_id", "beds")])) == 300
    assert "no key that it shares" in toft.read_sales([sales, buildings.drop("Minor")]).summary()


def test_part_of_a_key_is_not_taken_for_all_of_it(town):
    row = pl.int_range(pl.len())
    keyed = town.with_columns(Book=row // 20, Page=row % 270)
    buildings = keyed.slice(15).select("Book", "Page", *FACTS, Clerk=row % 3)
    read = read_columns(keyed.select("Book", "Page", "price", Clerk=row % 4), join=buildings)
    assert read.frame["living_area"].to_list() == [None] * 15 + town["living_area"].to_list()[15:]


def test_each_file_takes_its_own_key(town, saved):
    sales = town.drop(FACTS)
    buildings = town.select("parcel_id", "postal_code", *FACTS)
    zones = saved(layer(ZONES, id=[1, 2], rating=[1.5, 2.5], pct_black=[0.1, 0.4]), "middle.geojson")
    read = toft.read_sales(sales, join=[buildings, SCHOOLS, zones], on="postal_code")
    expected = town.select(
        "living_area",
        rating=pl.when(col("postal_code") == "02134").then(4.5).otherwise(8.5),
        zone=pl.when(col("latitude") < 42.32).then(1.5).otherwise(2.5),
    )
    assert read.frame.select("living_area", "rating", "middle rating").rows() == expected.rows()
    assert "address" not in read.schema.roles
    assert "protected" in read.ignored["pct_black"]
    assert "pct_black" not in json.dumps(read.schema.to_dict())
    with pytest.raises(toft.ToftError, match="`tract`"):
        toft.read_sales(sales, join=SCHOOLS, on="tract")


@pytest.mark.parametrize(
    ("period", "written"),
    [
        ("month", {"observation_date": col("day")}),
        ("month", {"Month": col("day").dt.strftime("%Y-%m")}),
        ("month", {"Year": col("day").dt.year(), "Month": col("day").dt.strftime("%b")}),
        ("quarter", {"Quarter": pl.format("{}Q{}", col("day").dt.year(), col("day").dt.quarter())}),
        ("year", {"Year": col("day").dt.year()}),
    ],
    ids=range(5),
)
def test_a_period_gets_the_mean_of_its_rows(period, written, town):
    weeks = pl.date_range(date(2021, 1, 1), date(2022, 12, 31), "1w", eager=True).to_frame("day")
    weeks = weeks.with_columns(rate=pl.int_range(pl.len()) / 10)
    every = {"month": "1mo", "quarter": "1q", "year": "1y"}[period]
    means = weeks.group_by(start=col("day").dt.truncate(every)).agg(col("rate").mean())
    expected = town.select(start=col("sale_date").dt.truncate(every)).join(means, on="start", maintain_order="left")
    read = read_columns(town, join=weeks.select("rate", **written), on=period)
    assert read.frame["rate"].to_numpy() == pytest.approx(expected["rate"].to_numpy())


def test_the_distance_to_a_point_is_a_great_circles(town, run, saved, tmp_path):
    ran = run("check", saved(town), "--near", "to_pier=42.36,-71.05", "--clean", tmp_path / "clean.csv")
    ends = np.full((2, len(town)), [[-71.05], [42.36]])
    *_, metres = Geod(a=EARTH_RADIUS, f=0).inv(town["longitude"].to_numpy(), town["latitude"].to_numpy(), *ends)
    assert ran.status == 0
    assert pl.read_csv(tmp_path / "clean.csv")["to_pier"].to_numpy() == pytest.approx(metres, abs=0.06)


def test_distances_to_shapes_equal_shapelys():
    rng = np.random.default_rng(0)
    corners = [-71.1, 42.3] + 0.05 * rng.random((30, 3, 2))
    corners[:, 1:] = corners[:, :1] + 0.004 * rng.random((30, 2, 2))
    shapes = np.array(
        [*shapely.polygons(corners[:10]), shapely.multilinestrings(corners[10:20]), *shapely.points(corners[20:, 0])]
    )
    points = np.array([-71.1, 42.3]) + 0.05 * rng.random((2000, 2))
    plane = Plane(42.325, -71.075)
    flat = shapely.transform(
        shapely.GeometryCollection(list(shapes)), lambda both: plane.metres(both[:, 1], both[:, 0])
    )
    expected = shapely.distance(flat, shapely.points(plane.metres(points[:, 1], points[:, 0])))
    assert (expected == 0).any()
    assert Outlines(shapes).metres_from(points) == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("near", "message"),
    [
        ({"beds": "42.3,-71.1"}, "cannot be called"),
        ({"pier": "-122.3,47.6"}, "latitude and then a longitude"),
        ({"pier": "pier.geojson"}, "no file"),
        ({"pier": SCHOOLS}, "needs a latitude"),
        ({"pier": pl.DataFrame({"latitude": [2.9e6], "longitude": [7.7e5]})}, "projected"),
    ],
    ids=range(5),
)
def test_a_bad_place_gets_a_message(near, message, town):
    with pytest.raises(toft.ToftError, match=message):
        toft.read_sales(town, near=near)


def test_a_model_gives_every_home_its_context(towns, saved):
    town = towns(150).drop("city")
    months = pl.date_range(date(2021, 1, 1), date(2022, 12, 1), "1mo", eager=True)
    rates = pl.DataFrame({"month": months, "rate": np.random.default_rng(0).uniform(3, 7, 24).round(2)})
    context = {
        "join": [SCHOOLS, rates, saved(layer(ZONES, noise=[55.5, 65.5]), "zones.geojson")],
        "on": ["postal_code", "month"],
        "near": {"to_road": saved(layer([shapely.LineString([(-71.1, 42.3), (-71.05, 42.35)])]), "roads.geojson")},
    }
    path = saved("", "m.toft")
    model = toft.fit(town.head(120), trees=False, output=path, **context)
    assert {"rating", "rate", "noise", "to_road"} <= set(model.schema.features)
    model = toft.load(path)

    homes = town.slice(115, 10).drop("price", "sale_date")  # half of them have sold, when the rate was another
    given = read_columns(homes.with_columns(sale_date=date(2022, 3, 9)), **context).cells.frame.drop("sale_date")
    expected = model.value(given, as_of="2022-03-09")["value"].to_list()
    assert model.value(homes, as_of="2022-03-09")["value"].to_list() == expected
    assert model.value(homes, as_of="2022-03-09", **context)["value"].to_list() == expected
    assert model.appraise(homes.row(9, named=True), as_of="2022-03-09").value == expected[9]
    moved = {"near": {"to_road": "42.3,-71.1"}}  # given again, it counts for a typed home as for a row
    assert model.appraise(homes.row(9, named=True), reading=moved).value == model.value(homes, **moved)["value"][9]
    assert model.value(homes, **moved)["value"][9] != model.value(homes)["value"][9]
    assert model.value(given.with_columns(to_road=1.0, rate=3.0), as_of="2022-03-09")["value"].to_list() != expected

    later = toft.fit([model, town.tail(30)]).record.sales
    assert_frame_equal(
        later.select("rating", "rate", "noise", "to_road"),
        toft.read_sales(town, **context).frame.select("rating", "rate", "noise", "to_road"),
    )


def test_a_regression_gives_homes_the_context_of_its_sales(town):
    result = toft.regress(
        town, "log(price) ~ living_area + to_pier + rating", near={"to_pier": (42.36, -71.05)}, join=SCHOOLS, on="ZIP"
    )
    given = read_columns(town.head(5), near={"to_pier": "42.36,-71.05"}, join=SCHOOLS, on="postal_code").cells.frame
    assert result.predict(town.head(5))["value"].equals(result.predict(given)["value"])
