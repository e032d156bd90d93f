"""Opening an image file, and decoding it into the pixels that Pillow or tifffile would give.

tifffile reads TIFF (see `tiff.py`), and Pillow the header of all else. OpenCV decodes the common
kinds, because it is quick and keeps 16 bits of colour. All are slow to import, so they are
imported on first use.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

import numpy as np

from landmark_studio.media.exif import ExifTurn, read_turn
from landmark_studio.media.pixel_values import pillow_pixels, with_8_or_16_bits
from landmark_studio.media.reference import Pixels, Size
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.limits import MAX_IMAGE_BYTES, MAX_PIXELS

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # those with a plus are BigTIFF
_OPENCV_FORMATS = ("JPEG", "MPO", "PNG", "PPM", "JPEG2000")  # as Pillow names them
_OPENCV_GREY_MODES = ("L", "LA", "I", "I;16")
_OPENCV_COLOUR_MODES = ("RGB", "RGBA")
_PNG_TAIL_BYTES = 64  # a complete PNG has its end mark within these


class OpenImage(Protocol):
    """An image of which only the header has been read."""

    @property
    def size(self) -> Size:
        """The width and height of what `decode` returns."""

    def turn(self) -> ExifTurn:
        """Return the turn that the image's EXIF data asks for, and `decode` does not apply."""

    def decode(self) -> Pixels:
        """Return the pixels. Of several pages or frames, they are those of the first."""


@contextmanager
def open_image(path: Path, data: bytes | None) -> Iterator[OpenImage]:
    """Open the image in `data`, or else the file at `path`, without decoding its pixels.

    Any failure, also one within the `with` block, becomes a `StudioError` that names `path`.
    """
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    too_large = f"{path}: has more than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with _open_by_content(path, data) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise StudioError(too_large)
            yield image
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


@contextmanager
def _open_by_content(path: Path, data: bytes | None) -> Iterator[OpenImage]:
    from PIL import Image

    if data is None and path.stat().st_size > MAX_IMAGE_BYTES:
        raise StudioError(f"{path}: is larger than the limit of {MAX_IMAGE_BYTES / 2**30:.0f} GB")
    with path.open("rb") if data is None else io.BytesIO(data) as file:
        if file.read(4) in _TIFF_STARTS:
            from landmark_studio.media.tiff import open_tiff

            with open_tiff(file) as tiff:
                yield tiff
        else:
            # Given a path, Pillow imports the decoder for its suffix alone, which is quicker.
            with Image.open(path if data is None else io.BytesIO(data)) as header:
                yield _PillowImage(header, file)


class _PillowImage:
    """An image in any format but TIFF. `file` has its bytes."""

    def __init__(self, header: ImageFile, file: BinaryIO) -> None:
        self._header = header
        self._file = file

    @property
    def size(self) -> Size:
        return self._header.size

    def turn(self) -> ExifTurn:
        return read_turn(self._header, self._file)

    def decode(self) -> Pixels:
        header = self._header
        is_common = header.mode in _OPENCV_GREY_MODES + _OPENCV_COLOUR_MODES
        has_poster = header.info.get("default_image")  # which OpenCV skips in an animated PNG
        if header.format in _OPENCV_FORMATS and is_common and not has_poster:
            return self._decode_with_opencv()
        return pillow_pixels(header)

    def _decode_with_opencv(self) -> Pixels:
        import cv2

        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        header = self._header
        self._file.seek(0)
        data = self._file.read()
        if header.format == "PNG" and b"IEND" not in data[-_PNG_TAIL_BYTES:]:
            header.load()  # raises if truncated, before libpng prints to the terminal
        is_grey = header.mode in _OPENCV_GREY_MODES
        colour = cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_COLOR_RGB
        flags = colour | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if pixels is None:
            header.load()  # raises with the cause, which OpenCV keeps to itself
            raise ValueError("the image data is damaged or of an unsupported kind")
        return with_8_or_16_bits(pixels, _stated_white(header))


def _stated_white(header: ImageFile) -> int | None:
    """Return the value for white in a binary PNM file, unless it is the usual 255 or 65535."""
    for decoder, _, _, arguments in header.tile:
        if decoder == "ppm" and isinstance(arguments, tuple):
            return arguments[-1]
    return None
