"""A learned correction of the last level's solution, for models that have many labels.

A template says where its landmark looks best, and knows nothing of the rest of the object. The
regression reads the features round all points of a solution, and predicts what is still wrong.
Its lengths are x + iy in cells of its own grid.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Complex, Floats
from landmark_studio.locate.basics.geometry import as_complex, as_points
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.interfaces import Features
from landmark_studio.locate.joint.level import FeatureGrid, features_around
from landmark_studio.locate.joint.shape_prior import ShapePrior
from landmark_studio.locate.joint.taps import TapDisc
from landmark_studio.locate.trace import LevelFit

TAP_RADIUS = 3.2  # in taps, so that there are 37
_TAP_SPACING = 2  # cells
_MARGIN = 8  # cells round the shape
_CELL_SIZE = 1.4  # in cells of the last level


class Surroundings(NamedTuple):
    """The features round a solution."""

    taps: TapDisc
    grid: FeatureGrid
    step: complex  # from one column to the next, in unit space
    places: Complex  # (n,): the solution's columns and rows in the grid
    deviation: Complex  # (n,): the solution minus the mean shape

    def samples(self, moves: Complex | float = 0) -> Floats:
        """Read (n, sample length) values round the points, each moved by so many cells."""
        rows, columns = self.taps.offsets * _TAP_SPACING
        places = as_points((self.places + moves)[:, None] + (columns + 1j * rows))
        values: NDArray = cv2.remap(
            self.grid.values,
            places.astype(np.float32),
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return values.reshape(len(places), -1)


def surroundings(taps: TapDisc, prior: ShapePrior, picture: Picture, fit: LevelFit) -> Surroundings:
    """Compute the features that a regression needs to correct this fit."""
    step = fit.scores.step * _CELL_SIZE
    points = fit.unit_points
    grid = features_around(taps.features, picture, fit.scores.pose, step, points, _MARGIN)
    places = as_complex(grid.cells) + (points - grid.centres) / step
    deviation = as_complex(prior.deviation_of(as_points(points))) / step
    return Surroundings(taps, grid, step, places, deviation)


def moved(fit: LevelFit, moves: Complex) -> LevelFit:
    """Return the fit with (n,) moves, in cells of the regression's grid, added to its solution."""
    return fit._replace(unit_points=fit.unit_points + moves * fit.scores.step * _CELL_SIZE)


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
        if self.own_weights.shape[2] != self._taps.sample_length:
            raise ValueError("its regression does not fit its features")

    def corrected(self, prior: ShapePrior, picture: Picture, fit: LevelFit) -> LevelFit:
        """Return the fit with its solution moved."""
        around = surroundings(self._taps, prior, picture, fit)
        return moved(fit, self.moves(around.samples(), around.deviation))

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
