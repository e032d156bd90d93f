"""Going from the network's points to the last pixel, on the gradient levels.

There are two ways. Each point may move to the best gradient score close by, on its own, which suits
limbs. Or the joint method solves the whole shape from there, which suits faces. Held-out error
weighs the two, and says how far the second may take a point from its token.
"""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.backbone.locator import TokenFit
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.geometry import as_complex, as_points, invert, transform
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.joint.level import MLLL_LEVELS
from landmark_studio.locate.joint.search import JointSolver
from landmark_studio.locate.trace import LevelFit, ScoreStack

_RADIUS = 4  # cells either way
_WINDOW = 2  # cells: the deviation of the Gaussian that holds a point near its token
_SHARPNESS = 1.25
_LARGEST_ERROR = 1.5  # tokens; a wrong peak is no worse for being far
_LOCAL_SHARES = 1.0, 0.5, 0.0
_JOINT_SHARES = 0.5, 0.75, 1.0
_REACHES = 0.35, 0.7, 1.4, 3.0
_JOINT_PRICE = 1.01  # by which the joint solve must lower the error, to be worth its time


class Refinements(NamedTuple):
    """The points that the network and each way of refining give, as (n, 2) in the image."""

    tokens: Points
    token_size: float
    scores: ScoreStack  # of the fine level, round the network's points
    local: Points
    joint: Points
    joint_fits: list[LevelFit]


def refine(gradient: JointSolver, picture: Picture, fit: TokenFit, jointly: bool) -> Refinements:
    coarse, fine = MLLL_LEVELS
    pose = gradient.prior.pose_of(fit.points)
    if np.isnan(pose).any():  # all points lie on one token
        pose = fit.view.to_image
    starts = transform(invert(pose), fit.points)
    # A point far astray would ask for a huge crop.
    reach = 2 * gradient.prior.extent
    centres = as_complex(starts.clip(gradient.prior.mean - reach, gradient.prior.mean + reach))
    scores = gradient.levels[fine].scan(picture, pose, centres, _RADIUS)
    local = transform(pose, starts + as_points(_steps_to_peaks(scores, centres)))
    joint = local
    joint_fits = []
    if jointly:
        joint_fits = gradient.descend(picture, fit.points, range(coarse, len(gradient.levels)))
        joint = gradient.answer(joint_fits[-1])
    return Refinements(fit.points, fit.view.token_size, scores, local, joint, joint_fits)


def _steps_to_peaks(scores: ScoreStack, starts: np.ndarray) -> np.ndarray:
    """Return the (n,) steps from the starts to the mean of each map under a window, as x + iy."""
    rows, columns = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1].reshape(2, -1)
    steps = (scores.centres - starts)[:, None] + (columns + 1j * rows) * scores.step
    window = abs(steps / scores.step) ** 2 / (2 * _WINDOW**2)
    logs = _SHARPNESS * scores.values.reshape(len(starts), -1) - window
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return (weights * steps).sum(axis=1) / weights.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Blend(StoredFields):
    """The weights of the two refinements."""

    local_share: float = 0.5
    joint_share: float = 0.0
    reach: float = 1.0  # tokens: the joint solution counts for less where it is farther than this

    SHAPES: ClassVar = {"local_share": "", "joint_share": "", "reach": ""}
    LIMITS: ClassVar = {"local_share": (0, 1), "joint_share": (0, 1), "reach": (0.01, 100)}

    def points(self, found: Refinements) -> Points:
        points = found.tokens + self.local_share * (found.local - found.tokens)
        apart = np.linalg.norm(found.joint - points, axis=1, keepdims=True) / found.token_size
        shares = self.joint_share * np.exp(-0.5 * (apart / self.reach) ** 2)
        return points + shares * (found.joint - points)


def best_blend(trials: list[tuple[Refinements, Points]]) -> Blend:
    """Return the blend with the least error on held-out refinements, each with its labels."""
    if not trials:
        return Blend()

    def cost(blend: Blend) -> float:
        errors: list[Doubles] = [
            np.linalg.norm(blend.points(found) - labels, axis=1) / found.token_size
            for found, labels in trials
        ]
        price = _JOINT_PRICE if blend.joint_share else 1
        return float(price * np.nanmean(np.clip(errors, 0, _LARGEST_ERROR)))

    blends = [Blend(share) for share in _LOCAL_SHARES]
    blends += [Blend(*each) for each in product(_LOCAL_SHARES, _JOINT_SHARES, _REACHES)]
    return min(blends, key=cost)
