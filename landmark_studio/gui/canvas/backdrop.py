"""The costly part of a repaint: the image, its heatmaps and the model's results."""

from typing import NamedTuple

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter, QPixmap

from landmark_studio.gui.canvas.disagreement import draw_disagreement
from landmark_studio.gui.canvas.heatmap import Heatmap, draw_heatmaps, shown_heatmaps
from landmark_studio.gui.canvas.layers import draw_results
from landmark_studio.gui.canvas.markers import blank_pixmap
from landmark_studio.gui.canvas.viewport import Viewport
from landmark_studio.gui.session.scene import Scene
from landmark_studio.gui.widgets.theme import CANVAS


class Backdrop(NamedTuple):
    """A finished painting of what lies under the labels."""

    inputs: tuple[object, ...]  # all that it was painted from
    pixmap: QPixmap
    heatmaps: list[Heatmap]


def backdrop_for(
    scene: Scene, viewport: Viewport, size: QSize, pixel_ratio: float, ready: Backdrop | None
) -> Backdrop:
    """Paint a scene's backdrop, or return `ready` if that shows exactly the same."""
    inputs = (scene.appearance(), viewport, size, pixel_ratio)
    if ready is not None and ready.inputs == inputs:
        return ready
    pixmap = blank_pixmap(size, pixel_ratio, CANVAS)
    if scene.pyramid is None:
        return Backdrop(inputs, pixmap, [])
    heatmaps = shown_heatmaps(scene)
    screen = QRectF(0, 0, size.width(), size.height())
    with QPainter(pixmap) as painter:
        painter.setTransform(viewport.transform)
        scene.pyramid.draw(painter, viewport.visible(screen), scene.options.tone)
        draw_heatmaps(painter, heatmaps, scene.options.heatmap_opacity)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_results(painter, scene, viewport)
        draw_disagreement(painter, scene, viewport)
    return Backdrop(inputs, pixmap, heatmaps)
