"""MLLL on gradient features. Both classes share one shrunk covariance, so Eq. 5 is linear."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.features import CHANNELS, Floats, features_around
from landmark_studio.locate.geometry import as_complex, as_points, compose, similarity
from landmark_studio.locate.model_file import Stored
from landmark_studio.locate.picture import Picture
from landmark_studio.locate.trace import Affine, ScoreMap

TAPS, SPACING = 7, 3
REACH = TAPS // 2 * SPACING
NEAREST_BACKGROUND = 1.25  # cells over which a sample passes from landmark to background


class Scan(NamedTuple):
    """All landmarks' score maps of one level. Positions are x + iy in the unit frame of `pose`."""

    values: Floats  # (n, side, side)
    centres: NDArray[np.complex128]
    step: complex  # from one column to the next
    pose: Affine

    @property
    def radius(self) -> int:
        return self.values.shape[1] // 2

    def maps(self) -> list[ScoreMap]:
        corners = self.centres - self.step * self.radius * (1 + 1j)
        return list(map(ScoreMap, self.values, compose(self.pose, similarity(self.step, corners))))

    def at(self, points: NDArray[np.complex128]) -> Floats:
        """Each map's value in the cell nearest to its point."""
        cells = np.rint(as_points((points - self.centres) / self.step)).astype(np.intp)
        columns, rows = (cells.clip(-self.radius, self.radius) + self.radius).T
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

    def scan(
        self, picture: Picture, pose: Affine, centres: NDArray[np.complex128], radius: int
    ) -> Scan:
        step = np.exp(1j * self.turn) / self.scale
        features, cells, snapped = features_around(picture, pose, step, centres, radius + REACH)
        return Scan(self.responses(features, cells, radius), snapped, step, pose)

    def responses(self, features: Floats, cells: NDArray[np.intp], radius: int) -> Floats:
        """(n, side, side) scores round each landmark's cell (x, y)."""
        count, side, width = len(cells), 2 * radius + 1, features.shape[1]
        rows, columns = _gathering(radius)
        indices = (cells[:, 1] * width + cells[:, 0])[:, None] + (rows * width + columns)
        strips = features.reshape(-1, CHANNELS).take(indices, axis=0, mode="clip")
        strips = strips.reshape(count, side, SPACING, -1, TAPS * CHANNELS)
        landmark, column, phase, row, item = strips.strides
        shape = count, strips.shape[3] - TAPS + 1, SPACING, side, TAPS * TAPS * CHANNELS
        windows = as_strided(strips, shape, (landmark, row, phase, column, item))
        scores = np.vecdot(windows, self.weights.reshape(count, 1, 1, 1, -1))
        return scores.reshape(count, -1, side)[:, :side] + self.bias[:, None, None]


@cache
def _gathering(radius: int) -> NDArray[np.intp]:
    """Row and column offsets, ordered so that the taps of any one position lie in one run.

    Positions a tap apart in a column share all rows of taps but one, so their runs overlap.
    """
    side = 2 * radius + 1
    size = side, SPACING, -(-side // SPACING) + TAPS - 1, TAPS
    column, phase, tap_row, tap_column = np.indices(size).reshape(4, -1)
    return np.array([phase + SPACING * tap_row, column + SPACING * tap_column]) - radius - REACH
