"""A virtual sensor's regression: forward selection of inputs, by least squares from their covariance.

With the chosen inputs it predicts as river's BayesianLinearRegression does with a flat prior, which a test checks.
It is compiled, since a step of river's takes as long as decoding, storing and scoring several messages.
"""

from math import sqrt

import numpy as np

from quadwatch.domain.arrays import Array
from quadwatch.methods.compiled import compiled

FIRST_GAIN, FURTHER_GAIN = 0.1, 0.05  # of the variance that is left, for an input to be taken
OWN_PART = 0.05  # of its variance that the inputs before it must leave, or the weights would cancel wildly


@compiled
def choose_inputs(covariance: Array, usable: Array, target: int, inputs: Array, weights: Array) -> float:
    """Fills `inputs`, the best first and -1 where none helps, and their `weights`. Gives the variance that is left."""
    width, most = len(usable), len(inputs)
    factors = np.zeros((most, width))  # the columns of a Cholesky factor, one for each input
    left, count = covariance[target, target] + 0.0, 0
    for step in range(most):
        inputs[step], weights[step] = -1, 0.0
    for step in range(most):
        best, gain, spread = -1, left * (FURTHER_GAIN if step else FIRST_GAIN), 0.0
        for other in range(width):
            if usable[other] and other != target:
                variance, shared = covariance[other, other] + 0.0, covariance[target, other] + 0.0
                for earlier in range(step):
                    variance -= factors[earlier, other] ** 2
                    shared -= factors[earlier, other] * factors[earlier, target]
                if variance > OWN_PART * covariance[other, other] and shared / variance * shared > gain:
                    best, gain, spread = other, shared / variance * shared, sqrt(variance)
        if best < 0:
            break
        for other in range(width):
            shared = covariance[best, other] + 0.0
            for earlier in range(step):
                shared -= factors[earlier, other] * factors[earlier, best]
            factors[step, other] = shared / spread
        inputs[step], left, count = best, abs(left - gain), step + 1
    for step in range(count - 1, -1, -1):
        weight = factors[step, target]
        for later in range(step + 1, count):
            weight -= factors[step, inputs[later]] * weights[later]
        weights[step] = weight / factors[step, inputs[step]]
    return float(left)
