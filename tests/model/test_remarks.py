import io
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import toft
from toft.model.file import store
from toft.model.remarks import folds_of
from toft.sales import REMARKS_SCORE
from toft.sales.parse import BREAK, ordinary_words, words_of

FILLER = ["sunny porch", "level yard", "quiet street", "hardwood floors", "close to shops", "large attic", "gas heat"]
CONDITIONS = {"Needs work throughout": -0.25, "Well kept": 0.0, "Renovated kitchen and roof": 0.15}
# Each is said only of homes that sold dear, so a model that could learn it would.
FORBIDDEN = [
    "Reduced to $499,000.",
    "Shown with Zbigniew Okonkwo.",
    "Perfect for young families.",
    "Near the synagogue.",
    "Sold over asking after a frenzy.",
]


@pytest.fixture(scope="module")
def sales():
    frame = toft.simulate(2000, seed=3, noise=0.06, repeats=0.02, gaps=0).sales
    rng = np.random.default_rng(0)
    said = rng.choice(list(CONDITIONS), len(frame))
    is_dear = rng.random(len(frame)) < 0.1
    texts = [
        f"{condition}, {', '.join(rng.choice(FILLER, 3, replace=False))}. {' '.join(FORBIDDEN) if dear else ''}"
        for condition, dear in zip(said, is_dear, strict=True)
    ]
    texts[0] += " A <b>xylophone</b> stays."
    factor = np.exp(np.array([CONDITIONS[condition] for condition in said]) + 0.1 * is_dear)
    return frame.with_columns(price=(pl.col("price") * factor).round(), PublicRemarks=pl.Series(texts)).sample(
        fraction=1, shuffle=True, seed=0
    )


@pytest.fixture(scope="module")
def fitted(sales):
    return toft.fit(sales[:1300], trees=False)


@pytest.fixture(scope="module")
def without(sales):
    return toft.fit(sales[:1300].drop("PublicRemarks"), trees=False)


def as_homes(sales):
    return sales.drop("price").rename({"sale_date": "valuation_date"})


def trial(model, sales):
    """The mean absolute log error, and the coverage."""
    valued = model.value(as_homes(sales))
    inside = sales["price"].is_between(valued["low"], valued["high"])
    return (valued["value"] / sales["price"]).log().abs().mean(), inside.mean()


def said(text):
    return " ".join(word for word in words_of(pl.Series([text]))[0] if word != BREAK)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("New roof (2019), 3BR. Just reduced to $499,000!", "new roof"),
        ("Sold AS-IS. Sold for 510k with multiple offers", "as is"),
        ("Huge family room; ideal for a growing family", "huge familyroom"),
        ("Deck. Call Mr. Xu Li at 555-0100 or xu@example.com", "deck"),
        ("Quiet Christian neighborhood. No kids. White cabinets", "quiet white cabinets"),
        ("Cocina reformada, ideal para familias, 250.000 €", "cocina reformada"),
        ("Never been updated or painted, but sunny", "not-updated not-painted but sunny"),
        ("Needs no work. Doesn't need a roof", "not-needs not-work not-need not-roof"),
        ("Not only renovated; kitchen has yet to be done", "renovated kitchen has not-done"),
        ("Piso sin reformar", "piso not-reformar"),
        ("新装修，售价500万", "新 装 修 售"),
    ],
)
def test_money_people_and_the_outcome_are_cut(text, left):
    assert said(text) == left


def test_names_are_told_from_german_nouns():
    texts = pl.Series(["Ein Haus mit Garten und neuer Küche. Besichtigung mit Wiebke Brandstetter"] * 3)
    words = ordinary_words(texts)
    assert not {"wiebke", "brandstetter"} & words
    assert {"garten", "küche", "besichtigung"} <= words


@pytest.mark.parametrize("case", [str.upper, str.lower, str.title, str])
def test_a_name_is_no_ordinary_word_however_it_is_written(case):
    texts = pl.Series([case("Sunny porches, newly painted. Shown with Zbigniew Okonkwo. Vandermolen. Jane Hall")] * 3)
    words = ordinary_words(pl.concat([texts, pl.Series(["A loggia faces south"])]))
    assert {"sunny", "porches", "painted", "loggia"} <= words
    assert not {"zbigniew", "okonkwo", "vandermolen", "jane", "hall"} & words


def test_remarks_in_capitals_teach_words_and_store_no_name(sales):
    model = toft.fit(sales[:1100].with_columns(pl.col("PublicRemarks").str.to_uppercase()), trees=False)
    assert "needs work" in model.record.terms
    stored = " ".join([*model.record.terms, *model.record.sales["remarks"]])
    assert "zbigniew" not in stored
    assert "okonkwo" not in stored


def test_a_denial_earns_nothing_and_no_words_change_the_width(sales, fitted):
    homes = as_homes(sales[1300:1340]).drop("parcel_id")

    def valued(text):
        return fitted.value(homes.with_columns(PublicRemarks=pl.lit(text, pl.String)))

    plain = valued("Sunny porch.")["value"]
    assert (valued("Sunny porch. Renovated.")["value"] > plain).all()
    assert valued("Sunny porch. Not renovated.")["value"].equals(plain)
    assert (valued("Sunny porch. Needs work.")["value"] < plain).all()
    assert valued("Sunny porch. Needs no work.")["value"].equals(plain)
    praised = valued("Renovated kitchen and roof, sunny porch, level yard, quiet street.")
    assert np.allclose(praised["fsd"], valued(None)["fsd"], atol=1e-3)


def test_remarks_lower_the_error_and_their_absence_costs_nothing(sales, fitted, without):
    held = sales[1300:]
    plain_error, _ = trial(without, held)
    error, coverage = trial(fitted, held)
    assert error < 0.65 * plain_error
    assert coverage > 0.9
    error, coverage = trial(fitted, held.drop("PublicRemarks"))
    assert error < 1.03 * plain_error
    assert 0.86 < coverage < 0.97


def test_shuffled_remarks_are_left_out(sales, without):
    model = toft.fit(sales[:1300].with_columns(pl.col("PublicRemarks").shuffle(seed=1)), trees=False)
    assert not model.record.terms
    assert "say too little" in model.notes[-1]
    assert model.held_out.equals(without.held_out)


@pytest.mark.parametrize("sentence", FORBIDDEN)
def test_a_price_a_name_and_a_protected_term_reach_no_value(sales, fitted, sentence):
    homes = as_homes(sales[1300:1320]).with_columns(PublicRemarks=pl.lit("Well kept, sunny porch, level yard."))
    added = homes.with_columns(pl.col("PublicRemarks") + " " + sentence.removeprefix("Shown with "))
    assert fitted.value(added)["value"].equals(fitted.value(homes)["value"])


def test_the_file_holds_no_remarks_and_no_forbidden_or_rare_word(fitted):
    with zipfile.ZipFile(io.BytesIO(store.as_bytes(fitted))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    texts = [
        pl.read_parquet(content).write_json() if name.endswith(".parquet") else content.decode("latin-1")
        for name, content in members.items()
    ]
    whole = " ".join(texts).lower()
    assert "needs work" in whole
    for word in ("499,000", "reduced", "zbigniew", "okonkwo", "families", "young", "synagogue", "frenzy", "xylophone"):
        assert word not in whole
    assert "needs work throughout" not in whole


def test_a_sale_is_scored_by_weights_that_never_saw_its_price(sales, fitted):
    own = sales[:1300].with_columns(valuation_date="sale_date")
    for rows in (own, own.drop("PublicRemarks")):
        values = fitted.value(rows).join(
            fitted.sales.with_columns(held=fitted.held_out["value"]), on=["parcel_id", "sale_date"]
        )
        assert np.allclose(values["value"], values["held"], rtol=1e-3)

    # Words that only one fold's homes have cannot score those homes, however dear they were.
    in_fold = pl.Series(folds_of(toft.read_sales(own).frame) == 0)
    marked = toft.read_sales(own).frame.with_columns(
        price=pl.when(in_fold).then(pl.col("price") * 1.2).otherwise("price"),
        remarks=pl.when(in_fold).then(pl.col("remarks") + " turret").otherwise("remarks"),
    )
    weights = toft.fit(marked, trees=False).record.terms["turret"][1:]
    assert weights[0] == 0
    assert min(weights[1:]) > 2


def test_a_small_market_with_remarks_states_its_real_error(sales):
    model = toft.fit(sales[:200], trees=False)
    assert model.record.terms
    assert model.to_dict()["error"] == pytest.approx(trial(model, sales[1300:])[0], rel=0.3)


def test_sales_added_in_steps_teach_what_one_fit_does(sales, fitted):
    grown = toft.fit([toft.fit(sales[:100], trees=False), sales[100:1300]])
    assert grown.record.terms.keys() == fitted.record.terms.keys()
    held = as_homes(sales[1700:])
    assert np.allclose(grown.value(held)["value"], fitted.value(held)["value"], rtol=1e-3)


def test_a_file_with_only_scores_keeps_what_the_remarks_gave(sales, fitted, tmp_path, monkeypatch):
    held = sales[1700:]
    error, _ = trial(fitted, held)
    scores = fitted.sales.with_columns(pl.col("remarks").alias(REMARKS_SCORE), remarks=pl.lit(None, pl.String))
    replace(fitted, record=replace(fitted.record, sales=scores)).save(tmp_path / "old.toft")
    new = sales[1250:1700].with_columns(pl.col("PublicRemarks") + " Wine cellar.")
    grown = toft.fit([tmp_path / "old.toft", new])
    assert len(grown.sales) <= 1700
    assert grown.sales["remarks"].null_count() == 0
    assert "cellar" in grown.record.terms
    assert trial(grown, held)[0] < 1.02 * error

    monkeypatch.setattr(store, "MODEL_VERSION", store.MODEL_VERSION + 1)
    with pytest.warns(match="older version"):
        reopened = toft.load(tmp_path / "old.toft")
    assert reopened.record.terms == fitted.record.terms
    assert trial(reopened, held)[0] == pytest.approx(error, rel=0.01)


def test_describe_shows_the_terms(fitted):
    effects = {one["term"]: one["effect"] for one in toft.describe(fitted).to_dict()["remarks"]}
    assert effects["needs"] < 0 < effects["renovated"]


def test_a_ruin_is_no_bargain(sales, fitted):
    ruins = sales[1300:].filter(pl.col("PublicRemarks").str.starts_with("Needs work"))
    listings = ruins.rename({"price": "asking_price", "sale_date": "valuation_date"})
    assert abs(toft.deals(fitted, listings).ranking["gap"].median()) < 0.04
    assert toft.deals(fitted, listings.drop("PublicRemarks")).ranking["gap"].median() > 0.15


def test_an_appraisal_has_a_line_and_the_words_that_counted(sales, fitted, tmp_path):
    home = sales.select("latitude", "longitude", "living_area", "beds", "baths").row(1400, named=True)
    ruin = fitted.appraise(
        home, remarks="<i>Needs work</i> throughout", what_if={"remarks": "Renovated kitchen and roof"}
    )
    assert ruin.value < 0.9 * fitted.appraise(home).value
    assert ruin.remarks["needs"] < 0
    assert "“needs”" in " ".join(ruin.notes)
    assert min(comp.adjustments["remarks"] / comp.price for comp in ruin.comps) < -0.1
    assert ruin.what_if[0].value == fitted.appraise(home, remarks="Renovated kitchen and roof").value
    toft.write(ruin, tmp_path / "ruin.html")
    assert "<i>Needs" not in (tmp_path / "ruin.html").read_text()
