"""`toft explore`."""

from toft.cli.console import Json, Output, Seed, deliver
from toft.cli.reading import Files, Reading
from toft.pages.output import check_page


def command(
    *files: Files,
    output: Output = None,
    reading: Reading | None = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Draw pictures of the data, before any model.

    Example: `toft explore sales.csv -o explore.html`

    Parameters
    ----------
    output
        The page to write.
    """
    from toft.studies.explore import explore

    reading = reading or Reading()
    check_page("explore", output, [files, reading.inputs])
    deliver(
        explore(files, seed=seed, **reading.keywords()), output, json, "To see the pictures, add `-o explore.html`."
    )
