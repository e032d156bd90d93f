"""Learning the template of an object from its labels. `cells` and `template` explain the terms."""

from dataclasses import replace
from math import ceil

import cv2
import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Doubles, Floats, Mask
from landmark_studio.locate.basics.geometry import factor_of, fit_similarity, shift_of
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding import cells
from landmark_studio.locate.finding.cells import DIRECTIONS, WINDOW
from landmark_studio.locate.finding.template import ANGLES, TemplateFinder

_CELLS_ACROSS = 10  # that the shape spans
_LEAST_CELL_SIDE = 4  # in pixels: a tiny object is found by its surroundings
_MARGIN = 1.6  # cells round the shape that belong to the template
_FEWEST_CELLS = 50  # of the template; a thin or small shape takes in more of its surroundings

_OBJECT_WINDOWS = 240  # to learn from, in all
_BACKGROUND_WINDOWS = 1500
_JITTER = 0.22, 0.22, 0.05, 0.09  # standard deviations of x and y in cells, log size, and angle
_FEWEST_PATCHES = 12  # grids that the background windows come from
_PATCH_SIDE = 36  # in cells

_WHITENED_DIRECTIONS = 96
_SHRINKAGE = 0.3  # of the mean variance, that whitening adds to each direction's
_RIDGE = 0.5  # the same for the regression

# Clutter reaches a likeness of about the first, plus the second over the template's cells.
_CLUTTER_LIKENESS = 0.25
_CLUTTER_CELLS = 10.5

_NEAR_ANGLE = np.radians(25)  # a label speaks for the angles within this of its own
_UNSEEN_PREFERENCE = 0.85  # for the other angles

# A size is absurd if its log is this far from the median's, and this many times as far as most.
_LEAST_ABSURD_LOG = 0.7
_ABSURD_FACTOR = 6
_SIZE_QUANTILES = [0.02, 0.98]
_LASTING_SLACK = 1.12  # the factor by which the range of sizes is widened
_FADING_SLACK = 0.2  # added to that, over the root of the number of sizes


class TemplateLearner:
    """Gathers windows from images that are shown to it one at a time, then makes the template.

    `shape` is the mean shape in the window, in cells from its centre.
    """

    def __init__(self, mean: Points, shapes: Points, shown: int) -> None:
        """`shapes` are all (count, n, 2) labels, and `shown` of them will come with their image."""
        known = np.isfinite(mean[:, 0])
        centre, radius = cv2.minEnclosingCircle(mean[known].astype(np.float32))
        self.shape = (mean - centre) * _CELLS_ACROSS / 2 / radius
        cell_side = np.median(abs(factor_of(self.poses(shapes))))
        self.shape *= np.minimum(1, cell_side / _LEAST_CELL_SIDE)
        self._axes = factor_of(self.poses(shapes))
        self._mask = _mask_round(self.shape[known])
        self._shown = shown
        self._random = np.random.default_rng(0)
        self._objects: list[Floats] = []  # for each instance, the vectors of its jittered windows
        self._errors: list[Doubles] = []  # and how each of those was jittered
        self._backgrounds: list[Floats] = []
        self._diagonals: list[float] = []
        self._thumbnails: list[Floats] = []

    def poses(self, shapes: Points) -> Affine:
        """Return the transforms from the cells of the window round each shape to its image."""
        return fit_similarity(self.shape, shapes)

    def add(self, picture: Picture, shapes: Points) -> None:
        """Learn from one image and the (count, n, 2) labels of its instances."""
        self._diagonals.append(float(np.hypot(*picture.grey.shape)))
        self._thumbnails.append(cells.scene_thumbnail(picture.grey))
        poses = self.poses(shapes)
        for centre, axis in zip(shift_of(poses), factor_of(poses), strict=True):
            self._add_object(picture, centre, axis)
            self._add_background(picture, centre, axis)

    def _add_object(self, picture: Picture, centre: complex, axis: complex) -> None:
        count = ceil(_OBJECT_WINDOWS / self._shown)
        errors = self._random.normal(0, _JITTER, (count, 4))
        shifts, log_factors = errors.view(complex).T
        axes = axis / np.exp(log_factors)
        windows = cells.windows_at(picture, centre - axes * shifts, axes)
        self._objects.append(self._vectors(windows))
        self._errors.append(errors)
        # The object at a wrong angle is the background most like it.
        for quarter_turns in (1, 2, 3):
            every_third = windows[quarter_turns - 1 :: 3]
            turned = np.rot90(every_third, -quarter_turns, axes=(1, 2))
            turned = np.roll(turned, quarter_turns * DIRECTIONS // 4, axis=3)
            self._backgrounds.append(self._vectors(turned))

    def _add_background(self, picture: Picture, centre: complex, axis: complex) -> None:
        """Take windows from patches at any angle, half way from the object to anywhere."""
        patches = ceil(_FEWEST_PATCHES / self._shown)
        windows_per_patch = ceil(_BACKGROUND_WINDOWS / (self._shown * patches))
        size = _PATCH_SIDE, _PATCH_SIDE
        for _ in range(patches):
            anywhere = complex(*self._random.uniform(0, picture.grey.shape[::-1]))
            turn = np.exp(2j * np.pi * self._random.random())
            windows = cells.windows_in(
                cells.cell_grid(picture, (centre + anywhere) / 2, axis * turn, size)
            )
            rows, columns = self._random.integers(len(windows), size=(2, windows_per_patch))
            self._backgrounds.append(self._vectors(windows[rows, columns]))

    def _vectors(self, windows: Floats) -> Floats:
        return windows[:, self._mask].reshape(len(windows), self._mask.sum() * DIRECTIONS)

    def finish(self, box: Points) -> TemplateFinder:
        """Make the template. `box` is the one that it will report round `shape`, in cells."""
        backgrounds = np.concatenate(self._backgrounds)
        mean_background = backgrounds.mean(axis=0)
        by_instance = np.array(self._objects)
        is_sound = _resembles_the_rest(by_instance.mean(axis=1) - mean_background)
        objects = np.concatenate(by_instance[is_sound])
        errors = np.concatenate(np.array(self._errors)[is_sound])
        mean_object = objects.mean(axis=0)
        object_offsets = objects - mean_object
        background_offsets = backgrounds - mean_background
        # Scaled so that both classes weigh alike, however many windows each has.
        scatter = np.concatenate(
            [offsets / len(offsets) ** 0.5 for offsets in (object_offsets, background_offsets)]
        )
        finder = TemplateFinder(
            mask=self._mask,
            box=box,
            background=mean_background,
            contrast=mean_object - mean_background,
            common=_whitening(scatter, self._random),
            correction=_ridge_regression(object_offsets, errors),
            threshold=0.0,
            scenery=np.mean(self._thumbnails, axis=0),
            preference=_angle_preference(np.angle(self._axes)),
            cell_sides=np.maximum(plausible_range(np.abs(self._axes)), 1),
            diagonals=np.array([min(self._diagonals), max(self._diagonals)]),
        )
        # Clutter matches a template of few cells, or of very uniform objects, more easily.
        of_clutter = _CLUTTER_LIKENESS + _CLUTTER_CELLS / self._mask.sum()
        of_objects = np.median(finder.likeness(objects - mean_background))
        return replace(finder, threshold=float(np.maximum(of_clutter, of_objects / 2)))


def plausible_range(sizes: Doubles) -> Doubles:
    """Return the least and greatest size to expect, from the sizes of the labels.

    The range is wider where the labels are few, and ignores absurd ones.
    """
    log_distances = np.abs(np.log(sizes / np.median(sizes)))
    limit = max(_LEAST_ABSURD_LOG, _ABSURD_FACTOR * np.median(log_distances))
    sane = sizes[log_distances <= limit]
    slack = _LASTING_SLACK + _FADING_SLACK / np.sqrt(len(sane))
    return np.quantile(sane, _SIZE_QUANTILES) * [1 / slack, slack]


def _resembles_the_rest(vectors: Floats) -> Mask:
    """Return False for each instance that is so unlike the others that its labels must be off."""
    directions = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    agreement = np.vecdot(directions, directions.sum(axis=0) - directions)
    typical = np.median(agreement)
    return agreement >= typical - abs(typical) / 2


def _mask_round(shape: Points) -> Mask:
    """Return which cells of the window lie in or near the shape's convex hull."""
    hull = cv2.convexHull(shape.astype(np.float32) + WINDOW // 2)
    depths = np.empty((WINDOW, WINDOW))  # inside the hull; negative outside it
    for y, x in np.ndindex(depths.shape):
        depths[y, x] = cv2.pointPolygonTest(hull, (x, y), measureDist=True)
    return depths >= min(-_MARGIN, np.sort(depths, axis=None)[-_FEWEST_CELLS])


def _whitening(scatter: Floats, random: np.random.Generator) -> Floats:
    """Return rows R such that I - RᵀR whitens the shrunk covariance scatterᵀ scatter.

    Only its main directions are whitened. They come from a randomised SVD.
    """
    sketch = random.standard_normal((_WHITENED_DIRECTIONS, len(scatter)), np.float32) @ scatter
    basis = np.linalg.qr(scatter.T @ (scatter @ sketch.T)).Q
    projected = scatter @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    floor = _SHRINKAGE * np.vdot(scatter, scatter) / scatter.shape[1] + 1e-9
    share_left = np.sqrt((floor + variances[0].clip(0)) / (floor + variances.clip(0)))
    return np.ascontiguousarray((basis @ rotation * np.sqrt(1 - share_left)).T, np.float32)


def _ridge_regression(vectors: Floats, targets: Doubles) -> Floats:
    """Return the (d, k) weights that predict (count, k) targets from (count, d) vectors."""
    gram = vectors @ vectors.T
    penalty = _RIDGE * gram.trace() / vectors.shape[1] + 1e-6
    weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), targets)
    return vectors.T @ weights.astype(np.float32)


def _angle_preference(angles: Doubles) -> Floats:
    """Return a factor for each of ANGLES, by which the labelled ones win a close call."""
    is_labelled = np.cos(ANGLES[:, None] - angles).max(axis=1) > np.cos(_NEAR_ANGLE)
    turns_freely = is_labelled.mean() > 0.5
    return np.where(is_labelled | turns_freely, 1, _UNSEEN_PREFERENCE).astype(np.float32)
