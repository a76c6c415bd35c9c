import json
import re
import zipfile
from urllib.parse import parse_qs, urlencode, urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect

import toft
from toft import ToftError
from toft.appraisal.changes import in_signs
from toft.sales import Schema

WAIT = 60_000


def found(client, typed):
    return client.get("/app/search", params={"typed": typed}).json()


@pytest.fixture(scope="module")
def sale(model):
    return (
        model.sales.filter(pl.col("address").str.contains("Maple"), property_type="house")
        .drop_nulls()
        .row(0, named=True)
    )


def test_a_whole_address_or_a_slip_finds_the_home(client, sale):
    number, street, kind = sale["address"].split()
    town = sale["city"]
    for typed in (
        f"{sale['address']}, {town}, CA {sale['postal_code']}",
        f"{sale['address']} {town} CA {sale['postal_code']}",
        f"{number} {street}{street[-1]} {kind}, {town}, CA",
        f"{sale['address']}, {town[:3]}",
    ):
        answer = found(client, typed)
        assert answer["sales"][0]["name"].startswith(sale["address"]), typed
        assert not answer["unsold_first"], typed


def test_an_unsold_address_is_offered_and_completed(client, sale):
    _, street, kind = sale["address"].split()
    whole = found(client, f"98765 {street} {kind}, {sale['city']}")
    assert whole["unsold"] == [f"98765 {street} {kind}, {sale['city']}"] and whole["unsold_first"]
    assert found(client, f"98765 {street[:3]}")["unsold"][0].startswith(f"98765 {street} ")


def test_a_house_number_is_not_taken_for_a_longer_one(client, model):
    address = model.sales.filter(pl.col("address").str.contains(r"^\d6\d Maple"))["address"][0]
    number, street, *_ = address.split()
    assert not model.sales["address"].str.starts_with(f"{number[:2]} {street}").any()
    answer = found(client, f"{number[:2]} {street[:3]}")
    assert answer["sales"] and answer["unsold_first"]
    assert answer["unsold"][0].startswith(f"{number[:2]} {street} ")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("300 more", "+300"),
        ("300 sq ft Less", "-300 sq ft"),
        ("15%", "+15%"),
        ("down by 15%", "-15%"),
        ("−300", "-300"),
        ("2,100", "2,100"),
    ],
)
def test_a_what_if_is_read_as_it_was_meant(typed, meant):
    assert in_signs("living_area", typed, Schema({}, {})) == meant


@pytest.mark.parametrize("typed", ["300 off", "-300 more", "2 times"])
def test_a_what_if_in_unknown_words_is_refused(typed):
    with pytest.raises(ToftError, match="not a change"):
        in_signs("living_area", typed, Schema({}, {}))


def shows(page, appraisal):
    expect(page.locator("#value")).to_contain_text(f"{appraisal.value:,.0f}", timeout=WAIT)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=WAIT)


def state(page):
    return json.loads(parse_qs(urlsplit(page.url).query)["asked"][0])


def click_map(page, latitude, longitude):
    page.evaluate(
        "at => { document.getElementById('map').leaflet.setView(at, 18, {animate: false}) }", [latitude, longitude]
    )
    page.click("#map")


def test_what_was_typed_for_one_home_never_reaches_another(visit, listening, model, sale):
    number = sale["address"].split()[0]
    with listening(model) as server:
        page = visit(server)
        page.wait_for_selector("body[data-ready]")
        living_area = page.get_by_label("Living area (sq ft)").first

        def pick(address):
            page.fill("#search", address)
            page.keyboard.press("Enter")

        pick(f"{number} Nowhere Lane")
        living_area.fill("4321")
        pick(f"{sale['address']}, {sale['city']}")
        shows(page, recorded := model.appraise(parcel_id=sale["parcel_id"]))
        assert "home" not in state(page)
        page.get_by_text("More facts").click()
        expect(page.locator("[data-fact=address]")).not_to_be_editable()

        click_map(page, sale["latitude"] + 0.02, sale["longitude"])
        page.get_by_role("button", name="Appraise a new home here").click()
        living_area.fill("4321")
        pick(f"{sale['address']}, {sale['city']}")
        page.get_by_role("button", name="No, start on another home").click()
        shows(page, recorded)

        page.get_by_label("Comps to list").fill("99")
        page.keyboard.press("Enter")
        expect(page.locator("#comps-problem")).to_have_text("“Comps to list” must be 24 or less.", timeout=WAIT)
        expect(page.locator("#comps-problem")).to_be_in_viewport()
        assert "comps" not in state(page)
    visit.problems[:] = [problem for problem in visit.problems if "422" not in problem]


def settled(client, asked):
    """The answers that follow from the first two choices of a question."""
    choices = client.post("/app/appraisal", json=asked).json()["choices"]
    return [client.post("/app/appraisal", json=asked | choice["answer"]).json() for choice in choices[:2]]


def test_a_what_if_that_could_mean_two_things_offers_both(client, home):
    larger, smaller = settled(client, {"home": home, "what_if": {"living_area": "300 sqft"}})
    assert re.search("→ 2,?150", larger["parts"]) and "→ 300" in smaller["parts"]


def test_a_street_in_two_towns_offers_both(connect, market):
    towns = [
        market.sales.filter(city=town, property_type="house")
        .unique("parcel_id", maintain_order=True)[:40]
        .with_columns(address=pl.format("{} Elm Street", 2 * pl.int_range(1, 41)))
        for town in ("Town 1", "Town 2")
    ]
    with connect(toft.fit(pl.concat(towns), trees=False)) as client:
        assert {"15 Elm Street, Town 1", "15 Elm Street, Town 2"} <= set(found(client, "15 Elm Street")["unsold"])
        homes = settled(client, {"home": {"address": "14 Elm Street"}})
        assert {one["subject"]["city"] for one in homes} == {"Town 1", "Town 2"}


def test_a_comp_with_the_appraisers_own_line_stays_listed(client, model, home):
    comp = max(model.appraise(home).comps, key=lambda comp: comp.distance).id
    asked = {"home": home | {"living_area": 4000}, "adjust": {f"{comp}:Roof": "-15000"}, "within": "0,5km"}
    assert comp in [one["id"] for one in client.post("/app/appraisal", json=asked).json()["comps"]]


def test_a_page_outlasts_a_restart_with_the_same_model(connect, model, model_file):
    with connect(model) as before, connect(model_file) as after:
        stamp = re.search(r'data-stamp="(.+?)"', before.get("/").text)[1]
        assert after.post(f"/app/appraisal?stamp={stamp}", json={"sale": "s1"}).status_code == 200


@pytest.mark.parametrize(
    "asked",
    [
        {"home": {"living_area": "big"}},
        {"home": {"valuation_date": "soon"}},
        {"months": "a year"},
        {"months": -1},
        {"comps": "2.5"},
        {"within": "near"},
        {"within": "1m"},
        {"rate": {"living_area": "dear"}},
        {"what_if": {"living_area": "much more"}},
        {"adjust": {"s1:Roof": "new"}},
        {"include": ["nowhere"]},
        {"notes": "long " * 1000},
    ],
)
def test_a_screen_gets_no_message_in_a_commands_or_a_validators_words(client, home, asked):
    answer = client.post("/app/appraisal", json=asked | {"home": home | asked.get("home", {})})
    assert answer.status_code == 422
    assert not re.search(r"`|--|\w_\w|\w=|toft |Input should|[{}]", answer.json()["detail"]), answer.json()


def test_an_unsold_home_on_a_phone_loses_nothing(visit, listening, model, sale, tmp_path):
    address = f"98765 {sale['address'].split(maxsplit=1)[1]}, {sale['city']}"
    point = {"latitude": round(sale["latitude"] + 0.02, 6), "longitude": sale["longitude"]}
    with listening(model) as server:
        page = visit(server, width=390, height=800)
        page.wait_for_selector("body[data-ready]")
        click_map(page, *point.values())
        page.get_by_label("Living area (sq ft)").first.fill("1778,5")
        expect(page).to_have_url(re.compile("1778"))
        clicked = {name: state(page)["home"][name] for name in point}
        shows(page, model.appraise(clicked, living_area=1778.5))

        page.get_by_label("Comps to list").fill("5")
        page.keyboard.press("Enter")
        page.fill("#search", address)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Yes, keep its facts").click()
        expect(page.locator("#headline h1")).to_contain_text("98765", timeout=WAIT)
        shows(page, plain := model.appraise(clicked, address=address, living_area=1778.5, comps=5))
        expect(page.locator("#value")).to_be_in_viewport()
        expect(page.locator("#headline code")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        tops = page.locator(".two-lines tbody tr").last.evaluate("row => [...row.cells].map(cell => cell.offsetTop)")
        assert tops[0] == tops[1] < tops[2] == tops[3] == tops[4]

        page.click("#exclude-0")
        expect(page.locator("#overruled .chip")).to_have_count(1, timeout=WAIT)
        page.dispatch_event("#exclude-0", "click", {"detail": 2})
        page.get_by_label("For each unit").fill("120")
        page.keyboard.press("Enter")
        expect(page.locator("#overruled .chip")).to_have_count(2, timeout=WAIT)
        page.get_by_label("Months back").fill("24")
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile("months"), timeout=WAIT)
        page.get_by_label("The home’s own sales").select_option("ignore")

        houses = model.sales.with_row_index().filter(pl.len().over("latitude", "longitude") == 1)
        comp = houses.filter(property_type="house").sort("sale_date").row(-1, named=True)
        click_map(page, comp["latitude"], comp["longitude"])
        expect(page.locator(".offer")).to_contain_text(f"Sold for {comp['price']:,.0f} on {comp['sale_date']}")
        page.get_by_role("button", name="Add as a comp").click()
        expect(page.locator(".offer")).to_have_count(0)
        expect(page.locator("#overruled .chip")).to_have_count(3, timeout=WAIT)
        added = f"s{comp['index'] + 1}"
        page.select_option("#adjust select", added)
        page.get_by_label("Name of the line").fill("Roof")
        page.get_by_label("Adjustment", exact=True).fill("-15000")
        page.keyboard.press("Enter")
        expect(page.locator("#grid")).to_contain_text("Roof", timeout=WAIT)
        assert state(page) == {
            "home": {"address": address, "living_area": "1778,5", **clicked},
            "comps": "5",
            "exclude": [plain.comps[0].id],
            "include": [added],
            "rate": {"living_area": "120"},
            "adjust": {f"{added}:Roof": "-15000"},
            "months": "24",
            "own_sales": "ignore",
        }
        worked = model.appraise(**state(page) | {"months": 24, "comps": 5})
        link = page.url

        click_map(page, *point.values())
        page.get_by_role("button", name="Appraise a new home here").click()
        expect(page.locator("#overruled .chip")).to_have_count(0, timeout=WAIT)
        page.go_back()
        shows(page, worked)
        page.evaluate("sessionStorage.clear()")
        page.goto(link)
        shows(page, worked)

        page.get_by_label("Living area (sq ft)").first.fill("2345")
        with page.expect_download(timeout=WAIT) as download:
            page.dispatch_event("#workbook", "click")
        with zipfile.ZipFile(download.value.path()) as book:
            assert any(re.search(rb">2,?345<", book.read(name)) for name in book.namelist())

        page.fill("#search", address.replace("98765", "98767"))
        page.keyboard.press("Enter")
        expect(page.locator("#unvalued")).to_contain_text("starting with its living area", timeout=WAIT)
        expect(page.get_by_label("Living area (sq ft)").first).to_have_value("")

        page.goto(f"{server}/?" + urlencode({"asked": '{"sale": "s1"}', "model": "another"}))
        expect(page.locator("#problem")).to_contain_text("another model")

        page.goto(f"{server}/docs")
        expect(page.locator("#known-facts")).to_contain_text("townhouse")
        expect(page.locator("#known-facts")).to_contain_text("in sq ft")
        page.route("**/api/value", lambda route: route.fulfill(json=["long"] * 20_000))
        page.locator(".operation summary").first.click()
        expect(page.locator(".command").first).to_have_value(re.compile(f"curl -X POST '{server}/api/value'"))
        page.get_by_role("button", name="Send").click()
        expect(page.locator("output").first).to_contain_text("Cut short")
