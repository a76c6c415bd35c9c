"""An equation's values for a file of homes."""

from typing import Any

import polars as pl

from toft.errors import ToftError
from toft.sales.cells import each, text
from toft.sales.columns import Columns
from toft.sales.dates import dates
from toft.sales.labels import label_key
from toft.sales.numbers import numbers
from toft.studies.regression.equation import Equation


def value_homes(equation: Equation, sales: pl.DataFrame, homes: Columns, coverage: float) -> pl.DataFrame:
    """The columns `value`, `low`, `high` and `flags`, for homes read as the `sales` were."""
    if not 0 < coverage < 1:
        raise ToftError(f"`--coverage` is {coverage:g}, but must be between 0 and 1, such as 0.9.")
    formula = equation.encoding.formula
    role_of = {header: role for role, header in formula.names.roles.items()}
    used, needed = formula.names.used(*formula.factors), formula.names.needed(*formula.factors)
    facts = homes.frame.with_columns(_fact(sales[name], role_of.get(name), homes, name in needed) for name in used)
    values, faults = equation.predict(facts, coverage)
    for name in (name for name in used if sales[name].dtype != pl.String):
        low, high = pl.Series([sales[name].min()]), pl.Series([sales[name].max()])
        faults[f"{name} is outside the sales' range"] = (
            ((facts[name] < low) | (facts[name] > high)).fill_null(False).to_numpy()
        )
    reasons = [pl.when(pl.Series(rows)).then(pl.lit(reason)) for reason, rows in faults.items()]
    return pl.DataFrame(dict(zip(("value", "low", "high"), values, strict=True)), nan_to_null=True).with_columns(
        flags=pl.concat_str(reasons, separator="; ", ignore_nulls=True) if reasons else pl.lit("")
    )


def _fact(known: pl.Series, role: str | None, homes: Columns, needed: bool) -> Any:
    """The homes' column for one of the sales', by its header or its role, in the sales' type and spelling."""
    name, frame = known.name, homes.frame
    if role == "sale_date":
        days = [frame[homes.roles[own]] for own in ("valuation_date", "sale_date") if own in homes.roles]
        return pl.coalesce(*days, pl.lit(known.max())).alias(name)
    alike = (header for header in frame.columns if header.casefold() == name.casefold())
    header = name if name in frame.columns else homes.roles.get(role or "") or next(alike, None)
    if header is None:
        if needed:
            raise ToftError(f"The homes have no column `{name}`, which the equation needs. Add it, or leave it out.")
        return pl.lit(None, known.dtype).alias(name)
    column = frame[header].alias(name)
    if known.dtype == pl.String:
        spelling = {label_key(level): level for level in known.drop_nulls().unique()}
        written = column if column.dtype == pl.String else text(homes.cells.frame[header])
        return each(written, lambda level: spelling.get(label_key(level), level), pl.String).alias(name)
    if column.dtype == known.dtype:
        return column
    return (dates(text(column)) if known.dtype == pl.Date else numbers(text(column))).alias(name)
