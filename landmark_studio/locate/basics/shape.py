"""The mean shape, and how labelled shapes vary round it inside the finder's box.

Shapes are kept in *unit space*, where the finder's box is upright and one unit wide. A *pose* is
the similarity from unit space to an image. A box gives a pose, and so does *registration*, which
fits the mean shape to some points in the image.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics import geometry
from landmark_studio.locate.basics.arrays import Affine, Doubles, Indices, Mask
from landmark_studio.locate.basics.geometry import fit_similarity, invert, transform
from landmark_studio.locate.basics.model_file import StoredFields

_MOST_MODES = 64
_EXPLAINED_VARIANCE = 0.97  # the share that the default number of modes explains
_MODES_PER_LANDMARK = 0.3  # at most, by default
_DISPLAY_SIZE = 256  # pixels along the longer side
_SPREAD_QUANTILE = 0.99

# These are fractions of the shape's extent.
_MARGIN = 0.1  # round a shape, where a box or a crop is made to fit it
_MOST_ASYMMETRY = 0.15  # by which a landmark may miss its partner's mirror image
_BOX_ERROR = 0.05  # that a single box is assumed to have
_PLAUSIBLE_SHIFT = 0.05
_PLAUSIBLE_BEND = 0.03
_BEND_WIDTH = 0.3  # points this near to each other bend together
_PLAUSIBLE_TURN = 0.08  # in radians; also the change of scale


class DisplayCrop(NamedTuple):
    """The part of unit space that the debugger shows, as a grid of pixels."""

    to_unit: Affine
    size: tuple[int, int]  # width and height


@dataclass(frozen=True, eq=False)
class ShapeModel(StoredFields):
    """The mean shape and its modes of variation (Appendix B1). All lengths are in unit space."""

    mean: Points  # (n, 2); a landmark that was never labelled lies at the centre of the others
    seen: Mask  # (n,): which landmarks were ever labelled
    box: Points  # (4, 2): the corners of the finder's box
    modes: Doubles  # (m, n, 2), orthonormal, largest variance first
    variances: Doubles  # (m,): along each mode
    spread: Doubles  # (n,): how far a landmark lies from its mean at most, along x or y
    scatter: Doubles  # (n,): the standard deviation per axis that errors of the box alone cause

    SHAPES: ClassVar = {
        "mean": "n 2",
        "seen": "n",
        "box": "4 2",
        "modes": "m n 2",
        "variances": "m",
        "spread": "n",
        "scatter": "n",
    }
    LIMITS: ClassVar = {"mean": (-100, 100), "box": (-100, 100), "scatter": (0, 100)}

    @cached_property
    def extent(self) -> float:
        """The longer side of the mean shape's bounding box."""
        return geometry.extent(self.mean)

    @cached_property
    def display_crop(self) -> DisplayCrop:
        """A crop that holds both the box and the mean shape."""
        outline = np.concatenate([self.box, self.mean])
        margin = _MARGIN * geometry.extent(outline)
        low = outline.min(axis=0) - margin
        high = outline.max(axis=0) + margin
        scale = _DISPLAY_SIZE / (high - low).max()
        width, height = np.rint((high - low) * scale).astype(int).tolist()
        return DisplayCrop(geometry.similarity(1 / scale, complex(*low)), (width, height))

    @cached_property
    def default_modes(self) -> int:
        """The number of modes that BILBO uses unless the settings give one.

        They explain most of the variance, yet are too few to reproduce a misplaced point.
        """
        wanted = _EXPLAINED_VARIANCE * self.variances.sum()
        needed = np.searchsorted(np.cumsum(self.variances), wanted) + 1
        return int(min(needed, max(1, _MODES_PER_LANDMARK * self.seen.sum())))

    def pose_of_box(self, box: Points) -> Affine:
        """Return the pose that (..., 4, 2) corners in the image give.

        Corners that run anticlockwise are those of a mirrored object, and give a reflection.
        """
        pose = fit_similarity(self.box, box)
        is_mirrored = geometry.runs_anticlockwise(box)
        if not is_mirrored.any():
            return pose
        return np.where(is_mirrored[..., None, None], geometry.fit_mirrored(self.box, box), pose)

    def pose_of(self, points: Points) -> Affine:
        """Register the mean shape to (..., n, 2) points. NaN unless two are known and apart."""
        return fit_similarity(self.masked(self.mean), points)

    def box_of(self, points: Points) -> Points:
        """Return the box that the mean shape implies when it is registered to `points`."""
        return transform(self.pose_of(points), self.box)

    def masked(self, points: Points) -> Points:
        """Return the points with NaN for each landmark that was never labelled."""
        return np.where(self.seen[:, None], points, np.nan)

    def mirror_order(self, scheme: Scheme) -> Indices | None:
        """Return the index of each landmark's mirror partner.

        The result is None if the scheme has no pairs, or the mean shape is not symmetric in them.
        """
        order = scheme.mirrored_order()
        if not scheme.mirror or (self.seen != self.seen[order]).any():
            return None
        mean = self.masked(self.mean)
        misfit = transform(geometry.fit_mirrored(mean, mean[order]), mean) - mean[order]
        is_symmetric = np.abs(misfit[self.seen]).max() < _MOST_ASYMMETRY * self.extent
        return order if is_symmetric else None


def fit_shape_model(shapes: Points, boxes: Sequence[Points | None]) -> ShapeModel:
    """Learn from (count, n, 2) labels and the finder's box for each, or None where it has none."""
    mean = geometry.procrustes_mean(shapes)
    seen = np.isfinite(mean[:, 0])

    # Fill the gaps from the mean shape, and drop the shapes that it cannot be registered to.
    poses = fit_similarity(mean, shapes)
    usable = np.isfinite(poses).all(axis=(1, 2))
    shapes = np.where(np.isnan(shapes), transform(poses, mean), shapes)[usable]
    boxes = [boxes[index] for index in np.flatnonzero(usable).tolist()]
    if all(box is None for box in boxes):
        margin = _MARGIN * geometry.extent(mean)
        around = geometry.rectangle(mean[seen].min(0) - margin, mean[seen].max(0) + margin)
        boxes = list(transform(poses[usable], around))

    # The boxes define unit space. Move the mean to where the shapes lie in them.
    has_box = np.array([box is not None for box in boxes])
    corners = np.array([box for box in boxes if box is not None])
    widths, heights = np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2).T
    unit_box = geometry.rectangle((0, 0), (1, np.median(heights / widths)))
    in_own_box = transform(invert(fit_similarity(unit_box, corners)), shapes[has_box])
    mean = transform(fit_similarity(mean, np.median(in_own_box, axis=0)), mean)

    # The finder is run on some images only, so the other shapes borrow those boxes' errors.
    box_errors = fit_similarity(mean, in_own_box)
    borrowed_errors = np.resize(box_errors, (len(shapes), 2, 3))
    unit_shapes = transform(borrowed_errors, geometry.align(shapes, mean))
    unit_shapes[has_box] = in_own_box
    box_offsets = np.nan_to_num(transform(box_errors, mean) - mean)
    offsets = np.nan_to_num(unit_shapes - mean)
    mean = np.where(seen[:, None], mean, mean[seen].mean(axis=0))

    # One imagined shape's worth of plausible motion gives a handful of labels usable modes.
    flat = offsets.reshape(len(offsets), -1)
    covariance = (flat.T @ flat + _plausible_motion(mean, seen)) / len(flat)
    variances, vectors = np.linalg.eigh(covariance)
    largest = np.argsort(-variances)[:_MOST_MODES]
    standard_error = _BOX_ERROR * geometry.extent(mean) / np.sqrt(len(box_offsets))
    farthest = np.quantile(np.abs(offsets).max(axis=2), _SPREAD_QUANTILE, axis=0)
    return ShapeModel(
        mean,
        seen,
        unit_box,
        modes=vectors.T[largest].reshape(len(largest), -1, 2),
        variances=variances[largest].clip(0),
        spread=farthest + 3 * standard_error,
        scatter=np.sqrt((box_offsets**2).mean(axis=(0, 2)) + standard_error**2),
    )


def _plausible_motion(mean: Points, seen: Mask) -> Doubles:
    """Return a (2n, 2n) covariance of shifts, turns, scalings and smooth bends of the mean."""
    size = geometry.extent(mean)
    centred = mean - mean.mean(axis=0)
    distances = np.linalg.norm(centred[:, None] - centred, axis=2) / size
    shifts = (_PLAUSIBLE_SHIFT * size) ** 2
    bends = (_PLAUSIBLE_BEND * size) ** 2 * np.exp(-0.5 * (distances / _BEND_WIDTH) ** 2)
    quarter_turned = centred[:, ::-1] * geometry.FLIP
    scale_and_turn = _PLAUSIBLE_TURN * np.stack([centred.ravel(), quarter_turned.ravel()])
    covariance = np.kron(shifts + bends, np.eye(2)) + scale_and_turn.T @ scale_and_turn
    known = np.repeat(seen, 2)
    return covariance * np.outer(known, known)
