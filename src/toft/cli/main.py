"""The entry point. Each command lives in the module of its name, and imports its work when it runs."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any, Literal

import lazy_loader
from cyclopts import App, CycloptsError, Parameter

from toft import __version__
from toft.cli.console import can_ask, note, pick
from toft.files import one_job
from toft.messages import Choice, Message, ToftError, ToftWarning, worded
from toft.tables import cell

COMMANDS = (
    "demo",
    "check",
    "geocode",
    "fit",
    "value",
    "appraise",
    "deals",
    "index",
    "activity",
    "describe",
    "backtest",
    "ratio",
    "monitor",
    "report",
    "explore",
    "map",
    "regress",
    "bayes",
    "simulate",
    "serve",
)
_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # imports make many objects, and no garbage
_SHARING_THEIR_OWN_WORK = ("fit", "value", "appraise", "deals")  # these commands keep BLAS to one thread


def build(names: Sequence[str] = COMMANDS) -> App:
    app = App(
        name="toft",
        help="Value homes from a file of sales. To see it work, run `toft demo`.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, name in enumerate(names):
        app.command(import_module(f"toft.cli.{name}").command, name=name, sort_key=order)

    @app.command(sort_key=len(names))
    def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
        """Print a script that completes Toft's commands and options.

        Example: `source <(toft completion bash)`
        """
        print(app.generate_completion(shell=shell))

    return app


def start() -> int:
    """Run the command line in a process that does nothing else, and so can skip some work."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows, for one, has no → or λ
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    words = sys.argv[1:]
    # LightGBM imports these if it can, which takes over a second. Only a regression's formula needs pandas.
    unused = ["sklearn", "pandas"] if words[:1] == ["fit"] else ["sklearn"]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    if words and words[0] in _SHARING_THEIR_OWN_WORK:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or its idle threads spin through the imports
    if words and words[0] in COMMANDS and {"--help", "-h"}.isdisjoint(words):  # help needs no NumPy
        _defer_numpy_tools()
    status = main(words)
    try:
        sys.stdout.flush()
    except OSError:  # `main` has dealt with it, and Python would try again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # or Python searches every module for garbage on its way out
    return status


def _defer_numpy_tools() -> None:
    """Have NumPy's tools for Fortran and for tests load only if they are used. SciPy names them as it is imported."""
    import numpy

    for name in ("f2py", "testing"):
        setattr(numpy, name, lazy_loader.load(f"numpy.{name}", suppress_warning=True))


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Print Toft's own warnings as plain lines, with no file name or line of code."""
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if isinstance(message, ToftWarning):
            print(cell(worded(message.message, "command")), file=sys.stderr)
        else:
            show_other(message, category, *where, **more)

    with warnings.catch_warnings(action="always", category=ToftWarning):
        warnings.showwarning = show
        yield


def _run(words: Sequence[str]) -> None:
    """Run one command. If it asks a question at a terminal, run it again with the option that the user picks."""
    app = build(words[:1] if words and words[0] in COMMANDS else COMMANDS)
    picked: list[Choice] = []
    while True:
        try:
            with nullcontext() if "serve" in words[:1] else one_job():  # a server does many jobs
                app(words, exit_on_error=False)
            return
        except ToftError as error:
            is_new = error.choices and not any(choice in picked for choice in error.choices)
            choice = pick(error) if is_new and can_ask() else None
            if choice is None:
                raise
        picked.append(choice)
        note(Message("Next time, pass ", choice.option, "."))
        words = [words[0], *choice.option.arguments, *words[1:]]


def main(words: Sequence[str]) -> int:
    """Run one command and return its exit status: 2 for a user's mistake."""
    try:
        with _warnings_as_notes():
            _run(words)
        sys.stdout.flush()
    except CycloptsError:
        return 2
    except ToftError as error:
        print(f"toft: {cell(worded(error.message, 'command'))}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader of the output, such as `head`, has all that it wants
        pass
    except OSError as error:  # a full disk, or a file that may not be read
        print(f"toft: {cell(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
