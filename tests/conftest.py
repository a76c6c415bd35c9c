import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import toft
from toft.cli.main import main

pytest_plugins = ["browser"]

# No test, example or process that they start may reach the real geocoder. Toft refuses this before it opens a socket.
os.environ["TOFT_CENSUS_URL"] = "not in tests"

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def no_kept_models(tmp_path_factory):
    """`toft serve` keeps its models in the user's own folder unless it is given another, and opens their browser."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOFT_MODEL_FOLDER", str(tmp_path_factory.mktemp("kept")))
        patch.setenv("BROWSER", "true")  # a program that does nothing
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real markets, exports and oracles, which cannot be redistributed."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "oracles").is_dir():
        pytest.skip("the real markets, exports and oracles are not here")
    return folder


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run the `toft` command in this process."""

    def run(*words):
        status = main([str(word) for word in words])
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def market():
    """3,000 simulated sales, with their truth."""
    return toft.simulate(3000, seed=1)


@pytest.fixture(scope="session")
def model(market):
    return toft.fit(market.sales)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "market.toft"
    model.save(path)
    return path
