"""Projected coordinates with no system: finding their unit, and giving the same answers in either."""

import numpy as np
import polars as pl
import pytest
from pyproj import Transformer

import toft
from toft.numerics.metres import flattened

FOOT = 0.3048


def projected(sales, unit, east="x_coord", north="y_coord"):
    points = (flattened(sales["latitude"].to_numpy(), sales["longitude"].to_numpy(), 0) + 400_000) / unit
    return sales.drop("latitude", "longitude").with_columns(**{east: points[:, 0], north: points[:, 1]})


@pytest.mark.parametrize(
    ("east", "north", "unit"),
    [("X_COORD_FT", "Y_COORD_FT", FOOT), ("Easting (m)", "Northing (m)", 1), ("UTM_X", "UTM_Y", 1)],
)
def test_a_header_gives_the_unit(town, east, north, unit):
    assert toft.read_sales(projected(town, unit, east, north)).schema.plane == unit


def test_metric_areas_go_with_metres(town):
    metric = projected(town, 1).with_columns(pl.col("living_area", "lot_area") * 0.0929)
    assert toft.read_sales(metric).schema.plane == 1


@pytest.mark.parametrize("unit", [FOOT, 1])
def test_the_spacing_of_lots_gives_the_unit(towns, unit):
    rng = np.random.default_rng(0)
    frontage = rng.uniform(14, 24, (40, 50))  # metres, in 40 rows of lots that are 35 deep
    lots = pl.DataFrame(
        {
            "x_coord": (frontage.cumsum(axis=1) - frontage / 2 + 400_000).ravel() / unit,
            "y_coord": np.repeat(45.0 * np.arange(40) + 100_000, 50) / unit,
            "lot_area": 35 * frontage.ravel() / FOOT**2,
        }
    )
    sales = towns(600).drop("latitude", "longitude", "lot_area").hstack(lots.sample(600, seed=0))
    assert toft.read_sales(sales).schema.plane == unit


def test_web_mercator_is_measured_on_the_ground(town):
    east, north = Transformer.from_crs(4326, 3857, always_xy=True).transform(town["longitude"], town["latitude"])
    sales = toft.read_sales(town.with_columns(longitude=pl.Series(east), latitude=pl.Series(north)))
    assert sales.schema.plane == pytest.approx(np.cos(np.radians(42.325)), abs=0.002)


def test_a_unit_that_nothing_shows_is_asked_for(town):
    feet = projected(town, FOOT)
    with pytest.raises(toft.ToftError, match=r'"ft"` \(the market is 5.5 km across'):
        toft.read_sales(feet)
    with pytest.raises(toft.ToftError, match="feet or metres"):
        toft.regress(feet, "log(price) ~ grade", errors="spatial", cutoff=500)
    assert toft.read_sales(feet, coordinate_unit="ft").schema.plane == FOOT


def test_distances_in_feet_are_true(town, tmp_path):
    sales = projected(town, FOOT)
    toft.fit(sales[1:], trees=False, coordinate_unit="ft", output=tmp_path / "feet.toft")
    model = toft.load(tmp_path / "feet.toft")
    home = sales.head(1).drop("price", "parcel_id", "sale_date")
    appraisal = model.appraise(**home.row(0, named=True), within="1mi")
    assert appraisal.distance_unit == "mi" and appraisal.comps
    for comp in appraisal.comps:
        feet = np.hypot(comp.longitude - home["x_coord"][0], comp.latitude - home["y_coord"][0])
        assert comp.distance == pytest.approx(feet * FOOT, abs=1)
    assert model.value(home.with_columns(x_coord=sales["x_coord"].max() + 8000 / FOOT))["value"][0] > 0
    cutoffs = [
        toft.regress(projected(town, unit), "log(price) ~ grade", errors="spatial", coordinate_unit=name).cutoff
        for name, unit in {"ft": FOOT, "m": 1}.items()
    ]
    assert cutoffs[0] == cutoffs[1]
