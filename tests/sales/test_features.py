"""Places, codes, units and personal text: what becomes of the columns that a header does not settle."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest
from scipy import stats

import toft
from toft import ToftError
from toft.sales import extended
from toft.sales.columns.sample import explained
from toft.sales.homes import home_from_facts, read_homes
from toft.sales.io import Cells
from toft.sales.parse import is_home

SQUARE_FEET = 1 / 0.09290304
POINTS = ["latitude", "longitude"]


def made_up_words(count, seed):
    rng = np.random.default_rng(seed)
    syllables = ["zor", "vek", "lun", "tash", "qui", "mor", "dre", "pal", "oth", "wen"]
    return np.array(["".join(rng.choice(syllables, 3)).title() for _ in range(count)])


def drawn(levels, count=300, seed=1):
    return pl.Series(np.random.default_rng(seed).choice(levels, count))


@pytest.fixture(scope="module")
def tiles(town):
    """The tile of each sale, of 16, under a code that has nothing to do with its position."""
    row = ((town["latitude"] - 42.3) / 0.0125).floor().clip(0, 3)
    column = ((town["longitude"] + 71.1) / 0.0125).floor().clip(0, 3)
    codes = np.random.default_rng(0).permutation(16) * 10 + 4100
    return pl.Series(codes[(4 * row + column).cast(int).to_numpy()])


def test_what_levels_explain_agrees_with_an_analysis_of_variance():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 8, 200)
    values = rng.normal(size=200) + 0.12 * levels
    p_value = stats.f_oneway(*(values[levels == level] for level in range(8))).pvalue
    assert explained(values, levels).z == pytest.approx(stats.norm.isf(p_value), abs=0.05)


@pytest.mark.parametrize(("header", "dropped"), [("c7", []), ("c7", POINTS), ("Market Area", POINTS)])
def test_a_code_that_explains_prices_by_location_is_the_neighbourhood(town, tiles, header, dropped):
    sales = toft.read_sales(town.with_columns(tiles.alias(header), c8=drawn([310, 520, 730, 940])).drop(dropped))
    assert sales.schema.roles["neighborhood"] == header
    assert sales.schema.extras["c8"] == "number"
    assert read_homes(pl.DataFrame({header: [tiles[0]]}), sales.schema).frame["neighborhood"][0] == str(tiles[0])


def test_a_code_that_is_no_place_is_a_category_and_a_quantity_stays_one(town):
    code = drawn([110, 120, 130, 140, 150, 160])
    fee = drawn([110, 120, 130, 140, 150, 160], seed=2)
    price = (town["price"] * (1 + 0.3 * (code % 20 == 0)) * (fee / 130)).round()
    sales = toft.read_sales(town.with_columns(price=price, c1=code, c2=fee))
    assert sales.schema.extras == {"grade": "number", "c1": "category", "c2": "number"}
    assert "neighborhood" not in sales.schema.roles


def test_a_better_filled_place_wins(town, tiles):
    sparse = pl.when(pl.int_range(300) < 40).then(pl.lit("Old Town")).otherwise(pl.lit("Other"))
    sales = town.with_columns(Neighbourhood=sparse, Subdivision="Plat " + tiles.cast(pl.String))
    assert toft.read_sales(sales).schema.roles["neighborhood"] == "Subdivision"
    assert (
        toft.read_sales(sales.rename({"Neighbourhood": "neighborhood"})).schema.roles["neighborhood"] != "Subdivision"
    )


def test_a_code_and_its_description_are_one_feature(town):
    wall = drawn([1, 2, 3])
    quality = {5: "Poor", 6: "Fair", 7: "Average", 8: "Good", 9: "Excellent"}
    sales = toft.read_sales(
        town.with_columns(
            wall=wall,
            wall_desc=wall.replace_strict({1: "Brick", 2: "Frame", 3: "Stucco"}),
            grade_desc=pl.col("grade").replace_strict(quality),
        )
    )
    assert sales.schema.extras == {"grade": "number", "wall_desc": "category"}
    assert sales.ignored["wall"] == "says the same as `wall_desc`"


def test_an_address_in_parts_is_joined_in_sales_and_in_homes(town):
    parts = {
        "StreetNumber": pl.int_range(1, 301),
        "StreetDirPrefix": drawn(["N", "S"]),
        "StreetName": drawn(["Elm", "5th"]),
        "StreetSuffix": pl.lit("Ave"),
        "UnitNumber": pl.when(pl.int_range(300) == 0).then(pl.lit("4B")),
    }
    table = town.with_columns(**parts)
    sales = toft.read_sales(table)
    first, second = table.head(2).select("StreetDirPrefix", "StreetName").rows()
    expected = [f"1 {' '.join(first)} Ave #4B", f"2 {' '.join(second)} Ave"]
    assert sales.frame["address"].head(2).to_list() == expected
    assert list(sales.schema.extras) == ["grade"]
    assert read_homes(table.head(2), sales.schema).frame["address"].to_list() == expected


@pytest.mark.parametrize(
    ("form", "city", "postal_code"),
    [
        ("{} Elm St, Apt 4, Fort Worth, TX 76101-1234, USA", "Fort Worth", "76101"),
        ("Lindenweg {}, 80331 München", "Munchen", "80331"),
        ("{} High Street, Leeds, LS1 4AP", "Leeds", "LS1 4AP"),
        ("{} Elm St Woburn MA 01801", None, "01801"),
        ("{} Elm St, Unit B", None, None),
    ],
)
def test_town_and_postal_code_are_taken_out_of_whole_addresses(town, form, city, postal_code):
    lines = pl.Series("Full Address", [form.format(number) for number in range(1, 61)])
    sales = toft.read_sales(town.head(60).drop("city", "postal_code").with_columns(lines))
    home = home_from_facts({"address": form.format(900)}, sales.schema)
    for frame in (sales.frame, home.frame):
        first = frame.row(0, named=True)
        assert (first.get("city"), first.get("postal_code")) == (city, postal_code)
    assert "Full Address" not in sales.schema.features
    if city:
        assert home_from_facts({"address": lines[0], "city": "Avon"}, sales.schema).frame["city"][0] == "Avon"


def test_a_lot_is_read_from_its_sides_and_never_from_its_number(town):
    sides = ["60x120", "50 X 100", "40' x 90'", "50x100x70x120", "20m x 30m", "50x100x70"] * 50
    table = town.drop("lot_area").with_columns(
        pl.Series("Lot Dimensions", sides), pl.int_range(2000, 2300).alias("Lot #")
    )
    sales = toft.read_sales(table)
    assert sales.frame["lot_area"].head(6).to_list() == pytest.approx([7200, 5000, 3600, 6600, 600 * SQUARE_FEET, None])
    assert home_from_facts({"Lot Dimensions": "30x100"}, sales.schema).frame["lot_area"][0] == 3000


@pytest.mark.parametrize("space", ["", " "])
def test_reso_fields_are_read_in_both_spellings(town, space):
    table = town.drop("lot_area", "baths").with_columns(
        LotSizeArea=pl.Series([700, 700, 0.5] * 100, dtype=pl.Float64),
        LotSizeUnits=pl.Series([f"Square{space}Meters", f"Square{space}Meters", "Acres"] * 100),
        AssociationFee=pl.Series([100, 120, 600] * 100),
        AssociationFeeFrequency=pl.Series(["Monthly", "Monthly", f"Semi{space}Annually"] * 100),
        BathroomsFull=1,
        BathroomsHalf=pl.Series([1, 0] * 150),
        BathroomsTotalInteger=pl.Series([2, 1] * 150),
        Concessions=pl.lit("Yes"),
        ConcessionsAmount=2500,
    )
    sales = toft.read_sales(table)
    facts = ["lot_area", "AssociationFee", "baths", "concessions"]
    expected = [[700 * SQUARE_FEET, 100, 1.5, 2500], [700 * SQUARE_FEET, 120, 1, 2500], [21_780, 100, 1.5, 2500]]
    np.testing.assert_allclose(sales.frame.select(facts).head(3), expected)
    np.testing.assert_allclose(read_homes(table.head(3), sales.schema).frame.select(facts), expected)
    assert home_from_facts({"LotSizeArea": 700}, sales.schema).frame["lot_area"][0] == pytest.approx(700 * SQUARE_FEET)
    assert home_from_facts({"lot_area": 700}, sales.schema).frame["lot_area"][0] == 700
    assert is_home(f"Residential{space}Lease") is False
    assert is_home(f"Stock{space}Cooperative")


@pytest.mark.parametrize(("median", "beds", "unit"), [(280, 1, "sqft"), (350, 6, "sqm"), (90, 3, "sqm")])
def test_a_guessed_unit_is_checked_against_bedrooms_and_told(town, median, beds, unit):
    area = (town["living_area"] * median / town["living_area"].median()).round()
    sales = toft.read_sales(town.with_columns(living_area=area, beds=beds))
    assert sales.schema.area_unit == unit
    assert any(note.startswith("Areas are taken to be") for note in sales.notes)


def test_an_area_that_suits_neither_unit_is_asked_about(town):
    table = town.drop("beds").with_columns(
        living_area=(pl.col("living_area") * 0.22).round(), property_type=pl.lit("House")
    )
    with pytest.raises(ToftError, match="square feet or square metres") as asked:
        toft.read_sales(table)
    assert [choice.option.value for choice in asked.value.choices] == ["sqft", "sqm"]
    assert not toft.read_sales(table, area_unit="sqm").notes
    assert toft.read_sales(table.with_columns(property_type=pl.lit("Flat"))).schema.area_unit == "sqft"


def test_a_coordinate_system_must_fit_the_points(town):
    from pyproj import Transformer

    east, north = Transformer.from_crs(4326, 26986, always_xy=True).transform(town["longitude"], town["latitude"])
    projected = town.with_columns(longitude=pl.Series(east), latitude=pl.Series(north))
    assert toft.read_sales(projected, crs="EPSG:26986").frame["latitude"][0] == pytest.approx(town["latitude"][0])
    for table, crs in [(projected, "EPSG:4326"), (projected, "EPSG:2249"), (town, "EPSG:26986")]:
        with pytest.raises(ToftError, match=f"crs.*{crs}"):
            toft.read_sales(table, crs=crs)


def test_personal_text_stays_out_under_any_header(town):
    given = drawn(made_up_words(6, 0))
    family = drawn(made_up_words(5, 1), seed=2)
    finish = drawn(["Ziegel Massiv", "Holz Fertigbau"], seed=3)
    personal = {
        "c1": given + " " + family,
        "c2": (family + ", " + drawn(made_up_words(6, 2), seed=4)).str.to_uppercase(),
        "c3": drawn(made_up_words(60, 3)),
        "c4": drawn([f"{first}{second}" for first in "王李张刘陈" for second in "伟芳娜敏静"]),
        "c5": drawn(["gate 4417", "lockbox 9930", "none"]),
        "c6": drawn([2065550100 + number for number in range(9)]),
        # These two are each in one town, so they explain prices.
        "c7": pl.when(pl.col("city") == "Côte Sud").then(pl.lit("Mary Zorvek")).otherwise(pl.lit("Tashmor Garcia")),
        "House Occupier": drawn(["John Zorvek", "Maria Lunqui", "Dre Pal"]),
    }
    price = (town["price"] * (1 + 0.4 * (finish == "Ziegel Massiv"))).round()
    honest = {
        "c8": finish,
        "c9": drawn(["Brick Veneer", "Wood Frame"]),
        "School": drawn(["John Muir", "Ann Lee"], seed=5),
    }
    sales = toft.read_sales(town.with_columns(**personal, **honest, price=price))
    assert list(sales.schema.extras) == ["grade", *honest]
    assert "c1" in toft.read_sales(town.with_columns(c1=personal["c1"]), use=["c1"]).schema.extras


def test_a_model_stores_no_rare_text(town, edited, tmp_path):
    table = town.head(40).with_columns(
        roof=drawn(["Shingle", "Tile"], 40),
        view=drawn(["Lake, Park", "Lake", "Park, River"], 40),
        fee=drawn(["100", "250", "310"], 40),
    )
    table = edited(table, [0], roof="ask Zorvek", view="Lake, Lunqui", fee="ring Tashmor")
    table = edited(table, [1], roof="Slate")
    model = toft.fit(table, trees=False, output=tmp_path / "town.toft")
    with zipfile.ZipFile(tmp_path / "town.toft") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    stored = "".join(
        str(pl.read_parquet(io.BytesIO(part)).rows()) if name.endswith("parquet") else part.decode(errors="ignore")
        for name, part in parts.items()
    )
    assert "Slate" in stored
    assert not [name for name in ("Zorvek", "Lunqui", "Tashmor") if name in stored]
    again = extended(model.record.as_sales(), Cells.whole(table.drop("parcel_id", *POINTS), "again"))
    assert len(again) == 40
    assert "without its own sale" in model.value(table.head(1))["flags"][0]


@pytest.mark.parametrize(
    "header", ["Widow Exemption", "DIS_VET", "HMSTD", "Over 65 Flag", "BlindEx", "FICO", "Employer", "Keypad", "LBX"]
)
def test_a_fact_about_the_owner_is_no_feature_however_much_it_moves_prices(town, header):
    marked = drawn([0, 0, 0, 1])
    sales = toft.read_sales(town.with_columns(marked.alias(header), price=pl.col("price") * (1 - 0.1 * marked)))
    assert list(sales.schema.extras) == ["grade"]


def test_door_codes_and_words_about_people_are_known_by_their_cells(town):
    rng = np.random.default_rng(0)
    columns = {
        "q1": rng.integers(1000, 10_000, 300),
        "q2": drawn(["None", "Widower", "Veteran"]),
        "q3": rng.lognormal(7.5, 0.5, 300).round(),
        "Senior Community": drawn(["Y", "N"]),
    }
    sales = toft.read_sales(town.with_columns(**columns))
    assert sales.ignored == {"q1": "may be codes of entry", "q2": "a person's details"}


def test_no_numbering_of_rows_is_a_feature(town):
    rng = np.random.default_rng(0)
    filtered = np.sort(rng.choice(3000, 300, replace=False))
    numberings = {
        "steps": 5 * np.arange(300),
        "wide": np.sort(rng.choice(10**5, 300, replace=False))[::-1],
        "twice": np.tile(filtered[:150], 2),
        "shuffled": rng.permutation(filtered) * 10.0,
    }
    measures = {"xq": rng.integers(0, 3000, 300), "xr": rng.lognormal(10, 1, 300).round()}
    sales = toft.read_sales(town.with_columns(**numberings, **measures, sea_distance=filtered // 3 * 7 + 1))
    assert sales.ignored == dict.fromkeys(numberings, "an id")


def test_the_finished_area_comes_before_the_whole_building_s_unless_it_is_mostly_unknown(town):
    area = pl.col("living_area")
    reso = town.with_columns(BuildingAreaTotal=area + 900, AboveGradeFinishedArea=area).drop("living_area")
    assert toft.read_sales(reso).schema.roles["living_area"] == "AboveGradeFinishedArea"
    sparse = reso.with_columns(pl.when(pl.col("beds") == 1).then("AboveGradeFinishedArea"))
    assert toft.read_sales(sparse).schema.roles["living_area"] == "BuildingAreaTotal"


@pytest.mark.parametrize(
    ("written", "read"), [([2.1, 2.2, 3.0, 1.5], [2.5, 3.0, 3.0, 1.5]), ([2.2, 1.8, 2.5, 2.25], [2.2, 1.8, 2.5, 2.25])]
)
def test_half_baths_may_be_counted_after_the_point(town, written, read):
    sales = toft.read_sales(town.with_columns(baths=pl.Series(written * 75)))
    assert sales.frame["baths"].to_list() == read * 75
    assert home_from_facts({"baths": "2.1"}, sales.schema).frame["baths"][0] == 2.5


@pytest.mark.parametrize("unit", ["kr/mån", "Kč měsíčně"])
def test_a_fee_with_its_unit_in_any_language_is_a_number(town, unit):
    fees = np.random.default_rng(0).integers(1000, 4000, 300)
    written = [f"{fee // 1000} {fee % 1000:03} {unit}" for fee in fees]
    assert toft.read_sales(town.with_columns(avgift=pl.Series(written))).frame["avgift"].to_list() == fees.tolist()


def test_the_user_may_say_that_a_column_holds_numbers(town):
    frame = town.with_columns(Decks=drawn(["2 large", "1 small", "1 large", "3 small"]))
    assert toft.read_sales(frame).schema.extras["Decks"] == "category"
    assert set(toft.read_sales(frame, numbers=["decks"]).frame["Decks"]) == {1, 2, 3}
