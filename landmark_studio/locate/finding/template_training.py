"""Learning the template of an object from its labels."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Complex, Floats
from landmark_studio.locate.basics.geometry import as_complex, fit_similarity
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding import cells
from landmark_studio.locate.finding.cells import WINDOW
from landmark_studio.locate.finding.template import ANGLES, TemplateFinder

_ACROSS = 10  # cells that the shape spans
_LEAST_CELL = 4  # in pixels: a tiny object is found by its surroundings
_MARGIN = 1.6  # cells round the shape that belong to the template
_OBJECTS, _BACKGROUNDS = 240, 1500  # windows to learn from
_JITTER = 0.22, 0.22, 0.05, 0.09  # deviations of x and y in cells, of log size, and of angle
_PATCHES, _PATCH = 12, 36  # backgrounds come from at least so many grids of so many cells
_RANK = 96
_SHRINKAGE = 0.3
_RIDGE = 0.5
_UNSEEN = 0.85  # the preference for an angle that no label has


class TemplateLearner:
    """Gathers windows from images that are shown to it one at a time."""

    def __init__(self, mean: Points, shapes: Points, shown: int) -> None:
        """`shapes` are all the labels, and `shown` of them will come with their image."""
        known = np.isfinite(mean[:, 0])
        centre, radius = cv2.minEnclosingCircle(mean[known].astype(np.float32))
        self.shape = (mean - centre) * _ACROSS / 2 / radius
        self.shape *= np.minimum(1, np.median(abs(self._places(shapes)[1])) / _LEAST_CELL)
        self._axes = self._places(shapes)[1]
        self._mask = _mask_round(self.shape[known])
        self._shown = shown
        self._random = np.random.default_rng(0)
        self._objects: list[Floats] = []
        self._errors: list[NDArray] = []
        self._backgrounds: list[Floats] = []
        self._diagonals: list[float] = []
        self._sceneries: list[Floats] = []

    def poses(self, shapes: Points) -> Affine:
        """From the cells of the window round each shape, to its image."""
        return fit_similarity(self.shape, shapes)

    def _places(self, shapes: Points) -> tuple[Complex, Complex]:
        poses = self.poses(shapes)
        return as_complex(poses[..., 2]), as_complex(poses[..., 0])

    def add(self, picture: Picture, shapes: Points) -> None:
        self._diagonals.append(float(np.hypot(*picture.grey.shape)))
        self._sceneries.append(cells.scenery(picture.grey))
        for centre, axis in zip(*self._places(shapes), strict=True):
            self._add_object(picture, centre, axis)
            self._add_background(picture, centre, axis)

    def _add_object(self, picture: Picture, centre: complex, axis: complex) -> None:
        errors = self._random.normal(0, _JITTER, (-(-_OBJECTS // self._shown), 4))
        shift, change = errors.view(complex).T
        axes = axis / np.exp(change)
        windows = cells.windows_at(picture, centre - axes * shift, axes)
        self._objects.append(self._vectors(windows))
        self._errors.append(errors)
        # The object at a wrong angle is the background most like it.
        for quarters in (1, 2, 3):
            wrong = np.rot90(windows[quarters - 1 :: 3], -quarters, axes=(1, 2))
            self._backgrounds.append(self._vectors(np.roll(wrong, 2 * quarters, axis=3)))

    def _add_background(self, picture: Picture, centre: complex, axis: complex) -> None:
        patches = -(-_PATCHES // self._shown)
        for _ in range(patches):
            anywhere = complex(*self._random.uniform(0, picture.grey.shape[::-1]))
            turn = np.exp(2j * np.pi * self._random.random())
            grid = cells.cell_grid(picture, (centre + anywhere) / 2, axis * turn, (_PATCH, _PATCH))
            count = -(-_BACKGROUNDS // (self._shown * patches))
            rows, columns = self._random.integers(_PATCH - WINDOW + 1, size=(2, count))
            self._backgrounds.append(self._vectors(cells.windows_in(grid)[rows, columns]))

    def _vectors(self, windows: Floats) -> Floats:
        return windows[:, self._mask].reshape(len(windows), self._mask.sum() * cells.DIRECTIONS)

    def finish(self, box: Points) -> TemplateFinder:
        """`box` is the one to report round `shape`."""
        backgrounds, instances = np.concatenate(self._backgrounds), np.array(self._objects)
        background = backgrounds.mean(axis=0)
        sound = _like_the_rest(instances.mean(axis=1) - background)
        objects = np.concatenate(instances[sound])
        mean = objects.mean(axis=0)
        scatter = [(objects - mean), (backgrounds - background)]
        finder = TemplateFinder(
            self._mask,
            box,
            background,
            contrast=mean - background,
            common=_whitening(np.concatenate([x / len(x) ** 0.5 for x in scatter]), self._random),
            correction=_ridge(scatter[0], np.concatenate(np.array(self._errors)[sound])),
            threshold=0.0,
            scenery=np.mean(self._sceneries, axis=0),
            preference=_preference(np.angle(self._axes)),
            cell_sides=np.maximum(plausible_range(np.abs(self._axes)), 1),
            diagonals=np.array([min(self._diagonals), max(self._diagonals)]),
        )
        # Clutter matches a template of few cells, or of very uniform objects, more easily.
        by_chance = 0.25 + 10.5 / self._mask.sum()
        typical = np.median(finder.likeness(objects - background))
        return replace(finder, threshold=float(max(by_chance, typical / 2)))


def plausible_range(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The least and greatest size to expect: wider from few labels, and blind to absurd ones."""
    oddness = np.abs(np.log(sizes / np.median(sizes)))
    sane = sizes[oddness <= max(0.7, 6 * np.median(oddness))]
    slack = 1.12 + 0.2 / np.sqrt(len(sane))
    return np.quantile(sane, [0.02, 0.98]) * [1 / slack, slack]


def _like_the_rest(vectors: Floats) -> NDArray[np.bool_]:
    """False for an instance whose labels evidently miss the object."""
    units = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    agreement = np.vecdot(units, units.sum(axis=0) - units)
    typical = np.median(agreement)
    return agreement >= typical - abs(typical) / 2


def _mask_round(shape: Points) -> NDArray[np.bool_]:
    hull = cv2.convexHull(shape.astype(np.float32) + WINDOW // 2)
    depth = [
        [cv2.pointPolygonTest(hull, (x, y), True) for x in range(WINDOW)] for y in range(WINDOW)
    ]
    # A thin or small shape takes in more of its surroundings.
    return np.array(depth) >= min(-_MARGIN, np.sort(depth, axis=None)[-50])


def _whitening(scatter: Floats, random: np.random.Generator) -> Floats:
    """Rows R, such that I - R'R whitens the shrunk covariance in its main directions."""
    sketch = random.standard_normal((_RANK, len(scatter)), np.float32) @ scatter
    basis = np.linalg.qr(scatter.T @ (scatter @ sketch.T)).Q
    projected = scatter @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected)
    floor = _SHRINKAGE * np.vdot(scatter, scatter) / scatter.shape[1] + 1e-9
    kept = np.sqrt((floor + variances[0].clip(0)) / (floor + variances.clip(0)))
    return np.ascontiguousarray((basis @ turn * np.sqrt(1 - kept)).T, np.float32)


def _ridge(vectors: Floats, targets: NDArray) -> Floats:
    gram = vectors @ vectors.T
    penalty = _RIDGE * gram.trace() / vectors.shape[1] + 1e-6
    weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), targets)
    return vectors.T @ weights.astype(np.float32)


def _preference(angles: NDArray[np.float64]) -> Floats:
    """Labelled angles win a close call, unless the object evidently turns freely."""
    seen = np.cos(ANGLES[:, None] - angles).max(axis=1) > np.cos(np.radians(25))
    return np.where(seen | (seen.mean() > 0.5), 1, _UNSEEN).astype(np.float32)
