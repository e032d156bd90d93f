"""Gradient features: how strong the edges of each direction are round a pixel.

Unlike raw pixels they hardly change with the lighting, so a template needs only a few labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Affine, Floats
from landmark_studio.locate.basics.picture import Picture

DIRECTIONS = 8
CHANNELS = DIRECTIONS + 2  # the last two say how much lighter and darker than its surroundings

_LEAST_COSINE = 0.75  # a direction responds to gradients whose cosine with it is above this
_BRIGHTNESS_WEIGHT = 1.5

# Gaussian blurs, as OpenCV takes them: the kernel's size and its standard deviation, in pixels.
_SURROUNDINGS = (15, 15), 3
_POOLING = (7, 7), 1.3

# Added to the local gradient energy, so that noise in a flat region is not taken for edges.
_ENERGY_FLOOR = 0.1  # in grey levels
_MEAN_ENERGY_SHARE = 0.2  # of the whole crop's


def _mixing_matrix() -> Floats:
    """Return the (4, CHANNELS) weights of dx, dy, their magnitude, and the brightness."""
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    mixing = np.zeros((4, CHANNELS), np.float32)
    mixing[0, :DIRECTIONS] = np.cos(angles)
    mixing[1, :DIRECTIONS] = np.sin(angles)
    mixing[2, :DIRECTIONS] = -_LEAST_COSINE
    mixing /= 1 - _LEAST_COSINE
    mixing[3, DIRECTIONS:] = _BRIGHTNESS_WEIGHT, -_BRIGHTNESS_WEIGHT
    return mixing


_MIXING = _mixing_matrix()
_MIRRORED_DIRECTIONS = [(DIRECTIONS // 2 - each) % DIRECTIONS for each in range(DIRECTIONS)]


@dataclass(frozen=True)
class GradientFeatures:
    """`gradient_features` as the `Features` of a model."""

    channels: ClassVar[int] = CHANNELS
    mirrored_channels: ClassVar[Sequence[int]] = [*_MIRRORED_DIRECTIONS, DIRECTIONS, DIRECTIONS + 1]

    def extract(self, picture: Picture, to_image: Affine, size: tuple[int, int]) -> Floats:
        return gradient_features(picture.crop(to_image, size))


def gradient_features(crop: Floats) -> Floats:
    """Turn (height, width) grey values into (height, width, CHANNELS) features.

    Each is divided by the local gradient energy, rectified, blurred, and square-rooted.
    """
    planes = np.empty((4, *crop.shape), np.float32)
    dx, dy, magnitude, brightness = planes  # views, which are filled in place for speed
    cv2.Sobel(crop, cv2.CV_32F, 1, 0, dst=dx, ksize=1)
    cv2.Sobel(crop, cv2.CV_32F, 0, 1, dst=dy, ksize=1)
    np.sqrt(dx * dx + dy * dy, out=magnitude)  # the last bit of cv2.magnitude varies between calls
    np.subtract(crop, cv2.GaussianBlur(crop, *_SURROUNDINGS), out=brightness)

    energy: NDArray = cv2.GaussianBlur(magnitude, *_SURROUNDINGS)
    energy += _MEAN_ENERGY_SHARE * cv2.mean(magnitude)[0] + _ENERGY_FLOOR
    planes /= energy

    channels = planes.reshape(4, -1).T @ _MIXING
    cv2.threshold(channels, 0, 0, cv2.THRESH_TOZERO, dst=channels)
    pooled: NDArray = cv2.GaussianBlur(channels.reshape(*crop.shape, CHANNELS), *_POOLING)
    return np.sqrt(pooled, out=pooled)
