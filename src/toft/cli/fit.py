"""`toft fit`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from toft.cli.console import Json, note, progress_bar, show
from toft.cli.fitting import Fitting
from toft.cli.markets import GROUP, Scheduler, Workers
from toft.cli.reading import Files, Reading
from toft.errors import ToftError
from toft.files import check_output


def command(
    *files: Files,
    output: Annotated[Path, Parameter(alias="-o")],
    json: Json = False,
    by: Annotated[str | None, Parameter(group=GROUP)] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    fitting: Fitting | None = None,
    reading: Reading | None = None,
) -> None:
    """Fit the valuation model.

    Example: `toft fit downloads/ -o market.toft`

    For many markets: `toft fit sales.csv --by county -o counties`

    Parameters
    ----------
    output
        The model file to write, or with `--by` the folder.
    by
        Fit a model for each value of this column. A rerun skips the markets that have not changed.
    """
    from toft.model.fit import fit_sales
    from toft.model.settings import Settings
    from toft.sales.config import load_config
    from toft.sales.read import read_sales

    reading = reading or Reading()
    settings = Settings.gather(load_config(reading.config), **(fitting or Fitting()).keywords())
    if by is not None:
        from toft.model.markets.fit import fit_markets

        with progress_bar() as progress:
            markets = fit_markets(
                files,
                settings,
                by=by,
                output=output,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
                **reading.keywords(),
            )
        for text in markets.notes:
            note(text)
        show(markets, json)
    elif workers is not None or scheduler is not None:
        raise ToftError("`--workers` and `--scheduler` share out many markets. Add `--by COLUMN`, or leave them out.")
    else:
        check_output(output, [*files, *reading.inputs])
        sales = read_sales(files, **settings.reading(reading.keywords()))
        note(sales.summary())
        with progress_bar() as progress:
            model = fit_sales(sales, settings, progress)
        model.save(output)
        show(model, json)
    note(f"Wrote {output}.")
