"""What valuing gives back: a core value, the named allowances that were added to it, and their total."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from toft.model.core import Core
from toft.model.flags import Flags, Marks, merged
from toft.model.intervals import Intervals
from toft.model.model import Model
from toft.model.subject import SubjectHomes
from toft.numerics.arrays import Floats

_NOTABLE = 0.015  # log points. A smaller shift or standard deviation is not worth a reader's attention


@dataclass(frozen=True)
class Allowance:
    """What to do about one thing that the sales could not show. An array has a row for each home.

    Attributes:
        shift: The amount to add to the log value.
        variance: The variance to add to that of the log price.
        stretch: A factor for the interval's margins, with a column for below the value and one for above it.
        marks: The flags that tell the user of it.
        remedies: What the user could give to make it needless, each with the standard deviation in log price that
            comes of not knowing it.
    """

    shift: Floats | float = 0.0
    variance: Floats | float = 0.0
    stretch: Floats | float = 1.0
    marks: Marks = field(default_factory=dict)
    remedies: Mapping[str, Floats] = field(default_factory=dict)


class CoreValues(Protocol):
    """What the model of homes or that of land says of some subjects, before any allowance."""

    @property
    def log_value(self) -> Floats: ...
    @property
    def spreads(self) -> Floats: ...
    @property
    def marks(self) -> Marks: ...


@dataclass(frozen=True)
class BaseEstimate:
    """The values of some homes or of some vacant lots. In log price, each is its core value plus every shift.

    `allowances` are by name, in the order in which they were made. `intervals` turns spreads into margins.
    """

    subject: SubjectHomes
    core: CoreValues
    intervals: Intervals
    allowances: Mapping[str, Allowance] = field(default_factory=dict)

    def allowing_for(self, model: Model, rules: Mapping[str, Callable[[Model, Self], Allowance]]) -> Self:
        """Return this estimate with more allowances. Each rule sees the estimate as the rules before it left it."""
        estimate = self
        for name, rule in rules.items():
            estimate = replace(estimate, allowances={**estimate.allowances, name: rule(model, estimate)})
        return estimate

    @cached_property
    def shift(self) -> Floats:
        """The sum of the allowances' shifts."""
        return np.zeros(len(self.subject)) + sum(one.shift for one in self.allowances.values())

    @cached_property
    def unseen_variance(self) -> Floats:
        """The sum of the allowances' variances."""
        return np.zeros(len(self.subject)) + sum(one.variance for one in self.allowances.values())

    @cached_property
    def spreads(self) -> Floats:
        """The expected size of the error below and above each value, in log points, with shape (homes, 2)."""
        spreads = self.core.spreads
        for allowance in self.allowances.values():
            spreads = spreads * allowance.stretch
        return spreads

    @cached_property
    def flags(self) -> Flags:
        return Flags.of(merged(self.core.marks, *(one.marks for one in self.allowances.values())), len(self.subject))

    @cached_property
    def log_value(self) -> Floats:
        """The log of each value, or NaN where a flag refuses one."""
        return np.where(self.flags.refused, np.nan, self.core.log_value + self.shift)

    def margins(self, coverage: float) -> Floats:
        """Return the log distances from each value down and up to the ends of its interval, with shape (homes, 2)."""
        return self.intervals.margins(self.spreads, self.unseen_variance, coverage)

    @property
    def fsd(self) -> Floats:
        return self.intervals.fsd(self.spreads, self.unseen_variance)

    def notable_allowances(self) -> dict[str, Floats]:
        """Mark, for each allowance, the homes whose value it moves or whose interval it widens notably."""
        notable = {}
        for name, one in self.allowances.items():
            widening = (self.core.spreads * (one.stretch - 1)).max(axis=1)
            notable[name] = np.maximum(np.hypot(one.shift, np.sqrt(one.variance)), widening) > _NOTABLE
        return notable

    def remedies(self, home: int) -> list[str]:
        """List what the user could give to narrow one home's interval notably, the most useful first."""
        sds = {name: sd[home] for one in self.allowances.values() for name, sd in one.remedies.items()}
        return sorted((name for name in sds if sds[name] > _NOTABLE), key=lambda name: -sds[name])


@dataclass(frozen=True)
class Estimate(BaseEstimate):
    """The values of some homes, whose `core` has the level, the comps and the correction.

    `wordless` is the core of the same homes without the text of their remarks.
    """

    core: Core
    wordless: Core = field(kw_only=True)
