"""The instances that are not being edited. A crowd of them is painted once, and kept."""

import operator

from PySide6.QtGui import QPainter, QPixmap

from landmark_studio.gui.canvas.layers import draw_instance
from landmark_studio.gui.canvas.markers import blank_pixmap
from landmark_studio.gui.canvas.viewport import PaintContext
from landmark_studio.labels import Instance

CROWD = 30  # instances, which take about as long to paint as a pixmap of them takes to copy


class OtherInstances:
    """Draws all instances of the scene but the current one."""

    def __init__(self) -> None:
        self._pixmap = QPixmap()
        self._instances: list[Instance] = []  # those on the pixmap
        self._geometry: object = None  # all else that the pixmap depends on

    def draw(self, painter: QPainter, context: PaintContext) -> None:
        current = context.scene.instance
        others = [instance for instance in context.scene.instances if instance is not current]
        if len(others) < CROWD:
            self._pixmap = QPixmap()
            self._instances = []
            _draw_all(painter, context, others)
            return
        ratio = painter.device().devicePixelRatioF()
        scene = context.scene
        doubts_from = scene.prediction if any(one.proposed.any() for one in others) else None
        geometry = (
            context.viewport,
            context.screen,
            scene.scheme,
            ratio,
            doubts_from,
            scene.colours,
        )
        if geometry != self._geometry or not _are_identical(others, self._instances):
            self._instances = others
            self._geometry = geometry
            self._pixmap = blank_pixmap(context.screen.size().toSize(), ratio)
            with QPainter(self._pixmap) as pixmap_painter:
                pixmap_painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                _draw_all(pixmap_painter, context, others)
        painter.drawPixmap(0, 0, self._pixmap)


def _are_identical(first: list[Instance], second: list[Instance]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second, strict=True))


def _draw_all(painter: QPainter, context: PaintContext, instances: list[Instance]) -> None:
    for instance in instances:
        draw_instance(painter, context, instance, is_current=False)
