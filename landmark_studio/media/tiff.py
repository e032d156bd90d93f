"""TIFF images. tifffile reads their values, and this module says what those look like."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from landmark_studio.media.exif import NO_TURN, ExifTurn, turn_for
from landmark_studio.media.pixel_values import pillow_pixels, with_8_or_16_bits
from landmark_studio.media.reference import Pixels, Size
from landmark_studio.support.limits import MAX_PIXELS

# Pillow converts the others, such as CMYK and Lab.
_PLAIN_COLOUR_MODELS = (
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
)
_MOST_DECODED_BYTES = 8 * MAX_PIXELS  # as many as the largest image has with 16 bits of RGBA

# tifffile would print a line on each odd tag, and raises anyway if the pixels are affected.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@contextmanager
def open_tiff(file: BinaryIO) -> Iterator[TiffImage]:
    """Open the first page of a TIFF file."""
    file.seek(0)
    with TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError("the file is truncated, or has no page")
        yield TiffImage(tiff.pages.first, file)


class TiffImage:
    """A page of a TIFF file. As in Pillow and OpenCV, its orientation tag always turns it."""

    def __init__(self, page: TiffPage, file: BinaryIO) -> None:
        self._page = page
        self._file = file
        self._orientation = turn_for(page.tags.valueof("Orientation"))

    @property
    def size(self) -> Size:
        width, height = self._page.imagewidth, self._page.imagelength
        return (height, width) if self._orientation.swap_axes else (width, height)

    def turn(self) -> ExifTurn:
        return NO_TURN

    def decode(self) -> Pixels:
        page = self._page
        if not 0 < page.nbytes <= _MOST_DECODED_BYTES:
            raise ValueError(f"its header states {page.nbytes:,} bytes of pixels")
        if page.compression != COMPRESSION.NONE and self._is_cut_short():
            raise ValueError("the file is truncated")  # tifffile would fill the rest with black
        if page.photometric in _PLAIN_COLOUR_MODELS:
            return self._orientation.apply(self._as_pixels(self._shown_values()))
        with Image.open(self._file) as image:
            return pillow_pixels(image)

    def _is_cut_short(self) -> bool:
        page = self._page
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        return max(ends, default=0) > page.parent.filehandle.size

    def _shown_values(self) -> NDArray:
        """Return the first three channels as red, green and blue, or of fewer the first as grey."""
        # The axes are: channels stored apart, depth, y, x, channels stored together.
        planes = self._page.asarray(squeeze=False)[:, 0]
        channels = np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]
        return channels[..., :3] if channels.shape[-1] >= 3 else channels[..., 0]

    def _as_pixels(self, values: NDArray) -> Pixels:
        page = self._page
        if values.dtype == bool:
            values = values.astype(np.uint8)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return (page.colormap.T >> 8).astype(np.uint8)[values]
        if values.dtype.kind != "u" and "GDAL_NODATA" in page.tags:
            values = np.where(values == page.nodata, np.nan, values)
        has_few_bits = isinstance(page.bitspersample, int) and page.bitspersample < 8
        pixels = with_8_or_16_bits(values, 2**page.bitspersample - 1 if has_few_bits else None)
        return np.invert(pixels) if page.photometric == PHOTOMETRIC.MINISWHITE else pixels
