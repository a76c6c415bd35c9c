"""Toft beside CatBoost, GPBoost and LightGBM on a folder of markets: error, time to fit, and homes valued a second.

    pip install catboost gpboost
    python benchmarks/peers.py DATA/markets [MARKET ...] [--split forward] [--peers catboost gpboost lightgbm]

The peers are timed on arrays that are already in memory. `toft` is timed on frames in memory, reading and screening
included. `toft command` and `catboost process` are whole processes, from start-up to the written file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from splits import SPLITS, markets, split

import toft
from toft.numerics.metres import Plane
from toft.numerics.metrics import log_error
from toft.numerics.threads import cores

LARGE = 10_000
MOST_FOR_GPBOOST = 100_000
CATBOOST = {
    "iterations": 2000,
    "one_hot_max_size": 16,
    "thread_count": cores(),
    "verbose": 0,
    "allow_writing_files": False,
}
CATBOOST_FIT = """
import catboost, pandas
sales = pandas.read_csv("sales.csv")
target = sales.pop("target")
catboost.CatBoostRegressor(**{settings}).fit(sales, target, cat_features={texts}).save_model("model.cbm")
"""
CATBOOST_PREDICT = """
import catboost, pandas
model = catboost.CatBoostRegressor().load_model("model.cbm")
pandas.DataFrame({"target": model.predict(pandas.read_csv("homes.csv"))}).to_csv("values.csv")
"""


class Task:
    """What every peer sees: all the columns, rotated coordinates, and log price less its linear trend."""

    def __init__(self, sales, homes):
        both = pl.concat([sales.drop("price"), homes.rename({"valuation_date": "sale_date"})])
        both = both.drop("parcel_id", strict=False).with_columns(pl.col("sale_date").cast(pl.Int32))
        texts = [name for name, kind in both.schema.items() if kind == pl.String or name == "postal_code"]
        both = both.with_columns(pl.col(texts).rank("dense").fill_null(0).cast(pl.Int32))
        self.points = None
        if "latitude" in both:
            degrees = both["latitude"].to_numpy(), both["longitude"].to_numpy()
            self.points = Plane.around(*degrees).metres(*degrees) / 1000
            turns = np.radians([30, 45, 60, 120, 135, 150])
            both = both.hstack(pl.DataFrame(self.points @ [np.cos(turns), np.sin(turns)]))
        self.table, self.texts, self.count = both, texts, len(sales)
        self.matrix, self.categories = both.to_numpy().astype(float), [both.columns.index(name) for name in texts]
        days, log_price = both["sale_date"].to_numpy(), np.log(sales["price"].to_numpy())
        trend = np.polyval(np.polyfit(days[: self.count], log_price, 1), days)
        self.target, self.trend = log_price - trend[: self.count], trend[self.count :]


def catboost(task):
    from catboost import CatBoostRegressor

    frame = task.table.to_pandas()
    model = CatBoostRegressor(**CATBOOST)
    yield
    yield model.fit(frame[: task.count], task.target, cat_features=task.texts)
    yield np.exp(model.predict(frame[task.count :]) + task.trend)


def catboost_process(task):
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        task.table[: task.count].with_columns(target=task.target).write_csv(Path(folder, "sales.csv"))
        task.table[task.count :].write_csv(Path(folder, "homes.csv"))
        yield
        yield run([sys.executable, "-c", CATBOOST_FIT.format(settings=CATBOOST, texts=task.texts)])
        run([sys.executable, "-c", CATBOOST_PREDICT])
        yield np.exp(pl.read_csv(Path(folder, "values.csv"))["target"].to_numpy() + task.trend)


def gpboost(task):
    import gpboost as gpb

    points = task.points + np.random.default_rng(0).normal(0, 1e-3, task.points.shape)  # it needs distinct points
    x, count = task.matrix, task.count
    numeric = np.delete(x[:count], task.categories, axis=1)
    numeric = np.nan_to_num((numeric - np.nanmean(numeric, axis=0)) / (np.nanstd(numeric, axis=0) + 1e-9))
    linear = np.column_stack([np.ones(count), numeric])
    yield
    process = gpb.GPModel(gp_coords=points[:count], cov_function="exponential", gp_approx="vecchia", num_neighbors=20)
    process.fit(task.target - linear @ np.linalg.lstsq(linear, task.target, rcond=1e-6)[0])
    covariance = np.ravel(process.get_cov_pars(std_err=False))
    process.set_optim_params({"init_cov_pars": covariance})
    settings = {"learning_rate": 0.06 * covariance[0], "verbose": -1, "num_threads": cores()}
    data = gpb.Dataset(x[:count], task.target)
    yield (model := gpb.train(settings, data, 400, gp_model=process, train_gp_model_cov_pars=False))
    predicted = model.predict(x[count:], gp_coords_pred=points[count:], predict_var=True)
    yield np.exp(predicted["response_mean"] + task.trend)


def lightgbm(task):
    """One fit at fixed settings. Tuning it takes some thirty such fits."""
    import lightgbm as lgb

    settings = {"objective": "huber", "alpha": 0.15, "learning_rate": 0.025, "num_leaves": 63, "feature_fraction": 0.5}
    data = lgb.Dataset(task.matrix[: task.count], task.target, categorical_feature=task.categories)
    yield
    yield (model := lgb.train({**settings, "verbose": -1, "num_threads": cores()}, data, 2000))
    yield np.exp(model.predict(task.matrix[task.count :]) + task.trend)


def toft_in_python(sales, homes):
    fit = toft.fit
    yield
    yield (model := fit(sales))
    yield model.value(homes)["value"].to_numpy()


def toft_command(sales, homes):
    with tempfile.TemporaryDirectory() as folder:

        def run(*words):
            subprocess.run(
                [Path(sys.executable).with_name("toft"), *words], cwd=folder, check=True, capture_output=True
            )

        sales.write_csv(Path(folder, "sales.csv"))
        homes.write_csv(Path(folder, "homes.csv"))
        yield
        yield run("fit", "sales.csv", "-o", "market.toft")
        run("value", "market.toft", "homes.csv", "-o", "values.csv")
        yield pl.read_csv(Path(folder, "values.csv"), columns=["value"], infer_schema_length=None)["value"].to_numpy()


def measure(steps, prices):
    """A contender is a generator that pauses once it is ready, once it has fitted, and with its values."""
    times = []
    for result in steps:
        times.append(time.perf_counter())
        values = result
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    return {
        "error": log_error(values, prices),
        "fit_s": times[1] - times[0],
        "homes_a_s": len(prices) / (times[2] - times[1]),
    }


def main():
    peers = {"catboost": catboost, "catboost process": catboost_process, "gpboost": gpboost, "lightgbm": lightgbm}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("markets", nargs="*")
    parser.add_argument("--split", choices=SPLITS, default="random")
    parser.add_argument("--peers", nargs="*", choices=list(peers), default=["catboost", "catboost process", "gpboost"])
    options = parser.parse_args()
    toft.fit(toft.simulate(200).sales)  # the peers' imports are not timed either
    rows = []
    for name, path in markets(options.folder, options.markets).items():
        sales, homes, prices = split(path, options.split)
        task = Task(sales, homes)
        contenders = {"toft": toft_in_python(sales, homes), "toft command": toft_command(sales, homes)}
        for peer in options.peers:
            if peer != "gpboost" or (task.points is not None and len(sales) <= MOST_FOR_GPBOOST):
                contenders[peer] = peers[peer](task)
        for who, steps in contenders.items():
            rows.append(row := {"market": name, "sales": len(task.table), "who": who, **measure(steps, prices)})
            print(
                "{market:16}{who:18}error {error:.4f}  fit {fit_s:6.1f} s  {homes_a_s:9,.0f} homes/s".format(**row),
                flush=True,
            )

    table = pl.DataFrame(rows).filter(pl.col("sales") >= LARGE)
    ours = pl.col("who").str.starts_with("toft")
    pairs = table.filter(ours).join(table.filter(~ours), on="market", suffix="_peer")
    ratios = [(pl.col(name) / pl.col(f"{name}_peer")).log().mean().exp() for name in ("error", "fit_s", "homes_a_s")]
    print(f"\nToft over each peer: the geometric mean of the markets of {LARGE:,} sales or more")
    print(pairs.group_by("who", "who_peer").agg(pl.len(), *ratios).sort("who", "who_peer"))


if __name__ == "__main__":
    main()
