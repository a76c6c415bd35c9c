import json
import re
import zipfile
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import toft
from toft.studies.surface import Tiles
from toft.web.app import create_app


def found(client, typed):
    return client.get("/app/search", params={"typed": typed}).json()


def test_search_finds_an_address_as_it_is_typed(client, model):
    sale = model.sales.filter(property_type="house").row(0, named=True)
    number, street, _ = sale["address"].split()
    for typed in (sale["address"], f"{number} {street.upper()} st.", f"{number} {street[:2]}", sale["parcel_id"]):
        assert found(client, typed)["sales"][0]["name"].startswith(sale["address"]), typed
    assert found(client, "(nowhere*") == {"count": 0, "sales": [], "unsold": [], "unsold_first": False}
    assert found(client, "")["count"] == model.sales["parcel_id"].n_unique()


def test_the_dots_are_the_sales_in_order(client, model):
    packed, count = client.get("/app/dots").content, len(model.sales)
    about = client.app.state.toft.market.served.dots.about
    points = np.frombuffer(packed, "<f4", 2 * count).reshape(2, -1).T + np.array(about["origin"])
    np.testing.assert_allclose(points, model.sales.select("latitude", "longitude").to_numpy(), atol=1e-7, rtol=0)
    bands = np.frombuffer(packed, np.uint8, offset=8 * count)[np.argsort(model.sales["price"].to_numpy())]
    assert (np.diff(bands.astype(int)) >= 0).all() and bands[-1] == len(about["colours"]) - 1


def test_the_app_names_streets_and_lets_in_only_its_own_tiles(client, model):
    about = json.loads(re.search(r'id="about-map">(.*?)</script>', client.get("/").text)[1])
    assert "Elm Street" in about["streets"]["names"]
    assert (about["tiles"]["host"], about["tiles"]["chosen"]) == ("tile.openstreetmap.org", False)
    tiles = Tiles.at("https://{s}.tiles.test/{z}/{x}/{y}.png?key=1")
    with TestClient(create_app(model, tiles=tiles), base_url="http://127.0.0.1:8000") as own:
        screen = own.get("/")
    assert tiles.url in screen.text
    origins = "https://a.tiles.test https://b.tiles.test https://c.tiles.test"
    assert f"img-src 'self' data: {origins};" in screen.headers["Content-Security-Policy"]


def test_a_dot_lists_every_sale_at_its_point(client, model):
    stacked = model.sales.select(pl.len().over("latitude", "longitude"))["len"]
    shown = client.post("/app/appraisal", json={"sale": f"s{stacked.arg_max() + 1}"}).json()
    assert len(shown["sales"]) == stacked.max() > 1


def test_a_vacant_lot_is_offered_and_appraised(connect, listed_model, home):
    lot = {"latitude": home["latitude"], "longitude": home["longitude"], "property_type": "Vacant land"}
    expected = listed_model.appraise(lot)
    with connect(listed_model) as client:
        assert '<option value="Vacant land">' in client.get("/").text
        shown = client.post("/app/appraisal", json={"home": lot}).json()
    assert f'id="value">{expected.value:,.0f}<' in shown["parts"]
    assert [comp["id"] for comp in shown["comps"]] == [comp.id for comp in expected.comps]


def test_the_workbook_is_of_the_appraisal_on_the_screen(client, model, home):
    response = client.get("/app/appraisal.xlsx", params={"asked": json.dumps({"home": home})})
    with zipfile.ZipFile(BytesIO(response.content)) as book:
        assert model.appraise(home).comps[0].address in book.read("xl/sharedStrings.xml").decode()


@pytest.mark.parametrize("kept", [["living_area"], ["north", "east", "beds"]])
def test_bare_markets_have_screens(connect, market, kept):
    sales = market.sales[:60].with_columns(north=pl.col("latitude") * 111e3, east=pl.col("longitude") * 85e3)
    columns = {"latitude": "north", "longitude": "east"} if "north" in kept else {}
    with connect(toft.fit(sales.select("price", *kept), trees=False, column=columns, coordinate_unit="m")) as client:
        assert ('id="map"' in client.get("/").text) == bool(columns)
        assert client.get("/app/dots").status_code == (200 if columns else 404)
        assert client.get("/homes").status_code == client.get("/docs").status_code == 200
        assert client.post("/app/appraisal", json={"sale": found(client, "s7")["sales"][0]["id"]}).status_code == 200
        assert "no index" in client.get("/api/index").json()["detail"]
