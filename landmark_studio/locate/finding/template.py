"""A finder for any object: one template of the whole, tried at every place, angle and size.

1. A linear scan of the image gives candidate windows.
2. A regression moves, turns and scales each candidate onto the object.
3. The window's correlation with the mean object, after whitening, decides.

`cells` explains windows, and their centres and axes.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine, Complex, Doubles, Floats, Mask
from landmark_studio.locate.basics.geometry import (
    factor_of,
    fit_similarity,
    rectangle,
    region_around,
    shift_of,
    similarity,
    transform,
)
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding import cells
from landmark_studio.locate.finding.cells import DIRECTIONS, THUMBNAIL_SIDE, WINDOW
from landmark_studio.locate.interfaces import Detection

ANGLES = np.arange(24) * 2 * np.pi / 24  # that the scan tries
_UNIT_AXES: NDArray = np.exp(1j * ANGLES)
_SIZE_STEP = 1.2  # the factor between the sizes that it tries
_TILE = 64  # cells along the side of what is scanned at once
_MOST_CELLS = 500  # along the diagonal of an image that is larger than any in training
_LEAST_SCAN_SCORE = 0.3  # of a candidate, where the mean background has 0 and the mean object 1

_BATCH = 6  # candidates that are examined at once
_SAME_PLACE = 2  # cells from a match, within which no other candidate is examined
_RUNNER_UP = 0.7  # of the best score, that any further object must reach
_MOST_OVERLAP = 0.35  # of the smaller outline, between two objects

# The template has been taught against the clutter of a scene that it knows, so less will do there.
_SAME_SCENE = 0.75  # the correlation of thumbnails
_KNOWN_SCENE_FACTOR = 0.88  # on the threshold

# The search in a box that the user drew. Lengths are in diagonals of that box.
_DRAWN_BOX_FACTOR = 0.7  # on the threshold, since the user says that there is an object
_DRAWN_BOX_REACH = 0.65  # from its centre
_DRAWN_BOX_SIDES = np.array([0.5, 1.3])  # the least and greatest side of the box that is found
_DRAWN_BOX_OFFSET = 0.25  # between the centres of the two, at most


class _Candidates(NamedTuple):
    """The peaks of a scan. Each array has one entry for each."""

    scores: Floats
    centres: Complex
    axes: Complex


class _Match(NamedTuple):
    """A window that was moved onto what it shows, and its likeness to the object."""

    score: float
    centre: complex
    axis: complex

    @property
    def pose(self) -> Affine:
        """The transform from the window's cells, counted from its centre, to the image."""
        return similarity(self.axis, self.centre)


@dataclass(frozen=True, eq=False)
class TemplateFinder(StoredFields):
    """The learned template. A *vector* holds the d features of a window's cells under `mask`."""

    mask: Mask  # the cells of a window that belong to the object
    box: Points  # the box to report, in cells from the window's centre
    background: Floats  # the mean vector of the background
    contrast: Floats  # the mean vector of the object, minus that
    common: Floats  # rows R of the commonest variations: v - v RᵀR whitens a vector v
    correction: Floats  # from a vector minus the mean object to errors of x, y, log size and angle
    threshold: float  # the least `likeness` of an object
    scenery: Floats  # the mean thumbnail of the training images; strong if the camera stood still
    preference: Floats  # a factor on the scores at each of ANGLES
    cell_sides: Doubles  # the least and greatest to expect, in pixels
    diagonals: Doubles  # the least and greatest of the training images, in pixels

    SHAPES: ClassVar = {
        "mask": f"{WINDOW} {WINDOW}",
        "box": "4 2",
        "background": "d",
        "contrast": "d",
        "common": "k d",
        "correction": "d 4",
        "threshold": "",
        "preference": f"{len(ANGLES)}",
        "scenery": f"{THUMBNAIL_SIDE**2}",
        "cell_sides": "2",
        "diagonals": "2",
    }
    LIMITS: ClassVar = {"cell_sides": (1, 1e6), "diagonals": (1, 1e7), "box": (-1e3, 1e3)}

    def __post_init__(self) -> None:
        if self.mask.dtype != bool or self.mask.sum() * DIRECTIONS != len(self.contrast):
            raise ValueError("the finder's template does not fit its mask")

    def find(self, picture: Picture) -> list[Detection]:
        """Return every object in the image, best first."""
        by_size = [self._scan(picture, side) for side in self._cell_sides_for(picture.grey.shape)]
        scores, centres, axes = map(np.concatenate, zip(*by_size, strict=True))
        threshold = self.threshold
        if cells.scene_thumbnail(picture.grey) @ self.scenery > _SAME_SCENE:
            threshold *= _KNOWN_SCENE_FACTOR

        # Examine the candidates best first, until a batch of them adds no object.
        found: list[_Match] = []
        waiting = np.argsort(-scores)
        while len(waiting):
            batch, waiting = np.split(waiting, [_BATCH])
            count_before = len(found)
            matches = self._examine(picture, centres[batch], axes[batch])
            found = self._distinct(found + [match for match in matches if match.score > threshold])
            if len(found) <= count_before:
                break
            for match in found:
                distances = np.abs(centres[waiting] - match.centre)
                waiting = waiting[distances > _SAME_PLACE * abs(match.axis)]
        return [
            Detection(transform(match.pose, self.box), match.score)
            for match in found
            if match.score >= _RUNNER_UP * found[0].score
        ]

    def find_in(self, picture: Picture, box: Points) -> Detection | None:
        """Return the object that about fills a (4, 2) box which the user drew, if one is found."""
        diagonal = np.linalg.norm(box[2] - box[0])
        region = region_around(box.mean(axis=0), float(_DRAWN_BOX_REACH * diagonal))
        (left, top), (right, bottom) = region.clip(0, picture.grey.shape[::-1]).astype(int)
        part = picture.grey[top:bottom, left:right]
        if not part.size:
            return None
        lenient = replace(
            self,
            threshold=_DRAWN_BOX_FACTOR * self.threshold,
            cell_sides=_DRAWN_BOX_SIDES * diagonal / np.linalg.norm(self.box[1] - self.box[0]),
            diagonals=np.full(2, np.hypot(*part.shape)),
        )
        for found in lenient.find(Picture(part)):
            corners = found.box + np.array([left, top])
            if np.linalg.norm((corners - box).mean(axis=0)) < _DRAWN_BOX_OFFSET * diagonal:
                return Detection(corners, found.score)
        return None

    def refine_square(self, picture: Picture, box: Points) -> Points:
        """Improve the centre and side of an upright square that is roughly round an object."""
        poses = fit_similarity(self.box, box)[None]
        centres, axes = self._move_onto_object(picture, shift_of(poses), factor_of(poses), steps=2)
        corners = transform(similarity(axes[0], centres[0]), self.box)
        middle = corners.mean(axis=0)
        half_side = math.dist(corners[0], corners[1]) / 2
        return rectangle(middle - half_side, middle + half_side)

    def likeness(self, vectors: Floats) -> Floats:
        """Return the cosines between (count, d) vectors and the mean object, both whitened.

        The background must already be subtracted from the vectors.
        """
        whitened = self._whiten(vectors)
        mean_object = self._whiten(self.contrast)
        lengths = np.linalg.norm(whitened, axis=1) * np.linalg.norm(mean_object)
        return whitened @ mean_object / (lengths + 1e-9)

    def _move_onto_object(
        self, picture: Picture, centres: Complex, axes: Complex, steps: int
    ) -> tuple[Complex, Complex]:
        """Apply the regression to some windows, and return their new centres and axes."""
        for _ in range(steps):
            errors = (self._vectors(picture, centres, axes) - self.contrast) @ self.correction
            shifts, log_factors = errors.astype(float).clip(-1, 1).view(complex).T
            centres = centres + axes * shifts
            axes = axes * np.exp(log_factors)
        return centres, axes

    def _examine(self, picture: Picture, centres: Complex, axes: Complex) -> list[_Match]:
        centres, axes = self._move_onto_object(picture, centres, axes, steps=3)
        scores = self.likeness(self._vectors(picture, centres, axes))
        return list(map(_Match, scores.tolist(), centres, axes, strict=True))

    def _vectors(self, picture: Picture, centres: Complex, axes: Complex) -> Floats:
        """Return the (count, d) vectors of some windows, minus the background."""
        windows = cells.windows_at(picture, centres, axes)
        return windows[:, self.mask].reshape(len(windows), -1) - self.background

    def _whiten(self, vectors: Floats) -> Floats:
        return vectors - vectors @ self.common.T @ self.common

    @cached_property
    def _discriminant(self) -> tuple[Floats, float]:
        """Fisher's discriminant with a column for each angle, and its value on the background."""
        weights = self._whiten(self._whiten(self.contrast))
        weights /= weights @ self.contrast + 1e-9
        window = np.zeros((WINDOW, WINDOW, DIRECTIONS), np.float32)
        window[self.mask] = weights.reshape(-1, DIRECTIONS)
        kernels = np.column_stack([cells.turned(window, angle).ravel() for angle in ANGLES])
        return kernels, float(weights @ self.background)

    def _cell_sides_for(self, image_shape: tuple[int, ...]) -> Doubles:
        """Return the sizes of cell to scan an image at, in pixels.

        An image of another size than in training may be a scaled copy, or show a wider or narrower
        view. The sizes cover both cases.
        """
        least, greatest = np.sort(self.cell_sides)
        diagonal = math.hypot(*image_shape)
        against_smallest, against_largest = diagonal / self.diagonals
        if against_largest > 1:
            least = np.clip(diagonal / _MOST_CELLS, least, least * against_largest)
            greatest = greatest * against_largest
        least = max(least * min(against_smallest, 1), 1)
        greatest = max(greatest, least * _SIZE_STEP)
        count = int(np.ceil(np.log(greatest / least) / np.log(_SIZE_STEP)))
        return np.geomspace(least, greatest, 2 * count + 1)[1::2]  # the middle of each step

    def _scan(self, picture: Picture, cell_side: float) -> _Candidates:
        """Score a window on every cell at every angle, and return the local maxima."""
        kernels, on_background = self._discriminant
        rows, columns = np.ceil(np.array(picture.grey.shape) / cell_side).astype(int)
        best = np.empty((rows, columns), np.float32)
        best_angle = np.empty((rows, columns), np.intp)
        for top, left in product(range(0, rows, _TILE), range(0, columns, _TILE)):
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            height, width = best[tile].shape
            centre = complex(left + width / 2, top + height / 2) * cell_side
            size = width + WINDOW - 1, height + WINDOW - 1
            grid = cells.cell_grid(picture, centre, cell_side, size)
            scores = cells.windows_in(grid).reshape(height * width, -1) @ kernels
            scores = ((scores - on_background) * self.preference).reshape(height, width, -1)
            best[tile] = scores.max(axis=2)
            best_angle[tile] = scores.argmax(axis=2)
        is_maximum = best == cv2.dilate(best, np.ones((3, 3), np.uint8))
        y, x = np.nonzero(is_maximum & (best > _LEAST_SCAN_SCORE))
        centres = (x + 0.5 + 1j * (y + 0.5)) * cell_side
        return _Candidates(best[y, x], centres, cell_side * _UNIT_AXES[best_angle[y, x]])

    def _distinct(self, matches: list[_Match]) -> list[_Match]:
        """Return the matches best first, without any that overlaps a better one."""

        def preferred_score(match: _Match) -> float:
            nearest_angle = np.cos(ANGLES - np.angle(match.axis)).argmax()
            return match.score * self.preference[nearest_angle]

        object_cells = np.argwhere(self.mask)[:, ::-1].astype(np.float32) - WINDOW // 2
        hull = cv2.convexHull(object_cells)[:, 0]
        outlines: dict[_Match, Points] = {}
        for match in sorted(matches, key=preferred_score, reverse=True):
            outline = transform(match.pose, hull)
            if not any(overlapping(outline, other) for other in outlines.values()):
                outlines[match] = outline
        return list(outlines)


def overlapping(a: Points, b: Points) -> bool:
    """Say whether two convex outlines share so much that they must be round one object."""
    first = a.astype(np.float32)
    second = b.astype(np.float32)
    shared_area, _ = cv2.intersectConvexConvex(first, second)
    return shared_area > _MOST_OVERLAP * min(cv2.contourArea(first), cv2.contourArea(second))
