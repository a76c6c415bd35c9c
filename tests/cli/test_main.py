import json
import os
import subprocess
import sys

import pytest

import toft
from toft.cli.main import COMMANDS


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_a_function(run, name):
    ran = run(name, "--help")
    assert ran.status == 0
    assert "Example" in ran.out
    assert callable(getattr(toft, name))


def test_help_imports_nothing_heavy():
    done = python("import sys, json, toft.cli.main as m; m.main(['--help']); print(json.dumps(list(sys.modules)))")
    assert not {"numpy", "polars", "scipy", "matplotlib"} & set(json.loads(done.stdout.splitlines()[-1]))


def test_appraising_a_typed_home_imports_no_reader_of_files(model_file):
    words = ["toft", "appraise", str(model_file), "living_area=1800", "beds=3"]
    code = f"import sys, json, toft.cli.main as m; sys.argv = {words}; m.start(); print(json.dumps(list(sys.modules)))"
    printed = python(code).stdout
    assert "Comparable sales" in printed
    unused = {"toft.sales.io.grid", "toft.valuation.values", "toft.model.training", "numpy.f2py.rules"}
    assert not unused & set(json.loads(printed.splitlines()[-1]))


def test_version_and_completion(run):
    assert run("--version").out.strip() == toft.__version__
    script = run("completion", "bash").out
    assert "appraise" in script
    assert "--no-trees" in script


def test_mistakes_exit_with_status_two(run, tmp_path):
    assert run("fitt").status == 2
    assert run("simulate", "-o", tmp_path / "a.csv", "--seed=-1").status == 2
    assert (ran := run("describe", tmp_path / "none.toft")).status == 2
    assert "no model file" in ran.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_colour_only_on_a_terminal_that_wants_it(tmp_path):
    command = [sys.executable, "-m", "toft", "--help"]
    on_terminal = f"import pty; pty.spawn({command!r})"
    assert "\x1b[36m" in python(on_terminal, TERM="xterm", NO_COLOR="").stdout.replace("1;36", "36")
    assert "36m" not in python(on_terminal, TERM="xterm", NO_COLOR="1").stdout
    assert "\x1b" not in subprocess.run(command, capture_output=True, text=True).stdout


def test_an_absent_openmp_is_named(monkeypatch, market):
    class Broken:
        @staticmethod
        def find_spec(name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [Broken, *sys.meta_path])
    with pytest.raises(toft.ToftError, match=r"libgomp1.*trees=False"):
        toft.fit(market.sales.head(60))


def test_text_that_the_output_cannot_encode_is_replaced(tmp_path):
    (path := tmp_path / "sales.csv").write_text("price,city\n100,Łódź\n200,Łódź\n", encoding="utf-8")
    words, narrow = [sys.executable, "-m", "toft", "check", path], os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"??d?" in subprocess.run(words, env=narrow, capture_output=True, check=True).stdout


def test_a_fit_loads_one_openmp_runtime():
    # LightGBM would import scikit-learn, which is an extra and has a runtime of its own.
    code = "import sys, threadpoolctl, toft; sys.modules['sklearn'] = None; toft.fit(toft.simulate(400).sales)"
    assert python(f"{code}; print(threadpoolctl.threadpool_info())").stdout.count("'user_api': 'openmp'") == 1
