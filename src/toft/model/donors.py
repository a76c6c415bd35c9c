"""Donors: the nearby, similar sales that lend their facts to a home of which only some facts are known."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from toft.model.comps import Comps
from toft.model.encode import AGE, Encoded
from toft.model.level import Level
from toft.model.places import VILLAGE
from toft.numerics.arrays import Bools, Floats, Ints, evenly, in_runs
from toft.numerics.clusters import group_means
from toft.numerics.kriging import GROUND, TIME
from toft.numerics.mixed import Rows
from toft.numerics.nearest import Neighbours

TYPE = "property_type"
AT_A_POINT = -1
ANYWHERE = -2
"""How a home is placed, where it is not by a column of place names."""

_DONORS = 64  # for each home. Half as many gave 0.7% more error where only a place's name was known
# Distances are in the units of the comps' traits, in which each fact has a standard deviation of about 1.
_PER_YEAR = 0.05
_APART = 1e4  # between two types, or two named places: the other kind is a donor only if there is none of the same
# With no point, a sale of just the same area and rooms is probably in the same building or tract, and weighs more.
_TWIN_WEIGHT = 20
_TWIN_SDS_OF_AREA = 0.01
_TWIN_SDS_OF_THE_REST = 0.2
_SALES_FOR_COVARIANCE = 50_000


class Found(NamedTuple):
    """Some homes' donors, as rows of the model's sales. Each array has shape (homes, donors), and weights sum to 1."""

    sales: Ints
    distances: Floats
    weights: Floats


@dataclass(frozen=True)
class Donors:
    """The sales, arranged for use as donors.

    A fact's *worth* is the part of a sale's level, in log price, that the fact accounts for. `covariance` says how the
    worths of the facts in `names` vary together among the sales of one village.
    """

    names: tuple[str, ...]
    owners: Ints  # for each column of the level's design, the fact that it prices, or −1
    worths: Floats  # (sales, names), in log price
    covariance: Floats
    blank_share: Floats  # of the sales that lack each fact
    types: Ints  # each sale's level of property type
    place_names: Ints  # (sales, columns of place names)

    @classmethod
    def learn(cls, level: Level, blank_shares: Mapping[str, float], encoded: Encoded, rows: Rows) -> "Donors":
        """Learn from the `encoded` sales. `blank_shares` has the share of them that lack each of their columns."""
        names = tuple(name for name in blank_shares if name in level.design.encoder.priced)
        owners = _owners(level, names)
        worths = in_runs(lambda run: _worths(level, owners, len(names), rows[run]).astype(np.float16), len(rows))
        village = encoded.placement.places[:, VILLAGE] + 1
        some = evenly(len(rows), _SALES_FOR_COVARIANCE)
        within = worths[some] - group_means(worths, village)[village[some]] if names else worths[some]
        return cls(
            names=names,
            owners=owners,
            worths=worths,
            covariance=within.T @ within / len(some),
            blank_share=np.array([blank_shares[name] for name in names]),
            types=_types(encoded).astype(np.int16),
            place_names=_place_names(encoded).astype(np.int32),
        )

    def worths_of(self, level: Level, rows: Rows) -> Floats:
        """Return each fact's worth, with shape (homes, names), for the homes that have these rows of the design."""
        return _worths(level, self.owners, len(self.names), rows)

    @cached_property
    def _searches(self) -> dict[tuple[int, bool], Neighbours]:
        return {}

    def find(
        self, comps: Comps, homes: Encoded, traits: Floats, area: int | None, placed_by: int, typed: bool
    ) -> Found:
        """Find the donors of some homes that are all located in one way, and whose types are all known or all unknown.

        `placed_by` is `AT_A_POINT`, `ANYWHERE`, or the number of the column of place names that locates them. `area` is
        the column of `traits` that holds the living area.
        """

        def position(traits: Floats, names: Ints, types: Ints) -> Floats:
            columns = [traits[:, TIME] * _PER_YEAR]
            if placed_by == AT_A_POINT:
                columns.append(traits[:, GROUND])
            elif placed_by != ANYWHERE:
                columns.append(names[:, placed_by] * _APART)
            if area is not None:
                columns.append(traits[:, area])
            if typed:
                columns.append(types * _APART)
            return np.column_stack(columns)

        if (placed_by, typed) not in self._searches:
            self._searches[placed_by, typed] = Neighbours(position(comps.traits, self.place_names, self.types))
        wanted = position(traits, _place_names(homes), _types(homes))
        searched, sales = self._searches[placed_by, typed].nearest(wanted, _DONORS)

        # The search knows only the area. The other facts that are known count now.
        facts = comps.similarity.first_fact + np.arange(len(comps.similarity.facts))
        known = ~homes.numbers.missing[:, comps.similarity.facts]
        used = known.any(axis=0) & (facts != area)
        gaps = (comps.traits[sales[..., None], facts[used]] - traits[:, None, facts[used]]) * known[:, None, used]
        other_facts = np.linalg.norm(gaps, axis=2)
        distances = np.hypot(searched, other_facts)

        if placed_by == AT_A_POINT:
            fading = 1 - (searched / (searched[:, -1:] + 1e-6)) ** 2
            weights = (fading + 1e-6) / (distances + 0.1) ** 2
        else:
            weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
            if area is not None:
                area_gaps = np.abs(comps.traits[sales, area] - traits[:, [area]])
                area_known = known[:, facts == area]
                unlikeness = area_gaps / _TWIN_SDS_OF_AREA + other_facts / _TWIN_SDS_OF_THE_REST
                weights *= 1 + _TWIN_WEIGHT * area_known * np.exp(-unlikeness)
        return Found(sales, distances, weights / weights.sum(axis=1, keepdims=True))

    def has_type(self, homes: Encoded, unknown: Bools) -> Bools:
        if TYPE not in self.names:
            return np.zeros(len(homes), dtype=bool)
        return ~unknown[:, self.names.index(TYPE)] & (_types(homes) >= 0)


def _owners(level: Level, names: tuple[str, ...]) -> Ints:
    """Return, for each column of the level's design, the position in `names` of the fact that it prices, or −1.

    A slope that differs by type counts as the type's worth, and age counts as that of the year built.
    """
    owners = np.full(level.design.width, -1, dtype=np.int16)
    for term in level.design.terms:
        name = TYPE if term.by_type else "year_built" if term.subject == AGE else term.subject
        if term.kind == "fact" and name in names:
            owners[level.design.columns[term.name]] = names.index(name)
    return owners


def _worths(level: Level, owners: Ints, facts: int, rows: Rows) -> Floats:
    priced = np.flatnonzero(owners >= 0)
    by_fact = sparse.csr_array((level.posterior.effects[priced], (priced, owners[priced])), (len(owners), facts))
    return (rows @ by_fact).toarray()


def _types(homes: Encoded) -> Ints:
    return homes.levels[TYPE][:, 0] if TYPE in homes.levels else np.zeros(len(homes), dtype=np.int64)


def _place_names(homes: Encoded) -> Ints:
    codes = list(homes.placement.names.values())
    return np.array(codes, dtype=np.int64).reshape(len(codes), len(homes)).T
