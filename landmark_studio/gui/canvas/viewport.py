"""The zoom and pan, which say where the image lies on the screen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTransform

from landmark_studio.gui.session.scene import Scene
from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine

MIN_ZOOM = 0.002
MAX_ZOOM = 256.0


def to_qtransform(affine: Affine) -> QTransform:
    """Convert a (2, 3) affine matrix to Qt's type."""
    return QTransform(*affine.T.ravel().tolist())


@dataclass(frozen=True)
class Viewport:
    """Maps image coordinates to screen positions: `screen = image * zoom + (x, y)`."""

    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @classmethod
    def centred(cls, point: ArrayLike, zoom: float, screen: QRectF) -> Viewport:
        """Return the viewport that puts a point of the image in the middle of `screen`."""
        zoom = min(max(zoom, MIN_ZOOM), MAX_ZOOM)
        x, y = np.asarray(point, float) * zoom
        return cls(zoom, screen.center().x() - x, screen.center().y() - y)

    @classmethod
    def fitting(cls, points: Points, screen: QRectF) -> Viewport:
        """Return the closest viewport that shows all of these points within `screen`."""
        low = np.nanmin(points, axis=0)
        high = np.nanmax(points, axis=0)
        zoom = ((screen.width(), screen.height()) / np.maximum(high - low, 1)).min()
        return cls.centred((low + high) / 2, zoom, screen)

    @property
    def transform(self) -> QTransform:
        """The same mapping, for a painter that is to draw in image coordinates."""
        return QTransform(self.zoom, 0, 0, self.zoom, self.x, self.y)

    def to_screen(self, points: ArrayLike) -> Points:
        return np.asarray(points, float) * self.zoom + (self.x, self.y)

    def to_image(self, position: QPointF) -> Points:
        return np.array([position.x() - self.x, position.y() - self.y]) / self.zoom

    def visible(self, screen: QRectF) -> QRectF:
        """Return the part of the image that shows within `screen`."""
        inverse, _ = self.transform.inverted()
        return inverse.mapRect(screen)

    def panned(self, by: QPointF) -> Viewport:
        return Viewport(self.zoom, self.x + by.x(), self.y + by.y())

    def zoomed(self, factor: float, at: QPointF) -> Viewport:
        """Return a closer or wider view, in which the screen position `at` stays in place."""
        return Viewport.centred(self.to_image(at), self.zoom * factor, QRectF(at, at))


class PaintContext(NamedTuple):
    """What a layer needs to draw itself. Its painter takes screen positions."""

    scene: Scene
    viewport: Viewport
    screen: QRectF
