"""The three learners that correct what the level and the comps leave.

1. The price booster gives a second value.
2. The residual booster learns the remaining error from everything known so far.
3. A small network learns the same.

Each is fitted in folds, so every sale has a prediction from learners that never saw it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from toft.model.comps import Comps
from toft.model.correction.boosters import capacity, grow
from toft.model.correction.features import Features, SecondValue, facts_of, rising_facts
from toft.model.encode import Encoded
from toft.model.level import Level
from toft.numerics.arrays import Bools, Floats, Ints, in_runs
from toft.numerics.draws import lowest_keys, scrambled
from toft.numerics.forest import Forest
from toft.numerics.network import BATCH, Inputs, Network, train

FOLDS = 4


# The learners' settings were chosen on the benchmark markets.
_PRICE_ROUNDS = 160
_PRICE_SETTINGS = {"learning_rate": 0.17, "feature_fraction": 0.4}
_BEND = 1.4  # the price booster's Huber loss is linear beyond this many of the level's typical residuals


_SHARES = (0.2, 0.38, 0.66)  # the weights of the three learners' predictions in the correction
_SALES_FOR_FULL_SHARES = 1000  # with fewer sales the learners pick up noise, so their shares are reduced
_RESIDUAL_ROUNDS = 60
_RESIDUAL_SETTINGS = {"learning_rate": 0.15, "feature_fraction": 0.3}
_WEIGHT_DECAY = 0.4
_INPUT_NOISE = 0.18
_MOST_INPUT_NOISE = 0.27
_NETWORK_PASSES = 16
_MOST_NETWORK_STEPS = 2500


def folds_of(keys: Ints, home: Ints, seed: int) -> Ints:
    """Return each sale's fold, from the sales' random `keys`. All the sales of one `home` are in the same fold."""
    return (scrambled(lowest_keys(keys, home), seed)[home] % FOLDS).astype(np.int8)


def training_rows(folds: Ints, usable: Bools) -> list[Ints]:
    """Return, for each fold, the row numbers of the usable sales that are outside it."""
    return [np.flatnonzero((folds != fold) & usable) for fold in range(FOLDS)]


def out_of_fold(by_fold: Floats, fold: Ints) -> Floats:
    """Choose one prediction for each home from `by_fold`, which has shape (homes, folds).

    A sale gets that of the learner that did not see it. Any other home, whose `fold` is −1, gets the mean of them all.
    """
    return np.where(fold < 0, by_fold.mean(axis=1), by_fold[np.arange(len(fold)), fold])


@dataclass(frozen=True)
class PriceBooster:
    """Boosted trees that value a home from its facts alone. Their residuals are kriged with the comps' weights.

    That gives a second value, whose errors differ from the level's. `folds` has each sale's fold, and `residuals[sale,
    k]` is what the trees of fold k leave of its log price.
    """

    folds: Ints
    forest: Forest
    residuals: Floats

    @classmethod
    def fit(cls, level: Level, comps: Comps, sales: Encoded, keys: Ints, seed: int, apply: Callable) -> "PriceBooster":
        encoder = level.design.encoder
        count = len(sales)
        facts = in_runs(lambda run: facts_of(encoder, comps, sales[run], comps.traits[run]), count)
        # Trees would price the date and the living area in steps, so they leave those to the level.
        target = comps.prices - level.worth_of_area(sales)
        folds = folds_of(keys, comps.home, seed)
        rising = rising_facts(encoder)
        constraints = [int(column in rising) for column in range(facts.shape[1])]
        settings = {**_PRICE_SETTINGS, "alpha": _BEND * comps.unit, "monotone_constraints": constraints}
        forest = grow(facts, target, training_rows(folds, sales.years <= 0), _PRICE_ROUNDS, settings, seed, apply)
        by_fold = in_runs(lambda run: forest.sums(facts[run], FOLDS), count, apply)
        return cls(folds, forest, (target[:, None] - by_fold).astype(np.float32))

    def fold_of(self, own: Ints) -> Ints:
        """Return the cross-validation fold of each home's `own` sale, or −1 for a home that is not one of the sales."""
        return np.where(own < 0, -1, self.folds[own])

    def second_value(self, facts: Floats, offset: Floats, neighbours: Ints, weights: Floats, own: Ints) -> SecondValue:
        """Value some homes with the trees, and add their comps' weighted residuals.

        `offset` is the part of each home's level that its date and living area give, which the trees do not learn.
        """
        fold = self.fold_of(own)
        kriged = (weights[:, None] @ self.residuals.take(neighbours, axis=0))[:, 0]
        return SecondValue(offset + out_of_fold(self.forest.sums(facts, FOLDS), fold), out_of_fold(kriged, fold))


@dataclass(frozen=True)
class Learners:
    """The three fitted learners, and the `shares` in which their predictions are blended.

    `unit` is the typical error before this stage, in log price. `inputs` standardises the features for the networks.
    """

    price_booster: PriceBooster
    residual_booster: Forest
    inputs: Inputs
    networks: tuple[Network, ...]
    unit: float
    shares: Floats

    def predictions(self, features: Features, own: Ints) -> Floats:
        """Each learner's correction to the log value, shape (homes, 3). `own` is the sale that a home is, or −1."""
        fold = self.price_booster.fold_of(own)
        inputs = features.inputs
        scores = self.inputs(inputs)
        by_network = np.column_stack([network(scores) for network in self.networks])
        by_booster = self.residual_booster.sums(inputs, FOLDS)
        return np.column_stack(
            [features.to_the_second_value, out_of_fold(by_booster, fold), self.unit * out_of_fold(by_network, fold)]
        )

    @classmethod
    def fit(
        cls, price_booster: PriceBooster, features: Features, log_price: Floats, keys: Ints, seed: int, apply: Callable
    ) -> tuple["Learners", Floats]:
        """Train the residual booster and the networks. Return all the learners and their out-of-fold predictions."""
        count = len(log_price)
        errors = log_price - features.value
        unit = float(np.abs(errors).mean()) + 1e-6
        jittered = in_runs(
            lambda run: features[run].jittered(unit, scrambled(keys[run], seed + 1)).inputs, count, apply
        )
        standardise = Inputs.learn(jittered)
        rows = training_rows(price_booster.folds, features.ordinary)
        # The networks train on the threads while this one sorts the booster's inputs into bins.
        networks = _networks(jittered, standardise, errors / unit, keys, rows, seed, apply)
        booster = grow(jittered, errors, rows, _RESIDUAL_ROUNDS, {**_RESIDUAL_SETTINGS, "alpha": unit}, seed, apply)
        shares = np.array(_SHARES) * min(1, count / _SALES_FOR_FULL_SHARES) ** 0.5
        learners = cls(price_booster, booster, standardise, tuple(networks), unit, shares)
        own = np.arange(count)
        return learners, in_runs(lambda run: learners.predictions(features[run], own[run]), count, apply)


def _networks(
    inputs: Floats, standardise: Inputs, target: Floats, keys: Ints, rows: list[Ints], seed: int, apply: Callable
) -> Iterator[Network]:
    """Train one network on each set of `rows`."""
    # Training adds far more noise than half precision loses, and a large fit takes the most memory here.
    scores = in_runs(lambda run: standardise(inputs[run]).astype(np.float16), len(inputs), apply)
    size = capacity(len(inputs))
    steps = min(_NETWORK_PASSES * len(rows[0]) // BATCH + 1, _MOST_NETWORK_STEPS)
    noise = min(_INPUT_NOISE / size**0.7, _MOST_INPUT_NOISE)
    train_on = partial(train, scores, target, keys, steps, _WEIGHT_DECAY / size**2, noise)
    return apply(train_on, rows, np.random.default_rng(seed).spawn(FOLDS))
