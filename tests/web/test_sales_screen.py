import re
import stat
import time
import zipfile
from io import BytesIO

import polars as pl
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import toft
from toft.web.app import create_app


@pytest.fixture
def sales(market):
    return market.sales[:150]


def upload(client, frame, query="", **writing):
    return client.post(f"/api/sales{query}", files={"files": ("sales.csv", frame.write_csv(**writing))})


def screen(client):
    return client.get("/app/reading").text


def keeping(folder):
    return TestClient(create_app(model_folder=folder), base_url="http://127.0.0.1:8000")


def test_a_file_without_a_header_can_be_named(connect, sales):
    names = ["price", "sale_date", "living_area"]
    with connect() as client:
        assert upload(client, sales.select(names), include_header=False).status_code == 422
        assert 'id="names"' in screen(client)
        assert client.put("/api/sales/reading", json={"names": names}).json()["rows_read"] == 150


def test_json_lines_in_a_zip_are_read(connect, sales):
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr("sales.jsonl", sales.write_ndjson())
    with connect() as client:
        assert client.post("/api/sales", files={"files": ("a.zip", packed.getvalue())}).json()["rows_read"] == 150
        assert "GeoJSON" in client.get("/sales").text


def test_a_tab_cannot_fit_or_report_what_it_does_not_show(connect, model, sales):
    with connect(model) as client:
        upload(client, sales)
        shown = re.search(r'"stamp":"(\w+)"', screen(client))[1]
        upload(client, sales[:100])
        assert client.post(f"/api/fit?draft={shown}").json()["field"] == "draft"
        assert client.get("/api/fit").json()["state"] == "idle"
        assert upload(client, sales, "?add=true&draft=none").json()["field"] == "draft"
        stamp = client.app.state.toft.market.served.stamp
        assert client.get("/report").text.count(f"/report.html?stamp={stamp}") == 2
        assert client.get("/report.html?stamp=older").status_code == 409


def test_a_column_that_gives_the_price_away_keeps_its_warning(connect, sales):
    with connect() as client:
        upload(client, sales.with_columns(zestimate=pl.col("price") * 1.01))
        for reading in ({"use": ["zestimate"]}, {"use": ["zestimate"], "area_unit": "sqft"}):
            assert "zestimate" in client.put("/api/sales/reading", json=reading).json()["features"]
            assert "“zestimate” gives the price away" in screen(client)
        refusal = client.put("/api/sales/reading", json={"crs": "north"}).json()["detail"]
        assert "EPSG:2285" in refusal and "[0-9]" not in refusal


def test_new_sales_join_a_model_that_survives_a_restart(sales, tmp_path):
    model = toft.fit(sales, trees=False, output=(model_file := tmp_path / "town.toft"))
    folder = tmp_path / "models"
    new = sales.drop_nulls()[:10].with_columns(
        pl.col("parcel_id") + "9", "1" + pl.col("address"), pl.col("latitude") + 0.001, pl.col("price") + 1000
    )
    with keeping(folder) as client:
        client.put("/api/model", files={"file": ("town.toft", model_file.read_bytes())})
    with keeping(folder) as client:
        assert client.get("/api/health").json()["model"]["sales"] == len(model.sales)
        assert str(folder) in screen(client) and stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert upload(client, new).status_code == 422
        assert client.put("/api/sales/reading?add_to_model=true", json={}).status_code == 200
        client.post("/api/fit")
        client.delete("/api/fit")
        assert "The fit was stopped" in screen(client)
        client.post("/api/fit")
        while client.get("/api/fit").json()["state"] == "running":
            time.sleep(0.1)
        client.put("/api/sales/reading?add_to_model=true", json={"date_order": "ymd"})
        assert "still has the earlier" in screen(client)
    with keeping(folder) as client:
        assert client.get("/api/health").json()["model"]["sales"] == len(model.sales) + 10
    assert len(list(folder.glob("*.toft"))) == 2


def test_a_model_that_cannot_be_kept_is_served_with_a_warning(model_file, tmp_path):
    (tmp_path / "taken").touch()
    with keeping(tmp_path / "taken") as client:
        assert client.put("/api/model", files={"file": model_file.read_bytes()}).status_code == 200
        assert "Cannot make the folder" in screen(client)


def test_a_file_of_buildings_is_joined_to_the_sales(connect, sales):
    sales = sales.unique("parcel_id", maintain_order=True)
    parts = {"sales.csv": ["price", "sale_date"], "buildings.csv": ["living_area", "beds", "year_built"]}
    files = [("files", (name, sales.select("parcel_id", *columns).write_csv())) for name, columns in parts.items()]
    with connect() as client:
        read = client.post("/app/sales", files=files).json()
        assert read["rows_read"] == len(sales) and "living_area" in read["features"]
        assert "buildings.csv" in re.search(r'class="callout">.*?</div>', screen(client))[0]


def test_a_column_can_be_said_to_hold_numbers(connect, sales):
    with connect() as client:
        read = upload(client, sales.with_columns(view_code=pl.int_range(pl.len()) % 5)).json()
        assert read["kinds"]["view_code"] == "category" and 'aria-label="view_code holds numbers">' in screen(client)
        assert (
            client.put("/app/sales/reading", json={"numbers": ["view_code"]}).json()["kinds"]["view_code"] == "number"
        )
        assert 'aria-label="view_code holds numbers" checked' in screen(client)


def test_a_first_visit_is_offered_the_bundled_market(connect):
    with connect() as client:
        assert 'id="bundled"' in screen(client)
        client.post("/app/sales/bundled", params={"name": "King County"})
        assert "21,613" in screen(client)


def drop(page, path):
    """A drop from the desktop, which alone gives a page a real folder."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 200, "data": data})


def test_a_dropped_model_is_served_and_reads_remarks(visit, listening, listed_model, tmp_path):
    listed_model.save(path := tmp_path / "town.toft")
    address = listed_model.sales.filter(pl.col("remarks") > 0)["address"][0]
    with listening() as server:
        page = visit(f"{server}/sales")
        drop(page, path)
        page.wait_for_selector("body[data-ready]")
        expect(page.locator(".bar")).to_contain_text("town.toft")
        assert listed_model.identity not in page.inner_text("main")
        page.fill("#search", address)
        page.keyboard.press("Enter")
        page.get_by_role("textbox", name="Listing remarks").fill("Needs work throughout")
        run_down = listed_model.appraise(address=address, remarks="Needs work throughout")
        assert run_down.value < 0.9 * listed_model.appraise(address=address).value
        expect(page.locator("#value")).to_have_text(f"{run_down.value:,.0f}", timeout=60_000)
        expect(page.locator("#headline")).to_contain_text("The words that counted most")
        expect(page.locator("#headline")).not_to_contain_text("of the listings")


def test_drops_add_up_and_questions_are_choices(visit, listening, model, sales, tmp_path):
    days = pl.format("{}/{}/2020", pl.int_range(pl.len()) % 12 + 1, pl.int_range(pl.len()) // 13 + 1)
    sales = sales.with_columns(sale_date=days)
    (inner := tmp_path / "exports" / "older").mkdir(parents=True)
    sales[:50].write_csv(inner / "sales.csv")
    sales[50:100].write_csv(inner.parent / "sales.csv")
    (inner.parent / "README.txt").write_text("About these files")
    sales[100:].write_csv(tmp_path / "more.csv")
    with listening(model) as address:
        page = visit(f"{address}/sales")
        drop(page, inner.parent)
        page.get_by_label("Start a new market").check()
        page.locator("[data-answer*=mdy]").click()
        rows_read = page.locator("#ledger td.number").first
        expect(rows_read).to_have_text("100")
        drop(page, tmp_path / "more.csv")
        expect(rows_read).to_have_text("150")
        page.get_by_label("Remove exports").click()
        expect(rows_read).to_have_text("50")

        page.get_by_text("Leave out some rows").click()
        page.locator(".levels summary", has_text="property_type").click()
        page.get_by_label("condo").check()
        condos = len(sales[100:].filter(property_type="condo"))
        expect(page.locator("#ledger tr", has_text="property_type is condo")).to_contain_text(f"−{condos}")
        page.get_by_label("Undo: property_type is condo").click()
        expect(page.locator("#ledger")).not_to_contain_text("condo")
        page.get_by_label("Name of the feature").fill("to the lake")
        page.get_by_label("Latitude, longitude").fill(f"{sales['latitude'].mean()}, {sales['longitude'].mean()}")
        page.get_by_text("Add the distance").click()
        expect(page.get_by_role("checkbox", name="to the lake")).to_be_checked()

        with page.expect_event("dialog") as asked:
            page.once("dialog", lambda dialog: dialog.dismiss())
            page.click("#fit")
        assert asked.value.message.startswith(f"Replace the {len(model.record.sales):,} sales of “Market” with these ")
        assert page.request.get(f"{address}/api/fit").json()["state"] == "idle"

        page.route("**/app/fit", lambda route: route.abort())
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#fit")
        expect(page.locator("#fitting")).to_contain_text("Trying again")
        page.unroute("**/app/fit")
        page.click("#stop")
        expect(page.locator("#reading")).to_contain_text("The fit was stopped")
    visit.problems[:] = [problem for problem in visit.problems if "Failed to load resource" not in problem]
