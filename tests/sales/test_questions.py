import io
import json
import pickle

import pytest

from toft import ToftError, read_sales
from toft.cli.main import main
from toft.messages import Option, worded

AMBIGUOUS = "price,sale_date\n100000,01/02/2024\n120000,03/02/2024\n"


def test_a_question_holds_its_choices_and_lists_them(saved):
    with pytest.raises(ToftError) as caught:
        read_sales(saved(AMBIGUOUS))
    question = pickle.loads(pickle.dumps(caught.value))
    assert [choice.option for choice in question.choices] == [Option("date_order", "dmy"), Option("date_order", "mdy")]
    assert "Pass `--date-order dmy` (it is 2024-02-01) or `--date-order mdy`" in worded(caught.value.message, "command")


@pytest.mark.parametrize(("typed", "status"), [("7\n1\n", 0), ("\n", 2), ("", 2)])
def test_a_terminal_lets_the_user_pick(typed, status, saved, monkeypatch, capsys):
    monkeypatch.setattr("toft.cli.main.can_ask", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert main(["check", str(saved(AMBIGUOUS)), "--json"]) == status
    out, err = capsys.readouterr()
    assert "2. `--date-order mdy`: it is 2024-01-02" in err
    if status == 0:
        assert json.loads(out)["rows_used"] == 2
        assert "Next time, pass `--date-order dmy`." in err


def test_nothing_is_asked_without_a_terminal(saved, capsys):
    assert main(["check", str(saved(AMBIGUOUS))]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_amounts_that_end_as_asking_prices_do_are_not_taken_as_paid(town):
    homes = town.select("living_area", "beds", Precio="price")
    assert len(read_sales(homes)) == len(homes)
    asked = homes.with_columns(homes["Precio"] // 5000 * 5000 - 100)
    with pytest.raises(ToftError, match="`Precio` may be what was asked"):
        read_sales(asked)
    assert len(read_sales(asked, column={"price": "Precio"})) == len(homes)
    assert len(read_sales(asked.with_columns(town["sale_date"].alias("Date Sold")))) == len(homes)
