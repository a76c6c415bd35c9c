"""A small neural network for regression, trained under Huber loss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.draws import batches

_HIDDEN = 64
BATCH = 512
_RATE = 0.012
_FIRST_WEIGHTS = 0.5  # of the usual size. A short training leaves less of their chance pattern


@dataclass(frozen=True)
class Inputs:
    """Standardises features, softens their outliers, and marks the missing values of those that were ever missing."""

    means: Floats
    sds: Floats
    gapped: Bools

    @classmethod
    def learn(cls, features: Floats) -> "Inputs":
        some = np.ma.masked_invalid(features[:: max(1, len(features) // 20_000)])
        means = some.mean(axis=0).filled(0)
        sds = some.std(axis=0).filled(0)
        return cls(
            means.astype(np.float32),
            np.where(sds > 1e-6, sds, np.inf).astype(np.float32),
            some.count(axis=0) < len(some),
        )

    def __call__(self, features: Floats) -> Floats:
        missing = np.isnan(features)
        scores = (features - self.means) / self.sds
        scores[missing] = 0
        scores /= np.sqrt(1 + scores**2 / 9)
        return np.hstack([scores, missing[:, self.gapped]], dtype=np.float32)


@dataclass(frozen=True)
class Network:
    """Two hidden layers of rectified units. `flat` holds every weight and bias."""

    flat: Floats
    inputs: int
    hidden: int

    def layers(self, flat: Floats) -> list[Floats]:
        """Views of `flat`: the weights and the biases of each layer in turn."""
        d = self.inputs
        h = self.hidden
        pieces = np.split(flat, np.cumsum([d * h, h, h * h, h, h]))
        return [pieces[0].reshape(d, h), pieces[1], pieces[2].reshape(h, h), *pieces[3:]]

    @cached_property
    def _layers(self) -> list[Floats]:
        return self.layers(self.flat)

    def __call__(self, inputs: Floats) -> Floats:
        return _forward(self._layers, inputs)[2]


def _forward(layers: list[Floats], inputs: Floats) -> tuple[Floats, Floats, Floats]:
    first = inputs @ layers[0]
    first += layers[1]
    second = np.maximum(first, 0, out=first) @ layers[2]
    second += layers[3]
    return first, second, np.maximum(second, 0, out=second) @ layers[4] + layers[5]


def backward(layers: list[Floats], inputs: Floats, targets: Floats, bend: float, gradients: list[Floats]) -> None:
    """Write into `gradients` the gradient of the mean Huber loss, which is |miss| beyond `bend`."""
    first, second, outputs = _forward(layers, inputs)
    by_output = np.minimum(np.maximum((outputs - targets) / bend, -1), 1) / len(targets)
    by_second = by_output[:, None] * layers[4]
    by_second *= second > 0
    by_first = by_second @ layers[2].T
    by_first *= first > 0
    ones = np.ones_like(by_output)
    pairs = (inputs.T, by_first), (ones, by_first), (first.T, by_second), (ones, by_second), (by_output, second)
    for (left, right), gradient in zip(pairs, gradients, strict=False):
        np.matmul(left, right, out=gradient)
    gradients[5][0] = by_output.sum()


def train(
    inputs: Floats,
    targets: Floats,
    keys: Ints,
    steps: int,
    decay: float,
    input_noise: float,
    rows: Ints,
    rng: np.random.Generator,
) -> Network:
    """AdamW on batches drawn from `rows`, with a rate that rises and falls. `targets` should be of order one.

    Noise of the size `input_noise` is added to the inputs, which smooths the network and makes its seed matter less.
    Each row's random key sets the batches that it falls in and the noise that it gets.
    """
    width = inputs.shape[1]
    hidden = _HIDDEN
    flat, gradient, momentum, power = np.zeros((4, (width + hidden + 3) * hidden + 1), dtype=np.float32)
    network = Network(flat, width, hidden)
    layers = network.layers(flat)
    gradients = network.layers(gradient)
    targets = targets.astype(np.float32)
    for weights in (layers[0], layers[2]):
        weights[:] = rng.normal(0, _FIRST_WEIGHTS * len(weights) ** -0.5, weights.shape)
    draws = BATCH * min(1 + steps // 4, 8)  # a short training has few rows to blur
    noise = input_noise * rng.standard_normal((draws, width), dtype=np.float32)
    for step, chosen in zip(range(1, steps + 1), batches(keys[rows], BATCH, rng), strict=False):
        batch = rows[chosen]
        blurred = noise.take((keys[batch] + rng.integers(len(noise))) % len(noise), axis=0)
        blurred += inputs.take(batch, axis=0)
        backward(layers, blurred, targets[batch], 0.5, gradients)
        rate = _RATE * min(step / steps / 0.1, (1 - step / steps) / 0.9)
        momentum += 0.1 * (gradient - momentum)
        power += 0.02 * (gradient**2 + 1e-20 - power)
        flat *= 1 - rate * decay
        flat -= rate * (1 - 0.98**step) ** 0.5 * momentum / (np.sqrt(power) + 1e-8)
    return Network(flat.copy(), width, hidden)
