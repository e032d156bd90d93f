"""The table of the current instance's landmarks, with each method's distance from the label."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QTableView,
    QWidget,
)

from landmark_studio.gui.session.editing import Editor
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.controls import Index, Line, column, heading, row, table, tooltip
from landmark_studio.gui.widgets.theme import STYLES, WARNING
from landmark_studio.gui.widgets.ui_thread import Soon
from landmark_studio.labels import Author, State
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate import METHODS

FAR = 0.08  # of the ruler: distances beyond it stand out
TRAIL_MS = 55
Role, ELIDE = Qt.ItemDataRole, Qt.TextElideMode.ElideMiddle


class LandmarkRows(QAbstractTableModel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.methods: list[str] = []
        self.names = list(session.scheme.names)
        self.distances = np.zeros((len(self.names), 0))
        self.far = np.inf
        self.proposed: set[int] = set()

    def measure(self) -> None:
        session = self._session
        instance, prediction, result = session.instance, session.prediction, session.result
        methods = [layer for layer in STYLES if layer in METHODS and layer in session.view.layers]
        self.distances = np.full((len(self.names), len(methods)), np.nan)
        self.names = list(session.scheme.names)
        self.proposed = set()
        if instance is not None:
            self.proposed = set(np.flatnonzero(instance.proposed).tolist())
            for index in np.flatnonzero(instance.states != State.VISIBLE):
                self.names[index] += f" ({State(instance.states[index]).name.lower()})"
        if instance is not None and prediction is not None and result is not None:
            self.far = FAR * ruler_length(session.scheme, instance.points)
            labels = instance.confirmed().points
            for place, method in enumerate(methods):
                self.distances[:, place] = np.hypot(*(prediction.shape(result, method) - labels).T)
        if methods != self.methods:
            self.beginResetModel()
            self.methods = methods
            self.endResetModel()

    def text(self, landmark: int, place: int) -> str:
        if place == 0:
            return self.names[landmark]
        distance = self.distances[landmark, place - 1]
        return "–" if math.isnan(distance) else f"{distance:.1f}"

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.names)

    def columnCount(self, parent: Index | None = None) -> int:
        return 1 + len(self.methods)

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        if role == Role.ToolTipRole:
            return tooltip(
                self._describe(index.row())
                if index.column() == 0
                else "Double-click to take this result"
            )
        return self.text(index.row(), index.column()) if role == Role.DisplayRole else None

    def headerData(
        self, place: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return STYLES[self.methods[place - 1]].title if place else "Landmark"
        return None

    def _describe(self, landmark: int) -> str:
        session, lines = self._session, [f"{landmark}: {self.names[landmark]}"]
        if (instance := session.instance) is not None and instance.present[landmark]:
            lines.append("x {:.2f}, y {:.2f}".format(*instance.points[landmark]))
            if instance.authors[landmark] == Author.ACCEPTED:
                lines.append("Taken from a model")
        if session.prediction and session.result and session.result.confidence is not None:
            place = session.prediction.columns[landmark]
            lines += [f"Model's confidence {session.result.confidence[place]:.0%}"] * (place >= 0)
        return "\n".join(lines)


class LandmarkTable(QTableView):
    """Paints all cells in one go. A delegate would cross into Python for each of them."""

    def __init__(self, session: Session, rows: LandmarkRows) -> None:
        super().__init__()
        self._session, self._rows = session, rows

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, palette, metrics = self._rows, self.palette(), self.fontMetrics()
        plain, chosen = palette.text().color(), palette.highlightedText().color()
        height, width = self.rowHeight(0), self.viewport().width()
        places = range(len(rows.methods) + 1)
        ends = [
            self.columnViewportPosition(place) + self.columnWidth(place) - 8 for place in places
        ]
        first = max(0, self.rowAt(0))
        with QPainter(self.viewport()) as painter:
            for landmark in range(first, min(len(rows.names), first + self.height() // height + 1)):
                top, is_selected = (
                    self.rowViewportPosition(landmark),
                    landmark in self._session.selected,
                )
                if is_selected:
                    painter.fillRect(0, top, width, height, palette.highlight())
                base = top + (height + metrics.ascent() - metrics.descent()) // 2
                if landmark in rows.proposed:  # no label to measure from
                    painter.setPen(chosen if is_selected else palette.placeholderText().color())
                    painter.drawText(
                        ends[-1] - metrics.horizontalAdvance("proposed"), base, "proposed"
                    )
                for place, end in enumerate(ends[:1] if landmark in rows.proposed else ends):
                    text = rows.text(landmark, place)
                    is_far = place and rows.distances[landmark, place - 1] > rows.far
                    painter.setPen(chosen if is_selected else WARNING if is_far else plain)
                    if place:
                        painter.drawText(end - metrics.horizontalAdvance(text), base, text)
                    else:
                        painter.drawText(8, base, metrics.elidedText(text, ELIDE, end))


class LandmarksPanel(QWidget):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self._session, self._editor = session, editor
        self._is_following = False
        self.rows = LandmarkRows(session)
        view = LandmarkTable(session, self.rows)
        self.table = table("Landmarks", self.rows, self.fontMetrics().height() + 6, view)
        self.table.selectionModel().selectionChanged.connect(self._rows_chosen)
        self.table.doubleClicked.connect(self._take)
        self.rows.modelReset.connect(self._size_columns)
        self.summary = Line(width=400, muted=True)
        self.setLayout(column(row(heading("Landmarks"), self.summary, margin=8), self.table))
        for signal in session.labels_changed, session.selection_changed, session.view_changed:
            signal.connect(self._follow)
        # The table trails the canvas, whose overlays would otherwise wait for it.
        self._soon = Soon(self, self._follow, TRAIL_MS)
        for signal in session.image_changed, session.prediction_changed:
            signal.connect(self._soon.request)

    @property
    def is_settled(self) -> bool:
        return not self._soon.isActive()

    def _size_columns(self) -> None:
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for place, method in enumerate(self.rows.methods, 1):
            width = max(map(self.fontMetrics().horizontalAdvance, (STYLES[method].title, "888.8")))
            header.resizeSection(place, width + 12)

    def _follow(self) -> None:
        session, rows = self._session, self.rows
        self._is_following = True
        rows.measure()
        if set(session.selected) != set(self._chosen()):
            selection = QItemSelection()
            for landmark in session.selected:
                selection.select(rows.index(landmark, 0), rows.index(landmark, len(rows.methods)))
            self.table.selectionModel().select(
                selection, QItemSelectionModel.SelectionFlag.ClearAndSelect
            )
            if len(session.selected) == 1:
                self.table.scrollTo(rows.index(session.selected[0], 0))
        self._is_following = False
        self.table.viewport().update()
        self.summary.set_text(self._summary())

    def _summary(self) -> str:
        session = self._session
        if session.instance is None:
            return "No instance in this image"
        keys = [instance.key for instance in session.instances]
        which = f"Instance {keys.index(session.instance.key) + 1} of {len(keys)}; " * (
            len(keys) > 1
        )
        return f"{which}pixels from the label"

    def _chosen(self) -> list[int]:
        return [index.row() for index in self.table.selectionModel().selectedRows()]

    def _rows_chosen(self) -> None:
        if not self._is_following:
            self._session.select(sorted(set(self._chosen())))

    def _take(self, index: QModelIndex) -> None:
        if index.column() and self._editor.has_result:
            self._editor.take(self.rows.methods[index.column() - 1], whole=False)
