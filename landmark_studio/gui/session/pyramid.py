"""A decoded image, ready to be drawn at any zoom."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from landmark_studio.media.reference import Pixels

SMALLEST_LEVEL = 128
CRISP_ZOOM = 8  # from here on single pixels show as squares


@dataclass(frozen=True)
class Tone:
    """Both run from -1 to 1. They change the display alone."""

    brightness: float = 0.0
    contrast: float = 0.0


class Picture:
    """Keeps halved copies, so that any view costs a screenful of work and does not alias."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]
        self._levels = [pixels]
        while (
            max((level := self._levels[-1]).shape[:2]) > SMALLEST_LEVEL and min(level.shape[:2]) > 1
        ):
            even = level[: level.shape[0] & ~1, : level.shape[1] & ~1]
            self._levels.append(
                cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )
        # Deep images seldom fill their range: a 12-bit camera would show as black.
        self._range = (0, 255)
        if pixels.dtype != np.uint8:
            self._range = (int(pixels.min()), int(pixels.max()))

    def draw(self, painter: QPainter, visible: QRectF, tone: Tone) -> None:
        """Draw the part within `visible`. The painter's coordinates are the image's."""
        zoom = math.sqrt(abs(painter.deviceTransform().determinant()))
        index = min(max(0, math.ceil(math.log2(0.7 / zoom))), len(self._levels) - 1)
        level, step = self._levels[index], 2**index
        left, top = (
            max(0, math.floor(edge / step) - 1) for edge in (visible.left(), visible.top())
        )
        right, bottom = (
            max(0, math.ceil(e / step) + 2) for e in (visible.right(), visible.bottom())
        )
        part = level[top:bottom, left:right]
        if not part.size:
            return
        target = QRectF(
            left * step - 0.5, top * step - 0.5, part.shape[1] * step, part.shape[0] * step
        )
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < CRISP_ZOOM)
        painter.drawImage(target, self._toned(part, tone))

    def thumbnail(self, side: int) -> QImage:
        level = next((x for x in reversed(self._levels) if max(x.shape[:2]) >= side), self.pixels)
        scale = side / max(level.shape[:2])
        size = [max(1, round(extent * scale)) for extent in level.shape[1::-1]]
        return self._toned(cv2.resize(level, size, interpolation=cv2.INTER_AREA), Tone())

    def _toned(self, pixels: Pixels, tone: Tone) -> QImage:
        if pixels.dtype != np.uint8:
            pixels = _tone_table(65536, *self._range, tone).take(pixels)
        elif tone != Tone():
            pixels = cv2.LUT(pixels, _tone_table(256, *self._range, tone))
        return to_qimage(pixels)


@lru_cache(maxsize=4)
def _tone_table(size: int, low: int, high: int, tone: Tone) -> NDArray[np.uint8]:
    value = np.clip((np.arange(size) - low) / max(high - low, 1), 0, 1)
    value = value ** (4.0**-tone.brightness)  # a gamma, so that brightening clips nothing
    value = (value - 0.5) * 4.0**tone.contrast + 0.5
    return np.rint(np.clip(value, 0, 1) * 255).astype(np.uint8)


def to_qimage(pixels: Pixels) -> QImage:
    """Copy 8-bit grey, RGB or RGBA pixels into the layout that Qt draws fastest."""
    channels = 1 if pixels.ndim == 2 else pixels.shape[2]
    code = {1: cv2.COLOR_GRAY2BGRA, 3: cv2.COLOR_RGB2BGRA, 4: cv2.COLOR_RGBA2BGRA}[channels]
    layout = QImage.Format.Format_ARGB32 if channels == 4 else QImage.Format.Format_RGB32
    height, width = pixels.shape[:2]
    image = QImage(width, height, layout)
    cv2.cvtColor(pixels, code, np.frombuffer(image.bits(), np.uint8).reshape(height, width, 4))
    return image
