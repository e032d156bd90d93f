"""A table of plain text, whose cells are worked out only as they come into view."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView

from landmark_studio.gui.widgets.controls import ModelIndex, table, tooltip

FLEXIBLE = 0  # as a column's width: it shares the room that the other columns leave
ROW_HEIGHT = 22
Role = Qt.ItemDataRole


class TextRows(QAbstractTableModel):
    """A table with one row for each of its `items`. The widget to lay out is `view`.

    Args:
        name: What a screen reader calls the table.
        widths: The heading of each column, and its width in pixels.
        cells: Gives the texts of an item's row.
        colour: Gives the text colour of an item's row, or None for the normal one.
    """

    def __init__(
        self,
        name: str,
        widths: Mapping[str, int],
        cells: Callable[[Any], Sequence[str]],
        colour: Callable[[Any], QColor | None] = lambda item: None,
    ) -> None:
        super().__init__()
        self.items: Sequence[Any] = ()
        self._headings = list(widths)
        self._cells = cells
        self._colour = colour
        self.view: QTableView = table(name, self, ROW_HEIGHT)
        self.view.setWordWrap(False)
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for column, width in enumerate(widths.values()):
            if width == FLEXIBLE:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
            else:
                header.resizeSection(column, width)

    def set_items(self, items: Sequence[Any]) -> None:
        self.beginResetModel()
        self.items = items
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.items)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, along: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_heading = role == Role.DisplayRole and along == Qt.Orientation.Horizontal
        return self._headings[section] if is_heading else None

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.ForegroundRole:
            return self._colour(self.items[index.row()])
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        text = self._cells(self.items[index.row()])[index.column()]
        return text if role == Role.DisplayRole else tooltip(text)
