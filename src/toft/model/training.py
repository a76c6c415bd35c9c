"""Fitting the model, stage by stage."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np
import polars as pl

from toft.model.asking_prices import AskingPrices
from toft.model.comps import Comps, CompWeights, Evidence, sales_as_comps, with_learned_kernel
from toft.model.core import corrected, level_and_comps
from toft.model.correction import Features, Learners, PriceBooster
from toft.model.donors import Donors
from toft.model.encode import Encoded, Encoder, log_prices, sale_keys
from toft.model.held_out import HeldOut, calibrated
from toft.model.intervals import Intervals
from toft.model.level import Level, fit_level
from toft.model.model import Model
from toft.model.places import BLOCK, VILLAGE
from toft.model.record import Record
from toft.model.remarks import scored, without_text
from toft.numerics.arrays import Floats, Ints, in_runs
from toft.numerics.mixed import Rows
from toft.numerics.threads import threads
from toft.options import Settings
from toft.progress import Progress, silent
from toft.sales import REMARKS, Sales
from toft.sales.identity import RESALE_DAYS, number_homes, quick_resales

LEAST_SALES = 30


def fit_sales(sales: Sales, settings: Settings, progress: Progress = silent) -> Model:
    """Fit a model to some sales. The same sales and settings give the same model, in any row order."""
    if "sale_date" in sales.frame:
        sales = sales.take(sales.frame["sale_date"].is_not_null())
    record = without_text(Record.of(sales.require(LEAST_SALES), settings))
    rows = _rows_to_fit(record.sales)
    with threads() as apply:
        model, one_out = _fit_stages(record, rows, progress, apply)
        model = replace(model, notes=_notes(model, len(sales) - len(rows)), identity=model.record.identity())
        progress("Measuring the error on homes that are held out", 0.97)
        model = calibrated(model, one_out)
    return replace(model, asking_prices=AskingPrices.learn(model.sales, model.held_out, model.encoder.places))


def fit_record(record: Record, progress: Progress = silent) -> Model:
    """Fit a model to a record's sales as they stand, without screening them again."""
    model = fit_sales(record.as_sales(), record.settings, progress)
    return replace(model, record=replace(model.record, account=record.account))


def _rows_to_fit(sales: pl.DataFrame) -> Ints:
    """Return the rows of the sales that were not quickly resold, in an order that does not depend on the file's."""
    names = sorted(sales.drop("status", strict=False).columns, key=lambda name: name == REMARKS)
    keys = [pl.col(name).list.join("\n") if sales[name].dtype == pl.List else pl.col(name) for name in names]
    rows = sales.select(pl.arg_sort_by(keys)).to_series().to_numpy()
    rows = rows[~np.asarray(quick_resales(sales[rows]))]
    # Among comps that are equally near, the first are taken. So the order must have nothing to do with price.
    return rows[np.argsort(sale_keys(sales[rows]))]


def _fit_stages(record: Record, fitted: Ints, progress: Progress, apply: Callable) -> tuple[Model, HeldOut]:
    """Fit the four stages. Return the model, and each sale's value without its own price.

    `fitted` lists the rows of the record's sales to use. `apply` is a `map` that may run on threads.
    """
    settings = record.settings
    progress("Finding places and ladders", 0.05)
    frame = record.sales.drop("status", strict=False)[fitted]
    home = number_homes(frame, record.schema.plane)
    record, frame = scored(record, frame, home)
    encoder = Encoder.learn(frame, record.schema, settings, home)
    sales = encoder.encode_sales(frame)
    by_place = np.lexsort(sales.placement.places[:, [BLOCK, VILLAGE]].T)
    home = home[by_place]
    sales = sales[by_place]
    keys = sale_keys(frame)[by_place]
    log_price = as_sold = log_prices(frame)[by_place]
    village_sales = np.bincount(sales.placement.places[:, VILLAGE] + 1, minlength=encoder.places.counts[VILLAGE] + 1)
    blank_shares = {column.name: column.null_count() / len(frame) for column in frame}
    remarks = frame[by_place, [REMARKS] if REMARKS in frame else []]
    del frame  # a large market cannot spare the memory until it is fitted

    progress("Fitting the level", 0.1)
    level, rows = fit_level(encoder, sales, log_price, home, keys, settings.ladders == "published", apply)
    for _ in range(encoder.price_limits.rounds):
        log_price = encoder.price_limits.restored(as_sold, log_price - level.residuals, level.noise)
        level, rows = fit_level(encoder, sales, log_price, home, keys, settings.ladders == "published", apply)
    comps = sales_as_comps(level, sales, rows, home, log_price)
    donors = Donors.learn(level, blank_shares, sales, rows)
    del rows  # nothing else takes so much memory

    progress("Learning what makes homes alike", 0.25)
    sale_rows = partial(_rows_in_design, level, sales)
    # One thread learns the kernel while the others grow the price booster, which does not need it.
    learning = apply(call, [partial(with_learned_kernel, comps, level, sales, sale_rows, log_price, keys)])
    price_booster = PriceBooster.fit(level, comps, sales, keys, settings.seed, apply) if settings.trees else None
    [comps] = learning

    stages = partial(level_and_comps, level, comps, price_booster, settings.estimator)
    _ = comps.searches  # built here, or each thread would build its own
    features = _left_out_in_turn(stages, comps, sales, sale_rows, log_price, progress, apply)
    del sales, sale_rows

    learners = None
    predictions = None
    if price_booster:
        progress("Growing trees", 0.65)
        learners, predictions = Learners.fit(price_booster, features, log_price, keys, settings.seed, apply)
    correction, scale = corrected(features, comps, learners, predictions)
    log_value = features.value + correction

    progress("Calibrating the interval", 0.95)
    intervals, spreads = Intervals.fit(scale, log_price - log_value, ~features.forecast, features.resold)

    one_out = HeldOut(features.level, features.value, log_value, spreads, features.resold)
    model = Model(
        record=record,
        sales=record.sales[fitted[by_place], list(blank_shares)].with_columns(remarks),
        level=level,
        comps=comps,
        trees=learners,
        donors=donors,
        intervals=intervals,
        held_out=one_out.table(intervals),
        own_sale_shifts=np.zeros(len(home), dtype=np.float32),
        village_sales=village_sales[1:],
        notes=(),
        identity="",
    )
    return model, one_out


def _rows_in_design(level: Level, sales: Encoded, rows: Ints | slice) -> Rows:
    return level.design.rows(sales[rows])


def _left_out_in_turn(
    stages: Callable[..., tuple[Evidence, CompWeights, Features]],
    comps: Comps,
    sales: Encoded,
    sale_rows: Callable[[Ints | slice], Rows],
    log_price: Floats,
    progress: Progress,
    apply: Callable,
) -> Features:
    """Take each sale through the level and the comps without its own price, and return all their features."""
    own = np.arange(len(sales))

    def of_a_run(run: slice) -> Features:
        rows = sale_rows(run)
        subjects = comps.similarity.subjects(sales[run], rows, comps.home[run], own[run])
        _, _, features = stages(sales[run], rows, subjects, sale_rows, log_price[run])
        return features

    def reporting(job: Callable[[slice], Features], runs: list[slice]) -> Iterator[Features]:
        for done, features in enumerate(apply(job, runs)):
            progress("Valuing each sale from its comps", 0.4 + 0.25 * done / len(runs))
            yield features

    return in_runs(of_a_run, len(sales), reporting)


def _notes(model: Model, resales: int) -> tuple[str, ...]:
    notes = list(model.encoder.notes)
    if REMARKS in model.schema.roles and not model.record.terms:
        notes.append(f"The words in `{model.schema.roles[REMARKS]}` say too little about prices, so they are left out.")
    if resales:
        notes.append(f"Left out {resales:,} of the sales because the same home sold again within {RESALE_DAYS} days.")
    return tuple(notes)
