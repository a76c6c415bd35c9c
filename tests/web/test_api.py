import io
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import toft

OUTPUT = ["value", "low", "high", "fsd", "valuation_date", "flags"]


def answer(response):
    assert response.status_code == 200, response.text
    return response.json()


@pytest.fixture(scope="module")
def homes(market):
    """Some of the model's own sales, with their gaps, and some homes that have not sold."""
    unsold = market.sales[100:140].with_columns(pl.col("latitude") + 2e-4, price=None, sale_date=None, parcel_id=None)
    return pl.concat([market.sales[:40], unsold], how="vertical_relaxed")


@pytest.fixture
def homes_file(homes, tmp_path):
    homes.write_csv(tmp_path / "homes.csv")
    return tmp_path / "homes.csv"


def test_values_are_the_commands(client, run, model_file, homes, homes_file):
    printed = run("value", model_file, homes_file, "--json", "--coverage", 0.8, "--as-of", "2023-06-01").json["values"]
    expected = [{name: row[name] for name in OUTPUT} for row in printed]
    rows, terms = json.loads(homes.write_json()), {"coverage": 0.8, "as_of": "2023-06-01"}
    assert answer(client.post("/api/values", json={"homes": rows, **terms}))["values"] == expected
    for at in (0, 79):
        assert answer(client.post("/api/value", json={"home": rows[at], **terms})) == expected[at] | {"notes": []}


def test_every_route_takes_a_sold_homes_record_and_the_choice_of_its_sales(client, model, home):
    sold = {"parcel_id": "P17"}
    terms = {"own_sales": "ignore"}
    expected = model.appraise(sold, **terms).value
    assert expected != model.appraise(sold).value
    for route in ("value", "appraise"):
        assert answer(client.post(f"/api/{route}", json={"home": sold, **terms}))["value"] == expected
    assert answer(client.post("/api/values", json={"homes": [sold, home], **terms}))["values"][0]["value"] == expected
    files = {"files": b"parcel_id,asking_price\nP17,400000\n"}
    assert answer(client.post("/api/values/file", files=files, data=terms))["values"][0]["value"] == expected
    assert answer(client.post("/api/deals", files=files, data=terms))["listings"][0]["value"] == expected


def test_numbers_may_be_text_and_a_home_may_carry_an_id(client, home):
    written = home | {"living_area": "1,850", "baths": "2.5", "id": "A7"}
    first, second = answer(client.post("/api/values", json={"homes": [home, written]}))["values"]
    assert first == second and first["value"] > 0


def test_an_everyday_type_is_matched_and_a_strange_unit_is_refused(client, home):
    exact, said = (client.post("/api/value", json={"home": home | {"property_type": t}}) for t in ("house", "SFR"))
    assert answer(said)["value"] == answer(exact)["value"]
    assert "`SFR` as `house`" in answer(said)["notes"][-1]
    refused = client.post("/api/values", json={"homes": [home, home | {"living_area": 170}]})
    assert (refused.status_code, refused.json()["field"]) == (422, "homes.1.living_area")


def test_an_unseen_type_has_one_answer_on_every_route(client, home):
    yurt = home | {"property_type": "yurt"}
    in_file = answer(client.post("/api/values/file", files={"files": pl.DataFrame([home, yurt]).write_csv()}))
    value = in_file["values"][1]["value"]
    assert answer(client.post("/api/values", json={"homes": [home, yurt]}))["values"][1]["value"] == value > 0
    assert answer(client.post("/api/appraise", json={"home": yurt}))["value"] == value


def test_a_file_of_values_is_the_commands(client, run, model_file, homes_file, tmp_path):
    run("value", model_file, homes_file, "-o", tmp_path / "values.csv")
    response = client.post("/api/values/file", files={"files": homes_file.read_bytes()}, data={"format": "csv"})
    assert response.content == (tmp_path / "values.csv").read_bytes()
    assert not list(client.app.state.toft.folder.glob("*/"))


def test_a_roll_is_explained_and_compared(client):
    files = {"files": b"parcel_id,before\nP17,400000\n"}
    [row] = answer(client.post("/api/values/file", files=files, data={"explain": True, "previous": "before"}))["values"]
    assert row["base"] + sum(row[name] for name in row if name.startswith("effect_")) == row["value"]
    assert row["change"] == pytest.approx(row["value"] / 400_000 - 1, abs=1e-4)


def test_deals_are_the_commands(client, run, model_file, market, redfin, tmp_path):
    (path := tmp_path / "listings.csv").write_bytes(redfin(market.sales[:30], sold=False))
    printed = run("deals", model_file, path, "--json", "-o", tmp_path / "deals.parquet").json
    files = {"files": (path.name, path.read_bytes())}
    assert answer(client.post("/api/deals", files=files)) == printed
    table = client.post("/api/deals", files=files, data={"format": "parquet"}).content
    assert_frame_equal(pl.read_parquet(io.BytesIO(table)), pl.read_parquet(tmp_path / "deals.parquet"))


def test_an_appraisal_is_the_commands(client, run, model_file, home):
    comp = answer(client.post("/api/appraise", json={"home": home}))["comps"][0]["id"]
    asked = {"home": home, "exclude": [comp], "what_if": {"baths": "+1"}, "rate": {"living_area": 120}, "comps": 4}
    asked |= {"within": "2km", "months": 30}
    options = ["--exclude", comp, "--what-if", "baths=+1", "--rate", "living_area=120", "--comps", 4, "--json"]
    options += ["--within", "2km", "--months", 30]
    printed = run("appraise", model_file, *(f"{name}={fact}" for name, fact in home.items()), *options).json
    assert answer(client.post("/api/appraise", json=asked)) == printed


def test_a_sale_stands_for_its_home_and_like_for_another(client, model):
    row = model.sales["parcel_id"].is_unique().arg_true()[0]
    sale, edit = model.sales.row(row, named=True), {"living_area": 2400}
    by_parcel = model.appraise(parcel_id=sale["parcel_id"], **edit)
    by_sale = answer(client.post("/api/appraise", json={"sale": f"s{row + 1}", "home": edit}))
    assert (by_sale["value"], by_sale["subject"]["address"]) == (by_parcel.value, sale["address"])
    point = {"latitude": sale["latitude"] + 0.01, "longitude": sale["longitude"]}
    other = answer(client.post("/api/appraise", json={"like": f"s{row + 1}", "home": point}))
    assert other["subject"]["living_area"] == sale["living_area"]
    assert not {"address", "parcel_id", "city"} & set(other["subject"])
    assert "another home's sale" in other["notes"][-1]


def test_the_index_and_description_are_the_commands(client, run, model_file):
    printed = run("index", model_file, "--by", "quarter", "--place", "Town 1", "--json").json
    assert answer(client.get("/api/index", params={"by": "quarter", "place": "Town 1"})) == printed
    assert answer(client.get("/api/describe")) == run("describe", model_file, "--json").json


def test_the_activity_is_the_commands(client, run, market, tmp_path):
    market.sales[:300].write_csv(path := tmp_path / "sales.csv")
    sent = client.post("/api/activity", files={"files": path.read_bytes()}, data={"period": "year"})
    assert answer(sent)["periods"] == run("activity", path, "--period", "year", "--json").json["periods"] != []


def test_health_lists_the_facts(client, model):
    health = answer(client.get("/api/health"))
    assert (health["status"], health["model"]["sales"]) == ("ok", len(model.sales))
    assert health["model"]["facts"]["condition"] == "number"


@pytest.mark.parametrize(
    ("path", "change", "field", "cause"),
    [
        ("value", {"home": {"living_area": "big"}}, "home.living_area", "not a number"),
        ("value", {"home": {"living_aera": 1}}, "home.living_aera", "Did you mean `living_area`"),
        ("value", {"home": {"beds": -1}}, "home.beds", "negative"),
        ("value", {"home": {"latitude": 95}}, "home.latitude", "degrees"),
        ("value", {"home": {"beds": {"a": 1}}}, "home.beds", "a fact is"),
        ("value", {"coverage": 90}, "coverage", "between 0 and 1"),
        ("value", {"as_of": 2024}, "as_of", "YYYY-MM-DD"),
        ("appraise", {"home": {"valuation_date": "soon"}}, "home.valuation_date", "not a date"),
        ("appraise", {"home": {"latitude": -40}}, "home", "cannot be valued"),
        ("appraise", {"exclude": ["nowhere"]}, "exclude", "No sale"),
        ("appraise", {"what_if": {"beds": "-9"}}, "what_if", "leaves -6"),
        ("appraise", {"rate": {"baths": "dear"}}, "rate", "needs money"),
        ("appraise", {"sale": "s999999"}, "sale", "no sale"),
        ("appraise", {"sale": "s1", "like": "s2"}, "like", "not both"),
    ],
)
def test_bad_input_names_its_field(client, home, path, change, field, cause):
    response = client.post(f"/api/{path}", json=change | {"home": home | change.get("home", {})})
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert cause in response.json()["detail"] and "--" not in response.json()["detail"]


def test_a_bad_home_in_a_batch_is_named_by_its_place(client, home):
    for fact, wrong in (("baths", "two"), ("bathz", 2)):
        response = client.post("/api/values", json={"homes": [home, home, home | {fact: wrong}]})
        assert (response.status_code, response.json()["field"]) == (422, f"homes.2.{fact}")


@pytest.mark.parametrize(("query", "field"), [("place=Atlantis", "place"), ("base=1999-01-01", "base"), ("by=x", "by")])
def test_a_bad_query_names_its_field(client, query, field):
    response = client.get(f"/api/index?{query}")
    assert (response.status_code, response.json()["field"]) == (422, field)


@pytest.mark.parametrize(
    ("body", "field"),
    [("{", "body"), ("[]", "body"), ("{}", "home"), ('{"home": {}}', "home"), ('{"home": {"beds": NaN}}', "home.beds")],
)
def test_a_malformed_body_is_named(client, body, field):
    response = client.post("/api/value", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["field"]) == (422, field)


NAMES = st.sampled_from(["living_area", "beds", "year_built", "latitude", "city", "condition", "valuation_date"])
FACTS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.dates().map(str)


@given(facts=st.dictionaries(NAMES, FACTS, max_size=2), path=st.sampled_from(["value", "appraise"]))
def test_any_facts_get_a_value_or_a_named_refusal(client, home, facts, path):
    body = json.dumps({"home": home | facts})
    response = client.post(f"/api/{path}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 200 or (response.status_code, response.json()["field"][:4]) == (422, "home")


def test_the_examples_in_the_description_work(client):
    shapes = answer(client.get("/openapi.json"))["components"]["schemas"]
    for path, name in (("value", "OneHome"), ("values", "ManyHomes"), ("appraise", "Assignment")):
        answer(client.post(f"/api/{path}", json=shapes[name]["examples"][0]))


def test_a_refusal_keeps_the_advice_that_a_request_can_follow(connect, market):
    sales = market.sales[:150].with_columns(
        city=pl.Series(["Cupertino", "Cupertino", "Sunnyvale"] * 50),
        neighborhood=pl.Series(["Cupertino", "Rancho", "Birdland"] * 50),
    )
    with connect(toft.fit(sales, trees=False)) as client:
        refused = client.get("/api/index", params={"place": "Cupertino"}).json()
        assert refused["field"] == "place"
        assert '`place: "city=Cupertino"` or `place: "neighborhood=Cupertino"`' in refused["detail"]
        answer(client.get("/api/index", params={"place": "city=Cupertino"}))
