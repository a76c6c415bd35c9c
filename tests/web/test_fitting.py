import time

import polars as pl
import pytest
from saved_models import FOLDER

import toft
from toft.model.file import ModelFile


def ended(client):
    while (fit := client.get("/api/fit").json())["state"] == "running":
        time.sleep(0.05)
    return fit


def upload(client, *contents):
    return client.post("/api/sales", files=[("files", ("sales.csv", content)) for content in contents])


@pytest.fixture
def sales(market):
    return market.sales[:150]


def test_without_a_model_questions_are_refused(connect, home):
    with connect() as client:
        assert client.get("/api/health").json()["model"] is None
        assert client.get("/").url.path == "/sales"
        for response in (client.post("/api/value", json={"home": home}), client.post("/api/fit")):
            assert response.status_code == 409


def test_uploads_are_read_as_check_reads_them(connect, run, redfin, sales, tmp_path):
    parts = [redfin(sales[:100]), redfin(sales[80:])]
    for number, part in enumerate(parts):
        (tmp_path / f"{number}.csv").write_bytes(part)
    with connect() as client:
        assert upload(client, *parts).json() == run("check", tmp_path, "--json").json
        folder = client.app.state.toft.folder
    assert not folder.exists()


def test_valuations_go_on_until_the_corrected_fit_replaces_the_model(connect, model, sales, home, tmp_path):
    sales.rename({"price": "figure"}).write_csv(path := tmp_path / "sales.csv")
    with connect(model) as client:
        stamp, before = client.app.state.toft.market.served.stamp, client.post("/api/value", json={"home": home}).json()
        assert "No header names the sale price" in upload(client, path.read_bytes()).json()["detail"]
        assert client.post("/api/fit").status_code == 422
        assert client.put("/api/sales/reading", json={"column": {"price": "figure"}}).json()["rows_used"] == 150
        assert client.post("/api/fit").status_code == 202

        assert client.post("/api/value", json={"home": home}).json() == before
        assert client.post("/api/fit").status_code == upload(client, b"x").status_code == 409
        assert client.get("/api/fit").json()["state"] == "running"
        direct = toft.fit(path, column={"price": "figure"})
        assert ended(client) == {"state": "done", "step": "Done", "done": 1, "problem": ""}

        expected = direct.value(pl.DataFrame([home]))["value"][0]
        assert client.post("/api/value", json={"home": home}).json()["value"] == expected != before["value"]
        assert client.post(f"/api/appraise?stamp={stamp}", json={"sale": "s1"}).status_code == 409
        (saved := tmp_path / "market.toft").write_bytes(client.get("/api/model").content)
    assert toft.load(saved).value(pl.DataFrame([home]))["value"][0] == expected


def test_what_fails_keeps_the_model(connect, model, model_file, sales):
    with connect(model) as client:
        state = client.app.state.toft.market
        market = state.served
        assert "30 are needed" in upload(client, sales[:5].write_csv().encode()).json()["detail"]
        assert upload(client, sales.write_csv().encode()).status_code == 200
        for content in (b"", b"PK\x03\x04 cut short"):
            assert upload(client, content).json()["field"] == "files"
        assert client.put("/api/sales/reading", json={"column": {"price": "cost"}}).json()["field"] == "reading"
        assert client.put("/api/model", files={"file": model_file.read_bytes()[:5000]}).json()["field"] == "file"
        assert state.draft.reading.account["rows_used"] == 150 and len(list(state.scratch.iterdir())) == 1

        client.post("/api/fit")
        assert client.delete("/api/fit").json()["state"] == "stopped"
        state.draft.upload.paths[0].unlink()
        client.post("/api/fit")
        assert ended(client)["problem"] == "There is no file `sales.csv`."
        client.post("/api/fit")
        while not state.fit._worker.is_busy:
            time.sleep(0.01)
        state.fit._worker.stop()
        assert "could not finish" in ended(client)["problem"]
        assert state.served is market


def test_a_saved_model_can_be_opened(connect, model, model_file):
    with connect() as client:
        assert client.put("/api/model", files={"file": model_file.read_bytes()}).json()["sales"] == len(model.sales)


@pytest.mark.filterwarnings("ignore::toft.ToftWarning")
def test_an_older_model_is_fitted_again_and_the_app_says_so(connect):
    with connect() as client:
        answer = client.put("/api/model", files={"file": ("old.toft", (FOLDER / "1" / "names.toft").read_bytes())})
        assert "Download the model to keep the new fit" in answer.json()["notes"][-1]
        assert "Download the model to keep the new fit" in client.get("/").text
        assert not ModelFile.open(client.get("/api/model").content).is_older
