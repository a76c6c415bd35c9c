"""The competition: the homes for sale or under contract that are most like the subject, adjusted as the comps are."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from toft.appraisal.adjustments import Adjustments, adjust
from toft.appraisal.differences import CONCESSIONS, MARKET, Differences
from toft.appraisal.findings import Listing
from toft.appraisal.grid import ChosenLines, Grid
from toft.appraisal.rates import at_the_same_rates, find_rates
from toft.appraisal.search import within_limits
from toft.appraisal.valued import Valued
from toft.evaluation import on_the_market
from toft.model.subject import place, subject_homes
from toft.numerics.arrays import Bools
from toft.sales.identity import number_homes
from toft.valuation import DISTANCE, POOL, SIZE, Candidates, Gaps

NOTHING_OFFERED = (
    "No row of the listings is an active or pending home with an asking price, so there is no competition."
)

_ROW = "row of the listings"
_WIDEST_RATIO = 2.5  # an adjusted asking price this many times the value, or that far under it, is an auction or a slip


@dataclass(frozen=True)
class OnOffer:
    """The homes that are for sale or under contract, each once, with their `gaps` from the subject.

    `homes` has their facts as the model reads them, with none guessed, and their `standing`: "active" or "pending".
    """

    valued: Valued
    homes: pl.DataFrame
    gaps: Gaps

    @classmethod
    def among(cls, valued: Valued, listings: pl.DataFrame) -> "OnOffer | None":
        """Find them among the rows of a file of homes of any status. Return None if it has none."""
        model = valued.model
        offered = on_the_market(listings.with_row_index(_ROW, 1)).filter(pl.col("asking_price") > 0).sort(_ROW)
        if offered.is_empty():
            return None
        subjects = subject_homes(model, place(model, listings[offered[_ROW] - 1]), valued.choices.own_sales)
        homes = subjects.known.with_columns(*offered.select(_ROW, "standing"))
        today = np.full(len(homes), valued.index.today)
        # To tell which are like the subject, a listing takes the model's guess of any fact or point that it lacks.
        is_placed = (subjects.has_point | subjects.has_place_name)[:, None]
        candidates = Candidates(subjects.frame, np.where(is_placed, subjects.encoded.placement.points, np.nan), today)
        return cls(valued, homes, Gaps.around(model, valued.estimated.subject, candidates))

    def competition(self, grid: Grid, own_row: int | None) -> tuple[Listing, ...]:
        """Return the listings most like the subject, with the best first, on the lines of the comps' `grid`.

        They are of its type, and lie within the widest limits of the search for comps. Their asking prices play no
        part in the choice, unless they are absurd. `own_row` is the subject's row in their file, if it came from there.
        """
        valued = self.valued
        gaps = self.gaps
        limits = valued.choices.limits
        is_alike = ~gaps.other_type & (np.abs(gaps.size) <= SIZE.limits[-1])
        is_near = within_limits(gaps, limits) & (gaps.distance <= DISTANCE.limits[-1])
        is_another = self.homes[_ROW].ne_missing(own_row).to_numpy()
        rows = gaps.eligible(is_alike & is_near & is_another, valued.choices.comps)
        rows = rows[np.argsort(gaps.costs[rows], kind="stable")[: POOL + 1]]
        if len(rows):
            rows = rows[~self._are_the_subject(self.homes[rows])]
        if not len(rows):
            return ()

        homes = self.homes[rows].drop("sale_date", "contract_date", "concessions", strict=False)
        homes = homes.with_columns(price="asking_price")
        today = np.full(len(homes), valued.index.today)
        differences = Differences.between(valued.model, valued.estimated, homes, today, valued.guessed)
        rates = at_the_same_rates(find_rates(differences, valued.value, differences.net_prices), valued.rates)
        adjustments = adjust(differences, np.zeros(len(homes)), rates, valued.user_rates)
        ratios = adjustments.adjusted_prices / valued.value
        listed = np.flatnonzero((ratios > 1 / _WIDEST_RATIO) & (ratios < _WIDEST_RATIO))[: valued.choices.comps]
        adjustments = adjustments.take(listed)

        ids = [f"row {row}" for row in homes[_ROW].gather(listed)]
        lines = _lines_like(grid, adjustments)
        comps = Grid.of(differences, listed, adjustments, lines, ids, np.zeros(len(listed)), {}).comps()
        return tuple(
            Listing(
                **vars(replace(comp, place=home.get(grid.place_column or ""))),
                status=home["standing"],
                days_on_market=home.get("days_on_market"),
            )
            for comp, home in zip(comps, homes[listed].iter_rows(named=True), strict=True)
        )

    def _are_the_subject(self, homes: pl.DataFrame) -> Bools:
        """Mark the listings that are of the subject itself, by the rule that tells two sales of one home."""
        together = pl.concat([self.valued.estimated.subject.known, homes], how="diagonal_relaxed")
        numbers = number_homes(together)
        return numbers[1:] == numbers[0]


def _lines_like(grid: Grid, adjustments: Adjustments) -> ChosenLines:
    """Return the lines of the comps' grid that a listing can have. Any other feature that is adjusted shares a line."""
    shown = [line for line in grid.adjustments.lines if line in adjustments.lines and line not in (CONCESSIONS, MARKET)]
    return ChosenLines(shown, [line for line, money in adjustments.lines.items() if line not in shown and money.any()])
