"""The core of the model: level, comps, correction and spread, in that order.

The sales go through these stages in training, and subjects go through them when they are valued. So a sale is scored as
a new home would be.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from toft.model.borders import blended_rows
from toft.model.comps import Comps, CompWeights, Evidence, Subjects, gather, weigh
from toft.model.correction import Features, Learners, PriceBooster, facts_of, make_features
from toft.model.encode import Encoded
from toft.model.flags import Marks
from toft.model.level import Level
from toft.model.model import Model
from toft.model.subject import SoldHomes, SubjectHomes
from toft.numerics.arrays import Floats, Ints
from toft.numerics.mixed import Rows
from toft.options import Estimator
from toft.sales import numbers


@dataclass(frozen=True)
class Core:
    """What each stage says of some homes. In log price,

        log_value = evidence.level + Σ comp_weights.weights · evidence.residuals + correction

    Attributes:
        rows: The homes' rows of the level's design.
        subjects: The traits by which their comps were found.
        with_comps: The log value before the correction.
        spreads: The expected size of the error below and above each value, with shape (homes, 2).
        marks: The flags that say how each home was understood, and which of its own sales were used.
    """

    rows: Rows
    subjects: Subjects
    evidence: Evidence
    comp_weights: CompWeights
    with_comps: Floats
    correction: Floats
    spreads: Floats
    marks: Marks

    @property
    def log_value(self) -> Floats:
        return self.with_comps + self.correction


def core_values(model: Model, subject: SubjectHomes) -> Core:
    """Take some homes through the four stages."""
    level = model.level
    comps = model.comps
    sold = subject.sold
    homes = _anchored(model, subject.frame, subject.encoded, sold)
    rows = blended_rows(level.design, subject.frame, homes, movable=sold.left_out < 0)
    subjects = comps.similarity.subjects(homes, rows, sold.home, sold.left_out)
    subjects = replace(subjects, ignored_home=sold.ignored_home)
    price_booster = model.trees.price_booster if model.trees else None
    evidence, comp_weights, features = level_and_comps(
        level, comps, price_booster, model.settings.estimator, homes, rows, subjects, model.sale_rows
    )
    predictions = model.trees.predictions(features, sold.left_out) if model.trees else None
    correction, scale = corrected(features, comps, model.trees, predictions)
    beyond = _worth_beyond(model, subject.encoded, homes)
    return Core(
        rows=rows,
        subjects=subjects,
        evidence=replace(evidence, level=evidence.level + beyond),
        comp_weights=comp_weights,
        with_comps=features.value + beyond,
        correction=correction,
        spreads=model.intervals.spreads(scale, features.resold, sold.left_out),
        marks=subject.marks(model) | sold.marks(features.resold),
    )


def _anchored(model: Model, homes: pl.DataFrame, encoded: Encoded, sold: SoldHomes) -> Encoded:
    """Return the homes with the areas at which the comps and the correction should value them.

    The regression alone prices the difference from their true areas.

    Those stages know nothing past the sales' range of areas. And a home that has sold keeps the areas that it then
    had, and so its comps. The allowance for changes since its own sale loosens that tie as far as it should.
    """
    areas = model.encoder.areas
    if areas and (resold := sold.home >= 0).any():
        given = numbers(homes, areas)
        recorded = numbers(model.sales.select(areas)[np.maximum(sold.sale, 0)], areas)
        added = np.nan_to_num(given - recorded) * resold[:, None]
        if added.any():
            before = pl.DataFrame(given - added, schema=areas, orient="row").fill_nan(None)
            encoded = model.encoder.encode(homes.with_columns(before), encoded.days)
    return model.encoder.held(encoded)


def _worth_beyond(model: Model, homes: Encoded, held: Encoded) -> Floats:
    """Return the log worth of the area by which each home differs from the `held` one that the core valued."""
    level = model.level
    worth = np.zeros(len(homes))
    if len(past := np.flatnonzero((homes.scores != held.scores).any(axis=1))):
        worth[past] = level.at(level.design.rows(homes[past])) - level.at(level.design.rows(held[past]))
    return worth


def level_and_comps(
    level: Level,
    comps: Comps,
    price_booster: PriceBooster | None,
    estimator: Estimator,
    homes: Encoded,
    rows: Rows,
    subjects: Subjects,
    sale_rows: Callable[[Ints], Rows],
    log_price: Floats | None = None,
) -> tuple[Evidence, CompWeights, Features]:
    """Run the model's first two stages: find each home's regression value (its level), and weigh its comps.

    Return the levels with the comps' residuals, the comps' weights, and the features from which the correction and the
    intervals are predicted.

    `rows` are the homes' rows of the level's design, and `sale_rows` gives those of any sales. `log_price` is given
    only in training, when the homes are the sales themselves.
    """
    evidence = gather(level, comps, subjects, rows, sale_rows, log_price)
    comp_weights = weigh(estimator, comps, evidence.neighbourhoods)
    facts = facts_of(level.design.encoder, comps, homes, subjects.traits)
    second = None
    if price_booster:
        offset = evidence.time + level.worth_of_area(homes)
        second = price_booster.second_value(facts, offset, evidence.neighbours, comp_weights.weights, subjects.own)
    features = make_features(comps, homes, subjects.traits, facts, evidence, comp_weights, second)
    return evidence, comp_weights, features


class Corrected(NamedTuple):
    """The amount to add to each log value, and a matrix of the features from which its spread is predicted."""

    correction: Floats
    scale: Floats


def corrected(features: Features, comps: Comps, learners: Learners | None, predictions: Floats | None) -> Corrected:
    """Blend the learners' `predictions` into a correction. Their size and their disagreement help to set the spread."""
    if learners is None or predictions is None:
        return Corrected(np.zeros(len(features.value)), features.scale)
    mean = predictions.mean(axis=1)
    sizes = np.column_stack([np.abs(mean), predictions.std(axis=1)])
    scale = np.hstack([features.scale, np.log(sizes + comps.unit / 10), mean[:, None]], dtype=np.float32)
    return Corrected(predictions @ learners.shares, scale)
