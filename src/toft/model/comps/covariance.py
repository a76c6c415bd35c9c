"""Learning the kernel, which says how alike two sales' residuals are from how near and how alike their homes are."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from toft.model.comps.evidence import gather
from toft.model.comps.neighbours import Comps
from toft.model.comps.similarity import Similarity
from toft.model.encode import Encoded
from toft.model.level import Level
from toft.numerics.arrays import Floats, Ints, in_runs
from toft.numerics.draws import lowest_keys, scrambled
from toft.numerics.kriging import TIME, Kernel, Neighbourhoods, learn
from toft.numerics.mixed import Rows


class _Round(NamedTuple):
    sales: int
    steps: int
    learning_rate: float


_ROUNDS = (_Round(2000, 20, 0.25), _Round(6000, 90, 0.15))  # a new kernel finds other neighbours, so two rounds
_GATHERED_AT_ONCE = 1000
_BATCH = 192
_LEAST_BATCHES = 4  # in a pass through the sales. At 350 sales, two larger ones took twice as long and gained 0.1%
_RUN = 16  # sales that lie side by side are drawn together, so that they share their neighbours
_SALES_A_STEP = 40  # sales needed for each step of learning. At 300 sales, twice the steps gained nothing


def sales_as_comps(level: Level, encoded: Encoded, rows: Rows, home: Ints, log_price: Floats) -> Comps:
    """Return the sales as comps, with a first guess at the kernel. `rows` are their rows of the level's design."""
    similarity = Similarity.learn(level, encoded, rows)
    own = np.arange(len(rows))
    sales = in_runs(lambda run: similarity.subjects(encoded[run], rows[run], home[run], own[run]), len(rows))
    residuals = log_price - level.at(rows, level.masks.coarse)
    # A straggler after the calendar's end would otherwise be the most recent comp of every home.
    sales.traits[:, TIME] = np.minimum(sales.traits[:, TIME], 0)
    return Comps(
        similarity=similarity,
        kernel=Kernel.guess(similarity.first_rates()),
        unit=1.5 * float(np.abs(residuals).mean()) + 1e-6,
        traits=sales.traits,
        location_variance=sales.location_variance,
        home=sales.home,
        residuals=residuals,
        prices=log_price - level.at(rows, level.masks.time),
    )


def with_learned_kernel(
    comps: Comps,
    level: Level,
    sales: Encoded,
    sale_rows: Callable[[Ints], Rows],
    log_price: Floats,
    keys: Ints,
) -> Comps:
    """Return the comps with the kernel under which each sale is best predicted from its neighbours.

    `sale_rows` gives the design's rows for any sales, and `keys` are the sales' random keys.
    """

    def neighbourhoods_of(comps: Comps, some: Ints, run: slice) -> Neighbourhoods:
        own = some[run]
        rows = sale_rows(own)
        subjects = comps.similarity.subjects(sales[own], rows, comps.home[own], own)
        return gather(level, comps, subjects, rows, sale_rows, log_price[own]).neighbourhoods

    # The sales are sorted by place, and are cut into runs wherever a key is a multiple of the usual length of a run.
    run = np.cumsum(keys % _RUN == 0)
    by_run = np.argsort(scrambled(lowest_keys(keys, run), 0)[run], kind="stable")
    for count, most_steps, learning_rate in _ROUNDS:
        some = np.sort(by_run[:count])  # sales that lie together use few of the design's columns
        neighbourhoods = in_runs(partial(neighbourhoods_of, comps, some), len(some), size=_GATHERED_AT_ONCE)
        steps = min(most_steps, len(log_price) / _SALES_A_STEP)
        kernel = learn(
            comps.kernel,
            neighbourhoods,
            np.random.default_rng(count),
            steps,
            learning_rate,
            min(_BATCH, math.ceil(len(some) / _LEAST_BATCHES)),
            keys[some],
        )
        comps = replace(comps, kernel=kernel)
    return comps
