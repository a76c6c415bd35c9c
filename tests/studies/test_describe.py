import numpy as np
import polars as pl
import pytest
from scipy import sparse

import toft
from toft.numerics.blocks import Rows
from toft.sales.simulator import EFFECTS

RULES = """
[ladders.view]
tokens = ["park", "golf", "lake", "ocean"]
order = "rising"
[ladders.condition]
order = "falling"
[ladders.year_built]
cuts = [1960, 1980, 2000]
shape = "step"
order = "rising"
[ladders.beds]
order = "rising"
"""


@pytest.fixture(scope="module")
def description(model):
    return toft.describe(model)


@pytest.fixture(scope="module")
def asserted(tmp_path_factory):
    """A golf view is worth less than a park's, better condition adds value, and bedrooms add nothing."""
    sales = toft.simulate(900, seed=3).sales
    view = np.random.default_rng(0).integers(5, size=len(sales))
    sales = sales.with_columns(
        view=pl.Series(["street", "park", "golf", "lake", "ocean"])[view],
        price=pl.col("price") * np.exp([0, 0.12, 0.02, 0.16, 0.25])[view],
    )
    config = tmp_path_factory.mktemp("rules") / "toft.toml"
    config.write_text(RULES)
    return toft.describe(toft.fit(sales, config=config, trees=False))


def test_false_orders_are_reported_and_true_ones_are_not(asserted):
    ladders = {ladder["name"]: ladder for ladder in asserted.to_dict()["ladders"]}
    assert {name for name, ladder in ladders.items() if ladder["ordered"] is False} == {"view", "condition"}
    assert all(ladders[name]["order"] == "rising" for name in ("living_area", "year_built", "beds"))
    assert ladders["view"]["reversal"]["gap"] == pytest.approx(0.1, abs=0.03)
    assert "“golf” is worth" in repr(asserted) and "less than “park”" in repr(asserted)
    assert float(ladders["condition"]["reversal"]["lower"]) < float(ladders["condition"]["reversal"]["higher"])


def test_a_step_ladder_has_a_rung_between_its_cuts(asserted):
    era = next(ladder for ladder in asserted.ladders if ladder.name == "year_built")
    assert era.rungs == ["under 1960", "from 1960", "from 1980", "from 2000"]
    assert len(era.effects) == len(era.sales) == len(era.cuts) + 1


def test_ladders_recover_the_true_effects_and_count_the_sales(description, model):
    ladders = {ladder.name: ladder for ladder in description.ladders}
    area, condition = ladders["living_area"], ladders["condition"]
    slope = np.polyfit(np.log(area.cuts), area.effects, 1, w=np.sqrt(area.sales))[0]
    assert slope == pytest.approx(EFFECTS["living_area"], abs=0.05)
    truth = EFFECTS["condition"] * (np.array(condition.cuts) - 3)
    assert condition.effects == pytest.approx(truth, abs=0.02)
    assert 0.005 < condition.high[-1] - condition.low[-1] < 0.05
    assert condition.sales == model.sales["condition"].value_counts().sort("condition")["count"].to_list()
    assert ladders["baths"].unread == model.sales["baths"].null_count() > 0
    assert all(sum(ladder.sales) + ladder.unread == description.sales for ladder in ladders.values())
    assert all(ladder.ordered for ladder in ladders.values())


def test_the_noise_and_the_pooling_are_measured(description, market, model):
    assert description.noise_sd == pytest.approx(market.noise, rel=0.1)
    village = description.rungs[2]
    assert village.count == len(model.village_sales)
    assert village.median_sales == np.median(model.village_sales)
    assert village.thin == np.mean(model.village_sales < 10)
    slopes = {slope.name: slope for slope in description.slopes}
    assert slopes["living_area by village"].count == village.count
    assert slopes["condition by village"].reading == "pooled hard"
    assert "trusted" in {group.reading for group in (*description.rungs, *description.categories)}


def test_the_covariance_across_villages_matches_that_of_single_rows(model):
    level, sales = model.level, model.sales[::300]
    rows = level.design.rows(model.encoder.encode_sales(sales))
    every = np.tile(np.arange(len(sales)), (len(sales), 1))
    expected = level.noise * level.posterior.influence(Rows(rows.shared, rows.local)).on(rows, every)
    mix = np.random.default_rng(0).normal(size=(3, len(sales)))
    found = level.covariance(sparse.csr_array(mix @ sparse.hstack([rows.shared, rows.local])))
    assert found == pytest.approx(mix @ expected @ mix.T, rel=0.01, abs=1e-4)


def test_all_five_rungs_are_listed_even_with_no_places(market):
    bare = toft.describe(toft.fit(market.sales.select("price", "living_area").head(80), trees=False))
    rungs = bare.to_dict()["rungs"]
    assert [rung["name"] for rung in rungs] == ["region", "segment", "village", "block", "building"]
    assert all(rung["sd"] == 0 for rung in rungs) and "not used" in repr(bare)


def test_the_command(run, model_file, model):
    found = run("describe", model_file, "--json").json
    assert (found["sales"], found["design_columns"]) == (len(model.sales), len(model.level.posterior.effects))
    assert all({"name", "places", "sd"} <= set(rung) for rung in found["rungs"])
    assert all({"name", "cuts", "sales", "effects", "ordered", "order"} <= set(one) for one in found["ladders"])
