"""Widgets that show the tables and charts which `analysis` works out."""

import html
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QPointF,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from landmark_studio.analysis.reports.charts import Chart, Curve
from landmark_studio.analysis.reports.html import COLOURS
from landmark_studio.analysis.reports.tables import Table, cell_text
from landmark_studio.gui.widgets.column_help import column_help
from landmark_studio.gui.widgets.controls import ModelIndex, label, row, table
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES
from landmark_studio.gui.widgets.plots import Plot, layer_colour, pg

Role = Qt.ItemDataRole
MEASURED_ROWS = 200  # whose texts decide the widths of the columns
CLICK_DISTANCE = 14  # pixels from a curve within which a click counts

# Curves differ by their dashes as well as by colour. Each pattern has its text for the legend.
DASHES = (None, [4, 2], [1, 2])
LEGEND_STROKES = ("━━", "╍╍", "┉┉")


class FigureRows(QAbstractTableModel):
    """Presents a `Table` of figures to Qt."""

    def __init__(self) -> None:
        super().__init__()
        self.table = Table("", [], [])

    def set_table(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.table.header)

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return cell_text(self.table.rows[index.row()][index.column()])
        return _alignment(index.column()) if role == Role.TextAlignmentRole else None

    def headerData(self, section: int, along: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole and along == Qt.Orientation.Horizontal:
            return self.table.header[section]
        if role == Role.ToolTipRole and along == Qt.Orientation.Horizontal:
            heading = self.table.header[section]
            return column_help(heading, f"{self.table.title}: {heading}")
        return _alignment(section) if role == Role.TextAlignmentRole else None


def _alignment(column: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


def figure_table(name: str, rows: FigureRows) -> QTableView:
    """Make a compact view of the rows, whose columns are as wide as their contents."""
    view = table(name, rows, 0)
    view.verticalHeader().setMinimumSectionSize(1)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 3)
    view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.setWordWrap(False)
    header = view.horizontalHeader()
    header.setResizeContentsPrecision(MEASURED_ROWS)
    header.setMinimumSectionSize(view.fontMetrics().horizontalAdvance("000.000"))
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    return view


class ChartView(Plot):
    """Plots a `Chart`. Its legend goes beside it, where it hides no curve."""

    picked = Signal(int)  # the evaluation's row of the point that was clicked

    def __init__(self, name: str) -> None:
        # These come first, since the base class calls `follow_palette`.
        self.chart = Chart("", "", "", [])
        self.legend = label()
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.legend.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.legend.setMinimumHeight(1)  # a long one must not stretch the panel
        self._marker = pg.ScatterPlotItem(size=11, brush=None)
        super().__init__(name)

    def with_legend(self) -> QWidget:
        """Return the widget to lay out, which holds the chart and its legend."""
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
            colour = _colour(curve, index)
            thin = curve.thinned()
            dash = index % len(DASHES)
            self.plotItem.plot(
                thin.x,
                thin.y,
                pen=pg.mkPen(colour, width=2, dash=DASHES[dash]),
                symbol="o" if self.chart.x_ticks or len(thin.x) == 1 else None,
                symbolSize=6,
                symbolPen=None,
                symbolBrush=colour,
            )
            stroke = f'<b style="color:{colour.name()}">{LEGEND_STROKES[dash]}</b>'
            entries.append(f"{stroke} {html.escape(curve.name)}")
        self.legend.setText("<br>".join(entries))
        self._marker.setPen(self.palette().text().color(), width=1.5)
        self.plotItem.addItem(self._marker, ignoreBounds=True)

    def place_of(self, x: float, y: float) -> QPointF:
        """Return where a point of the chart lies in the widget."""
        return self.plotItem.vb.mapViewToScene(QPointF(x, y))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        found = self._nearest(event.position())
        if found:
            curve, index = found
            assert curve.rows is not None
            self._marker.setData([curve.x[index]], [curve.y[index]])
            self.picked.emit(int(curve.rows[index]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_near = self._nearest(event.position())
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_near else Qt.CursorShape.ArrowCursor)

    def _nearest(self, position: QPointF) -> tuple[Curve, int] | None:
        """Return the curve near a position, if any, and the index of its closest point."""
        origin = self.place_of(0, 0)
        scale = self.place_of(1, 1) - origin
        cursor = position - origin
        best = None
        least_distance = float(CLICK_DISTANCE)
        for curve in self.chart.curves:
            if curve.rows is None or not len(curve.x):
                continue
            # The curve's points in pixels from the cursor, as complex numbers.
            points = curve.x * scale.x() - cursor.x() + 1j * (curve.y * scale.y() - cursor.y())
            distance = _distance_from_zero(points)
            if distance < least_distance:
                best = (curve, int(abs(points).argmin()))
                least_distance = distance
        return best


def _distance_from_zero(points: np.ndarray) -> float:
    """Return how close the line through these complex numbers comes to zero."""
    segments = np.diff(points, append=points[-1])
    shares = -(points * segments.conj()).real / (abs(segments) ** 2 + 1e-12)
    return float(abs(points + shares.clip(0, 1) * segments).min())


def _colour(curve: Curve, index: int) -> QColor:
    """Return the colour of a method's layer on the canvas, or for other curves the next one."""
    method = curve.name.partition(" ")[0]
    return layer_colour(method) if method in LAYER_STYLES else QColor(COLOURS[index % len(COLOURS)])
