"""A scrolling grid of square cut-outs. Only those in view are cut, and in the background."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QHideEvent, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from landmark_studio.gui.canvas.viewport import to_qtransform
from landmark_studio.gui.session.prefetch import Prefetcher
from landmark_studio.gui.session.pyramid import Tone
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.theme import CANVAS
from landmark_studio.labels import Points
from landmark_studio.locate.basics.geometry import similarity
from landmark_studio.support.errors import StudioError

GAP = 4
ASK_MS = 40  # between requests for tiles, so that fast scrolling does not queue them in vain
SPARE = 400  # tiles that are kept once out of view


class Cut(NamedTuple):
    """Points are x + iy. `across` leads from the centre to the middle of the right edge."""

    image: str
    centre: complex
    across: complex

    @classmethod
    def around(cls, image: str, points: Points, margin: float) -> "Cut":
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        return cls(image, complex(*(low + high) / 2), float((high - low).max() / 2 + margin))

    def to_tile(self, points: Any, rect: QRect) -> Points:
        z = (np.asarray(points, float).reshape(-1, 2) @ (1, 1j) - self.centre) / self.across
        corner = np.array([rect.x(), rect.y()])
        return (np.column_stack([z.real, z.imag]) + 1) * rect.width() / 2 + corner


class Tile(NamedTuple):
    cut: Cut
    picture: QImage


class TileGrid(QAbstractScrollArea):
    """A subclass says what each tile shows, and draws over it."""

    def __init__(self, session: Session, name: str, side: int) -> None:
        super().__init__()
        self.session, self.side, self.count, self.empty_text = session, side, 0, ""
        self._ratio = 1.0
        self.tiles = self._no_tiles()
        self._asking = QTimer(self, singleShot=True, interval=ASK_MS)
        self._asking.timeout.connect(self._ask)
        session.images_reloaded.connect(self._forget_tiles)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.verticalScrollBar().setSingleStep(24)

    def key(self, index: int) -> Hashable:
        """Stands for what the tile shows."""
        raise NotImplementedError

    def cut(self, key: Any) -> Cut:
        """Runs in the background."""
        return key

    def caption(self, index: int) -> str:
        raise NotImplementedError

    def draw_over(self, painter: QPainter, index: int, rect: QRect, cut: Cut) -> None:
        raise NotImplementedError

    def set_count(self, count: int) -> None:
        self.count = count
        self._lay_out()

    @property
    def columns(self) -> int:
        return max(1, (self.viewport().width() - GAP) // (self.side + GAP))

    @property
    def _pitch(self) -> int:
        return self.side + self.fontMetrics().height() + GAP

    def rect_of(self, index: int) -> QRect:
        row, column = divmod(index, self.columns)
        top = GAP + row * self._pitch - self.verticalScrollBar().value()
        return QRect(GAP + column * (self.side + GAP), top, self.side, self.side)

    def in_view(self, more_rows: int = 0) -> range:
        top = self.verticalScrollBar().value()
        rows = top // self._pitch, (top + self.viewport().height()) // self._pitch + 1 + more_rows
        return range(rows[0] * self.columns, min(rows[1] * self.columns, self.count))

    def index_at(self, position: QPointF) -> int | None:
        return next(
            (i for i in self.in_view() if self.rect_of(i).contains(position.toPoint())), None
        )

    def _lay_out(self) -> None:
        bar, height = self.verticalScrollBar(), self.viewport().height()
        bar.setRange(0, max(0, -(-self.count // self.columns) * self._pitch + GAP - height))
        bar.setPageStep(height)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def hideEvent(self, event: QHideEvent) -> None:
        """Gives back the memory and the thread."""
        self._asking.stop()
        self.tiles.close()
        self.tiles = self._no_tiles()

    def _forget_tiles(self) -> None:
        self.tiles.forget()
        self.viewport().update()

    def _no_tiles(self) -> Prefetcher[Any, Tile]:
        return Prefetcher(self._make, self._arrived, threads=1, spare=SPARE)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._asking.isActive():
            self._asking.start()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not self.count:
                painter.setPen(self.palette().placeholderText().color())
                flags = int(Qt.AlignmentFlag.AlignCenter) | int(Qt.TextFlag.TextWordWrap)
                painter.drawText(self.viewport().rect(), flags, self.empty_text)
            for index in self.in_view():
                self._paint_tile(painter, index, self.rect_of(index))

    def _paint_tile(self, painter: QPainter, index: int, rect: QRect) -> None:
        tile, metrics = self.tiles.get(self.key(index)), self.fontMetrics()
        painter.setPen(self.palette().placeholderText().color())
        text = metrics.elidedText(self.caption(index), Qt.TextElideMode.ElideLeft, self.side)
        painter.drawText(rect.x(), rect.bottom() + metrics.ascent() + 1, text)
        if isinstance(tile, Tile):
            painter.drawImage(rect, tile.picture)
            painter.setClipRect(rect)
            self.draw_over(painter, index, rect, tile.cut)
            painter.setClipping(False)
            return
        painter.fillRect(rect, self.palette().midlight())
        if isinstance(tile, StudioError):
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, "No picture")

    def _ask(self) -> None:
        self._ratio = self.devicePixelRatioF()
        self.tiles.want([self.key(index) for index in self.in_view(more_rows=2)])

    def _arrived(self, key: Hashable) -> None:
        self.viewport().update()

    def _make(self, key: Hashable) -> Tile:
        cut, side = self.cut(key), round(self.side * self._ratio)
        picture = self.session.picture_of(cut.image)
        step = cut.across * 2 / side
        corner = cut.centre - cut.across * (1 + 1j)
        to_image = to_qtransform(similarity(step, corner))
        image = QImage(side, side, QImage.Format.Format_RGB32)
        image.fill(CANVAS)
        with QPainter(image) as painter:
            painter.setTransform(to_image.inverted()[0])
            picture.draw(painter, to_image.mapRect(QRectF(image.rect())), Tone())
        return Tile(cut, image)
