"""An image made ready for cutting registered crops."""

import zlib

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.media.reference import Pixels

_LONGEST_STEP = 1.25  # in source pixels, that bilinear sampling takes without visible aliasing


def to_grey(pixels: Pixels) -> NDArray[np.uint8]:
    """Deep images are stretched to the range that they use, which is often 10 or 12 bits."""
    grey: NDArray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    if grey.dtype == np.uint8:
        return np.ascontiguousarray(grey)
    step = max(1, max(grey.shape) // 256)
    low, high = np.percentile(grey[::step, ::step], [0.05, 99.95])
    gain = 255 / (high - low) if high > low else 1 / 257
    return cv2.addWeighted(grey, gain, grey, 0, -low * gain, dtype=cv2.CV_8U).astype(np.uint8)


class Picture:
    """A grey image with halved copies, made when they are first needed. For one thread."""

    def __init__(self, pixels: Pixels) -> None:
        self.grey = to_grey(pixels)
        self._halved: list[NDArray] = [self.grey]

    @classmethod
    def of(cls, pixels: "Pixels | Picture") -> "Picture":
        return pixels if isinstance(pixels, Picture) else cls(pixels)

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.grey.data)

    def crop(self, to_image: Affine, size: tuple[int, int]) -> NDArray[np.float32]:
        """Sample a grid of (width, height). Beyond the image, its edge continues."""
        step = np.hypot(*to_image[:, 0])
        if step <= _LONGEST_STEP:
            return _warp(self.grey, to_image, size)
        level = int(np.log2(step / _LONGEST_STEP))
        while len(self._halved) <= level:
            self._halved.append(cv2.pyrDown(self._halved[-1]))
        # pyrDown centres pixel i on pixel 2i, so halving only scales coordinates.
        doubled = to_image * [0.5, 0.5, 1] / 2**level
        fine = _warp(self._halved[level], doubled, (2 * size[0], 2 * size[1]))
        return np.asarray(cv2.pyrDown(fine), np.float32)


def _warp(image: NDArray, to_image: Affine, size: tuple[int, int]) -> NDArray[np.float32]:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(image, to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return warped.astype(np.float32)
