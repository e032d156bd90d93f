"""Linear templates for all landmarks at one scale.

The image is registered, and described by features on a grid of *cells*. A template reads the
features at a square of *taps*, a few cells apart. Landmark and background are taken to have the
same covariance, so the score of Eq. 5 is a weighted sum of what the taps read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Complex, Floats, Indices
from landmark_studio.locate.basics.geometry import as_complex, as_points, compose, similarity
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.interfaces import Features, Level, Scorer
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import ScoreMap, ScoreStack
from landmark_studio.support.progress import Progress

TAPS = 7  # along a template's side
TAP_SPACING = 3  # cells from one tap to the next
TEMPLATE_REACH = TAPS // 2 * TAP_SPACING  # cells from a template's centre to its outer taps
NEAREST_BACKGROUND = 1.25  # cells over which a training sample passes from landmark to background
MLLL_LEVELS = 1, 2  # the levels that the settings call coarse and fine

_CELLS_AT_ONCE = 25_000  # that are copied out together, and still stay in the processor's cache


class FeatureGrid(NamedTuple):
    """The features of a registered crop, and where n points fall in it."""

    values: Floats  # (height, width, channels)
    cells: Indices  # (n, 2): the column and row that are nearest to each point
    centres: Complex  # (n,): where those cells lie in unit space


def features_around(
    features: Features, picture: Picture, pose: Affine, step: complex, points: Complex, margin: int
) -> FeatureGrid:
    """Compute features on a grid that reaches `margin` cells beyond the (n,) `points`.

    The points, and the `step` from one column to the next, are x + iy in the unit space of `pose`.
    """
    nearest = np.rint(points / step)
    cells = as_points(nearest).astype(np.intp)
    origin = cells.min(axis=0) - margin
    width, height = (cells.max(axis=0) + margin + 1 - origin).tolist()
    to_image = compose(pose, similarity(step, step * complex(*origin.tolist())))
    values = features.extract(picture, to_image, (width, height))
    return FeatureGrid(values, cells - origin, nearest * step)


@dataclass(frozen=True, eq=False)
class LinearLevel(StoredFields):
    """A `Level` with one linear template for each of n landmarks, on c channels of features."""

    features: Features  # not stored: the model's settings say which they are
    scale: float  # cells to a unit
    turn: float  # of the grid in unit space, in radians, so that a mirror axis runs down a column
    radius: int  # cells that MLLL searches either way
    weights: Floats
    bias: Floats
    separation: Floats  # the squared Mahalanobis distance between landmark and background
    means: NDArray[np.float16]  # the mean features of the two, for the debugger

    SHAPES: ClassVar = {
        "scale": "",
        "turn": "",
        "radius": "",
        "weights": f"n {TAPS} {TAPS} c",
        "bias": "n",
        "separation": "n",
        "means": f"n 2 {TAPS} {TAPS} c",
    }
    LIMITS: ClassVar = {"radius": (1, 64), "means": (0, 1000), "separation": (0, 1e12)}

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        return self.scan(picture, pose, as_complex(centres), self.radius).maps()

    def scan(self, picture: Picture, pose: Affine, centres: Complex, radius: int) -> ScoreStack:
        return self.scan_with_features(picture, pose, centres, radius)[0]

    def scan_with_features(
        self, picture: Picture, pose: Affine, centres: Complex, radius: int
    ) -> tuple[ScoreStack, FeatureGrid]:
        """Return what `scan` does, and the features that the templates have read."""
        step = np.exp(1j * self.turn) / self.scale
        grid = features_around(self.features, picture, pose, step, centres, radius + TEMPLATE_REACH)
        scores = self.responses(grid.values, grid.cells, radius)
        return ScoreStack(scores, grid.centres, step, pose), grid

    def responses(self, values: Floats, cells: Indices, radius: int) -> Floats:
        """Apply each landmark's template at every place within `radius` of its (n, 2) cell.

        `values` are (height, width, channels) features. The result is (n, side, side), where side
        is 2 * radius + 1. This is the hot loop of a run: `_tap_offsets` explains its layout.
        """
        count = len(cells)
        side = 2 * radius + 1
        _, width, channels = values.shape
        flat = values.reshape(-1, channels)
        centres = cells @ (1, width)
        offsets = _tap_offsets(radius, width)
        weights = self.weights.reshape(count, 1, 1, 1, -1)
        scores = np.empty((count, ceil(side / TAP_SPACING), TAP_SPACING, side), np.float32)
        batch = max(1, _CELLS_AT_ONCE // offsets.size)
        for first in range(0, count, batch):
            some = slice(first, first + batch)
            strips = flat.take(np.add.outer(centres[some], offsets), axis=0, mode="clip")
            # View the strips as one overlapping window for each place, without copying them.
            per_landmark, per_column, per_phase, per_tap_row, _, per_channel = strips.strides
            strides = per_landmark, per_tap_row, per_phase, per_column, per_channel
            shape = *scores[some].shape, weights.shape[-1]
            windows = np.ndarray(shape, np.float32, strips, 0, strides)
            np.vecdot(windows, weights[some], out=scores[some])
        return scores.reshape(count, -1, side)[:, :side] + self.bias[:, None, None]


@lru_cache(256)
def _tap_offsets(radius: int, width: int) -> Indices:
    """Return the flat offsets of the cells that a search reads, in a grid of this `width`.

    Two places that are TAP_SPACING apart in a column share all their rows of taps but one. So for
    each column of places, and each *phase* (a place's row modulo TAP_SPACING), the rows of taps are
    listed once, top to bottom. The taps of any one place are then a contiguous part of that strip.
    The axes are (column, phase, row of taps, tap).
    """
    side = 2 * radius + 1
    tap_rows = ceil(side / TAP_SPACING) + TAPS - 1
    column, phase, tap_row, tap_column = np.indices((side, TAP_SPACING, tap_rows, TAPS))
    rows = phase + TAP_SPACING * tap_row
    columns = column + TAP_SPACING * tap_column
    centre = (radius + TEMPLATE_REACH) * (width + 1)
    return rows * width + columns - centre


@dataclass(frozen=True)
class LevelTemplates:
    """`Templates` that learn nothing of their own, but use two levels of the joint method."""

    default_method: ClassVar[str] = "joint"
    drops_unsupported: ClassVar[bool] = True

    def scorers(
        self, levels: Sequence[Level], shape: ShapeModel, settings: Sequence[Settings]
    ) -> Sequence[Scorer]:
        return [levels[index] for index in MLLL_LEVELS]

    def rebuilt(self, settings: Sequence[Settings], progress: Progress) -> None:
        return None

    def arrays(self) -> dict[str, NDArray]:
        return {}
