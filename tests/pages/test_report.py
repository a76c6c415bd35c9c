from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import toft
from toft.pages import demo
from toft.pages.report import _ratio_verdict, page
from toft.sales import CREDIT, bundled_sales
from toft.sales.simulator import EFFECTS, true_index
from toft.studies.ratio import ratio_study
from toft.studies.typical import TypicalHome

NASTY = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def small():
    """A market with a hostile city, a list of tokens, and a column that describes the site."""
    sales = toft.simulate(400, seed=7).sales
    north = pl.col("latitude") > pl.median("latitude")
    extras = pl.Series(["deck", "deck, spa", "spa, shed", "shed"])[np.arange(len(sales)) % 4]
    sales = sales.with_columns(
        city=pl.when(north).then(pl.lit(NASTY)).otherwise(pl.lit("Ely")),
        to_the_sea=(pl.col("longitude") - pl.min("longitude")) * 1e4,
        outside=extras,
    )
    return toft.fit(sales, trees=False)


@pytest.fixture(scope="module")
def report(model):
    return toft.report(model)


def test_the_answers_match_the_truth(report, market, model):
    facts = TypicalHome.of(model).facts
    assert facts["property_type"] == "house" and str(report.home).startswith("house, 3 bedrooms")
    log = np.log(400_000) + true_index(3.0) + EFFECTS["living_area"] * np.log(facts["living_area"] / 1700)
    log += EFFECTS["lot_area"] * np.log(facts["lot_area"] / 6000) + EFFECTS["baths"] * (facts["baths"] - 2)
    log += EFFECTS["year_built"] * (facts["year_built"] - 1980)
    assert report.value == pytest.approx(np.exp(log + market.truth["place"].median()), rel=0.03)
    seen = report.map.surface.at(market.sales["latitude"].to_numpy(), market.sales["longitude"].to_numpy())
    assert np.nanmedian(np.abs(np.log(seen) - log - market.truth["place"].to_numpy())) < 0.035
    assert report.accuracy.median_error == pytest.approx(model.to_dict()["median_error"])


def test_features_are_worth_what_they_truly_add(report):
    worth = {(one.feature, one.change): one.share for one in report.worth}
    assert worth["Pool", "no → yes"] == pytest.approx(np.expm1(EFFECTS["pool"]), abs=0.015)
    assert worth["Condition", "3 → 4"] == pytest.approx(np.expm1(EFFECTS["condition"]), abs=0.01)
    assert worth["Bedrooms", "3 → 4"] == pytest.approx(0, abs=0.01)


def test_a_fact_of_the_site_stays_with_the_site(small):
    typical = TypicalHome.of(small, beds=4)
    assert "to_the_sea" not in typical.facts and typical.homes["to_the_sea"].n_unique() > 100
    assert typical.facts["beds"] == 4 and typical.homes["condition"].n_unique() == 1
    assert typical.homes["price"].count() == typical.homes["parcel_id"].count() == 0


def test_pages_open_cleanly_on_a_phone_and_keep_text_as_text(small, visit, tmp_path):
    toft.write(toft.report(small, title=NASTY), tmp_path / "report.html")
    opened = visit(tmp_path / "report.html", width=375)
    opened.wait_for_selector("figure.map[data-ready]")
    assert opened.inner_text("h1") == NASTY and opened.locator("td", has_text=NASTY).count()
    assert opened.locator("h2").count() == 8
    assert opened.evaluate("document.documentElement.scrollWidth") <= 375
    toft.write(toft.index(small, place=NASTY), tmp_path / "index.html")
    assert NASTY in visit(tmp_path / "index.html").inner_text("h1")
    toft.write(toft.map(small, errors=True, pixels=100), tmp_path / "errors.html")
    assert "without its own price" in visit(tmp_path / "errors.html").inner_text("main")


@pytest.mark.parametrize("columns", [["price"], ["price", "sale_date", "living_area", "postal_code"]])
def test_sections_without_data_are_left_out(market, columns):
    model = toft.fit(market.sales[::50].select(columns), trees=False)
    text, bare = page(toft.report(model)), len(columns) == 1
    assert "With only 60 sales" in text and "leaflet" not in text
    for words in ("Where prices are going", "compared by name", "What each feature is worth"):
        assert (words in text) != bare
    with pytest.raises(toft.ToftError, match="this model's sales have none"):
        toft.map(model)


def test_the_commands(run, small, tmp_path):
    small.save(file := tmp_path / "small.toft")
    assert "must end in .html" in run("report", file, "-o", tmp_path / "report.pdf").err
    assert run("report", file, "--json").json["accuracy"]["sales"] == len(small.sales)
    houses = small.sales.filter(property_type="house").height
    assert run("map", file, "--pixels", 50, "-o", tmp_path / "map.geojson", "--json").json["listings"] == houses
    for words, message in {
        (file, file): "A model is mapped alone",
        (file, "--listings"): "A model is mapped alone",
        (file, "--errors", "--beds", 2): "takes no `--beds`",
        (file, "--beds", 40): "no bedroom count `40`",
        ("sales.csv", "--errors"): "maps a model's errors",
    }.items():
        assert message in run("map", *words).err


def test_the_demo_replaces_its_own_files_and_no_others(run, small, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "bundled_sales", lambda: bundled_sales()[::40])
    ran = run("demo", "-o", tmp_path / "new")
    assert "Reconciliation" in ran.out and "Median error" in ran.out and CREDIT in ran.out
    assert CREDIT in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    found = run("demo", "-o", tmp_path / "new", "--json").json
    assert found["appraisal"]["value"] == toft.appraise(found["model"], demo.HOME).value

    small.save(mine := tmp_path / "market.toft")
    before = mine.read_bytes()
    assert "is not the demo's" in run("demo", "-o", tmp_path).err and mine.read_bytes() == before
    assert "is a file" in run("demo", "-o", mine).err


def test_the_ratio_study_is_put_in_words(report):
    price = report.held_out["price"].to_numpy()
    regressive = ratio_study(np.median(price) ** 0.3 * price**0.7, price, draws=100)
    assert "tend to be valued" not in _ratio_verdict(report)
    assert "Cheap homes tend to be valued high" in _ratio_verdict(replace(report, ratios=regressive))


def test_the_error_map_shows_where_values_run_high(small):
    north = small.sales["latitude"] > small.sales["latitude"].median()
    held_out = small.held_out.with_columns(value=pl.col("value") * (1 + 0.2 * north))
    surface = toft.map(replace(small, held_out=held_out), errors=True, pixels=60).surface
    seen = surface.at(small.sales["latitude"].to_numpy(), small.sales["longitude"].to_numpy())
    assert np.nanmean(seen[north]) - np.nanmean(seen[~north]) > 0.08
