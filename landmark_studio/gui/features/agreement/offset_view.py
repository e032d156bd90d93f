"""The mean shape, with an arrow for each source's offset at each landmark."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.agreement.drawing import OffsetDrawing, draw_offsets
from landmark_studio.analysis.agreement.result import SourceAgreement
from landmark_studio.gui.canvas.markers import PLATE_TEXT, to_polygon
from landmark_studio.gui.widgets.theme import CANVAS

PADDING = 6
LONGEST_NAME = 150  # pixels of a source's name in the legend
EDGE_COLOUR = QColor("#6b6f76")
Align = Qt.AlignmentFlag


class OffsetView(QWidget):
    """Paints the drawing that the report has too, with the legend beside it and a caption below.

    It is as dark as the canvas, for which the sources' colours are made.
    """

    def __init__(self) -> None:
        super().__init__()
        self._agreement: SourceAgreement | None = None
        self.colours: list[QColor] = []  # of the sources, without the set's own labels
        self.setAccessibleName("Offsets on the mean shape")
        self.setMinimumSize(200, 100)

    def show_offsets(self, agreement: SourceAgreement, colours: Sequence[str]) -> None:
        self._agreement = agreement
        self.colours = list(map(QColor, colours))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._agreement is None:
            return
        line = self.fontMetrics().height() + 2
        metrics = self.fontMetrics()
        legend = [
            f"→ {metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, LONGEST_NAME)}"
            for name in self._agreement.sources[1:]
        ]
        left = min(PADDING + max(map(metrics.horizontalAdvance, legend)), self.width() // 2)
        drawing = draw_offsets(self._agreement, self.width() - left, self.height() - line)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), CANVAS)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, text in enumerate(legend):
                painter.setPen(self.colours[index])
                painter.drawText(PADDING, (index + 1) * line, text)
            painter.setPen(PLATE_TEXT)
            painter.drawText(PADDING, self.height() - PADDING, drawing.caption)
            painter.translate(left, 0)
            self._paint_shape(painter, drawing, self.width() - left)
            for arrow in drawing.arrows:
                painter.setPen(QPen(self.colours[arrow.source], 2.5 if arrow.is_systematic else 1))
                painter.drawPolyline(to_polygon(arrow.line))

    def _paint_shape(self, painter: QPainter, drawing: OffsetDrawing, width: int) -> None:
        painter.setPen(EDGE_COLOUR)
        for edge in drawing.edges:
            painter.drawPolyline(to_polygon(edge))
        painter.setPen(PLATE_TEXT)
        for x, y in drawing.landmarks:
            painter.drawEllipse(QPointF(x, y), 2, 2)
        for name, (x, y) in drawing.names:
            side = Align.AlignLeft if x < width / 2 else Align.AlignRight
            flags = side | Align.AlignBottom | Qt.TextFlag.TextDontClip
            painter.drawText(QRectF(x, y - 3, 0.1, 0.1), flags, name)
