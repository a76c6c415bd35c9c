"""Time and peak memory of `toft fit` and `toft value` on simulated markets, from CSV to CSV.

    python benchmarks/scale.py [SALES...]

The default sizes are 10,000 and 100,000. For the whole range, pass `10000 100000 1000000`. Each market's own homes are
valued, without their prices and dates. It runs on Linux and macOS, and exits with status 1 if a target is missed.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from toft.tables import Table

MOST_GROWTH, MOST_FIT_GB, MOST_VALUE_GB = 12, 2.5, 2
COMMAND = "import sys; from toft.cli.main import start; sys.exit(start())"
SIMULATE = """
import sys, toft
sales = toft.simulate(int(sys.argv[1])).sales
sales.write_csv("sales.csv")
sales.drop("price", "sale_date").write_csv("homes.csv")
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def measure(folder, code, *words):
    """Run Python in a new process. A child's peak memory starts at its parent's, so this process holds no data."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", code, *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"`{' '.join(words) or code}` ended with status {process.returncode}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9)


def market(sales):
    with tempfile.TemporaryDirectory() as folder:
        measure(folder, SIMULATE, str(sales))
        costs = {
            "fit": measure(folder, COMMAND, "fit", "sales.csv", "-o", "market.toft"),
            "open the model": measure(folder, "import toft; toft.load('market.toft')"),
            "value": measure(folder, COMMAND, "value", "market.toft", "homes.csv", "-o", "values.csv"),
        }
        print(f"The model of {sales:,} sales is {Path(folder, 'market.toft').stat().st_size / 1e6:,.0f} MB on disk.")
        return costs


def targets(costs):
    """What is measured, its figure and its limit. Growth is scaled to a tenfold step."""
    for small, large in pairwise(costs):
        for step in ("fit", "value"):
            for name, field in (("time", "seconds"), ("memory", "gigabytes")):
                ratio = getattr(costs[large][step], field) / getattr(costs[small][step], field)
                growth = ratio ** (1 / math.log10(large / small))
                yield f"{step}: growth in {name}, {small:,} to {large:,}", growth, MOST_GROWTH
    size, largest = max(costs.items())
    yield f"fit: GB at {size:,}", largest["fit"].gigabytes, MOST_FIT_GB
    beyond = largest["value"].gigabytes - largest["open the model"].gigabytes
    yield f"value: GB beyond the model at {size:,}", beyond, MOST_VALUE_GB


def main():
    sizes = sorted({int(word.replace(",", "")) for word in sys.argv[1:]}) or [10_000, 100_000]
    costs = {size: market(size) for size in sizes}
    rows = [(size, step, *cost) for size, steps in costs.items() for step, cost in steps.items()]
    columns = {"Sales": ",", "Step": "", "Seconds": ",.1f", "CPU seconds": ",.1f", "Peak GB": ".2f"}
    verdicts = [(*target, "met" if target[1] <= target[2] else "MISSED") for target in targets(costs)]
    console = Console()
    console.print(Table("Simulated markets", columns, rows))
    console.print(Table("Targets", {"Measure": "", "Figure": ".2f", "At most": ",", "Target": ""}, verdicts))
    return any(verdict[-1] == "MISSED" for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main())
