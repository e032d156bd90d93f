"""The features of the template finder: edge directions, pooled over a coarse grid of cells.

A *window* is a square of cells. Its place in an image is two complex numbers, in pixels: its
*centre*, and its *axis*, which is the step from one cell to the next along a row.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Complex, Floats
from landmark_studio.locate.basics.geometry import similarity
from landmark_studio.locate.basics.picture import Picture

WINDOW = 13  # cells along a side
DIRECTIONS = 8
THUMBNAIL_SIDE = 12

_CELL_SAMPLES = 4  # along a cell's side
_FAINT_EDGE = 0.9  # edges much weaker than this, in grey levels per sample, count as none
_THUMBNAIL_SAMPLES = 100  # along the shorter side of an image, that are enough for its thumbnail
_SOBEL_SCALE = 1 / 8  # makes the Sobel filter's response a slope

_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_ANGLE_STEP = _ANGLES[1]
# (3, DIRECTIONS) weights of dx, dy and their magnitude. The sum is positive only for an edge that
# is within one step of the direction.
_DIRECTION_WEIGHTS = np.array(
    [(np.cos(angle), np.sin(angle), -np.cos(_ANGLE_STEP)) for angle in _ANGLES], np.float32
).T
# Averaging over a cell is done by two matrix products, which is the fastest way.
_MEAN_DOWN = np.full(_CELL_SAMPLES, 1 / _CELL_SAMPLES, np.float32)
_MEAN_ACROSS = np.kron(_MEAN_DOWN[:, None], np.eye(DIRECTIONS, dtype=np.float32))


def cell_grid(picture: Picture, centre: complex, axis: complex, size: tuple[int, int]) -> Floats:
    """Return the (height, width, DIRECTIONS) features of a grid of `size` (width, height) cells."""
    return _pool_edges(_crop_with_rim(picture, centre, axis, size))[1:-1, 1:-1]


def windows_at(picture: Picture, centres: Complex, axes: Complex) -> Floats:
    """Return the (count, WINDOW, WINDOW, DIRECTIONS) features of windows at (count,) places."""
    crops = [
        _crop_with_rim(picture, centre, axis, (WINDOW, WINDOW))
        for centre, axis in zip(centres, axes, strict=True)
    ]
    with_rims = _pool_edges(np.vstack(crops)).reshape(-1, WINDOW + 2, WINDOW + 2, DIRECTIONS)
    return with_rims[:, 1:-1, 1:-1]


def windows_in(grid: Floats) -> Floats:
    """Return a (rows, columns, WINDOW, WINDOW, DIRECTIONS) view of every window in a grid."""
    return np.lib.stride_tricks.sliding_window_view(grid, (WINDOW, WINDOW, DIRECTIONS))[:, :, 0]


def turned(window: Floats, angle: float) -> Floats:
    """Return a window as it would look with its contents turned clockwise, in radians."""
    turn = cv2.getRotationMatrix2D((WINDOW // 2, WINDOW // 2), -np.degrees(angle), 1)
    halves = np.dsplit(window, 2)  # OpenCV warps at most four channels
    moved = np.dstack(
        [cv2.warpAffine(half, turn, (WINDOW, WINDOW), flags=cv2.INTER_CUBIC) for half in halves]
    )
    # The edges turn too, so each direction's values pass to the channels that far on.
    steps, share = divmod(float(angle / _ANGLE_STEP), 1)
    return (1 - share) * np.roll(moved, int(steps), 2) + share * np.roll(moved, int(steps) + 1, 2)


def scene_thumbnail(grey: NDArray[np.uint8]) -> Floats:
    """Return a tiny copy of an image as a vector. The dot product of two is their correlation."""
    stride = max(1, min(grey.shape) // _THUMBNAIL_SAMPLES)
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    small = cv2.resize(grey[::stride, ::stride], size, interpolation=cv2.INTER_AREA).ravel()
    centred = small - small.mean()
    return (centred / (np.linalg.norm(centred) + 1e-9)).astype(np.float32)


def _crop_with_rim(
    picture: Picture, centre: complex, axis: complex, size: tuple[int, int]
) -> Floats:
    """Cut out a grid with one more cell on each side, since the edge spoils the outer cells."""
    width = (size[0] + 2) * _CELL_SAMPLES
    height = (size[1] + 2) * _CELL_SAMPLES
    step = axis / _CELL_SAMPLES
    corner = centre - step * complex(width - 1, height - 1) / 2
    return picture.crop(similarity(step, corner), (width, height))


def _pool_edges(crop: Floats) -> Floats:
    """Average each direction's edges over each cell, relative to the cells round it."""
    dx = cv2.Sobel(crop, cv2.CV_32F, 1, 0, scale=_SOBEL_SCALE)
    dy = cv2.Sobel(crop, cv2.CV_32F, 0, 1, scale=_SOBEL_SCALE)
    edges = cv2.merge([dx, dy, np.sqrt(dx * dx + dy * dy)]).reshape(-1, 3) @ _DIRECTION_WEIGHTS
    np.maximum(edges, 0, out=edges)
    height = crop.shape[0] // _CELL_SAMPLES
    width = crop.shape[1] // _CELL_SAMPLES
    rows = _MEAN_DOWN @ edges.reshape(height, _CELL_SAMPLES, -1)
    cells = (rows.reshape(height * width, -1) @ _MEAN_ACROSS).reshape(height, width, DIRECTIONS)
    energy = cv2.blur(cells @ np.ones(DIRECTIONS, np.float32), (3, 3))
    return np.sqrt(cells / (energy[..., None] + _FAINT_EDGE), dtype=np.float32)
