"""BILBO, the paper's correction of misplaced landmarks (Section III and Appendix B2).

The paper does not spell the name out. It alludes to *The Hobbit*: a shape is projected "there and
back again", onto the main modes of the training shapes. A point that lies far from its projection
is an outlier, and is moved onto it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles, Indices, Mask
from landmark_studio.locate.basics.geometry import invert, transform
from landmark_studio.locate.basics.shape import ShapeModel, fit_shape_model
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import BilboStep

_MOST_PROJECTIONS = 25  # in one iteration; only a threshold near zero needs as many
_RIDGE = 1e-9  # settles the modes that too few known points leave open
_SPARED_SHARE = 0.99  # of the labelled points
_MOST_SPARED = 400  # shapes that are looked at
_FOLDS = 4


class _Projection(NamedTuple):
    """One step for the k shapes of a stack that are still changing. Lengths are in box widths."""

    iteration: int  # the paper's r
    rows: Indices  # (k,): which shapes these are
    projected: Points  # (k, n, 2)
    residuals: Doubles  # (k, n)
    thresholds: Doubles  # (k,)
    replaced: Mask  # (k, n)


def correct(
    shape: ShapeModel, points: Points, box: Points, settings: Settings
) -> tuple[Points, list[BilboStep]]:
    """Correct (n, 2) points in an image, and return the new points and each step that was taken.

    Missing points take no part and stay missing. The (4, 2) `box` sets the unit of the thresholds.
    Give `Pass.box` to repeat a pass, or `shape.box_of(points)` for points from elsewhere.
    """
    pose = shape.pose_of_box(box)
    unit_points = transform(invert(pose), points)
    corrected = np.array(points, dtype=float)
    steps = []
    for projection in _correct_in_place(shape, unit_points[None], settings):
        step = BilboStep(
            iteration=projection.iteration,
            measured=corrected,
            projected=transform(pose, projection.projected[0]),
            residuals=projection.residuals[0],
            threshold=float(projection.thresholds[0]),
            replaced=projection.replaced[0],
        )
        steps.append(step)
        corrected = np.where(step.replaced[:, None], step.projected, corrected)
    return corrected, steps


def correct_many(shape: ShapeModel, points: Points, boxes: Points, settings: Settings) -> Points:
    """Correct (count, n, 2) points in their (count, 4, 2) boxes at once, and keep no steps."""
    poses = shape.pose_of_box(boxes)
    unit_shapes = transform(invert(poses), points)
    moved = np.zeros(unit_shapes.shape[:2], bool)
    for projection in _correct_in_place(shape, unit_shapes, settings):
        moved[projection.rows] |= projection.replaced
    return np.where(moved[..., None], transform(poses, unit_shapes), points)


def threshold_sparing(shape: ShapeModel, shapes: Points, settings: Settings) -> float:
    """Return a minimum threshold at which BILBO would leave nearly all of these labels alone.

    Limbs go where a few modes cannot follow, and are not wrong for that. Each of the (count, n, 2)
    labels is projected on modes that were learned without it.
    """
    shapes = shapes[np.isfinite(shape.pose_of(shapes)).all(axis=(1, 2))][:_MOST_SPARED]
    boxes = shape.box_of(shapes)
    folds = np.arange(len(shapes)) % _FOLDS
    residuals = [np.zeros(1)]
    for fold in np.unique(folds) if len(shapes) > 1 else ():
        is_out = folds == fold
        others = fit_shape_model(shapes[~is_out], list(boxes[~is_out]))
        unit_shapes = transform(invert(others.pose_of_box(boxes[is_out])), shapes[is_out])
        residuals.append(next(_correct_in_place(others, unit_shapes, settings)).residuals.ravel())
    sparing = np.nanquantile(np.concatenate(residuals), _SPARED_SHARE)
    return round(float(np.clip(sparing, settings.bilbo_threshold, 1)), 2)


def _correct_in_place(
    shape: ShapeModel, unit_shapes: Points, settings: Settings
) -> Iterator[_Projection]:
    """Correct (count, n, 2) shapes in unit space, and yield each step after it is applied."""
    modes = shape.modes[: settings.bilbo_modes or shape.default_modes]
    basis = modes.reshape(len(modes), -1)
    present = np.isfinite(unit_shapes).all(axis=2) & shape.seen
    # The projection is the least-squares fit to the points that are there, so each shape has its
    # own normal equations.
    overlaps = np.einsum("inx,jnx->nij", modes, modes)
    normal = np.tensordot(present.astype(float), overlaps, 1) + _RIDGE * np.eye(len(modes))
    inverse_normal = np.linalg.inv(normal)

    unsettled = np.arange(len(unit_shapes))
    for iteration in range(1, settings.bilbo_iterations + 1):
        rows = unsettled
        outliers = present[unsettled]  # within an iteration, this set can only shrink
        for count in range(_MOST_PROJECTIONS):
            if not len(rows):
                break
            measured = unit_shapes[rows]
            known = present[rows]
            offsets = np.where(known[..., None], measured - shape.mean, 0).reshape(len(rows), -1)
            weights = np.matvec(inverse_normal[rows], offsets @ basis.T)
            projected = shape.mean + (weights @ basis).reshape(measured.shape)  # Eq. 18

            error = measured - projected
            residuals = np.sqrt(error[..., 0] ** 2 + error[..., 1] ** 2)
            mean_residuals = residuals.sum(axis=1, where=known) / known.sum(axis=1).clip(1)
            thresholds = iteration * settings.bilbo_weight * mean_residuals  # Eq. 33
            thresholds = thresholds.clip(settings.bilbo_threshold)
            outliers = outliers & (residuals > thresholds[:, None])
            unit_shapes[rows] = np.where(outliers[..., None], projected, measured)
            yield _Projection(iteration, rows, projected, residuals, thresholds, outliers)

            has_changed = outliers.any(axis=1)
            rows = rows[has_changed]
            outliers = outliers[has_changed]
            if count == 0:  # a shape without an outlier now has none under a higher threshold
                unsettled = rows
