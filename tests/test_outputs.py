"""No file is lost, and a full disk or an absurd cell gets one line."""

import io
import os
import stat
import subprocess
import sys
import zipfile

import polars as pl
import pytest
from xlsxwriter import Workbook

import toft
from toft.files import write_file, writing
from toft.sales import TABLES, write_chunks
from toft.sales.parse import numbers

posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions and limits")


@pytest.mark.parametrize("name", ["2023.csv", "notes", "notes.toft"])
def test_no_file_of_another_kind_is_replaced_by_a_model(run, model, tmp_path, name):
    toft.simulate(40).sales.write_csv(tmp_path / "2024.csv")
    (tmp_path / name).write_text("price\n1\n")
    ran = run("fit", "-o", tmp_path / name, tmp_path / "2024.csv")
    assert (ran.status, ran.err.count("\n"), "would be lost" in ran.err) == (2, 1, True)
    with pytest.raises(toft.ToftError, match="would be lost"):
        model.save(tmp_path / name)
    assert (tmp_path / name).read_text() == "price\n1\n"


@pytest.mark.parametrize(
    "words",
    [
        "check d --set-aside d/sales.geojson",
        "check d --clean link/sales.geojson",
        "map d -o d/sales.geojson",
        "value MODEL homes.csv -o new/../homes.csv",
        "value MODEL homes.csv -o twin.csv",
        "value MODEL homes.csv --join facts.csv -o new/../facts.csv",
        "check homes.csv --config toft.toml --clean facts.csv",
    ],
)
@posix
def test_no_spelling_of_an_output_reaches_an_input(run, market, model_file, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    sales = market.sales.head(60)
    write_chunks([sales], "d/sales.geojson")
    sales.drop("beds").write_csv("homes.csv")
    sales.select("parcel_id", "beds").write_csv("facts.csv")
    (tmp_path / "toft.toml").write_text('[read]\njoin = "facts.csv"')
    (tmp_path / "link").symlink_to("d")
    (tmp_path / "twin.csv").hardlink_to("homes.csv")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    ran = run(*(model_file if word == "MODEL" else word for word in words.split()))
    assert (ran.status, "is an input" in ran.err) == (2, True)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_file_is_an_input_only_of_the_call_that_reads_it(market, model, tmp_path):
    path = tmp_path / "values.csv"
    model.value(market.sales.head(3), output=path)
    with pytest.raises(toft.ToftError, match="is an input"):
        model.value(path, output=path)
    model.value(market.sales.head(2), output=path)
    assert len(pl.read_csv(path)) == 2


def test_a_model_is_not_named_as_a_table(model, tmp_path):
    with pytest.raises(toft.ToftError, match="another kind"):
        model.save(tmp_path / "2025.csv")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(tmp_path, mode):
    path = tmp_path / "values.csv"
    path.touch()
    path.chmod(mode)
    with writing(path) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


@posix
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "values.csv")
    with pytest.raises(toft.ToftError, match="a pipe"):
        write_file(tmp_path / "values.csv", "new")


@posix
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("chunks", [1, 2])
@pytest.mark.parametrize("suffix", TABLES)
def test_a_full_disk_gets_one_line_and_loses_nothing(market, tmp_path, suffix, chunks):
    import resource

    path = tmp_path / f"values{suffix}"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(toft.ToftError, match=r"^Cannot write `.*`: File too large\.$"):
            write_chunks([market.sales.head(200)] * chunks, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("length", [2, 100])
@pytest.mark.parametrize("cell", ["1.8e308", "-1.79e308", "9" * 40, 1.79e308])
def test_an_absurd_cell_is_no_number(cell, length):
    assert numbers(pl.Series([cell, *[type(cell)(7)] * length])).to_list() == [None, *[7] * length]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("cell", ["1.8e308", "1.79e308"])
def test_an_absurd_cell_in_any_column_is_named_and_moves_no_value(run, tmp_path, cell):
    sales = toft.simulate(60, gaps=0).sales.select("price", "living_area", "lot_area", "beds", "condition")
    for name, text in (("absurd", cell), ("blank", None)):
        cells = [column.cast(pl.String).scatter(row, text) for row, column in enumerate(sales)]
        pl.DataFrame(cells).write_csv(tmp_path / f"{name}.csv")
    fitted = run("fit", tmp_path / "absurd.csv", "-o", tmp_path / "market.toft", "--no-trees")
    valued = run("value", tmp_path / "market.toft", tmp_path / "absurd.csv", "-o", tmp_path / "values.csv")
    for name in sales.columns:
        assert f"1 cell in `{name}` held no number" in fitted.err
        assert f"1 cell in `{name}` held no number" in valued.err
    expected = toft.fit(tmp_path / "blank.csv", trees=False).value(tmp_path / "blank.csv")
    assert pl.read_csv(tmp_path / "values.csv", infer_schema=False)["value"].cast(float).equals(expected["value"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "words",
    [("ratio",), ("regress", "--formula", "log(price) ~ living_area"), ("backtest", "--folds", 2, "--no-trees")],
    ids=lambda words: words[0],
)
def test_a_study_names_an_absurd_cell(run, tmp_path, words):
    sales = toft.simulate(80, gaps=0).sales.select("price", "living_area", value=pl.col("living_area") * 200)
    cells = [column.cast(pl.String).scatter(row, "1.8e308") for row, column in enumerate(sales)]
    pl.DataFrame(cells).write_csv(tmp_path / "absurd.csv")
    ran = run(words[0], tmp_path / "absurd.csv", *words[1:])
    said = " ".join((ran.out + ran.err).split())
    assert ran.status == 0
    for name in ("price", "living_area"):
        assert said.count(f"1 cell in `{name}` held no number (such as `1.8e308`)") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on a process's data")
def test_a_small_file_cannot_exhaust_the_memory(model_file, tmp_path):
    with Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["price", 450_000])
        sheet.write("XFD1048576", "x")
    rows = io.BytesIO()
    pl.LazyFrame().select(price=pl.repeat(0.0, 100_000_000)).sink_parquet(rows)
    with zipfile.ZipFile(model_file) as real:
        header = real.read("toft.json")
    with (
        zipfile.ZipFile(tmp_path / "text.toft", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("toft.json", "w") as member,
    ):
        member.writelines([header, *[b" " * 10_000_000] * 30])
    with zipfile.ZipFile(tmp_path / "rows.toft", "w") as archive:
        for name in ("toft.json", "checksums.json", "record/record.json"):
            archive.writestr(name, header if name == "toft.json" else "{}")
        archive.writestr("record/sales.parquet", rows.getvalue())
    script = """
import resource, toft
toft.load, toft.read_sales([__import__("polars").DataFrame({"price": [1e5]})])
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 250_000_000,) * 2)
for read, name in [(toft.read_sales, "stray.xlsx"), (toft.load, "text.toft"), (toft.load, "rows.toft")]:
    try:
        read(name)
    except toft.ToftError as error:
        print(error)
"""
    said = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert "reaches to XFD1048576" in said
    assert said.count("unpacks to far more") == 2
