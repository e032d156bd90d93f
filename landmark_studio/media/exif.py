"""The turn that a photo's EXIF data asks for.

A camera stores the pixels as its sensor saw them, and notes in the EXIF orientation tag how to
turn or mirror them for display. Some labelling tools obey the tag and others ignore it.
"""

import os
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from landmark_studio.media.reference import Pixels

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION_TAG = 0x0112
_PNG_TAG_MARKS = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")
_PNG_TAIL_BYTES = 2**18  # searched for those marks; a camera's tags take at most a quarter
# The codes that `cv2.flip` takes.
_FLIP_X = 1
_FLIP_Y = 0
_FLIP_BOTH = -1


class ExifTurn(NamedTuple):
    """What is done to the stored pixels: the axes are swapped first, and then flipped."""

    swap_axes: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @property
    def flips(self) -> tuple[bool, bool]:
        return self.flip_x, self.flip_y

    def apply(self, pixels: Pixels) -> Pixels:
        """Return the stored pixels as they look after this turn."""
        if self == NO_TURN:
            return pixels
        import cv2

        if self.swap_axes:
            pixels = cv2.transpose(pixels)
        if self.flip_x and self.flip_y:
            return cv2.flip(pixels, _FLIP_BOTH)
        if self.flip_x:
            return cv2.flip(pixels, _FLIP_X)
        if self.flip_y:
            return cv2.flip(pixels, _FLIP_Y)
        return pixels


NO_TURN = ExifTurn()

_TURN_BY_ORIENTATION: dict[object, ExifTurn] = {
    2: ExifTurn(flip_x=True),
    3: ExifTurn(flip_x=True, flip_y=True),
    4: ExifTurn(flip_y=True),
    5: ExifTurn(swap_axes=True),
    6: ExifTurn(swap_axes=True, flip_x=True),
    7: ExifTurn(swap_axes=True, flip_x=True, flip_y=True),
    8: ExifTurn(swap_axes=True, flip_y=True),
}


def turn_for(orientation: object) -> ExifTurn:
    """Return the turn for a value of the orientation tag. One that is not valid asks for none."""
    return _TURN_BY_ORIENTATION.get(orientation, NO_TURN)


def read_turn(header: Image, file: BinaryIO) -> ExifTurn:
    """Return the turn that Pillow's `exif_transpose` would give the image opened from `file`."""
    from PIL.Image import Image

    try:
        # A PNG's own `getexif` decodes all the pixels, in case the tags come after them.
        has_late_tags = header.format == "PNG" and _ends_with_tags(file)
        tags = header.getexif() if has_late_tags else Image.getexif(header)
        return turn_for(tags.get(_ORIENTATION_TAG))
    except Exception:  # damaged EXIF data does not make the image unusable
        return NO_TURN


def _ends_with_tags(png: BinaryIO) -> bool:
    png.seek(max(0, png.seek(0, os.SEEK_END) - _PNG_TAIL_BYTES))
    tail = png.read()
    return any(mark in tail for mark in _PNG_TAG_MARKS)
