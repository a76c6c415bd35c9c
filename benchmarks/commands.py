"""Seconds for every command, and for its Python function, on simulated markets with a vendor's headers.

    python benchmarks/commands.py [SALES ...]

The default sizes are 300, 20,000 and 190,000. A tenth as many homes are valued. The functions read the same files and
write the same output as the commands, in a process that has already imported what they need.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import polars as pl
from timing import timed

import toft

HEADERS = {"price": "Close Price", "sale_date": "Close Date", "living_area": "Living Area", "beds": "Bedrooms Total"}
HOME = {"latitude": 40, "longitude": -100, "living_area": 1800, "beds": 3}
TYPED = " ".join(f"{name}={fact}" for name, fact in HOME.items())
JOBS = {
    "check sales.csv": lambda: toft.check("sales.csv"),
    "check sales.csv --where living_area>1000": lambda: toft.check("sales.csv", where=["living_area>1000"]),
    "check sales.csv --join schools.csv --on postal_code --near to_centre=40,-100": lambda: toft.check(
        "sales.csv", join=["schools.csv"], on=["postal_code"], near={"to_centre": "40,-100"}
    ),
    "fit sales.csv -o m.toft": lambda: toft.fit("sales.csv").save("m.toft"),
    "value m.toft homes.csv -o values.csv": lambda: toft.value("m.toft", "homes.csv", output="values.csv"),
    "value m.toft homes.csv --explain -o values.csv": lambda: toft.value(
        "m.toft", "homes.csv", explain=True, output="values.csv"
    ),
    "value m.toft homes.csv --own-sales neighbour -o values.csv": lambda: toft.value(
        "m.toft", "homes.csv", own_sales="neighbour", output="values.csv"
    ),
    "value m.toft listings.csv -o values.csv": lambda: toft.value("m.toft", "listings.csv", output="values.csv"),
    f"appraise m.toft {TYPED}": lambda: toft.appraise("m.toft", **HOME),
    f"appraise m.toft {TYPED} --listings listings.csv --audience client -o page.html": lambda: toft.write(
        toft.appraise("m.toft", listings="listings.csv", audience="client", **HOME), "page.html"
    ),
    "deals m.toft listings.csv": lambda: toft.deals("m.toft", "listings.csv"),
    "activity sales.csv listings.csv": lambda: toft.activity(["sales.csv", "listings.csv"]),
    "index m.toft": lambda: toft.index("m.toft"),
    "describe m.toft": lambda: toft.describe("m.toft"),
    "backtest sales.csv --windows 1": lambda: toft.backtest("sales.csv", windows=1),
    "ratio m.toft": lambda: toft.ratio("m.toft"),
    "monitor m.toft new.csv": lambda: toft.monitor("m.toft", "new.csv"),
    "report m.toft -o page.html": lambda: toft.write(toft.report("m.toft"), "page.html"),
    "explore sales.csv -o page.html": lambda: toft.write(toft.explore("sales.csv"), "page.html"),
    "map sales.csv -o page.html": lambda: toft.write(toft.map("sales.csv"), "page.html"),
    "regress sales.csv": lambda: toft.regress("sales.csv"),
    "regress sales.csv --absorb postal_code --cluster neighborhood": lambda: toft.regress(
        "sales.csv", absorb="postal_code", cluster="neighborhood"
    ),
    "regress sales.csv --errors spatial": lambda: toft.regress("sales.csv", errors="spatial"),
    "bayes sales.csv": lambda: toft.bayes("sales.csv"),
    "bayes sales.csv --model city_intercepts --group city --group neighborhood": lambda: toft.bayes(
        "sales.csv", "city_intercepts", group=["city", "neighborhood"]
    ),
    "simulate -n {size} -o made.csv": lambda: toft.simulate(size).sales.write_csv("made.csv"),
}


def command(line):
    words = [Path(sys.executable).with_name("toft"), *line.split()]
    return timed(lambda: subprocess.run(words, check=True, capture_output=True)).wall


def write_files(size):
    """Write the sales, a tenth as many later sales, homes and listings, and a table of schools by postal code."""
    tenth = size // 10
    sales = toft.simulate(size + tenth, years=5, asking_prices=True, seed=2027).sales
    sales.tail(tenth).write_csv("new.csv")
    sales = sales.head(size)
    sales.with_columns(pl.col("sale_date").dt.strftime("%m/%d/%Y")).rename(HEADERS).write_csv("sales.csv")
    listings = sales.head(tenth).drop("price", "sale_date", "list_date")
    listings.with_columns(status=pl.lit("Active")).write_csv("listings.csv")
    listings.drop("asking_price", "days_on_market").write_csv("homes.csv")
    schools = sales.select(pl.col("postal_code").unique().sort())
    schools.with_columns(school_rating=pl.int_range(pl.len()) % 10).write_csv("schools.csv")


sizes = [int(word) for word in sys.argv[1:]] or [300, 20_000, 190_000]
print(f"toft --help: {min(command('--help') for _ in range(5)):.2f} s, the best of five")
for size in sizes:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_files(size)
        for line, function in JOBS.items():
            whole = command(line.format(size=size))
            if size == sizes[0]:
                function()
            print(f"{size:9,}  command {whole:6.2f}  Python {timed(function).wall:6.2f}  {line}", flush=True)
