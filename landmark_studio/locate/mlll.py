"""MLLL on gradient features. Both classes share one shrunk covariance, so Eq. 5 is linear."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.typing import ArrayLike, NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.examples import Example, doughnut
from landmark_studio.locate.features import CHANNELS, Floats, features_around
from landmark_studio.locate.geometry import grid
from landmark_studio.locate.model_file import Stored
from landmark_studio.locate.picture import Picture
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import Affine, ScoreMap
from landmark_studio.progress import Progress, tracked

TAPS, SPACING = 7, 3
REACH = TAPS // 2 * SPACING
LENGTH = TAPS * TAPS * CHANNELS
NEAREST_BACKGROUND = 1.5
_TAP_OFFSETS = np.arange(-REACH, REACH + 1, SPACING)
_BATCH_ROWS = 256


@dataclass(frozen=True, eq=False)
class Level(Stored):
    """The templates of all landmarks at one scale."""

    scale: float  # cells to a unit
    radius: int  # cells searched either way
    weights: Floats
    bias: Floats
    separation: Floats  # the squared Mahalanobis distance between the two classes
    means: NDArray[np.float16]  # of the landmark and of the background, to look at

    SHAPES: ClassVar = {
        **{"scale": "", "radius": "", "weights": f"n {TAPS} {TAPS} {CHANNELS}"},
        **{"bias": "n", "separation": "n", "means": f"n 2 {TAPS} {TAPS} {CHANNELS}"},
    }
    LIMITS: ClassVar = {"radius": (1, 64), "means": (0, 1000)}

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        """Score maps round `centres`, which are in the unit frame."""
        margin = self.radius + REACH
        features, cells, origin = features_around(picture, pose, self.scale, centres, margin)
        frames = grid(pose, self.scale, origin + cells - self.radius)
        return list(map(ScoreMap, self.responses(features, cells), frames))

    def responses(self, features: Floats, cells: NDArray[np.intp]) -> Floats:
        """(n, side, side) scores round each landmark's cell (x, y)."""
        count, side = len(cells), 2 * self.radius + 1
        span = side + 2 * REACH
        left, top = (cells - span // 2).T
        patches = sliding_window_view(features, (span, span, CHANNELS))[top, left, 0]
        # Each tap's response everywhere in one product; a strided view then lines the taps up.
        taps = self.weights.reshape(count, -1, CHANNELS) @ patches.reshape(count, -1, CHANNELS).mT
        landmark, tap_row, tap_column, row, column = taps.reshape(
            count, TAPS, TAPS, span, span
        ).strides
        strides = landmark, tap_row + SPACING * row, tap_column + SPACING * column, column
        # Whole rows are summed and then cut, since long runs add up faster.
        run = (side - 1) * span + side
        sums = np.empty((count, side * span), np.float32)
        as_strided(taps, (count, TAPS, TAPS, run), strides).sum(axis=(1, 2), out=sums[:, :run])
        return sums.reshape(count, side, span)[..., :side] + self.bias[:, None, None]


def templates_at(features: Floats, cells: NDArray[np.intp]) -> Floats:
    """The (..., LENGTH) feature vectors centred on (..., 2) cells."""
    width = features.shape[1]
    taps = (_TAP_OFFSETS[:, None] * width + _TAP_OFFSETS).ravel()
    indices = (cells[..., 1] * width + cells[..., 0])[..., None] + taps
    return features.reshape(-1, CHANNELS).take(indices, axis=0).reshape(*cells.shape[:-1], LENGTH)


class LevelLearner:
    """Sums up what a `Level` needs, in memory that depends on the number of landmarks alone."""

    def __init__(self, landmarks: int, scale: float, radius: int, settings: Settings) -> None:
        self.scale, self.radius = scale, radius
        self._backgrounds = settings.background_samples
        self._random = np.random.default_rng([settings.seed, radius])
        self._counts = np.zeros(landmarks)
        self._sums = np.zeros((landmarks, 2, LENGTH))
        self._products = np.zeros((landmarks, LENGTH, LENGTH), np.float32)
        self._batch: list[Floats] = []

    def add(self, example: Example) -> None:
        features, cells, _ = features_around(
            example.picture, example.pose, self.scale, example.points, self.radius + REACH
        )
        size = len(cells), 1 + self._backgrounds
        offsets = np.rint(doughnut(self._random, size, NEAREST_BACKGROUND, self.radius))
        offsets[:, 0] = 0
        rows = templates_at(features, cells[:, None] + offsets.astype(np.intp))
        rows[~example.present] = 0
        self._counts += example.present
        self._sums[:, 0] += rows[:, 0]
        self._sums[:, 1] += rows[:, 1:].mean(axis=1)
        rows[:, 1:] *= self._backgrounds**-0.5  # both classes weigh the same
        self._batch.append(rows)
        if len(self._batch) * size[1] >= _BATCH_ROWS:
            self._flush()

    def _flush(self) -> None:
        if self._batch:
            batch, self._batch = np.concatenate(self._batch, axis=1), []
            for products, rows in zip(self._products, batch, strict=True):
                products += rows.T @ rows

    def finish(self, shrinkage: ArrayLike, progress: Progress) -> Level:
        from scipy.linalg import cho_factor, cho_solve

        self._flush()
        count, counts = len(self._counts), self._counts.clip(1)
        means = (self._sums / counts[:, None, None]).astype(np.float32)
        differences = means[:, 0] - means[:, 1]
        weights, shrinkage = np.empty_like(differences), np.broadcast_to(shrinkage, count)
        for i in tracked(range(count), "Solving templates", progress):
            pooled = (self._products[i] / float(counts[i]) - means[i].T @ means[i]) / 2
            pooled.flat[:: LENGTH + 1] += shrinkage[i] * pooled.trace() / LENGTH + 1e-4
            weights[i] = cho_solve(cho_factor(pooled.T, check_finite=False), differences[i])
        return Level(
            self.scale,
            self.radius,
            weights=2 * weights.reshape(count, TAPS, TAPS, CHANNELS),
            bias=-np.vecdot(weights, means.sum(axis=1)),
            separation=np.vecdot(weights, differences),
            means=means.reshape(count, 2, TAPS, TAPS, CHANNELS).astype(np.float16),
        )
