"""A fitted model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import numpy as np
import polars as pl

from toft.evaluation import Accuracy
from toft.files import PathLike
from toft.messages import sentences
from toft.model.asking_prices import AskingPrices
from toft.model.comps import Comps
from toft.model.correction import Learners
from toft.model.donors import Donors
from toft.model.encode import AGE, Encoder, area_parts, log_prices
from toft.model.intervals import Intervals
from toft.model.land import LEAST_LAND_SALES, Houses, Land, VacantSales
from toft.model.level import Level
from toft.model.record import Record
from toft.model.remarks import Terms
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.mixed import Rows
from toft.options import AppraiseOptions, Pairs, Settings, ValueKeywords, spelling_out, spelt_out
from toft.progress import Progress, silent
from toft.sales import Schema, money_decimals
from toft.sales.addresses import AddressPoints
from toft.sales.identity import Register
from toft.sales.parse import words
from toft.tables import Result, Table

if TYPE_CHECKING:
    from toft.appraisal import Appraisal
    from toft.valuation import Values

Derived = TypeVar("Derived")
_AGE_WORDS = ("age", "building age", "house age", "home age", "property age")


@dataclass(frozen=True)
class Refit:
    """What to tell the user when a model was fitted from an earlier model's sales. It is not saved.

    `moved` has summaries of how far the values changed, as fractions, if that was measured.
    """

    note: str
    moved: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, repr=False, eq=False)
class Model(Result):
    """A fitted model of one market, as `toft.fit` and `toft.load` return it. Printing it shows its accuracy.

    Attributes:
        record: The sales and settings that the user gave. All the rest is learned from them.
        sales: The sales that serve as comps, sorted by place.
        held_out: A row for each of those sales, valued at its own date without its own price. `level`, `comps` (the
            level with its comps), `value`, `low` and `high` (90%) are in money. `resold` is true where another sale of
            the same home was evidence. In a small market these come from levels that were estimated in folds.
        own_sale_shifts: For each sale, its log value in `held_out` less its log value when only it is left out.
        village_sales: The number of sales in each village.
        notes: Sentences on what the model lacks.
        identity: A short name, such as `m-3fa94c07be21`, that is the same for the same record and model version.

    Example:
        model = toft.fit("sales.csv")
        model.save("market.toft")
    """

    record: Record
    sales: pl.DataFrame
    level: Level
    comps: Comps
    trees: Learners | None
    donors: Donors
    intervals: Intervals
    held_out: pl.DataFrame
    own_sale_shifts: Floats
    village_sales: Ints
    notes: tuple[str, ...]
    identity: str
    asking_prices: AskingPrices | None = field(default=None, kw_only=True)  # None if too few sales had one
    refit: Refit | None = field(default=None, kw_only=True)

    @spelt_out
    def value(
        self,
        homes: Any,
        *,
        output: PathLike | None = None,
        progress: Progress = silent,
        **options: Unpack[ValueKeywords],
    ) -> "Values":
        """Return the homes with their `value`, `low`, `high`, `fsd`, `valuation_date` and `flags`, like `toft.value`.

        Args:
            homes: A path, a list of paths, or a polars or pandas frame.
            output: A file to write the rows to. A summary is then returned in place of the rows.
            progress: A function that is called with the name of each step and the share of the work that is done.

        Example:
            >>> model.value("homes.csv", as_of="2024-01-01")
        """
        from toft.valuing import value

        return value(self, homes, output=output, progress=progress, **options)

    @spelling_out(AppraiseOptions)
    def appraise(self, /, home: Pairs = (), *, reading: Mapping[str, Any] | None = None, **facts: Any) -> "Appraisal":
        """Value one home, and return the value with its grid of comps. This is `toft.appraise` with this model.

        Args:
            home: The home's facts, as a mapping or as a frame of one row.
            reading: The options with which to read listings, or to join facts to a typed home, as in `toft.value`.
            **facts: More facts of the home, each named by its role or by its header, and any options.

        Example:
            >>> model.appraise(address="412 Cedar St", living_area=1850, what_if={"baths": "+1"})
        """
        from toft.appraisal import appraise

        return appraise(self, home, reading=reading, **facts)

    def save(self, path: PathLike) -> None:
        """Write the model, with its sales, to a file that `toft.load` opens.

        Args:
            path: Where to write it. The name should end in `.toft`.

        Example:
            >>> model.save("market.toft")
        """
        from toft.model.file import save

        save(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy a model as its file, which holds no cache and opens in later versions."""
        from toft.model.file import as_bytes, load

        return load, (as_bytes(self),)

    def refitted(self, note: str, moved: Mapping[str, float] | None = None) -> "Model":
        return replace(self, refit=Refit(note, moved or {}))

    @property
    def schema(self) -> Schema:
        return self.record.schema

    @property
    def settings(self) -> Settings:
        return self.record.settings

    @property
    def account(self) -> Mapping[str, Any]:
        """How the files were read, as `toft check --json` gives it."""
        return self.record.account

    @property
    def encoder(self) -> Encoder:
        return self.level.design.encoder

    @cached_property
    def terms(self) -> Terms:
        """The words and pairs of words by which remarks are scored. There are none if the model uses no remarks."""
        return Terms.of(self.record.terms)

    @cached_property
    def register(self) -> Register:
        return Register(self.sales, self.comps.home, self.schema.plane)

    @cached_property
    def area_parts(self) -> list[str]:
        """Facts that add up to the living area, such as the areas of floors."""
        return area_parts(self.sales, [name for name in self.encoder.facts.names if name in self.schema.extras])

    @cached_property
    def address_points(self) -> AddressPoints:
        return AddressPoints(self.sales, self.schema.plane, self.register.directory)

    def derived(self, build: Callable[["Model"], Derived]) -> Derived:
        """Return what `build` makes of this model, such as a search among its sales. It is built only once."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    @cached_property
    def _derived(self) -> dict[Callable, Any]:
        return {}

    @cached_property
    def vacant_sales(self) -> VacantSales | None:
        if self.record.land.is_empty():
            return None
        return VacantSales.of(self.record.land, Houses(self.sales, self.level, self.comps, self.schema.own_facts))

    @cached_property
    def land(self) -> Land | None:
        """The model of land, or None where too few vacant lots have sold."""
        sales = self.vacant_sales
        return Land.learn(sales) if sales and len(sales) >= LEAST_LAND_SALES else None

    @cached_property
    def log_prices(self) -> Floats:
        """The log of each sale's price, less any concessions by the seller."""
        return log_prices(self.sales)

    @property
    def has_parcel_id(self) -> Bools:
        if "parcel_id" not in self.sales:
            return np.zeros(len(self.sales), dtype=bool)
        return self.sales["parcel_id"].is_not_null().to_numpy()

    @cached_property
    def scored(self) -> pl.DataFrame:
        """The sales that the stated accuracy rests on, with `price` net of concessions and `value`, `low` and `high`.

        A sale that was valued with the help of its parcel's other sales is left out, as a new home has no such help.
        """
        helped = self.held_out["resold"].to_numpy() & self.has_parcel_id
        outputs = self.held_out.select("value", "low", "high")
        scored = self.sales.with_columns(*outputs, price=np.exp(self.log_prices))
        return scored if helped.all() else scored.filter(~helped)

    @cached_property
    def decimals(self) -> int:
        return money_decimals(self.comps.prices)

    @cached_property
    def last_sale(self) -> date | None:
        return self.sales.select(pl.max("sale_date")).item() if "sale_date" in self.sales else None

    def warm(self) -> None:
        """Build the searches, which the first valuation would otherwise wait for."""
        _ = self.comps.searches

    def dates(self, homes: pl.DataFrame) -> pl.Series:
        """The dates to value homes at: their `valuation_date`, or that of the last sale."""
        dates = homes["valuation_date"]
        return dates.fill_null(self.last_sale) if self.last_sale and dates.has_nulls() else dates

    def days(self, homes: pl.DataFrame) -> Floats:
        """Return each home's valuation date in days from 1970-01-01, or zeros if the sales have no dates."""
        return self.dates(homes).cast(pl.Float64).to_numpy() if self.last_sale else np.zeros(len(homes))

    def sale_rows(self, sales: Ints) -> Rows:
        """The rows of the level's design for some of the sales."""
        return self.level.design.rows(self.encoder.encode_sales(self.sales[sales]))

    def to_dict(self) -> dict[str, Any]:
        accuracy = Accuracy.of(self.scored)
        figures: dict[str, Any] = {
            "sales": len(self.sales),
            "sales_scored": accuracy.sales,
            "last_sale": self.last_sale,
            "error": accuracy.error,
            "median_error": accuracy.median_error,
            "within_10": accuracy.within_10,
            "coverage": accuracy.coverage,
            "notes": self.notes,
            "model_id": self.identity,
        }
        if self.land:
            figures["land"] = self.land.summary()
        if self.refit:
            figures |= {"notes": (*self.notes, self.refit.note), "moved": self.refit.moved}
        return figures

    def tables(self) -> list[Table]:
        figures = self.to_dict()
        facts = {
            "Median error": f"{figures['median_error']:.1%}",
            "Within 10% of the price": f"{figures['within_10']:.0%}",
            "Inside the 90% interval": f"{figures['coverage']:.0%}",
            "Model": self.identity,
        }
        if land := figures.get("land"):
            facts[f"Median error on {land['sales']:,} vacant lots"] = f"{land['median_error']:.1%}"
        title = f"Accuracy on {len(self.scored):,} sales, each valued without its own price"
        if len(self.scored) < len(self.sales):
            title = f"Accuracy on the {len(self.scored):,} homes that sold once, each valued without its own price"
        return [Table.facts(title, facts, sentences(figures["notes"]))]


def line_of(model: Model, subject: str) -> str:
    """Return the line of a grid or an explanation on which a column, or any of `Level.subjects`, is shown.

    Columns that measure one thing share a line, such as the floors' areas and the living area. The sales cannot tell
    their effects apart, so only the sum means something.
    """
    if subject in model.area_parts:
        return "living_area"
    is_age = subject == AGE or words(subject) in _AGE_WORDS
    if is_age and "year_built" in model.encoder.facts.names:
        return "year_built"
    return subject


def by_line(model: Model, subjects: Iterable[str]) -> dict[str, list[str]]:
    """Group some columns, or `Level.subjects`, into their lines, in the order in which each line first appears."""
    lines: dict[str, list[str]] = {}
    for subject in subjects:
        lines.setdefault(line_of(model, subject), []).append(subject)
    return lines
