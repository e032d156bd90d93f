"""What templates see of a registered crop."""

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.geometry import grid
from landmark_studio.locate.picture import Picture
from landmark_studio.locate.trace import Affine

Floats = NDArray[np.float32]

CHANNELS = 8
_ANGLES = np.arange(CHANNELS) * 2 * np.pi / CHANNELS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


def gradient_features(crop: Floats) -> Floats:
    """(height, width, 8): rectified gradient directions, relative to the local gradient energy."""
    dx = cv2.Sobel(crop, cv2.CV_32F, 1, 0, ksize=1)
    dy = cv2.Sobel(crop, cv2.CV_32F, 0, 1, ksize=1)
    energy: NDArray = cv2.blur(cv2.blur(np.sqrt(dx * dx + dy * dy), (9, 9)), (9, 9))
    energy += 0.15 * cv2.mean(energy)[0] + 0.01
    channels = cv2.merge([dx / energy, dy / energy]).reshape(-1, 2) @ _DIRECTIONS
    np.maximum(channels, 0, out=channels)
    blurred = cv2.GaussianBlur(channels.reshape(*crop.shape, CHANNELS), (7, 7), 1.3)
    return np.sqrt(blurred, dtype=np.float32)


def features_around(
    picture: Picture, pose: Affine, scale: float, points: Points, margin: int
) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """Gradient features that reach `margin` cells beyond `points`, which are in units of `pose`.

    Returns the features, the cell (x, y) of each point in them, and their origin for `grid`.
    """
    cells = np.rint(points * scale).astype(np.intp)
    origin = cells.min(axis=0) - margin
    width, height = cells.max(axis=0) + margin + 1 - origin
    crop = picture.crop(grid(pose, scale, origin), (width, height))
    return gradient_features(crop), cells - origin, origin
