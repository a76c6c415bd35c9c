# ruff: noqa: E501
import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyproj import Transformer

from toft import ToftError, read_sales
from toft.sales import Schema
from toft.sales.columns import find_header, read_columns
from toft.sales.parse.vocabulary import why_ignored

ROLES = (
    "price",
    "sale_date",
    "parcel_id",
    "latitude",
    "longitude",
    "living_area",
    "lot_area",
    "beds",
    "baths",
    "year_built",
    "property_type",
    "city",
    "postal_code",
)
VENDORS = (
    "ClosePrice,CloseDate,ParcelNumber,Latitude,Longitude,LivingArea,LotSizeSquareFeet,BedroomsTotal,BathroomsTotalInteger,YearBuilt,PropertySubType,City,PostalCode",
    "lastSoldPrice,dateSold,zpid,latLong/latitude,latLong/longitude,livingAreaValue,lotAreaValue,bedrooms,bathrooms,yearBuilt,homeType,address/city,address/zipcode",
    "SALEAMT,SALEDT,PARID,LAT,LON,FINISHEDLIVINGAREA,LOTAREA,BEDROOMCNT,BATHS,YRBLT,PROPTYPE,TOWN,PROPERTYZIP",
    "Sold Price ($),Date of Sale,APN,Y,X,Apx Htd SqFt,Lot Size,# Beds,# of Baths,Yr Built,Type,Municipality,Zip/Postal Code",
    "Kaufpreis,Kaufdatum,ID,Breitengrad,Längengrad,Wohnfläche,Grundstücksfläche,Schlafzimmer,Badezimmer,Baujahr,Objektart,Ort,PLZ",
    "Net Closing Price,Deed Transfer Date,PIN,gps_lat,gps_lng,Total Heated Living Area,Deeded Land Area,Bedroms,Bathroms,Original Year Built,Dwelling Type,CITY,situs_zip",
)


@pytest.mark.parametrize("headers", VENDORS, ids=lambda headers: headers[:8])
def test_vendors_headers(headers, town):
    expected = dict(zip(ROLES, headers.split(","), strict=True))
    assert read_sales(town.rename(expected)).schema.roles == expected


def test_a_name_is_checked_against_the_values(town):
    frame = town.drop("parcel_id", "living_area").with_columns(
        Id=pl.int_range(pl.len()), Street=pl.col("city"), Area=pl.col("city"), Style=pl.col("city"), Lot=pl.col("grade")
    )
    sales = read_sales(frame.drop("property_type", "lot_area"))
    assert not {"parcel_id", "address", "living_area", "property_type", "lot_area"} & set(sales.schema.roles)
    assert sales.schema.roles["neighborhood"] == "Area"
    assert {"Street", "Style"} <= set(sales.schema.extras)


def test_the_price_must_be_clear(town):
    price = pl.col("price")
    two = town.with_columns(ClosePrice=price + 9000).rename({"price": "Sale Price"})
    with pytest.raises(ToftError, match=r"`Sale Price` or `ClosePrice`.*`column=..price"):
        read_sales(two)
    assert read_sales(two, column={"price": "closeprice"}).ignored == {"Sale Price": "gives the price away"}
    assert read_sales(two.rename({"Sale Price": "Price"})).schema.roles["price"] == "ClosePrice"
    for frame, message in (
        (town.drop("price"), "No column looks like a sale price.*`column="),
        (town.rename({"price": "List Price"}), "`List Price` is what was asked.*`column="),
        (town.with_columns(price=None), "`price` holds no prices.*`column="),
    ):
        with pytest.raises(ToftError, match=message):
            read_sales(frame)


def test_split_dates_and_baths_are_put_together():
    frame = pl.DataFrame(
        {
            "price": [1, 2],
            "Yr Sold": [2020, 2021],
            "Mo Sold": ["3", "Dec"],
            "Full Bath": [2, 1],
            "half_baths": [1, None],
            "bath_3qtr": [0, 1],
        }
    )
    sales = read_sales(frame)
    assert sales.frame.select("sale_date", "baths").rows() == [(date(2020, 3, 15), 2.5), (date(2021, 12, 15), 1.75)]
    assert sales.schema.features == ["Full Bath", "bath_3qtr", "half_baths"]
    assert "half_baths" in read_sales(frame.with_columns(baths=2)).schema.extras


def test_projected_coordinates(town):
    east, north = Transformer.from_crs(4326, 2249, always_xy=True).transform(
        town["longitude"].to_numpy(), town["latitude"].to_numpy()
    )
    feet = town.drop("latitude", "longitude").with_columns(lat=north, long=east)
    plane = read_sales(feet, coordinate_unit="ft")
    assert plane.schema.plane and "`crs=" in plane.summary()
    assert np.allclose(plane.frame["latitude"], north)
    assert np.allclose(read_sales(feet, crs="EPSG:2249").frame["latitude"], town["latitude"], atol=1e-7, rtol=0)
    with pytest.raises(ToftError, match="not a coordinate system"):
        read_sales(feet, crs="feet")


@pytest.mark.parametrize(
    "written", [pl.format("POINT ({} {})", "longitude", "latitude"), pl.format("({}, {})", "latitude", "longitude")]
)
def test_coordinates_in_one_column(written, town):
    sales = read_sales(town.with_columns(Location=written).drop("latitude", "longitude"))
    assert_frame_equal(sales.frame, read_sales(town).frame)


IGNORED = {
    "gives the price away": "$/SQUARE FEET,price_per_sqft,OriginalListPrice,Zestimate,ASSESSED_VAL,Land Value,TaxAnnualAmount,TOTALVALUE",
    "known only after listing or sale": "DAYS ON MARKET,CDOM,Sale Condition,SALETYPE,ListingContractDate",
    "a person's details": "Owner Name,ListAgentEmail,buyer,office_phones",
    "a protected characteristic": "pct_black,Median Income,Ethnicity,race,LSTAT,% White,median_age,B02001_003E,b19013e1,DP05_0038PE,S1901_C01_012E,P0010004,P1_004N",
    "an id": "MLS#,photo_url,Order,OBJECTID",
    "free text": "PublicRemarks,Description",
    None: "age,eff_age,condition,misc_val,hoa_fee,3ssn_porch,Tax District,garage,frontage,extras,Terrace,school_rating,family_room,real_estate_class,Home Office",
}


@pytest.mark.parametrize("why", IGNORED)
def test_headers_that_are_never_features(why):
    assert {header: why_ignored(header) for header in IGNORED[why].split(",")} == dict.fromkeys(
        IGNORED[why].split(","), why
    )


def test_columns_ignored_for_their_values_never_reach_the_sales(town):
    row = pl.int_range(pl.len())
    frame = town.with_columns(
        a=row + 7,
        b=pl.format("Lovely home number {}", row),
        c=pl.format("x{}@example.com", row % 9),
        d=pl.lit(None),
        e=pl.lit("MA"),
        f="sale_date",
    )
    sales = read_sales(frame)
    assert sales.ignored == {
        "a": "an id",
        "b": "free text",
        "c": "a person's details",
        "d": "empty",
        "e": "the same in every sale",
        "f": "a date other than the sale's",
    }
    assert sales.frame.columns == town.columns
    assert "example" not in json.dumps(sales.schema.to_dict())


def test_use_and_ignore(town):
    sales = read_sales(
        town.rename({"city": "Town"}).with_columns(tax=pl.col("price") / 100), use=["TAX"], ignore=["grade", "city"]
    )
    assert sales.schema.extras == {"tax": "number"}
    assert sales.ignored == {"Town": "ignored on request", "grade": "ignored on request"}
    for options, message in (
        ({"use": ["grde"]}, "no column `grde`. Did you mean `grade`"),
        ({"column": {"size": "beds"}}, "no role `size`"),
    ):
        with pytest.raises(ToftError, match=message):
            read_sales(town, **options)


def test_the_schema_survives_json(town):
    schema = read_sales(town.rename({"baths": "Full Baths", "city": "Town"})).schema
    assert Schema(**json.loads(json.dumps(schema.to_dict()))) == schema
    assert (schema.column("TOWN"), schema.column("grade"), schema.column("pool")) == ("city", "grade", None)


def test_all_columns_keep_their_names_rows_and_zeros(saved):
    columns = read_columns(saved('Assessed,Lot Area,Sold Date,Zone\n"$1,200",0,3/14/2021,a\n0,500,,b\n'))
    assert columns.frame.rows() == [(1200, 0, date(2021, 3, 14), "a"), (0, 500, None, "b")]
    assert columns.roles == {"sale_date": "Sold Date", "lot_area": "Lot Area"}


def test_a_header_is_found_in_any_spelling_that_means_only_one():
    headers = ["$/SQUARE FEET", "SQUARE FEET", "Sale_Price", "View", "VIEW"]
    assert [find_header(name, headers) for name in ("square-feet", "sale price", "VIEW")] == [*headers[1:3], "VIEW"]
    with pytest.raises(ToftError, match="could be `View` or `VIEW`"):
        find_header("view", headers)
    with pytest.raises(ToftError, match="no column `SQUARE FEET`"):
        find_header("SQUARE FEET", headers[:1])
