"""Learning one level's templates: Fisher's discriminant between a landmark and its surroundings.

A *sample* is the vector of features that a template's taps read at one place near a label.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from landmark_studio.locate.basics.arrays import Complex, Doubles, Floats, Indices
from landmark_studio.locate.basics.examples import Example
from landmark_studio.locate.basics.geometry import as_complex, as_points
from landmark_studio.locate.joint.level import (
    NEAREST_BACKGROUND,
    TEMPLATE_REACH,
    LinearLevel,
    features_around,
)
from landmark_studio.locate.joint.taps import TapDisc

_NEAR_SHARE = 0.4  # of the samples, that are drawn close to the landmark
_JITTER = 0.02, 0.025  # standard deviations of an example's log scale and angle
_BATCH_SAMPLES = 256
_LEAST_MASS = 1e-3  # of a class, so that one without samples has a mean of about zero

# The ridge, as a share of the mean variance, has a lasting part and one that fades with the labels.
_LASTING_RIDGE = 0.8
_FADING_RIDGE = 50  # divided by the number of labels
_FADING_RIDGE_FROM = 10  # labels; fewer get no larger ridge
_LEAST_RIDGE = 1e-4  # keeps the covariance of blank images invertible

# A landmark borrows part of its covariance from all landmarks, and more while labels are few.
_LASTING_BORROWED = 0.25
_HALF_OWN_AT = 10  # labels
_HALF_CHANCE_AT = 2  # labels, at which half the difference between the classes is taken for chance


@dataclass(frozen=True)
class LevelOptions:
    """The choices that all levels of a model are trained with."""

    taps: TapDisc
    shrinkage: Doubles  # (n,): a factor on each landmark's ridge
    mirror_order: Indices | None  # a landmark and its partner's mirror image are learned as one
    turn: float  # as in `LinearLevel`
    samples: int  # to draw for each landmark of an example
    seed: int
    left_out: Collection[int] = ()  # the instances that a level gets variants without


class LevelLearner:
    """Learns a `LinearLevel` from examples that are shown to it one at a time.

    It keeps only sums, so its memory depends on the number of landmarks alone. There is one set of
    sums for each template, and a mirror pair shares a template.
    """

    def __init__(self, options: LevelOptions, scale: float, radius: int) -> None:
        self.options = options
        self.scale = scale
        self.radius = radius
        self._random = np.random.default_rng([options.seed, round(scale)])
        self._learned = np.arange(len(options.shrinkage))  # the landmark of each template
        if options.mirror_order is not None:
            self._learned = self._learned[self._learned <= options.mirror_order]
        self._instances = 0
        self._last_instance = -1
        templates = len(self._learned)
        length = options.taps.sample_length
        # The products of all samples with themselves. Only the upper triangles are used.
        self._products = np.zeros((templates, length, length), np.float32)
        # By class, landmark then background: the weighted sum of the samples, and the weight.
        self._sums = np.zeros((templates, 2, length))
        self._masses = np.zeros((templates, 2))
        # The same two for each instance that can be left out, by landmark instead of by template.
        self._own_sums: dict[int, Floats] = {}
        self._own_masses: dict[int, Floats] = {}
        self._waiting_samples: list[Floats] = []
        self._waiting_classes: list[Floats] = []

    def add(self, example: Example) -> None:
        """Draw samples round each label of an example."""
        taps = self.options.taps
        points = as_complex(example.points)
        jitter = complex(*self._random.normal(0, _JITTER))
        step = np.exp(1j * self.options.turn + jitter) / self.scale
        margin = self.radius + TEMPLATE_REACH + 1
        grid = features_around(taps.features, example.picture, example.pose, step, points, margin)

        # These are in cells, from the cell that is nearest to each label.
        labels = ((points - grid.centres) / step)[:, None]
        offsets = np.rint(labels + self._random_offsets(len(points)))
        cells = grid.cells[:, None] + as_points(offsets).astype(np.intp)
        samples = taps.samples_at(grid.values, cells)
        # A sample belongs to both classes in part, which carries the label's sub-pixel position.
        closeness = np.exp(-0.5 * (abs(offsets - labels) / NEAREST_BACKGROUND) ** 2)
        classes = np.stack([closeness, 1 - closeness], axis=-1).astype(np.float32)
        samples[~example.present] = 0
        classes[~example.present] = 0

        number = example.number
        if number in self.options.left_out:
            self._own_sums[number] = self._own_sums.get(number, 0) + classes.mT @ samples
            self._own_masses[number] = self._own_masses.get(number, 0) + classes.sum(axis=1)
        if example.number != self._last_instance:
            self._instances += 1
            self._last_instance = example.number
        self._waiting_samples.append(samples)
        self._waiting_classes.append(classes)
        if len(self._waiting_samples) * self.options.samples >= _BATCH_SAMPLES:
            self._flush()

    def _random_offsets(self, landmarks: int) -> Complex:
        """Draw (landmarks, samples) offsets in cells: some near, the rest all over the region."""
        random = self._random
        samples = self.options.samples
        size = landmarks, samples
        near = abs(random.normal(0, NEAREST_BACKGROUND, size)).clip(0, self.radius)
        anywhere = (self.radius + 0.5) * np.sqrt(random.random(size))
        is_near = np.arange(samples) + random.random((landmarks, 1)) < _NEAR_SHARE * samples
        return np.where(is_near, near, anywhere) * np.exp(2j * np.pi * random.random(size))

    def _flush(self) -> None:
        """Add the waiting samples to the sums."""
        from scipy.linalg.blas import ssyrk

        if not self._waiting_samples:
            return
        all_samples = np.concatenate(self._waiting_samples, 1)
        all_classes = np.concatenate(self._waiting_classes, 1)
        self._waiting_samples.clear()
        self._waiting_classes.clear()
        for slot, landmark in enumerate(self._learned):
            samples = all_samples[landmark]
            classes = all_classes[landmark]
            if self.options.mirror_order is not None:
                partner = self.options.mirror_order[landmark]
                mirrored = all_samples[partner].take(self.options.taps.mirrored, 1)
                samples = np.concatenate([samples, mirrored])
                classes = np.concatenate([classes, all_classes[partner]])
            # In place: products += samples.T @ samples
            ssyrk(1, samples.T, 1, self._products[slot].T, lower=1, overwrite_c=1)
            self._sums[slot] += classes.T @ samples
            self._masses[slot] += classes.sum(axis=0)

    def level(self, check_cancelled: Callable[[], None]) -> LinearLevel:
        """Solve for the templates of the examples so far. More may be added afterwards."""
        return self.level_and_variants((), check_cancelled)[0]

    def level_and_variants(
        self, left_out: Collection[int], check_cancelled: Callable[[], None]
    ) -> tuple[LinearLevel, dict[int, LinearLevel]]:
        """Return the level, and for each of some instances the level as it would be without it.

        A variant leaves the instance out of the classes' means, which are what a template learns
        by heart. It shares the covariance, and so costs next to nothing.
        """
        self._flush()
        numbers = [number for number in left_out if number in self._own_sums]
        means = np.array([self._means(without=number) for number in (None, *numbers)])
        weights = self._discriminants(means[:, :, 0] - means[:, :, 1], check_cancelled)
        whole, *variants = map(self._level_of, weights, means, strict=True)
        return whole, dict(zip(numbers, variants, strict=True))

    def _means(self, without: int | None) -> Floats:
        """Return the (templates, 2, sample length) means of the classes, less one instance."""
        sums = self._sums
        masses = self._masses
        if without is not None:
            sums = sums - self._own_sums[without][self._learned]
            masses = masses - self._own_masses[without][self._learned]
            if self.options.mirror_order is not None:
                partners = self.options.mirror_order[self._learned]
                sums -= self._own_sums[without][partners][..., self.options.taps.mirrored]
                masses -= self._own_masses[without][partners]
        return (sums / masses.clip(_LEAST_MASS)[..., None]).astype(np.float32)

    def _level_of(self, weights: Floats, means: Floats) -> LinearLevel:
        weights = self._for_each_landmark(weights)
        means = self._for_each_landmark(means)
        taps = self.options.taps
        return LinearLevel(
            features=taps.features,
            scale=self.scale,
            turn=self.options.turn,
            radius=self.radius,
            weights=taps.as_templates(2 * weights),  # a score is twice a log ratio
            bias=-np.vecdot(weights, means.sum(axis=1)),
            separation=np.vecdot(weights, means[:, 0] - means[:, 1]).clip(0),
            means=taps.as_templates(means).astype(np.float16),
        )

    def _discriminants(self, differences: Floats, check_cancelled: Callable[[], None]) -> Floats:
        """Multiply (variants, templates, length) differences by each template's precision."""
        from scipy.linalg.blas import ssyr
        from scipy.linalg.lapack import sposv

        options = self.options
        totals = self._masses.clip(_LEAST_MASS).sum(axis=1).astype(np.float32)
        centres = self._sums.sum(axis=1).astype(np.float32) / totals[:, None]

        # Few labels borrow more of the covariance of all landmarks, and are shrunk harder.
        labels = self._instances if options.mirror_order is None else 2 * self._instances
        own_share = (1 - _LASTING_BORROWED) * labels / (_HALF_OWN_AT + labels)
        ridge_share = _LASTING_RIDGE + _FADING_RIDGE / max(labels, _FADING_RIDGE_FROM)
        ridge = ridge_share * options.taps.ridge_factors
        borrowed = self._products.sum(axis=0) - (centres.T * totals) @ centres
        borrowed *= (1 - own_share) / totals.sum()

        weights = differences * (labels**2 / (labels**2 + _HALF_CHANCE_AT**2))
        diagonal = slice(None, None, len(ridge) + 1)
        for slot, landmark in enumerate(self._learned):
            check_cancelled()
            covariance = self._products[slot] * np.float32(own_share / totals[slot])
            # In place: covariance -= own_share * outer(centre, centre)
            ssyr(-own_share, centres[slot], lower=1, a=covariance.T, overwrite_a=1)
            covariance += borrowed
            variance = covariance.diagonal().mean()
            shrinkage = options.shrinkage[landmark]
            covariance.flat[diagonal] += shrinkage * variance * ridge + _LEAST_RIDGE
            _, solved, _ = sposv(covariance.T, weights[:, slot].T, lower=1, overwrite_a=1)
            weights[:, slot] = solved.T
        return weights

    def _for_each_landmark(self, by_template: Floats) -> Floats:
        """Give the second landmark of each mirror pair the mirror image of the first's vectors."""
        mirror_order = self.options.mirror_order
        if mirror_order is None:
            return by_template
        result = np.empty((len(mirror_order), *by_template.shape[1:]), np.float32)
        result[mirror_order[self._learned]] = by_template[..., self.options.taps.mirrored]
        result[self._learned] = by_template
        return result
