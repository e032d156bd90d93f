"""Decoding images. Pillow reads headers and names faults; OpenCV decodes, with full bit depth."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from landmark_studio.media.reference import ImageReference, Pixels, Size
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, read_file, stamp
from landmark_studio.support.limits import MAX_IMAGE_BYTES, MAX_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image


_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: whether to swap the axes, then whether to reverse x and y.
_TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_UPRIGHT = (False, False, False)


class ImagesNotFound(StudioError):
    """An image is not where its label file says. `OpenOptions.images` settles it."""


def read_image(path: Path | str, exif: bool = True) -> Pixels:
    """Grey or RGB pixels of 8 or 16 bits, turned as the EXIF data says if `exif`."""
    return ImageFile(Path(path), exif).pixels()


def image_size(path: Path | str, exif: bool = True) -> Size:
    """Width and height, from the header alone."""
    return ImageFile(Path(path), exif).size()


@dataclass(frozen=True)
class ImageFile(ImageReference):
    """An image file, turned as the labels that refer to it see it."""

    path: Path
    exif: bool = True
    stated_size: Size | None = None  # by a label file; it settles quarter turns, whatever `exif`

    def pixels(self) -> Pixels:
        data = self.data()
        with self._opened(data) as header:
            swap, reverse_x, reverse_y = self._turn(header)
            pixels = _decode(data, header)
        if swap or reverse_x or reverse_y:
            import cv2

            pixels = cv2.transpose(pixels) if swap else pixels
            if reverse_x or reverse_y:
                pixels = cv2.flip(pixels, -1 if reverse_x and reverse_y else int(reverse_x))
        return pixels

    def fingerprint(self) -> str:
        return f"{self!r} {stamp(self.path)}"

    def data(self) -> bytes:
        return self.embedded() or read_file(self._existing(), MAX_IMAGE_BYTES)

    def embedded(self) -> bytes | None:
        """The encoded image, if a label file holds it."""
        return None

    def stated(self) -> Size | None:
        return self.stated_size

    def by_rule(self, exif: bool) -> ImageFile:
        """The same image as labels see it that state no size."""
        return replace(self, exif=exif, stated_size=None)

    def size(self) -> Size:
        with self._opened(self.embedded()) as header:
            width, height = header.size
            return (height, width) if self._turn(header)[0] else (width, height)

    def turn(self) -> tuple[bool, bool, bool]:
        """What is done to the stored pixels: swap the axes, then reverse x, reverse y."""
        with self._opened(self.embedded()) as header:
            return self._turn(header)

    def ignores_a_turn(self) -> bool:
        """If so of any image, a point table needs the column `exif`."""
        with suppress(StudioError):
            return self != (upright := self.by_rule(True)) and self.turn() != upright.turn()
        return False

    def exif_word(self) -> str:
        """The image's value in that column."""
        with suppress(StudioError):
            return "applied" if any(self.turn()) else "ignored"
        return "ignored"

    def points_for(self, other: ImageFile, points: NDArray) -> NDArray:
        """Where these points lie when the same file is seen as `other` sees it."""
        mine, theirs = self.turn(), other.turn()
        if mine == theirs:
            return points
        stored = np.where(mine[1:], np.subtract(self.size(), 1) - points, points)
        turned = stored[:, ::-1] if mine[0] != theirs[0] else stored
        return np.where(theirs[1:], np.subtract(other.size(), 1) - turned, turned)

    def _turn(self, header: Image) -> tuple[bool, bool, bool]:
        turn = _TURNS.get(_orientation(header), _UPRIGHT)
        width, height = header.size
        stated = self.stated() if turn[0] and width != height else None
        if stated in ((width, height), (height, width)):
            return turn if stated == (height, width) else _UPRIGHT
        return turn if self.exif else _UPRIGHT

    def _existing(self) -> Path:
        if not os.path.isfile(self.path):
            raise ImagesNotFound(f"{self.path}: image not found; name its folder with --images")
        return self.path

    @contextmanager
    def _opened(self, data: bytes | None) -> Iterator[Image]:
        from PIL import Image

        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
        too_large = f"{self.path}: has more than the limit of {MAX_PIXELS // 10**6} megapixels"
        try:
            with Image.open(self._existing() if data is None else io.BytesIO(data)) as header:
                if header.width * header.height > MAX_PIXELS:
                    raise StudioError(too_large)
                yield header
        except StudioError:
            raise
        except Image.DecompressionBombError:
            raise StudioError(too_large) from None
        except Image.UnidentifiedImageError:
            raise StudioError(f"{self.path}: is not an image, or its header is damaged") from None
        except MemoryError:
            raise StudioError(f"{self.path}: there is not enough memory to decode it") from None
        except Exception as error:  # decoders raise all kinds
            raise StudioError(f"{self.path}: cannot be decoded: {cause_of(error)}") from error


def _orientation(header: Image) -> int:
    # Not `getexif`, which decodes a whole PNG. Both libraries always turn a TIFF themselves.
    from PIL.Image import Exif

    if "exif" not in header.info:
        return 1
    tags = Exif()
    try:
        tags.load(header.info["exif"])
        return int(tags.get(_ORIENTATION_TAG, 1))
    except Exception:  # damaged EXIF data does not make the picture unusable
        return 1


def _decode(data: bytes, header: Image) -> Pixels:
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if header.format == "PNG" and b"IEND" not in data[-64:]:
        header.load()  # raises if truncated, before libpng prints to the terminal
    is_grey = header.mode[0] in "1LIF" and header.mode != "LAB"
    colour = cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_COLOR_RGB
    flags = colour | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        header.load()  # raises with the cause, which OpenCV keeps to itself
        raise ValueError("the image data is damaged or of an unsupported kind")
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    span = float(np.ptp(values)) or 1.0
    return ((values - values.min()) * (65535 / span)).round().astype(np.uint16)
