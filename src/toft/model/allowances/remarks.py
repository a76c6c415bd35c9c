"""The allowance for a listing's remarks, which may move a value but never narrow its interval."""

from dataclasses import replace

import polars as pl

from toft.model.core import Core, core_values
from toft.model.estimates import Allowance, Estimate
from toft.model.model import Model
from toft.model.subject import SubjectHomes
from toft.sales import REMARKS


def unproven_remarks(model: Model, estimate: Estimate) -> Allowance:
    """Give each interval the width that it would have with no text, since a seller can write anything."""
    stretch = estimate.wordless.spreads / estimate.core.spreads
    return Allowance(variance=estimate.subject.remarks.variance, stretch=stretch)


def wordless_values(model: Model, subject: SubjectHomes) -> Core | None:
    """Take some homes through the core as if they had no text. Return None if that would change nothing."""
    if subject.remarks.wordless is None:
        return None
    wordless = pl.Series(REMARKS, subject.remarks.wordless, nan_to_null=True)
    if wordless.equals(subject.frame[REMARKS]):
        return None
    frame = subject.frame.with_columns(wordless)
    return core_values(model, replace(subject, frame=frame, encoded=model.encoder.encode(frame, subject.encoded.days)))
