"""The analysis's tables and charts as widgets."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPointF,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from landmark_studio.analysis.evaluation.figures import Chart, Curve, Table, cell_text
from landmark_studio.analysis.evaluation.report import COLOURS
from landmark_studio.gui.widgets.controls import Index, label, row, table
from landmark_studio.gui.widgets.plots import Plot, layer_colour
from landmark_studio.gui.widgets.theme import STYLES

Role = Qt.ItemDataRole
DASHES = (None, [4, 2], [1, 2])
REACH = 14  # pixels from a curve within which a click counts
TOP = QModelIndex()


class TableRows(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table("", [], [])

    def set_table(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def rowCount(self, parent: Index = TOP) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: Index = TOP) -> int:
        return len(self.table.header)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return cell_text(self.table.rows[index.row()][index.column()])
        return _alignment(index.column()) if role == Role.TextAlignmentRole else None

    def headerData(self, section: int, along: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole and along == Qt.Orientation.Horizontal:
            return self.table.header[section]
        return _alignment(section) if role == Role.TextAlignmentRole else None


def _alignment(column: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


def table_view(name: str, rows: TableRows) -> QTableView:
    view = table(name, rows, 0)
    view.verticalHeader().setMinimumSectionSize(1)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 3)
    view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.setWordWrap(False)
    header = view.horizontalHeader()
    header.setResizeContentsPrecision(20)
    header.setMinimumSectionSize(view.fontMetrics().horizontalAdvance("000.000"))
    header.setMaximumSectionSize(240)
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    return view


class ChartView(Plot):
    """A chart whose `legend` goes beside it, where it hides no curve."""

    picked = Signal(int)  # the evaluation's row of the point that was clicked

    def __init__(self, name: str) -> None:
        self.chart = Chart("", "", "", [])
        self.legend = label()
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.legend.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.legend.setMinimumHeight(1)  # a long one must not stretch the panel
        self._marker = pg.ScatterPlotItem(size=11, brush=None)
        super().__init__(name)

    def with_legend(self) -> QWidget:
        both = QWidget()
        layout = row(self, self.legend)
        layout.setStretch(0, 1)
        both.setLayout(layout)
        return both

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        self._marker.clear()
        self.set_labels(chart.x_label, chart.y_label)
        ticks = [list(chart.x_ticks.items())] if chart.x_ticks else None
        self.plotItem.getAxis("bottom").setTicks(ticks)
        self.follow_palette()
        self.plotItem.enableAutoRange()
        if chart.x_range:
            self.plotItem.setXRange(*chart.x_range, padding=0.01)

    def follow_palette(self) -> None:
        super().follow_palette()
        self.plotItem.clear()
        entries = []
        for index, curve in enumerate(self.chart.curves):
            colour, thin, dash = _colour(curve, index), curve.thinned(), index % len(DASHES)
            self.plotItem.plot(
                thin.x,
                thin.y,
                pen=pg.mkPen(colour, width=2, dash=DASHES[dash]),
                symbol="o" if self.chart.x_ticks or len(thin.x) == 1 else None,
                symbolSize=6,
                symbolPen=None,
                symbolBrush=colour,
            )
            stroke = f'<b style="color:{colour.name()}">{("━━", "╍╍", "┉┉")[dash]}</b>'
            entries.append(f"{stroke} {html.escape(curve.name)}")
        self.legend.setText("<br>".join(entries))
        self._marker.setPen(self.palette().text().color(), width=1.5)
        self.plotItem.addItem(self._marker, ignoreBounds=True)

    def place_of(self, x: float, y: float) -> QPointF:
        """Where a point of the chart lies in the widget."""
        return self.plotItem.vb.mapViewToScene(QPointF(x, y))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if found := self._nearest(event.position()):
            curve, index = found
            assert curve.rows is not None
            self._marker.setData([curve.x[index]], [curve.y[index]])
            self.picked.emit(int(curve.rows[index]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_near = self._nearest(event.position())
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_near else Qt.CursorShape.ArrowCursor)

    def _nearest(self, position: QPointF) -> tuple[Curve, int] | None:
        """The object whose point is closest, if the position is near any curve."""
        origin = self.place_of(0, 0)
        step, offset = self.place_of(1, 1) - origin, position - origin
        best, least = None, float(REACH)
        for curve in self.chart.curves:
            if curve.rows is not None and len(curve.x):
                points = curve.x * step.x() - offset.x() + 1j * (curve.y * step.y() - offset.y())
                starts, along = points, np.diff(points, append=points[-1])
                share = (-(starts * along.conj()).real / (abs(along) ** 2 + 1e-12)).clip(0, 1)
                if (distance := abs(starts + share * along).min()) < least:
                    best, least = (curve, int(abs(points).argmin())), distance
        return best


def _colour(curve: Curve, index: int) -> QColor:
    """A method has the colour of its layer on the canvas."""
    method = curve.name.partition(" ")[0]
    return layer_colour(method) if method in STYLES else QColor(COLOURS[index % len(COLOURS)])
