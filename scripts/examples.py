"""Run the manual's examples, and write what they print into its pages.

`make examples` runs this. Every `sh` and `python` block of a page is run in order, in a folder that holds the files
that the README and docs/install.md make. A `console` block is not run, because it needs a server or files of the
reader's own, or repeats the README.

An `output` block shows part of what the block before it printed. Words after `output` say which part:

    from="What if"   Start at the first line that begins so. The default is the first line.
    lines=5          Show this many lines. The default is to stop at the next blank line.
    refused          The command must exit with status 2, and its message is shown.

tests/test_docs.py runs the same examples, and fails if a page shows something else.
"""

import io
import math
import re
import shlex
import shutil
import sys
import tempfile
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from itertools import takewhile
from pathlib import Path
from typing import Any

from toft.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SETUP = [ROOT / "README.md", ROOT / "docs/install.md"]
EXAMPLE = re.compile(
    r"^```(?P<language>sh|python)\n(?P<code>(?s:.*?))^```\n"
    r"(?:\n```output(?P<part>.*)\n(?P<shown>(?s:.*?))^```\n)?",
    re.M,
)
WIDTH = 120  # of a line of the manual

FIGURE = re.compile(r"(?<![\w.,-])(?:[+-]?\d[\d,]*(?:\.\d+)?%|[+-]?\d[\d,]*\.\d+|[+-]\d[\d,]*|\d{2,3}(?:,\d{3})+)")
"""A number that was estimated: a percentage, a decimal, a signed amount or a sum of money. Counts and dates are not."""
TOLERANCE = 0.02
"""How far a figure may differ, as a share of itself. Another processor rounds otherwise, which can change a tree."""
TOLERANCE_OF_A_CHANGE = 0.05
"""The same for a figure with a sign, such as a what-if. It is the small difference of two values, so it moves more."""


def rerun(page: Path, folder: Path) -> str:
    """Run a page's examples in `folder`, and return its text with every output block written afresh."""
    names: dict[str, Any] = {}

    def with_output(example: re.Match[str]) -> str:
        part = dict(word.partition("=")[::2] for word in shlex.split(example["part"] or ""))
        if example["language"] == "python":
            printed = run_python(example["code"], names)
        else:
            printed = run_commands(example["code"], status=2 if "refused" in part else 0)
        if example["shown"] is None:
            return example[0]
        return page_text[example.start() : example.start("shown")] + excerpt(printed, part) + "```\n"

    page_text = page.read_text(encoding="utf-8")
    with chdir(folder):
        return EXAMPLE.sub(with_output, page_text)


def run_python(code: str, names: dict[str, Any]) -> str:
    """Run some Python among the `names` that the page's earlier blocks defined, and return what it printed."""
    with redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def run_commands(code: str, status: int) -> str:
    """Run lines of `toft` commands that must exit with `status`, and return what the last one printed."""
    printed = ""
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if not words:
            continue
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            found = main(words[1:])
        if words[0] != "toft" or found != status:
            raise RuntimeError(f"`{line}` exited with status {found}: {err.getvalue()}")
        printed = textwrap.fill(err.getvalue(), WIDTH, break_on_hyphens=False) if status else out.getvalue()
    return printed


def excerpt(printed: str, part: dict[str, str]) -> str:
    """Return the lines that an output block asks for."""
    lines = printed.splitlines()
    starts = [number for number, line in enumerate(lines) if line.startswith(part.get("from", ""))]
    if not starts:
        raise RuntimeError(f"No line starts with {part.get('from', '')!r} in:\n{printed}")
    lines = lines[starts[0] :]
    chosen = lines[: int(part["lines"])] if "lines" in part else takewhile(str.strip, lines)
    return "".join(f"{line.rstrip()}\n" for line in chosen)


def agree(shown: str, printed: str) -> bool:
    """Return whether two texts have the same words, dates and counts, and nearly the same figures."""
    if words_around_figures(shown) != words_around_figures(printed):
        return False
    return all(map(are_close, FIGURE.findall(shown), FIGURE.findall(printed)))


def words_around_figures(text: str) -> list[str]:
    """Return the words of a text without its figures, and without the rules and padding that follow their widths."""
    return FIGURE.sub("#", text).replace("─", "").split()


def are_close(shown: str, printed: str) -> bool:
    """Return whether two figures are within the tolerance, or one apart in their last digit."""
    first, second = (float(figure.replace(",", "").rstrip("%")) for figure in (shown, printed))
    last_digit = 10.0 ** -len(shown.rstrip("%").partition(".")[2])
    tolerance = TOLERANCE_OF_A_CHANGE if shown.startswith(("+", "-")) else TOLERANCE
    return math.isclose(first, second, rel_tol=tolerance, abs_tol=1.01 * last_digit)


def rewrite(pages: list[Path]) -> None:
    """Write each page's outputs afresh. Every page gets its own copy of the examples' files."""
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        for page in SETUP:
            page.write_text(rerun(page, files), encoding="utf-8")
        for page in pages:
            if "```output" in page.read_text(encoding="utf-8") and page not in SETUP:
                text = rerun(page, shutil.copytree(files, Path(scratch, page.stem)))
                page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    rewrite([Path(name).resolve() for name in sys.argv[1:]] or PAGES)
