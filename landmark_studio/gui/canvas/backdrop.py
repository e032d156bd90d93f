"""The costly part of a frame: the picture, its heatmaps and the model's results."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter, QPixmap

from landmark_studio.gui.canvas.heatmap import Heat, draw_heat, shown_heat
from landmark_studio.gui.canvas.layers import draw_results
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.session.scene import Sight
from landmark_studio.gui.widgets.theme import CANVAS


@dataclass(frozen=True)
class Ground:
    shows: tuple[object, ...]
    pixmap: QPixmap
    heats: list[Heat]


def ground_for(
    sight: Sight, viewport: Viewport, size: QSize, ratio: float, ready: Ground | None
) -> Ground:
    """`ready` itself if it shows just this, or else a new one."""
    shows = sight.state(), viewport, size, ratio
    if ready is not None and ready.shows == shows:
        return ready
    pixmap = QPixmap(size * ratio)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(CANVAS)
    if sight.picture is None:
        return Ground(shows, pixmap, [])
    heats, screen = shown_heat(sight), QRectF(0, 0, size.width(), size.height())
    with QPainter(pixmap) as painter:
        painter.setTransform(viewport.transform)
        sight.picture.draw(painter, viewport.visible(screen), sight.view.tone)
        draw_heat(painter, heats, sight.view.heat_opacity)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_results(painter, sight, viewport)
    return Ground(shows, pixmap, heats)
