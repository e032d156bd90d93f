"""Logistic regression, for calibrating a chance on the few labels that can be held out."""

import numpy as np

from landmark_studio.locate.basics.arrays import Doubles, Mask

_ROUNDS = 30
_LONGEST_STEP = 1.0


def chance_of(log_odds: Doubles) -> Doubles:
    """The logistic function, without overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2


def log_odds_of(chance: Doubles) -> Doubles:
    return np.log(chance / (1 - chance))


def fit_logistic(
    inputs: Doubles, outcomes: Mask, expected: Doubles, deviations: Doubles
) -> Doubles:
    """Return the (k,) most probable weights for (count, k) inputs, by Newton's method.

    Before any outcome, each weight is Gaussian about `expected`, with these `deviations`.
    """
    weights = expected.astype(float)
    for _ in range(_ROUNDS):
        chances = chance_of(inputs @ weights)
        gradient = inputs.T @ (outcomes - chances) - (weights - expected) / deviations**2
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.diag(deviations**-2.0)
        step = np.linalg.solve(curvature, gradient)
        weights += step / max(1, np.abs(step).max() / _LONGEST_STEP)
    return weights
