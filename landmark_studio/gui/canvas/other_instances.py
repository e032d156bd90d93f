"""The instances that are not being edited. A crowd of them is painted once, and kept."""

from operator import is_

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPixmap

from landmark_studio.gui.canvas.layers import Scene, draw_instance
from landmark_studio.labels import Instance

CROWD = 30  # instances, which take about as long to paint as a picture of them to copy


class Others:
    def __init__(self) -> None:
        self._pixmap = QPixmap()
        self._instances: list[Instance] = []
        self._sight: object = None

    def draw(self, painter: QPainter, scene: Scene) -> None:
        current = scene.session.instance
        others = [one for one in scene.session.instances if one is not current]
        if len(others) < CROWD:
            self._pixmap, self._instances = QPixmap(), []
            _draw_all(painter, scene, others)
            return
        ratio = painter.device().devicePixelRatioF()
        sight = scene.viewport, scene.screen, scene.session.scheme, ratio
        are_same = len(others) == len(self._instances) and all(map(is_, others, self._instances))
        if not (are_same and sight == self._sight):
            self._instances, self._sight = others, sight
            self._pixmap = QPixmap(scene.screen.size().toSize() * ratio)
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(self._pixmap) as own:
                own.setRenderHint(QPainter.RenderHint.Antialiasing)
                _draw_all(own, scene, others)
        painter.drawPixmap(0, 0, self._pixmap)


def _draw_all(painter: QPainter, scene: Scene, instances: list[Instance]) -> None:
    for instance in instances:
        draw_instance(painter, scene, instance, is_current=False)
