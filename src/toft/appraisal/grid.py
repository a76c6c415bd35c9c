"""The grid of comps: which lines it shows, and each listed comp with its rounded adjustments."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from toft.appraisal.adjustments import Adjustments
from toft.appraisal.differences import (
    CONCESSIONS,
    LOCATION,
    MARKET,
    OTHERS,
    Differences,
    has_point,
    named_places,
    place_in_words,
)
from toft.appraisal.findings import Comp
from toft.appraisal.market import as_date
from toft.model import Model
from toft.model.places import BUILDING, DOOR, STREET, Placement
from toft.numerics.arrays import Bools, Floats, Ints
from toft.options import RUNGS
from toft.sales import numbers

# What a comp may be marked as.
SAME_HOME = "the subject's own sale"
LATER = "sold after the valuation date"
INCLUDED = "included by the user"

ELSEWHERE = "elsewhere"
"""The nearness of a comp that shares no named place with the subject."""

_MAIN_FACTS = ("property_type", "living_area", "lot_area", "beds", "baths", "year_built")
"""A reader looks for these, so they have a line even where no comp is adjusted on it."""


class ChosenLines(NamedTuple):
    """The lines of the grid: those `shown`, in order, and the `small` ones that are added up on the line `OTHERS`."""

    shown: list[str]
    small: list[str]


def choose_lines(adjustments: Adjustments, features: Collection[str], most: int, kept: Collection[str]) -> ChosenLines:
    """Choose the lines to show. The main facts and the `kept` lines always have one. So do the other `features` that
    move the comps most, up to `most` of them, and the rest share one line.
    """
    sizes = {line: np.abs(money / adjustments.prices).mean() for line, money in adjustments.lines.items()}
    main = [line for line in _MAIN_FACTS if line in features]
    others = [line for line in features if line not in main and (sizes[line] or line in kept)]
    others.sort(key=lambda line: (-sizes[line], line))
    small = []
    if len(others) > most + 1:  # a sum of one feature would save no line
        small = [line for line in others[most:] if line not in kept]
    own = [line for line in sizes if line not in (CONCESSIONS, MARKET, LOCATION, *features)]
    shown = [MARKET, LOCATION, *main, *(line for line in others if line not in small), *own]
    if sizes[CONCESSIONS]:
        shown.insert(0, CONCESSIONS)
    return ChosenLines(shown, small)


@dataclass(frozen=True)
class Grid:
    """The subject beside the homes that it is compared with: sales of homes, sales of vacant lots, or listings.

    Attributes:
        homes: The subject, and then the comps in the order in which they are listed.
        placement: Where each of those homes lies.
        ids: The id of each comp.
        adjustments: The comps' money on each line that is shown.
        weights: The share of each comp in the comps' indication.
        marks: For each mark, which comps have it.
        facts: For each line of features, what each of the `homes` has.
        assumed: For each line of features, the model's guess for each of the `homes` that lacks the fact.
        contract_dates: The date from which each comp is adjusted for time, where that is not its date of sale.
    """

    model: Model
    homes: pl.DataFrame
    placement: Placement
    ids: Sequence[str]
    adjustments: Adjustments
    weights: Floats
    marks: Mapping[str, Bools]
    facts: Mapping[str, list[Any]]
    assumed: Mapping[str, list[Any]] = field(default_factory=dict)
    contract_dates: Sequence[date | None] = ()

    @classmethod
    def of(
        cls,
        differences: Differences,
        listed: Ints,
        adjustments: Adjustments,
        lines: ChosenLines,
        ids: Sequence[str],
        weights: Floats,
        marks: Mapping[str, Bools],
    ) -> "Grid":
        """Make the grid of the homes at the positions `listed` in the `differences`, with their `adjustments`."""
        model = differences.model
        rows = np.append(0, 1 + listed)  # the subject is the first of the homes
        encoded = differences.encoded[rows]
        money = {line: adjustments.lines[line] for line in lines.shown}
        if lines.small:
            money[OTHERS] = np.sum([adjustments.lines[line] for line in lines.small], axis=0).round(model.decimals)
        features = [line for line in lines.shown if line in differences.columns]
        days = zip(differences.agreed_days[1 + listed], encoded.days[1:], strict=True)

        def in_order(values: list[Any]) -> list[Any]:
            return [values[row] for row in rows]

        return cls(
            model=model,
            homes=differences.homes[rows],
            placement=encoded.placement,
            ids=ids,
            adjustments=Adjustments(adjustments.prices, money),
            weights=weights,
            marks={LATER: encoded.days[1:] > encoded.days[0], **marks},
            facts={line: in_order(differences.facts(line)) for line in features},
            assumed={line: in_order(differences.assumed(line)) for line in features},
            contract_dates=[None if agreed == sold else as_date(agreed) for agreed, sold in days],
        )

    @cached_property
    def place_column(self) -> str | None:
        """The column of place names to show on the line of location: the subject's finest, short of its street.

        Where the grid has distances too, a name is shown only if some comp has a different one.
        """
        homes = self.homes
        names = [name for name in named_places(self.model, homes) if name in homes]
        if has_point(self.model, homes):
            names = [name for name in names if len(set(homes[name].to_list()) - {None}) > 1]
        return next(iter(names), None)

    def facts_of(self, home: int) -> dict[str, Any]:
        """Return what one of the `homes` has on each line of features. The subject is number 0."""
        return {line: values[home] for line, values in self.facts.items()}

    def assumed_of(self, home: int) -> dict[str, Any]:
        """Return the model's guesses for one of the `homes`."""
        return {line: values[home] for line, values in self.assumed.items() if values[home] is not None}

    def comps(self) -> tuple[Comp, ...]:
        return tuple(self._comp(at) for at in range(len(self.ids)))

    def _comp(self, at: int) -> Comp:
        home = at + 1
        row = self.homes.row(home, named=True)
        offset = self._offsets[home]
        price = row["price"]
        amounts = {line: money[at].item() for line, money in self.adjustments.lines.items()}
        net = sum(amounts.values())
        return Comp(
            id=self.ids[at],
            address=row.get("address"),
            parcel_id=row.get("parcel_id"),
            latitude=row.get("latitude"),
            longitude=row.get("longitude"),
            distance=round(math.hypot(*offset), 1) if offset else None,
            offset=offset,
            nearness=None if offset else self._nearness(home),
            sale_date=row.get("sale_date"),
            contract_date=self.contract_dates[at] if self.contract_dates else None,
            market_change=round(amounts.get(MARKET, 0) / (price + amounts.get(CONCESSIONS, 0)), 4) + 0.0,
            price=price,
            facts=self.facts_of(home),
            assumed=self.assumed_of(home),
            adjustments=amounts,
            adjusted_price=round(price + net, 6),
            net=net / price,
            gross=sum(map(abs, amounts.values())) / price,
            weight=self.weights[at].item(),
            marks=tuple(mark for mark, marked in self.marks.items() if marked[at]),
            place=row[self.place_column] if self.place_column else None,
        )

    @cached_property
    def _offsets(self) -> list[tuple[float, float] | None]:
        """Each home's metres east and north of the subject, or None unless both have coordinates."""
        located = np.isfinite(numbers(self.homes, ["latitude", "longitude"]).sum(axis=1))
        located &= has_point(self.model, self.homes)
        offsets = (self.placement.points - self.placement.points[0]).round(1).tolist()
        return [(east, north) if known else None for known, (east, north) in zip(located, offsets, strict=True)]

    def _nearness(self, home: int) -> str | None:
        """Name the smallest place that a comp shares with the subject, as in "same postal code"."""
        rung_of = {name: RUNGS.index(rung) for rung, name in self.model.encoder.places.rung_columns.items()}
        for name, codes in self.placement.names.items():
            if name in self.homes and self.homes[name][0] is None:
                continue  # the subject's is a guess
            if name in (STREET, DOOR):  # a street's name is the same street only within one village
                codes = self.placement.places[:, rung_of.get(name, BUILDING)]
            if codes[0] >= 0 and codes[home] == codes[0]:
                return f"same {place_in_words(self.model, name, self.homes)}"
        return ELSEWHERE if named_places(self.model, self.homes) else None
