"""The level's design matrix: which terms it has, which columns each term takes, and their priors.

A *shared* column can be used by any home. A *local* column belongs to one village, so that each village's columns can
be solved apart from the others'.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from toft.model.encode import Encoded, Encoder
from toft.model.level import time
from toft.model.level.forecast import MONTHS_AHEAD
from toft.model.level.terms import Entries, TermPrior, ladder_entries, ladder_priors
from toft.model.places import BLOCK, BUILDING, REGION, SEGMENT, VILLAGE
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.mixed import Blocks, Prior, Rows, Stack, widened
from toft.options import RUNGS

BASE = "base"
LOCATION = "location"
TIME = "time"
FORECAST = "forecast"
Kind = Literal["base", "place", "time", "fact"]

_PRIOR_DF = 2.0  # each variance's first guess counts as this many observations, which helps markets of 300 sales
_MOST_TYPES = 8
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Term:
    """One group of the level's effects, such as the rungs of a ladder or the steps of the villages.

    `subject` names what the term is about: the base, location, time, or a column of facts. `entries` gives any homes'
    loadings on it.

    A shared term has `width` columns and its own `priors`. A local term has the local columns that `columns` lists,
    whose effects share one standard deviation, first guessed to be `sd`.
    """

    name: str
    kind: Kind
    subject: str
    entries: Callable[[Encoded], Entries]
    priors: Callable[[], list[TermPrior]] = list
    width: int = 0
    columns: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    sd: float = 0.0
    by_type: bool = False  # a slope that differs by property type

    @property
    def local(self) -> bool:
        return self.sd > 0


class _Layout(NamedTuple):
    """Where each place's column lies among the local columns.

    Each village has one run of columns in `blocks`. A large village's run starts with `own_columns` for its step,
    slopes and trend.
    """

    blocks: Blocks
    own_columns: int
    block_columns: Ints
    building_columns: Ints


def _pooled(name: str, kind: Kind, subject: str, entries: Callable, width: int, sd: float) -> Term:
    """Return a shared term whose effects are all pulled towards zero, with one variance that starts at `sd` squared."""
    return Term(name, kind, subject, entries, lambda: [TermPrior(name, np.eye(width), sd)], width)


@dataclass(frozen=True)
class Design:
    """The terms of a market's level, which turn encoded homes into rows of the design matrix.

    `sloped` lists the ladders whose slope varies by property type and by village. Only the `large` villages have slopes
    and a trend of their own, and the rest have just a step in price.
    """

    encoder: Encoder
    sloped: tuple[int, ...]
    centres: Floats  # (villages, sloped): each village's mean score, about which its slopes turn
    large: Bools  # (villages,)

    @cached_property
    def _layout(self) -> _Layout:
        """A village's columns are its step, slopes and trend, then its blocks, then its buildings."""
        places = self.encoder.places
        calendar = self.encoder.calendar
        own = 1 + len(self.sloped) + (time.ramps(calendar, np.zeros(1)).shape[1] if calendar else 0)
        widths = np.where(self.large, own, 1)
        positions = []
        for rung in (BLOCK, BUILDING):
            village = places.parents(rung)
            positions.append(widths[village] + np.arange(len(village)) - np.searchsorted(village, village))
            widths = widths + np.bincount(village, minlength=len(widths))
        blocks = Blocks(widths)
        block, building = (blocks.starts[places.parents(rung)] for rung in (BLOCK, BUILDING))
        return _Layout(blocks, own, block + positions[0], building + positions[1])

    @property
    def blocks(self) -> Blocks:
        return self._layout.blocks

    @cached_property
    def terms(self) -> list[Term]:
        """All the terms that have any column, with the shared ones before the local ones."""
        base = Term(BASE, "base", BASE, lambda homes: Entries.dense(np.ones((len(homes), 1))), width=1)
        terms = [base, *self._place_terms(), *self._fact_terms(), *self._time_terms()]
        return sorted((term for term in terms if term.width or len(term.columns)), key=lambda term: term.local)

    @cached_property
    def shared_width(self) -> int:
        return sum(term.width for term in self.terms)

    @property
    def width(self) -> int:
        return self.shared_width + len(self.blocks.block)

    @cached_property
    def columns(self) -> dict[str, Ints]:
        """The numbers of each term's columns in the whole design, by the term's name."""
        starts = np.cumsum([0, *(term.width for term in self.terms)])
        return {
            term.name: self.shared_width + term.columns if term.local else start + np.arange(term.width)
            for term, start in zip(self.terms, starts, strict=False)
        }

    def mask(self, chosen: Callable[[Term], bool]) -> Bools:
        """Mark the columns of the design matrix that belong to the terms for which `chosen` is true."""
        marks = np.zeros(self.width, dtype=bool)
        for term in filter(chosen, self.terms):
            marks[self.columns[term.name]] = True
        return marks

    def _place_terms(self) -> Iterator[Term]:
        def upper(rung: int, homes: Encoded) -> Entries:
            return Entries.pick(homes.placement.upper[..., rung], 1 / homes.placement.upper.shape[1])

        def lower(rung: int, homes: Encoded) -> Entries:
            return Entries.pick(homes.placement.places[:, rung])

        for rung, sd in ((REGION, 0.2), (SEGMENT, 0.12)):
            yield _pooled(
                RUNGS[rung], "place", LOCATION, partial(upper, rung), int(self.encoder.places.counts[rung]), sd
            )
        blocks, _, *children = self._layout
        for rung, columns, sd in zip(
            (VILLAGE, BLOCK, BUILDING), (blocks.starts, *children), (0.1, 0.05, 0.04), strict=True
        ):
            yield Term(RUNGS[rung], "place", LOCATION, partial(lower, rung), columns=columns, sd=sd)

    @property
    def _types(self) -> int:
        found = (min(c.width, _MOST_TYPES) for c in self.encoder.categories if c.name == "property_type")
        return next(found, 0)

    def _type(self, homes: Encoded) -> Ints:
        kind = homes.levels["property_type"][:, 0]
        return np.where(kind < _MOST_TYPES, kind, -1)

    @cached_property
    def _number_if_large(self) -> Ints:
        """Each village's number among the large villages, or −1 if it is small.

        One more −1 stands at the end, so that a home with no village, whose village is −1, finds it.
        """
        return np.append(np.where(self.large, np.cumsum(self.large) - 1, -1), -1)

    def _large_village(self, homes: Encoded) -> Ints:
        return self._number_if_large[homes.placement.places[:, VILLAGE]]

    def _fact_terms(self) -> Iterator[Term]:
        def rungs(column: int, homes: Encoded) -> Entries:
            return ladder_entries(self.encoder.ladders[column], homes.scores[:, column], homes.unread[:, column])

        def levels(name: str, homes: Encoded) -> Entries:
            return Entries.pick(homes.levels[name])

        def by_type(column: int, homes: Encoded) -> Entries:
            return Entries.pick(self._type(homes), homes.scores[:, column, None])

        def by_village(slope: int, homes: Encoded) -> Entries:
            village = homes.placement.places[:, VILLAGE]
            centred = homes.scores[:, self.sloped[slope]] - self.centres[village, slope]
            return Entries.pick(self._large_village(homes), centred[:, None])

        for column, ladder in enumerate(self.encoder.ladders):
            rule = ladder.rule
            yield Term(
                f"ladder of {rule.name}",
                "fact",
                rule.column,
                partial(rungs, column),
                partial(ladder_priors, ladder),
                ladder.width,
            )
        for category in self.encoder.categories:
            name = category.name
            is_place = category.name in self.encoder.places.levels
            kind: Kind = "place" if is_place else "fact"
            sd = 0.1 if name == "property_type" else 0.06 if is_place else 0.025
            yield _pooled(
                f"levels of {name}", kind, LOCATION if is_place else name, partial(levels, name), category.width, sd
            )
        for slope, column in enumerate(self.sloped):
            rule = self.encoder.ladders[column].rule
            term = _pooled(f"{rule.name} by type", "fact", rule.column, partial(by_type, column), self._types, 0.02)
            yield replace(term, by_type=True)
            columns = self.blocks.starts[self.large] + 1 + slope
            yield Term(
                f"{rule.name} by village", "fact", rule.column, partial(by_village, slope), columns=columns, sd=0.015
            )

    def _time_terms(self) -> Iterator[Term]:
        calendar = self.encoder.calendar
        if calendar is None:
            return

        def walks(name: str, knots: Floats, copies: int, group: Callable[[Encoded], Ints]) -> Term:
            def entries(homes: Encoded) -> Entries:
                return time.walk(calendar, homes.days, knots).within(group(homes), len(knots))

            return Term(
                name, "time", TIME, entries, partial(time.walk_priors, name, knots, copies), copies * len(knots)
            )

        def by_village(homes: Encoded) -> Entries:
            ramps = time.ramps(calendar, homes.days)
            return Entries.dense(ramps).within(self._large_village(homes), ramps.shape[1])

        quarters = time.trend_knots(calendar)
        halves = calendar.knots(1 / 2, most=12)
        yield Term(
            "trend",
            "time",
            TIME,
            lambda homes: time.walk(calendar, homes.days, quarters),
            partial(time.trend_priors, calendar),
            len(quarters),
        )
        # The forecast's effects are held at zero while the others are fitted, and are then made from those.
        months = len(MONTHS_AHEAD)
        held = [TermPrior.pinned(months, month) for month in range(months)]
        yield Term(FORECAST, "time", TIME, lambda homes: time.ahead(calendar, homes.days), held.copy, months)
        yield walks("market walk", calendar.knots(1 / 12), 1, lambda homes: np.zeros(len(homes), dtype=np.int64))
        if calendar.span > 1.5 and not calendar.quarterly:
            yield _pooled("seasons", "time", TIME, lambda homes: time.seasons(calendar, homes.days), 4, 0.01)
        regions = int(self.encoder.places.counts[REGION])
        yield walks("trend by region", halves, regions, lambda homes: homes.placement.places[:, REGION])
        yield walks("trend by type", halves, self._types, self._type)
        positions = np.arange(1 + len(self.sloped), self._layout.own_columns)
        columns = (self.blocks.starts[self.large, None] + positions).ravel()
        yield Term("trend by village", "time", TIME, by_village, columns=columns, sd=0.015)

    def rows(self, homes: Encoded, apply: Callable = map) -> Rows:
        """Return the homes' rows of the design matrix. `apply` is a `map` that may run on threads."""
        if len(homes) <= _ROWS_AT_ONCE:
            return self._rows(homes)
        shared = Stack(self.shared_width)
        local = Stack(len(self.blocks.block))
        runs = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(homes), _ROWS_AT_ONCE)]
        for rows in apply(lambda run: self._rows(homes[run]), runs):
            shared.add(rows.shared)
            local.add(rows.local)
        return Rows(shared.matrix(), local.matrix())

    def time_rows(self, homes: Encoded) -> sparse.csr_array:
        """Return the homes' rows over the whole design, with only the terms of time filled in."""
        terms = [term for term in self.terms if term.kind == "time"]
        return self._matrix(homes, terms, self.width) if terms else sparse.csr_array((len(homes), self.width))

    def time_effect(self, homes: Encoded, effects: Floats) -> Floats:
        """Return the part of each home's level that its date gives, without building the rest of its row."""
        return self.time_rows(homes) @ effects

    def _rows(self, homes: Encoded) -> Rows:
        shared = self._matrix(homes, [term for term in self.terms if not term.local], self.shared_width)
        local = [term for term in self.terms if term.local]
        return Rows(shared, self._matrix(homes, local, len(self.blocks.block), self.shared_width))

    def _matrix(self, homes: Encoded, terms: list[Term], width: int, offset: int = 0) -> sparse.csr_array:
        """Return the homes' entries for some terms, in the `width` columns of the design that start at `offset`."""
        parts = [(self.columns[term.name], term.entries(homes)) for term in terms]
        columns = np.hstack([own[entries.columns] for own, entries in parts], dtype=np.int32) - offset
        loadings = np.hstack([entries.loadings for _, entries in parts], dtype=float)
        return widened(loadings, columns, width)

    @cached_property
    def prior(self) -> tuple[Prior, tuple[str, ...]]:
        """The prior on all the effects together, and the name of each group of effects that shares a variance."""
        groups: dict[str, tuple[int, float, float]] = {}
        stacks = []
        shared_group = []
        for term in (term for term in self.terms if not term.local):
            priors = [prior for prior in term.priors() if len(prior.contrasts)]
            for prior in priors:
                entry = groups.setdefault(prior.group, (len(groups), prior.sd, np.inf if prior.fixed else _PRIOR_DF))
                shared_group += [entry[0]] * len(prior.contrasts)
            stacks.append(sparse.csr_array(np.vstack([np.empty((0, term.width)), *(b.contrasts for b in priors)])))
        local_group = np.zeros(len(self.blocks.block), dtype=np.int64)
        for term in (term for term in self.terms if term.local):
            local_group[term.columns] = groups.setdefault(term.name, (len(groups), term.sd, _PRIOR_DF))[0]
        _, sds, degrees_of_freedom = np.array(list(groups.values())).T
        group = np.concatenate([shared_group, local_group]).astype(np.int64)
        return Prior(sparse.csr_array(sparse.block_diag(stacks)), group, sds**2, degrees_of_freedom), tuple(groups)
