"""The chance that a point is right, calibrated on labels that the scorer had not seen."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from landmark_studio.locate.backbone.locator import TokenFit, TokenLocator
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.logistic import chance_of, fit_logistic, log_odds_of
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.trace import CHI_SQUARED_90

# The weights of 1, the point's support, its peak's share, the shape's presence, and being refined.
_EXPECTED = np.array([0.5, 2.5, 0.4, 1.5, 0.2])
_DEVIATIONS = np.array([2, 1.5, 0.3, 1, 0.4])
_LANDMARK_DEVIATION = 0.7  # of a landmark's own constant
_CHANCE_RANGE = 0.01, 0.995
_UNTRIED_GAIN = 2.0
_GAIN_LIMITS = 0.01, 100


class TriedPoints(NamedTuple):
    """A held-out fit, and how its points turned out."""

    fit: TokenFit
    errors: Doubles  # (n,) in tolerances; NaN without a label
    is_refined: bool  # false where no gradient levels had left this label out


@dataclass(frozen=True, eq=False)
class Confidence(StoredFields):
    weights: Doubles
    constants: Doubles  # of each landmark
    gain: float  # on the variance that a chance implies, so that the 90% ellipses hold 90%

    SHAPES: ClassVar = {"weights": f"{len(_EXPECTED)}", "constants": "n", "gain": ""}
    LIMITS: ClassVar = {"weights": (-1e3, 1e3), "constants": (-1e3, 1e3), "gain": _GAIN_LIMITS}

    def chances(self, locator: TokenLocator, fit: TokenFit, is_refined: bool = True) -> Doubles:
        log_odds = _inputs(locator, fit, is_refined) @ self.weights + self.constants
        return chance_of(log_odds).clip(*_CHANCE_RANGE)


def variances_of(chances: Doubles) -> Doubles:
    """Return the variance along each axis, in tolerances, of errors that are right so often."""
    return -0.5 / np.log1p(-chances)


def chances_of(variances: Doubles) -> Doubles:
    """Undo `variances_of`."""
    return -np.expm1(-0.5 / variances)


def fit_confidence(locator: TokenLocator, tried: list[TriedPoints]) -> Confidence:
    count = len(locator.usual_heights)
    if not tried:
        return Confidence(_EXPECTED, np.zeros(count), _UNTRIED_GAIN)
    errors = np.concatenate([each.errors for each in tried])
    has_label = np.isfinite(errors)
    common = np.vstack([_inputs(locator, each.fit, each.is_refined) for each in tried])[has_label]
    landmarks = np.tile(np.arange(count), len(tried))[has_label]
    weights = fit_logistic(
        np.hstack([common, np.eye(count)[landmarks]]),
        errors[has_label] < 1,
        np.concatenate([_EXPECTED, np.zeros(count)]),
        np.concatenate([_DEVIATIONS, np.full(count, _LANDMARK_DEVIATION)]),
    )
    unscaled = Confidence(weights[:-count], weights[-count:], gain=1)
    chances = np.concatenate(
        [unscaled.chances(locator, each.fit, each.is_refined) for each in tried]
    )
    gain = np.nanquantile(errors**2 / variances_of(chances), 0.9) / CHI_SQUARED_90
    return Confidence(unscaled.weights, unscaled.constants, float(np.clip(gain, *_GAIN_LIMITS)))


def _inputs(locator: TokenLocator, fit: TokenFit, is_refined: bool) -> Doubles:
    """Return (n, 5) inputs, which are near 0 for an ordinary point but for the constants."""
    support = locator.support(fit).clip(0, 1.5) - 1
    share = log_odds_of(fit.shares.clip(0.05, 0.99)) - 2
    presence = min(locator.presence(fit), 1.1) - 1
    return np.stack(np.broadcast_arrays(1.0, support, share, presence, float(is_refined)), axis=1)
