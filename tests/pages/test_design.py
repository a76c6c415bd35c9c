import re
from base64 import b64decode

import numpy as np
import pytest

from toft.pages import charts, html, marks
from toft.tables import Table

NASTY = r"<script>alert(1)</script> $\frac$ 東京"


def sample_page(path):
    values = np.random.default_rng(0).lognormal(13, 0.5, 2000)
    with charts.axes(NASTY) as ax:
        marks.against(ax, values, values[::-1])
        first = charts.picture(ax, NASTY, NASTY)
    with charts.axes(size=charts.WIDE) as ax:
        marks.intervals(ax, [NASTY, "a\x00b"], np.array([1, 2]), np.array([0, 1]), np.array([2, 4]))
        second = charts.picture(ax, "Intervals")
    template = html.environment().from_string(
        '{% extends "base.html" %}{% from "parts.html" import figures, gallery %}{% block title %}{{ text }}'
        "{% endblock %}{% block content %}{{ figures([(text, text, text)]) }}{{ gallery(pictures) }}{{ rows|table }}"
        "{% endblock %}"
    )
    rows = Table(NASTY, {NASTY: "", "Price": ",.0f"}, [[NASTY, 1e6]], NASTY)
    path.write_text(template.render(text=NASTY, pictures=[first, second], rows=rows), encoding="utf-8")
    return path


def test_users_text_stays_text_and_the_page_fits_a_phone(visit, tmp_path):
    page = visit(sample_page(tmp_path / "page.html"), width=375)
    assert page.title() == page.inner_text("h1") == page.inner_text("td") == page.inner_text("figcaption") == NASTY
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_browser_check_notices_a_console_error(visit, tmp_path):
    (tmp_path / "bad.html").write_text("<script>console.error('oh'); missing()</script>")
    visit(tmp_path / "bad.html")
    assert len(visit.problems) == 2
    visit.problems.clear()


def test_a_dense_scatter_stays_small():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    with charts.axes() as ax:
        marks.scatter(ax, x, y)
        assert len(charts.picture(ax, "Dots")) < 250_000


def test_dollar_signs_are_not_mathematics():
    with charts.axes("from $1 to $2") as ax:
        svg = b64decode(re.search(r'base64,([^"]+)', charts.picture(ax, "Empty"))[1]).decode()
    assert ">from $1 to $2<" in svg


def test_a_qq_plot_keeps_its_tails():
    values = np.random.default_rng(0).standard_t(3, 100_000)
    with charts.axes() as ax:
        marks.qq(ax, values)
    drawn = ax.lines[0].get_ydata()
    assert len(drawn) <= 1500
    assert [*drawn[:5], *drawn[-5:]] == [*np.sort(values)[:5], *np.sort(values)[-5:]]


@pytest.mark.parametrize(
    ("amount", "text"), [(0, "0"), (0.25, "0.25"), (2400, "2,400"), (-35_000, "−35k"), (1_250_000, "1.25M")]
)
def test_short_amounts(amount, text):
    assert charts.short(amount) == text
