"""Names for array types, and taking and filling rows of arrays."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

_ROWS_A_RUN = 2048  # the working arrays of so many stay in the cache


def evenly(count: int, most: int) -> Ints:
    """At most `most` of `count` rows, evenly spaced."""
    return ((np.arange(min(count, most)) + 0.5) * count / min(count, most)).astype(np.int64)


def take(arrays: Any, rows: Ints | slice) -> Any:
    """The same rows of every array in a mapping or a dataclass, at any depth."""
    if isinstance(arrays, np.ndarray):
        return arrays[rows]
    if isinstance(arrays, Mapping):
        return {key: take(item, rows) for key, item in arrays.items()}
    return type(arrays)(*(take(getattr(arrays, field.name), rows) for field in fields(arrays)))


def in_runs(compute: Callable[[slice], Any], count: int, apply: Callable = map, size: int = _ROWS_A_RUN) -> Any:
    """What `compute` gives for all of `count` rows, a run of them at a time: an array, or a dataclass of arrays.

    The memory needed is that of the result alone. `apply` is a `map` that may run on threads.
    """
    runs = [slice(start, start + size) for start in range(0, count, size)]
    whole = None
    for run, part in zip(runs, apply(compute, runs), strict=True):
        whole = _empty_like(part, count) if whole is None else whole
        _put(whole, run, part)
    return whole


def _empty_like(arrays: Any, count: int) -> Any:
    if isinstance(arrays, np.ndarray):
        return np.empty((count, *arrays.shape[1:]), dtype=arrays.dtype)
    return type(arrays)(*(_empty_like(getattr(arrays, field.name), count) for field in fields(arrays)))


def _put(whole: Any, rows: slice, part: Any) -> None:
    if isinstance(whole, np.ndarray):
        whole[rows] = part
        return
    for field in fields(whole):
        _put(getattr(whole, field.name), rows, getattr(part, field.name))
