"""The model always has exactly the sales that the Sales screen says."""

import json
import random
import re
import time
from contextlib import ExitStack

import polars as pl
import pytest
from fastapi.testclient import TestClient

import toft
from toft.web.app import create_app
from toft.web.worker import Worker

ROWS = 35  # in a file: just enough to fit alone


@pytest.fixture(autouse=True)
def quick_fits(monkeypatch):
    """Jobs run in this process and fit no trees, since only the sales matter here."""

    def run(self, job, *arguments, progress=None):
        return job(*arguments, **({"progress": progress} if progress else {}))

    monkeypatch.setattr(Worker, "run", run)
    monkeypatch.setattr("toft.web.market.fit", lambda *given, **options: toft.fit(*given, trees=False, **options))


@pytest.fixture(scope="module")
def files(market):
    """Five files of clean sales, each known by its parcel."""
    sales = toft.read_sales(market.sales).frame.filter(property_type="house").unique("parcel_id", maintain_order=True)
    sales = sales.select("parcel_id", "price", "living_area").drop_nulls()
    typical = sales.filter(pl.col("price").is_between(pl.col("price").quantile(0.2), pl.col("price").quantile(0.8)))
    return {f"month{number}.csv": typical.slice(number * ROWS, ROWS) for number in range(5)}


class Screen:
    """A user of the Sales screen, who knows only what it shows and sends what its script would."""

    def __init__(self, folder, files):
        self.folder = folder
        self.files = files
        self.server = ExitStack()
        self.restart()

    def restart(self):
        self.server.close()
        self.client = self.server.enter_context(TestClient(create_app(model_folder=self.folder), "http://127.0.0.1"))

    @property
    def html(self):
        return self.client.get("/app/reading").text

    @property
    def draft(self):
        found = re.search(r'id="draft">(.*?)</script>', self.html)
        return json.loads(found[1]) if found else {"stamp": "none", "isOpen": False}

    @property
    def removable(self):
        return re.findall(r'aria-label="Remove (.*?)"', self.html)

    @property
    def parcels(self):
        served = self.client.app.state.toft.market.served
        return sorted(served.model.record.sales["parcel_id"]) if served else []

    def count(self, name):
        found = re.search(rf'id="{name}">([\d,]+)<', self.html)
        return int(found[1].replace(",", "")) if found else 0

    def send(self, method, path, params=(), **sent):
        return self.client.request(method, path, params={"draft": self.draft["stamp"], **dict(params)}, **sent)

    def drop(self, name):
        file = {"files": (name, self.files[name].write_csv())}
        assert self.send("POST", "/app/sales", {"add": self.draft["isOpen"]}, files=file).status_code == 200

    def remove(self, name):
        assert self.send("DELETE", "/app/sales", {"number": self.removable.index(name)}).status_code == 200

    def choose(self, add):
        assert self.send("PUT", "/app/sales/reading", {"add_to_model": add}, json={}).status_code == 200

    def fit(self):
        assert self.send("POST", "/app/fit").status_code == 202
        while (progress := self.client.get("/app/fit").json())["state"] == "running":
            time.sleep(0.01)
        assert progress["state"] == "done", progress


@pytest.fixture
def screen(tmp_path, files):
    screen = Screen(tmp_path / "models", files)
    with screen.server:
        yield screen


@pytest.mark.parametrize("seed", range(2))
def test_after_any_sequence_the_model_has_the_sales_that_the_screen_said(screen, files, seed):
    rng = random.Random(seed)
    held = set()
    fits = 0
    while fits < 4:
        html = screen.html
        steps = ["drop"] * 3 + ["restart"] + ["remove"] * bool(screen.removable)
        steps += ["add", "add", "new"] * ('id="purpose"' in html) + ["fit"] * 4 * ('id="fit"' in html)
        match rng.choice(steps):
            case "drop":
                screen.drop(rng.choice([name for name in files if name not in screen.removable] or list(files)))
            case "remove":
                screen.remove(rng.choice(screen.removable))
            case "restart":
                screen.restart()
            case "add" | "new" as purpose:
                screen.choose(purpose == "add")
            case "fit":
                assert screen.count("before") == len(held)
                adds = 'value="true" checked' in html
                listed = {parcel for name in screen.removable for parcel in files[name]["parcel_id"]}
                held = held | listed if adds else listed
                assert screen.count("after") == len(held)
                screen.fit()
                fits += 1
        assert screen.parcels == sorted(held)


def test_adding_one_month_after_another_loses_none(screen):
    screen.drop("month0.csv")
    screen.fit()
    for number in (1, 2):
        screen.drop(f"month{number}.csv")
        assert screen.removable == [f"month{number}.csv"]
        assert screen.send("POST", "/app/fit").status_code == 409  # nothing is replaced or added by default
        screen.choose(add=True)
        screen.fit()
        assert screen.send("DELETE", "/app/sales", {"number": 0}).status_code == 409
    assert len(screen.parcels) == 3 * ROWS


def test_another_market_takes_none_of_the_last_ones_corrections(screen):
    screen.drop("month0.csv")
    screen.send("PUT", "/app/sales/reading", json={"area_unit": "sqft"})
    screen.fit()
    assert screen.draft["corrections"] == {"area_unit": "sqft"}
    screen.drop("month1.csv")
    assert screen.draft["corrections"] == {}


def test_a_program_that_adds_files_after_a_fit_keeps_the_earlier_ones(screen, files):
    for name in ("month0.csv", "month1.csv"):
        screen.client.post("/api/sales?add=true", files={"files": (name, files[name].write_csv())})
        screen.client.put("/api/sales/reading", json={})
        screen.fit()
    assert len(screen.parcels) == 2 * ROWS


def test_an_empty_file_is_marked_and_the_counts_add_up(screen, market):
    houses = market.sales[:150]
    lots = market.sales[200:240].with_columns(
        pl.col("price") // 4, living_area=None, property_type=pl.lit("Vacant Land")
    )
    sent = {"sales.csv": pl.concat([houses, houses[:3]]).write_csv(), "lots.csv": lots.write_csv(), "empty.csv": ""}
    screen.client.post("/app/sales", files=[("files", pair) for pair in sent.items()])
    html = screen.html
    assert re.search(r"empty\.csv\s+<b>is empty", html) and re.search(r"lots\.csv\s+<small>40 rows", html)
    ledger = re.search(r'id="ledger".*?</table>', html, re.DOTALL)[0]
    *steps, total = (int(count.replace("−", "-")) for count in re.findall(r'class="number">(−?\d+)<', ledger))
    assert steps[0] == 193 and -3 in steps and sum(steps) == total == screen.count("after") <= 150
    assert "sales of vacant lots" in html
