from datetime import timedelta

import polars as pl
import pytest

import toft
from toft.model.file import as_bytes
from toft.studies.monitor import monitor
from toft.tables import plain


def upload(frame):
    return [("files", ("homes.csv", frame.write_csv().encode()))]


def test_land_needs_a_model_with_sales_of_lots(client, market, home):
    assert client.post("/api/value", json={"home": home, "land": True}).json()["field"] == "land"
    answer = client.post("/api/values/file", files=upload(market.sales[:3]), data={"land": "true"})
    assert answer.status_code == 422 and "vacant lots" in answer.json()["detail"]


def test_json_values_are_explained_and_split_as_in_python(connect, listed_model, home):
    point = {name: home[name] for name in ("latitude", "longitude")} | {"lot_area": 6000}
    house = point | {"property_type": "house", "living_area": 1850, "remarks": "Needs work throughout"}
    lot = point | {"property_type": "Vacant Land", "living_area": None, "remarks": None}
    terms = {"explain": True, "land": True}
    expected = plain(toft.value(listed_model, pl.DataFrame([house, lot]), **terms).drop(*house, "model_id").to_dicts())
    assert 0 < expected[0]["land_value"] < expected[0]["value"] and expected[0]["effect_remarks"] < 0
    with connect(listed_model) as client:
        assert client.post("/api/values", json={"homes": [house, lot], **terms}).json()["values"] == expected
        assert client.post("/api/value", json={"home": house, **terms}).json() == expected[0] | {"notes": []}
        example = client.get("/openapi.json").json()["components"]["schemas"]["OneHome"]["examples"][0]
        assert "remarks" not in example["home"]


def test_a_model_of_rents_gives_yields(client, market):
    sales = market.sales.select("price", "living_area", "latitude", "longitude")
    rents = toft.fit(sales[:60].with_columns(pl.col("price") // 200), trees=False)
    listings = upload(sales[100:105].rename({"price": "asking_price"}))
    answer = client.post(
        "/api/deals", files=[*listings, ("rents", ("r.toft", as_bytes(rents)))], data={"format": "csv"}
    )
    deals = pl.read_csv(answer.content)
    assert deals["yield"].to_list() == pytest.approx((12 * deals["rent"] / deals["asking_price"]).to_list(), abs=1e-4)
    refused = client.post("/api/deals", files=[*listings, ("rents", ("r.toft", b"no model"))])
    assert (refused.status_code, refused.json()["field"]) == (422, "rents")


def test_monitoring_is_the_commands(client, model, market, tmp_path):
    later = market.sales.sort("sale_date")[-60:]
    later = later.with_columns(pl.col("sale_date") + timedelta(days=200), pl.col("price") * 1.3)
    later.write_csv(tmp_path / "homes.csv")
    answer = client.post("/api/monitor", files=upload(later), data={"by": "city"}).json()
    expected = plain(monitor(model, [tmp_path / "homes.csv"], by="city").to_dict(), "web")
    assert answer | {"notes": None} == expected | {"notes": None}
