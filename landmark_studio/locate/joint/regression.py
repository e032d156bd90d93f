"""A learned correction of the last level's solution, for models that have many labels.

A template says where its landmark looks best, and knows nothing of the rest of the object. The
regression reads the levels' features round all points, and predicts what is still wrong.
Its lengths are x + iy in cells of the last level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Complex, Floats
from landmark_studio.locate.basics.geometry import as_complex, as_points, factor_of, shift_of
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.interfaces import Features
from landmark_studio.locate.joint.level import FeatureGrid
from landmark_studio.locate.joint.shape_prior import ShapePrior
from landmark_studio.locate.joint.taps import TapDisc
from landmark_studio.locate.trace import LevelFit

TAP_RADIUS = 2.3  # in taps, so that there are 21 on each level
LEVELS = 2  # the last ones, which it reads
_TAP_SPACING = 2.5  # cells


class SolvedLevel(NamedTuple):
    """A level's fit, with the features that it has read."""

    fit: LevelFit
    grid: FeatureGrid

    def samples_at(self, taps: TapDisc, points: Complex) -> Floats:
        """Read (n, sample length) values round (n,) points, which are x + iy in the image."""
        scores = self.fit.scores
        unit_points = (points - shift_of(scores.pose)) / factor_of(scores.pose)
        centres = as_complex(self.grid.cells) + (unit_points - self.grid.centres) / scores.step
        rows, columns = taps.offsets * _TAP_SPACING
        places = as_points(centres[:, None] + (columns + 1j * rows)).astype(np.float32)
        values: NDArray = cv2.remap(
            self.grid.values, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return values.reshape(len(points), -1)


def read_samples(
    taps: TapDisc, levels: Sequence[SolvedLevel], moves: Complex | float = 0
) -> Floats:
    """Return (n, LEVELS * sample length) values round the last level's points, once moved."""
    points = as_complex(moved(levels[-1].fit, moves).points)
    return np.hstack([level.samples_at(taps, points) for level in levels[-LEVELS:]])


def deviation_in_cells(prior: ShapePrior, fit: LevelFit) -> Complex:
    """Return a solution minus the mean shape, as (n,) steps on its level's grid."""
    return as_complex(prior.deviation_of(as_points(fit.unit_points))) / fit.scores.step


def moved(fit: LevelFit, moves: Complex | float) -> LevelFit:
    """Return the fit with (n,) moves, in cells, added to its solution."""
    return fit._replace(unit_points=fit.unit_points + moves * fit.scores.step)


@dataclass(frozen=True, eq=False)
class Regression(StoredFields):
    """A linear map from n samples of d values, and the shape, to a move for each point.

    The move has two parts. One comes from the point's own sample. The other comes from all samples
    and the shape together, and is a mixture of r modes.
    """

    features: Features  # not stored
    own_weights: Floats
    mode_weights: NDArray[np.float16]
    shape_weights: Floats
    modes: Floats
    intercept: Floats

    SHAPES: ClassVar = {
        "own_weights": "n 2 d",
        "mode_weights": "r n d",
        "shape_weights": "r n 2",
        "modes": "r n 2",
        "intercept": "n 2",
    }
    LIMITS: ClassVar = dict.fromkeys(SHAPES, (-1e4, 1e4))

    def __post_init__(self) -> None:
        if self.own_weights.shape[2] != LEVELS * self._taps.sample_length:
            raise ValueError("its regression does not fit its features")

    def corrected(self, prior: ShapePrior, levels: Sequence[SolvedLevel]) -> LevelFit:
        """Return the fit of the last of these levels, with its solution moved."""
        fit = levels[-1].fit
        samples = read_samples(self._taps, levels)
        return moved(fit, self.moves(samples, deviation_in_cells(prior, fit)))

    def moves(self, samples: Floats, deviation: Complex) -> Complex:
        """Return the (n,) moves for (n, d) samples of a shape with this (n,) deviation."""
        rank = len(self.modes)
        amounts = self._flat_mode_weights @ samples.ravel()
        amounts += self.shape_weights.reshape(rank, -1) @ as_points(deviation).ravel()
        common = (amounts @ self.modes.reshape(rank, -1)).reshape(-1, 2)
        return as_complex(np.matvec(self.own_weights, samples) + common + self.intercept)

    @cached_property
    def _taps(self) -> TapDisc:
        return TapDisc(TAP_RADIUS, self.features)

    @cached_property
    def _flat_mode_weights(self) -> Floats:
        return self.mode_weights.reshape(len(self.modes), -1).astype(np.float32)
