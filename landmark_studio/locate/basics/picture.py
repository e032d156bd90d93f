"""An image that is made ready for cutting out crops at any position, angle and scale."""

import zlib
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Affine, Floats
from landmark_studio.media.reference import Pixels

_LONGEST_STEP = 1.25  # in source pixels; bilinear sampling with longer steps aliases visibly
_RANGE_PERCENTILES = [0.05, 99.95]  # of a deep image, which become black and white
_RANGE_SAMPLES = 256  # pixels along the longer side that these are measured on
_GAIN_16_TO_8_BITS = 1 / 257


def to_grey(pixels: Pixels) -> NDArray[np.uint8]:
    """Convert an image to 8-bit grey."""
    return _to_8_bits(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels)


def _to_8_bits(pixels: NDArray) -> NDArray[np.uint8]:
    """Stretch a deeper image to the range that it uses, which is often only 10 or 12 bits."""
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    step = max(1, max(pixels.shape) // _RANGE_SAMPLES)
    low, high = np.percentile(pixels[::step, ::step], _RANGE_PERCENTILES)
    gain = 255 / (high - low) if high > low else _GAIN_16_TO_8_BITS
    return cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U).astype(np.uint8)


def mirrored_pixels(pixels: Pixels) -> Pixels:
    """Return a copy of an image with left and right exchanged."""
    return cv2.flip(pixels, 1)


class Picture:
    """An image as the landmarker reads it: `grey` is a (height, width) array of 8-bit values.

    Reduced copies are made when a crop first needs them, so use a picture in one thread only.
    """

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self.grey = to_grey(pixels)
        self._pyramid: list[NDArray] = [self.grey]  # each is half the size of the one before

    @classmethod
    def of(cls, pixels: Pixels | Picture) -> Picture:
        """Make a picture of `pixels`, unless it is one already."""
        return pixels if isinstance(pixels, Picture) else cls(pixels)

    @cached_property
    def mirrored(self) -> Picture:
        """The picture with left and right exchanged."""
        return Picture(mirrored_pixels(self._pixels))

    @property
    def checksum(self) -> int:
        """A number by which a model recognises the images that it was trained on."""
        return zlib.crc32(self.grey.data)

    def crop(self, to_image: Affine, size: tuple[int, int]) -> Floats:
        """Sample the image, without aliasing, on a grid that `to_image` places in it.

        `size` is the grid's (width, height). Beyond the image, the pixels of its edge are repeated.
        """
        return _crop(self._pyramid, to_image, size)

    def colour_crop(self, to_image: Affine, size: tuple[int, int]) -> NDArray[np.uint8]:
        """Sample as `crop` does, but return (height, width, 3) RGB pixels."""
        crop = np.rint(_crop(self._colour_pyramid, to_image, size)).astype(np.uint8)
        return crop if crop.ndim == 3 else np.dstack([crop] * 3)

    @cached_property
    def _colour_pyramid(self) -> list[NDArray]:
        if self._pixels.ndim == 2:
            return self._pyramid
        return [_to_8_bits(self._pixels[..., :3])]


def _crop(pyramid: list[NDArray], to_image: Affine, size: tuple[int, int]) -> Floats:
    """Sample from the copy of the right size, which is added to `pyramid` if it is not there."""
    step = np.hypot(*to_image[:, 0])
    if step <= _LONGEST_STEP:
        return _warp(pyramid[0], to_image, size)
    halvings = int(np.log2(step / _LONGEST_STEP))
    while len(pyramid) <= halvings:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    # Sample at twice the size, and halve that. pyrDown centres pixel i on pixel 2i, so halving
    # only scales the coordinates.
    to_reduced = to_image * [0.5, 0.5, 1] / 2**halvings
    doubled = _warp(pyramid[halvings], to_reduced, (2 * size[0], 2 * size[1]))
    return np.asarray(cv2.pyrDown(doubled), np.float32)


def _warp(image: NDArray, to_image: Affine, size: tuple[int, int]) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(image, to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return warped.astype(np.float32)
