"""Learning what the words in remarks are worth, by a ridge regression of the level's residuals on them."""

from collections.abc import Set
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from toft.model.encode import Encoder, log_prices, sale_keys
from toft.model.level import fit_level
from toft.model.places import BLOCK, VILLAGE
from toft.model.record import Record
from toft.model.remarks.terms import FOLDS, PERCENT, Terms, folds_of, presence, term_uses
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.mixed import Products, posterior_at
from toft.options import Settings
from toft.sales import REMARKS, REMARKS_SCORE, Schema, numbers
from toft.sales.identity import number_homes
from toft.sales.parse import BREAK, DENIED, listed_words, ordinary_words

_LEAST_HOMES = 15  # a term that fewer homes use gets no weight
_HOMES_FOR_A_PHRASE = 3  # a pair of listed words that so many homes use is a stock phrase, and may be kept
_BETWEEN_TERMS = f" {BREAK} "  # so a list of terms reads as a text that has just those terms
_MOST_TERMS = 20_000
# These were chosen on one market of 9,000 sales, by the error of the level. Halving or doubling changed it by 1%.
_WORD_PENALTY = 7000
_PAIR_PENALTY = 16_000
_LEAST_Z = 3.5  # remarks are used only if their scores predict the errors with a z statistic above this
_DECIMALS = 3


def scored(record: Record, sales: pl.DataFrame, home: Ints) -> tuple[Record, pl.DataFrame]:
    """Learn terms from some of a record's `sales`. Return the record with them, and the sales with their scores.

    The record must have come from `without_text`. Each score takes the place of the list of terms in `remarks`. That
    column is dropped if the words say nothing about prices.
    """
    others = sales.drop(REMARKS_SCORE, strict=False)
    if REMARKS not in record.schema.roles:
        return replace(record, terms={}), others
    terms, scores = _learn_terms(sales, home, record.schema, record.settings, Terms.of(record.terms))
    if len(np.unique(scores[~np.isnan(scores)])) < 2:
        return replace(record, terms={}), others.drop(REMARKS)
    column = pl.Series(REMARKS, scores, nan_to_null=True)
    return replace(record, terms=terms.stored()), others.with_columns(column)


def without_text(record: Record) -> Record:
    """Return the record with each text cut down to a sorted list of its terms, from which any fit can learn.

    The list holds the common terms, and the listed words and stock phrases that more sales could make common. So it
    has no name or rare word, and does not show the order of the text.
    """
    if REMARKS not in record.schema.roles:
        return record
    sales = record.sales
    uses = term_uses(sales[REMARKS])
    homes = _homes_by_term(uses, number_homes(sales, record.schema.plane))
    earlier_words = {word.removeprefix(DENIED) for term in record.terms for word in term.split()}
    words = ordinary_words(sales[REMARKS]) | earlier_words
    term = pl.col("term")
    common = homes.filter(pl.col("homes") >= _LEAST_HOMES)["term"]
    may_grow_common = homes.filter(~term.str.contains(" ") | (pl.col("homes") >= _HOMES_FOR_A_PHRASE))["term"]
    allowed = [*_made_of(common, words), *_made_of(may_grow_common, words & listed_words()), *record.terms]
    kept = uses.filter(term.is_in(allowed))
    lists = kept.group_by("row").agg(term.sort().str.join(_BETWEEN_TERMS))
    texts = pl.repeat(None, len(sales), dtype=pl.String, eager=True).scatter(lists["row"], lists["term"])
    return replace(record, sales=sales.with_columns(texts.alias(REMARKS)))


def _learn_terms(
    sales: pl.DataFrame, home: Ints, schema: Schema, settings: Settings, earlier: Terms
) -> tuple[Terms, Floats]:
    """Return the terms, and each sale's score by weights that never saw its price. Useless remarks give no terms.

    `earlier` has the terms of the model that is being fitted again, if any. Toft 0.2 kept only a score for each sale.
    Such sales keep their scores, and the earlier weights are then the prior of the new ones.
    """
    texts = sales[REMARKS]
    kept_scores = np.where(texts.is_null(), numbers(sales, [REMARKS_SCORE])[:, 0], np.nan)
    if np.isnan(kept_scores).all():
        earlier = Terms.of({})
    uses = texts.str.split(_BETWEEN_TERMS).to_frame("term").with_row_index("row").explode("term").drop_nulls()
    names = _common_terms(uses, home, earlier.names)
    used = presence(uses, len(sales), names)
    fold = folds_of(sales)
    if not used.nnz or fold.min() == fold.max():
        return earlier, kept_scores

    added = len(names) - len(earlier.names)
    earlier_counts = np.pad(earlier.counts, (0, added))
    counts = earlier_counts + used.count_nonzero(axis=0)
    # The commoner a term, the less it can set a home apart. This is the inverse document frequency.
    rarity = np.log1p(len(sales) / counts)
    penalties = np.where(names.str.contains(" ").to_numpy(), _PAIR_PENALTY, _WORD_PENALTY) / rarity**2

    level = _PlainLevel(sales, home, schema, settings)
    log_price = log_prices(sales)
    weights = np.pad(earlier.weights, ((0, added), (0, 0))) / PERCENT
    errors = np.zeros(len(sales))
    for number in range(FOLDS):
        is_seen = fold != number
        earlier_scores = np.where(np.isnan(kept_scores), used @ weights[:, number], kept_scores / PERCENT)
        update, residuals = _fit_fold(level, used, log_price - earlier_scores, is_seen, penalties, earlier_counts)
        weights[:, number] += update
        errors[~is_seen] = residuals[~is_seen]

    terms = Terms(names, counts, weights * PERCENT)
    if not len(earlier.names):
        slope = _slope(terms.scores(used, fold) / PERCENT, errors)
        if not slope:
            return earlier, kept_scores
        terms = replace(terms, weights=terms.weights * slope)  # so that a score reads as a share of the price
    terms = replace(terms, weights=terms.weights.round(_DECIMALS))
    scores = terms.scores(used, fold)
    return terms, np.where(np.isnan(scores), kept_scores, scores)


def _homes_by_term(uses: pl.DataFrame, home: Ints) -> pl.DataFrame:
    """Return a table of each `term` and the number of `homes` that use it."""
    return uses.with_columns(home=home[uses["row"].to_numpy()]).group_by("term").agg(homes=pl.n_unique("home"))


def _made_of(terms: pl.Series, words: Set[str]) -> list[str]:
    """Return the terms that consist only of these words, including the negated ones, such as `not-renovated`."""
    return [term for term in terms if all(word in words for word in term.removeprefix(DENIED).split())]


def _common_terms(uses: pl.DataFrame, home: Ints, earlier: pl.Series) -> pl.Series:
    """Return the `earlier` terms, and then the others that enough homes use, commonest first."""
    is_new = ~pl.col("term").is_in(earlier.to_list())
    common = _homes_by_term(uses, home).filter(pl.col("homes") >= _LEAST_HOMES, is_new)
    common = common.sort("homes", "term", descending=[True, False]).head(max(_MOST_TERMS - len(earlier), 0))
    return pl.concat([earlier.alias("term"), common["term"]])


class _PlainLevel:
    """The level of a model without remarks, which can be solved again for each fold. Each sale has one of `weights`."""

    def __init__(self, sales: pl.DataFrame, home: Ints, schema: Schema, settings: Settings) -> None:
        facts = sales.drop(REMARKS)
        encoder = Encoder.learn(facts, schema, settings, home)
        encoded = encoder.encode_sales(facts)
        self.by_place = np.lexsort(encoded.placement.places[:, [BLOCK, VILLAGE]].T)
        self.as_given = np.argsort(self.by_place)
        self.level, self.rows = fit_level(
            encoder,
            encoded[self.by_place],
            log_prices(facts)[self.by_place],
            home[self.by_place],
            sale_keys(facts)[self.by_place],
        )
        self.weights = self.level.weights[self.as_given]

    def fitted(self, response: Floats, is_seen: Bools) -> Floats:
        """Fit the level's effects to the `response` of the sales that are seen, and return every sale's level."""
        level = self.level
        centre = response[is_seen].mean()
        seen = np.flatnonzero(is_seen[self.by_place])
        centred = response[self.by_place[seen]] - centre
        products = Products.form(self.rows[seen], level.design.blocks, centred, level.weights[seen])
        prior, groups = level.design.prior
        posterior = posterior_at(products, prior, np.array([level.variances[name] for name in groups]), level.noise)
        return centre + (self.rows @ posterior.effects)[self.as_given]


def _fit_fold(
    level: _PlainLevel, used: sparse.csr_array, response: Floats, is_seen: Bools, penalties: Floats, earlier: Floats
) -> tuple[Floats, Floats]:
    """Return the terms' weights, learned from the sales that are seen, and every sale's residual from the level.

    Most terms are worth nothing and a few a great deal, so a second pass eases the penalty of those that stood out in
    the first. It also takes the first scores out of the level. `earlier` counts the sales behind the prior weights.
    """
    sale_weights = level.weights * is_seen
    first = _ridge(used, response - level.fitted(response, is_seen), sale_weights, penalties + earlier)
    information = used.T @ sale_weights + 1
    squared_z = first**2 * (penalties + earlier) * (penalties + earlier + information) / information
    eased = 2 * penalties / (1 + squared_z / max(squared_z.mean(), 1e-12))
    residuals = response - level.fitted(response - used @ first, is_seen)
    return _ridge(used, residuals, sale_weights, eased + earlier), residuals


def _ridge(used: sparse.csr_array, target: Floats, weights: Floats, penalties: Floats) -> Floats:
    """Weighted ridge regression with no intercept, so that a text which says little scores about zero."""
    shape = (len(penalties), len(penalties))
    normal = LinearOperator(shape, lambda x: used.T @ (weights * (used @ x)) + penalties * x, dtype=float)
    preconditioner = sparse.diags_array(1 / (used.T @ weights + penalties))
    solution, _ = cg(normal, used.T @ (weights * target), rtol=1e-4, M=preconditioner)
    return solution


def _slope(scores: Floats, errors: Floats) -> float:
    """Return the slope of the errors on the scores, or 0 if it is not clearly above zero."""
    known = ~np.isnan(scores)
    centred = scores[known] - scores[known].mean()
    products = centred * (errors[known] - errors[known].mean())
    if products.sum() <= _LEAST_Z * np.sqrt(products @ products):
        return 0.0
    return float(products.sum() / (centred @ centred))
