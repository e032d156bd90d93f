"""Telling which landmarks are hidden, where the labels leave such points out or mark them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import State
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.logistic import fit_logistic, log_odds_of
from landmark_studio.locate.basics.model_file import StoredFields

type States = NDArray[np.uint8]

_LEAST_SHARE = 0.01  # of all points; fewer gaps are slips, and no convention
_IMAGINED_LABELS = 2  # in which a landmark is hidden as often as all are
# The weights of 1, of the support, and of the log odds that this landmark is hidden at all.
_EXPECTED = np.array([3.5, -6, 1])
_DEVIATIONS = np.array([2, 2, 0.4])
_DECIDING_CHANCE = 0.4
_LEAST_SLOPE = 0.5
_PLAINLY_VISIBLE = 0.75  # support; a landmark that is often left unlabelled is not thereby hidden


@dataclass(frozen=True, eq=False)
class HiddenRule(StoredFields):
    thresholds: Doubles  # the support under which each landmark counts as hidden
    hidden_states: States  # how the labels record each one then

    SHAPES: ClassVar = {"thresholds": "n", "hidden_states": "n"}
    LIMITS: ClassVar = {"hidden_states": (min(State), max(State))}

    def states(self, support: Doubles) -> States:
        """Return the states of landmarks with these (n,) supports."""
        is_hidden = support < self.thresholds
        return np.where(is_hidden, self.hidden_states, State.VISIBLE).astype(np.uint8)


def has_hidden_points(states: States) -> bool:
    """Say whether (count, n) labels hide some of the landmarks that they have at all."""
    is_known = (states != State.MISSING).any(axis=0)
    return bool((states[:, is_known] != State.VISIBLE).mean() >= _LEAST_SHARE)


def fit_hidden_rule(states: States, tried: list[int], supports: Doubles) -> HiddenRule:
    """Learn from (count, n) labels, and the held-out `supports` of the rows that were `tried`."""
    is_known = (states != State.MISSING).any(axis=0)
    is_hidden = states != State.VISIBLE
    imagined = _IMAGINED_LABELS * min(is_hidden[:, is_known].mean(), 0.5)
    odds = log_odds_of((is_hidden.sum(axis=0) + imagined) / (len(states) + _IMAGINED_LABELS))
    inputs = np.stack(np.broadcast_arrays(1, supports.clip(-0.5, 1.5), odds), axis=-1)
    constant, slope, odds_weight = fit_logistic(
        inputs[:, is_known].reshape(-1, 3),
        is_hidden[tried][:, is_known].ravel(),
        _EXPECTED,
        _DEVIATIONS,
    )
    at_no_support = constant + odds_weight * odds - log_odds_of(np.array(_DECIDING_CHANCE))
    thresholds = np.minimum(at_no_support / max(-slope, _LEAST_SLOPE), _PLAINLY_VISIBLE)

    # A landmark that was never hidden follows the rest of the set.
    marked = (states == State.OCCLUDED).sum(axis=0) - (states == State.MISSING).sum(axis=0)
    is_marked = np.where(marked == 0, marked[is_known].sum(), marked) > 0
    return HiddenRule(
        thresholds, np.where(is_marked, State.OCCLUDED, State.MISSING).astype(np.uint8)
    )
