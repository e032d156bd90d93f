"""A table of plain text, whose cells are worked out only as they come into view."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QLocale, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QTableView

from landmark_studio.gui.widgets.column_help import column_help
from landmark_studio.gui.widgets.controls import ModelIndex, table, tooltip
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.gui.widgets.wrapping import breakable

FLEXIBLE = 0  # as a column's width: it shares the room that the other columns leave
ROW_HEIGHT = 22
ROW_PADDING = 4
Role = Qt.ItemDataRole


class _WrappingCells(QStyledItemDelegate):
    def displayText(self, value: Any, locale: QLocale | QLocale.Language) -> str:
        return breakable(super().displayText(value, locale))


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
        self.view.setItemDelegate(_WrappingCells(self))
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.view.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for column, width in enumerate(widths.values()):
            if width == FLEXIBLE:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
            else:
                header.resizeSection(column, width)
        self._fit_later = DelayedCall(self.view, self._fit_rows_in_view, 0)
        bar = self.view.verticalScrollBar()
        for signal in (self.modelReset, header.sectionResized, bar.valueChanged, bar.rangeChanged):
            signal.connect(self._fit_later.request)

    def _fit_rows_in_view(self) -> None:
        """Give long texts further lines. Measuring all rows would take too long."""
        view = self.view
        for row in range(max(view.rowAt(0), 0), len(self.items)):
            if view.rowViewportPosition(row) > view.height():
                break
            view.setRowHeight(row, max(ROW_HEIGHT, view.sizeHintForRow(row) + ROW_PADDING))

    def set_items(self, items: Sequence[Any]) -> None:
        self.beginResetModel()
        self.items = items
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.items)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, along: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if along != Qt.Orientation.Horizontal or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        heading = self._headings[section]
        return heading if role == Role.DisplayRole else column_help(heading)

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.ForegroundRole:
            return self._colour(self.items[index.row()])
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        text = self._cells(self.items[index.row()])[index.column()]
        return text if role == Role.DisplayRole else tooltip(text)
