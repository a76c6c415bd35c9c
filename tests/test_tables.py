import polars as pl

import toft


def test_a_notebook_shows_a_result_as_tables_with_text_kept_as_text():
    shown = toft.check(pl.DataFrame({"price": [100_000, 200_000], "<b>view</b>": [1, 2]}))._repr_html_()
    assert shown.startswith("<table>")
    assert "&lt;b&gt;view" in shown
    assert "<b>" not in shown
