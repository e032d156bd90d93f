"""What templates see of a registered crop."""

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Affine, Complex, Floats
from landmark_studio.locate.basics.geometry import as_points, compose, similarity
from landmark_studio.locate.basics.picture import Picture

DIRECTIONS = 8
CHANNELS = DIRECTIONS + 2  # the last two: lighter and darker than the surroundings
MIRRORED_CHANNELS = [*(DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS, -2, -1]

_NARROWING = 0.75  # a direction answers to gradients whose cosine with it is above this
_BRIGHTNESS = 1.5


def _mixing() -> Floats:
    """From dx, dy, their magnitude and the brightness to the channels, before rectification."""
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    mixing = np.zeros((4, CHANNELS), np.float32)
    mixing[:3, :DIRECTIONS] = np.cos(angles), np.sin(angles), np.full(DIRECTIONS, -_NARROWING)
    mixing /= 1 - _NARROWING
    mixing[3, DIRECTIONS:] = _BRIGHTNESS, -_BRIGHTNESS
    return mixing


_MIXING = _mixing()


def gradient_features(crop: Floats) -> Floats:
    """(height, width, CHANNELS), relative to the local gradient energy."""
    dx, dy, magnitude, brightness = planes = np.empty((4, *crop.shape), np.float32)
    cv2.Sobel(crop, cv2.CV_32F, 1, 0, dx, ksize=1)
    cv2.Sobel(crop, cv2.CV_32F, 0, 1, dy, ksize=1)
    np.sqrt(dx * dx + dy * dy, magnitude)  # the last bit of cv2.magnitude varies between calls
    energy: NDArray = cv2.GaussianBlur(magnitude, (15, 15), 3)
    energy += 0.2 * cv2.mean(magnitude)[0] + 0.1
    np.subtract(crop, cv2.GaussianBlur(crop, (15, 15), 3), brightness)
    planes /= energy
    channels = planes.reshape(4, -1).T @ _MIXING
    cv2.threshold(channels, 0, 0, cv2.THRESH_TOZERO, dst=channels)
    blurred: NDArray = cv2.GaussianBlur(channels.reshape(*crop.shape, CHANNELS), (7, 7), 1.3)
    return np.sqrt(blurred, out=blurred)


def features_around(
    picture: Picture, pose: Affine, step: complex, points: Complex, margin: int
) -> tuple[Floats, NDArray[np.intp], Complex]:
    """Features on a grid that reaches `margin` cells beyond `points`.

    `points` and the `step` between columns are x + iy in the unit frame of `pose`. Also returns
    the cell (column, row) nearest to each point, and where that cell lies.
    """
    nearest = np.rint(points / step)
    cells = as_points(nearest).astype(np.intp)
    origin = cells.min(axis=0) - margin
    width, height = (cells.max(axis=0) + margin + 1 - origin).tolist()
    crop = picture.crop(
        compose(pose, similarity(step, step * complex(*origin.tolist()))), (width, height)
    )
    return gradient_features(crop), cells - origin, nearest * step
