"""Bringing decoded values to the program's `Pixels`: grey or RGB, with 8 or 16 bits."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from landmark_studio.media.reference import Pixels

if TYPE_CHECKING:
    from PIL.Image import Image

_WHITE_16_BIT = 65535


def pillow_pixels(image: Image) -> Pixels:
    """Have Pillow decode an image, and convert it from whatever colour model it has."""
    if image.mode.startswith(("I", "F")):  # grey with more than 8 bits
        return with_8_or_16_bits(np.array(image))
    image.info.pop("transparency", None)  # it is ignored, and Pillow would warn of that
    return np.array(image.convert("L" if image.mode in ("1", "L", "LA") else "RGB"))


def with_8_or_16_bits(values: NDArray, white: int | None = None) -> Pixels:
    """Return unsigned values of 8 or 16 bits as they are, and stretch all others to 16 bits.

    `white` is the value that stands for white, if that is not the largest of its type.
    """
    if values.dtype.kind != "u" or values.dtype.itemsize > 2:
        return _stretched_to_16_bits(values)
    pixel_type = np.uint8 if values.dtype.itemsize == 1 else np.uint16
    if white is not None:
        values = np.rint(np.minimum(values, white) * (np.iinfo(pixel_type).max / white))
    return np.ascontiguousarray(values, pixel_type)


def _stretched_to_16_bits(values: NDArray) -> Pixels:
    """The lowest value becomes black, as does what is no number, and the highest white."""
    is_number = np.isfinite(values)
    if not is_number.any():
        return np.zeros(values.shape, np.uint16)
    lowest = float(values[is_number].min())
    value_range = float(values[is_number].max()) - lowest or 1.0
    stretched = np.subtract(values, lowest, dtype=np.float64, order="C")
    stretched[~is_number] = 0
    stretched *= _WHITE_16_BIT / value_range
    return np.rint(stretched, out=stretched).astype(np.uint16)
