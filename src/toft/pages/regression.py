"""The page of a regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markupsafe import Markup

from toft.files import PAGE
from toft.numerics import diagnostics
from toft.numerics.arrays import Floats
from toft.pages import html
from toft.pages import regression_charts as draw
from toft.studies.regression import checks, tables
from toft.studies.regression.result import Regression
from toft.tables import Table

SUFFIXES = PAGE

_MOST_VARIABLES = 30
_MOST_ALONE = 6


@dataclass(frozen=True)
class _Section:
    title: str
    tables: Sequence[Table] = ()
    pictures: Sequence[Markup] = ()
    text: str = ""
    small: bool = False


@np.errstate(divide="ignore", invalid="ignore")
def write(result: Regression, path: Path) -> None:
    final, formula = result.stages.final, result.stages.final.encoding.formula
    pictures = {
        "Comparison": draw.transformation(result) if "transformed" in result.summaries else [],
        "Diagnostics": draw.four_diagnostics(final.fit, result.rows),
        "Bootstrap": [draw.intervals(result)] if result.bootstrap else [],
    }
    sections = [_Section(title, own, pictures.get(title, ())) for title, own in tables.sections(result).items()]
    html.write_page(
        "regression.html",
        path,
        response=formula.names.label(formula.money),
        rows=result.frame.height,
        headline=_headline(result),
        notes=result.notes,
        sections=[*sections, _by_variable(result), _alone(result)],
    )


def _headline(result: Regression) -> list[tuple[str, ...]]:
    summary, fit = result.summary, result.stages.final.fit
    figures: list[tuple[str, ...]] = [
        ("Adjusted R²", f"{summary.own.adj_r_squared:.3f}", "on the scale of the fit"),
        ("Coefficients", f"{fit.rank:,}", f"in {len(summary.terms):,} terms"),
        ("Error, left out", tables.figure(np.sqrt(summary.money.press / (~fit.pinned).sum())), "root mean square"),
    ]
    if result.boxcox_lambda is not None:
        figures.append(("Box-Cox λ", f"{result.boxcox_lambda:.3f}", "0 is the log, and 1 no transform"))
    return figures


def _by_variable(result: Regression) -> _Section:
    """Those that selection dropped are drawn too: a pattern there says that it should not have."""
    formula = result.stages.full.encoding.formula
    headers = formula.names.used(*result.stages.final.encoding.formula.factors, *formula.factors)
    pictures = [draw.by_variable(result.frame[name], result.stages.final.fit) for name in headers[:_MOST_VARIABLES]]
    text = "A trend that bends calls for a transform, a polynomial or a spline of that variable."
    if len(headers) > _MOST_VARIABLES:
        text += f" These are the first {_MOST_VARIABLES} of {len(headers):,}."
    return _Section("Residuals against each variable", (), pictures, text, small=True)


def _alone(result: Regression) -> _Section:
    rows, best = [], list[tuple[float, str, Floats]]()
    for label, fit in checks.alone(result.stages.final, result.frame):
        explained = 1 - fit.residuals.var() / fit.y.var()
        p_value = diagnostics.overall(fit, fit.covariance()).p_value
        slope = tables.figure(fit.coefficients[1]) if len(fit.coefficients) == 2 else ""
        rows.append((label, explained, slope, tables.chance(p_value), diagnostics.jarque_bera(fit.residuals).statistic))
        best = sorted([*best, (-explained, label, fit.residuals)], key=lambda one: one[:2])[:_MOST_ALONE]
    columns = {"Term": "", "R²": ".3f", "Slope": "s", "p": "s", "Jarque-Bera": ",.0f"}
    table = Table("", columns, sorted(rows, key=lambda row: -row[1]))
    text = (
        "The response against one term at a time, and the residuals of the strongest. What the other terms would "
        "explain is still in these residuals, so a poor shape here is no reason to drop a term."
    )
    pictures = [draw.normal_qq(residuals, label, small=True) for _, label, residuals in best]
    return _Section("Each term alone", [table] if rows else [], pictures, text, small=True)
