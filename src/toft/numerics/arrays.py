"""Names for array types, and taking rows of arrays."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]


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
