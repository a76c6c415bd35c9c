"""The one list of allowances, by the names that users read, in the order in which they are made."""

from collections.abc import Callable

from toft.model.allowances import date, facts, own_sales, place, price, remarks
from toft.model.estimates import Allowance, BaseEstimate, Estimate
from toft.model.model import Model

OF_A_SITE: dict[str, Callable[[Model, BaseEstimate], Allowance]] = {
    "no exact place": place.no_exact_place,
    "a place without sales": place.place_without_sales,
    "a date outside the sales": date.outside_the_sales,
}
"""These apply to a vacant lot as they do to a home."""

OF_A_HOME: dict[str, Callable[[Model, Estimate], Allowance]] = {
    "changes since its own sale": own_sales.changed_since_its_sale,
    "unknown facts": facts.unknown_facts,
    **OF_A_SITE,
    "facts outside the market's range": facts.out_of_range,
    "facts that no sale has": facts.unlike_any_sale,
    "what remarks cannot prove": remarks.unproven_remarks,
    "not yet built": date.not_yet_built,
    "its own sale held out": price.own_sale_held_out,
    "a limit on the sales' prices": price.near_a_limit,
}
