"""A table of plain text, whose cells are worked out only as they come into view."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView

from landmark_studio.gui.widgets.controls import Index, table, tooltip

Role = Qt.ItemDataRole


class TextRows(QAbstractTableModel):
    """`widths` maps each heading to pixels; a column of width 0 shares the room that is left."""

    def __init__(
        self,
        name: str,
        widths: Mapping[str, int],
        cells: Callable[[Any], Sequence[str]],
        colour: Callable[[Any], QColor | None] = lambda item: None,
    ) -> None:
        super().__init__()
        self.items: Sequence[Any] = ()
        self._headings, self._cells, self._colour = list(widths), cells, colour
        self.view: QTableView = table(name, self, 22)
        self.view.setWordWrap(False)
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for column, width in enumerate(widths.values()):
            if width:
                header.resizeSection(column, width)
            else:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)

    def show(self, items: Sequence[Any]) -> None:
        self.beginResetModel()
        self.items = items
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.items)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, along: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_heading = role == Role.DisplayRole and along == Qt.Orientation.Horizontal
        return self._headings[section] if is_heading else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.ForegroundRole:
            return self._colour(self.items[index.row()])
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        text = self._cells(self.items[index.row()])[index.column()]
        return text if role == Role.DisplayRole else tooltip(text)
