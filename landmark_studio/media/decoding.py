"""Decoding the bytes of an image file into pixels.

Pillow reads the header and explains faults. OpenCV decodes, because it keeps 16 bits of colour.
Both are slow to import, so they are imported on first use.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.limits import MAX_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

_GREY_MODE_INITIALS = "1LIF"  # of Pillow's modes, such as L, LA and I;16
_PNG_TAIL_BYTES = 64  # a complete PNG has its end mark within these
_WHITE_16_BIT = 65535


@contextmanager
def open_header(path: Path, data: bytes | None) -> Iterator[Image]:
    """Open the image in `data`, or else the file at `path`, without decoding its pixels.

    Any failure, also one within the `with` block, becomes a `StudioError` that names `path`.
    """
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    too_large = f"{path}: has more than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(path if data is None else io.BytesIO(data)) as header:
            if header.width * header.height > MAX_PIXELS:
                raise StudioError(too_large)
            yield header
    except StudioError:
        raise
    except Image.DecompressionBombError:
        raise StudioError(too_large) from None
    except Image.UnidentifiedImageError:
        raise StudioError(f"{path}: is not an image, or its header is damaged") from None
    except MemoryError:
        raise StudioError(f"{path}: there is not enough memory to decode it") from None
    except Exception as error:  # decoders raise all kinds
        raise StudioError(f"{path}: cannot be decoded: {cause_of(error)}") from error


def decode_pixels(data: bytes, header: Image) -> Pixels:
    """Return the pixels as they are stored, with no EXIF turn. Call it within `open_header`."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if header.format == "PNG" and b"IEND" not in data[-_PNG_TAIL_BYTES:]:
        header.load()  # raises if truncated, before libpng prints to the terminal
    is_grey = header.mode[0] in _GREY_MODE_INITIALS and header.mode != "LAB"
    colour = cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_COLOR_RGB
    flags = colour | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        header.load()  # raises with the cause, which OpenCV keeps to itself
        raise ValueError("the image data is damaged or of an unsupported kind")
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    return _stretched_to_16_bits(pixels)


def _stretched_to_16_bits(pixels: NDArray) -> Pixels:
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    value_range = float(np.ptp(values)) or 1.0
    stretched = (values - values.min()) * (_WHITE_16_BIT / value_range)
    return stretched.round().astype(np.uint16)
