"""BILBO: project a shape there and back again, and replace its outliers (Appendix B2)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.geometry import invert, transform
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import BilboStep

_MOST_PROJECTIONS = 25  # in one iteration; only a threshold near zero needs as many


def correct(
    shape: ShapeModel, points: Points, box: Points, settings: Settings
) -> tuple[Points, list[BilboStep]]:
    """The corrected (n, 2) points, and each step. Missing points take no part and stay missing.

    `box` is `Pass.box` to repeat a pass, or `shape.box_of(points)` for points from elsewhere.
    """
    pose = shape.pose_of_box(box)
    unit = transform(invert(pose), points)[None]
    corrected, steps = np.array(points, dtype=float), []
    for iteration, _, there, residuals, threshold, replaced in _steps(shape, unit, settings):
        projected = transform(pose, there[0])
        steps.append(
            BilboStep(
                iteration, corrected, projected, residuals[0], float(threshold[0]), replaced[0]
            )
        )
        corrected = np.where(replaced[0, :, None], projected, corrected)
    return corrected, steps


def correct_many(shape: ShapeModel, points: Points, boxes: Points, settings: Settings) -> Points:
    """As `correct` for (count, n, 2) points and (count, 4, 2) boxes at once, without the steps."""
    poses = shape.pose_of_box(boxes)
    unit = transform(invert(poses), points)
    moved = np.zeros(unit.shape[:2], bool)
    for _, rows, _, _, _, replaced in _steps(shape, unit, settings):
        moved[rows] |= replaced
    return np.where(moved[..., None], transform(poses, unit), points)


def _steps(
    shape: ShapeModel, unit: Points, settings: Settings
) -> Iterator[tuple[int, NDArray, Points, NDArray, NDArray, NDArray]]:
    """Correct `unit` in place. Each step yields r, the rows still at work, and for these the
    projection, the residuals, the threshold and the points replaced."""
    modes = shape.modes[: settings.bilbo_modes or shape.usual_modes]
    basis = modes.reshape(len(modes), -1)
    present = np.isfinite(unit).all(axis=2) & shape.seen
    # The projection is the least-squares fit to the points that are there. The ridge settles
    # what too few of them leave open.
    overlaps = np.einsum("inx,jnx->nij", modes, modes)
    normal = np.tensordot(present.astype(float), overlaps, 1) + 1e-9 * np.eye(len(modes))
    solve = np.linalg.inv(normal)

    unstable = np.arange(len(unit))
    for iteration in range(1, settings.bilbo_iterations + 1):
        rows, allowed = unstable, present[unstable]
        for projection in range(_MOST_PROJECTIONS):
            if not len(rows):
                break
            measured, known = unit[rows], present[rows]
            offsets = np.where(known[..., None], measured - shape.mean, 0).reshape(len(rows), -1)
            weights = np.matvec(solve[rows], offsets @ basis.T)
            projected = shape.mean + (weights @ basis).reshape(measured.shape)
            error = measured - projected
            residuals = np.sqrt(error[..., 0] ** 2 + error[..., 1] ** 2)
            typical = residuals.sum(axis=1, where=known) / known.sum(axis=1).clip(1)
            threshold = iteration * settings.bilbo_weight * typical  # Eq. 33
            threshold = threshold.clip(settings.bilbo_threshold)
            allowed = allowed & (residuals > threshold[:, None])
            unit[rows] = np.where(allowed[..., None], projected, measured)
            yield iteration, rows, projected, residuals, threshold, allowed
            busy = allowed.any(axis=1)
            rows, allowed = rows[busy], allowed[busy]
            if projection == 0:
                unstable = rows
