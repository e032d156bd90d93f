"""The table of the current instance's landmarks, with each method's distance from the label."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from landmark_studio.gui.editing import Editor
from landmark_studio.gui.panels.image_rows import Index
from landmark_studio.gui.session import Session
from landmark_studio.gui.theme import STYLES, WARNING
from landmark_studio.gui.widgets import Line, column, heading, row, table, tooltip
from landmark_studio.labels import Author, State
from landmark_studio.labels.matching import ruler_length
from landmark_studio.locate import METHODS

FAR = 0.08  # of the ruler: distances beyond it stand out
Role, Align = Qt.ItemDataRole, Qt.AlignmentFlag


class LandmarkRows(QAbstractTableModel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.methods: list[str] = []
        self.names = list(session.scheme.names)
        self.distances = np.zeros((len(self.names), 0))
        self.far = np.inf

    def measure(self) -> None:
        session = self._session
        instance, prediction, result = session.instance, session.prediction, session.result
        methods = [layer for layer in STYLES if layer in METHODS and layer in session.view.layers]
        self.distances = np.full((len(self.names), len(methods)), np.nan)
        self.names = list(session.scheme.names)
        if instance is not None:
            for index in np.flatnonzero((instance.states != State.VISIBLE) | instance.proposed):
                state = (
                    "proposed" if instance.proposed[index] else State(instance.states[index]).name
                )
                self.names[index] += f" ({state.lower()})"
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
        return "–" if np.isnan(distance) else f"{distance:.1f}"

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


class CellPainter(QStyledItemDelegate):
    """The stock delegate asks the model seven questions a cell, which is slow in Python."""

    def __init__(self, rows: LandmarkRows) -> None:
        super().__init__(rows)
        self._rows = rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        rows, landmark, place = self._rows, index.row(), index.column()
        text, rect, palette = rows.text(landmark, place), option.rect, option.palette
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, palette.highlight())
            painter.setPen(palette.highlightedText().color())
        else:
            is_far = place and rows.distances[landmark, place - 1] > rows.far
            painter.setPen(WARNING if is_far else palette.text().color())
        if place == 0:
            text = option.fontMetrics.elidedText(
                text, Qt.TextElideMode.ElideMiddle, rect.width() - 8
            )
        side = Align.AlignRight if place else Align.AlignLeft
        painter.drawText(
            rect.adjusted(8, 0, -8 if place else 0, 0), side | Align.AlignVCenter, text
        )


class LandmarksPanel(QWidget):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__()
        self._session, self._editor = session, editor
        self._is_following = False
        self.rows = LandmarkRows(session)
        self.table = table("Landmarks", self.rows, self.fontMetrics().height() + 6)
        self.table.setItemDelegate(CellPainter(self.rows))
        self.table.selectionModel().selectionChanged.connect(self._rows_chosen)
        self.table.doubleClicked.connect(self._take)
        self.rows.modelReset.connect(self._size_columns)
        self.summary = Line(width=400, muted=True)
        self.setLayout(column(row(heading("Landmarks"), self.summary, margin=8), self.table))
        for signal in (
            session.image_changed,
            session.prediction_changed,
            session.labels_changed,
            session.selection_changed,
            session.view_changed,
        ):
            signal.connect(self._follow)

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
