"""Tiny models of every kind, saved with the values that they gave. `make fixtures` runs this file.

It writes the folder of the current model version. Those of earlier versions stay, to show that their files still open.
"""

import json
import shutil
import tempfile
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

import toft

FOLDER = Path(__file__).parent / "model" / "formats"
OUTPUTS = ["value", "low", "high"]
SALES = 60

_RULES = """
[ladders.size]
column = "living_area"
cuts = [1000, 1500, 2500]
[ladders.view]
tokens = ["park", "lake", "ocean"]
[places]
village = "subdivision"
"""


def kinds(scratch):
    """The sales and options of each kind of model. A fit's size grows with its columns, so each has few."""
    rng = np.random.default_rng(0)
    sales = toft.simulate(SALES, years=1, repeats=0.15, gaps=0.05).sales.with_columns(
        view=rng.choice(["Lake, Park", "Park", "Ocean", "None", "Lake"], SALES),
        kind=rng.choice(["house", "condo", "townhouse", "duplex", "mobile home"], SALES),
        subdivision=pl.col("neighborhood") + " " + pl.Series(rng.choice(["North", "South"], SALES)),
        county=pl.when(pl.col("latitude") > pl.col("latitude").median()).then(pl.lit("Up")).otherwise(pl.lit("Down")),
    )
    located = ["price", "latitude", "longitude", "living_area"]
    dated = [*located, "sale_date", "parcel_id"]
    plane = sales.with_columns(
        latitude=(pl.col("latitude") * 111_000).round(), longitude=(pl.col("longitude") * -85_000).round()
    )
    metric = (pl.col("living_area") * 0.0929).round()
    (scratch / "toft.toml").write_text(_RULES)
    return {
        "trees": (sales.select(*dated, "year_built", concessions=500 * pl.col("beds")), {"trees": True}),
        "names": (sales.select("price", metric, "address", "city", "neighborhood"), {}),
        "tokens": (sales.select(*located, "view"), {"estimator": "residual"}),
        "published": (sales.select(*located, "beds", "view"), {"ladders": "published"}),
        "rules": (sales.select(*located, "view", "subdivision"), {"config": scratch / "toft.toml"}),
        "types": (sales.select(*dated, property_type="kind"), {}),
        "regions": (sales.select(*located, "county"), {"rungs": {"region": "county"}}),
        "derived": (sales.select(*located, "year_built"), {"places": "derived"}),
        "plane": (plane.select(located), {"estimator": "difference", "coordinate_unit": "m"}),
    }


def homes_like(sales):
    """Some of the sales, and unsold homes: larger, far larger, of no known size, and valued after the last sale."""
    unsold = sales.tail(4).drop("price", "sale_date", "parcel_id", "address", "concessions", strict=False)
    unsold = unsold.with_columns(pl.col("living_area") * pl.Series([1.1, 0.9, 4, None]))
    if "sale_date" in sales:
        later = [sales["sale_date"].max() + timedelta(days) for days in (-100, 400, 30, 0)]
        unsold = unsold.with_columns(valuation_date=pl.Series(later))
    return pl.concat([sales.head(2), unsold], how="diagonal_relaxed")


def _squeeze(path):
    """Compress every member, which Toft does not wait for."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
    return json.loads(members["toft.json"])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "made")
        for kind, (sales, options) in kinds(Path(scratch)).items():
            model = toft.fit(sales, output=made / f"{kind}.toft", **{"trees": False} | options)
            homes = homes_like(sales)
            homes.hstack(model.value(homes).select(OUTPUTS)).write_csv(made / f"{kind}.csv")
            header = _squeeze(made / f"{kind}.toft")
        folder = FOLDER / str(header.get("model_version", 1))
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(made, folder)
    print(f"Wrote {folder}.")


if __name__ == "__main__":
    main()
