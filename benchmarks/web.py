"""`toft serve` on the loopback: the time of one request, and 16 clients at once. It exits with 1 if a target is missed.

    python benchmarks/web.py [SALES] [--seconds 30]

Without a file of sales, the bundled ones are used. The homes are held out of the fit. Each request is paired with the
same call made directly, and the median difference is the web layer's own time.
"""

import argparse
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from timing import timed

import toft
from toft.numerics.threads import threads
from toft.pages.report import page
from toft.sales import bundled_sales
from toft.tables import Table

HOMES, CLIENTS, BATCH = 150, 16, 10_000
MOST_MS, MOST_GROWTH = 50, 0.03
TOKEN = secrets.token_urlsafe()
SIGNED = {"Authorization": f"Bearer {TOKEN}"}


def post(connection: HTTPConnection, path: str, body: dict) -> dict:
    connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json", **SIGNED})
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise HTTPException(f"{response.status}: {content[:200]}")
    return json.loads(content)


def milliseconds(job, *arguments) -> float:
    return 1000 * timed(lambda: job(*arguments)).wall


def one_at_a_time(port: int, model, homes: list[dict]) -> list[tuple]:
    connection, rows = HTTPConnection("127.0.0.1", port), []
    routes = {
        "/api/appraise": model.appraise,
        "/app/appraisal": model.appraise,
        "/api/value": lambda home: model.value(pl.DataFrame([home])),
    }
    for path, direct in routes.items():
        with threads():  # as in the server
            pairs = [(milliseconds(post, connection, path, {"home": h}), milliseconds(direct, h)) for h in homes]
        served, called = np.array(pairs).T
        rows.append((path, np.median(served), np.quantile(served, 0.95), np.median(called), np.median(served - called)))
    many = (homes * BATCH)[:BATCH]
    for name in (f"/api/values, {BATCH:,} homes", "The same, once its worker has started"):
        served = milliseconds(post, connection, "/api/values", {"homes": many})
        called = milliseconds(model.value, pl.DataFrame(many, infer_schema_length=None))
        rows.append((name, served, None, called, served - called))
    return rows


def screens(port: int, model, homes: list[dict], folder: Path) -> list[tuple]:
    """What the other screens wait for: a search, the first page of a list, and the report."""
    listings = pl.DataFrame((homes * BATCH)[:BATCH], infer_schema_length=None)
    # With no ids and with prices of their own, or `deals` would rank each home only once.
    listings = listings.drop("status", "address", "parcel_id", strict=False)
    asking_price = model.sales["price"].median() + pl.int_range(pl.len())
    listings.with_columns(asking_price=asking_price).write_csv(path := folder / "listings.csv")
    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=None, headers=SIGNED) as client,
        threads(),
    ):

        def get(address: str, **query: str) -> None:
            client.get(address, params=query).raise_for_status()

        def first_page(job: str) -> None:
            made = client.post("/app/homes", params={"job": job}, files={"files": path.read_bytes()})
            get(f"/app/homes/{made.json()['list']}")

        typed = [home.get("address") or home.get("parcel_id") or "s1" for home in homes]
        searches = [milliseconds(partial(get, "/app/search", typed=str(text))) for text in typed]
        pairs = {
            f"Values screen, {BATCH:,} homes": (partial(first_page, "values"), partial(toft.value, model, path)),
            f"Deals screen, {BATCH:,} homes": (partial(first_page, "deals"), partial(toft.deals, model, path)),
            "/report.html": (partial(get, "/report.html"), lambda: page(toft.report(model))),
        }
        rows = [("/app/search", np.median(searches), np.quantile(searches, 0.95), None, None)]
        for name, jobs in pairs.items():
            served, called = map(milliseconds, jobs)
            rows.append((name, served, None, called, served - called))
    return rows


def all_at_once(port: int, pid: int, homes: list[dict], values: list[float], seconds: float) -> tuple:
    """An answer counts as an error unless it has the value that a direct call gave."""
    end = time.perf_counter() + seconds

    def client(number: int) -> list[tuple[float, bool]]:
        connection, done = HTTPConnection("127.0.0.1", port, timeout=30), []
        for at in cycle(np.random.default_rng(number).permutation(len(homes))):
            if (start := time.perf_counter()) > end:
                break
            try:
                right = post(connection, "/api/appraise", {"home": homes[at]})["value"] == values[at]
            except (OSError, HTTPException):
                right = False
                connection.close()
            done.append((1000 * (time.perf_counter() - start), right))
        return done

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients, memory = pool.map(client, range(CLIENTS)), []
        while time.perf_counter() < end:
            memory.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024)
            time.sleep(seconds / 30)
        times, right = np.array([one for done in clients for one in done]).T
    thirds = [np.median(third) for third in np.array_split(memory, 3)]
    return len(times), int((right == 0).sum()), len(times) / seconds, np.median(times), *thirds


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("sales", nargs="?")
    parser.add_argument("--seconds", type=float, default=30)
    given = parser.parse_args()
    sales = toft.read_sales(given.sales or bundled_sales())
    held = np.isin(np.arange(len(sales)), np.random.default_rng(0).choice(len(sales), HOMES, replace=False))
    model = toft.fit(sales.take(~held))
    homes = json.loads(sales.frame.filter(held).drop("price", "sale_date", strict=False).write_json())
    values = [model.appraise(home).value for home in homes]
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "market.toft"))
        words = [Path(sys.executable).with_name("toft"), "serve", path, "--port", "0", "--no-browser"]
        with subprocess.Popen(
            words, stderr=subprocess.PIPE, text=True, env=os.environ | {"TOFT_TOKEN": TOKEN}
        ) as server:
            try:
                port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
                single = one_at_a_time(port, model, homes) + screens(port, model, homes, Path(folder))
                load = all_at_once(port, server.pid, homes, values, given.seconds)
            finally:
                server.terminate()

    from rich.console import Console

    timings = {"Route": "", "Median ms": ",.1f", "95% ms": ",.1f", "Direct call ms": ",.1f", "Web layer ms": ",.1f"}
    counts = {"Appraisals": ",", "Errors": ",", "A second": ".1f", "Median ms": ",.0f"}
    memory = {f"MB, {third} third": ",.1f" for third in ("first", "second", "last")}
    targets = {
        f"One appraisal under {MOST_MS} ms": single[0][1] < MOST_MS,
        "No error": load[1] == 0,
        f"Memory within {MOST_GROWTH:.0%}": load[-1] < (1 + MOST_GROWTH) * load[-3],
    }
    Console(width=120).print(
        Table(f"One client, {len(model.sales):,} sales", timings, single),
        Table(f"{CLIENTS} clients for {given.seconds:g} s", counts | memory, [load]),
        Table.facts("Targets", {name: "met" if met else "MISSED" for name, met in targets.items()}),
    )
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
