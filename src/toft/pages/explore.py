"""Pictures of the sales, before any model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from toft.errors import ToftError
from toft.sales.read import read_sales
from toft.studies.explore import Exploration, Feature, with_price
from toft.studies.surface.result import period
from toft.tables import Table

_MOST_AGAINST_PRICE, _MOST_SPREADS, _MOST_PAIRED = 18, 9, 4
_ALWAYS = ("living_area", "beds", "baths")


def explore(source: Any, *, seed: int = 0, **options: Any) -> Exploration:
    """Profile the sales in files, a frame or `Sales`. `toft.write(result, "page.html")` draws the pictures.

    The options are those of `read_sales`.
    """
    return Exploration.of(read_sales(source, **options), seed)


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ToftError(f"The pictures make one web page, so `{path.name}` must end with .html.")


def write(result: Exploration, path: Path) -> None:
    from toft.pages import charts, feature_charts, html, market_charts, marks

    check_name(path)
    sales, frame, place = result.sales, result.sales.frame, _main_place(result)
    varied = [feature for feature in result.features if feature.levels > 1]
    shown = sorted(varied, key=lambda feature: feature.column not in _ALWAYS)[:_MOST_AGAINST_PRICE]
    numbers = [feature for feature in shown if feature.numeric and feature.levels > 2]
    paired = [feature for feature in varied if feature.numeric and feature.levels > 2][:_MOST_PAIRED]
    place_boxes = [
        feature_charts.by_level(
            with_price(frame, one.column), one, (charts.HALF[0], 1.2 + 0.2 * min(one.levels, 20)), 20
        )
        for one in result.places
    ]
    html.write_page(
        "explore.html",
        path,
        result=result,
        period=period(frame),
        headlines=_headlines(result),
        prices=market_charts.price_pictures(frame),
        times=market_charts.time_pictures(frame, place),
        places=market_charts.place_pictures(result, place) + place_boxes,
        against=[feature_charts.against_price(sales, feature) for feature in shown],
        varied=len(varied),
        spreads=[feature_charts.spread(sales, feature) for feature in numbers[:_MOST_SPREADS]],
        pairs=feature_charts.pairs_plot(sales, paired, result.seed) if paired else None,
        boxes=marks.BOXES,
        features=_halves(result.feature_table()),
        ignored=Table("Columns not used", {"Column": "", "Reason": ""}, list(sales.ignored.items())),
    )


def _halves(table: Table) -> list[Table]:
    """A long table as two that sit side by side."""
    half = (len(table.rows) + 1) // 2
    if half < 6:
        return [table] if half else []
    return [
        replace(table, rows=table.rows[:half], note=""),
        replace(table, title="Features, continued", rows=table.rows[half:]),
    ]


def _main_place(result: Exploration) -> Feature | None:
    """The coarsest kind of place that still divides the market."""
    frame = result.sales.frame
    dividing = [
        place
        for place in result.places
        if place.known > 0.5 and frame[place.column].unique_counts().to_numpy().max() < 0.7 * frame.height
    ]
    return min(dividing, key=lambda place: place.levels, default=None)


def _headlines(result: Exploration) -> list[tuple[str, ...]]:
    from toft.pages.charts import short

    sales, frame = result.sales, result.sales.frame
    low, middle, high = (frame["price"].quantile(share, "linear") or 0 for share in (0.25, 0.5, 0.75))
    items: list[tuple[str, ...]] = [
        ("Sales", f"{len(sales):,}", f"of {sales.rows_read:,} rows read"),
        ("Median price", f"{middle:,.0f}", f"half from {short(float(f'{low:.3g}'))} to {short(float(f'{high:.3g}'))}"),
    ]
    if "living_area" in frame.columns and frame["living_area"].count():
        unit = "sq ft" if sales.schema.area_unit == "sqft" else "m²"
        area, rate = frame.select(frame["living_area"], frame["price"] / frame["living_area"]).median().row(0)
        items += [("Median size", f"{area:,.0f} {unit}"), (f"Median price per {unit}", f"{rate:,.0f}")]
    return items
