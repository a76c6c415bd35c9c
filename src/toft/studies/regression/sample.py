"""The formula and the rows that it is fitted to, with an account of every row left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from toft.messages import Message, Option, ToftError
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.metres import flattened
from toft.numerics.ols import Dependence, LeastSquares, choose_cutoff
from toft.sales import PLACE_ROLES, net_prices, read_sales
from toft.sales.columns import Columns, require_coordinate_unit
from toft.studies.regression.formula import Formula, Names, parse
from toft.studies.regression.model_matrix import categories_of
from toft.studies.regression.suggest import suggest, unfit_columns, with_flags
from toft.studies.variables import unreadable_notes, unsold_rows, usable_rows

_LOCATED = 0.9  # the share of rows that must have coordinates, or a place's name, for errors by place to be offered
_FEWEST_PLACES = 8  # with fewer, errors clustered by place are themselves too unsure to show unasked


@dataclass(frozen=True)
class Sample:
    """The rows of a regression, in `frame`. `rows` numbers them among the rows that were read, from 0.

    `left_out` counts the other rows by reason, and `missing` the gaps in each column. `points` has each row's metres
    east and north, or NaN, if any row has coordinates.
    """

    formula: Formula
    frame: pl.DataFrame
    rows: Ints
    left_out: Mapping[str, int]
    missing: Mapping[str, int]
    duplicates: int
    notes: Sequence[str]
    points: Floats | None

    def filter(self, kept: Bools) -> "Sample":
        """Return the rows that are marked."""
        points = None if self.points is None else self.points[kept]
        return replace(self, frame=self.frame.filter(kept), rows=self.rows[kept], points=points)

    def weights(self) -> Floats | None:
        code = self.formula.weights
        return self.formula.names.evaluate(code, self.frame, {}) if code else None

    def clusters(self, code: str) -> Dependence:
        """Return the rows as clusters, one for each value of some code."""
        levels, site = categories_of(self.formula, code, self.frame, {})
        if len(levels) < 2:
            raise ToftError(
                f"`{self.formula.names.label(code)}` is `{levels[0]}` in every row, so it makes one cluster.",
                fix="Cluster by a column with many values, such as the neighbourhood.",
                field="cluster",
            )
        return Dependence(site)

    def nearby(self, fit: LeastSquares, cutoff: float | None = None) -> Dependence:
        """Return the rows as points whose noise is shared within `cutoff`, which by default the `fit` chooses."""
        assert self.points is not None
        return Dependence.nearby(self.points, cutoff or choose_cutoff(self.points, fit))

    def by_place(self, fit: LeastSquares) -> tuple[Dependence, str | None] | None:
        """Return the best that the rows offer for errors by place, or None: their points, or else a column of names.

        That column's header comes second. It is the coarsest one that has enough places.
        """
        if self.points is not None and np.isfinite(self.points[:, 0]).mean() >= _LOCATED:
            return self.nearby(fit), None
        roles = self.formula.names.roles
        columns = [self.frame[roles[role]] for role in PLACE_ROLES if role in roles]
        for column in sorted(columns, key=pl.Series.n_unique):
            if column.n_unique() >= _FEWEST_PLACES and column.count() >= _LOCATED * len(column):
                return Dependence(column.cast(pl.String).fill_null("").rank("dense").to_numpy() - 1), column.name
        return None


def take_sample(
    table: Columns,
    text: str | None,
    *,
    screen: bool,
    flag_zeros: bool,
    absorb: Sequence[str],
    weights: str | None,
    cluster: str | None,
    spatial: bool,
) -> Sample:
    """Read the formula `text`, or write one, and keep the rows that have all that it needs.

    The keywords are those of `toft.regress`. `spatial` says that its errors need every row's coordinates.
    """
    frame = pl.DataFrame([_finite(column) for column in table.frame])
    names = Names(frame.columns, table.roles)
    notes = list(table.notes)
    usable, left_out = usable_rows(table)
    kept = usable.to_numpy().copy()

    def keep(rows: np.ndarray, reason: str) -> None:
        if count := int((kept & ~rows).sum()):
            left_out[reason] = count
        kept[~rows] = False

    absorbed = tuple(dict.fromkeys(map(names.code, absorb)))
    weights_code = names.code(weights) if weights else None
    cluster_code = names.code(cluster) if cluster else None
    of_options = [code for code in (*absorbed, weights_code, cluster_code) if code]
    # A column that is absorbed or that holds the weights is no predictor, unless the user's formula names it.
    spoken_for = {names.header(code): "absorbed" for code in absorbed if code in names.typed}
    spoken_for |= dict.fromkeys(names.used(weights_code or ""), "the weights")
    points = _points(table, needed=spatial)
    if spatial and points is not None:
        keep(np.isfinite(points[:, 0]), "with no coordinates")

    if screen or text is None:
        sales = read_sales(table)
        passed = np.isin(np.arange(frame.height), sales.rows.to_numpy())
    if screen:
        keep(passed, "set aside by the screen")
    if text is None:
        keep((frame[table.roles["price"]] > 0).fill_null(False).to_numpy(), "with no price")
        text = suggest(frame.filter(kept).drop(*spoken_for), sales.schema)
        doubted = ~passed
    else:
        doubted = unsold_rows(table)

    skipped: dict[str, str] = {}

    def rest(response: Sequence[str]) -> list[str]:
        skipped.update(unfit_columns(table, response) | spoken_for)
        return [name for name in frame.columns if name not in (*response, *skipped)]

    formula = parse(text, names, rest)
    formula = replace(formula, absorbed=absorbed, weights=weights_code, cluster=cluster_code)
    if absorbed:  # the absorbed effects hold an intercept, whatever the formula says
        formula = replace(formula, intercept=True)
    used = names.used(*formula.factors)
    if reasons := [f"`{name}` ({why})" for name, why in skipped.items() if name not in used]:
        notes.append(f"The `.` leaves out {', '.join(reasons)}. To use one, name it in the formula.")

    codes = [formula.money, *formula.factors, *of_options]
    notes += unreadable_notes(table, names.used(*codes))
    gaps = {name: frame[name].is_null().to_numpy() & kept for name in names.needed(*codes)}
    counts = {name: int(rows.sum()) for name, rows in gaps.items() if rows.any()}
    missing = dict(sorted(counts.items(), key=lambda item: -item[1]))
    keep(~np.any([np.zeros_like(kept), *gaps.values()], axis=0), "with a missing value")
    if weights_code:
        keep(_weighted(names, weights_code, frame, kept), "with no weight")
    if kept.sum() < 3:
        raise _too_few(int(kept.sum()), frame.height, left_out, missing)
    if count := int((doubted & kept).sum()):
        fix = ("To leave them out, pass ", Option("screen", True), ".")
        notes.append(Message(f"Rows that may not be ordinary closed sales: {count:,}.", fix=fix, count=count))
    frame = frame if kept.all() else frame.filter(kept)
    frame, said = _net_of_concessions(frame, formula)
    notes += said
    duplicates = frame.height - frame.hash_rows().n_unique()
    formula = with_flags(formula, frame) if flag_zeros else formula
    return Sample(
        formula,
        frame,
        np.flatnonzero(kept),
        left_out,
        missing,
        duplicates,
        notes,
        points if points is None else points[kept],
    )


def _points(table: Columns, needed: bool) -> Floats | None:
    """Return each row's metres east and north, with NaN where they are unknown, or None if no row has coordinates."""
    if {"latitude", "longitude"} <= set(table.roles):
        if needed:
            require_coordinate_unit(table.facts)
        north, east = (column.to_numpy() for column in table.facts.coordinates)
        if np.isfinite(north).any():
            return flattened(north, east, table.facts.schema.plane)
    if needed:
        columns = Option("column", {"latitude": "NAME", "longitude": "NAME"})
        fix = ("Name their columns with ", columns, ", or use ", Option("cluster", "PLACE"), ".")
        raise ToftError(Option("errors", "spatial"), " needs coordinates.", fix=fix, field="errors")
    return None


def _weighted(names: Names, code: str, frame: pl.DataFrame, kept: Bools) -> Bools:
    """Mark the rows whose weight is above zero. A weight that is negative or infinite in a `kept` row is an error."""
    weights = names.evaluate(code, frame, {})
    if hasattr(weights, "categories") or weights.ndim > 1:
        raise ToftError(f"The weights, `{names.label(code)}`, must be one column of numbers.", field="weights")
    if len(wrong := weights[kept & ((weights < 0) | np.isinf(weights))]):
        raise ToftError(
            f"The weights, `{names.label(code)}`, are negative or infinite in {len(wrong):,} rows (first: "
            f"{wrong[0]:g}).",
            fix=("Leave those rows out with ", Option("where"), "."),
            field="weights",
            count=len(wrong),
        )
    return weights > 0


def _net_of_concessions(frame: pl.DataFrame, formula: Formula) -> tuple[pl.DataFrame, list[str]]:
    """Take concessions off a price that is the response, as the model does. Return the rows, and a note if any changed.

    A formula that uses the concessions itself is left to deal with them.
    """
    names = formula.names
    price = names.roles.get("price", "")
    concessions = names.roles.get("concessions")
    if (
        not concessions
        or price not in names.used(formula.money)
        or concessions in names.used(formula.money, *formula.inputs)
    ):
        return frame, []
    net = pl.Series(
        price, net_prices(frame.select(price=pl.col(price), concessions=pl.col(concessions).abs())), nan_to_null=True
    )
    count = (net != frame[price]).sum()
    fix = ("To keep the prices as they were paid, pass ", Option("ignore", concessions), ".")
    note = Message(f"`{concessions}` was taken off {count:,} prices.", fix=fix)
    return frame.with_columns(net), [note] if count else []


def _finite(column: pl.Series) -> pl.Series:
    return column.set(~column.is_finite(), None) if column.dtype.is_float() and not column.is_finite().all() else column


def _too_few(rows: int, read: int, left_out: Mapping[str, int], missing: Mapping[str, int]) -> ToftError:
    message = f"Only {rows} of {read:,} rows can be used, which is too few."
    if left_out:
        message += f" Left out: {'; '.join(f'{count:,} {why}' for why, count in left_out.items())}."
    fix: tuple[str, ...] = ()
    if missing:
        name, count = next(iter(missing.items()))
        others = "".join(
            f", `{other}` in {gaps:,}" for other, gaps in missing.items() if other != name and 2 * gaps > read
        )
        message += f" `{name}` is missing in {count:,}{others}."
        fix = ("Take such a column out, or put it in `fill()`.",)
    return ToftError(message, fix=fix, count=rows)
