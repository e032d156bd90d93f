"""A finder for any object: one template of the whole, tried at every place, angle and size.

A linear scan proposes windows, a regression moves each onto the object, and the whitened
correlation with the mean object decides.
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
from landmark_studio.locate.basics.arrays import Affine, Complex, Floats
from landmark_studio.locate.basics.geometry import (
    as_complex,
    fit_similarity,
    rectangle,
    similarity,
    transform,
)
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding import cells
from landmark_studio.locate.finding.cells import DIRECTIONS, WINDOW
from landmark_studio.locate.finding.detection import Detection

ANGLES = np.arange(24) * 2 * np.pi / 24
_HEADINGS: NDArray = np.exp(1j * ANGLES)
_SIZE_STEP = 1.2
_TILE = 64  # cells along the side of what is scanned at once
_MOST_CELLS = 500  # along the diagonal of an image that is larger than any in training
_PROPOSE = 0.3  # on the scan's scale: 0 for the mean background, 1 for the mean object
_BATCH = 6
_RUNNER_UP = 0.7  # of the best score, that any further object must reach
_SAME_SCENE = 0.75  # the correlation of thumbnails
_IN_KNOWN_SCENE, _IN_DRAWN_BOX = 0.88, 0.7  # of the threshold
_OVERLAP = 0.35  # of the smaller outline


class _Match(NamedTuple):
    score: float
    centre: complex
    axis: complex

    @property
    def pose(self) -> Affine:
        return similarity(self.axis, self.centre)


@dataclass(frozen=True, eq=False)
class TemplateFinder(Stored):
    """A vector here holds the features of the window's cells that lie under `mask`."""

    mask: NDArray[np.bool_]
    box: Points  # to report, in cells from the window's centre
    background: Floats  # the mean vector
    contrast: Floats  # the mean object, less the background
    common: Floats  # a vector is whitened by taking away its projection through these rows
    correction: Floats  # from a vector's difference to the mean object, to the window's error
    threshold: float
    scenery: Floats  # the mean over the training images: it is strong if the camera stood still
    preference: Floats  # for each of ANGLES
    cell_sides: NDArray[np.float64]  # least and greatest, in pixels
    diagonals: NDArray[np.float64]  # of the training images, least and greatest

    SHAPES: ClassVar = {
        **{"mask": f"{WINDOW} {WINDOW}", "box": "4 2", "background": "d", "contrast": "d"},
        **{"common": "k d", "correction": "d 4", "threshold": "", "preference": f"{len(ANGLES)}"},
        **{"scenery": "144", "cell_sides": "2", "diagonals": "2"},
    }
    LIMITS: ClassVar = {"cell_sides": (1, 1e6), "diagonals": (1, 1e7), "box": (-1e3, 1e3)}

    def __post_init__(self) -> None:
        if self.mask.dtype != bool or self.mask.sum() * DIRECTIONS != len(self.contrast):
            raise ValueError("the finder's template does not fit its mask")

    def find(self, picture: Picture) -> list[Detection]:
        """Proposals are examined best first, until a batch of them adds nothing."""
        grey = picture.grey
        peaks = [self._peaks(picture, side) for side in self._sides(grey.shape)]
        scores, centres, axes = map(np.concatenate, zip(*peaks, strict=True))
        waiting = np.argsort(-scores)
        # The template has been taught against the clutter of a scene that it knows.
        known = cells.scenery(grey) @ self.scenery > _SAME_SCENE
        threshold = self.threshold * (_IN_KNOWN_SCENE if known else 1)
        found: list[_Match] = []
        while len(waiting):
            batch, waiting, before = waiting[:_BATCH], waiting[_BATCH:], len(found)
            matches = self._matches(picture, centres[batch], axes[batch])
            found = self._distinct(found + [match for match in matches if match.score > threshold])
            if len(found) <= before:
                break
            for match in found:
                waiting = waiting[np.abs(centres[waiting] - match.centre) > 2 * abs(match.axis)]
        return [
            Detection(transform(match.pose, self.box), match.score)
            for match in found
            if match.score >= _RUNNER_UP * found[0].score
        ]

    def find_in(self, picture: Picture, box: Points) -> Detection | None:
        """The object that about fills a box. That there is one is given, so less will do."""
        diagonal = np.linalg.norm(box[2] - box[0])
        reach = box.mean(axis=0) + 0.65 * diagonal * np.array([[-1], [1]])
        (left, top), (right, bottom) = reach.clip(0, picture.grey.shape[::-1]).astype(int)
        around = picture.grey[top:bottom, left:right]
        if not around.size:
            return None
        lenient = replace(
            self,
            threshold=_IN_DRAWN_BOX * self.threshold,
            cell_sides=np.array([0.5, 1.3]) * diagonal / np.linalg.norm(self.box[1] - self.box[0]),
            diagonals=np.full(2, np.hypot(*around.shape)),
        )
        for found in lenient.find(Picture(around)):
            corners = found.box + np.array([left, top])
            if np.linalg.norm((corners - box).mean(axis=0)) < 0.25 * diagonal:
                return Detection(corners, found.score)
        return None

    def trued(self, picture: Picture, box: Points) -> Points:
        """An upright square that is roughly round an object, with a better centre and side."""
        pose = fit_similarity(self.box, box)[None]
        places = as_complex(pose[..., 2]), as_complex(pose[..., 0])
        (centre,), (axis,) = self._moved(picture, *places, steps=2)
        corners = transform(similarity(axis, centre), self.box)
        middle, half = corners.mean(axis=0), math.dist(corners[0], corners[1]) / 2
        return rectangle(middle - half, middle + half)

    def _moved(
        self, picture: Picture, centres: Complex, axes: Complex, steps: int
    ) -> tuple[Complex, Complex]:
        """Each window, moved onto what it shows."""
        for _ in range(steps):
            errors = (self._vectors(picture, centres, axes) - self.contrast) @ self.correction
            shift, change = errors.astype(float).clip(-1, 1).view(complex).T
            centres, axes = centres + axes * shift, axes * np.exp(change)
        return centres, axes

    def _matches(self, picture: Picture, centres: Complex, axes: Complex) -> list[_Match]:
        centres, axes = self._moved(picture, centres, axes, steps=3)
        scores = self.likeness(self._vectors(picture, centres, axes))
        return list(map(_Match, scores.tolist(), centres, axes))

    def likeness(self, vectors: Floats) -> Floats:
        """The cosine between the mean object and vectors less the background, both whitened."""
        white, model = self._whitened(vectors), self._whitened(self.contrast)
        return white @ model / (np.linalg.norm(white, axis=1) * np.linalg.norm(model) + 1e-9)

    def _vectors(self, picture: Picture, centres: Complex, axes: Complex) -> Floats:
        windows = cells.windows_at(picture, centres, axes)
        return windows[:, self.mask].reshape(len(windows), -1) - self.background

    def _whitened(self, vectors: Floats) -> Floats:
        return vectors - vectors @ self.common.T @ self.common

    @cached_property
    def _scanner(self) -> tuple[Floats, float]:
        """Fisher's discriminant at each angle, as columns, and its value on the background."""
        weights = self._whitened(self._whitened(self.contrast))
        weights /= weights @ self.contrast + 1e-9
        window = np.zeros((WINDOW, WINDOW, DIRECTIONS), np.float32)
        window[self.mask] = weights.reshape(-1, DIRECTIONS)
        kernels = np.column_stack([cells.turned(window, angle).ravel() for angle in ANGLES])
        return kernels, float(weights @ self.background)

    def _sides(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Cell sides to try. An image of another size may be a scaled copy, or a wider view."""
        (least, greatest), diagonal = np.sort(self.cell_sides), math.hypot(*shape)
        smaller, larger = diagonal / self.diagonals
        if larger > 1:
            least, greatest = (
                np.clip(diagonal / _MOST_CELLS, least, least * larger),
                greatest * larger,
            )
        least = max(least * min(smaller, 1), 1)
        greatest = max(greatest, least * _SIZE_STEP)
        count = int(np.ceil(np.log(greatest / least) / np.log(_SIZE_STEP)))
        return np.geomspace(least, greatest, 2 * count + 1)[1::2]

    def _peaks(self, picture: Picture, side: float) -> tuple[Floats, Complex, Complex]:
        kernels, offset = self._scanner
        rows, columns = np.ceil(np.array(picture.grey.shape) / side).astype(int)
        best, turns = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.intp)
        for top, left in product(range(0, rows, _TILE), range(0, columns, _TILE)):
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            height, width = best[tile].shape
            centre = complex(left + width / 2, top + height / 2) * side
            grid = cells.cell_grid(picture, centre, side, (width + WINDOW - 1, height + WINDOW - 1))
            scores = cells.windows_in(grid).reshape(height * width, -1) @ kernels
            scores = ((scores - offset) * self.preference).reshape(height, width, -1)
            best[tile], turns[tile] = scores.max(axis=2), scores.argmax(axis=2)
        y, x = np.nonzero((best > _PROPOSE) & (best == cv2.dilate(best, np.ones((3, 3), np.uint8))))
        centres = (x + 0.5 + 1j * (y + 0.5)) * side
        return best[y, x], centres, side * _HEADINGS[turns[y, x]]

    def _distinct(self, matches: list[_Match]) -> list[_Match]:
        """Best first, and without those that overlap a better one."""

        def merit(match: _Match) -> float:
            return match.score * self.preference[np.cos(ANGLES - np.angle(match.axis)).argmax()]

        hull = cv2.convexHull(np.argwhere(self.mask)[:, ::-1].astype(np.float32) - WINDOW // 2)
        kept: dict[_Match, Points] = {}
        for match in sorted(matches, key=merit, reverse=True):
            outline = transform(match.pose, hull[:, 0])
            if not any(overlapping(outline, other) for other in kept.values()):
                kept[match] = outline
        return list(kept)


def overlapping(a: Points, b: Points) -> bool:
    """Whether two convex outlines share so much that they are round one object."""
    first, second = a.astype(np.float32), b.astype(np.float32)
    shared, _ = cv2.intersectConvexConvex(first, second)
    return shared > _OVERLAP * min(cv2.contourArea(first), cv2.contourArea(second))
