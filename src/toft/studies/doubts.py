"""Reasons to doubt a listing that asks much less than its estimated value."""

import numpy as np
import polars as pl

from toft.model import Flag, FlagKind, Flags, Model
from toft.model.encode import Encoded
from toft.model.places import VILLAGE
from toft.numerics.arrays import Bools

# The least and the most that an owner would ask for the whole home, as shares of its value.
_LEAST_SHARE = 0.6
_MOST_SHARE = 3.0
_ODD_AREA = 4.0  # standard deviations

# The flags which say that a value rests on a guess: of these kinds for any fact, and these few.
_DOUBTFUL_KINDS = (
    FlagKind.OUT_OF_RANGE,
    FlagKind.DIFFERS,
    FlagKind.UNKNOWN_PLACE,
    FlagKind.BELOW_THE_FLOOR,
    FlagKind.UNLIKE_VACANT_LOTS,
)
_DOUBTFUL_FLAGS = (
    Flag(FlagKind.MISSING, "living_area"),
    Flag(FlagKind.MISSING, "lot_area"),
    Flag(FlagKind.UNSEEN, "property_type"),
)
_WORDS = {
    "an auction": r"auction|(opening|starting|minimum) bid",
    "a forced sale": r"foreclos\w+|short sale|bank[ -]owned|sheriff'?s sale",
    "major repairs": (
        r"\btear[ -]?down|fixer[ -]upper|(handyman|contractor)'?s? special|uninhabitable|condemned|fire[ -]damage"
        r"|(needs|in need of) (a )?(major|total|complete|full|extensive) (work|repair|rehab|renovation|gut)"
    ),
    "a share": r"fractional|time ?share|\b(co|shared|part)[ -]?ownership|(\d/\d+(th)?|\b\d\d? ?%) (share|ownership)",
    "leased land": r"(land|ground) lease|leased land|(lot|space) rent",
    "a restricted price": r"\bbmr\b|below market rate|(income|deed|price)[ -]restricted",
}


def odd_areas(model: Model, homes: Encoded) -> Bools:
    """Mark the homes whose living area is far more than their other facts and their village would suggest."""
    facts = model.encoder.facts
    if "living_area" not in facts.names:
        return np.zeros(len(homes), dtype=bool)
    area = facts.names.index("living_area")
    # In a multivariate normal, this row of the precision matrix gives the area's residual given the other facts.
    precision = np.linalg.inv(facts.covariance)[area]
    deviations = homes.numbers.scores - facts.village_means[homes.placement.places[:, VILLAGE]]
    standardised = deviations @ precision / np.sqrt(precision[area])
    return (standardised > _ODD_AREA) & ~homes.numbers.missing[:, area]


def doubtful_flags(flags: Flags) -> pl.Series:
    """Return, for each home, the first of its flags that would make a bargain doubtful, or null if it has none."""
    marks = {
        flag: marked for flag, marked in flags.marks.items() if flag.kind in _DOUBTFUL_KINDS or flag in _DOUBTFUL_FLAGS
    }
    return Flags(marks, flags.refused).lists().list.first()


def doubts(table: pl.DataFrame, original: pl.DataFrame) -> pl.Series:
    """Return the reasons not to rank each listing, joined by semicolons. Most apply only where it looks a bargain.

    `table` has `asking_price`, `value`, `flags`, `odd_area` and `doubtful_flag`. `original` has the listings' cells.
    """
    share = pl.col("asking_price") / pl.col("value")
    bargain = share < 1
    reasons = [
        pl.when(pl.col("value").is_null()).then("flags"),
        pl.when(share < _LEAST_SHARE).then(pl.lit("asks far too little: bad data, an auction or a share?")),
        pl.when(share > _MOST_SHARE).then(pl.lit("asks far too much: bad data?")),
        pl.when(bargain & pl.col("odd_area")).then(pl.lit("living_area is too large for its other facts")),
        pl.when(bargain).then("doubtful_flag"),
    ]
    if texts := [cells for cells in original if cells.dtype == pl.String and not _is_name(cells.name)]:
        lines = pl.select(pl.concat_str(texts, separator="\n", ignore_nulls=True)).to_series()
        for what, words in _WORDS.items():
            reasons.append(pl.when(bargain & _says(lines, words)).then(pl.lit(f"the listing speaks of {what}")))
    joined = pl.concat_str(reasons, separator="; ", ignore_nulls=True).fill_null("")
    return table.select(joined).to_series()


def _is_name(header: str) -> bool:
    """Say whether a column holds names of streets or firms.

    Those are not searched, as one may be called Auction Way.
    """
    return any(word in header.lower() for word in ("address", "street", "url", "agent", "broker", "office"))


def _says(cells: pl.Series, words: str) -> pl.Series:
    """Mark the cells that hold the words, other than after a denial such as `not a`."""
    kept = cells.str.replace_all(rf"(?i)\b(no|not|never)( an?)? ({words})", "")
    return kept.str.contains(rf"(?i){words}").fill_null(False)
