"""Places, ladders and estimators on simulated truths."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

import toft
from toft.model.places import SEGMENT, VILLAGE
from toft.model.places.taxonomy import derive
from toft.numerics.partition import relabel
from toft.options import RUNGS


def fit(sales, **settings):
    return toft.fit(sales, trees=False, screen=False, **settings)


def places_of(model):
    return model.encoder.places.locate(model.sales).places


def ladders(model):
    return {ladder.rule.name: ladder for ladder in model.encoder.ladders}


def configured(tmp_path, text):
    (tmp_path / "toft.toml").write_text(text)
    return tmp_path / "toft.toml"


def named_market(rng, sizes, steps, noise):
    """Sales in named neighbourhoods, ten to a postal code, with no coordinates."""
    ward = np.repeat(np.arange(len(sizes)), sizes)
    size = rng.normal(0, 0.3, len(ward))
    log_price = 12.5 + steps(ward, size) + rng.normal(0, noise, len(ward))
    columns = {"price": np.exp(log_price), "living_area": 1500 * np.exp(size)}
    return pl.DataFrame(columns | {"neighborhood": [f"Ward {w}" for w in ward], "postal_code": ward // 10 + 10001})


def test_variances_are_recovered():
    rng = np.random.default_rng(0)
    segments, villages, slopes = rng.normal(0, 0.25, 30), rng.normal(0, 0.1, 300), rng.normal(0.6, 0.15, 300)
    sales = named_market(rng, [20] * 300, lambda w, size: segments[w // 10] + villages[w] + slopes[w] * size, 0.12)
    level = fit(sales).level
    sds = {group: variance**0.5 for group, variance in level.variances.items()}
    assert level.noise**0.5 == pytest.approx(0.12, rel=0.04)
    assert sds["village"] == pytest.approx(villages.std(), rel=0.1)
    assert sds["segment"] == pytest.approx(segments.std(), rel=0.1)
    assert sds["living_area by village"] == pytest.approx(0.15 * 0.3, rel=0.15)


def test_a_thin_village_is_pulled_most_of_the_way_to_its_parent():
    rng = np.random.default_rng(1)
    steps = np.append(rng.normal(0, 0.04, 98), [0.15, 0.15])
    sales = named_market(rng, [30] * 98 + [4, 400], lambda w, size: steps[w] + 0.6 * size, 0.15)
    thin = pl.col("neighborhood") == "Ward 98"
    exact = np.exp(12.65) * (pl.col("living_area") / 1500) ** 0.6
    model = fit(sales.with_columns(price=pl.when(thin).then(exact).otherwise("price")))
    step = dict(
        zip(model.sales["neighborhood"], model.level.effects("village")[places_of(model)[:, VILLAGE]], strict=True)
    )
    assert 0 < step["Ward 98"] < 0.15 * 0.35
    assert step["Ward 99"] > 0.15 * 0.7


def test_a_hurdle_keeps_a_jump_that_a_plain_ladder_blurs(tmp_path):
    rng = np.random.default_rng(2)
    rung = np.repeat(np.arange(9), [1500, *[10] * 8])
    price = np.exp(12.5 + 0.3 * (rung > 0) + 0.01 * rung + rng.normal(0, 0.3, len(rung)))
    sales = pl.DataFrame({"price": price, "terraces": rung, "beds": rng.integers(1, 6, len(rung))})
    truth = np.log(price[rung > 0]).mean() - np.log(price[rung == 0]).mean() - 0.035

    def jump(hurdle):
        text = f'[ladders.terraces]\nshape = "step"\ncuts = [1, 2, 3, 4, 5, 6, 7, 8]\nhurdle = {hurdle}'
        return np.diff(fit(sales, config=configured(tmp_path, text)).level.effects("ladder of terraces"))[0]

    assert jump("true") == pytest.approx(truth, abs=0.08)
    assert jump("false") < jump("true") - 0.05


def test_the_five_rungs_nest(model):
    places = places_of(model)
    for rung in range(1, len(RUNGS)):
        has = (places[:, rung] >= 0) & (places[:, rung - 1] >= 0)
        assert has.any()
        assert relabel(places[has, rung], places[has, rung - 1]).max() == relabel(places[has, rung]).max()


def test_derived_segments_are_kinds_and_villages_are_contiguous():
    rng = np.random.default_rng(3)
    points = rng.uniform(0, [9000, 3000], (4000, 2))
    strip = (points[:, 0] // 3000).astype(int)  # old cottages at both ends, new houses between
    stock = np.array([[-1, -1], [1, 1], [-1, -1]])[strip] + rng.normal(0, 0.3, (4000, 2))
    segment, village = derive(points, stock, rng)

    west, middle, east = (set(segment[np.abs(points[:, 0] - x) < 1000]) for x in (1500, 4500, 7500))
    assert west & east
    assert not middle & (west | east)
    starts, others = Delaunay(points).vertex_neighbor_vertices
    ones = np.repeat(np.arange(4000), np.diff(starts))
    inside = village[ones] == village[others]
    graph = sparse.coo_array((np.ones(inside.sum()), (ones[inside], others[inside])), (4000, 4000))
    assert connected_components(graph)[0] == village.max() + 1


def test_the_derived_taxonomy_never_sees_prices(market):
    sales = market.sales.head(800).unique("parcel_id", keep="first", maintain_order=True)
    shuffled = sales.with_columns(pl.col("price").shuffle(3))
    ours, theirs = (
        fit(each, places="derived").encoder.places.locate(sales.cast({"living_area": float})).places
        for each in (sales, shuffled)
    )
    assert np.array_equal(ours[:, : VILLAGE + 1], theirs[:, : VILLAGE + 1])
    assert ours[:, SEGMENT].max() > 0
    with pytest.raises(toft.ToftError, match="needs coordinates"):
        fit(sales.drop("latitude", "longitude"), places="derived")


@pytest.mark.parametrize("dropped", [[], ["latitude", "longitude"]])
def test_named_rungs_need_not_nest(market, dropped):
    school = (pl.col("longitude") * 50).floor().cast(pl.Int64).cast(pl.String) + " School"
    model = fit(market.sales.with_columns(school=school).drop(dropped), rungs={"region": "city", "segment": "school"})
    segments = places_of(model)[:, SEGMENT]
    pairs = model.sales.select("city", "school").n_unique()
    assert pairs > model.sales["school"].n_unique()
    assert (
        len(set(segments) - {-1})
        == pairs
        == model.sales.with_columns(s=segments).select("city", "school", "s").n_unique()
    )


@pytest.mark.parametrize(("unit", "factor"), [("sqft", 1), ("sqm", 0.09290304)])
def test_published_ladders_have_their_cuts(market, unit, factor):
    views = pl.Series(["None", "Park", "Ocean, Park", "City Lights, Hills"])[np.arange(3000) % 4]
    sales = market.sales.with_columns(
        pl.col("living_area", "lot_area") * factor, view=views, relief=np.linspace(0, 1, 3000) ** 2
    )
    found = ladders(fit(sales, ladders="published", area_unit=unit))
    assert found["area per bedroom"].cuts == pytest.approx(np.array([443, 517, 589, 675, 849]) * factor)
    assert found["size"].cuts[:2] == pytest.approx(np.array([3000, 4000]) * factor)
    assert found["lot to living area"].cuts == pytest.approx([1.87, 2.51, 3.92, 5, 8])  # no sale reaches 15
    assert found["era"].cuts == pytest.approx([1975, 1988, 1999, 2008])
    assert found["baths"].cuts[:3] == pytest.approx([1.5, 2, 2.5])
    assert found["relief"].cuts == pytest.approx([1 / 16, 1 / 4, 9 / 16], abs=0.01)
    assert found["view"].rule.tokens
    assert [name for name, ladder in found.items() if ladder.hurdle] == ["size", "lot to living area"]
    assert found["baths"].unread and not found["beds"].unread


def test_the_tail_rule_pairs_the_high_rungs(tmp_path):
    sales = pl.DataFrame({"price": np.linspace(1e5, 9e5, 200), "rooms": np.arange(200) % 25})
    cuts = ladders(fit(sales, config=configured(tmp_path, "[ladders.rooms]\ntail = 1")))["rooms"].cuts
    assert cuts.tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18]


def test_each_token_gets_its_own_effect():
    rng = np.random.default_rng(4)
    has = rng.random((1500, 3)) < 0.4
    views = [", ".join(np.array(["Ocean", "Park", "Freeway"])[row]) or "None" for row in has]
    model = fit(pl.DataFrame({"price": np.exp(13 + has @ [0.3, 0, -0.1] + rng.normal(0, 0.1, 1500)), "view": views}))
    effects = dict(zip(model.encoder.categories[0].levels, model.level.effects("levels of view"), strict=False))
    assert [effects[token] for token in ("Ocean", "Park", "Freeway")] == pytest.approx([0.3, 0, -0.1], abs=0.025)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ladders.beds]\ncut = [1, 2]", "Did you mean `cuts`"),
        ("[ladders.beds]\ncuts = [3, 2]", "must be finite and rise"),
        ('[ladders.beds]\ncuts = ["a"]', "`cuts` must be a list of numbers"),
        ("[ladders.beds]\ncuts = [3]", "needs two cuts"),
        ('[ladders.beds]\nshape = "steps"', "Did you mean `step`"),
        ("[ladders.beds]\ntail = 1\ncuts = [1, 2]", "only one of"),
        ("[ladders.beds]\ntail = 0", "above 0"),
        ("[ladders.bedz]\ntail = 1", "Did you mean `beds`"),
        ("[ladders.property_type]\ntail = 1", "needs numbers"),
        ('[ladders.beds]\ntokens = ["a"]', "column of text"),
        ("[ladders]\nbeds = 3", "must be a table"),
        ('[places]\nvilage = "city"', "Did you mean `village`"),
        ('[model]\nestimator = "krige"', "Did you mean `kriging`"),
        ("[model]\ntree = false", "Did you mean `trees`"),
    ],
)
def test_mistakes_in_the_config_are_named(market, tmp_path, text, message):
    with pytest.raises(toft.ToftError, match=message):
        toft.fit(market.sales.head(100), config=configured(tmp_path, text))


@pytest.mark.parametrize("estimator", ["difference", "residual"])
def test_the_other_estimators_follow_their_formulas(market, estimator):
    from toft.model import estimate
    from toft.sales.homes import read_homes

    model = fit(market.sales.head(1000), estimator=estimator)
    found = estimate(model, read_homes(market.sales.tail(20).drop("price"), model.schema).frame)
    comps, level = found.core.evidence.neighbours, model.level
    their_levels = level.at(model.sale_rows(comps.ravel()).only(level.masks.coarse)).reshape(comps.shape)
    if estimator == "difference":
        indications = model.log_prices[comps] + found.core.evidence.level[:, None] - their_levels
        expected = (found.core.comp_weights.weights * indications).sum(axis=1)
    else:
        anchors = np.argsort(-found.core.comp_weights.likeness, axis=1)[:, :12]
        residuals = np.take_along_axis(model.log_prices[comps] - their_levels, anchors, axis=1)
        expected = found.core.evidence.level + 0.75 * np.median(residuals, axis=1)
    assert found.log_value == pytest.approx(expected)
