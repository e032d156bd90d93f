"""What the labels say about shape, in the unit frame: the finder's box, one unit wide.

A pose is the similarity from the unit frame to an image. A box gives one, and so does any shape
that the mean is registered to.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics import geometry
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import fit_similarity, invert, transform
from landmark_studio.locate.basics.model_file import Stored

MOST_MODES = 64
_EXPLAINED = 0.97
_VIEW_SIZE = 256


@dataclass(frozen=True, eq=False)
class ShapeModel(Stored):
    mean: Points  # the a priori shape; a landmark that was never labelled lies at its centre
    seen: NDArray[np.bool_]  # which landmarks were ever labelled
    box: Points
    modes: NDArray[np.float64]  # orthonormal, of shapes in their finder's box (Appendix B1)
    variances: NDArray[np.float64]  # along each mode
    spread: NDArray[np.float64]  # how far from the mean a landmark lies in the box, at most
    scatter: NDArray[np.float64]  # the deviation, per axis, that the finder's box alone causes

    SHAPES: ClassVar = {
        **{"mean": "n 2", "seen": "n", "box": "4 2"},
        **{"modes": "m n 2", "variances": "m", "spread": "n", "scatter": "n"},
    }
    LIMITS: ClassVar = {"mean": (-100, 100), "box": (-100, 100), "scatter": (0, 100)}

    @cached_property
    def extent(self) -> float:
        return geometry.extent(self.mean)

    @cached_property
    def view(self) -> tuple[Affine, tuple[int, int]]:
        """A crop round box and shape to look at: from it to the unit frame, and its size."""
        outline = np.concatenate([self.box, self.mean])
        margin = 0.1 * geometry.extent(outline)
        low, high = outline.min(axis=0) - margin, outline.max(axis=0) + margin
        scale = _VIEW_SIZE / (high - low).max()
        width, height = np.rint((high - low) * scale).astype(int).tolist()
        return geometry.similarity(1 / scale, complex(*low)), (width, height)

    @cached_property
    def usual_modes(self) -> int:
        """Enough to explain most variance, and few enough to leave an outlier a residual."""
        needed = np.searchsorted(np.cumsum(self.variances), _EXPLAINED * self.variances.sum()) + 1
        return int(min(needed, max(1, 0.3 * self.seen.sum())))

    def pose_of_box(self, box: Points) -> Affine:
        return fit_similarity(self.box, box)

    def pose_of(self, points: Points) -> Affine:
        """Registration: NaN unless two of the points are known and apart."""
        return fit_similarity(self.masked(self.mean), points)

    def box_of(self, points: Points) -> Points:
        """The box that the mean shape implies when it is registered to `points`."""
        return transform(self.pose_of(points), self.box)

    def masked(self, points: Points) -> Points:
        return np.where(self.seen[:, None], points, np.nan)

    def mirror_order(self, scheme: Scheme) -> NDArray[np.intp] | None:
        """How a flip renames the points; None unless the pairs do map the shape onto itself."""
        order, mean = scheme.mirrored_order(), self.masked(self.mean)
        if not scheme.mirror or (self.seen != self.seen[order]).any():
            return None
        misfit = transform(geometry.fit_mirrored(mean, mean[order]), mean) - mean[order]
        return order if np.abs(misfit[self.seen]).max() < 0.15 * self.extent else None


def fit_shape_model(shapes: Points, boxes: Sequence[Points | None]) -> ShapeModel:
    """From (count, n, 2) labels and the finder's box for each, where it found one."""
    mean = geometry.procrustes_mean(shapes)
    seen = np.isfinite(mean[:, 0])
    registered = fit_similarity(mean, shapes)
    usable = np.isfinite(registered).all(axis=(1, 2))
    shapes = np.where(np.isnan(shapes), transform(registered, mean), shapes)[usable]
    boxes = [boxes[index] for index in np.flatnonzero(usable).tolist()]
    if all(box is None for box in boxes):
        margin = 0.1 * geometry.extent(mean)
        around = geometry.rectangle(mean[seen].min(0) - margin, mean[seen].max(0) + margin)
        boxes = list(transform(registered[usable], around))

    found = np.array([box is not None for box in boxes])
    corners = np.array([box for box in boxes if box is not None])
    width, height = np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2).T
    box = geometry.rectangle((0, 0), (1, np.median(height / width)))
    in_box = transform(invert(fit_similarity(box, corners)), shapes[found])
    mean = transform(fit_similarity(mean, np.median(in_box, axis=0)), mean)
    # The finder is run on some images only; the other shapes borrow those boxes' errors.
    errors = fit_similarity(mean, in_box)
    boxed = transform(np.resize(errors, (len(shapes), 2, 3)), geometry.align(shapes, mean))
    boxed[found] = in_box
    displaced, offsets = np.nan_to_num(transform(errors, mean) - mean), np.nan_to_num(boxed - mean)
    mean = np.where(seen[:, None], mean, mean[seen].mean(axis=0))

    # One imagined shape's worth of plausible motion gives a handful of labels usable modes.
    flat = offsets.reshape(len(offsets), -1)
    covariance = (flat.T @ flat + _plausible_motion(mean, seen)) / len(flat)
    variances, vectors = np.linalg.eigh(covariance)
    best = np.argsort(-variances)[:MOST_MODES]
    doubt = 0.05 * geometry.extent(mean) / np.sqrt(len(displaced))
    return ShapeModel(
        mean,
        seen,
        box,
        modes=vectors.T[best].reshape(len(best), -1, 2),
        variances=variances[best].clip(0),
        spread=np.quantile(np.abs(offsets).max(axis=2), 0.99, axis=0) + 3 * doubt,
        scatter=np.sqrt((displaced**2).mean(axis=(0, 2)) + doubt**2),
    )


def _plausible_motion(mean: Points, seen: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A covariance of shifts, turns, scalings and smooth bends of the mean shape."""
    size, centred = geometry.extent(mean), mean - mean.mean(axis=0)
    distances = np.linalg.norm(centred[:, None] - centred, axis=2) / size
    smooth = (0.05 * size) ** 2 + (0.03 * size) ** 2 * np.exp(-0.5 * (distances / 0.3) ** 2)
    turns = 0.08 * np.stack([centred.ravel(), (centred[:, ::-1] * geometry.FLIP).ravel()])
    known = np.repeat(seen, 2)
    return (np.kron(smooth, np.eye(2)) + turns.T @ turns) * np.outer(known, known)
