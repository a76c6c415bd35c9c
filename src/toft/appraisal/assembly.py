"""Putting an appraisal together: the subject, its value, its comps, their adjustments, and the reconciliation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from toft.appraisal.adjustments import named_apart, read_own_lines, with_own_lines
from toft.appraisal.appraisal import Appraisal
from toft.appraisal.arguments import HOME, mistakes_in, pairs
from toft.appraisal.changes import read_scenarios
from toft.appraisal.competition import NOTHING_OFFERED, OnOffer
from toft.appraisal.differences import MARKET
from toft.appraisal.findings import UNADJUSTED, Market, OtherSale, Overrides, OwnSale, Rate, Source
from toft.appraisal.grid import INCLUDED, SAME_HOME, Grid, choose_lines
from toft.appraisal.lookup import find_sales, sale_id
from toft.appraisal.market import OwnMarket
from toft.appraisal.notes import counted_words, find_warnings, most_telling, price_limit_warnings, unseen_type_notes
from toft.appraisal.rates import in_use, monthly_rate, shown_rate, users_rate
from toft.appraisal.search import describe_search, read_limits
from toft.appraisal.subject import Subject, find_subject, is_among, record_notes
from toft.appraisal.vacant_lot import appraise_lot, require_land
from toft.appraisal.valued import Choices, Valued, require_value
from toft.appraisal.what_if import price_changes
from toft.files import PathLike
from toft.labels import label
from toft.messages import Option, ToftError
from toft.model import Model, are_vacant, estimate_lots
from toft.model.comps import NEIGHBOURS
from toft.model.file import load
from toft.numerics import money
from toft.options import AppraiseOptions, Pairs, settings, spelling_out, split
from toft.sales import check_coverage
from toft.sales.homes import Homes, as_written, dated, without_marks
from toft.sales.parse import read_currency
from toft.valuation import distance_unit, in_money, likely_prices, why_no_likely_price


@spelling_out(AppraiseOptions)
def appraise(
    model: Model | PathLike, /, home: Pairs = (), *, reading: Mapping[str, Any] | None = None, **facts: Any
) -> Appraisal:
    """Value one home, and return the value with the grid of comps, the rates and the reconciliation behind it.

    With an `address`, a `parcel_id` or a `sale`, the facts that are not given come from the home's sale or listing.
    Where an option below is written NAME=VALUE, it may also be a mapping.

    Args:
        model: A model, or its file.
        home: The home's facts, as a mapping or as a frame of one row.
        reading: The options with which to read listings, or to join facts to a typed home, as in `toft.value`.
        **facts: More facts of the home, each named by its role or by its header in the sales.

    Example:
        >>> toft.appraise("market.toft", address="412 Cedar St", living_area=1850, what_if={"baths": "+1"})
    """
    options, facts = split(facts, AppraiseOptions)
    asked = AppraiseOptions(**options)
    _check_options(asked)
    coverage = asked.coverage
    model = load(model)
    currency = model.schema.currency if asked.currency is None else read_currency(asked.currency)
    with_wording = partial(_with_wording, model, currency, asked)

    with mistakes_in("listings"):
        listings = None if asked.listings is None else _read_homes(model, asked.listings, asked, reading or {})
    subject = _read_subject(model, home, facts, listings, asked, reading or {})
    with mistakes_in("as_of"):
        frame = dated(subject.frame, asked.as_of)
    if are_vacant(model.schema, frame)[0]:
        land = require_land(model, asked)
        lot = estimate_lots(model, frame, asked.own_sales)
        require_value(lot)
        notes = subject.notes if listings is None else (*subject.notes, "Toft shows no competition for a vacant lot.")
        found = appraise_lot(model, land, lot, asked.comps, coverage, distance_unit(model), notes)
        return with_wording(found)
    with mistakes_in("include"):
        included = find_sales(model, asked.include, latest=True)
    with mistakes_in("exclude"):
        excluded = find_sales(model, asked.exclude, latest=False)
    with mistakes_in("rate"):
        rates = pairs(asked.rate, Option("rate", {"living_area": 120}))
    with mistakes_in("adjust"):
        written_lines = read_own_lines(model, asked.adjust)
    own_lines = [one for one in written_lines if one.sale not in excluded]
    idle_lines = [
        f"Your line `{one.name}` on `{sale_id(one.sale)}` has no effect while that sale is excluded."
        for one in written_lines
        if one.sale in excluded
    ]
    limits = read_limits(model, asked.within, asked.months)
    kept = [one.sale for one in own_lines]
    choices = Choices(asked.own_sales, asked.comps, limits, included, excluded, rates, kept)

    # The model's own estimate, the comps, and their adjustments.
    valued = Valued.of(model, choices, frame)
    adjustments = valued.adjustments
    with mistakes_in("adjust"):
        own_lines = named_apart(own_lines, adjustments)
        adjustments = with_own_lines(adjustments, own_lines, valued.comps)
    if own_lines:
        moved = np.log(adjustments.adjusted_prices / valued.adjustments.adjusted_prices)
        valued = replace(valued, choices=choices._replace(own_shift=float(valued.shares @ moved)))
    estimated = valued.estimated
    differences = valued.differences

    # From the listed comps' indication to the value, in money.
    unseen_variance = estimated.unseen_variance + valued.weighted.added_variance
    margins = model.intervals.margins(estimated.spreads, unseen_variance, coverage)
    value, low, high = in_money(model, valued.log_value, margins)[:, 0].tolist()
    log_indication, *log_steps = valued.reconciliation.values()
    indication = np.exp(log_indication)
    shown_indication = indication.round(model.decimals)
    steps = money.shares(indication, np.array(log_steps))
    steps = np.append(shown_indication, money.apportion(steps, value - shown_indication, model.decimals))
    reconciliation = dict(zip(valued.reconciliation, steps.tolist(), strict=True))

    words = counted_words(valued)
    overrides = None
    if choices.overrule or own_lines:
        overrides = Overrides(
            included=tuple(map(sale_id, included)),
            excluded=tuple(map(sale_id, excluded)),
            rates={one.name: one.written for one in valued.user_rates},
            model_value=in_money(model, estimated.log_value, margins)[0, 0].item(),
            adjusted={f"{sale_id(one.sale)}:{one.name}": one.amount for one in own_lines},
            excluded_sales=_excluded_sales(model, excluded),
        )
    with mistakes_in("what_if"):
        scenarios = read_scenarios(model, estimated.subject.encoded, asked.what_if)
        changes = price_changes(model, valued, scenarios, partial(Valued.of, model, valued.choices), coverage)
    chosen = choose_lines(adjustments, differences.columns, asked.lines, kept=[one.line for one in valued.user_rates])
    marks = {SAME_HOME: valued.is_own[valued.comps], INCLUDED: np.isin(valued.comps, included)}
    ids = [sale_id(sale) for sale in valued.comps]
    grid = Grid.of(differences, valued.listed, adjustments, chosen, ids, valued.shares, marks)
    comps = grid.comps()
    valuation_date = model.dates(frame)[0]
    offered = None if listings is None else OnOffer.among(valued, listings.frame)
    market, market_sales = _market(valued, offered, coverage)
    likely = likely_prices(model, frame, estimated, coverage).row(0, named=True)
    applicable = in_use(valued.rates, differences, valued.listed, valued.user_rates)
    unclear = dict.fromkeys(one.line for one in applicable if not one.clear)
    searched = np.setdiff1d(np.intersect1d(valued.comps, valued.chosen), included)
    appraisal = Appraisal(
        value=value,
        low=low,
        high=high,
        fsd=model.intervals.fsd(estimated.spreads, unseen_variance).round(4)[0].item(),
        flags=estimated.flags[0],
        coverage=coverage,
        valuation_date=valuation_date,
        subject=_known_facts(valued),
        facts=grid.facts_of(0),
        assumed=grid.assumed_of(0),
        comps=comps,
        listed_weight=valued.listed_weight,
        other_features=tuple(chosen.small),
        rates=_shown_rates(valued, chosen.shown, market, coverage),
        reconciliation=reconciliation,
        what_if=changes,
        remarks=words.effects,
        overrides=overrides,
        warnings=(
            *price_limit_warnings(model),
            *find_warnings(comps, valuation_date, distance_unit(model), indication, value, reconciliation[UNADJUSTED]),
        ),
        notes=(
            *subject.notes,
            *record_notes(model, subject, int(estimated.subject.sold.record[0])),
            *unseen_type_notes(model, valued.known),
            *idle_lines,
            *([NOTHING_OFFERED] if listings is not None and offered is None else []),
            *words.notes,
            *most_telling(estimated),
        ),
        decimals=model.decimals,
        distance_unit=distance_unit(model),
        search=describe_search(model, estimated.subject, valued.gaps, choices.limits, searched),
        history=_history(valued),
        sale=_own_sale_id(valued),
        market=market,
        market_sales=market_sales,
        competition=offered.competition(grid, subject.row) if offered else None,
        **likely,
        unclear=tuple(unclear),
        unadjusted=valued.unadjusted,
        place_column=grid.place_column,
        model=Source(model.identity, len(model.sales), model.last_sale),
    )
    if appraisal.asking_price and (why := why_no_likely_price(model)):
        appraisal = replace(appraisal, notes=(*appraisal.notes, why))
    return with_wording(appraisal)


def _with_wording(model: Model, currency: str, asked: AppraiseOptions, appraisal: Appraisal) -> Appraisal:
    """Add the labels, the units and the preparer's words that the page and the workbook need."""
    names = (*appraisal.comps[0].adjustments, *model.schema.feature_columns, *appraisal.subject)
    return replace(
        appraisal,
        plane=model.schema.plane,
        addresses=model.sales[[name for name in ("address", "latitude", "longitude") if name in model.sales]],
        labels={name: label(name) for name in names},
        currency=currency,
        area_unit=model.schema.area_symbol,
        preparer=asked.preparer.strip(),
        preparer_notes=asked.notes.strip(),
        audience=asked.audience,
    )


def _market(valued: Valued, offered: OnOffer | None, coverage: float) -> tuple[Market | None, pl.DataFrame | None]:
    """Return the market conditions and the sales behind the time adjustment. Sales of one date have neither."""
    if valued.model.encoder.calendar is None:
        return None, None
    own = OwnMarket(valued.index, valued.gaps)
    comp_days = valued.differences.agreed_days[1 + valued.listed]
    market = own.summary(comp_days, coverage, (offered.homes, offered.gaps) if offered else None)
    return market, own.sales(market)


def _shown_rates(valued: Valued, lines: list[str], market: Market | None, coverage: float) -> tuple[Rate, ...]:
    """Return the rates that the grid applies on these `lines`, in the order of the lines."""
    differences = valued.differences
    applied = in_use(valued.rates, differences, valued.listed, valued.user_rates)
    rates = [shown_rate(one, differences, valued.listed, coverage) for one in applied if one.clear]
    rates += [users_rate(one, differences, valued.value) for one in valued.user_rates]
    if market and market.is_clear and MARKET not in (one.name for one in rates):
        rates.append(monthly_rate(market, valued.value))
    return tuple(sorted((one for one in rates if one.name in lines), key=lambda one: lines.index(one.name)))


def _check_options(asked: AppraiseOptions) -> None:
    check_coverage(asked.coverage)
    if asked.comps > NEIGHBOURS:
        raise ToftError(f"A grid lists from 1 to {NEIGHBOURS} comps.", field="comps")


def _read_subject(
    model: Model,
    home: Pairs,
    facts: Mapping[str, Any],
    listings: Homes | None,
    asked: AppraiseOptions,
    reading: Mapping[str, Any],
) -> Subject:
    """Find the subject in a frame, in the file `from_`, among the `listings`, or else by its typed facts alone."""
    is_frame = hasattr(home, "columns")
    with mistakes_in(HOME):
        given = {**dict(pairs(() if is_frame else home, "`living_area=1850`")), **facts}
    on_file = None
    if is_frame or asked.from_ is not None:
        with mistakes_in(HOME if is_frame else "from_"):
            on_file = _read_homes(model, home if is_frame else asked.from_, asked, reading)
    elif listings is not None and is_among(model, listings, given, asked.row, asked.sale):
        on_file = listings
    subject = find_subject(model, given, on_file, asked.row, asked.sale)
    if on_file is not None:
        row = subject.row if on_file is listings else None
        return replace(subject, notes=(*subject.notes, *on_file.notes), row=row)
    options = replace(settings(reading)[0], as_of=asked.as_of)
    if options.addresses is None and not options.adds_columns:
        return subject
    from toft.sales.homes import with_other_files

    with mistakes_in("addresses"):
        frame, notes = with_other_files(subject.frame, model.schema, options)
    return replace(subject, frame=frame, notes=(*subject.notes, *notes))


def _read_homes(model: Model, source: Any, asked: AppraiseOptions, reading: Mapping[str, Any]) -> Homes:
    """Read a file of homes. Of the notes on the whole file, only that on its dates bears on one home, and is kept."""
    from toft.sales.homes import read_homes  # a typed home needs none of the readers of files
    from toft.valuation import with_settled_dates

    homes = replace(read_homes(source, model.schema, **reading), notes=())
    if not len(homes):
        raise ToftError("The file of homes has no rows.")
    return with_settled_dates(homes, model.schema, settings(reading)[0], asked)


def _known_facts(valued: Valued) -> dict[str, Any]:
    """Return the facts with which the subject was valued, without any that the model guessed."""
    known = without_marks(valued.known)
    left_out = {*map(as_written, known.columns), *valued.guessed}
    valued_with = valued.estimated.subject.frame.row(0, named=True)
    facts = {name: valued_with[name] for name in known.columns if name not in left_out}
    if "remarks" in facts:
        facts["remarks"] = known["remarks"][0]  # the text, and not its score
    return {name: fact for name, fact in facts.items() if fact is not None}


def _own_sale_id(valued: Valued) -> str | None:
    """Return the id of the sale by which the subject can be picked again, if it is known to have sold."""
    sold = valued.estimated.subject.sold
    sale = int(sold.sale[0])
    return sale_id(sale) if sale >= 0 and valued.is_own[sale] else None


def _history(valued: Valued) -> tuple[OwnSale, ...]:
    """Return the subject's own sales, with the latest first."""
    model = valued.model
    sales = np.flatnonzero(valued.is_own)
    if not len(sales):
        return ()
    sales = sales[np.argsort(valued.gaps.days_before[sales], kind="stable")]
    rises = valued.index.rises(valued.index.today - valued.gaps.days_before[sales])
    indexed = np.exp(model.log_prices[sales] + rises).round(model.decimals)
    used = valued.weighted.weights_of(sales) != 0
    return tuple(
        OwnSale(**_named(model, sale), indexed_price=price, used=is_used)
        for sale, price, is_used in zip(sales.tolist(), indexed.tolist(), used.tolist(), strict=True)
    )


def _excluded_sales(model: Model, sales: Sequence[int]) -> tuple[OtherSale, ...]:
    return tuple(OtherSale(**_named(model, sale)) for sale in sales)


def _named(model: Model, sale: int) -> dict[str, Any]:
    row = model.sales.row(sale, named=True)
    return {"id": sale_id(sale), **{name: row.get(name) for name in ("address", "parcel_id", "sale_date", "price")}}
