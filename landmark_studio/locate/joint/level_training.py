"""Learning one level's templates: Fisher's discriminant between a landmark and its surroundings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Floats
from landmark_studio.locate.basics.examples import Example
from landmark_studio.locate.basics.geometry import as_complex, as_points
from landmark_studio.locate.features.gradients import CHANNELS, MIRRORED_CHANNELS, features_around
from landmark_studio.locate.joint.level import NEAREST_BACKGROUND, REACH, SPACING, TAPS, Level

_NEAR = 0.4  # the share of samples drawn near the landmark
_JITTER = 0.02, 0.025  # deviations of scale and angle
_BATCH_SAMPLES = 256
# Both are what lasts however many labels there are, and a count of labels over which more fades.
_RIDGE = 0.8, 50
_BORROWED = 0.25, 10
_CHANCE = 2  # labels, at which half the difference between the classes is taken for chance


@dataclass(frozen=True)
class Disc:
    """The taps within `radius` of a template's centre. The others keep a weight of zero."""

    radius: float

    @cached_property
    def used(self) -> NDArray[np.bool_]:
        return np.hypot(*np.indices((TAPS, TAPS)) - TAPS // 2) <= self.radius

    @cached_property
    def offsets(self) -> NDArray[np.intp]:
        """Rows and columns, in taps."""
        return np.array(np.nonzero(self.used)) - TAPS // 2

    @cached_property
    def mirrored(self) -> NDArray[np.intp]:
        """The permutation that turns a feature vector into that of the mirror image."""
        rows, columns = self.offsets
        entries = np.arange(len(rows) * CHANNELS).reshape(-1, CHANNELS)
        return entries[np.lexsort((-columns, rows))][:, MIRRORED_CHANNELS].ravel()

    @property
    def taper(self) -> NDArray[np.float64]:
        """A factor on the ridge: the farther a tap, the less it moves with the landmark."""
        return np.repeat((self.offsets**2).sum(axis=0) / 8 + 0.022, CHANNELS)

    def vectors_at(self, features: Floats, cells: NDArray[np.intp]) -> Floats:
        """The feature vectors centred on (..., 2) cells."""
        width, (rows, columns) = features.shape[1], self.offsets * SPACING
        indices = (cells[..., 1] * width + cells[..., 0])[..., None] + (rows * width + columns)
        return features.reshape(-1, CHANNELS).take(indices, axis=0).reshape(*cells.shape[:-1], -1)

    def templates(self, vectors: Floats) -> Floats:
        square = np.zeros((*vectors.shape[:-1], TAPS, TAPS, CHANNELS), np.float32)
        square[..., self.used, :] = vectors.reshape(*vectors.shape[:-1], -1, CHANNELS)
        return square


@dataclass(frozen=True)
class Plan:
    """What all levels of a model share."""

    shrinkage: NDArray[np.float64]  # a factor for each landmark
    order: NDArray[np.intp] | None  # a landmark and its partner's mirror image are learned as one
    turn: float  # see `Level`
    disc: Disc
    samples: int  # to draw for each landmark of an example
    seed: int


class LevelLearner:
    """Sums up what a `Level` needs, in memory that depends on the number of landmarks alone."""

    def __init__(self, plan: Plan, scale: float, radius: int) -> None:
        self.plan, self.scale, self.radius = plan, scale, radius
        self._random = np.random.default_rng([plan.seed, round(scale)])
        own, length = np.arange(len(plan.shrinkage)), len(plan.disc.mirrored)
        self._learned = own if plan.order is None else own[own <= plan.order]
        self._count, self._last = 0, -1
        # Only the upper triangles are filled in and read.
        self._products = np.zeros((len(self._learned), length, length), np.float32)
        self._sums = np.zeros((len(self._learned), 2, length))  # of landmark and background
        self._masses = np.zeros((len(self._learned), 2))
        self._batch: list[tuple[Floats, Floats]] = []

    def add(self, example: Example) -> None:
        plan, random, points = self.plan, self._random, as_complex(example.points)
        step = np.exp(1j * plan.turn + complex(*random.normal(0, _JITTER))) / self.scale
        features, cells, snapped = features_around(
            example.picture, example.pose, step, points, self.radius + REACH + 1
        )
        size = len(points), plan.samples
        near = abs(random.normal(0, NEAREST_BACKGROUND, size)).clip(0, self.radius)
        far = (self.radius + 0.5) * np.sqrt(random.random(size))
        is_near = np.arange(plan.samples) + random.random((len(points), 1)) < _NEAR * plan.samples
        wanted = np.where(is_near, near, far) * np.exp(2j * np.pi * random.random(size))
        fractions = ((points - snapped) / step)[:, None]
        offsets = np.rint(fractions + wanted)
        rows = plan.disc.vectors_at(features, cells[:, None] + as_points(offsets).astype(np.intp))
        # A sample belongs to both classes in part, which carries the label's sub-pixel position.
        closeness = np.exp(-0.5 * (abs(offsets - fractions) / NEAREST_BACKGROUND) ** 2)
        classes = np.stack([closeness, 1 - closeness], axis=-1).astype(np.float32)
        rows[~example.present], classes[~example.present] = 0, 0
        self._count += example.number != self._last
        self._last = example.number
        self._batch.append((rows, classes))
        if len(self._batch) * plan.samples >= _BATCH_SAMPLES:
            self._flush()

    def _flush(self) -> None:
        from scipy.linalg.blas import ssyrk

        if not self._batch:
            return
        all_rows, all_classes = (np.concatenate(each, 1) for each in zip(*self._batch, strict=True))
        self._batch = []
        for slot, index in enumerate(self._learned):
            rows, classes = all_rows[index], all_classes[index]
            if self.plan.order is not None:
                partner = self.plan.order[index]
                rows = np.concatenate([rows, all_rows[partner].take(self.plan.disc.mirrored, 1)])
                classes = np.concatenate([classes, all_classes[partner]])
            ssyrk(1, rows.T, 1, self._products[slot].T, lower=1, overwrite_c=1)
            self._sums[slot] += classes.T @ rows
            self._masses[slot] += classes.sum(axis=0)

    def level(self, pulse: Callable[[], None]) -> Level:
        """The templates of what was added so far. `pulse` is called between landmarks."""
        from scipy.linalg.blas import ssyr
        from scipy.linalg.lapack import sposv

        self._flush()
        plan, masses = self.plan, self._masses.clip(1e-6)
        means = (self._sums / masses[..., None]).astype(np.float32)
        totals = masses.sum(axis=1).astype(np.float32)
        centres = self._sums.sum(axis=1).astype(np.float32) / totals[:, None]

        # Few labels borrow more of the covariance of all landmarks, and are shrunk harder.
        count = self._count * (1 if plan.order is None else 2)
        own = (1 - _BORROWED[0]) * count / (_BORROWED[1] + count)
        ridge = (_RIDGE[0] + _RIDGE[1] / max(count, 10)) * plan.disc.taper
        common = self._products.sum(axis=0) - (centres.T * totals) @ centres
        common *= (1 - own) / totals.sum()
        weights = (means[:, 0] - means[:, 1]) * (count**2 / (count**2 + _CHANCE**2))
        for slot, index in enumerate(self._learned):
            pulse()
            covariance = self._products[slot] * np.float32(own / totals[slot])
            ssyr(-own, centres[slot], lower=1, a=covariance.T, overwrite_a=1)
            covariance += common
            variance = covariance.diagonal().mean()
            covariance.flat[:: len(ridge) + 1] += plan.shrinkage[index] * variance * ridge + 1e-4
            weights[slot] = sposv(covariance.T, weights[slot], lower=1, overwrite_a=1)[1]

        weights, means = self._unfolded(weights), self._unfolded(means)
        return Level(
            self.scale,
            plan.turn,
            self.radius,
            weights=plan.disc.templates(2 * weights),
            bias=-np.vecdot(weights, means.sum(axis=1)),
            separation=np.vecdot(weights, means[:, 0] - means[:, 1]).clip(0),
            means=plan.disc.templates(means).astype(np.float16),
        )

    def _unfolded(self, learned: Floats) -> Floats:
        """One entry for each landmark, from one for each mirror pair."""
        if (order := self.plan.order) is None:
            return learned
        result = np.empty((len(order), *learned.shape[1:]), np.float32)
        result[order[self._learned]] = learned[..., self.plan.disc.mirrored]
        result[self._learned] = learned
        return result
