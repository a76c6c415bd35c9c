"""The manual's examples print what it shows, its links lead somewhere, and its reference is current."""

import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

ROOT = Path(__file__).parents[1]
manual = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/examples.py")))
PAGES = manual.PAGES
WITH_EXAMPLES = [page for page in PAGES if page not in manual.SETUP and manual.EXAMPLE.search(page.read_text("utf-8"))]


def check_outputs(page, folder):
    shown, printed = map(manual.EXAMPLE.finditer, (page.read_text("utf-8"), manual.rerun(page, folder)))
    for old, new in zip(shown, printed, strict=True):
        assert manual.agree(old[0], new[0]), f"Run `make examples`. {page.name} has\n{old[0]}but Toft gives\n{new[0]}"


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files that the manual tells a reader to make."""
    folder = tmp_path_factory.mktemp("examples")
    for page in manual.SETUP:
        check_outputs(page, folder)
    return folder


def test_both_pages_make_the_same_files():
    commands = re.compile(r"^(toft (?:simulate|fit) .*?) *(?:#|$)", re.M)
    readme, install = (commands.findall(page.read_text("utf-8")) for page in manual.SETUP)
    assert len(readme) == 2
    assert readme == install


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_print_what_is_shown(page, examples, tmp_path):
    check_outputs(page, shutil.copytree(examples, tmp_path / "here"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_output_follows_an_example(page):
    assert "```output" not in manual.EXAMPLE.sub("", page.read_text("utf-8"))


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("Value  99,980\n──\nFSD 11.0%, on 2023-12-30, from 1,094 sales, -0.257", True),
        ("Value  104,000\n───\nFSD 10.9%, on 2023-12-30, from 1,094 sales, -0.257", False),
        ("Value  100,200\n───\nFSD 11.9%, on 2023-12-30, from 1,094 sales, -0.257", False),
        ("Value  100,200\n───\nFSD 10.9%, on 2024-12-30, from 1,094 sales, -0.257", False),
        ("Value  100,200\n───\nFSD 10.9%, on 2023-12-30, from 1,095 sales, -0.257", False),
        ("Value  100,200\n───\nFSD 10.9%, on 2023-12-30, from 1,094 sales, 0.257", False),
        ("Price  100,200\n───\nFSD 10.9%, on 2023-12-30, from 1,094 sales, -0.257", False),
    ],
)
def test_a_stale_output_is_noticed_and_rounding_is_not(printed, agrees):
    assert manual.agree("Value  100,200\n───\nFSD 10.9%, on 2023-12-30, from 1,094 sales, -0.257", printed) == agrees


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def keys(tree):
    if isinstance(tree, dict):
        return {*tree, *keys(list(tree.values()))}
    return {key for branch in tree for key in keys(branch)} if isinstance(tree, list) else set()


def test_the_json_has_the_fields_that_are_listed(examples, tmp_path, monkeypatch, run):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "here"))
    later = pl.read_csv("listings.csv").drop("status", "list_date", "days_on_market")
    later.with_columns(price=pl.col("asking_price") + 1000, sale_date=pl.date(2024, 6, 1)).write_csv("later.csv")
    arguments = {
        "check": "sales.csv",
        "fit": "market.toft sales.csv --no-trees -o refitted.toft",
        "value": "market.toft listings.csv --previous asking_price",
        "appraise": "market.toft parcel_id=P17",
        "deals": "market.toft listings.csv",
        "index": "market.toft",
        "activity": "sales.csv listings.csv",
        "describe": "market.toft",
        "backtest": "sales.csv --windows 1 --no-trees",
        "ratio": "market.toft",
        "monitor": "market.toft later.csv",
        "regress": "sales.csv --formula price~beds --boxcox --bootstrap 20 --cv 2",
        "bayes": "sales.csv --model linear --home beds=2",
        "map": "sales.csv --pixels 100",
    }
    section = (ROOT / "docs/outputs.md").read_text(encoding="utf-8").partition("\n## JSON\n")[2]
    listed = dict(re.findall(r"^- \*\*(\w+):\*\*(.*?)(?=^- |\Z)", section, re.M | re.S))
    assert listed.keys() == arguments.keys()
    for command, text in listed.items():
        printed = run(command, *arguments[command].split(), "--json").json
        assert set(re.findall(r"`([^`]+)`", text)) - keys(printed) == set(), command


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["TARGET"].read_text(encoding="utf-8") == script["page"](), "Run `make reference`."
