"""MLLL on gradient features. Both classes share one shrunk covariance, so Eq. 5 is linear."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Complex, Floats
from landmark_studio.locate.basics.geometry import as_complex, as_points, compose, similarity
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.features.gradients import CHANNELS, features_around
from landmark_studio.locate.trace import ScoreMap

TAPS, SPACING = 7, 3
REACH = TAPS // 2 * SPACING
NEAREST_BACKGROUND = 1.25  # cells over which a sample passes from landmark to background
_GATHERED = 25_000  # cells that are copied out at once, so that they stay in the cache


class Scan(NamedTuple):
    """All landmarks' score maps of one level. Positions are x + iy in the unit frame of `pose`."""

    values: Floats  # (n, side, side)
    centres: Complex
    step: complex  # from one column to the next
    pose: Affine

    @property
    def radius(self) -> int:
        return self.values.shape[1] // 2

    def maps(self) -> list[ScoreMap]:
        corners = self.centres - self.step * self.radius * (1 + 1j)
        return list(map(ScoreMap, self.values, compose(self.pose, similarity(self.step, corners))))

    def at(self, points: Complex) -> Floats:
        """Each map's value in the cell nearest to its point."""
        cells = np.rint(as_points((points - self.centres) / self.step)).astype(np.intp)
        columns, rows = np.minimum(np.maximum(cells + self.radius, 0), 2 * self.radius).T
        return self.values[np.arange(len(points)), rows, columns]


@dataclass(frozen=True, eq=False)
class Level(Stored):
    """The templates of all landmarks at one scale."""

    scale: float  # cells to a unit
    turn: float  # of the cells against the unit frame, so that a mirror axis is a column
    radius: int  # cells that MLLL searches either way
    weights: Floats
    bias: Floats
    separation: Floats  # the squared Mahalanobis distance between the two classes
    means: NDArray[np.float16]  # of the landmark and of the background, to look at

    SHAPES: ClassVar = {
        **{"scale": "", "turn": "", "radius": "", "weights": f"n {TAPS} {TAPS} {CHANNELS}"},
        **{"bias": "n", "separation": "n", "means": f"n 2 {TAPS} {TAPS} {CHANNELS}"},
    }
    LIMITS: ClassVar = {"radius": (1, 64), "means": (0, 1000), "separation": (0, 1e12)}

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        """Score maps round `centres`, which are in the unit frame."""
        return self.scan(picture, pose, as_complex(centres), self.radius).maps()

    def scan(self, picture: Picture, pose: Affine, centres: Complex, radius: int) -> Scan:
        step = np.exp(1j * self.turn) / self.scale
        features, cells, snapped = features_around(picture, pose, step, centres, radius + REACH)
        return Scan(self.responses(features, cells, radius), snapped, step, pose)

    def responses(self, features: Floats, cells: NDArray[np.intp], radius: int) -> Floats:
        """(n, side, side) scores round each landmark's cell (x, y)."""
        count, side, width = len(cells), 2 * radius + 1, features.shape[1]
        offsets, flat = _gathering(radius, width), features.reshape(-1, CHANNELS)
        centres, weights = cells @ (1, width), self.weights.reshape(count, 1, 1, 1, -1)
        scores = np.empty((count, -(-side // SPACING), SPACING, side), np.float32)
        batch = max(1, _GATHERED // offsets.size)
        for some in (slice(first, first + batch) for first in range(0, count, batch)):
            strips = flat.take(np.add.outer(centres[some], offsets), axis=0, mode="clip")
            landmark, column, phase, row, _, item = strips.strides
            shape = *scores[some].shape, weights.shape[-1]
            windows = np.ndarray(shape, np.float32, strips, 0, (landmark, row, phase, column, item))
            np.vecdot(windows, weights[some], out=scores[some])
        return scores.reshape(count, -1, side)[:, :side] + self.bias[:, None, None]


@lru_cache(256)
def _gathering(radius: int, width: int) -> NDArray[np.intp]:
    """Offsets in a grid of this `width`, ordered so that the taps of a position lie in one run.

    Positions a tap apart in a column share all rows of taps but one, so their runs overlap.
    """
    side = 2 * radius + 1
    size = side, SPACING, -(-side // SPACING) + TAPS - 1, TAPS
    column, phase, tap_row, tap_column = np.indices(size)
    rows, columns = phase + SPACING * tap_row, column + SPACING * tap_column
    return rows * width + columns - (radius + REACH) * (width + 1)
