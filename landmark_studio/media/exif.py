"""The turn that a photo's EXIF data asks for.

A camera stores the pixels as its sensor saw them, and notes in the EXIF orientation tag how to
turn or mirror them for display. Some labelling tools obey the tag and others ignore it.
"""

from typing import TYPE_CHECKING, NamedTuple

from landmark_studio.media.reference import Pixels

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION_TAG = 0x0112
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

_TURN_BY_ORIENTATION = {
    2: ExifTurn(flip_x=True),
    3: ExifTurn(flip_x=True, flip_y=True),
    4: ExifTurn(flip_y=True),
    5: ExifTurn(swap_axes=True),
    6: ExifTurn(swap_axes=True, flip_x=True),
    7: ExifTurn(swap_axes=True, flip_x=True, flip_y=True),
    8: ExifTurn(swap_axes=True, flip_y=True),
}


def read_turn(header: Image) -> ExifTurn:
    """Return the turn that an opened image's EXIF data asks for."""
    # Pillow's `getexif` would decode a whole PNG. A TIFF needs no turn from us, because Pillow
    # and OpenCV always turn it themselves.
    from PIL.Image import Exif

    if "exif" not in header.info:
        return NO_TURN
    tags = Exif()
    try:
        tags.load(header.info["exif"])
        orientation = int(tags.get(_ORIENTATION_TAG, 1))
    except Exception:  # damaged EXIF data does not make the image unusable
        return NO_TURN
    return _TURN_BY_ORIENTATION.get(orientation, NO_TURN)
