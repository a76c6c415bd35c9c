import re

import polars as pl
from playwright.sync_api import expect

import toft

WAIT = 40_000
MARKUP = "<img src=x onerror=alert(1)>"


def shows(page, appraisal):
    expect(page.locator("#value")).to_contain_text(f"{appraisal.value:,.0f}", timeout=WAIT)
    expect(page.locator(".terms")).to_contain_text(re.compile(rf"{appraisal.low:,.0f} to \$?{appraisal.high:,.0f}"))
    ids = page.locator("th[data-comp]").evaluate_all("cells => cells.map(cell => cell.dataset.comp)")
    assert ids == [comp.id for comp in appraisal.comps]


def click_map(page, latitude, longitude):
    page.evaluate(
        "at => { document.getElementById('map').leaflet.setView(at, 18, {animate: false}) }", [latitude, longitude]
    )
    page.click("#map")


def choose(page, name, content):
    page.set_input_files("#files", {"name": name, "mimeType": "text/csv", "buffer": content})


def downloaded(page, name, path):
    with page.expect_download() as download:
        page.get_by_text(name, exact=True).first.click()
    download.value.save_as(path)
    return path


def test_from_an_export_to_an_appraisal(visit, listening, redfin, tmp_path):
    sales = toft.simulate(200, seed=2, repeats=0).sales
    with listening(token="open-sesame") as address:
        page = visit(f"{address}/?token=open-sesame")
        page.set_default_timeout(WAIT)
        choose(page, "redfin.csv", redfin(sales).replace(b"LOT SIZE", b"OUTDOORS"))
        expect(page.get_by_label("Lot area")).to_have_value("", timeout=WAIT)
        page.get_by_label("Lot area").select_option("OUTDOORS")
        page.get_by_role("button", name="Fit the model").click()
        page.wait_for_selector("progress")
        page.wait_for_selector("#ready")
        model = toft.load(downloaded(page, "Download the model", tmp_path / "market.toft"))
        assert model.schema.roles["lot_area"] == "OUTDOORS"

        page.get_by_role("link", name="Appraise a home").click()
        page.wait_for_selector("body[data-ready]")
        sale = model.sales.filter(property_type="Single Family Residential").row(0, named=True)
        click_map(page, sale["latitude"], sale["longitude"])
        shows(page, model.appraise(address=sale["address"]))
        expect(page.locator(".pin.comp")).to_have_count(6)

        facts = {"address": sale["address"], "living_area": sale["living_area"] + 500}
        page.get_by_label("Living area (sq ft)").first.fill(str(facts["living_area"]))
        shows(page, larger := model.appraise(facts))
        page.get_by_role("button", name="Exclude comp 1").click()
        shows(page, overruled := model.appraise(facts, exclude=larger.comps[0].id, what_if={"baths": "+1"}))
        page.select_option("#what-if select", "baths")
        page.get_by_label("By or to").fill("+1")
        page.keyboard.press("Enter")
        expect(page.locator("#priced")).to_contain_text(f"{overruled.what_if[0].amount:+,.0f}", timeout=WAIT)
        with page.expect_popup() as popup:
            page.get_by_role("link", name="Print the appraisal").click()
        expect(popup.value.locator(".reconciliation")).to_contain_text(f"{overruled.value:,.0f}", timeout=WAIT)
        popup.value.close()
        assert downloaded(page, "Workbook", tmp_path / "appraisal.xlsx").read_bytes().startswith(b"PK")
        page.reload()
        shows(page, overruled)

        click_map(page, sale["latitude"] + 0.02, sale["longitude"])
        page.get_by_role("button", name="Appraise a new home here").click()
        expect(page.locator("#headline h1")).to_contain_text("A home at", timeout=WAIT)

        page.get_by_role("link", name="Many homes").click()
        page.get_by_text("Deals", exact=True).click()
        choose(page, "listings.csv", redfin(sales[:12], sold=False))
        expect(page.locator("#results")).to_contain_text("Ranked listings", timeout=WAIT)
        assert len(pl.read_csv(downloaded(page, "Download all as CSV", tmp_path / "deals.csv"))) == 12

        page.get_by_role("link", name="API").click()
        page.locator("summary").first.click()
        page.get_by_role("button", name="Send").click()
        expect(page.locator("pre").first).to_contain_text('"low"', timeout=WAIT)


def test_a_market_with_no_map_works_from_a_phones_keyboard(visit, listening, market):
    sales = market.sales[:120].drop("latitude", "longitude", "address")
    sales = sales.with_columns(pl.col("parcel_id", "neighborhood") + f" {MARKUP}").rename({"condition": MARKUP})
    model = toft.fit(sales, trees=False, use=[MARKUP])
    parcel = model.sales["parcel_id"][0]
    with listening(model) as address:
        page = visit(address, width=375)
        page.wait_for_selector("#matches li")
        page.focus("#search")
        page.keyboard.type(parcel.split()[0])
        page.keyboard.press("Enter")
        shows(page, model.appraise(parcel_id=parcel))
        expect(page.locator("#headline h1")).to_contain_text(MARKUP)

        page.keyboard.press("Tab")
        page.keyboard.type("2345")
        shows(page, larger := model.appraise(parcel_id=parcel, living_area=2345))
        page.focus("#exclude-0")
        page.keyboard.press("Enter")
        shows(page, model.appraise(parcel_id=parcel, living_area=2345, exclude=larger.comps[0].id))
        expect(page.locator("#exclude-0")).to_be_focused()
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        page.press("#unsold", "Enter")
        expect(page.locator("#facts input").first).to_be_focused()
        page.keyboard.type("1500")
        shows(page, model.appraise(living_area=1500))
