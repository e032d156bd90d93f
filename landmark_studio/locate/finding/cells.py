"""What the learned finder sees: edge directions, pooled over a coarse grid of cells.

A window is a square of cells. Its place in an image is two complex numbers: the centre, and the
axis, which is the step from one cell to the next along a row.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Complex, Floats
from landmark_studio.locate.basics.geometry import similarity
from landmark_studio.locate.basics.picture import Picture

WINDOW = 13  # cells along a side
DIRECTIONS = 8
_CELL = 4  # samples along a cell's side
_FAINT = 0.9  # edges much weaker than this, in grey levels per sample, count as none

# From (dx, dy, magnitude): positive only for edges within one step of the direction.
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_TUNING = np.array([(np.cos(a), np.sin(a), -np.cos(_ANGLES[1])) for a in _ANGLES], np.float32).T
_MEAN = np.full(_CELL, 1 / _CELL, np.float32)
_MEAN_ACROSS = np.kron(_MEAN[:, None], np.eye(DIRECTIONS, dtype=np.float32))


def cell_grid(picture: Picture, centre: complex, axis: complex, size: tuple[int, int]) -> Floats:
    """(height, width, 8) for a grid of (width, height) cells."""
    return _pooled(_crop(picture, centre, axis, size))[1:-1, 1:-1]


def windows_at(picture: Picture, centres: Complex, axes: Complex) -> Floats:
    """(count, WINDOW, WINDOW, 8)"""
    crops = [_crop(picture, *place, (WINDOW, WINDOW)) for place in zip(centres, axes, strict=True)]
    return _pooled(np.vstack(crops)).reshape(-1, WINDOW + 2, WINDOW + 2, DIRECTIONS)[:, 1:-1, 1:-1]


def windows_in(grid: Floats) -> Floats:
    """(rows, columns, WINDOW, WINDOW, 8): a view of every window that fits in a grid."""
    return np.lib.stride_tricks.sliding_window_view(grid, (WINDOW, WINDOW, DIRECTIONS))[:, :, 0]


def turned(window: Floats, angle: float) -> Floats:
    """The window as it would look with its contents turned clockwise."""
    turn = cv2.getRotationMatrix2D((WINDOW // 2, WINDOW // 2), -np.degrees(angle), 1)
    moved = np.dstack(
        [
            cv2.warpAffine(half, turn, (WINDOW, WINDOW), flags=cv2.INTER_CUBIC)
            for half in np.dsplit(window, 2)  # OpenCV warps at most four channels
        ]
    )
    steps, share = divmod(float(angle / _ANGLES[1]), 1)
    return (1 - share) * np.roll(moved, int(steps), 2) + share * np.roll(moved, int(steps) + 1, 2)


def scenery(grey: NDArray[np.uint8]) -> Floats:
    """A thumbnail, scaled so that the dot product of two is their correlation."""
    skip = max(1, min(grey.shape) // 100)
    small = cv2.resize(grey[::skip, ::skip], (12, 12), interpolation=cv2.INTER_AREA).ravel()
    centred = small - small.mean()
    return (centred / (np.linalg.norm(centred) + 1e-9)).astype(np.float32)


def _crop(picture: Picture, centre: complex, axis: complex, size: tuple[int, int]) -> Floats:
    """With a rim of one cell, whose own features are spoiled by the edge."""
    width, height = (size[0] + 2) * _CELL, (size[1] + 2) * _CELL
    step = axis / _CELL
    corner = centre - step * complex(width - 1, height - 1) / 2
    return picture.crop(similarity(step, corner), (width, height))


def _pooled(crop: Floats) -> Floats:
    dx = cv2.Sobel(crop, cv2.CV_32F, 1, 0, scale=1 / 8)
    dy = cv2.Sobel(crop, cv2.CV_32F, 0, 1, scale=1 / 8)
    edges = cv2.merge([dx, dy, np.sqrt(dx * dx + dy * dy)]).reshape(-1, 3) @ _TUNING
    np.maximum(edges, 0, out=edges)
    height, width = crop.shape[0] // _CELL, crop.shape[1] // _CELL
    rows = _MEAN @ edges.reshape(height, _CELL, -1)
    cells = (rows.reshape(height * width, -1) @ _MEAN_ACROSS).reshape(height, width, DIRECTIONS)
    energy = cv2.blur(cells @ np.ones(DIRECTIONS, np.float32), (3, 3))
    return np.sqrt(cells / (energy[..., None] + _FAINT), dtype=np.float32)
