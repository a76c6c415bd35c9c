"""The benchmarks' stopwatch."""

import time
from typing import Any, NamedTuple


class Timed(NamedTuple):
    result: Any
    wall: float
    processor: float


def timed(job, repeats=1):
    """A job's result, and its least wall-clock and processor seconds over some runs."""
    walls, processors = [], []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        result = job()
        walls.append(time.perf_counter() - wall)
        processors.append(time.process_time() - processor)
    return Timed(result, min(walls), min(processors))
