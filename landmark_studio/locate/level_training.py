"""Learning one level's templates: Fisher's discriminant between a landmark and its surroundings."""

import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.examples import Example
from landmark_studio.locate.features import CHANNELS, MIRRORED_CHANNELS, Floats, features_around
from landmark_studio.locate.geometry import as_complex, as_points
from landmark_studio.locate.mlll import NEAREST_BACKGROUND, REACH, SPACING, TAPS, Level
from landmark_studio.progress import Progress, tracked

_ROWS, _COLUMNS = np.mgrid[:TAPS, :TAPS] - TAPS // 2
_USED = _ROWS**2 + _COLUMNS**2 <= 10  # the corners cost much and add nothing
_TAP_ROWS, _TAP_COLUMNS = _ROWS[_USED], _COLUMNS[_USED]
_LENGTH = len(_TAP_ROWS) * CHANNELS
_MIRRORED = (np.arange(_LENGTH).reshape(-1, CHANNELS)[np.lexsort((-_TAP_COLUMNS, _TAP_ROWS))])[
    :, MIRRORED_CHANNELS
].ravel()
# The farther a tap is from the landmark, the less it moves with it, and the more it is shrunk.
_TAPER = np.repeat((_TAP_ROWS**2 + _TAP_COLUMNS**2) / 8 + 0.022, CHANNELS)

_NEAR = 0.4  # the share of samples drawn from near the landmark
_BATCH_SAMPLES = 256
_RIDGE = 0.8, 50
_SHARE = 0.35, 10
_JITTER = 0.02, 0.025


class LevelLearner:
    """Sums up what a `Level` needs, in memory that depends on the number of landmarks alone.

    With a mirror `order`, a landmark and the mirror image of its partner are learned as one.
    """

    def __init__(
        self,
        scale: float,
        radius: int,
        turn: float,
        landmarks: int,
        order: NDArray[np.intp] | None,
        samples: int,
        seed: int,
    ) -> None:
        """`samples` is how many to draw for each landmark of an example."""
        self.scale, self.radius, self.turn, self._order = scale, radius, turn, order
        self._samples = samples
        self._random = np.random.default_rng([seed, round(scale)])
        own = np.arange(landmarks)
        self._learned = own if order is None else own[own <= order]
        self._instances: set[int] = set()
        self._products = np.zeros((len(self._learned), _LENGTH, _LENGTH), np.float32)
        self._sums = np.zeros((len(self._learned), 2, _LENGTH))  # of landmark and background
        self._masses = np.zeros((len(self._learned), 2))
        self._batch: list[tuple[Floats, Floats]] = []

    def add(self, example: Example) -> None:
        random, points = self._random, as_complex(example.points)
        step = np.exp(1j * self.turn + complex(*random.normal(0, _JITTER))) / self.scale
        margin = self.radius + REACH + 1
        features, cells, snapped = features_around(
            example.picture, example.pose, step, points, margin
        )
        size = len(points), self._samples
        near = (np.arange(size[1]) + random.random((size[0], 1))) < _NEAR * size[1]
        far = (self.radius + 0.5) * np.sqrt(random.random(size))
        distances = np.where(
            near, abs(random.normal(0, NEAREST_BACKGROUND, size)).clip(0, self.radius), far
        )
        fractions = ((points - snapped) / step)[:, None]
        offsets = np.rint(fractions + distances * np.exp(2j * np.pi * random.random(size)))
        rows = _templates_at(features, cells[:, None] + as_points(offsets).astype(np.intp))
        closeness = np.exp(-0.5 * (abs(offsets - fractions) / NEAREST_BACKGROUND) ** 2)
        classes = np.stack([closeness, 1 - closeness], axis=-1).astype(np.float32)
        rows[~example.present], classes[~example.present] = 0, 0
        self._instances.add(example.number)
        self._batch.append((rows, classes))
        if len(self._batch) * self._samples >= _BATCH_SAMPLES:
            self._flush()

    def _flush(self) -> None:
        if not self._batch:
            return
        all_rows, all_classes = (
            np.concatenate(each, axis=1) for each in zip(*self._batch, strict=True)
        )
        self._batch = []
        for slot, index in enumerate(self._learned):
            rows, classes = all_rows[index], all_classes[index]
            if self._order is not None:
                partner = self._order[index]
                rows = np.concatenate([rows, all_rows[partner].take(_MIRRORED, axis=1)])
                classes = np.concatenate([classes, all_classes[partner]])
            self._products[slot] += rows.T @ rows
            self._sums[slot] += classes.T @ rows
            self._masses[slot] += classes.sum(axis=0)

    def finish(self, shrinkage: NDArray[np.float64], progress: Progress) -> Level:
        """The templates of what was added so far. `shrinkage` has a factor for each landmark."""
        from scipy.linalg.lapack import sposv

        self._flush()
        masses = self._masses.clip(1e-6)
        means = (self._sums / masses[..., None]).astype(np.float32)
        totals = masses.sum(axis=1).astype(np.float32)
        centres = self._sums.sum(axis=1).astype(np.float32) / totals[:, None]
        differences = means[:, 0] - means[:, 1]

        # Few labels borrow the covariance of all landmarks, and are shrunk harder.
        count = max(len(self._instances), 1) * (1 if self._order is None else 2)
        common = (self._products.sum(axis=0) - (centres.T * totals) @ centres) / totals.sum()
        share = _SHARE[0] + (1 - _SHARE[0]) * _SHARE[1] / (_SHARE[1] + count)
        ridge = (_RIDGE[0] + _RIDGE[1] / max(count, 10)) * _TAPER
        common *= share
        weights = np.empty_like(differences)
        for slot, index in enumerate(tracked(self._learned, "Solving templates", progress)):
            covariance = self._products[slot] * ((1 - share) / totals[slot])
            covariance -= np.outer((1 - share) * centres[slot], centres[slot])
            covariance += common
            variance = covariance.trace() / _LENGTH
            covariance.flat[:: _LENGTH + 1] += shrinkage[index] * variance * ridge + 1e-4
            weights[slot] = sposv(covariance.T, differences[slot], lower=1, overwrite_a=1)[1]

        weights, means = self._unfolded(weights), self._unfolded(means)
        return Level(
            self.scale,
            self.turn,
            self.radius,
            weights=_on_taps(2 * weights),
            bias=-np.vecdot(weights, means.sum(axis=1)),
            separation=np.vecdot(weights, means[:, 0] - means[:, 1]),
            means=_on_taps(means).astype(np.float16),
        )

    def _unfolded(self, learned: Floats) -> Floats:
        """One entry for each landmark, from one for each mirror pair."""
        if self._order is None:
            return learned
        result = np.empty((len(self._order), *learned.shape[1:]), np.float32)
        result[self._order[self._learned]] = learned[..., _MIRRORED]
        result[self._learned] = learned
        return result


def _templates_at(features: Floats, cells: NDArray[np.intp]) -> Floats:
    """The feature vectors centred on (..., 2) cells."""
    width = features.shape[1]
    taps = (_TAP_ROWS * width + _TAP_COLUMNS) * SPACING
    indices = (cells[..., 1] * width + cells[..., 0])[..., None] + taps
    return features.reshape(-1, CHANNELS).take(indices, axis=0).reshape(*cells.shape[:-1], _LENGTH)


def _on_taps(vectors: Floats) -> Floats:
    square = np.zeros((*vectors.shape[:-1], TAPS, TAPS, CHANNELS), np.float32)
    square[..., _USED, :] = vectors.reshape(*vectors.shape[:-1], -1, CHANNELS)
    return square
