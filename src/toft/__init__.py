"""Value homes from a file of sales.

    sales = toft.read_sales("downloads/")
    model = toft.fit(sales)
    model.value(homes)

Each command has a function of the same name. Names load on first use, so importing Toft is instant.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "Markets": "model.markets.folder",
    "Model": "model.model",
    "Sales": "sales.sales",
    "ToftError": "errors",
    "appraise": "model.appraisal",
    "backtest": "studies.backtest",
    "bayes": "studies.bayes.fit",
    "check": "sales.read",
    "deals": "studies.deals",
    "demo": "pages.demo",
    "describe": "studies.describe",
    "explore": "pages.explore",
    "fit": "model.fit",
    "index": "studies.index",
    "load": "model.store",
    "map": "studies.surface.fit",
    "ratio": "studies.ratio.study",
    "read_sales": "sales.read",
    "regress": "studies.regression.fit",
    "report": "pages.report",
    "serve": "web.server",
    "simulate": "sales.simulator",
    "value": "model.valuation.run",
    "write": "pages.output",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'toft' has no attribute {name!r}")
    return getattr(import_module(f"toft.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
