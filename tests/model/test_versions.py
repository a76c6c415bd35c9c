"""Files that earlier versions wrote open whole, and those of this version give the values that they gave."""

import io
import shutil
import zipfile

import polars as pl
import pytest
from saved_models import FOLDER, OUTPUTS, kinds

import toft
from toft.markets import value_each as markets_value
from toft.model import MODEL_VERSION, training
from toft.model.file import store

CURRENT = FOLDER / str(MODEL_VERSION)
OLDER = [FOLDER / "1.toft", *(path for path in sorted(FOLDER.glob("*/*.toft")) if path.parent != CURRENT)]


def label(path):
    return str(path.relative_to(FOLDER))


@pytest.fixture
def fits(monkeypatch):
    """The number of sales in each fit of a record."""
    counts = []
    real = training.fit_sales

    def counted(sales, *arguments):
        counts.append(len(sales))
        return real(sales, *arguments)

    monkeypatch.setattr(training, "fit_sales", counted)
    monkeypatch.setattr(store, "_last_refit", {})
    return counts


def test_this_version_has_a_file_of_every_kind(tmp_path):
    assert {path.stem for path in CURRENT.glob("*.toft")} == set(kinds(tmp_path)), "Run `make fixtures`."


@pytest.mark.parametrize("path", sorted(CURRENT.glob("*.toft")), ids=label)
def test_a_file_of_this_version_gives_the_values_that_it_gave(path, fits):
    """If this fails, a stored fit has changed its meaning. Raise `MODEL_VERSION`, and run `make fixtures`."""
    then = pl.read_csv(path.with_suffix(".csv"))
    now = toft.value(path, then.drop(OUTPUTS))
    assert now.select(OUTPUTS).to_numpy() == pytest.approx(then.select(OUTPUTS).to_numpy(), rel=1e-3, nan_ok=True)
    assert not fits


def stored_sales(path):
    with zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/sales.parquet"))
        return pl.read_parquet(io.BytesIO(archive.read(name)))


@pytest.mark.parametrize("path", OLDER, ids=label)
def test_an_older_file_opens_with_all_its_sales(path, fits):
    with pytest.warns(toft.ToftWarning, match="toft fit .* -o NEW.toft"):
        model = toft.load(path)
    assert model.record.sales.equals(stored_sales(path))
    assert len(model.sales) == len(model.record.sales)
    then = pl.read_csv(path.with_suffix(".csv"))
    now = toft.value(path, then.drop(OUTPUTS))
    assert (now["value"] / then["value"]).median() == pytest.approx(1, abs=0.15)
    assert len(fits) == 1


def test_an_older_file_keeps_its_settings_and_units():
    rules = store.ModelFile.open(FOLDER / "1" / "rules.toft").record()
    assert rules.settings.rungs == {"village": "subdivision"}
    assert [rule.cuts or rule.tokens for rule in rules.settings.rules] == [
        (1000, 1500, 2500),
        ("park", "lake", "ocean"),
    ]
    assert not rules.settings.trees
    assert store.ModelFile.open(FOLDER / "1" / "names.toft").record().schema.area_unit == "sqm"


def test_only_fitting_again_on_purpose_applies_todays_screen(run, tmp_path):
    ran = run("fit", FOLDER / "1" / "unscreened.toft", "-o", tmp_path / "new.toft")
    assert "Set aside 1 of the model's own: nominal price (first: 10 on" in ran.err
    assert toft.load(tmp_path / "new.toft").sales["price"].min() > 10


def test_a_command_says_how_to_save_the_new_fit_and_that_works(run, tmp_path, fits):
    old = shutil.copy(FOLDER / "1" / "plane.toft", tmp_path)
    opened = run("describe", old, "--json")
    assert opened.err.count("\n") == 1
    assert f"`toft fit {old} -o NEW.toft`" in opened.err
    assert run("fit", old, "-o", tmp_path / "new.toft", "--json").json["moved"]["homes"] == opened.json["sales"]
    assert run("describe", tmp_path / "new.toft").err == ""
    assert (tmp_path / "plane.toft").read_bytes() == (FOLDER / "1" / "plane.toft").read_bytes()
    assert len(fits) == 2


def test_an_older_folder_fits_each_market_once_and_can_be_saved(run, tmp_path, fits, monkeypatch):
    old = shutil.copytree(FOLDER / "1" / "counties", tmp_path / "old")
    files = {path: path.read_bytes() for path in old.iterdir()}
    homes = [stored_sales(old / f"{name}.toft").with_columns(County=pl.lit(name)) for name in ("king", "pierce")]
    pl.concat(homes).sample(fraction=1, shuffle=True, seed=0).write_parquet(tmp_path / "homes.parquet")
    monkeypatch.setattr(markets_value, "_ROWS_A_CHUNK", 25)
    ran = run("value", old, tmp_path / "homes.parquet", "-o", tmp_path / "old.csv")
    assert ran.err.count("older version") == 1
    assert fits == [32, 32]

    saved = run("fit", old, "-o", tmp_path / "new", "--workers", 1, "--json")
    assert saved.json["counts"] == {"fitted": 2}
    assert "3 sales of `Tiny`" in saved.err
    assert (
        "older version"
        not in run("value", tmp_path / "new", tmp_path / "homes.parquet", "-o", tmp_path / "new.csv").err
    )
    values = [pl.read_csv(tmp_path / name)["value"].to_numpy() for name in ("old.csv", "new.csv")]
    assert values[0] == pytest.approx(values[1], rel=1e-6)
    assert {path: path.read_bytes() for path in old.iterdir()} == files
